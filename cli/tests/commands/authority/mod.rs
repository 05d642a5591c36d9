//! Controls, verification and audit, on a home's own store and at a served authority.

mod databases;
mod http;
mod large;
mod linked;
mod local;
mod notices;
mod stored;

use serde_json::Value;

use crate::common::{Server, User, text};

/// 13 USD of tea.
fn order(shop: &str) -> String {
    format!("do {shop} shop.order sku=s7")
}

fn left(user: &User) -> Value {
    let budgets = user.json("status")["agents"][0]["grants"][0]["budgets"].clone();
    budgets.as_array().unwrap().iter().find(|budget| budget["unit"] == "USD").unwrap()["left"].clone()
}

fn principal(user: &User) -> String {
    text(&user.json("whoami")["principal"])
}

/// An operator on another machine, whose authority vouches for `user`.
fn authority_for(user: &User, flags: &str) -> (User, Server) {
    let operator = User::new();
    let server = operator.serve(format!("authority --port 0 --vouch {} {flags}", principal(user)).trim_end());
    (operator, server)
}

/// A shop on another machine, with a store of its own.
fn shop_for(user: &User) -> (User, Server) {
    let mut owner = User::new();
    owner.variables.push(("PARLEY_TRUST", principal(user).into()));
    let shop = owner.serve("examples shop --port 0");
    (owner, shop)
}

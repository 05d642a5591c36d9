//! The shop that exists in every language. It listens on TCP and on HTTP, and prints both URLs.

use parley_protocol::json::{self, Object};
use parley_protocol::{Ask, Clarify, Context, Effect, ErrorCode, Failure, Intent, Money, Plan, Planned, Service};
use serde::{Deserialize, Serialize};

#[derive(Serialize)]
struct Tea {
    sku: String,
    name: String,
    cents: i64,
}

#[derive(Deserialize)]
struct Search {
    max_cents: Option<i64>,
}

#[derive(Serialize)]
struct Found {
    teas: Vec<Tea>,
}

#[derive(Deserialize)]
struct Wanted {
    sku: Option<String>,
    qty: i64,
}

#[derive(Serialize, Deserialize)]
struct Order {
    sku: String,
    qty: i64,
}

#[derive(Serialize, Deserialize)]
struct Placed {
    sku: String,
    qty: i64,
    status: String,
}

fn teas() -> impl Iterator<Item = Tea> {
    (1..=60).map(|n| Tea { sku: format!("t{n}"), name: format!("Tea {n}"), cents: 100 * n })
}

async fn search(search: Search, _: Context) -> Result<Found, Failure> {
    Ok(Found { teas: teas().filter(|tea| search.max_cents.is_none_or(|max| tea.cents <= max)).collect() })
}

async fn plan(Wanted { sku, qty }: Wanted, _: Context) -> Result<Planned, Failure> {
    if !(1..=100).contains(&qty) {
        return Err(ErrorCode::InvalidParams.because("qty must be from 1 to 100").into());
    }
    let Some(sku) = sku else {
        let offer = |question: Clarify, tea: Tea| question.option(tea.name, Object::new().with("sku", tea.sku));
        return Ok(teas().take(2).fold(Clarify::new("Which tea?"), offer).into());
    };
    let Some(tea) = teas().find(|tea| tea.sku == sku) else {
        return Err(ErrorCode::NotFound.because(format!("there is no tea {sku}")).into());
    };
    let plan = Plan::new(format!("Order {qty} x {}", tea.name))
        .effect(Effect::create("order").detail(format!("{qty} x {}", tea.name)))
        .effect(Effect::charge("card"))
        .cost(Money::new(tea.cents * qty, "USD"))
        .payload(json::to_value(&Order { sku, qty })?);
    Ok(plan.into())
}

async fn place(Order { sku, qty }: Order, cx: Context) -> Result<Placed, Failure> {
    cx.progress("packing", 0.5).await;
    Ok(Placed { sku, qty, status: "placed".into() })
}

async fn cancel(_: Order, _: Placed, _: Context) -> Result<Object, Failure> {
    Ok(Object::new().with("status", "cancelled"))
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let search = Ask::new("shop.search", search).summary("List the teas").param("max_cents?", "int");
    let order = Intent::new("shop.order", plan, place).undo(cancel).summary("Order tea");
    let order = order.param("sku?", "string").param("qty", "int");
    let shop = Service::new("shop.example", "Corner Shop").summary("Tea by the box").ask(search).intent(order);

    let shop = shop.build().await?;
    let tcp = shop.listen("parley://127.0.0.1:0").await?;
    let http = shop.listen("http://127.0.0.1:0/parley").await?;
    println!("{}\n{}", tcp.url(), http.url());
    tokio::join!(tcp.run(), http.run());
    Ok(())
}

//! The calls that the console answers, and who may make each.

use parley_protocol_core::PublicKey;
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_machines::authority::{Authority, AuthorityClient, Control};
use parley_protocol_machines::lasting::{self, Kept};
use parley_protocol_machines::{ErrorCode, Fault, Io, lasting_in_words};
use serde::de::DeserializeOwned;

use crate::console::pairing::{self, Guest};
use crate::console::{log, overview, push, requests, roster, spending, terms, whereabouts};

/// Answers a call for a `caller` that the host has authenticated.
pub async fn handle(
    authority: &Authority,
    io: &Io,
    op: &str,
    input: &Value,
    caller: Option<PublicKey>,
) -> Result<Value, Fault> {
    handle_at(authority, io, op, input, caller, false).await
}

/// The same, on a store that may be one person's home, and not an authority's for many.
pub(crate) async fn handle_at(
    authority: &Authority,
    io: &Io,
    op: &str,
    input: &Value,
    caller: Option<PublicKey>,
    is_home: bool,
) -> Result<Value, Fault> {
    if op == "about" {
        return Ok(Object::new().with("authority", authority.public_key().to_string()).with("now", io.now()).into());
    }
    let caller = caller.ok_or_else(|| ErrorCode::Unauthorized.because("this call needs a proof"))?;
    if is_home {
        whereabouts::require_unlinked(io, authority.public_key()).await?;
    }
    let secret = || field::<String>(input, "secret");
    Ok(match op {
        "invite" => {
            admit(authority, io, caller, caller).await?;
            pairing::invite(io, caller).await?.into()
        }
        "guest" => json::to_value(&pairing::guest(io, caller, &secret()?).await?)?,
        "withdraw" => pairing::withdraw(io, caller, &secret()?).await.map(|()| Value::Null)?,
        "join" => join(authority, io, input, caller).await?,
        "move" => {
            admit(authority, io, caller, caller).await?;
            let url = field::<Option<String>>(input, "url")?.map(|url| url.parse()).transpose()?;
            whereabouts::note(io, caller, url).await.map(|()| Value::Null)?
        }
        _ => about_records(authority, io, op, input, caller, is_home).await?,
    })
}

/// The calls of a paired device.
async fn about_records(
    authority: &Authority,
    io: &Io,
    op: &str,
    input: &Value,
    caller: PublicKey,
    is_home: bool,
) -> Result<Value, Fault> {
    let principal = field(input, "principal")?;
    whereabouts::require_here(io, principal).await?;
    admit(authority, io, principal, caller).await?;
    let client = AuthorityClient::local(authority, principal);
    Ok(match op {
        "sequence" | "answer" | "export" => authority.handle_as(io, op, input, Some(caller)).await?,
        "control" => json::to_value(&authority.control(io, &field(input, "signed")?).await?)?,
        "overview" => {
            let stops = field::<Option<Vec<Control>>>(input, "stops")?.unwrap_or_default();
            json::to_value(&overview::overview(io, client.status(io).await?, &stops).await?)?
        }
        "request" => requests::text(io, principal, &field(input, "asking")?).await?.into(),
        "alike" => json::to_value(&requests::alike(io, principal, &field::<String>(input, "group")?).await?)?,
        "lasting" => lasting::list(io, principal).await?.into_iter().map(in_words).collect(),
        "outcome" => json::to_value(&requests::outcome(io, principal, &field(input, "asking")?).await?)?,
        "terms" => json::to_value(&terms::terms(io, client).await?)?,
        "log" => json::to_value(&log::page(io, client, principal, &field(input, "query")?).await?)?,
        "spending" => json::to_value(&spending::spending(io, principal).await?)?,
        "push_key" => push::key(io).await?.into(),
        "channels" => json::to_value(&push::manage(io, principal, caller, field(input, "order")?, is_home).await?)?,
        "roster" => json::to_value(&roster::roster(io, principal, is_home).await?)?,
        _ => return Err(ErrorCode::NotFound.because(format_args!("there is no op called {op:.40}"))),
    })
}

fn in_words(Kept { statement, approval, by, expires, .. }: Kept) -> Value {
    let who = Object::new().with("agent", approval.agent.to_string()).with("by", by.to_string());
    let what = who.with("capability", &*approval.capability).with("bounds", lasting_in_words(&approval));
    what.with("statement", statement).with("expires", expires).into()
}

/// Takes up an invitation, and says whose it is and whether they have confirmed it. A browser that has been told the
/// `principal` can ask after the invitation has gone.
async fn join(authority: &Authority, io: &Io, input: &Value, caller: PublicKey) -> Result<Value, Fault> {
    let reply = |principal: PublicKey, is_paired: bool| {
        Ok(Object::new().with("principal", principal.to_string()).with("is_paired", is_paired).into())
    };
    // The key that the browser had before vouches that it is this one's forerunner.
    let forerunner = input.get("forerunner").filter(|call| call.get("input") == Some(&caller.to_string().into()));
    let replaces = forerunner.map(|call| authority.caller("succeed", call, io.now())).transpose()?.flatten();
    let guest = Guest { key: caller, name: field(input, "name")?, replaces };
    let joined = pairing::join(io, &field::<String>(input, "secret")?, guest).await;
    if let Some(principal) = joined.clone().ok().or(field(input, "principal")?) {
        match admit(authority, io, principal, caller).await {
            Ok(()) => return reply(principal, true),
            Err(fault) if fault.code != ErrorCode::Forbidden => return Err(fault),
            Err(_) => {}
        }
    }
    reply(joined?, false)
}

/// Passes the person, and the devices that they have paired. The authority keeps that rule, so this makes the cheapest
/// call that it guards: a list of the caller's own grants.
async fn admit(authority: &Authority, io: &Io, principal: PublicKey, caller: PublicKey) -> Result<(), Fault> {
    let query = Object::new().with("principal", principal.to_string()).with("agent", caller.to_string());
    authority.handle_as(io, "grants", &query.into(), Some(caller)).await.map(drop)
}

fn field<T: DeserializeOwned>(input: &Value, name: &str) -> Result<T, Fault> {
    Ok(json::from_value(input.get(name).unwrap_or(&Value::Null)).map_err(|error| error.at(name).at("input"))?)
}

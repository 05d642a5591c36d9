//! The calls that the console answers, and who may make each.

use parley_protocol_core::PublicKey;
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_machines::authority::Authority;
use parley_protocol_machines::{ErrorCode, Fault, Io};
use serde::de::DeserializeOwned;

use crate::console::{overview, pairing, spending};

/// Answers a call for a `caller` that the host has authenticated.
pub async fn handle(
    authority: &Authority,
    io: &Io,
    op: &str,
    input: &Value,
    caller: Option<PublicKey>,
) -> Result<Value, Fault> {
    if op == "about" {
        return Ok(Object::new().with("authority", authority.public_key().to_string()).with("now", io.now()).into());
    }
    let caller = caller.ok_or_else(|| ErrorCode::Unauthorized.because("this call needs a proof"))?;
    let reader = async || {
        let principal = field(input, "principal")?;
        admit(authority, io, principal, caller).await.map(|()| principal)
    };
    let secret = || field::<String>(input, "secret");
    Ok(match op {
        "sequence" | "control" | "answer" | "audit" | "export" => {
            authority.handle_as(io, op, input, Some(caller)).await?
        }
        "overview" => json::to_value(&overview::overview(authority, io, reader().await?).await?)?,
        "terms" => json::to_value(&overview::terms(authority, io, reader().await?).await?)?,
        "spending" => json::to_value(&spending::spending(io, reader().await?).await?)?,
        "invite" => {
            admit(authority, io, caller, caller).await?;
            pairing::invite(io, caller).await?.into()
        }
        "guest" => json::to_value(&pairing::guest(io, caller, &secret()?).await?)?,
        "withdraw" => pairing::withdraw(io, caller, &secret()?).await.map(|()| Value::Null)?,
        "join" => {
            let principal = pairing::join(io, &secret()?, caller, &field::<String>(input, "name")?).await?;
            match admit(authority, io, principal, caller).await {
                Ok(()) => principal.to_string().into(),
                Err(fault) if fault.code == ErrorCode::Forbidden => Value::Null,
                Err(fault) => return Err(fault),
            }
        }
        _ => return Err(ErrorCode::NotFound.because(format_args!("there is no op called {op:.40}"))),
    })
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

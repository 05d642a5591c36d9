//! The services that an agent has met. Each id is pinned to the address at which it was first met, so that another
//! server cannot claim that id and relay the agent's proofs.

use serde::{Deserialize, Serialize};

use crate::limits::ATTEMPTS;
use crate::store::{Expect, Keep, Write, contended, decode, encode, key, prefix};
use crate::{Address, ErrorCode, Fault, Fix, Io};

/// A service, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pin {
    /// Its id.
    pub id: String,
    /// Its address.
    pub url: String,
    /// What it calls itself.
    pub name: String,
    /// Whether the user has added it to the services that the agent is offered.
    pub saved: bool,
}

fn pin_key(id: &str) -> String {
    key(&["pin", id])
}

fn address_key(url: &str) -> String {
    key(&["address", url])
}

/// Every service that has been met.
pub async fn list(io: &Io) -> Result<Vec<Pin>, Fault> {
    io.list(&prefix(&["pin"])).await?.iter().map(|row| decode(&row.value)).collect()
}

/// The service with this id, or the one last met at this URL.
pub async fn find(io: &Io, service: &str) -> Result<Option<Pin>, Fault> {
    if !Address::is_url(service) {
        return io.load(&pin_key(service)).await;
    }
    let url = service.parse::<Address>()?.to_string();
    let Some(id) = io.load::<String>(&address_key(&url)).await? else { return Ok(None) };
    Ok(io.load::<Pin>(&pin_key(&id)).await?.filter(|pin| pin.url == url))
}

/// Adds a service that has been met to those that the agent is offered.
pub async fn save(io: &Io, service: &str) -> Result<Pin, Fault> {
    let pin = Pin { saved: true, ..find(io, service).await?.ok_or_else(|| unknown(service))? };
    io.apply([Write::put(pin_key(&pin.id), encode(&pin)?, Keep::Indefinitely)]).await?;
    Ok(pin)
}

/// Forgets a service, so that its id can be met at another address.
pub async fn forget(io: &Io, service: &str) -> Result<Pin, Fault> {
    let pin = find(io, service).await?.ok_or_else(|| unknown(service))?;
    io.apply([Write::delete(pin_key(&pin.id)), Write::delete(address_key(&pin.url))]).await?;
    Ok(pin)
}

/// Pins the id that the server at `address` claims, unless it is pinned elsewhere.
pub(super) async fn meet(io: &Io, address: &Address, id: &str, name: &str) -> Result<(), Fault> {
    if id.is_empty() || Address::is_url(id) {
        return Err(ErrorCode::Conflict.because("the service's id is empty or looks like a URL"));
    }
    let url = address.to_string();
    let row = pin_key(id);
    let here = Write::put(address_key(&url), encode(&id)?, Keep::Indefinitely);
    for _ in 0..ATTEMPTS {
        let [known, last_here] = io.get([&row, &address_key(&url)]).await?;
        let pin = known.as_deref().map(decode).transpose()?.unwrap_or(Pin {
            id: id.into(),
            url: url.clone(),
            name: name.into(),
            saved: false,
        });
        if pin.url != url {
            let fault = ErrorCode::Conflict
                .because(format_args!("{url} claims to be {id:.100}, which was first met at {}", pin.url));
            let fix = "if it has moved, the person can run `parley remove` on its old address; \
                       if these are two services, each needs an id of its own";
            return Err(fault.fix(Fix::new(fix)));
        }
        let is_unchanged = known.is_some() && last_here == Some(encode(&id)?);
        let pinned = Write::Put {
            key: row.clone(),
            value: encode(&pin)?,
            keep: Keep::Indefinitely,
            expect: Expect::from(known),
        };
        if is_unchanged || io.apply([pinned, here.clone()]).await? {
            return Ok(());
        }
    }
    Err(contended())
}

pub(super) fn displaced(id: &str, present: &str) -> Fault {
    ErrorCode::Conflict
        .because(format_args!("another service, {present:.100}, answers at the address of {id:.100}"))
        .fix(Fix::new("start it there again; or if it has moved, the person can run `parley remove` on its id"))
}

pub(super) fn unknown(service: &str) -> Fault {
    ErrorCode::NotFound
        .because(format_args!("no service {service:.100} is known"))
        .fix(Fix::new("give its URL, or add it first"))
}

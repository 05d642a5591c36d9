//! The link to an authority on another machine: its URL, its pinned key, and the calls that go over it.
//!
//! A call is a `POST` of `{id, input, proof?}` to `URL/v1/OP`. Its answer is `{re, ok}` or `{re, error}`.

mod approvals;
mod question;
mod statements;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Error, Proof, PublicKey, SecretKey};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use approvals::{Filing, Polling};
pub(crate) use approvals::{file, poll};
pub use question::{Asking, Finding, Question, Topic, Verified};
pub use statements::{Clearing, Showing};
pub(crate) use statements::{attach_clearance, attach_standing};

use crate::activity::TICK_MS;
use crate::ids::digest;
use crate::store::{Keep, Write, encode, key};
use crate::{Address, Answer, ErrorCode, Exchange, Fault, Fix, Io, Need};

const TIMEOUT_SECONDS: i64 = 10;
/// The row of the link that new grants name.
const CURRENT: &str = "link";

/// Where an authority is, and the key that its statements must have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// Its `http://` or `https://` URL, with no final slash.
    pub url: String,
    /// Its key.
    pub authority: PublicKey,
}

/// What an authority says of itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct About {
    /// Its key.
    pub authority: PublicKey,
}

impl Link {
    /// Asks the authority at `url` for its key, which must be `expected` if one is given.
    pub async fn discover(io: &Io, url: &str, expected: Option<PublicKey>) -> Result<Self, Fault> {
        let url = url.trim().trim_end_matches('/');
        if url.contains(['?', '#']) || !matches!(url.parse(), Ok(Address::Http { .. })) {
            return Err(Error::new("must be an http:// or https:// URL with no query").at("url").into());
        }
        let About { authority } = post(io, url, "about", Object::new().with("input", Object::new())).await?;
        match expected {
            Some(expected) if expected != authority => Err(ErrorCode::Conflict
                .because(format_args!("the authority at {url} has the key {authority}, not {expected}"))),
            _ => Ok(Self { url: url.into(), authority }),
        }
    }

    /// Makes this the store's link. Grants that name an earlier authority keep reaching that one.
    pub async fn save(&self, io: &Io) -> Result<(), Fault> {
        let value = encode(self)?;
        let rows = [CURRENT.into(), row_of(self.authority)];
        io.apply(rows.map(|row| Write::put(row, value.clone(), Keep::Indefinitely))).await.map(drop)
    }

    /// The store's link.
    pub async fn current(io: &Io) -> Result<Option<Self>, Fault> {
        io.load(CURRENT).await
    }

    /// The link to an authority that a grant names.
    pub async fn to(io: &Io, authority: PublicKey) -> Result<Self, Fault> {
        io.load(&row_of(authority)).await?.ok_or_else(|| {
            ErrorCode::Unavailable
                .because(format_args!("the grant depends on the authority {authority}, whose URL is not known here"))
                .fix(Fix::new("run `parley authority use URL`"))
        })
    }

    /// Calls `op`, signed by `signer` if it needs to know who asks.
    pub async fn call<T: DeserializeOwned>(
        &self,
        io: &Io,
        op: &str,
        input: &(impl Serialize + Sync),
        signer: Option<&SecretKey>,
    ) -> Result<T, Fault> {
        post(io, &self.url, op, envelope(self.authority, op, input, signer, io.now())?).await
    }
}

/// A call's `input`, with the proof that ties it to `signer`, this op and this authority.
pub fn envelope(
    authority: PublicKey,
    op: &str,
    input: &impl Serialize,
    signer: Option<&SecretKey>,
    now: i64,
) -> Result<Object, Error> {
    let input = json::to_value(input)?;
    let mut fields = Object::new();
    if let Some(signer) = signer {
        let proof = Proof::sign(signer, &authority.to_string(), op, &proof_target(&input)?, now)?;
        fields.insert("proof", json::to_value(&proof)?);
    }
    Ok(fields.with("input", input))
}

/// What the proof of a call covers.
pub fn proof_target(input: &Value) -> Result<String, Error> {
    json::canonical(input).map(|text| digest(&text))
}

fn row_of(authority: PublicKey) -> String {
    key(&[CURRENT, &authority.to_string()])
}

async fn post<T: DeserializeOwned>(io: &Io, url: &str, op: &str, fields: Object) -> Result<T, Fault> {
    let id = io.random_id("l_", 16);
    let address = Address::Http { url: format!("{url}/v1/{op}") };
    let exchange = Exchange { address, frame: Value::from(fields.with("id", &*id)).to_compact(), id };
    let down = |why: &str| {
        ErrorCode::Unavailable.because(format_args!("the authority at {url} did not answer: {why}")).retry_in(5)
    };
    let deadline = io.now() + TIMEOUT_SECONDS;
    // A kept connection may have been closed. A second copy of a control would be refused as a replay.
    let mut may_repeat = op != "control";
    let mut need = Need::Send { exchange: exchange.clone(), wait_ms: TICK_MS };
    let line = loop {
        need = match io.ask(need).await {
            Answer::Frame(line) => break line,
            Answer::Refused(fault) => return Err(down(&fault.message)),
            Answer::Failed(_) if std::mem::take(&mut may_repeat) => {
                Need::Send { exchange: exchange.clone(), wait_ms: TICK_MS }
            }
            Answer::Failed(why) => return Err(down(&why)),
            _ if io.now() >= deadline => return Err(down(&format!("nothing came in {TIMEOUT_SECONDS} s"))),
            _ => Need::Wait { wait_ms: TICK_MS },
        };
    };
    let garbled = |error| ErrorCode::Unavailable.because(format_args!("{url} is not a Parley authority: {error}"));
    let reply = json::parse(&line).map_err(garbled)?;
    match (reply.get("ok"), reply.get("error")) {
        (Some(ok), None) => json::from_value(ok).map_err(garbled),
        (_, Some(error)) => Err(json::from_value(error).map_err(garbled)?),
        (None, None) => Err(garbled(Error::new("its reply has neither ok nor error"))),
    }
}

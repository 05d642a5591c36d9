//! The calls that an authority answers, and who may make each.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Proof, PublicKey};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::authority::Authority;
use crate::authority::audit::{self, Exporting, Filter};
use crate::authority::control::next_sequence;
use crate::authority::records::{self, Approver, ISSUED, PASSED, Person};
use crate::authority::standing::{read_grant, require_holder};
use crate::inbox::{self, Entry};
use crate::ledger::standing;
use crate::link::{About, Filing, Polling, Showing, proof_target};
use crate::notify::channels::{self, Order};
use crate::notify::{Site, relay};
use crate::{ErrorCode, Fault, Io, lasting};

/// Every op that [`Authority::handle`] knows.
pub const OPS: [&str; 19] = [
    "about",
    "verify",
    "standing",
    "introduce",
    "clear",
    "file",
    "request",
    "sequence",
    "control",
    "status",
    "grants",
    "inbox",
    "answer",
    "lasting",
    "audit",
    "export",
    "channels",
    "report",
    "reachable",
];

/// The input of the calls that read one person's records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RecordQuery {
    /// The person.
    pub principal: PublicKey,
    /// For `grants`, the agent. For `status`, the only one to show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<PublicKey>,
    /// For `status`, the `next` of the page before. For `inbox`, the greatest id on the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// For `grants`, whether to list those too that have been revoked and not replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked: Option<bool>,
}

impl From<PublicKey> for RecordQuery {
    fn from(principal: PublicKey) -> Self {
        Self { principal, agent: None, after: None, revoked: None }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Answering {
    pub(crate) principal: PublicKey,
    pub(crate) id: String,
    /// An `approval` or `refusal` statement, or a v1 consent grant.
    pub(crate) answer: String,
}

/// The input of `channels`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ordering {
    pub(crate) principal: PublicKey,
    pub(crate) order: Order,
}

impl Authority {
    /// Answers a call. `call` is `{input, proof?}`, as it came.
    pub async fn handle(&self, io: &Io, op: &str, call: &Value) -> Result<Value, Fault> {
        let caller = self.caller(op, call, io.now())?;
        self.handle_as(io, op, call.get("input").unwrap_or(&Value::Null), caller).await
    }

    /// The key that signed a call, if it has a proof.
    pub fn caller(&self, op: &str, call: &Value, now: i64) -> Result<Option<PublicKey>, Fault> {
        let Some(proof) = call.get("proof").filter(|proof| !proof.is_null()) else { return Ok(None) };
        let proof: Proof = json::from_value(proof).map_err(|error| error.at("proof"))?;
        let target = proof_target(call.get("input").unwrap_or(&Value::Null)).map_err(|error| error.at("input"))?;
        let caller = self.engine.verify_proof(&proof, &self.id.to_string(), op, &target, now);
        let why = "the proof is not for this call at this authority, or the clocks differ by more than five minutes";
        caller.map(Some).ok_or_else(|| ErrorCode::Unauthorized.because(why))
    }

    /// Answers a call for a `caller` that the host has authenticated.
    pub async fn handle_as(&self, io: &Io, op: &str, input: &Value, caller: Option<PublicKey>) -> Result<Value, Fault> {
        let signer = || caller.ok_or_else(|| ErrorCode::Unauthorized.because("this call needs a proof"));
        match op {
            "about" => reply(&About { authority: self.id }),
            "verify" => reply(&self.answer(io, &read(input)?).await?),
            "control" => reply(&self.control(io, &read(input)?).await?),
            "sequence" => reply(&next_sequence(io, read::<RecordQuery>(input)?.principal, signer()?).await?),
            "standing" => reply(&self.standing(io, signer()?, read(input)?).await?),
            "introduce" => {
                self.introduce(io, signer()?, &read_grant(&read::<Showing>(input)?.grant)?).await?;
                reply(&true)
            }
            "clear" => reply(&self.clear(io, signer()?, read(input)?).await?),
            "file" => reply(&self.file(io, signer()?, read::<Filing>(input)?.entry).await?),
            "request" => reply(&request(io, signer()?, read(input)?).await?),
            "status" => {
                let query: RecordQuery = read(input)?;
                require_reader(io, signer()?, query.principal).await?;
                reply(&self.status(io, query).await?)
            }
            "grants" => {
                let RecordQuery { principal, agent, revoked, .. } = read(input)?;
                require_historian(io, signer()?, principal).await?;
                let agent = agent.ok_or_else(|| ErrorCode::InvalidParams.because("input.agent: is required"))?;
                let issued = match revoked {
                    Some(true) => records::tokens(io, ISSUED, principal, agent).await?,
                    _ => records::unrevoked(io, principal, agent).await?,
                };
                reply(&[issued, records::tokens(io, PASSED, principal, agent).await?].concat())
            }
            "inbox" => {
                let RecordQuery { principal, after, .. } = read(input)?;
                require_reader(io, signer()?, principal).await?;
                reply(&inbox::page(io, principal, after.as_deref()).await?)
            }
            "answer" => {
                let Answering { principal, id, answer } = read(input)?;
                let approver = require_reader(io, signer()?, principal).await?.map(|approver| approver.statement);
                reply(&inbox::answer(io, principal, &id, &answer, approver.as_deref()).await?.state)
            }
            "lasting" => {
                let principal = read::<RecordQuery>(input)?.principal;
                require_reader(io, signer()?, principal).await?;
                reply(&lasting::list(io, principal).await?)
            }
            "audit" => {
                let filter: Filter = read(input)?;
                require_historian(io, signer()?, filter.principal).await?;
                reply(&audit::list(io, &filter).await?)
            }
            "export" => {
                let exporting: Exporting = read(input)?;
                require_historian(io, signer()?, exporting.principal).await?;
                reply(&self.export(io, &exporting).await?)
            }
            "channels" => {
                let Ordering { principal, order } = read(input)?;
                require_reader(io, signer()?, principal).await?;
                let public_only = !Site::load(io).await?.private_channels;
                reply(&channels::manage(io, principal, signer()?, order, public_only).await?)
            }
            "report" => relay::receive(io, self.id, read(input)?).await.map(|()| true.into()),
            "reachable" => {
                let grant = read_grant(&read::<Showing>(input)?.grant)?;
                require_holder(signer()?, &grant)?;
                reply(&relay::is_reachable(io, grant.principal()).await?)
            }
            _ => Err(ErrorCode::NotFound.because(format_args!("there is no op called {op:.40}"))),
        }
    }

    async fn file(&self, io: &Io, agent: PublicKey, entry: Entry) -> Result<Entry, Fault> {
        let grant = entry.verify().map_err(|error| ErrorCode::Unauthorized.because(error))?;
        require_holder(agent, &grant)?;
        Person::require(io, grant.principal()).await?;
        let (standing, _) = standing::load(io, grant.principal(), &[&grant], &[], &[]).await?;
        if standing::is_revoked(&grant, &standing) || !standing.paused.is_empty() {
            return Err(ErrorCode::Forbidden.because("an agent that is stopped cannot ask for approval"));
        }
        inbox::take_in(io, &grant, entry).await
    }
}

/// One request, for the agent that filed it or for the person.
async fn request(io: &Io, signer: PublicKey, Polling { principal, id }: Polling) -> Result<Entry, Fault> {
    let found = inbox::find(io, principal, &id).await;
    if !found.as_ref().is_ok_and(|entry| entry.request.consent().holder == Some(signer)) {
        require_reader(io, signer, principal).await?;
    }
    found
}

/// Admits the principal, unless its key has been replaced, and its paired devices. A stranger cannot tell why it failed.
async fn require_reader(io: &Io, signer: PublicKey, principal: PublicKey) -> Result<Option<Approver>, Fault> {
    let refused = || ErrorCode::Forbidden.because("only the person, or a device that they have paired, can see this");
    let approver = match signer == principal {
        true => None,
        false => Some(Approver::live(io, principal, signer).await?.ok_or_else(refused)?),
    };
    match Person::require(io, principal).await?.successor {
        None => Ok(approver),
        Some(_) => Err(ErrorCode::Forbidden.because("this principal key has been replaced")),
    }
}

/// The same, but a person may also read the logs and grants of their former keys.
async fn require_historian(io: &Io, signer: PublicKey, principal: PublicKey) -> Result<(), Fault> {
    match Person::find(io, signer).await? {
        Some(person) if person.former.contains(&principal) => Ok(()),
        _ => require_reader(io, signer, principal).await.map(drop),
    }
}

fn read<T: DeserializeOwned>(input: &Value) -> Result<T, Fault> {
    Ok(json::from_value(input).map_err(|error| error.at("input"))?)
}

fn reply(value: &impl Serialize) -> Result<Value, Fault> {
    json::to_value(value).map_err(|error| ErrorCode::Internal.because(error))
}

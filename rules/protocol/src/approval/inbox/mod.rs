//! The inbox: an agent files a signed request and gets a short id, the person answers, and the agent's retry finds the answer.

mod answering;
mod filing;
mod pages;

use parley_protocol_core::json;
use parley_protocol_core::lens::printable;
use parley_protocol_core::{Claim, Error, Grant, PublicKey, SecretKey, Statement, terms};
use serde::{Deserialize, Serialize};

pub(crate) use answering::withdraw;
pub use answering::{answer, denial};
pub use filing::{about, file};
pub(crate) use filing::{copy_answer, speaking_for, take_in};
pub use pages::{Pages, page, waiting};

pub use super::answer::{Answer, State};
use super::{ApprovalRequest, WAITING_SECONDS};
use crate::ids::short_id;
use crate::ledger::{AGENT_LEDGER, Ledger, Prior, run_id};
use crate::store::{Keep, Write, encode, key};
use crate::{ErrorCode, Fault, Io, authority};

/// How many like requests are shown before the rest are only counted.
pub const ALIKE_SHOWN: usize = 10;

/// A request in the inbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its short id, which is all that a model has to pass on.
    pub id: String,
    /// What is asked.
    pub request: ApprovalRequest,
    /// Which limit it passes, in the words of whoever judged it.
    pub reason: String,
    /// The grant under which it is asked.
    pub grant: String,
    /// The `request` statement, signed by that grant's holder.
    pub signed: String,
    /// When it was filed.
    pub filed: i64,
    /// Where it stands.
    pub state: State,
    /// The statements and consent grants that the person has answered with, for the agent to attach.
    pub answers: Vec<String>,
    /// Why the person refused it, if they said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// When the agent was first told of the refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    told: Option<i64>,
}

impl Entry {
    /// A request that `agent` signs, under its own `grant`.
    pub(crate) fn sign(
        agent: &SecretKey,
        grant: &Grant,
        request: ApprovalRequest,
        reason: &str,
        now: i64,
    ) -> Result<Self, Error> {
        let signed = Claim::Other { typ: "request".into(), body: request.subject().into() }.sign(
            agent,
            now,
            request.good_until(now)?,
        )?;
        let id = id_of(grant, &request.consent.service, &request.consent.hash);
        let reason = reason.chars().take(super::MAX_REASON_CHARS).collect();
        Ok(Self {
            id,
            request,
            reason,
            grant: grant.to_string(),
            signed,
            filed: now,
            state: State::Waiting,
            answers: Vec::new(),
            refusal: None,
            told: None,
        })
    }

    /// The grant under which it is asked, if that grant's holder really asked exactly this. Check before showing it.
    pub fn verify(&self) -> Result<Grant, Error> {
        let grant = self.grant.parse::<Grant>()?;
        let signed = Statement::verify(&self.signed)?;
        let consent = &self.request.consent;
        let subject = json::canonical(&self.request.subject().into());
        let is_request = |claim: &Claim| matches!(claim, Claim::Other { typ, body } if typ == "request" && json::canonical(body) == subject);
        let is_genuine = signed.issuer() == grant.holder()
            && is_request(signed.claim())
            && (consent.principal, consent.holder) == (grant.principal(), Some(grant.holder()))
            && consent.chain.as_ref().is_none_or(|chain| chain == grant.chain_id())
            && self.request.lasting.iter().all(|offer| offer.terms == terms::fingerprint(grant.blocks()))
            && self.id == id_of(&grant, &consent.service, &consent.hash);
        if is_genuine { Ok(grant) } else { Err(Error::new("this request was not signed by the agent that it names")) }
    }

    /// What its agent is told, if the person has refused it.
    pub(crate) fn as_refusal(&self) -> Option<Fault> {
        let reason =
            self.refusal.as_ref().map(|reason| format!(", and said: {}", printable(reason))).unwrap_or_default();
        (self.state == State::Refused)
            .then(|| ErrorCode::Forbidden.because(format_args!("the person refused this{reason}")))
    }

    fn key(&self) -> String {
        entry_key(self.request.consent.principal, &self.id)
    }

    fn write(&self, seen: Option<String>) -> Result<Write, Fault> {
        // An approval that is given at the last moment lasts as long again.
        let grace =
            if self.state == State::Approved && self.request.consent.call.is_some() { WAITING_SECONDS } else { 0 };
        let keep = Keep::Until(self.request.consent.expires.min(self.filed + WAITING_SECONDS) + grace);
        Ok(Write::Put { key: self.key(), value: encode(self)?, keep, expect: seen.into() })
    }
}

/// It follows from the request, so that a retry finds its answer with no index.
fn id_of(grant: &Grant, service: &str, hash: &str) -> String {
    short_id("a_", &key(&[grant.chain_id(), service, hash]))
}

pub(crate) fn entry_key(principal: PublicKey, id: &str) -> String {
    key(&["inbox", &principal.to_string(), id])
}

/// The principal's entry with this id, verified.
pub async fn find(io: &Io, principal: PublicKey, id: &str) -> Result<Entry, Fault> {
    let entry = io.load::<Entry>(&entry_key(principal, id)).await?.ok_or_else(|| no_such_request(id))?;
    entry.verify().map_err(|error| ErrorCode::Unauthorized.because(error))?;
    Ok(entry)
}

/// Whether the action has gone ahead since it was asked for, as when a restriction was lifted meanwhile.
async fn has_run(io: &Io, entry: &Entry) -> Result<bool, Fault> {
    let consent = &entry.request.consent;
    // A service may ask for an approval of what has been cleared, so an earlier clearance does not count.
    let cleared = (authority::LEDGER, consent.principal.to_string(), entry.filed);
    for (ledger, place, after) in [(AGENT_LEDGER, consent.service.clone(), i64::MIN), cleared] {
        let prior = Ledger::new(ledger).prior(io, &run_id(&place, &consent.hash)).await?;
        if matches!(prior, Prior::Done(done) if done.run.allowed.at > after) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn no_such_request(id: &str) -> Fault {
    ErrorCode::NotFound.because(format_args!("there is no request {id:.40}; it may have expired"))
}

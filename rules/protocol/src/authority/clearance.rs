//! Clearances: the authority judges a purchase and counts it in its one ledger, so that a budget holds across services.

use parley_protocol_core::{Claim, Clearance, Error, PublicKey, json, terms};
use serde::{Deserialize, Serialize};

use crate::authority::control::Change;
use crate::authority::records::{Person, row};
use crate::authority::standing::{read_grant, require_holder};
use crate::authority::{ATTEMPTS, Authority};
use crate::ledger::{Caller, Job, Reservation, Span};
use crate::link::Clearing;
use crate::store::{Keep, Write, contended, decode, encode, key};
use crate::{ErrorCode, Fault, Io};

/// How long a clearance can be used, in seconds. Asking again gives another and counts nothing more.
const LIFETIME: i64 = 60;

#[derive(Serialize, Deserialize)]
struct Cleared {
    clearance: Clearance,
    agent: PublicKey,
    /// When the last statement for it expires.
    usable_until: i64,
    is_withdrawn: bool,
}

impl Cleared {
    fn write(&self, principal: PublicKey, seen: Option<String>) -> Result<Write, Fault> {
        let key = row_of(principal, &self.clearance.hash);
        Ok(Write::Put { key, value: encode(self)?, keep: Keep::Indefinitely, expect: seen.into() })
    }
}

fn row_of(principal: PublicKey, hash: &str) -> String {
    row("clearance", principal, &[hash])
}

fn run_id(principal: PublicKey, hash: &str) -> String {
    key(&[&principal.to_string(), hash])
}

impl Authority {
    /// The clearance statement for a purchase. It is counted once, however often it is asked for.
    pub(crate) async fn clear(&self, io: &Io, agent: PublicKey, clearing: Clearing) -> Result<String, Fault> {
        let Clearing { grant, statements, service, proposal, in_doubt } = clearing;
        let grant = read_grant(&grant)?;
        require_holder(agent, &grant)?;
        if grant.is_consent() || !terms::cleared_by(&grant).contains(&self.id) {
            return Err(Error::new("has no cleared caveat that names this authority").at("grant").into());
        }
        let principal = grant.principal();
        let chain = grant.chain_id().to_owned();
        Person::require(io, principal).await?;
        let params = proposal.params().map(json::parse).transpose().map_err(|error| error.at("params"))?;
        let mut caller = Caller::new(agent, vec![grant], statements);
        let action = proposal.action(&service, &params.unwrap_or_default());
        // Once this proposal is cleared, it is what has spent the approval.
        if io.get([&row_of(principal, proposal.hash())]).await? == [None] {
            caller = self.ledger.without_spent(io, &caller, &action).await?.into_owned();
        }
        let mut action = caller.priced(action);
        action.in_doubt = in_doubt;
        let clearance = Clearance { chain, service, hash: proposal.hash().into(), cost: action.cost.clone() };

        for _ in 0..ATTEMPTS {
            let now = io.now();
            if now >= proposal.expires() {
                return Err(ErrorCode::Expired.because("this proposal has expired"));
            }
            let usable_until = proposal.expires().min(now + LIFETIME);
            let mut cleared = Cleared { clearance: clearance.clone(), agent, usable_until, is_withdrawn: false };
            let [seen] = io.get([&row_of(principal, proposal.hash())]).await?;
            let is_counted = if let Some(earlier) = seen.as_deref().map(decode::<Cleared>).transpose()? {
                if earlier.is_withdrawn || earlier.clearance != clearance {
                    let why = "this proposal was released, or cleared under another grant; plan it again";
                    return Err(ErrorCode::Conflict.because(why));
                }
                self.ledger.allow_resend(io, &caller, action.clone()).await?;
                cleared.usable_until = usable_until.max(earlier.usable_until);
                io.apply([cleared.write(principal, seen)?]).await?
            } else {
                let job = Job {
                    id: run_id(principal, proposal.hash()),
                    summary: proposal.summary().into(),
                    span: Span::Instant("cleared for the service to act"),
                    writes: vec![cleared.write(principal, None)?],
                    ..Job::default()
                };
                match self.ledger.reserve(io, &caller, action.clone(), job).await? {
                    Reservation::Reserved(..) => true,
                    Reservation::Refused(judgement) => {
                        return Err(self.ledger.refuse(io, &judgement, Some(&proposal)).await);
                    }
                    Reservation::Seen(_) | Reservation::Moved => false,
                }
            };
            if is_counted {
                return Ok(Claim::Clearance(clearance).sign(&self.key, now, usable_until)?);
            }
        }
        Err(contended())
    }

    /// Gives back the charges of a clearance that has been withdrawn. Releasing it again finishes the job after a crash.
    pub(crate) async fn refund(&self, io: &Io, principal: PublicKey, hash: &str) -> Result<(), Fault> {
        match self.ledger.release(io, &run_id(principal, hash), "the person says that it was not used").await {
            Err(fault) if fault.code == ErrorCode::NotFound => Ok(()),
            released => released,
        }
    }
}

impl Change<'_> {
    /// Makes sure that a clearance is never given again, once no statement for it can still be used.
    pub(crate) async fn withdraw(&mut self, hash: &str) -> Result<(), Fault> {
        let [Some(seen)] = self.io.get([&row_of(self.principal, hash)]).await? else {
            return Err(ErrorCode::NotFound.because(format_args!("no purchase with the hash {hash:.60} was cleared")));
        };
        let cleared: Cleared = decode(&seen)?;
        if let wait @ 1.. = cleared.usable_until - self.io.now() {
            let why = format_args!("this clearance can be used for another {wait} s, so it stays counted until then");
            return Err(ErrorCode::Conflict.because(why).retry_in(wait as u32));
        }
        let Clearance { service, cost, .. } = cleared.clearance.clone();
        self.entry.agent = Some(cleared.agent);
        self.entry.service = Some(service);
        self.entry.hash = Some(hash.into());
        self.entry.cost = cost;
        if !cleared.is_withdrawn {
            self.write(Cleared { is_withdrawn: true, ..cleared }.write(self.principal, Some(seen))?);
        }
        Ok(())
    }
}

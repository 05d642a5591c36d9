//! An agent's own side of every request: its key, what it can show, and how it asks its person. Clients and guards share it.

use std::sync::atomic::{AtomicBool, Ordering};

use parley_protocol_core::{Action, Engine, Error, Grant, PublicKey, SecretKey, terms};
use serde::Serialize;

use crate::approval::inbox::{self, Entry, State};
use crate::approval::{WAITING_SECONDS, lasting};
use crate::ledger::{AuditEntry, Caller, Ledger};
use crate::store::Batch;
use crate::wallet::{self, Held};
use crate::{ApprovalRequest, Consent, ErrorCode, Fault, Fix, Io, Proposal, link, upgrade};

/// An agent's key, and its tokens.
#[derive(Debug)]
pub struct Agent {
    key: SecretKey,
    given: Vec<Held>,
    engine: Engine,
    has_upgraded: AtomicBool,
}

/// A request that waits for the person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pending {
    /// The short id that `parley approve` takes.
    pub id: String,
    /// The whole request as a `pc1.` code, for a person who has no link to this inbox.
    pub code: String,
    /// That the authority had an answer already.
    #[serde(skip)]
    is_answered: bool,
}

impl Agent {
    /// An agent with these grants and statements. If there is no grant among them, it uses the wallet in its store.
    pub fn new(key: SecretKey, tokens: &[String]) -> Result<Self, Error> {
        let hold = |(index, token): (usize, &String)| {
            Held::new(key.public_key(), &wallet::pasted(token).concat())
                .map_err(|error| error.at_index(index).at("grants"))
        };
        let given = tokens.iter().enumerate().map(hold).collect::<Result<_, _>>()?;
        Ok(Self { key, given, engine: Engine::new(), has_upgraded: AtomicBool::new(false) })
    }

    /// Its public key.
    pub fn public_key(&self) -> PublicKey {
        self.key.public_key()
    }

    pub(crate) fn key(&self) -> &SecretKey {
        &self.key
    }

    pub(crate) fn uses_wallet(&self) -> bool {
        self.given.iter().all(|held| held.principal.is_none())
    }

    /// What it can show at `service`. For a `proposed` action that includes the person's answers.
    pub(crate) async fn credentials(&self, io: &Io, service: &str, proposed: Option<&Action>) -> Result<Caller, Fault> {
        let stored = if self.uses_wallet() { wallet::list(io, self.public_key()).await? } else { Vec::new() };
        if !stored.is_empty() && !self.has_upgraded.load(Ordering::Relaxed) {
            upgrade::gather_counts(io).await?;
            self.has_upgraded.store(true, Ordering::Relaxed);
        }
        let held: Vec<&Held> = self.given.iter().chain(&stored).filter(|held| held.bears_on(proposed)).collect();
        let verify = |held: &&Held| self.engine.verify_grant(&held.token, &[held.principal?], self.public_key());
        let mut grants: Vec<Grant> = held.iter().filter_map(verify).collect();
        let mut statements: Vec<String> =
            held.iter().filter(|held| held.principal.is_none()).map(|held| held.token.clone()).collect();
        statements.splice(
            ..0,
            link::attach_standing(io, &self.key, &self.engine, &grants, service, proposed.is_some()).await?,
        );
        if let Some(action) = proposed {
            for entry in inbox::about(io, &grants, action).await? {
                for answer in link::poll(io, &self.key, entry).await?.answers {
                    match answer.parse() {
                        Ok(consent) => grants.push(consent),
                        Err(_) => statements.insert(0, answer),
                    }
                }
            }
        }
        Ok(Caller::new(self.public_key(), grants, statements).read_from_wallet(self.uses_wallet()))
    }

    /// Adds the lasting approvals that cover `action`, whose facts must be complete.
    pub(crate) async fn show_lasting(&self, io: &Io, caller: &mut Caller, action: &Action) -> Result<(), Fault> {
        let mut statements = Vec::new();
        for grant in caller.grants().filter(|grant| !grant.is_consent()) {
            statements.extend(lasting::for_action(io, grant, action).await?);
        }
        caller.attach(statements);
        Ok(())
    }

    /// Adds the clearance that committing `proposal` needs, if any. The authority may ask for approval first.
    pub(crate) async fn clear(
        &self,
        io: &Io,
        ledger: Option<&Ledger>,
        caller: &mut Caller,
        proposal: &Proposal,
        action: &Action,
    ) -> Result<(), Fault> {
        link::attach_clearance(io, &self.key, &self.engine, ledger, caller, proposal, action).await
    }

    /// Files the request behind a `consent_required` for `action`, and gives the fault with what to do next.
    ///
    /// The service may be hostile. So the request names the service that we spoke to, our own copy of the proposal and one
    /// of our own grants, or it is not filed.
    pub(crate) async fn ask_person(
        &self,
        io: &Io,
        caller: &Caller,
        action: &Action,
        proposal: &Proposal,
        fault: Fault,
    ) -> Result<(Fault, Pending), Fault> {
        let bogus = |error: Error| {
            ErrorCode::Conflict
                .because(format_args!("the service's request for approval is not to be trusted: {error}"))
        };
        let mut consent: Consent = *fault.consent.clone().ok_or_else(|| bogus(Error::new("it names no proposal")))?;
        if consent.service != action.service {
            return Err(bogus(Error::new("is another service").at("service")));
        }
        let is_named = |grant: &&Grant| {
            !grant.is_consent()
                && grant.principal() == consent.principal
                && consent.chain.as_ref().is_none_or(|chain| chain == grant.chain_id())
        };
        let grant =
            caller.grants().find(is_named).ok_or_else(|| bogus(Error::new("it names none of this agent's grants")))?;
        consent.holder = Some(self.public_key());
        let call = consent.call.take().filter(|call| Some(call) == action.call.as_ref() && consent.waives.is_some());
        let told = ApprovalRequest::new(consent.clone(), proposal.clone()).map_err(bogus)?.consent().clone();
        // A judge that names the call takes an approval of it for any proposal, so the request can outlive this one.
        if call.is_some() {
            consent = Consent { call, expires: io.now() + WAITING_SECONDS, ..consent };
        }
        let mut proposal = proposal.clone();
        if let Some(earlier) = inbox::speaking_for(io, grant, action).await? {
            let before = earlier.request.consent();
            if consent.call.is_some() && before.call == consent.call && io.now() < before.expires {
                consent = Consent { waives: consent.waives, ..before.clone() };
                proposal = earlier.request.proposal().clone();
            }
            // Two ledgers may each have limits to lift, and one approval must satisfy both.
            if let (Some(waives), Some(before)) = (&mut consent.waives, &before.waives) {
                waives.extend(before.iter().cloned());
            }
        }
        let request = ApprovalRequest::new(consent, proposal).map_err(bogus)?;
        let request = request.offering(terms::lasting_approvals(grant, action, io.now()));
        let entry = Entry::sign(&self.key, grant, request, &fault.message, io.now())
            .map_err(|error| ErrorCode::Expired.because(error))?;
        let entry = link::file(io, &self.key, grant, inbox::file(io, entry).await?).await?;
        if let Some(refused) = entry.as_refusal() {
            if entry.request.consent().hash != told.hash {
                // The log must not say that this proposal waits. If it is down, the refusal holds all the same.
                let mut logged = AuditEntry::new("denied", told.principal, io.now());
                logged.agent = told.holder;
                logged.service = Some(told.service);
                logged.capability = Some(told.capability);
                logged.hash = Some(told.hash);
                logged.summary = Some(told.summary);
                logged.reason = Some("refused".into());
                logged.message = Some(refused.message.clone());
                let _ = io.apply(Batch::default().logging(logged.to_log()?)).await;
            }
            return Err(refused);
        }
        let command = format!("parley approve {}{}", if entry.request.is_v1() { "--v1 " } else { "" }, entry.id);
        let fix = Fix::new(format_args!("ask the person to run `{command}`, then try again"));
        let consent = Consent { proposal: told.proposal, hash: told.hash, ..entry.request.consent().clone() };
        let fault = Fault { consent: Some(consent.into()), fix: vec![fix], ..fault };
        Ok((
            fault,
            Pending { id: entry.id, code: entry.request.to_code()?, is_answered: entry.state == State::Approved },
        ))
    }

    /// Waits until the person has answered a request or `deadline` has come, and says whether there is an answer.
    pub(crate) async fn await_answer(
        &self,
        io: &Io,
        consent: &Consent,
        pending: &Pending,
        deadline: i64,
    ) -> Result<bool, Fault> {
        if pending.is_answered {
            return Ok(true);
        }
        while io.now() < deadline.min(consent.expires) {
            let entry = inbox::find(io, consent.principal, &pending.id).await?;
            if link::poll(io, &self.key, entry).await?.state != State::Waiting {
                return Ok(true);
            }
            io.sleep(250).await;
        }
        Ok(false)
    }
}

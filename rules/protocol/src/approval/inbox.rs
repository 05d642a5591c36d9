//! The inbox: an agent files a signed request and gets a short id, the person answers, and the agent's retry finds the answer.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::json;
use parley_protocol_core::{Action, Claim, Error, Grant, PublicKey, Reason, SecretKey, Statement, terms};
use serde::{Deserialize, Serialize};

pub use super::answer::State;
use super::answer::{Said, read_answer};
use super::{ApprovalRequest, WAITING_SECONDS, lasting};
use crate::ids::short_id;
use crate::ledger::{AGENT_LEDGER, AuditEntry, Caller, Judgement, Ledger, Prior, run_id, standing};
use crate::limits::ATTEMPTS;
use crate::store::{
    Batch, Keep, MAX_NUMBER, Read, Write, charge_quota, contended, decode, encode, key, over_quota, prefix,
};
use crate::{Consent, ErrorCode, Fault, Io, authority};

/// How many like requests are shown before the rest are only counted.
pub const ALIKE_SHOWN: usize = 10;
/// How many requests the agents under one grant may file in ten minutes.
const QUOTA: usize = 200;
/// For how long an agent that has been told of a refusal gets the same answer to the same call, in seconds.
const REFUSAL_SECONDS: i64 = 3600;
/// How many requests for one call wait at once. More join the first, since the agent is going round in a loop.
const MOST_FOR_A_CALL: usize = 5;
const CLOCK_SKEW: i64 = 300;
const REASON_CHARS: usize = 300;
/// A page of requests ends before it passes this length, unless it has only one.
const PAGE_BYTES: usize = 512 << 10;
/// How many rows are read at once. Each may be as long as a frame.
const ROWS_AT_ONCE: u32 = 16;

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
        let reason = reason.chars().take(REASON_CHARS).collect();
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

/// What the rows start with that hold the keys of a call's requests, the newest first.
fn call_prefix(grant: &Grant, service: &str, call: &str) -> String {
    prefix(&["call", grant.chain_id(), service, call])
}

pub(crate) fn entry_key(principal: PublicKey, id: &str) -> String {
    key(&["inbox", &principal.to_string(), id])
}

/// Files a request, and gives it as it now stands. One that is waiting or refused stays as it is; one that is approved
/// waits again, since it is being filed because that approval was not enough.
pub async fn file(io: &Io, entry: Entry) -> Result<Entry, Fault> {
    let grant = entry.verify().map_err(|error| ErrorCode::Unauthorized.because(error))?;
    if entry.request.consent.call.is_some() && entry.request.consent.expires > io.now() + WAITING_SECONDS + CLOCK_SKEW {
        return Err(ErrorCode::InvalidParams.because("a request waits for 24 hours at most"));
    }
    let [seen] = io.get([&entry.key()]).await?;
    let answers = match seen.as_deref().map(decode::<Entry>).transpose()? {
        Some(earlier) if earlier.state == State::Refused => return Ok(earlier),
        Some(earlier) if earlier.state == State::Waiting && earlier.request == entry.request => return Ok(earlier),
        earlier => earlier.map(|earlier| earlier.answers).unwrap_or_default(),
    };
    let entry = Entry { state: State::Waiting, filed: io.now(), answers, refusal: None, told: None, ..entry };
    let mut writes = vec![entry.write(seen.clone())?, charge_quota(&["inbox", grant.id()], 1, QUOTA, io.now())];
    if let Consent { service, call: Some(call), expires, .. } = &entry.request.consent {
        let row = format!("{}{:016}{}", call_prefix(&grant, service, call), MAX_NUMBER - expires, entry.id);
        writes.push(Write::put(row, entry.key(), Keep::Until(expires + WAITING_SECONDS)));
    }
    writes.extend(crate::notify::asking(io, &entry, &grant).await);
    if io.apply(writes).await? {
        return Ok(entry);
    }
    match io.get([&entry.key()]).await? {
        [Some(other)] if Some(&other) != seen.as_ref() => decode(&other),
        _ => Err(over_quota("requests for approval", io.now())),
    }
}

/// Copies the answer that an authority's inbox holds to our own waiting entry. Its tokens are judged when they are used.
pub(crate) async fn copy_answer(io: &Io, ours: Entry, theirs: &Entry) -> Result<Entry, Fault> {
    if theirs.state == State::Waiting {
        return Ok(ours);
    }
    let refusal = theirs.refusal.as_ref().map(|reason| reason.chars().take(REASON_CHARS).collect());
    let mut answered = Entry { state: theirs.state, refusal, ..ours.clone() };
    let new = Vec::from_iter(theirs.answers.iter().filter(|answer| !ours.answers.contains(answer)).cloned());
    let mut writes = lasting::keep(&ours.grant.parse()?, &new, &theirs.answers)?;
    answered.answers.extend(new);
    writes.push(answered.write(Some(encode(&ours)?))?);
    io.apply(writes).await?;
    Ok(answered)
}

/// Files a request that an agent brings from its own store, unless there is an answer here that it has not seen.
pub(crate) async fn take_in(io: &Io, grant: &Grant, mut entry: Entry) -> Result<Entry, Fault> {
    let is_news = |answers: &[String]| answers.last().is_some_and(|latest| !entry.answers.contains(latest));
    if let Some(earlier) = io.load::<Entry>(&entry.key()).await?
        && earlier.state == State::Approved
        && is_news(&earlier.answers)
    {
        return Ok(earlier);
    }
    let ApprovalRequest { consent, lasting: offers, .. } = &entry.request;
    let always = lasting::covering(io, grant, &consent.service, &consent.capability, || offers.clone()).await?;
    if !is_news(&always) {
        return file(io, entry).await;
    }
    entry.state = State::Approved;
    entry.answers.extend(always);
    Ok(entry)
}

/// The entries about an action's proposal, and the latest about its call, under any of these grants.
pub async fn about(io: &Io, grants: &[Grant], action: &Action) -> Result<Vec<Entry>, Fault> {
    let Action { service, hash: Some(hash), call, .. } = action else { return Ok(Vec::new()) };
    let mut keys = BTreeSet::new();
    for grant in grants {
        keys.insert(entry_key(grant.principal(), &id_of(grant, service, hash)));
        if let Some(prefix) = call.as_ref().map(|call| call_prefix(grant, service, call)) {
            let latest = io.read(Read::Range { prefix, after: None, limit: 2 * MOST_FOR_A_CALL as u32 }).await?;
            keys.extend(latest.into_iter().map(|row| row.value));
        }
    }
    let rows = io.read(Read::Keys(keys.into_iter().collect())).await?;
    let mut entries = rows.iter().map(|row| decode(&row.value)).collect::<Result<Vec<Entry>, _>>()?;
    // Answers are attached in reverse, so this proposal's own comes first.
    entries.sort_by_key(|entry| (entry.request.consent.hash == *hash, entry.filed));
    Ok(entries)
}

/// The earlier request that speaks for `action`, so that it is not a new one: its own, a refusal of its call that the
/// agent has known of for under an hour, or one that waits and whose proposal can no longer be committed.
pub(crate) async fn speaking_for(io: &Io, grant: &Grant, action: &Action) -> Result<Option<Entry>, Fault> {
    let mut entries = about(io, std::slice::from_ref(grant), action).await?;
    if let Some(own) = entries.pop_if(|entry| Some(&entry.request.consent.hash) == action.hash.as_ref()) {
        return tell(io, own).await.map(Some);
    }
    let now = io.now();
    entries.retain(|entry| now < entry.request.consent.expires);
    let stands =
        |entry: &Entry| entry.state == State::Refused && entry.told.is_none_or(|told| now < told + REFUSAL_SECONDS);
    if let Some(refused) = entries.iter().find(|entry| stands(entry)) {
        return tell(io, refused.clone()).await.map(Some);
    }
    let mut waiting = Vec::new();
    for entry in entries {
        if entry.state == State::Waiting && !has_run(io, &entry).await? {
            waiting.push(entry);
        }
    }
    let is_looping = waiting.len() >= MOST_FOR_A_CALL;
    Ok(waiting.into_iter().find(|entry| is_looping || entry.request.proposal().expires() <= now))
}

/// Notes when the agent first hears of a refusal.
async fn tell(io: &Io, entry: Entry) -> Result<Entry, Fault> {
    if entry.state == State::Refused && entry.told.is_none() {
        io.apply([Entry { told: Some(io.now()), ..entry.clone() }.write(Some(encode(&entry)?))?]).await?;
    }
    Ok(entry)
}

/// The principal's entry with this id, verified.
pub async fn find(io: &Io, principal: PublicKey, id: &str) -> Result<Entry, Fault> {
    let entry = io.load::<Entry>(&entry_key(principal, id)).await?.ok_or_else(|| no_such_request(id))?;
    entry.verify().map_err(|error| ErrorCode::Unauthorized.because(error))?;
    Ok(entry)
}

/// What waits for the principal and is neither expired, revoked nor overtaken, verified, the oldest first. A page has the requests
/// with the next ids `after` the greatest of the page before, and the last one is empty.
pub async fn page(io: &Io, principal: PublicKey, after: Option<&str>) -> Result<Vec<Entry>, Fault> {
    let prefix = prefix(&["inbox", &principal.to_string()]);
    let mut after = after.map(|id| entry_key(principal, id));
    let mut entries = Vec::new();
    let mut bytes = 0;
    let mut revoked = BTreeMap::new();
    'rows: loop {
        let rows = io.read(Read::Range { prefix: prefix.clone(), after, limit: ROWS_AT_ONCE }).await?;
        after = rows.last().filter(|_| rows.len() == ROWS_AT_ONCE as usize).map(|row| row.key.clone());
        for row in rows {
            if bytes > 0 && bytes + row.value.len() > PAGE_BYTES {
                break 'rows;
            }
            let entry: Entry = decode(&row.value)?;
            let is_open = entry.state == State::Waiting && io.now() < entry.request.consent.expires;
            let Some(grant) = is_open.then(|| entry.verify().ok()).flatten() else { continue };
            if !revoked.contains_key(grant.chain_id()) {
                revoked.insert(grant.chain_id().to_owned(), is_revoked(io, &grant).await?);
            }
            if revoked.get(grant.chain_id()) == Some(&false) && !has_run(io, &entry).await? {
                bytes += row.value.len();
                entries.push(entry);
            }
        }
        if after.is_none() {
            break;
        }
    }
    entries.sort_by(|a, b| (a.filed, &a.id).cmp(&(b.filed, &b.id)));
    Ok(entries)
}

/// What `keep` makes of each request on all those pages, the oldest first. Only one page is held at a time.
pub async fn waiting<T>(io: &Io, principal: PublicKey, keep: impl FnMut(Entry) -> T) -> Result<Vec<T>, Fault> {
    let mut pages = Pages::new(keep);
    while pages.take(page(io, principal, pages.after().as_deref()).await?) {}
    Ok(pages.finish())
}

/// Gathers the pages of an inbox.
pub struct Pages<T, F> {
    keep: F,
    kept: Vec<(i64, T)>,
    after: Option<String>,
}

impl<T, F: FnMut(Entry) -> T> Pages<T, F> {
    /// It will keep only what `keep` makes of each request.
    pub fn new(keep: F) -> Self {
        Self { keep, kept: Vec::new(), after: None }
    }

    /// What to ask for the next page with.
    pub fn after(&self) -> Option<String> {
        self.after.clone()
    }

    /// Takes a page, and says whether there may be another.
    pub fn take(&mut self, mut page: Vec<Entry>) -> bool {
        page.retain(|entry| Some(&entry.id) > self.after.as_ref());
        self.after = page.iter().map(|entry| entry.id.clone()).max();
        self.kept.extend(page.into_iter().map(|entry| (entry.filed, (self.keep)(entry))));
        self.after.is_some()
    }

    /// All that was kept, the oldest first.
    pub fn finish(mut self) -> Vec<T> {
        self.kept.sort_by_key(|&(filed, _)| filed);
        self.kept.into_iter().map(|(_, kept)| kept).collect()
    }
}

async fn is_revoked(io: &Io, grant: &Grant) -> Result<bool, Fault> {
    Ok(standing::is_revoked(grant, &standing::load(io, grant.principal(), &[grant], &[], &[]).await?.0))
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

/// Records the person's answer to the request `id`: a refusal, an approval, a lasting one, or a v1 consent grant,
/// which an approval for the agent's own ledger may follow after a space. If a key other than the principal's signed it,
/// `approver` is the principal's statement that names that key.
pub async fn answer(
    io: &Io,
    principal: PublicKey,
    id: &str,
    token: &str,
    approver: Option<&str>,
) -> Result<Entry, Fault> {
    for _ in 0..ATTEMPTS {
        let [Some(seen)] = io.get([&entry_key(principal, id)]).await? else { return Err(no_such_request(id)) };
        let mut entry: Entry = decode(&seen)?;
        if entry.state != State::Waiting {
            return Err(ErrorCode::Conflict.because("this request has already been answered"));
        }
        if has_run(io, &entry).await? {
            return Err(ErrorCode::Conflict.because("this has gone ahead meanwhile, with no need of an answer"));
        }
        let (Said { state, signer, reason, always }, unchanged) = check_answer(io, &entry, token, approver).await?;
        let mut writes = vec![unchanged];
        entry.state = state;
        entry.refusal.clone_from(&reason);
        if always.is_some() {
            lasting::require_room(io, principal).await?;
        }
        if state == State::Approved {
            let grant = entry.grant.parse()?;
            if is_revoked(io, &grant).await? {
                return Err(ErrorCode::Conflict.because("this was asked under a grant that has since been revoked"));
            }
            let new = Vec::from_iter(approver.into_iter().chain(token.split(' ')).map(String::from));
            writes.extend(lasting::keep(&grant, &new, &new)?);
            entry.answers.extend(new);
        }
        let consent = &entry.request.consent;
        let proposal = &entry.request.detail;
        let mut logged =
            AuditEntry::new(if state == State::Approved { "approved" } else { "refused" }, principal, io.now());
        logged.agent = consent.holder;
        logged.chain = consent.chain.clone();
        logged.cost = proposal.cost().cloned();
        logged.service = Some(consent.service.clone());
        logged.capability = Some(consent.capability.clone());
        logged.hash = Some(consent.hash.clone());
        logged.summary = Some(proposal.summary().into());
        logged.detail = json::Object::new().with("by", signer.to_string()).with("answer", token);
        logged.message = reason.or(always.map(|id| format!("and always, as {}", lasting::label(&id))));
        writes.push(entry.write(Some(seen))?);
        if io.apply(Batch { writes, log: vec![logged.to_log()?] }).await? {
            return Ok(entry);
        }
    }
    Err(contended())
}

/// What the answer says, and a guard that its signer has not been stopped since.
async fn check_answer(io: &Io, entry: &Entry, token: &str, approver: Option<&str>) -> Result<(Said, Write), Fault> {
    let said = read_answer(&entry.request, token, io.now())
        .ok_or_else(|| ErrorCode::InvalidParams.because("that is not a current answer to this request"))?;
    let signer = said.signer;
    let principal = entry.request.consent.principal;
    let (standing, unchanged) = standing::load(io, principal, &[], &[signer], &[]).await?;
    let names_signer = |statement: Statement| {
        statement.issuer() == principal
            && statement.is_current(io.now())
            && *statement.claim() == Claim::Approver(signer)
    };
    let is_approver = approver.and_then(|token| Statement::verify(token).ok()).is_some_and(names_signer)
        && standing.revoked.is_empty()
        && standing.paused.is_empty();
    if signer == principal || is_approver {
        Ok((said, unchanged))
    } else {
        Err(ErrorCode::Forbidden.because("only the principal, or a device that it has paired, can answer"))
    }
}

fn no_such_request(id: &str) -> Fault {
    ErrorCode::NotFound.because(format_args!("there is no request {id:.40}; it may have expired"))
}

/// Why the agent's ledger would deny a request as it has been answered, if it would.
pub async fn denial(io: &Io, principal: PublicKey, id: &str) -> Result<Option<String>, Fault> {
    let Entry { request, grant, answers, .. } = find(io, principal, id).await?;
    let grant: Grant = grant.parse()?;
    let caller = Caller::new(grant.holder(), vec![grant], answers);
    let action = request.proposal().action(&request.consent().service, &json::Value::Null);
    let Judgement { report, denials, .. } = Ledger::new(AGENT_LEDGER).judge(io, &caller, action).await?;
    Ok(denials
        .iter()
        .any(|reason| matches!(reason, Reason::Per | Reason::Meter | Reason::Permit))
        .then_some(report.message))
}

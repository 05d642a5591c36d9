//! The inbox: an agent files a signed request and gets a short id, the person answers, and the agent's retry finds the answer.

use std::collections::BTreeMap;

use parley_protocol_core::json;
use parley_protocol_core::{Approval, Claim, Error, Grant, PublicKey, Reason, SecretKey, Statement, terms};
use serde::{Deserialize, Serialize};

use super::ApprovalRequest;
use crate::ids::short_id;
use crate::ledger::{AGENT_LEDGER, AuditEntry, Caller, Judgement, Ledger, Prior, run_id, standing};
use crate::limits::ATTEMPTS;
use crate::store::{Batch, Keep, Read, Write, charge_quota, contended, decode, encode, key, over_quota, prefix};
use crate::{ErrorCode, Fault, Io, authority};

/// How many requests the agents under one grant may file in ten minutes.
const QUOTA: usize = 200;
const REASON_CHARS: usize = 300;
/// A page of requests ends before it passes this length, unless it has only one.
const PAGE_BYTES: usize = 512 << 10;
/// How many rows are read at once. Each may be as long as a frame.
const ROWS_AT_ONCE: u32 = 16;

/// Where a request stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The person has not answered.
    Waiting,
    /// The person has approved it.
    Approved,
    /// The person has refused it.
    Refused,
}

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
        let signed = Claim::Other { typ: "request".into(), body: request.subject() }.sign(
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
        })
    }

    /// The grant under which it is asked, if that grant's holder really asked exactly this. Check before showing it.
    pub fn verify(&self) -> Result<Grant, Error> {
        let grant = self.grant.parse::<Grant>()?;
        let signed = Statement::verify(&self.signed)?;
        let consent = &self.request.consent;
        let is_genuine = signed.issuer() == grant.holder()
            && says(&signed, "request", &self.request)
            && (consent.principal, consent.holder) == (grant.principal(), Some(grant.holder()))
            && consent.chain.as_ref().is_none_or(|chain| chain == grant.chain_id())
            && self.id == id_of(&grant, &consent.service, &consent.hash);
        if is_genuine { Ok(grant) } else { Err(Error::new("this request was not signed by the agent that it names")) }
    }

    fn key(&self) -> String {
        entry_key(self.request.consent.principal, &self.id)
    }

    fn write(&self, seen: Option<String>) -> Result<Write, Fault> {
        let keep = Keep::Until(self.request.consent.expires.min(self.filed + super::LONGEST_APPROVAL));
        Ok(Write::Put { key: self.key(), value: encode(self)?, keep, expect: seen.into() })
    }
}

fn says(statement: &Statement, wanted: &str, request: &ApprovalRequest) -> bool {
    matches!(statement.claim(), Claim::Other { typ, body } if typ == wanted && json::canonical(body) == json::canonical(&request.subject()))
}

/// It follows from the request, so that a retry finds its answer with no index.
fn id_of(grant: &Grant, service: &str, hash: &str) -> String {
    short_id("a_", &key(&[grant.chain_id(), service, hash]))
}

fn entry_key(principal: PublicKey, id: &str) -> String {
    key(&["inbox", &principal.to_string(), id])
}

/// Files a request, and gives it as it now stands. One that is waiting or refused stays as it is; one that is approved
/// waits again, since it is being filed because that approval was not enough.
pub async fn file(io: &Io, entry: Entry) -> Result<Entry, Fault> {
    let grant = entry.verify().map_err(|error| ErrorCode::Unauthorized.because(error))?;
    let [seen] = io.get([&entry.key()]).await?;
    let answers = match seen.as_deref().map(decode::<Entry>).transpose()? {
        Some(earlier) if earlier.state == State::Refused => return Ok(earlier),
        Some(earlier) if earlier.state == State::Waiting && earlier.request == entry.request => return Ok(earlier),
        earlier => earlier.map(|earlier| earlier.answers).unwrap_or_default(),
    };
    let entry = Entry { state: State::Waiting, filed: io.now(), answers, ..entry };
    if io.apply([entry.write(seen.clone())?, charge_quota(&["inbox", grant.id()], 1, QUOTA, io.now())]).await? {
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
    let mut answered = Entry { state: theirs.state, ..ours.clone() };
    answered.answers.extend(theirs.answers.iter().filter(|answer| !ours.answers.contains(answer)).cloned());
    io.apply([answered.write(Some(encode(&ours)?))?]).await?;
    Ok(answered)
}

/// The entries about one proposal, under any of these grants.
pub async fn about(io: &Io, grants: &[Grant], service: &str, hash: &str) -> Result<Vec<Entry>, Fault> {
    let keys = grants.iter().map(|grant| entry_key(grant.principal(), &id_of(grant, service, hash))).collect();
    io.read(Read::Keys(keys)).await?.iter().map(|row| decode(&row.value)).collect()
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

/// Records the person's answer to the request `id`: an approval, a refusal or a v1 consent grant, which an approval
/// for the agent's own ledger may follow after a space. If a key other than the principal's signed it,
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
        let (state, signer, unchanged) = check_answer(io, &entry, token, approver).await?;
        entry.state = state;
        if state == State::Approved {
            if is_revoked(io, &entry.grant.parse()?).await? {
                return Err(ErrorCode::Conflict.because("this was asked under a grant that has since been revoked"));
            }
            entry.answers.extend(token.split(' ').chain(approver).map(String::from));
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
        if io.apply(Batch::from([entry.write(Some(seen))?, unchanged]).logging(logged.to_log()?)).await? {
            return Ok(entry);
        }
    }
    Err(contended())
}

/// What the answer says, who signed it, and a guard that the signer has not been stopped since.
async fn check_answer(
    io: &Io,
    entry: &Entry,
    token: &str,
    approver: Option<&str>,
) -> Result<(State, PublicKey, Write), Fault> {
    let (state, signer) = read_answer(&entry.request, token, io.now())
        .ok_or_else(|| ErrorCode::InvalidParams.because("that is not a current answer to this request"))?;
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
        Ok((state, signer, unchanged))
    } else {
        Err(ErrorCode::Forbidden.because("only the principal, or a device that it has paired, can answer"))
    }
}

fn read_answer(request: &ApprovalRequest, token: &str, now: i64) -> Option<(State, PublicKey)> {
    let consent = &request.consent;
    if let Some((first, second)) = token.split_once(' ').filter(|(_, second)| !second.contains(' ')) {
        let answer = read_answer(request, first, now).filter(|&(state, _)| state == State::Approved);
        return answer.filter(|_| answer == read_answer(request, second, now));
    }
    if let Ok(grant) = token.parse::<Grant>() {
        let is_for_this =
            terms::consented_hash(&grant) == Some(&consent.hash) && grant.principal() == consent.principal;
        return is_for_this.then_some((State::Approved, grant.principal()));
    }
    let statement = Statement::verify(token).ok().filter(|statement| statement.is_current(now))?;
    let covers = |approval: &Approval| {
        (Some(&approval.chain), &approval.service, &approval.hash)
            == (consent.chain.as_ref(), &consent.service, &consent.hash)
            && consent.waives.as_ref() == Some(&approval.waives)
            && request.approval(approval.cost.clone().filter(|_| request.takes_cost())).as_ref()
                == Ok(statement.claim())
    };
    match statement.claim() {
        Claim::Approval(approval) if covers(approval) => Some((State::Approved, statement.issuer())),
        _ => says(&statement, "refusal", request).then_some((State::Refused, statement.issuer())),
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
    Ok(denials.iter().any(|reason| matches!(reason, Reason::Per | Reason::Meter)).then_some(report.message))
}

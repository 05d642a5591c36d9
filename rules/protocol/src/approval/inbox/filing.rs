//! Filing a request, and finding the earlier ones about the same call.

use std::collections::BTreeSet;

use parley_protocol_core::{Action, Grant, Statement};

use super::{Entry, State, entry_key, has_run, id_of};
use crate::approval::MAX_REASON_CHARS;
use crate::approval::{ApprovalRequest, WAITING_SECONDS, lasting};
use crate::store::{Keep, MAX_NUMBER, Read, Write, charge_quota, decode, encode, over_quota, prefix};
use crate::{Consent, ErrorCode, Fault, Io};

/// How many requests the agents under one grant may file in ten minutes.
const QUOTA: usize = 200;
/// For how long an agent that has been told of a refusal gets the same answer to the same call, in seconds.
const REFUSAL_SECONDS: i64 = 3600;
/// How many requests for one call wait at once. More join the first, since the agent is going round in a loop.
const MOST_FOR_A_CALL: usize = 5;

/// What the rows start with that hold the keys of a call's requests, the newest first.
fn call_prefix(grant: &Grant, service: &str, call: &str) -> String {
    prefix(&["call", grant.chain_id(), service, call])
}

/// Files a request, and gives it as it now stands. One that is waiting or refused stays as it is; one that is approved
/// waits again, since it is being filed because that approval was not enough.
pub async fn file(io: &Io, entry: Entry) -> Result<Entry, Fault> {
    let grant = entry.verify().map_err(|error| ErrorCode::Unauthorized.because(error))?;
    if entry.request.consent.call.is_some()
        && entry.request.consent.expires > io.now() + WAITING_SECONDS + Statement::CLOCK_SKEW
    {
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
    let refusal = theirs.refusal.as_ref().map(|reason| reason.chars().take(MAX_REASON_CHARS).collect());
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

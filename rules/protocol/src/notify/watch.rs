//! What a person hears of besides requests: a doubt, a budget at 80% and a grant about to expire. Each is told once.

use std::collections::BTreeSet;

use parley_protocol_core::{Block, Grant, PublicKey, Report, terms};

use super::{DAY, Notice, Topic, authority_elsewhere, channels, relay};
use crate::authority::records::{ISSUED, rows};
use crate::ledger::{AuditEntry, doubts, standing};
use crate::store::{Keep, Read, Write, decode, key, prefix};
use crate::{Fault, Io};

const WATCHED_ROW: &str = "watched";
const WATCH_SECONDS: i64 = 60;
/// A grant is about to expire in the last tenth of its life, but no sooner than this before its end.
const LONGEST_WARNING: i64 = 3 * DAY;
/// A doubt that is still open after this long is told again.
pub(super) const REMEMBERED: i64 = 35 * DAY;

/// Tells of the budgets that an allowed action has taken to 80% or more.
pub(crate) async fn budgets(io: &Io, grant: &Grant, report: &Report) {
    for charge in &report.charges {
        let Some(limit) = report.limits.iter().find(|limit| limit.counter == charge.counter) else { continue };
        let used = i128::from(limit.used) + i128::from(charge.amount);
        if limit.max > 0 && used * 5 >= i128::from(limit.max) * 4 {
            let allowance = grant.allowances(io.now()).into_iter().find(|it| it.counter == limit.counter);
            // One that is counted for each value is not found by this name. Those are used up all the time.
            let Some(allowance) = allowance else { continue };
            let name = allowance.name.map_or("its total".into(), |name| format!("\"{name}\""));
            let detail = format!("{}% of {name}", used * 100 / i128::from(limit.max));
            // A budget that has been raised can reach 80% again.
            let subject = key(&[&limit.counter, &limit.max.to_string()]);
            let notice = Notice::new(Topic::Budget, Some(grant.holder()), &subject, &detail, io.now());
            let keep = charge.until.map_or(Keep::Indefinitely, Keep::Until);
            let _ = notice.tell_once(io, grant.principal(), Some(grant.chain_id()), keep).await;
        }
    }
}

/// Tells that nobody knows what became of the action that this entry allowed.
pub(crate) async fn doubt(io: &Io, allowed: &AuditEntry) {
    let [service, verb, hash, summary] =
        [&allowed.service, &allowed.verb, &allowed.hash, &allowed.summary].map(|it| it.as_deref().unwrap_or_default());
    let detail = format!("at {service}: {summary}");
    let notice = Notice::new(Topic::Doubt, allowed.agent, &key(&[service, verb, hash]), &detail, io.now());
    let _ = notice.tell_once(io, allowed.principal, allowed.chain.as_deref(), Keep::Until(io.now() + REMEMBERED)).await;
}

/// Queues what only the passing of time shows: the doubts that a crash has left, and grants near their end. It looks
/// once a minute, however many processes ask.
pub async fn watch(io: &Io) -> Result<(), Fault> {
    let [seen] = io.get([WATCHED_ROW]).await?;
    if seen.as_deref().map(decode::<i64>).transpose()?.is_some_and(|at| (at..at + WATCH_SECONDS).contains(&io.now())) {
        return Ok(());
    }
    let channels = io.list(&prefix(&[channels::TABLE])).await?;
    let people: BTreeSet<PublicKey> =
        channels.iter().filter_map(|row| row.key.split('/').nth(1)?.parse().ok()).collect();
    let relays = Read::Range { prefix: prefix(&[relay::TABLE]), after: None, limit: 1 };
    let turn = Write::Put {
        key: WATCHED_ROW.into(),
        value: io.now().to_string(),
        keep: Keep::Indefinitely,
        expect: seen.into(),
    };
    if people.is_empty() && io.read(relays).await?.is_empty() || !io.apply([turn]).await? {
        return Ok(());
    }
    for open in doubts(io).await? {
        doubt(io, &open.allowed).await;
    }
    for principal in people {
        expiries(io, principal).await?;
    }
    Ok(())
}

async fn expiries(io: &Io, principal: PublicKey) -> Result<(), Fault> {
    for row in io.list(&rows(ISSUED, principal, &[])).await? {
        let grant: Grant = row.value.parse()?;
        let Some(end) = terms::ends(&grant) else { continue };
        let issued = grant.blocks().map(Block::issued_at).max().unwrap_or(end);
        let left = end - io.now();
        let is_near = (1..=((end - issued) / 10).min(LONGEST_WARNING)).contains(&left);
        if !is_near || authority_elsewhere(io, &grant).await?.is_some() {
            continue;
        }
        let (standing, _) = standing::load(io, principal, &[&grant], &[], &[]).await?;
        if !standing::is_revoked(&grant, &standing) {
            let detail = format!("It ends in {} h {} min", left / 3600, left / 60 % 60);
            let notice = Notice::new(Topic::Expiry, Some(grant.holder()), grant.chain_id(), &detail, io.now());
            Notice { until: end, ..notice }.tell_once(io, principal, None, Keep::Until(end)).await?;
        }
    }
    Ok(())
}

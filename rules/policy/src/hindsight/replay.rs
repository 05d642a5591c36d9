//! What a policy would have decided differently.

use std::collections::BTreeMap;

use parley_protocol_core::{Result, Verdict, terms};
use serde::Serialize;

use super::Past;
use super::judge::Judge;
use crate::limit::USES;
use crate::policy::{Options, Policy};

/// Some past actions under another policy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// How many it would allow.
    pub allowed: usize,
    /// How many it would ask about.
    pub asked: usize,
    /// How many it would deny.
    pub denied: usize,
    /// Those that it decides differently.
    pub changes: Vec<Change>,
}

/// One of them. Its texts are not yet safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The number of its entry in the log.
    pub n: i64,
    /// When.
    pub at: i64,
    /// The service.
    pub service: String,
    /// What it was.
    pub summary: String,
    /// The decision then.
    pub was: Verdict,
    /// This policy's.
    pub would_be: Verdict,
    /// Why.
    pub message: String,
    /// Whether the person refused it.
    pub was_refused: bool,
    /// Whether the log lacks some of its facts, so that the real decision could differ.
    pub is_partial: bool,
}

impl Replay {
    /// Decides `history`, the oldest first, as if the policy `text` had been granted just before it and had not expired.
    pub fn of(text: &str, history: &[Past], now: i64) -> Result<Self> {
        let expires = Policy::compile(text, Options::at(now))?.expires.unwrap_or(now + 1);
        let start = history.iter().map(|past| past.at).min().unwrap_or(now).min(now);
        let policy = Policy::compile(text, Options::at(start).expires(expires))?;
        let judge = Judge::new(&policy.limits, &policy.permissions)?;
        let mut counters = BTreeMap::<String, i64>::new();
        let mut replay = Self::default();
        for past in history {
            let present = terms::allowances_of(&judge.grant, &past.action, past.at)
                .into_iter()
                .map(|allowance| allowance.counter);
            let usage = present.filter_map(|counter| counters.get(&counter).map(|&used| (counter, used)));
            let report = judge.with_usage(&past.action, past.at, usage)?;
            let (count, would_run) = match report.decision {
                Verdict::Allow => (&mut replay.allowed, past.ran || past.decided != Verdict::Allow),
                // The person is taken to approve what happened, and nothing else.
                Verdict::RequireApproval => (&mut replay.asked, past.ran),
                Verdict::Deny => (&mut replay.denied, false),
            };
            *count += 1;
            for limit in report.limits.iter().filter(|_| would_run) {
                let cost = past.action.cost.as_ref().filter(|cost| cost.currency == limit.unit);
                let amount = if limit.unit == USES { 1 } else { cost.map_or(0, |cost| cost.amount) };
                counters.insert(limit.counter.clone(), limit.used + amount);
            }
            replay.changes.extend((report.decision != past.decided).then(|| Change {
                n: past.n,
                at: past.at,
                service: past.action.service.clone(),
                summary: past.summary.clone(),
                was: past.decided,
                would_be: report.decision,
                message: report.message,
                was_refused: past.was_refused,
                is_partial: past.is_partial,
            }));
        }
        Ok(replay)
    }
}

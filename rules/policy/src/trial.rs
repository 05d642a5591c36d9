//! Trying an action against a policy, with the core as the judge.

use std::fmt;

use parley_protocol_core::{Action, Reason, Request, Result, Standing, Verdict, authorize, lens::printable};
use serde::Serialize;

use crate::limit::Test;
use crate::policy::Policy;
use crate::rules::Rules;
use crate::text::list;

/// The decision on an action, and why. It displays as a few lines, safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// What a service would answer.
    pub decision: Verdict,
    /// The core's word for why.
    pub reason: Reason,
    /// Why, for a person.
    pub message: String,
    /// The permissions that govern the action.
    pub permissions: Vec<String>,
    /// The limits in the way: all that deny it, or all that an approval would lift.
    pub failed: Vec<String>,
}

impl Policy {
    /// Decides `action` at the time `at`, for an agent in good standing.
    ///
    /// Each budget in the currency of the action's cost has `spent` minor units gone, and each count has `uses`.
    pub fn try_action(&self, action: Action, at: i64, spent: i64, uses: i64) -> Result<Trial> {
        let grant = self.trial_grant()?;
        let mut standing = Standing::new(grant.principal());
        standing.by = self.limits.iter().find_map(|l| if let Test::Checked(by, _) = l.test { Some(by) } else { None });
        let currency = action.cost.as_ref().map(|cost| cost.currency.clone());
        let request = Request::new(at, action).trust(grant.principal()).grant(&grant).holder(grant.holder());
        let request = request.standing(standing).usage([]);
        // The core names the counters that apply.
        let usage = authorize(&request)?.report().limits.into_iter().map(|limit| match limit.unit {
            unit if unit == crate::limit::USES => (limit.counter, uses),
            unit => (limit.counter, if Some(unit) == currency { spent } else { 0 }),
        });
        let report = authorize(&request.usage(usage))?.report();
        let in_words = |failed: &crate::limit::Limit| {
            let written = self.all_limits().find(|limit| match (&limit.test, &failed.test) {
                // Only the policy knows the zone's name.
                (Test::Hours(own), Test::Hours(hours)) => {
                    (&own.days, own.from, own.to, limit.asks) == (&hours.days, hours.from, hours.to, failed.asks)
                }
                _ => false,
            });
            printable(&written.unwrap_or(failed).to_string()).into()
        };
        Ok(Trial {
            decision: report.decision,
            reason: report.reason,
            failed: Rules::read(&report.need).limits.iter().map(in_words).collect(),
            message: report.message,
            permissions: report.grant.and_then(|grant| grant.verified).map(|v| v.permissions).unwrap_or_default(),
        })
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}): {}", self.decision, self.reason, self.message)?;
        if !self.permissions.is_empty() {
            write!(f, "\n  governed by: {}", list(&self.permissions, "and"))?;
        }
        self.failed.iter().try_for_each(|limit| write!(f, "\n  in the way: {limit}"))
    }
}

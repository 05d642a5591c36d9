//! The log as a policy is tried on it: each action once, with what the grant decided and whether it happened.

use std::collections::BTreeMap;

use parley_protocol_core::json::to_value;
use parley_protocol_core::{Action, Reason, Verdict};
use parley_protocol_policy::Past;

use super::Numbered;
use crate::ledger::AuditEntry;

/// Gathers entries, which are given the oldest first.
#[derive(Debug, Default)]
pub struct History {
    /// The oldest first.
    pub actions: Vec<Past>,
    /// How many decisions were logged without their facts.
    pub unknown: usize,
    /// The place of each commit, by its service and hash.
    places: BTreeMap<(Option<String>, String), usize>,
    /// The place of each request that has not run, by its facts. A retry may have another hash.
    waiting: BTreeMap<String, usize>,
}

impl History {
    /// Takes in an entry that is newer than all before it.
    pub fn add(&mut self, Numbered { n, entry }: &Numbered) {
        if !matches!(entry.verb.as_deref(), None | Some("ASK" | "COMMIT")) {
            return;
        }
        let id = entry.hash.clone().map(|hash| (entry.service.clone(), hash));
        let place = id.as_ref().and_then(|id| self.places.get(id)).copied();
        let verdict = match (&*entry.event, place.map(|place| &mut self.actions[place])) {
            ("allowed" | "read", _) => Verdict::Allow,
            ("approval_required", _) => Verdict::RequireApproval,
            ("denied", _) => Verdict::Deny,
            ("done" | "released", Some(past)) => return past.ran = entry.event == "done",
            ("refused", Some(past)) => return past.was_refused = true,
            _ => return,
        };
        if verdict == Verdict::Deny && !entry.is_the_policys() {
            return;
        }
        let Some(action) = entry.action() else { return self.unknown += 1 };
        // A restriction or a doubt asks whatever the policy says.
        let decided = if entry.is_the_policys() { verdict } else { Verdict::Allow };
        let call = call(&action);
        let is_retry =
            verdict == Verdict::RequireApproval || entry.reason.as_deref() == Some(Reason::Approved.as_str());
        let place = place.or_else(|| self.waiting.get(&call).copied().filter(|_| is_retry)).unwrap_or_else(|| {
            let summary = entry.summary.clone().unwrap_or_else(|| action.capability.clone());
            let is_partial = entry.is_partial();
            let action = action.clone();
            self.actions.push(Past {
                n: *n,
                at: entry.at,
                action,
                summary,
                decided,
                ran: false,
                was_refused: false,
                folders: Vec::new(),
                is_partial,
            });
            self.actions.len() - 1
        });
        let past = &mut self.actions[place];
        past.ran = verdict == Verdict::Allow;
        past.action.cost = action.cost.or(past.action.cost.take());
        past.action.in_doubt = false;
        if decided != Verdict::Allow || past.decided == Verdict::Deny {
            past.decided = decided;
        }
        self.places.extend(id.map(|id| (id, place)));
        match verdict {
            Verdict::RequireApproval => drop(self.waiting.insert(call, place)),
            Verdict::Allow | Verdict::Deny => self.waiting.retain(|_, waiting| *waiting != place),
        }
    }
}

fn call(action: &Action) -> String {
    let Action { service, capability, args, resources, contacts, cost, undescribed, .. } = action;
    let facts = (service, capability, args, resources, contacts, cost.as_ref().filter(|_| !undescribed));
    to_value(&facts).map(|facts| facts.to_compact()).unwrap_or_default()
}

impl AuditEntry {
    /// Whether its reason lies in what the grant says, and not in a stop, a doubt or a missing statement.
    pub fn is_the_policys(&self) -> bool {
        use Reason::{ApprovalUsed, Checked, Cleared, Depth, Disconnected, InDoubt, Only, Paused};
        use Reason::{PaymentsDisabled, PermissionRevoked, Restricted, Revoked, Unverified};
        let stops = [Revoked, Paused, Disconnected, PaymentsDisabled, Unverified, Restricted, PermissionRevoked];
        let others = [InDoubt, ApprovalUsed, Checked, Cleared, Depth, Only];
        stops.iter().chain(&others).all(|reason| self.reason.as_deref() != Some(reason.as_str()))
    }
}

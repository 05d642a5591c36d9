//! The log as a person reads it: each action once, however many entries and ledgers tell of it.

use std::collections::BTreeMap;

use super::Numbered;
use crate::ledger::AuditEntry;

/// Gathers entries, which are given the newest first.
#[derive(Debug, Default)]
pub struct Actions {
    rows: Vec<Numbered>,
    /// The place of each action's row, by its service and hash.
    places: BTreeMap<(Option<String>, String), usize>,
}

impl Actions {
    /// Takes in an entry that is older than all before it.
    pub fn add(&mut self, mut older: Numbered) {
        let entry = &mut older.entry;
        let is_undo = entry.verb.as_deref() == Some("UNDO");
        if is_undo && entry.event == "done" {
            entry.event = "undone".into();
        }
        let Some(hash) = entry.hash.clone() else { return self.rows.push(older) };
        let service = entry.service.clone();
        let request = entry.request().map(String::from);
        let place = *self.places.entry((service.clone(), hash)).or_insert(self.rows.len());
        self.places.extend(request.map(|hash| ((service, hash), place)));
        match self.rows.get_mut(place) {
            Some(latest) => complete(&mut latest.entry, older.entry),
            None => self.rows.push(older),
        }
    }

    /// How many there are so far.
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// Each as its latest entry, completed from the earlier ones. The newest first.
    pub fn into_rows(self) -> Vec<Numbered> {
        self.rows
    }
}

fn complete(latest: &mut AuditEntry, older: AuditEntry) {
    let is_commit = older.verb.as_deref() == Some("COMMIT");
    let replaces = match (&*latest.event, &*older.event) {
        // The agent's ledger lets go of what a service has refused, and it is the refusal that matters.
        ("released", "denied" | "approval_required") => latest.ledger != older.ledger && latest.verb == older.verb,
        // An undo that came to nothing leaves its commit as it was.
        ("released", "done") => is_commit && latest.verb != older.verb,
        // An agent that asks again after a refusal is told of that refusal.
        ("approval_required", "refused") => true,
        // One ledger's doubt is cleared up by another's word.
        ("in_doubt", "done") => latest.verb == older.verb,
        _ => false,
    };
    let mut other = if replaces { std::mem::replace(latest, older) } else { older };
    if latest.arguments.is_empty() && latest.resources.is_empty() {
        latest.arguments = other.arguments;
        latest.resources = other.resources;
    }
    if latest.contacts.is_empty() {
        latest.contacts = other.contacts;
    }
    latest.cost = latest.cost.take().or(other.cost);
    latest.undescribed |= other.undescribed;
    let answered_by = other.detail.remove("by").filter(|_| other.event == "approved");
    latest.approved_by = latest.approved_by.or(other.approved_by).or_else(|| answered_by?.as_str()?.parse().ok());
}

//! Writing a policy from what an agent has done. Every decision here is the core's, on a grant that nobody holds.

mod fit;
mod judge;
mod remedy;
mod replay;
mod suggest;

use parley_protocol_core::{Action, Class, LastingApproval, Paths, Verdict, json};

pub use remedy::{Edit, Remedy, remedy};
pub use replay::{Change, Replay};
pub use suggest::suggest;

/// An action that was decided.
#[derive(Clone, Debug, PartialEq)]
pub struct Past {
    /// The number of its first entry in the log.
    pub n: i64,
    /// When.
    pub at: i64,
    /// Its facts. If its paths give a meaning to `~`, patterns that start with that are read by it.
    pub action: Action,
    /// What it was, in words.
    pub summary: String,
    /// The decision, before any approval.
    pub decided: Verdict,
    /// Whether it happened.
    pub ran: bool,
    /// Whether the person refused it.
    pub was_refused: bool,
    /// Whether the log has cut or hidden some of its facts.
    pub is_partial: bool,
    /// The folders that the person has opened whole. Each is among its resources, with a final `/*`.
    pub folders: Vec<String>,
}

impl Past {
    /// The furthest action that a lasting approval covers, as if it had run `at` that time.
    pub fn of_lasting(approval: &LastingApproval, at: i64) -> Self {
        let commit = Action::commit(&approval.service, &approval.capability, "lasting", approval.risk);
        let mut action = commit.classes(approval.classes.iter().copied().filter(|&class| class != Class::Read));
        action.undescribed = approval.kind.is_some();
        action.cost.clone_from(&approval.cost);
        action.category.clone_from(&approval.category);
        action.country.clone_from(&approval.country);
        action.contacts = approval.contacts.as_ref().map(|all| all.iter().cloned().collect());
        let folders = approval.folders.iter().map(|folder| format!("{folder}/*"));
        let files = approval.files.iter().cloned().chain(folders);
        action.resources = approval.resources.as_ref().map(|names| names.iter().cloned().chain(files).collect());
        action.args =
            approval.args.iter().filter_map(|(name, value)| Some((name.clone(), json::parse(value).ok()?))).collect();
        action.paths = Some(Paths::default());
        let summary = approval.capability.clone();
        Self {
            n: 0,
            at,
            action,
            summary,
            decided: Verdict::Allow,
            ran: true,
            was_refused: false,
            is_partial: true,
            folders: approval.folders.iter().cloned().collect(),
        }
    }
}

//! What a host must look up on its disk before a grant's limits on paths can be judged.

use alloc::collections::BTreeSet;

use super::{Part, everywhere};
use crate::Grant;
use crate::caveat::{Args, Set, glob};

/// What some grants say of paths.
#[derive(Debug, Default)]
pub struct PathLimits<'a> {
    /// The files and folders with which their patterns start.
    pub starts: BTreeSet<&'a str>,
    /// The arguments that they hold to paths.
    pub arguments: BTreeSet<&'a str>,
    /// Whether they except anything.
    pub have_exceptions: bool,
    /// Whether only a search can tell what an exception matches in a folder, as with `**/.env`.
    pub need_search: bool,
}

impl<'a> PathLimits<'a> {
    /// Those of all these grants together.
    pub fn of(grants: impl IntoIterator<Item = &'a Grant>) -> Self {
        let mut limits = Self::default();
        for part in grants.into_iter().flat_map(everywhere) {
            part.resources().into_iter().for_each(|set| limits.add(set));
            for (name, set) in Part::args(part).into_iter().flat_map(Args::of_paths) {
                limits.arguments.insert(name);
                limits.add(set);
            }
        }
        limits
    }

    /// Whether no disk has anything to add.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    fn add(&mut self, set: &'a Set) {
        self.starts.extend(set.placed().map(|pattern| glob::split(pattern).0.unwrap_or("/")));
        self.have_exceptions |= set.exceptions().next().is_some();
        self.need_search |= set.exceptions().any(|pattern| glob::is_open(pattern) || !glob::is_path(pattern));
    }
}

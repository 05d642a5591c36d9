//! What a host knows of the files that an action names.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Serialize};

/// The facts that let a limit compare paths, and not their spelling. With none filled in, paths are only tidied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Paths {
    /// For a resource, an argument's value or the fixed start of a pattern: every absolute path that it may stand for.
    pub meanings: BTreeMap<String, BTreeSet<String>>,
    /// The resources whose contents matter too, if they are folders.
    pub trees: BTreeSet<String>,
    /// What those folders hold, and where the links in them lead.
    pub contents: Vec<String>,
    /// That `contents` may not be all.
    pub incomplete: bool,
}

impl Paths {
    /// `path` without `.`, `..` and doubled or final slashes. Only a relative one can keep `..`, at its start.
    #[doc(hidden)]
    pub fn tidy(path: &str) -> String {
        let is_absolute = path.starts_with('/');
        let mut kept: Vec<&str> = Vec::new();
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            match (name, kept.last()) {
                ("..", Some(&last)) if !matches!(last, ".." | "~") => drop(kept.pop()),
                ("..", None) if is_absolute => {}
                _ => kept.push(name),
            }
        }
        [if is_absolute { "/" } else { "" }, &kept.join("/")].concat()
    }
}

//! Judging values against a set as paths.

use alloc::{string::String, vec::Vec};

use super::Check;
use super::glob::{self, Glob, is_open, is_path, names};
use super::set::{Patterns, Set, has_dot_segment};
use crate::Paths;

/// No system opens a longer one, and matching it would be slow.
const MAX_PATH_BYTES: usize = 4096;

/// A set's patterns, laid out on one host's disk.
pub(super) struct Fence<'a> {
    set: &'a Set,
    paths: &'a Paths,
    /// A commit may move or delete any folder that it names.
    is_commit: bool,
    within: Vec<Glob<'a>>,
    except: Vec<Glob<'a>>,
}

impl<'a> Fence<'a> {
    pub(super) fn new(set: &'a Set, paths: &'a Paths, is_commit: bool) -> Self {
        let lay_out = |pattern: &'a str| {
            let (start, rest) = glob::split(pattern);
            let meanings = start.and_then(|start| paths.meanings.get(start)).into_iter().flatten();
            meanings.map(|meaning| Some(&**meaning)).chain([start]).map(move |start| Glob::new(start, rest))
        };
        let mut except = Vec::new();
        for pattern in set.exceptions().filter(|pattern| set.is_path(pattern) || !is_open(pattern)) {
            let is_homeless = pattern.starts_with('~')
                && glob::split(pattern).0.is_none_or(|start| !paths.meanings.contains_key(start));
            let globs = lay_out(pattern).map(|glob| if is_homeless { glob.anywhere() } else { glob });
            // Nothing says from which folder an exception like `secrets/*` is meant.
            let in_any_folder = (!is_path(pattern)).then(|| Glob::new(None, pattern));
            except.extend(globs.chain(in_any_folder).map(|glob| glob.excepting(is_path(pattern))));
        }
        let within = listed(&set.within).filter(|pattern| set.is_path(pattern)).flat_map(lay_out).collect();
        Self { set, paths, is_commit, within, except }
    }

    pub(super) fn check<'v>(&self, values: impl Iterator<Item = &'v str> + Clone) -> Check<'v> {
        if let Some(outside) = values.clone().find(|value| !self.admits(value)) {
            return Check::Fails(outside);
        }
        let mut trees = values.filter(|value| self.paths.trees.contains(*value));
        trees.next().filter(|_| self.may_hold_an_exception()).map_or(Check::Holds, Check::Unsure)
    }

    fn admits(&self, value: &str) -> bool {
        let meanings = self.paths.meanings.get(value);
        if meanings.is_none() && value.contains("://") {
            return self.set.has_text(value) && !(self.set.has_paths() && has_dot_segment(value));
        }
        let tidied = Paths::tidy(value);
        let meanings: Vec<&String> = meanings.map_or_else(|| [&tidied].into(), |all| all.iter().collect());
        let is_tree = self.is_commit || self.paths.trees.contains(value);

        let is_its_text = |pattern: &&str| {
            !self.set.is_path(pattern)
                && pattern.strip_suffix('*').map_or(value == *pattern, |start| value.starts_with(start))
        };
        let is_within = self.set.within.is_none()
            || listed(&self.set.within)
                .filter(is_its_text)
                .any(|text| text == "*" || text == value || !has_dot_segment(value))
            || !meanings.is_empty() && meanings.iter().all(|path| self.is_within(path));
        // Tidying leaves a `..` that climbs out of an unknown folder, and one that is spelled for a URL or for Windows.
        let is_excepted =
            |path: &&String| !self.except.is_empty() && (!is_plain(path) || self.is_excepted(path, is_tree));
        is_within && !self.set.exceptions().any(|pattern| is_its_text(&pattern)) && !meanings.iter().any(is_excepted)
    }

    fn is_within(&self, path: &str) -> bool {
        let names = names(path);
        is_plain(path) && self.within.iter().any(|glob| glob.matches(&names))
    }

    fn is_excepted(&self, path: &str, is_tree: bool) -> bool {
        let names = names(path);
        self.except.iter().any(|glob| glob.touches(&names, is_tree))
    }

    fn may_hold_an_exception(&self) -> bool {
        self.paths.incomplete && self.set.exceptions().any(|pattern| self.set.is_path(pattern) && is_open(pattern))
            || self.paths.contents.iter().any(|path| self.is_excepted(path, true))
    }
}

fn is_plain(path: &str) -> bool {
    path.len() <= MAX_PATH_BYTES && !path.contains('\0') && !has_dot_segment(path)
}

pub(super) fn listed(patterns: &Option<Patterns>) -> impl Iterator<Item = &str> {
    patterns.iter().flat_map(|patterns| &patterns.sorted).map(|pattern| pattern.as_str())
}

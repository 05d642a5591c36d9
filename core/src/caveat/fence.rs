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
    spared: Vec<Glob<'a>>,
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
        let spared = set.spared().map(|pattern| Glob::new(None, pattern)).collect();
        Self { set, paths, is_commit, within, except, spared }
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
            |path: &&String| !self.except.is_empty() && (!is_plain(path) || self.is_excepted(&names(path), 0, is_tree));
        is_within && !self.set.exceptions().any(|pattern| is_its_text(&pattern)) && !meanings.iter().any(is_excepted)
    }

    fn is_within(&self, path: &str) -> bool {
        let names = names(path);
        is_plain(path) && self.within.iter().any(|glob| glob.matches(&names))
    }

    /// The first `cleared` names are those of a folder that is known not to be excepted.
    fn is_excepted(&self, path: &[&str], cleared: usize, is_tree: bool) -> bool {
        let is_touched = |glob: &Glob<'_>, path: &[&str]| {
            let unknown = path.get(cleared..).filter(|rest| glob.is_of_one_name() && !rest.is_empty());
            glob.touches(unknown.unwrap_or(path), is_tree)
        };
        // A name is spared, but not the folder that it is in.
        let is_let_off = |glob: &Glob<'_>| {
            glob.is_open && self.spared.iter().any(|spared| spared.matches(path)) && !is_touched(glob, folder_of(path))
        };
        self.except.iter().any(|glob| is_touched(glob, path) && !is_let_off(glob))
    }

    fn may_hold_an_exception(&self) -> bool {
        // A search has many files, and each is mostly in the folder of the one before it.
        let mut before = Vec::new();
        let is_excepted = |path: &'a String| {
            let path = names(path);
            let cleared = folder_of(&before).iter().zip(&path).take_while(|(one, other)| one == other).count();
            before = path;
            self.is_excepted(&before, cleared, true)
        };
        self.paths.incomplete && self.set.exceptions().any(|pattern| self.set.is_path(pattern) && is_open(pattern))
            || self.paths.contents.iter().any(is_excepted)
    }
}

fn folder_of<'p, 'n>(path: &'p [&'n str]) -> &'p [&'n str] {
    path.split_last().map_or(path, |(_, folder)| folder)
}

fn is_plain(path: &str) -> bool {
    path.len() <= MAX_PATH_BYTES && !path.contains('\0') && !has_dot_segment(path)
}

pub(super) fn listed(patterns: &Option<Patterns>) -> impl Iterator<Item = &str> {
    patterns.iter().flat_map(|patterns| &patterns.sorted).map(|pattern| pattern.as_str())
}

#[cfg(test)]
mod tests {
    use alloc::{format, string::String, vec::Vec};

    use super::{Fence, Set, names};
    use crate::{Paths, json};

    #[test]
    fn a_search_is_judged_as_each_of_its_files_would_be() {
        let mut rng = fastrand::Rng::with_seed(7);
        let patterns = ["**/a", "*.k", "**/a.*", "**/b/c", "/b/a.k", "~/c", "c/*", "!**/a.k", "!**/a", "!**/b/*"];
        let mut found = 0;
        for _ in 0..5000 {
            let not_in = rng.choose_multiple(patterns, 3);
            let set = Set::exact_case(&json::parse(&format!(r#"{{"not_in":{not_in:?},"paths":true}}"#)).unwrap());
            let set = set.unwrap();
            let mut path = || -> String {
                (0..rng.usize(1..4)).map(|_| rng.choice(["/a", "/b", "/c", "/a.k", "/d", "/d"]).unwrap()).collect()
            };
            let paths = Paths { contents: Vec::from([path(), path(), path()]), ..Paths::default() };
            let fence = Fence::new(&set, &paths, false);
            let expected = paths.contents.iter().any(|path| fence.is_excepted(&names(path), 0, true));
            assert_eq!(fence.may_hold_an_exception(), expected, "{not_in:?} {:?}", paths.contents);
            found += usize::from(expected);
        }
        assert!((1000..4500).contains(&found), "{found}");
    }
}

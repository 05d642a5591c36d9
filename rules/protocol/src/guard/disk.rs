//! From the spelling of a path to what it means. The rule lists its look-ups, the host makes them, and the rule judges.

use std::collections::{BTreeMap, BTreeSet};

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use parley_protocol_core::json::Value;
use parley_protocol_core::terms::PathLimits;
use parley_protocol_core::{Action, Paths, Verb};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::ledger::Caller;
use crate::{ErrorCode, Fault};

/// The most paths that are resolved for one action.
const MAX_LOOKUPS: usize = 50_000;
/// The most files and folders that are listed for one action.
const MAX_CONTENTS: usize = 20_000;

const PROJECT: &str = "/<project>";
const PARLEY_HOME: &str = "/<parley>";

/// The disk on which an action takes place.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Disk {
    /// The folders from which a relative path may be taken, as absolute paths or `file:` URLs.
    pub folders: Vec<String>,
    /// What `~` stands for.
    pub home: Option<String>,
    /// What `/<project>` stands for in a grant. With none, nothing is in the project.
    pub project: Option<String>,
    /// What `/<parley>` stands for: Parley's home.
    pub parley_home: Option<String>,
    /// The answer to the guard's latest [`Lookups`].
    pub found: Option<Found>,
    /// What a read reads in its trees, if that is known to be other than all that they hold.
    #[serde(skip)]
    pub reach: Option<Reach>,
}

/// The files that a search opens.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    /// Their absolute paths.
    pub files: Vec<String>,
    /// That there may be others.
    pub incomplete: bool,
}

/// What a guard needs to know of the disk. All its paths are absolute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookups {
    /// The paths to resolve, as the system would, through every link and as far as they exist.
    pub resolve: Vec<String>,
    /// The folders whose contents to list, at every depth, but not through the links in them.
    pub list: Vec<String>,
    /// How much to list before giving up.
    pub most: usize,
}

/// What the host found.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Found {
    /// What it was asked.
    pub asked: Lookups,
    /// For each path to resolve: where it leads, and whether anything is there.
    pub resolved: Vec<(String, bool)>,
    /// The paths in the folders, and for a link, also the path that it leads to.
    pub contents: Vec<String>,
    /// That it gave up, or could not read some folder.
    pub incomplete: bool,
}

/// Adds what `action`'s paths mean to its facts, or says what must be looked up first.
pub(super) fn locate(action: &mut Action, caller: &Caller, disk: Option<&Disk>) -> Result<Option<Lookups>, Fault> {
    let limits = PathLimits::of(caller.grants());
    let is_commit = action.verb == Verb::Commit;
    let mut named = named(action, &limits);
    if limits.is_empty() {
        // A lasting approval may still hold a commit to a file or a folder.
        named.retain(|text| is_commit && disk.is_some() && (text.starts_with('/') || text.starts_with("~/")));
    }
    if named.is_empty() {
        return Ok(None);
    }
    if named.iter().any(|text| [PROJECT, PARLEY_HOME].iter().any(|name| Paths::tidy(text).starts_with(name))) {
        return Err(
            ErrorCode::InvalidParams.because("only a policy can say /<project> or /<parley>; give the real path")
        );
    }
    let paths = action.paths.get_or_insert_default();
    let Some(disk) = disk else {
        let meanings =
            named.into_iter().filter_map(|text| Some((text.clone(), [Paths::tidy(&from_url(&text)?)].into())));
        paths.meanings = meanings.collect();
        return Ok(None);
    };

    // A tool that is given a folder may take its other paths from there.
    let given = paths.trees.iter().filter(|tree| tree.starts_with('/'));
    let folders: Vec<_> =
        disk.folders.iter().chain(given).map(|folder| from_url(folder).unwrap_or(folder.clone())).collect();
    if (named.len() + limits.starts.len()) * (folders.len() + 1) > MAX_LOOKUPS {
        return Err(ErrorCode::InvalidParams.because("this names too many paths to be judged; split it up"));
    }
    let starts = limits.starts.iter().map(|&start| (start, disk.candidates(&disk.fill_in(start), &folders)));
    let candidates: BTreeMap<_, _> =
        named.iter().map(|text| (&**text, disk.candidates(text, &folders))).chain(starts).collect();
    // Only a search finds `**/.env` in a folder that is moved, or a link in one that is read.
    if is_commit && limits.need_search {
        paths.trees.extend(named.iter().cloned());
    }
    let reach = disk.reach.as_ref().filter(|_| !is_commit);
    let needs_contents = limits.need_search || limits.have_exceptions && !is_commit;
    let trees = paths.trees.iter().filter(|_| needs_contents && reach.is_none());
    let list = trees.filter_map(|tree| candidates.get(&**tree));
    let asked = Lookups { resolve: distinct(candidates.values()), list: distinct(list), most: MAX_CONTENTS };
    let Some(found) =
        disk.found.as_ref().filter(|found| found.asked == asked && found.resolved.len() == asked.resolve.len())
    else {
        return Ok(Some(asked));
    };

    let resolved: BTreeMap<_, _> = asked.resolve.iter().zip(&found.resolved).collect();
    for (text, mut candidates) in candidates {
        let exists = |path: &String| resolved.get(path).is_some_and(|(_, exists)| *exists);
        // Nothing can be read from where nothing is.
        if !is_commit && !limits.starts.contains(text) && !text.starts_with('/') && candidates.iter().any(exists) {
            candidates.retain(exists);
        }
        let real = candidates.iter().filter_map(|path| resolved.get(path)).map(|(real, _)| real);
        let meanings: BTreeSet<_> = candidates.iter().chain(real).map(|path| Paths::tidy(path)).collect();
        paths.meanings.extend((!meanings.is_empty()).then(|| (text.into(), meanings)));
    }
    paths.contents = reach.map_or(&found.contents, |reach| &reach.files).clone();
    paths.incomplete = reach.map_or(found.incomplete, |reach| reach.incomplete);
    Ok(None)
}

impl Disk {
    /// Its project, unless that is the user's home folder or one above it.
    pub fn project(&self) -> Option<String> {
        let project = Paths::tidy(self.project.as_ref()?);
        let home = self.home.as_deref().map(Paths::tidy).unwrap_or_default();
        let holds_home = format!("{home}/").starts_with(&format!("{project}/"));
        (project.starts_with('/') && project != "/" && !holds_home).then_some(project)
    }

    /// The start of a pattern, with the folder in place of a name that the host supplies.
    fn fill_in(&self, start: &str) -> String {
        let folders = [(PROJECT, self.project()), (PARLEY_HOME, self.parley_home.clone())];
        let filled = folders.into_iter().find_map(|(name, folder)| Some(folder? + start.strip_prefix(name)?));
        filled.unwrap_or_else(|| start.into())
    }

    /// The absolute paths that `text` may stand for. Before the system sees a path, a tool may tidy it, trim it, or take
    /// it for another with the same letters in Unicode.
    fn candidates(&self, text: &str, folders: &[String]) -> Vec<String> {
        let Some(path) = from_url(text).or_else(|| (!text.contains("://")).then(|| text.into())) else {
            return Vec::new();
        };
        let mut all = Vec::new();
        let composed = ComposingNormalizerBorrowed::new_nfc().normalize(&path);
        let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(&path);
        for path in BTreeSet::from([&path, path.trim().trim_matches(['"', '\'']), &composed, &decomposed]) {
            let in_home = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
            match (in_home, &self.home) {
                (Some(rest), Some(home)) => all.push(format!("{home}{rest}")),
                (Some(_), None) => {}
                (None, _) if path.starts_with('/') => all.push(path.into()),
                (None, _) => all.extend(folders.iter().map(|folder| format!("{folder}/{path}"))),
            }
        }
        let tidied: Vec<_> = all.iter().map(|path| Paths::tidy(path)).collect();
        distinct([&all, &tidied].into_iter())
    }
}

/// The resources, and the arguments that a grant holds to paths.
fn named(action: &Action, limits: &PathLimits<'_>) -> BTreeSet<String> {
    let values = limits.arguments.iter().filter_map(|&name| action.args.get(name));
    let values = values.flat_map(|value| value.as_array().unwrap_or(std::slice::from_ref(value)));
    action.resources.iter().flatten().cloned().chain(values.filter_map(Value::as_str).map(Into::into)).collect()
}

/// The path of a `file:` URL.
fn from_url(text: &str) -> Option<String> {
    let rest = text.split_at_checked(5).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file:"))?.1;
    let path = rest.strip_prefix("//").map_or(rest, |rest| rest.trim_start_matches(|c| c != '/'));
    Some(percent_decode_str(path.split(['?', '#']).next()?).decode_utf8_lossy().into())
}

fn distinct<'a>(lists: impl Iterator<Item = &'a Vec<String>>) -> Vec<String> {
    lists.flatten().cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

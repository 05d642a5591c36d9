//! Expanding globs on this machine's disk, as a shell does by default.

use std::fs;

use parley_protocol_core::Error;

pub(super) const MAX_GLOBS: usize = 64;
/// The most names that are looked at for one command.
const MAX_NAMES: usize = 50_000;

pub(super) fn expand(globs: Vec<String>) -> Result<Vec<(String, Vec<String>)>, Error> {
    let mut budget = MAX_NAMES;
    globs.into_iter().map(|glob| expand_one(&glob, &mut budget).map(|paths| (glob, paths))).collect()
}

fn expand_one(glob: &str, budget: &mut usize) -> Result<Vec<String>, Error> {
    let mut paths = vec![String::new()];
    for pattern in glob.split('/').skip(1) {
        let mut deeper = Vec::new();
        for folder in &paths {
            for name in names(folder, pattern) {
                *budget =
                    budget.checked_sub(1).ok_or_else(|| Error::new("a glob reaches too many files; narrow it"))?;
                let name = name.ok_or_else(|| Error::new("a glob reaches a file whose name is not Unicode"))?;
                deeper.extend(matches(pattern, &name).then(|| format!("{folder}/{name}")));
            }
        }
        paths = deeper;
    }
    paths.retain(|path| fs::symlink_metadata(path).is_ok());
    paths.sort();
    Ok(paths)
}

/// The names in `folder` that `pattern` must be tried on.
fn names(folder: &str, pattern: &str) -> impl Iterator<Item = Option<String>> {
    let is_wild = pattern.contains(['*', '?']);
    let entries = is_wild.then(|| fs::read_dir(format!("{folder}/"))).into_iter().flatten().flatten().flatten();
    entries.map(|entry| entry.file_name().into_string().ok()).chain((!is_wild).then(|| Some(pattern.into())))
}

fn matches(pattern: &str, name: &str) -> bool {
    if pattern == name || name.starts_with('.') && !pattern.starts_with('.') {
        return pattern == name;
    }
    // Every ending of the name that the pattern so far can leave, the longest first.
    let mut rests = vec![name];
    for wanted in pattern.chars() {
        let Some(&longest) = rests.first() else { return false };
        rests = match wanted {
            '*' => longest.char_indices().map(|(at, _)| &longest[at..]).chain([""]).collect(),
            _ => rests.iter().filter_map(|rest| rest.strip_prefix(|c| wanted == '?' || c == wanted)).collect(),
        };
    }
    rests.last() == Some(&"")
}

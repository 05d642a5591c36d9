//! What a command reads in the folders that it is given.

use std::time::Instant;

use parley_protocol_machines::Reach;
use parley_protocol_machines::gates::usage::{Mode, Role};

use super::call::Call;
use super::git::{self, Git};
use super::placing::places_files;
use super::search::{Ignores, PATIENCE, Search};

const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".rgignore"];

/// Looks at the disk as it is now, for steps that run after others have changed it.
#[derive(Default)]
pub(super) struct Surveyor {
    /// With none, it does not look, and so knows nothing.
    deadline: Option<Instant>,
    has_written: bool,
    has_changed_ignores: bool,
    /// That an earlier step may have moved a branch, and that it may have brought other files.
    has_moved: bool,
    has_checked_out: bool,
}

impl Surveyor {
    pub(super) fn of_this_disk() -> Self {
        Self { deadline: Some(Instant::now() + PATIENCE), ..Self::default() }
    }

    pub(super) fn may_exist(&self, path: &str) -> bool {
        self.deadline.is_none() || std::fs::symlink_metadata(path).is_ok()
    }

    /// Takes note of a step that changes these paths.
    pub(super) fn note<'a>(&mut self, call: &Call<'_>, mut changed: impl Iterator<Item = &'a String>) {
        let is_ignore_file = |path: &String| IGNORE_FILES.iter().any(|name| path.to_lowercase().ends_with(name));
        self.has_written = true;
        // A folder that is copied may hold one.
        self.has_changed_ignores |= changed.any(is_ignore_file) || call.name == ["cp"] && !call.links.is_empty();
        if let ["git", subcommand, ..] = call.name[..] {
            self.has_moved |= subcommand != "add";
        }
        self.has_checked_out |= places_files(call);
    }

    pub(super) fn reach(&self, call: &Call<'_>, folder: &str, roots: &[String]) -> Reach {
        let unknown = Reach { files: Vec::new(), incomplete: true };
        let Some(deadline) = self.deadline else { return unknown };
        if git::picks_files(call) {
            // What is checked out may be an ignore file.
            let is_foreseeable = !self.has_checked_out && (!self.has_changed_ignores || git::stages(call));
            let git =
                Git { folder, deadline, may_gain_paths: self.has_written, may_lose_ignores: self.has_changed_ignores };
            let files = is_foreseeable.then(|| git.files(call, self.has_moved)).flatten();
            return files.map_or(unknown, |files| Reach { files, incomplete: false });
        }
        let mut search = search(call);
        if self.has_changed_ignores {
            search.ignores = Ignores::None;
            search.skips_hidden = false;
        }
        let reach = search.reach_by(deadline, folder, roots);
        let is_a_folder = |root: &String| !std::path::Path::new(folder).join(root).is_file();
        Reach { incomplete: reach.incomplete || self.has_checked_out && roots.iter().any(is_a_folder), ..reach }
    }
}

fn search(call: &Call<'_>) -> Search {
    let given = |wanted: Role| call.filters.iter().filter(move |(role, _)| *role == wanted).map(|&(_, text)| text);
    let has = |mode| call.modes.contains(&mode);
    if !call.paths.iter().any(|(role, _)| *role == Role::Search) {
        // `diff` follows links, and so does the `cp -r` of BSD.
        let follows_links = has(Mode::Links) || !call.is_recursive_read;
        return Search { follows_links, globs: grep_globs(&call.filters), ..Search::default() };
    }
    let mut search = Search::ripgrep();
    search.skips_hidden &= !has(Mode::Hidden);
    search.follows_links |= has(Mode::Links);
    if has(Mode::Ignored) {
        search.ignores = Ignores::None;
    }
    search.globs = given(Role::Filter).map(Into::into).collect();
    search.types = given(Role::Type).map(Into::into).collect();
    search
}

/// The filters of `grep` as ripgrep's globs. Versions differ, so one counts only where all read it alike.
fn grep_globs(filters: &[(Role, &str)]) -> Vec<String> {
    let is_plain = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._-*".contains(c));
    let given = |wanted: Role| filters.iter().filter(move |(role, _)| *role == wanted).map(|&(_, text)| text);
    let has_an_ending =
        |name: &str| name.rsplit_once('*').is_none_or(|(start, end)| !start.contains('{') && !end.is_empty());
    // After an `--exclude`, it also searches what no `--include` names. The `*` of BSD also matches folders' names.
    let is_narrowed =
        filters.iter().find(|(role, _)| *role != Role::Skip).is_some_and(|(role, _)| *role == Role::Include)
            && given(Role::Include).all(|name| is_plain(&name.replace(['{', ',', '}'], "")) && has_an_ending(name));
    let included = given(Role::Include).filter(|_| is_narrowed).map(|name| match name.rsplit_once('*') {
        Some((_, ending)) => format!("*{ending}"),
        None => name.into(),
    });
    let has_none_back = given(Role::Include).next().is_none();
    // To ripgrep, a glob for files also leaves out a folder of that name, unless a later one lets folders in.
    let excluded = given(Role::Exclude).filter(|name| has_none_back && is_plain(name)).map(|name| format!("!{name}"));
    let mut globs: Vec<_> = included.collect();
    let excluded: Vec<_> = excluded.collect();
    if !excluded.is_empty() {
        globs = [vec!["*".into()], excluded, vec!["*/".into()]].concat();
    }
    globs.extend(given(Role::Skip).filter(|name| is_plain(name)).map(|name| format!("!{name}/")));
    globs
}

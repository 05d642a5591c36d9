//! The files that a search would read, found with ripgrep's own walker.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use parley_protocol_machines::Reach;

/// The most files that are judged for one search.
pub(super) const MAX_FILES: usize = 100_000;
/// How long the disk is looked at for one call.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// Whose ignore files a search obeys.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ignores {
    /// Nobody's.
    #[default]
    None,
    /// Git's, in a repository.
    Git,
    /// Those, and `.ignore` and `.rgignore`.
    Ripgrep,
}

/// How a search picks its files. The default reads them all, but follows no link.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    /// That it leaves out names that start with a dot.
    pub skips_hidden: bool,
    /// The ignore files that it obeys.
    pub ignores: Ignores,
    /// That it follows the links that it meets.
    pub follows_links: bool,
    /// As for ripgrep's `--glob`, in order. One that matches overrules all else.
    pub globs: Vec<String>,
    /// As for ripgrep's `--type`. One that matches brings a hidden file back.
    pub types: Vec<String>,
}

impl Search {
    /// What `rg` reads with no flags, given the user's configuration of it.
    pub fn ripgrep() -> Self {
        let file = env::var_os("RIPGREP_CONFIG_PATH");
        Self::configured(&file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default())
    }

    fn configured(flags: &str) -> Self {
        const HARMLESS: [&str; 9] = [
            "--smart-case",
            "--ignore-case",
            "--max-",
            "--color",
            "--line-number",
            "--sort",
            "--hyperlink",
            "--glob=!",
            "#",
        ];
        let mut search = Self { skips_hidden: true, ignores: Ignores::Ripgrep, ..Self::default() };
        for flag in flags.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if flag == "--hidden" {
                search.skips_hidden = false;
            } else if !HARMLESS.iter().any(|start| flag.starts_with(start)) {
                return Self { follows_links: true, ..Self::default() };
            }
        }
        search
    }

    /// The files that it reads in `roots`, when it is started in `folder`.
    pub fn reach(&self, folder: &str, roots: &[String]) -> Reach {
        self.reach_by(Instant::now() + PATIENCE, folder, roots)
    }

    pub(super) fn reach_by(&self, deadline: Instant, folder: &str, roots: &[String]) -> Reach {
        let mut files = Vec::new();
        let is_whole =
            roots.iter().all(|root| self.walk(folder.as_ref(), root.as_ref(), deadline, &mut files).is_some());
        Reach { files, incomplete: !is_whole }
    }

    /// `None` if it gave up.
    fn walk(&self, folder: &Path, root: &Path, deadline: Instant, files: &mut Vec<String>) -> Option<()> {
        // Globs are matched against a path as it is spelled, from the folder that the system says a program is in.
        let folder = fs::canonicalize(folder).unwrap_or(folder.into());
        let root: PathBuf = folder.join(root).components().collect();
        let Some(real_root) = fs::canonicalize(&root).ok().filter(|real| real.is_dir()) else { return Some(()) };
        let mut has_met_a_link = false;
        // What we may not open, the search may not either.
        for entry in self.walker(&folder, &root)?.build().flatten() {
            (files.len() < MAX_FILES && Instant::now() < deadline).then_some(())?;
            has_met_a_link |= entry.depth() > 0 && self.follows_links && entry.path_is_symlink();
            if entry.file_type().is_some_and(|kind| kind.is_file()) {
                let path = real_root.join(entry.path().strip_prefix(&root).ok()?);
                let target =
                    has_met_a_link.then(|| fs::canonicalize(&path).ok()).flatten().filter(|real| *real != path);
                files.extend([path].into_iter().chain(target).map(|path| path.to_string_lossy().into_owned()));
            }
        }
        Some(())
    }

    fn walker(&self, folder: &Path, root: &Path) -> Option<WalkBuilder> {
        let mut globs = OverrideBuilder::new(folder);
        for glob in &self.globs {
            globs.add(glob).ok()?;
        }
        let mut walker = WalkBuilder::new(root);
        walker.current_dir(folder).standard_filters(self.ignores != Ignores::None).hidden(self.skips_hidden);
        walker.ignore(self.ignores == Ignores::Ripgrep).follow_links(self.follows_links).overrides(globs.build().ok()?);
        if self.ignores == Ignores::Ripgrep {
            walker.add_custom_ignore_filename(".rgignore");
        }
        if !self.types.is_empty() {
            let mut types = TypesBuilder::new();
            self.types.iter().fold(types.add_defaults(), |types, name| types.select(name));
            // A type that we do not know may be any file.
            match types.build() {
                Ok(types) => walker.types(types),
                Err(_) => walker.hidden(false),
            };
        }
        Some(walker)
    }
}

#[cfg(test)]
mod tests {
    use super::{Ignores, Search};

    #[test]
    fn a_configuration_of_ripgrep_can_only_widen_what_is_judged() {
        let read = |flags| {
            let search = Search::configured(flags);
            (search.skips_hidden, search.ignores)
        };
        assert_eq!(read("# Mine\n--smart-case\n\n--glob=!.git\n"), (true, Ignores::Ripgrep));
        assert_eq!(read("--hidden\r\n"), (false, Ignores::Ripgrep));
        assert_eq!(read("--glob\n*\n"), (false, Ignores::None));
    }
}

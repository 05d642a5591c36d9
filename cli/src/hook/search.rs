//! What each client's own search reads. The `clients` suite checks this against the real programs.

use std::path::Path;
use std::{env, fs};

use parley_protocol_core::json::{Object, Value};
use parley_protocol_machines::Reach;
use parley_protocol_servers::commands::{Ignores, Place, Search};

use crate::clients::{Client, Searcher};

/// Where Gemini CLI trusts an `rg` that it finds.
const SYSTEM: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

/// With no answer, the folders are judged whole.
pub(super) fn reach(searcher: Searcher, arguments: &Object, place: &Place, roots: &[String]) -> Option<Reach> {
    // A client may tidy such a path into another.
    let is_literal = |root: &String| {
        let path = Path::new(&place.cwd).join(root);
        root.trim() == root && !root.starts_with('~') && !root.contains("..") && path.exists()
    };
    roots.iter().all(is_literal).then_some(())?;
    let mut all = Reach::default();
    for root in roots {
        let folder = Path::new(&place.cwd).join(root);
        let search = match searcher {
            Searcher::ClaudeCode => with_hidden(arguments, split(text(arguments, "glob")?)?)?,
            Searcher::Copilot => with_hidden(arguments, vec![text(arguments, "glob")?.into()])?,
            Searcher::Gemini => gemini(arguments, place, &folder)?,
        };
        // Clients differ on the folder from which a glob with a slash is meant.
        let mut walks = vec![search.reach(&folder.to_string_lossy(), &[".".into()])];
        if search.globs.iter().any(|glob| glob.trim_start_matches('!').trim_start_matches("**/").contains('/')) {
            walks.push(search.reach(&place.cwd, std::slice::from_ref(root)));
        }
        for Reach { files, incomplete } in walks {
            all.files.extend(files);
            all.incomplete |= incomplete;
        }
        if all.incomplete {
            break;
        }
    }
    Some(all)
}

/// Empty if it is absent, and `None` if it is no text.
fn text<'a>(arguments: &'a Object, name: &str) -> Option<&'a str> {
    arguments.get(name).filter(|value| **value != Value::Null).map_or(Some(""), Value::as_str)
}

/// `rg --hidden`, which leaves out `.git` unless a glob lets it back in.
fn with_hidden(arguments: &Object, globs: Vec<String>) -> Option<Search> {
    let kind = text(arguments, "type")?;
    Some(Search {
        skips_hidden: false,
        globs: ["!.git".into()].into_iter().chain(globs).filter(|glob| !glob.is_empty()).collect(),
        types: [kind.to_owned()].into_iter().filter(|kind| !kind.is_empty()).collect(),
        ..Search::ripgrep()
    })
}

/// Claude Code splits at spaces, and at commas outside braces. `None` if it is not plain which commas those are.
fn split(globs: &str) -> Option<Vec<String>> {
    let mut all = Vec::new();
    for glob in globs.split(|letter: char| letter.is_whitespace() || letter == '\u{feff}') {
        match glob.split_once('{').map(|(start, rest)| (start, rest.split_once('}'))) {
            None => all.extend(glob.split(',').map(String::from)),
            Some((start, Some((_, end)))) if !start.contains([',', '\\', '[']) && !end.contains(',') => {
                all.push(glob.into())
            }
            Some(_) => return None,
        }
    }
    Some(all)
}

/// It tries `rg`, then `git grep --untracked`, and if Git fails, `grep -r`.
fn gemini(arguments: &Object, place: &Place, folder: &Path) -> Option<Search> {
    let (pattern, glob) = (text(arguments, "pattern")?, text(arguments, "include_pattern")?);
    let settings = [Client::Gemini.file()?, Path::new(&place.project).join(".gemini/settings.json")];
    let mut settings = settings.iter().filter_map(|file| fs::read_to_string(file).ok());
    let is_changed = settings.any(|text| text.contains("useRipgrep") || text.contains("respectGitIgnore"));
    let path = env::var_os("PATH").unwrap_or_default();
    let ripgrep = env::split_paths(&path).find(|folder| folder.join("rg").is_file());
    let is_heedless = arguments.get("no_ignore").is_some_and(|value| *value != false.into());
    if is_changed || glob.contains("..") || glob.starts_with([':', '/']) {
        return None;
    }
    if ripgrep.is_some_and(|folder| SYSTEM.iter().any(|system| folder == Path::new(system))) {
        let mut search = Search::ripgrep();
        search.globs.extend((!glob.is_empty()).then(|| glob.into()));
        if is_heedless {
            search.ignores = Ignores::None;
        } else {
            search.globs.push("!**/node_modules/**".into());
        }
        return Some(search);
    }
    // An `rg` elsewhere may be trusted too, and then a glob brings ignored files back, which it drops from its answer.
    let is_sure_in_git = !pattern.starts_with(['-', '|'])
        && !pattern.ends_with('|')
        && !pattern.contains("||")
        && pattern
            .replace(".*", "")
            .replace("\\.", "")
            .replace("\\(", "")
            .chars()
            .all(|c| c.is_alphanumeric() || " _-.,:;/=<>'\"|@#".contains(c));
    let is_in_git = folder.ancestors().any(|folder| folder.join(".git/HEAD").exists() || folder.join(".git").is_file());
    (is_sure_in_git && is_in_git && !is_heedless).then(|| Search {
        ignores: Ignores::Git,
        globs: vec!["!.git".into()],
        ..Search::default()
    })
}

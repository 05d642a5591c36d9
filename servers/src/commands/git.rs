//! The files whose contents a Git command would show or stage. Only Git knows, so it is asked for their names.

use std::collections::BTreeSet;
use std::io::{self, Read as _, Write as _};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;
use std::{fs, thread};

use super::call::Call;
use super::search::MAX_FILES;

const MAX_OUTPUT_BYTES: u64 = 32 << 20;

/// The flags that show a file's lines or test them, and those that show only its name.
const SHOWING: &[&str] = &["-p", "-u", "--patch", "-U", "--unified", "--word-diff", "--check", "-S", "-G"];
const NAMING: &[&str] = &[
    "--stat",
    "--shortstat",
    "--numstat",
    "--summary",
    "--name-only",
    "--name-status",
    "--raw",
    "-s",
    "--no-patch",
    "--quiet",
];
/// The flags that choose commits and files. They are passed on, and one of neither kind is not understood.
const CHOOSING: &str = "-# -n -i -S -G -R --max-count --skip --all --branches --tags --remotes --since --until --after \
                        --before --author --committer --grep --follow --reverse --merges --no-merges --first-parent \
                        --cached --staged --merge-base --diff-filter";
const STYLING: &str = "-w -b -z -M --color --no-color --no-ext-diff --find-renames --no-renames --ignore-all-space \
                       --ignore-space-change --ignore-space-at-eol --ignore-blank-lines --relative --exit-code --oneline \
                       --graph --decorate --no-decorate --pretty --format --abbrev-commit --date --left-right --count \
                       --minimal --patience --histogram -C --no-pager -P --no-optional-locks";
const NAMES: [&str; 6] =
    ["--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];
const COMMITS: [&str; 3] = ["--format=", "--no-show-signature", "--no-notes"];

/// A repository's settings can name programs, and the hook runs outside any sandbox.
const SETTINGS: [&str; 6] = [
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "safe.bareRepository=explicit",
    "diff.autoRefreshIndex=false",
    "diff.relative=false",
    "color.ui=never",
];
const VARIABLES: [(&str, &str); 4] =
    [("LC_ALL", "C"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")];
/// With these complaints, the command itself would fail too.
const FUTILE: [&str; 7] = [
    "ot a git repository",
    "fatal: ambiguous argument",
    "fatal: bad revision",
    "fatal: unable to resolve revision",
    "does not have any commits",
    "No stash entries",
    "is not a valid reference",
];

/// Whether it may show or stage a file that it does not name.
pub(super) fn picks_files(call: &Call<'_>) -> bool {
    match call.name[..] {
        ["git", "grep" | "cat-file" | "show"] => true,
        _ => stages(call) || shows_changes(call),
    }
}

/// Whether it takes files from the disk into the repository.
pub(super) fn stages(call: &Call<'_>) -> bool {
    match call.name[..] {
        ["git", "add"] => true,
        ["git", "commit"] => call.has_any(&["-a", "--all"]) || !call.operands.is_empty(),
        ["git", "stash"] | ["git", "stash", "push" | "save"] => call.has_any(&["-u", "--include-untracked"]),
        _ => false,
    }
}

fn shows_changes(call: &Call<'_>) -> bool {
    match call.name[..] {
        ["git", "diff" | "show"] | ["git", "stash", "show"] => call.has_any(SHOWING) || !call.has_any(NAMING),
        ["git", "log" | "shortlog"] => call.has_any(SHOWING),
        _ => false,
    }
}

/// Whether `git checkout` is given files, whose changes it throws away, and not only a branch.
pub(super) fn discards(call: &Call<'_>, is_on_disk: impl Fn(&str) -> bool) -> bool {
    call.name == ["git", "checkout"]
        && (call.operands.len() > 1 || call.paths_from == Some(0) || call.operands.iter().any(|name| is_on_disk(name)))
}

pub(super) struct Git<'a> {
    pub(super) folder: &'a str,
    pub(super) deadline: Instant,
    /// That an earlier step may make a path that is not there now.
    pub(super) may_gain_paths: bool,
    /// That an earlier step may change what is ignored.
    pub(super) may_lose_ignores: bool,
}

impl Git<'_> {
    /// `None` if there is no telling. Once an earlier step `has_moved` a branch, a revision may mean any commit.
    pub(super) fn files(&self, call: &Call<'_>, has_moved: bool) -> Option<Vec<String>> {
        let has_pattern = call.name[1] == "grep" && !call.has_any(&["-e"]);
        // Before a pattern or an object, `--` only ends the flags.
        let paths_from = call.paths_from.filter(|&from| call.name[1] != "cat-file" && (from > 0 || !has_pattern));
        let (revisions, paths) = call.operands.split_at(paths_from.unwrap_or(call.operands.len()));
        let mut operands = revisions.iter().copied().chain(paths_from.map(|_| "--")).chain(paths.iter().copied());
        let pattern = has_pattern.then(|| operands.next());
        let mut operands: Vec<_> = operands.collect();
        let mut names = Vec::new();
        if stages(call) {
            names = self.staged(call)?;
        } else {
            let revisions = revisions.get(usize::from(pattern.is_some())..).unwrap_or_default();
            let blobs = self.blobs(revisions)?;
            // Only `HEAD:path` says which file it is.
            for blob in &blobs {
                names.push(blob.rsplit_once(':')?.1.into());
            }
            operands.retain(|operand| !blobs.contains(operand));
            let is_all_named = !blobs.is_empty() && operands.is_empty();
            if (shows_changes(call) || call.name[1] == "grep") && !is_all_named {
                names.extend(if has_moved { self.ever_held()? } else { self.shown(call, &operands)? });
            }
        }
        let folder = fs::canonicalize(self.folder).ok()?;
        let top = folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&folder);
        let files: BTreeSet<_> = names.iter().map(|name| top.join(name).to_string_lossy().into_owned()).collect();
        (files.len() <= MAX_FILES).then(|| files.into_iter().collect())
    }

    fn staged(&self, call: &Call<'_>) -> Option<Vec<String>> {
        let mut query = vec!["ls-files", "-z", "--full-name", "--modified"];
        let takes_new = call.name[1] == "stash" || call.name[1] == "add" && !call.has_any(&["-u", "--update"]);
        query.extend(takes_new.then_some("--others"));
        query.extend((!call.has_any(&["-f", "--force"]) && !self.may_lose_ignores).then_some("--exclude-standard"));
        query.push("--");
        // What follows `git stash save` is a message.
        query.extend(if call.operands.is_empty() || call.name[1] == "stash" { &[":/"] } else { &call.operands[..] });
        self.names(&query, true)
    }

    fn shown(&self, call: &Call<'_>, operands: &[&str]) -> Option<Vec<String>> {
        let is_cached = call.has_any(&["--cached", "--staged"]);
        if call.name[1] == "grep" {
            let query = ["grep", "-z", "-l", "--full-name", "--no-color", "--no-recurse-submodules", "-e", ""];
            let names = self.names(&[&query, &["--cached"][..usize::from(is_cached)], operands].concat(), false)?;
            let in_commits = names.iter().filter_map(|name| Some(name.rsplit_once(':')?.1.to_owned()));
            return Some(in_commits.chain(names.clone()).collect());
        }
        let mut query = match call.name[1] {
            "diff" | "stash" => [&call.name[1..], &NAMES].concat(),
            name => [&[if name == "show" { "show" } else { "log" }][..], &NAMES, &COMMITS].concat(),
        };
        let mut chosen = Vec::new();
        for (name, value) in &call.options {
            let is_in = |list: &str| list.split(' ').any(|known| known == name);
            match value {
                _ if !is_in(CHOOSING) => {
                    (is_in(STYLING) || SHOWING.contains(&&**name) || NAMING.contains(&&**name)).then_some(())?;
                }
                Some(number) if name == "-#" => chosen.push((*number).to_owned()),
                Some(value) if name.starts_with("--") => chosen.push(format!("{name}={value}")),
                _ => chosen.extend([Some(name.clone()), value.map(String::from)].into_iter().flatten()),
            }
        }
        query.extend(chosen.iter().map(String::as_str).chain(operands.iter().copied()));
        self.names(&query, call.name[1] == "diff" && !is_cached)
    }

    fn ever_held(&self) -> Option<Vec<String>> {
        let present = self.run(&["ls-files", "-z", "--full-name", "-co", "--exclude-standard", ":/"], "")?;
        let past = self
            .names(&[&["log", "--all", "--reflog", "--diff-merges=separate"][..], &NAMES, &COMMITS].concat(), false)?;
        (present.0 == 0).then(|| lines(&present.1).chain(past).collect())
    }

    /// Those of `revisions`, or of their two ends, that stand for one file's contents.
    fn blobs<'r>(&self, revisions: &[&'r str]) -> Option<Vec<&'r str>> {
        let is_near_head = |end: &str| end.trim_end_matches(|c: char| c.is_ascii_digit() || "~^".contains(c)) == "HEAD";
        let ends = revisions.iter().flat_map(|whole| whole.split("..").filter(move |end| end != whole).chain([*whole]));
        let ends: Vec<_> = ends.filter(|end| !is_near_head(end) && !end.contains('\n')).collect();
        if ends.is_empty() {
            return Some(Vec::new());
        }
        let asked: String = ends.iter().map(|end| format!("{end}\n{end}^{{}}\n")).collect();
        let (status, answer) = self.run(&["cat-file", "--batch-check=%(objecttype)"], &asked)?;
        if status != 0 {
            return is_futile(&answer).then(Vec::new);
        }
        let kinds: Vec<_> = answer.lines().filter(|line| !line.starts_with("warning: ")).collect();
        let blobs = ends.iter().zip(kinds.chunks(2)).filter(|(_, kinds)| kinds.contains(&"blob"));
        (kinds.len() == 2 * ends.len()).then(|| blobs.map(|(end, _)| *end).collect())
    }

    fn names(&self, query: &[&str], opens_files: bool) -> Option<Vec<String>> {
        let mut arguments = Vec::new();
        if opens_files {
            // Git passes a file through its filter to see whether it has changed.
            let (_, filters) = self.run(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."], "")?;
            for key in filters.split_terminator('\0') {
                (!key.contains(['=', char::REPLACEMENT_CHARACTER])).then_some(())?;
                arguments.extend(["-c".into(), format!("{key}=")]);
            }
        }
        let arguments: Vec<_> = arguments.iter().map(String::as_str).chain(query.iter().copied()).collect();
        match self.run(&arguments, "")? {
            (0, names) => Some(lines(&names).collect()),
            // Outside a repository, `git diff` compares two paths.
            (_, complaint) if complaint.starts_with("error: Could not access") => (!self.may_gain_paths).then(Vec::new),
            (_, complaint) => (complaint.is_empty() && query[0] == "grep" || is_futile(&complaint)).then(Vec::new),
        }
    }

    /// Its status, and all that it printed.
    fn run(&self, arguments: &[&str], input: &str) -> Option<(i32, String)> {
        let (output, writer) = io::pipe().ok()?;
        let mut child = Command::new("git")
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .envs(VARIABLES)
            .current_dir(self.folder)
            .stdin(Stdio::piped())
            .stdout(writer.try_clone().ok()?)
            .stderr(writer)
            .spawn()
            .ok()?;
        let (mut stdin, input) = (child.stdin.take()?, input.to_owned());
        let (tell, told) = mpsc::channel();
        thread::spawn(move || {
            let _ = stdin.write_all(input.as_bytes());
            drop(stdin);
            let mut bytes = Vec::new();
            let length = output.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
            tell.send(length.is_ok_and(|length| (length as u64) < MAX_OUTPUT_BYTES).then_some(bytes))
        });
        let bytes = told.recv_timeout(self.deadline.saturating_duration_since(Instant::now())).ok().flatten();
        if bytes.is_none() {
            let _ = child.kill();
        }
        Some((child.wait().ok()?.code()?, String::from_utf8_lossy(&bytes?).into()))
    }
}

fn lines(text: &str) -> impl Iterator<Item = String> {
    text.split(['\0', '\n']).filter(|name| !name.is_empty()).map(String::from)
}

fn is_futile(complaint: &str) -> bool {
    !complaint.contains('\0')
        && complaint.lines().next().is_some_and(|line| FUTILE.iter().any(|words| line.contains(words)))
}

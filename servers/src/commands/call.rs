//! Matching a simple command's arguments to its description. `None` always means that it is not understood.

use std::collections::BTreeSet;

use parley_protocol_core::{Class, Risk};
use parley_protocol_machines::gates::Tools;
use parley_protocol_machines::gates::usage::{Flag, Mode, Role, Usage, host_of};

use super::catalog::Catalog;
use super::{inline, join, settings};

/// Where the system keeps its programs, and where a project keeps its tools.
const SYSTEM: [&str; 4] = ["/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"];
const LOCAL: [&str; 4] = ["node_modules/.bin/", ".venv/bin/", "venv/bin/", "vendor/bin/"];
/// The most programs that may run one another, as in `uv run python -m pytest`.
const MAX_RUNNERS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    pub(super) text: &'a str,
    /// That it is one of several matches of a glob, whose order depends on the locale.
    pub(super) is_unordered: bool,
}

/// What a simple command does. Its paths are as it wrote them.
#[derive(Default)]
pub(super) struct Call<'a> {
    /// The program and its subcommands.
    pub(super) name: Vec<&'a str>,
    /// Its flags, tasks and packages.
    flags: BTreeSet<String>,
    pub(super) class: Option<Class>,
    pub(super) risk: Option<Risk>,
    /// The folders that it changes to, in turn.
    pub(super) folders: Vec<&'a str>,
    pub(super) paths: Vec<(Role, String)>,
    pub(super) contacts: Vec<String>,
    /// The paths that may afterwards be links, or hold some.
    pub(super) links: Vec<String>,
    /// That it changes files in its folder without naming them, as a build does.
    pub(super) works_in_folder: bool,
    pub(super) modes: Vec<Mode>,
    /// The roles that flags have filled.
    given: Vec<Role>,
    /// Its flags in order, each with its value.
    pub(super) options: Vec<(String, Option<&'a str>)>,
    pub(super) operands: Vec<&'a str>,
    /// How many operands come before `--`, if that is there.
    pub(super) paths_from: Option<usize>,
    /// What picks the files of a search, in order.
    pub(super) filters: Vec<(Role, &'a str)>,
    /// That only a flag makes it read folders.
    pub(super) is_recursive_read: bool,
    /// That another command gives it its input, which `rg` then searches.
    pub(super) is_piped: bool,
    /// The project's script that it runs.
    pub(super) script: Option<&'a str>,
}

impl<'a> Call<'a> {
    pub(super) fn has_any(&self, flags: &[&str]) -> bool {
        flags.iter().any(|flag| self.flags.contains(*flag))
    }

    /// Such as `git.push(--tags|-u)`. A lasting approval holds to all of it.
    pub(super) fn capability(&self) -> String {
        let name = self.name.join(".");
        let flags = Vec::from_iter(self.flags.iter().map(String::as_str)).join("|");
        if flags.is_empty() { name } else { format!("{name}({flags})") }
    }

    pub(super) fn read(&mut self, arguments: &[Argument<'a>], own: &Tools) -> Option<()> {
        let arguments = unwrapped(arguments);
        let (program, rest) = arguments.split_first()?;
        let below = |folders: [&str; 4], path: &'a str| folders.iter().find_map(|folder| path.strip_prefix(folder));
        let local = below(LOCAL, program.text.trim_start_matches("./"));
        let name = local.or(below(SYSTEM, program.text)).unwrap_or(program.text);
        if name.contains('/') && inline::is_script(name) && !Catalog::of(name, own).knows(&[name]) {
            return self.run("sh", arguments, own, 0);
        }
        self.run(name, rest, own, 0)?;
        // The project's own `ls` could do anything, as its builds can.
        (local.is_none() || self.works_in_folder).then_some(())
    }

    fn run(&mut self, program: &'a str, arguments: &[Argument<'a>], own: &Tools, runners: usize) -> Option<()> {
        let catalog = Catalog::of(program, own);
        let start = self.name.len();
        self.name.push(program);
        (catalog.knows(&[program]) && runners <= MAX_RUNNERS).then_some(())?;
        let mut usage = catalog.usage(&[program]);
        if let [Argument { text: flag @ ("--version" | "--help"), .. }] = arguments {
            self.flags.insert((*flag).into());
            self.works_in_folder = runners > 0 || program.contains('/');
            self.class = Some(if self.works_in_folder { Class::Write } else { Class::Read });
            return Some(());
        }

        let mut operands = Vec::new();
        let mut has_ended_flags = false;
        let mut rest = arguments;
        while let Some((&argument, after)) = rest.split_first() {
            rest = after;
            let text = argument.text;
            let is_flag = text.starts_with('-') && text != "-";
            if operands.is_empty() && !has_ended_flags {
                let longer = [&self.name[start..], &[text]].concat();
                if catalog.knows(&longer) && !argument.is_unordered {
                    usage = catalog.usage(&longer);
                    self.name.push(text);
                    continue;
                }
                let is_toolchain =
                    text.strip_prefix('+').is_some_and(|name| inline::is_name(name) && !name.contains('/'));
                if is_toolchain && program == "cargo" && self.name.len() == start + 1 {
                    continue;
                }
                if usage.runs.iter().any(|known| known == text) && !argument.is_unordered {
                    return self.run(text, rest, own, runners + 1);
                }
            }
            let is_first_pattern = operands.is_empty() && usage.operands.first() == Some(&Role::Pattern);
            if text == "--" && (!has_ended_flags || is_build(&usage)) {
                has_ended_flags = true;
                self.paths_from.get_or_insert(operands.len());
            } else if !is_flag || has_ended_flags && is_first_pattern && !self.given.contains(&Role::Pattern) {
                operands.push(argument);
            } else {
                // Before a script, it would be the interpreter's.
                let is_for_interpreter = usage.operands.first() == Some(&Role::Script) && usage.runs.is_empty();
                (!is_for_interpreter || !operands.is_empty()).then_some(())?;
                // A build hands what follows `--` to another program, to which it is flags again.
                (!argument.is_unordered && (!has_ended_flags || is_build(&usage))).then_some(())?;
                self.flag(text, &usage, &mut rest, !operands.is_empty())?;
            }
        }
        self.finish(&usage, &operands)
    }

    fn flag(&mut self, text: &'a str, usage: &Usage, rest: &mut &[Argument<'a>], follows_operand: bool) -> Option<()> {
        let find = |name: &str| usage.flags.iter().find(|flag| flag.name == name);
        let is_number = text[1..].bytes().all(|byte| byte.is_ascii_digit());
        if find("*").is_some() || is_number && find("-#").is_some() {
            self.options.push(("-#".into(), Some(text)));
            return Some(());
        }
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let is_its_family = |flag: &&Flag| {
            flag.name.strip_suffix('*').and_then(|start| text.strip_prefix(start)).is_some_and(inline::is_switch)
        };
        let has_words = usage.flags.iter().any(|flag| flag.name.len() > 2 && !flag.name.starts_with("--"));
        let (flag, attached) = match (find(name), usage.flags.iter().find(is_its_family)) {
            (Some(flag), _) if has_words || text.starts_with("--") => (flag, value),
            (_, Some(family)) => (family, None),
            _ if text.starts_with("--") => return None,
            _ if has_words => {
                // To Go, `-overlay` is not `-o verlay`.
                let (letter, rest) = text.split_at_checked(2)?;
                let is_clear = rest.bytes().all(|byte| byte.is_ascii_digit()) || letter.ends_with(char::is_uppercase);
                let takes_a_value = |flag: &&Flag| flag.value.is_some() || flag.may_have_text;
                (find(letter).filter(takes_a_value).filter(|_| is_clear)?, Some(rest))
            }
            _ => self.letters(&text[1..], usage)?,
        };
        self.note(flag, attached);
        match (flag.value, attached) {
            (Some(role), Some(value)) => self.value(role, value),
            (Some(role), None) => {
                let (next, after) = rest.split_first().filter(|(next, _)| !next.is_unordered)?;
                *rest = after;
                self.options.last_mut()?.1 = Some(next.text);
                // If some version of the program takes no value here, this would be a flag.
                let is_flag = next
                    .text
                    .strip_prefix('-')
                    .is_some_and(|name| name.starts_with(|c: char| c == '-' || c.is_alphabetic()));
                (!is_flag || role == Role::Pattern).then_some(())?;
                // On BSD, all that follows an operand is an operand.
                let as_operand = usage.operands.last().filter(|role| matches!(role, Role::Read | Role::Write));
                if let Some(&role) =
                    as_operand.filter(|_| follows_operand && self.name.len() == 1 && flag.name.len() == 2)
                {
                    self.paths.push((role, next.text.into()));
                }
                self.value(role, next.text)
            }
            (None, attached) => (attached.is_none() || flag.may_have_text).then_some(()),
        }
    }

    /// Notes all but the last flag of `-rn` or `-A3`, and gives that one with its value.
    fn letters<'u>(&mut self, mut letters: &'a str, usage: &'u Usage) -> Option<(&'u Flag, Option<&'a str>)> {
        loop {
            let (letter, rest) = letters.split_at_checked(1)?;
            let flag = usage.flags.iter().find(|flag| flag.name.strip_prefix('-') == Some(letter))?;
            if rest.is_empty() || flag.value.is_some() || flag.may_have_text {
                // Programs disagree on whether the `=` of `-o=x` is part of the value.
                let is_clear = !rest.starts_with('=') || flag.value.is_none_or(|role| role == Role::Text);
                return is_clear.then_some((flag, Some(rest).filter(|rest| !rest.is_empty())));
            }
            self.note(flag, None);
            letters = rest;
        }
    }

    fn note(&mut self, flag: &Flag, value: Option<&'a str>) {
        self.options.push((flag.name.clone(), value));
        if flag.mode == Some(Mode::Ignored) && self.modes.contains(&Mode::Ignored) {
            self.modes.push(Mode::Hidden);
        }
        self.flags.insert(flag.name.clone());
        self.modes.extend(flag.mode.filter(|mode| !self.modes.contains(mode)));
        self.given.extend(flag.value.filter(|role| !self.given.contains(role)));
    }

    fn finish(&mut self, usage: &Usage, operands: &[Argument<'a>]) -> Option<()> {
        self.class = Some(usage.class?);
        self.risk = if self.modes.contains(&Mode::Risky) { Some(Risk::Medium) } else { usage.risk };
        let roles = match &usage.operands[..] {
            [first @ (Role::Pattern | Role::Sed), rest @ ..] if self.given.contains(first) => rest,
            all => all,
        };
        if let [role @ (Role::Copy | Role::Move | Role::Link)] = roles {
            return self.transfer(*role, operands);
        }
        // The format `%(raw)` prints whatever file a tag points at.
        let is_raw = |value: &str| value.contains("(raw") || value.contains("(*raw");
        (self.name[0] != "git" || !self.options.iter().filter_map(|(_, value)| *value).any(is_raw)).then_some(())?;
        self.operands = operands.iter().map(|operand| operand.text).collect();
        // What an installer is told decides whose code it fetches and runs. To `gh`, a name is only an issue's number.
        if usage.class == Some(Class::Send) && roles == [Role::Name] && self.name[0] != "gh" {
            for (flag, value) in self.options.iter().filter_map(|(flag, value)| Some((flag, (*value)?))) {
                self.flags.insert(format!("{flag}={value}"));
            }
            self.flags.extend(self.operands.iter().map(|&package| package.into()));
        }
        if let Some(Role::Chore | Role::Script) = roles.first() {
            // With none, `yarn` installs and `sh` runs its input.
            operands.first()?;
            self.modes.extend(operands.iter().any(|operand| inline::ships(operand.text)).then_some(Mode::Send));
        }
        self.is_recursive_read = roles.last() == Some(&Role::Read);
        // The `sed` of BSD takes a suffix after `-i`, and so the next operand for its script.
        let has_suffix = !cfg!(target_os = "linux") && self.modes.contains(&Mode::Write) && roles.contains(&Role::Sed);
        (!has_suffix || operands.len() <= 2 || inline::is_plain_sed(operands[1].text)).then_some(())?;
        for (place, operand) in operands.iter().enumerate() {
            (!operand.is_unordered || place + 1 >= roles.len()).then_some(())?;
            let role = *roles.get(place).or(roles.last())?;
            self.value(self.in_mode(role), operand.text)?;
        }
        if let Some(role @ (Role::Tree | Role::Search)) = roles.last().map(|&role| self.in_mode(role))
            && operands.len() < roles.len()
            && !(self.is_piped && roles.last() == Some(&Role::Search))
        {
            self.paths.push((role, ".".into()));
        }
        let names_a_change = self.paths.iter().any(|(role, _)| matches!(role, Role::Write | Role::Delete));
        self.works_in_folder = is_build(usage) || usage.class != Some(Class::Read) && !names_a_change;
        if self.modes.contains(&Mode::Send) {
            self.class = Some(Class::Send);
        }
        Some(())
    }

    fn in_mode(&self, role: Role) -> Role {
        let has = |mode| self.modes.contains(&mode);
        match role {
            Role::Read if has(Mode::Write) => Role::Write,
            Role::Read if has(Mode::Links) => Role::Tree,
            Role::Read | Role::Search if has(Mode::Tree) => Role::Tree,
            other => other,
        }
    }

    fn value(&mut self, role: Role, text: &'a str) -> Option<()> {
        let is_understood = match role {
            Role::Text | Role::Pattern => true,
            // To Git, `:main` deletes a branch.
            Role::Name => inline::is_name(text) && !text.starts_with(':'),
            Role::Sed => inline::is_plain_sed(text),
            Role::Jq => inline::is_plain_jq(text),
            Role::Format => inline::is_format(self.name.last()?, text),
            Role::Awk => inline::is_plain_awk(text),
            Role::Filter | Role::Type | Role::Include | Role::Exclude | Role::Skip => {
                self.filters.push((role, text));
                true
            }
            Role::Task if text.contains('=') => settings::is_harmless(text),
            Role::Task | Role::Chore => {
                self.modes.extend(inline::ships(text).then_some(Mode::Send));
                self.flags.insert(text.into());
                inline::is_task(text) && (role == Role::Task || inline::is_chore(text))
            }
            Role::Script => {
                self.flags.insert(text.into());
                self.script = Some(text);
                self.value(Role::In, text).is_some() && inline::is_script(text)
            }
            Role::Folder => {
                self.folders.push(text);
                is_local(text)
            }
            Role::Url | Role::Remote => {
                self.contacts.push(if role == Role::Url { fetched(text) } else { remote(text) }?);
                true
            }
            // It only leaves files out, and Git is asked which remain.
            Role::Read
                if self.name.first() == Some(&"git")
                    && [":!", ":^", ":(exclude)"].iter().any(|it| text.starts_with(it)) =>
            {
                true
            }
            Role::Read | Role::Tree | Role::Search => {
                // Git names a file in a commit as `HEAD:path`.
                let in_commit = text.rsplit_once(':').map(|(_, path)| (Role::Read, path.into()));
                self.paths.extend([(role, text.into())].into_iter().chain(in_commit));
                true
            }
            Role::Write | Role::Delete | Role::In => {
                self.paths.push((role, text.into()));
                let is_pathspec = self.name.first() == Some(&"git") && text.contains(['*', '?', '[', '\\']);
                is_local(text) && !is_pathspec && (role == Role::In || !text.contains(':'))
            }
            Role::Copy | Role::Move | Role::Link => false,
        };
        is_understood.then_some(())
    }

    /// `cp`, `mv` and `ln`, whose last operand is the new name, or the folder to put the others in.
    fn transfer(&mut self, role: Role, operands: &[Argument<'a>]) -> Option<()> {
        let (target, sources) = operands.split_last().filter(|(last, rest)| !last.is_unordered && !rest.is_empty())?;
        let target = target.text;
        let is_folder = sources.len() > 1 || matches!(target, "." | "..") || target.ends_with("/.");
        for Argument { text: source, .. } in sources {
            let name = source.trim_end_matches('/').rsplit('/').next().filter(|&name| name != "..")?;
            // A folder can become `new/`, and BSD copies the contents of `old/`.
            let may_be_renamed = !target.ends_with('/') || role == Role::Move || self.modes.contains(&Mode::Tree);
            let itself = (!is_folder && may_be_renamed || source.ends_with('/')).then(|| target.to_owned());
            let written: Vec<_> = itself.into_iter().chain([join(target, name)]).collect();
            if role != Role::Copy || self.modes.contains(&Mode::Tree) {
                self.links.extend(written.clone());
            }
            self.paths.extend(written.into_iter().map(|path| (Role::Write, path)));
            match role {
                Role::Copy => self.paths.push((Role::Tree, (*source).into())),
                Role::Move => self.paths.push((Role::Delete, (*source).into())),
                // A link can be written through, and a symbolic one starts from its own folder.
                _ => {
                    let parent = target.rsplit_once('/').map_or(".", |(parent, _)| parent);
                    self.paths.extend([".", parent, target].map(|folder| (Role::Write, join(folder, source))));
                }
            }
        }
        Some(())
    }
}

/// The command inside `time`, `timeout 60` or `env CI=1`, which change nothing that is judged.
fn unwrapped<'r, 'a>(arguments: &'r [Argument<'a>]) -> &'r [Argument<'a>] {
    let is_duration = |text: &str| text.trim_end_matches(['s', 'm']).parse::<u32>().is_ok();
    let inner = match arguments {
        [first, rest @ ..] if matches!(first.text, "time" | "nice") => rest,
        [first, limit, rest @ ..] if first.text == "timeout" && is_duration(limit.text) => rest,
        [first, rest @ ..] if first.text == "env" => {
            &rest[rest.iter().take_while(|word| settings::is_harmless(word.text)).count()..]
        }
        _ => return arguments,
    };
    // `time cd` moves the shell itself.
    if inner.first().is_some_and(|program| program.text != "cd" && !program.is_unordered) { inner } else { arguments }
}

fn is_build(usage: &Usage) -> bool {
    let names_changes = |role: &Role| matches!(role, Role::Write | Role::Delete | Role::Copy | Role::Move | Role::Link);
    usage.class == Some(Class::Write) && !usage.operands.iter().any(names_changes)
}

/// Whether no program takes it for a file of arguments, a package to fetch, or a file on another machine.
fn is_local(path: &str) -> bool {
    let first = path.split('/').next().unwrap_or_default().replace("::", "");
    let is_remote = first.contains(':') && (path.contains('/') || first.contains('.')) || path.contains("://");
    !is_remote && !path.replace("/@", "").contains('@')
}

/// `curl` expands braces and brackets, and guesses a protocol.
fn fetched(url: &str) -> Option<String> {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    host_of(url).filter(|_| is_web && !url.contains(['{', '[']))
}

fn remote(text: &str) -> Option<String> {
    match text.split_once(':') {
        None => (inline::is_name(text) && !text.contains('/')).then(|| text.into()),
        Some(("https" | "http" | "ssh" | "git", rest)) if rest.starts_with("//") => host_of(text),
        Some((login, path)) => host_of(&format!("ssh://{login}")).filter(|_| !path.starts_with([':', '/'])),
    }
}

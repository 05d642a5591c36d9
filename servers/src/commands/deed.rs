//! From the steps of a script to the deeds that a guard judges.

use std::collections::BTreeSet;

use parley_protocol_core::json::Object;
use parley_protocol_core::{Class, Error, Paths, Risk};
use parley_protocol_machines::gates::Tools;
use parley_protocol_machines::gates::usage::Role;
use parley_protocol_machines::{Deed, Disk, Effect, Plan, Reach, Touches, digest};

use super::call::{Argument, Call};
use super::reach::Surveyor;
use super::script::{Script, Step};
use super::word::Word;
use super::{Place, SERVICE, git, join, placing};

const MAX_ARGUMENTS: usize = 5000;
/// The most folders on the way to a file.
const MAX_FOLDERS: usize = 64;
const MAX_NAME_BYTES: usize = 100;
/// What may be named in `/dev` and `/proc`. The rest means one thing to the shell and another to us.
const SINKS: [&str; 3] = ["/dev/null", "/dev/stdout", "/dev/stderr"];
const SOURCES: [&str; 7] =
    ["/dev/null", "/dev/stdin", "/dev/zero", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo", "/proc/version"];

pub(super) struct Reader<'a> {
    command: &'a str,
    place: &'a Place,
    own: &'a Tools,
    deeds: Vec<Deed>,
    /// The name of the first thing that was not understood.
    unknown: Option<String>,
    /// Where earlier steps may leave links, which the disk does not show yet.
    links: BTreeSet<String>,
    /// That an earlier step may change what a glob hands to a program: a link, or a name that looks like a flag.
    has_upset_globs: bool,
    /// That an earlier step may put files anywhere, as a checkout does, so that the disk says nothing of any path.
    has_placed_files: bool,
    /// The files that earlier steps write.
    written: BTreeSet<String>,
    surveyor: Surveyor,
    arguments: usize,
}

/// The absolute paths that one call names.
#[derive(Default)]
struct Files {
    read: BTreeSet<String>,
    trees: BTreeSet<String>,
    written: BTreeSet<String>,
    deleted: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(command: &'a str, place: &'a Place, own: &'a Tools, surveyor: Surveyor) -> Self {
        Self {
            command,
            place,
            own,
            deeds: Vec::new(),
            unknown: None,
            links: BTreeSet::new(),
            has_upset_globs: false,
            has_placed_files: false,
            written: BTreeSet::new(),
            surveyor,
            arguments: 0,
        }
    }

    pub(super) fn deeds(mut self, script: &Script<'_>) -> Result<Vec<Deed>, Error> {
        for step in &script.steps {
            self.step(step)?;
        }
        match self.unknown.take() {
            Some(name) => self.undescribed(&name),
            None if self.deeds.is_empty() => self.push(Deed::read(SERVICE, "true").resources([""; 0]), None),
            None => {}
        }
        Ok(self.deeds)
    }

    fn step(&mut self, step: &Step) -> Result<(), Error> {
        let mut redirection = Call::default();
        redirection.name.push("redirect");
        redirection.paths.extend(step.inputs.iter().map(|path| (Role::Read, path.clone())));
        redirection.paths.extend(step.outputs.iter().map(|path| (Role::Write, path.clone())));
        self.count(redirection.paths.len())?;
        if self.call(&redirection, &step.folder).is_none() {
            self.not_understood(&redirection.name);
        }

        let mut arguments = Vec::new();
        for word in &step.words {
            let expanded = expand(word, &step.folder, self.place);
            self.count(expanded.len())?;
            arguments.extend(expanded);
        }
        let is_wild = step.words.iter().any(|word| word.is_glob);
        let is_unsure = is_wild && (self.has_upset_globs || step.folder.contains(['*', '?']) || step.words[0].is_glob);
        let mut call = Call::default();
        call.is_piped = step.is_piped && step.inputs.is_empty();
        let is_understood = arguments.is_empty()
            || call.read(&arguments, self.own).and_then(|()| self.call(&call, &step.folder)).is_some();
        // The steps before it in a pipeline may still be running.
        let is_racing = step.is_concurrent && (!call.links.is_empty() || placing::places_files(&call));
        if !is_understood || is_unsure || is_racing || step.is_partial {
            self.not_understood(&call.name);
        }
        Ok(())
    }

    fn count(&mut self, arguments: usize) -> Result<(), Error> {
        self.arguments += arguments;
        if self.arguments > MAX_ARGUMENTS {
            return Err(Error::new(format_args!("the command has more than {MAX_ARGUMENTS} arguments; split it up")));
        }
        Ok(())
    }

    fn not_understood(&mut self, name: &[&str]) {
        let program = name.first();
        let is_plain = |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"./_-+".contains(&byte));
        let name = name.iter().copied().take_while(is_plain).collect::<Vec<_>>().join(".");
        let name = if name.is_empty() || name.len() > MAX_NAME_BYTES { "sh".into() } else { name };
        // A grant can only forbid Parley's own controls if it is told of them.
        if program.is_some_and(|program| program.rsplit('/').next() == Some("parley")) {
            self.unknown = Some("parley".into());
        }
        self.unknown.get_or_insert(name);
    }

    /// Adds the deeds of a call, and then says whether they are all that it does.
    fn call(&mut self, call: &Call<'_>, start: &str) -> Option<()> {
        let folder = call.folders.iter().fold(start.to_owned(), |folder, next| join(&folder, next));
        // Programs differ on whether `-C` moves their other paths.
        let bases = BTreeSet::from([start, &*folder]);
        let mut files = Files::of(call, &bases);
        let reach = self.reach(call, &folder, &mut files);
        let capability = call.capability();
        let here = call.works_in_folder.then(|| inside(&folder));
        let changes = plan(call, &files, here.clone());
        if !files.read.is_empty() || changes.is_none() && call.class.is_some() {
            let mut deed = Deed::read(SERVICE, &capability).resources(&files.read);
            deed.trees = files.trees.iter().cloned().collect();
            self.push(deed, reach);
        }
        if let Some(mut plan) = changes {
            if git::discards(call, |name| self.surveyor.may_exist(&join(&folder, name))) {
                plan.risk = plan.risk.max(Some(Risk::Medium));
            }
            self.surveyor.note(call, files.written.iter().chain(&files.deleted));
            self.push(Deed::act(SERVICE, &capability, plan), None);
        }
        // A script that the same command writes is inline code.
        let is_inline = call.script.is_some_and(|script| self.written.contains(&Paths::tidy(&join(&folder, script))));
        self.written.extend(files.written.iter().filter(|_| call.name != ["chmod"]).map(|path| Paths::tidy(path)));

        let named = files.read.iter().chain(&files.written).chain(&files.deleted).chain(&here);
        let is_certain = named.into_iter().all(|path| {
            path.matches('/').count() <= MAX_FOLDERS && !is_device(path) && !self.may_pass_a_new_link(path)
        });
        let is_blind = self.has_placed_files && placing::follows_names(call);
        self.has_placed_files |= placing::places_files(call);
        let is_dashed = |path: &String| path.contains("/-");
        self.has_upset_globs |= self.has_placed_files || !call.links.is_empty() || files.written.iter().any(is_dashed);
        self.links.extend(bases.iter().flat_map(|base| call.links.iter().map(|link| Paths::tidy(&join(base, link)))));
        (is_certain && !is_inline && !is_blind).then_some(())
    }

    /// What it reads that it does not name.
    fn reach(&self, call: &Call<'_>, folder: &str, files: &mut Files) -> Option<Reach> {
        let roots = call.paths.iter().filter(|(role, _)| matches!(role, Role::Tree | Role::Search));
        let roots: Vec<_> = roots.map(|(_, path)| path.clone()).collect();
        if git::picks_files(call) {
            files.read.insert(inside(folder));
            files.trees.insert(inside(folder));
        } else if roots.is_empty() || !call.folders.is_empty() {
            return None;
        }
        Some(self.surveyor.reach(call, folder, &roots))
    }

    /// A lasting approval holds to one capability and its paths. So this one's name has the digest of the whole text,
    /// any part of which may change what the rest does.
    fn undescribed(&mut self, name: &str) {
        let here = inside(&self.place.cwd);
        let mut plan = Plan::default().effect(Effect::other(&here));
        plan.undescribed = true;
        plan.touches = Some(Touches { resources: Some(vec![here]), trees: Vec::new(), contacts: None });
        self.push(Deed::act(SERVICE, format!("{name}#{}", digest(self.command)), plan), None);
    }

    fn push(&mut self, deed: Deed, reach: Option<Reach>) {
        let mut deed = deed.called_with(Object::new().with("command", self.command).with("folder", &*self.place.cwd));
        deed.disk = Some(Disk { reach, ..self.place.disk() });
        if !self.deeds.contains(&deed) {
            self.deeds.push(deed);
        }
    }

    fn may_pass_a_new_link(&self, path: &str) -> bool {
        let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        !self.links.is_empty() && ends.map(|end| Paths::tidy(&path[..end])).any(|step| self.links.contains(&step))
    }
}

impl Files {
    fn of(call: &Call<'_>, bases: &BTreeSet<&str>) -> Self {
        let paths = bases.iter().flat_map(|base| call.paths.iter().map(|(role, path)| (*role, join(base, path))));
        let mut files = Self::default();
        for (role, path) in paths {
            // With `://` in it, a guard would take it for a URL.
            let path = path.replace("://", ":/./");
            match role {
                Role::Write if SINKS.contains(&&*path) => {}
                Role::Write => drop(files.written.insert(path)),
                Role::Delete => drop(files.deleted.insert(path)),
                Role::In => drop(files.written.insert(inside(&path))),
                _ if SOURCES.contains(&&*path) => {}
                _ => {
                    files.trees.extend(matches!(role, Role::Tree | Role::Search).then(|| path.clone()));
                    files.read.insert(path);
                }
            }
        }
        files
    }
}

/// What it changes or sends, if anything.
fn plan(call: &Call<'_>, files: &Files, here: Option<String>) -> Option<Plan> {
    let sends = call.class == Some(Class::Send) || !call.contacts.is_empty();
    let itself = (sends && call.contacts.is_empty()).then(|| call.name.join("."));
    let contacts: Vec<_> = call.contacts.iter().cloned().chain(itself).collect();
    let deletes_here = call.class == Some(Class::Delete);
    let mut plan = Plan::default();
    plan.effects.extend(contacts.iter().map(Effect::send));
    plan.effects.extend(here.iter().map(|here| if deletes_here { Effect::delete(here) } else { Effect::other(here) }));
    plan.effects.extend(files.written.iter().map(Effect::other));
    plan.effects.extend(files.deleted.iter().map(Effect::delete));
    plan.risk = call.risk;
    let resources: BTreeSet<_> = files.written.iter().chain(&files.deleted).cloned().chain(here).collect();
    let trees = files.deleted.iter().cloned().collect();
    plan.touches = Some(Touches { resources: Some(resources.into_iter().collect()), trees, contacts: Some(contacts) });
    (!plan.effects.is_empty()).then_some(plan)
}

/// The arguments that a word becomes. A glob that matches nothing stays as it is.
fn expand<'a>(word: &'a Word, folder: &str, place: &'a Place) -> Vec<Argument<'a>> {
    let Some((glob, paths)) =
        word.glob_in(folder).and_then(|glob| place.globs.get_key_value(&glob)).filter(|(_, paths)| !paths.is_empty())
    else {
        return vec![Argument { text: &word.text, is_unordered: false }];
    };
    let base = &glob[..glob.len() - word.text.len()];
    let argument =
        |path: &'a String| Argument { text: path.strip_prefix(base).unwrap_or(path), is_unordered: paths.len() > 1 };
    paths.iter().map(argument).collect()
}

/// Stands for the files in a folder that a program picks by itself. The folder's own name would stand for all of them.
fn inside(folder: &str) -> String {
    join(folder, "*")
}

fn is_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_device(path: &str) -> bool {
    let ends = path.match_indices("/..").map(|(at, _)| at).chain([path.len()]);
    ends.map(|end| Paths::tidy(&path[..end])).any(|step| is_below(&step, "/dev") || is_below(&step, "/proc"))
}

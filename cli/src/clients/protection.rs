//! What `parley protect` puts in a client's settings: hooks, or for a client with none, the gate round each server.

use std::path::{Path, PathBuf};

use parley_protocol::Home;
use parley_protocol_core::json::Value;

use super::file::{ConfigFile, Syntax};
use super::launch::{Launch, is_same, tools_file};
use super::{Client, Dialect, sandbox};
use crate::exit::{Failure, Outcome};
use crate::hook::{Asking, DEADLINE_SECONDS};

/// Most clients run the tool when a hook fails in any other way than with status 2.
const OR_BLOCK: &str = "|| { echo 'Parley could not judge this call, so it is blocked. \
                        Tell the person to run: parley doctor' >&2; exit 2; }";
const SERVERS: &str = "mcpServers";

/// What a client is to run. It passes on few variables, so all is spelled out.
pub(crate) struct Setup {
    pub(crate) program: String,
    pub(crate) home: String,
    pub(crate) agent: String,
    pub(crate) flags: String,
}

impl Setup {
    fn command(&self, client: Client) -> Outcome<String> {
        let quote = |text| shlex::try_quote(text).map_err(Failure::bad_input);
        let [home, agent, program] = [quote(&self.home)?, quote(&self.agent)?, quote(&self.program)?];
        Ok(format!("PARLEY_HOME={home} PARLEY_AGENT={agent} {program} hook {client}"))
    }
}

pub(crate) struct Protection {
    pub(crate) client: Client,
    pub(crate) file: ConfigFile,
    /// The tools files that its gates need, and their texts.
    pub(crate) descriptions: Vec<(PathBuf, &'static str)>,
}

impl Protection {
    pub(crate) fn read(client: Client) -> Outcome<Self> {
        let none =
            || Failure::bad_input(format_args!("{client} cannot be protected; put `parley gate` before its servers"));
        let file = ConfigFile::read(&client.protected_file().ok_or_else(none)?, Syntax::Json)?;
        Ok(Self { client, file, descriptions: Vec::new() })
    }

    pub(crate) fn add(&mut self, setup: &Setup) -> Outcome<()> {
        let Some(dialect) = self.client.dialect() else { return self.wrap_servers(setup) };
        if dialect.has_version && self.file.get(&["version"]).is_none() {
            self.file.set(&[], "version", &1.into())?;
        }
        let hook = setup.command(self.client)?;
        if let Some(old) = self.hooked().filter(|old| (&old.home, &old.program) != (&setup.home, &setup.program)) {
            sandbox::unfence(self.client, &mut self.file, &old);
        }
        sandbox::fence(self.client, &mut self.file, setup)?;
        for event in events(dialect) {
            let entry = entry(dialect, event, &hook, &setup.flags);
            let present = self.file.get(&["hooks", event]).unwrap_or_default();
            if !present.as_array().unwrap_or_default().contains(&entry) {
                self.file.remove_items(&["hooks"], event, &is_ours);
                self.file.push(&["hooks"], event, &entry)?;
            }
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self) -> Outcome<()> {
        let Some(dialect) = self.client.dialect() else { return self.unwrap_servers() };
        if let Some(setup) = self.hooked() {
            sandbox::unfence(self.client, &mut self.file, &setup);
        }
        for event in events(dialect) {
            let had_ours = self.file.remove_items(&["hooks"], event, &is_ours);
            if had_ours && self.file.get(&["hooks", event]) == Some(Value::Array(Vec::new())) {
                self.file.remove(&["hooks"], event);
            }
        }
        Ok(())
    }

    /// Why the client's calls would not be judged in `home`.
    pub(crate) fn gap(&self, home: &Home) -> Option<String> {
        let Some(dialect) = self.client.dialect() else {
            let open = self.servers().into_iter().filter(|(_, launch)| !launch.is_guarded_by(home));
            let names = open.map(|(name, _)| name).collect::<Vec<_>>().join(", ");
            return (!names.is_empty()).then(|| format!("no gate stands before {names}; run `parley protect`"));
        };
        let Some((place, Setup { home: its_home, .. })) = self.our_hook() else {
            return Some("it has no hook; run `parley protect`".into());
        };
        if let Some(damage) = self.damage() {
            Some(damage)
        } else if !is_same(Some(&its_home), Some(home.path().into())) {
            Some(format!("its hook uses another home, {its_home}"))
        } else {
            dialect.caveat.filter(|_| self.client == Client::Codex && !self.is_trusted_by_codex(place)).map(Into::into)
        }
    }

    /// Why a hook that is there does not work.
    pub(crate) fn damage(&self) -> Option<String> {
        let (place, setup) = self.our_hook()?;
        let program = &setup.program;
        let is = |keys: &[&str], value: bool| self.file.get(keys) == Some(value.into());
        let is_ours = is_parley(program) || is_same(Some(program), std::env::current_exe().ok());
        let damage = if !Path::new(program).is_file() {
            format!("{program} is gone, so every call is blocked; run `parley protect`")
        } else if !is_ours || self.is_as_written(&setup, place) != Some(true) {
            "its hook has been edited, so it may miss calls; run `parley protect`".into()
        } else if is(&["disableAllHooks"], true) || is(&["hooksConfig", "enabled"], false) {
            format!("hooks are turned off in {}", self.file.path().display())
        } else {
            return None;
        };
        Some(damage)
    }

    /// What its hook runs, if it has one of ours.
    pub(crate) fn hooked(&self) -> Option<Setup> {
        self.our_hook().map(|(_, setup)| setup)
    }

    /// What binds it, in words.
    pub(crate) fn bounds(&self) -> &'static str {
        self.hooked()
            .map_or("each server in its file has a gate", |setup| sandbox::bounds(self.client, &self.file, &setup))
    }

    fn our_hook(&self) -> Option<(usize, Setup)> {
        let entries = self.file.get(&["hooks", self.client.dialect()?.before])?;
        let mut entries = entries.as_array()?.iter().enumerate();
        entries.find_map(|(place, entry)| Some((place, hooks(entry).iter().find_map(our_line)?)))
    }

    /// Whether the entry in this place, and those for after a call, are to the letter what `protect` writes.
    fn is_as_written(&self, setup: &Setup, place: usize) -> Option<bool> {
        let (dialect, hook) = (self.client.dialect()?, setup.command(self.client).ok()?);
        let entries = self.file.get(&["hooks", dialect.before])?;
        let first = entries.as_array()?.get(place)?;
        let line = hooks(first).iter().find_map(command_of)?;
        let flags = line.strip_prefix(&hook)?.strip_suffix(OR_BLOCK)?.strip_suffix(' ')?;
        let is_there = |event: &&str| {
            let present = self.file.get(&["hooks", event]).unwrap_or_default();
            present.as_array().unwrap_or_default().contains(&entry(dialect, event, &hook, flags))
        };
        Some(
            Asking::are_flags(flags)
                && *first == entry(dialect, dialect.before, &hook, flags)
                && dialect.after.iter().all(is_there),
        )
    }

    /// Whether the person has ever trusted the hook in this place. Only Codex can tell whether it has changed since.
    fn is_trusted_by_codex(&self, place: usize) -> bool {
        let key = format!("{}:pre_tool_use:{place}:0", self.file.path().display());
        let config = self.client.file().and_then(|path| ConfigFile::read(&path, Syntax::Toml).ok());
        let state = config.and_then(|config| config.get(&["hooks", "state", &key])).unwrap_or_default();
        state.get("trusted_hash").is_some() && state.get("enabled") != Some(&false.into())
    }

    fn servers(&self) -> Vec<(String, Launch)> {
        super::servers::launches(&self.file, self.client)
    }

    fn wrap_servers(&mut self, setup: &Setup) -> Outcome<()> {
        let home = Home::at(&setup.home);
        for (name, launch) in self.servers() {
            let launch = unwrapped(&name, &launch).unwrap_or(launch);
            let is_parley = launch.words.first().is_some_and(|program| is_parley(program));
            if launch.words.is_empty() || is_parley {
                continue;
            }
            let tools = tools_file(&home, &name);
            let shipped = launch.description().filter(|_| !tools.exists());
            let mut arguments = vec!["gate".into(), "mcp".into(), format!("--id={name}")];
            arguments.extend((shipped.is_some() || tools.exists()).then(|| format!("--tools={}", tools.display())));
            arguments.extend([format!("--agent={}", setup.agent), "--".into()]);
            self.descriptions.extend(shipped.map(|text| (tools, text)));
            self.launch_as(&name, &[vec![setup.program.clone()], arguments, launch.words].concat())?;
            self.file.set(&[SERVERS, &name, "env"], "PARLEY_HOME", &setup.home.as_str().into())?;
        }
        Ok(())
    }

    fn unwrap_servers(&mut self) -> Outcome<()> {
        for (name, launch) in self.servers() {
            if let Some(inner) = unwrapped(&name, &launch) {
                self.launch_as(&name, &inner.words)?;
                self.file.remove(&[SERVERS, &name, "env"], "PARLEY_HOME");
            }
        }
        Ok(())
    }

    fn launch_as(&mut self, name: &str, words: &[String]) -> Outcome<()> {
        self.file.set(&[SERVERS, name], "command", &words.first().map(String::as_str).into())?;
        self.file.set(&[SERVERS, name], "args", &words.iter().skip(1).map(String::as_str).collect())
    }
}

fn entry(dialect: &Dialect, event: &str, hook: &str, flags: &str) -> Value {
    let is_before = event == dialect.before;
    let line = if is_before { format!("{hook}{flags} {OR_BLOCK}") } else { format!("{hook} --after || true") };
    (dialect.entry)(&line, DEADLINE_SECONDS + 20, is_before).into()
}

fn events(dialect: &Dialect) -> impl Iterator<Item = &'static str> {
    [dialect.before].into_iter().chain(dialect.after.iter().copied())
}

/// An entry is a hook, or a group of them.
fn hooks(entry: &Value) -> &[Value] {
    entry.get("hooks").and_then(Value::as_array).unwrap_or(std::slice::from_ref(entry))
}

fn is_ours(entry: &Value) -> bool {
    !hooks(entry).is_empty() && hooks(entry).iter().all(|hook| our_line(hook).is_some())
}

fn command_of(hook: &Value) -> Option<&str> {
    hook.get("command").or(hook.get("bash"))?.as_str()
}

/// What a hook that we wrote runs, but for its flags.
fn our_line(hook: &Value) -> Option<Setup> {
    let words = shlex::split(command_of(hook)?)?;
    let [home, agent, program, verb, ..] = &words[..] else { return None };
    Some(Setup {
        program: program.clone(),
        home: home.strip_prefix("PARLEY_HOME=").filter(|_| verb == "hook")?.into(),
        agent: agent.strip_prefix("PARLEY_AGENT=").unwrap_or_default().into(),
        flags: String::new(),
    })
}

/// The server inside a gate that we wrote. One that the person wrote is left alone.
fn unwrapped(name: &str, launch: &Launch) -> Option<Launch> {
    let (gate, server) = launch.words.split_at(launch.words.iter().position(|word| word == "--")?);
    let [program, verb, _, id, .., agent] = gate else { return None };
    let is_ours =
        is_parley(program) && verb == "gate" && *id == format!("--id={name}") && agent.starts_with("--agent=");
    is_ours.then(|| Launch { words: server[1..].into(), home: None })
}

fn is_parley(program: &str) -> bool {
    Path::new(program).file_stem() == Some("parley".as_ref())
}

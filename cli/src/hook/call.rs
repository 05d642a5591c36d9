//! What a client says that it is about to do, as deeds.

use std::env;
use std::path::{self, Path, PathBuf};

use parley_protocol::Home;
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_machines::gates::{Tool, Tools};
use parley_protocol_machines::{Deed, digest, in_key_order};
use parley_protocol_servers::commands::{self, Place};

use super::patch::Patch;
use super::server::Server;
use super::{git_server, search};
use crate::clients::{Client, Dialect, tools_file};
use crate::exit::{Failure, Outcome};
use crate::input;

const PATCH: &str = "apply_patch";

pub(super) struct Call {
    client: Client,
    dialect: &'static Dialect,
    input: Value,
    session: String,
    tool: String,
    arguments: Object,
}

impl Call {
    pub(super) fn read(client: Client, dialect: &'static Dialect, input: Value) -> Outcome<Self> {
        let [session, tool, arguments] = dialect.fields;
        let lacking = |field| Failure::bad_input(format_args!("the hook's input has no usable {field}"));
        let text = |field| input.get(field).and_then(Value::as_str).map(String::from).ok_or_else(|| lacking(field));
        let session = text(session)?;
        let tool = text(tool)?;
        let given = match input.get(arguments) {
            Some(Value::String(text)) => {
                json::parse(text).unwrap_or_else(|_| Object::new().with("input", &**text).into())
            }
            given => given.cloned().unwrap_or_default(),
        };
        let arguments = given.as_object().ok_or_else(|| lacking(arguments))?.clone();
        Ok(Self { client, dialect, input, session, tool, arguments })
    }

    /// What the second hook will know it by. Some clients give a call no id.
    pub(super) fn id(&self) -> String {
        let what =
            self.input.get("tool_use_id").cloned().unwrap_or_else(|| in_key_order(&self.arguments.clone().into()));
        digest(&Value::from(vec![self.session.as_str().into(), self.tool.as_str().into(), what]).to_compact())
    }

    pub(super) fn via(&self) -> Object {
        Object::new().with("client", self.client.to_string()).with("session", &*self.session)
    }

    pub(super) fn can_prompt(&self) -> bool {
        self.input
            .get("permission_mode")
            .and_then(Value::as_str)
            .is_some_and(|mode| self.dialect.prompts_in.contains(&mode))
    }

    /// There are none for a server that judges its own calls in this home.
    pub(super) fn deeds(&self, home: &Home) -> Outcome<Option<Vec<Deed>>> {
        let place = self.place(home)?;
        if let Some(command) = self.command() {
            return Ok(Some(commands::deeds(command, &place, &described(home, commands::SERVICE)?)?));
        }
        let mut disk = place.disk();
        let server = Server::of(self.client, self.dialect, &self.input, &self.tool, place.project.as_ref());
        let mut deeds = match server {
            Some(server) if server.launch.is_guarded_by(home) => return Ok(None),
            Some(Server { name, tool, launch }) => {
                disk.folders.extend(disk.project.clone().into_iter().chain(launch.folders()));
                let files = [described(home, &name)?, Tools::parse(launch.description().unwrap_or_default())?];
                if launch.is_git()
                    && files[0].iter().all(|(own, _)| own != tool)
                    && let Some(deeds) = git_server::deeds(&name, &tool, &self.arguments, &place)
                {
                    return Ok(Some(deeds));
                }
                vec![find(&files, &tool).deed(&name, &tool, self.arguments.clone().into())?]
            }
            None => {
                let deeds = self.own_deeds(home, &place.cwd)?;
                let searcher = self.dialect.search.filter(|(tools, _)| tools.contains(&&*self.tool));
                if let Some(((_, searcher), [deed])) = searcher.zip(<&[Deed; 1]>::try_from(&deeds[..]).ok()) {
                    disk.reach = search::reach(searcher, &self.arguments, &place, &deed.trees);
                }
                deeds
            }
        };
        deeds.iter_mut().for_each(|deed| deed.disk = Some(disk.clone()));
        Ok(Some(deeds))
    }

    fn own_deeds(&self, home: &Home, cwd: &str) -> Outcome<Vec<Deed>> {
        self.require_plain_paths(cwd.as_ref())?;
        let client = self.client.to_string();
        let files = [described(home, &client)?, Tools::parse(self.dialect.tools)?];
        // An approval must not cover the same relative path in another folder.
        let mut arguments = self.arguments.clone().with("cwd", cwd);
        // Copilot's searches also take an older `path`, which their schemas do not list.
        if self.client == Client::Copilot
            && let Some(path) = self.arguments.get("path").filter(|_| matches!(&*self.tool, "grep" | "rg" | "glob"))
        {
            let paths = self.arguments.get("paths").into_iter().chain([path]).filter(|paths| **paths != Value::Null);
            let paths = paths.flat_map(|paths| paths.as_array().unwrap_or(std::slice::from_ref(paths)));
            arguments.insert("paths", paths.cloned().collect::<Value>());
        }
        let undescribed = || Ok(vec![Tool::default().deed(&client, &self.tool, arguments.clone().into())?]);
        if self.input.get("tool_target_is_remote") == Some(&true.into()) {
            return undescribed();
        }
        if self.tool != PATCH {
            return Ok(vec![find(&files, &self.tool).deed(&client, &self.tool, arguments.into())?]);
        }
        let text = self.arguments.values().next().filter(|_| self.arguments.len() == 1).and_then(Value::as_str);
        let Some(Patch { written, deleted }) = text.and_then(Patch::read) else { return undescribed() };
        let parts =
            [(PATCH, written), ("apply_patch_delete", deleted)].into_iter().filter(|(_, paths)| !paths.is_empty());
        let deed =
            |(name, paths)| find(&files, name).deed(&client, name, arguments.clone().with("files", paths).into());
        Ok(parts.map(deed).collect::<Result<_, _>>()?)
    }

    /// The path that is judged must be the one that the client then uses.
    fn require_plain_paths(&self, cwd: &Path) -> Outcome<()> {
        let is_an_edit = self.arguments.get("old_string").and_then(Value::as_str).is_some_and(|old| !old.is_empty());
        let is_guessed = |path: &str| {
            let is_sought = is_an_edit && Path::new(path).is_relative() && !cwd.join(path).exists();
            is_sought || path.starts_with('@') || path.contains(['%', '\0'])
        };
        let mut paths = self.dialect.guessed_paths.iter().filter_map(|name| self.arguments.get(name)?.as_str());
        if paths.any(is_guessed) {
            let advice = "give the absolute path, or use the shell if it has a % in it";
            return Err(Failure::bad_input(format_args!("the client could take this path for another; {advice}")));
        }
        Ok(())
    }

    fn command(&self) -> Option<&str> {
        self.arguments.get("command").filter(|_| self.dialect.shells.contains(&&*self.tool))?.as_str()
    }

    fn place(&self, home: &Home) -> Outcome<Place> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let project = match self.dialect.project {
            Some(variable) => env::var_os(variable).unwrap_or_default().into(),
            None => env::current_dir()?,
        };
        let mut cwd = self.input.get("cwd").and_then(Value::as_str).map_or(project.clone(), PathBuf::from);
        if self.command().is_some() {
            let named = self.dialect.shell_folders.iter().filter_map(|name| self.arguments.get(name)?.as_str());
            cwd.extend(named.filter(|folder| !folder.is_empty()).take(1));
        }
        if !cwd.is_absolute() {
            return Err(Failure::bad_input("the hook's input has no usable cwd"));
        }
        let user = env::home_dir().ok_or_else(|| Failure::failed("this user has no home folder"))?;
        let mut place = Place::new(text(cwd), text(project), text(user));
        place.parley_home = Some(text(path::absolute(home.path())?));
        Ok(place)
    }
}

/// What the person has said of these tools.
fn described(home: &Home, name: &str) -> Outcome<Tools> {
    let file = tools_file(home, name);
    if file.try_exists()? { input::tools(&file) } else { Ok(Tools::default()) }
}

/// The first description of a tool.
fn find(files: &[Tools], name: &str) -> Tool {
    let mut all = files.iter().flat_map(Tools::iter);
    all.find(|(known, _)| *known == name).map(|(_, tool)| tool.clone()).unwrap_or_default()
}

//! Editing an MCP client's configuration. Every byte outside our own entry is kept, comments included.

use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use tempfile::NamedTempFile;

use crate::exit::{Failure, Outcome};

const SERVERS: &str = "mcpServers";

pub(crate) struct Config {
    path: PathBuf,
    before: String,
    root: CstRootNode,
}

impl Config {
    /// A file that is absent or empty has no servers yet.
    pub(crate) fn read(path: &Path) -> Outcome<Self> {
        let before = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| unusable(path, error))?,
        };
        let root = CstRootNode::parse(before.trim_start_matches('\u{feff}'), &ParseOptions::default());
        Ok(Self { path: path.into(), root: root.map_err(|error| unusable(path, error))?, before })
    }

    /// Adds the bridge. If it is there already, it keeps the arguments and variables that the user has given it.
    pub(crate) fn add(&self, name: &str, program: &str, variables: &[(&str, String)]) -> Outcome<()> {
        let servers = self.root.object_value_or_create().and_then(|root| root.object_value_or_create(SERVERS));
        let servers =
            servers.ok_or_else(|| unusable(&self.path, format_args!("{SERVERS} must be in an object, and be one")))?;
        let entry = match self.bridge(name)? {
            Some(entry) => entry,
            None => servers
                .append(name, json!({"type": "stdio", "command": program, "args": ["mcp"]}))
                .object_value_or_set(),
        };
        set(&entry, "command", program);
        for (variable, value) in variables {
            set(&entry.object_value_or_set("env"), variable, value);
        }
        Ok(())
    }

    pub(crate) fn remove(&self, name: &str) -> Outcome<()> {
        if let Some(entry) = self.bridge(name)?.and_then(|_| self.servers()?.get(name)) {
            entry.remove();
        }
        Ok(())
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.text() != self.before
    }

    /// Replaces the file in one step. A link is followed, and the file's mode is kept.
    pub(crate) fn write(&self) -> Outcome<()> {
        let write = || -> io::Result<()> {
            let path = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path))?;
            let folder = path.parent().unwrap_or(&path);
            fs::create_dir_all(folder)?;
            let mut file = NamedTempFile::new_in(folder)?;
            file.write_all(self.text().as_bytes())?;
            if let Ok(metadata) = fs::metadata(&path) {
                file.as_file().set_permissions(metadata.permissions())?;
            }
            file.as_file().sync_all()?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(|error| Failure::failed(format_args!("cannot write {}: {error}", self.path.display())))
    }

    fn text(&self) -> String {
        format!("{}{}", if self.before.starts_with('\u{feff}') { "\u{feff}" } else { "" }, self.root)
    }

    fn servers(&self) -> Option<CstObject> {
        self.root.object_value()?.object_value(SERVERS)
    }

    /// The entry of this name, which must be ours: other programs are called parley too.
    fn bridge(&self, name: &str) -> Outcome<Option<CstObject>> {
        let Some(entry) = self.servers().and_then(|servers| servers.get(name)) else { return Ok(None) };
        let is_ours = |entry: &CstObject| {
            let first = entry.array_value("args").and_then(|args| args.elements().first()?.as_string_lit());
            first.is_some_and(|first| first.decoded_value().is_ok_and(|first| first == "mcp"))
                && text(entry, "command").is_some_and(|path| Path::new(&path).file_stem() == Some("parley".as_ref()))
        };
        let foreign = || unusable(&self.path, format_args!("its server {name:?} is another program; choose a --name"));
        entry.object_value().filter(is_ours).map(Some).ok_or_else(foreign)
    }
}

fn text(object: &CstObject, key: &str) -> Option<String> {
    object.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}

fn set(object: &CstObject, key: &str, value: &str) {
    match object.get(key) {
        Some(_) if text(object, key).as_deref() == Some(value) => {}
        Some(property) => property.set_value(CstInputValue::from(value)),
        None => drop(object.append(key, value.into())),
    }
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::bad_input(format_args!("{} was left as it is: {why}", path.display()))
}

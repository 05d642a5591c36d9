//! Editing another program's configuration, in JSON with comments or in TOML. What is not edited stays as it was.

mod jsonc;
mod toml;

use std::fmt::Display;
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use parley_protocol_core::json::Value;
use tempfile::NamedTempFile;

use crate::exit::{Failure, Outcome};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Toml,
}

/// A parsed file, which prints as it was read. `parents` are the keys that lead from its root to an object.
trait Tree: Display {
    fn value(&self) -> Value;
    /// Makes the parents that are missing. It gives nothing if one is not an object.
    fn set(&mut self, parents: &[&str], key: &str, value: &Value) -> Option<()>;
    fn remove(&mut self, parents: &[&str], key: &str) -> Option<()>;

    /// Adds to a list, which is made if need be. Only JSON files have lists of ours.
    fn push(&mut self, _parents: &[&str], _key: &str, _item: &Value) -> Option<()> {
        None
    }

    /// Takes items from a list, and from the lists in its other items. It says whether there were any.
    fn remove_items(&mut self, _parents: &[&str], _key: &str, _is_unwanted: &dyn Fn(&Value) -> bool) -> bool {
        false
    }
}

pub(crate) struct ConfigFile {
    path: PathBuf,
    has_mark: bool,
    tree: Box<dyn Tree>,
    is_changed: bool,
}

impl ConfigFile {
    /// A file that is absent or blank holds an empty object.
    pub(crate) fn read(path: &Path, syntax: Syntax) -> Outcome<Self> {
        let whole = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| unusable(path, error))?,
        };
        let text = whole.trim_start_matches(BYTE_ORDER_MARK);
        let tree: Box<dyn Tree> = match syntax {
            Syntax::Json => Box::new(jsonc::parse(text).map_err(|why| unusable(path, why))?),
            Syntax::Toml => Box::new(toml::parse(text).map_err(|why| unusable(path, why))?),
        };
        Ok(Self { path: path.into(), has_mark: text != whole, tree, is_changed: false })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The value under these keys. A TOML number or date reads as null.
    pub(crate) fn get(&self, keys: &[&str]) -> Option<Value> {
        keys.iter().try_fold(&self.tree.value(), |value, key| value.get(key)).cloned()
    }

    /// In TOML, `value` is made of strings, lists and objects.
    pub(crate) fn set(&mut self, parents: &[&str], key: &str, value: &Value) -> Outcome<()> {
        if self.get(&[parents, &[key]].concat()).as_ref() != Some(value) {
            let done = self.tree.set(parents, key, value);
            done.ok_or_else(|| self.unusable(format_args!("{} must hold entries by name", parents.join("."))))?;
            self.is_changed = true;
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, parents: &[&str], key: &str) {
        self.is_changed |= self.tree.remove(parents, key).is_some();
    }

    pub(crate) fn push(&mut self, parents: &[&str], key: &str, item: &Value) -> Outcome<()> {
        let done = self.tree.push(parents, key, item);
        done.ok_or_else(|| self.unusable(format_args!("{}.{key} must be a list", parents.join("."))))?;
        self.is_changed = true;
        Ok(())
    }

    pub(crate) fn remove_items(&mut self, parents: &[&str], key: &str, is_unwanted: &dyn Fn(&Value) -> bool) -> bool {
        let had_any = self.tree.remove_items(parents, key, is_unwanted);
        self.is_changed |= had_any;
        had_any
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.is_changed
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", if self.has_mark { BYTE_ORDER_MARK } else { "" }, self.tree)
    }

    pub(crate) fn write(&self) -> Outcome<()> {
        replace_file(&self.path, &self.text())
    }

    pub(crate) fn unusable(&self, why: impl Display) -> Failure {
        unusable(&self.path, why)
    }
}

/// Replaces a file in one step. A link is followed, and the file's mode is kept. A new one is its owner's alone.
pub(crate) fn replace_file(file_path: &Path, text: &str) -> Outcome<()> {
    let write = || -> io::Result<()> {
        let path = fs::canonicalize(file_path).or_else(|_| std::path::absolute(file_path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        if let Ok(metadata) = fs::metadata(&path) {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.as_file().sync_all()?;
        Ok(file.persist(&path).map(drop)?)
    };
    write().map_err(|error| Failure::failed(format_args!("cannot write {}: {error}", file_path.display())))
}

pub(super) fn unusable(path: &Path, why: impl Display) -> Failure {
    Failure::bad_input(format_args!("{} was left as it is: {why}", path.display()))
}

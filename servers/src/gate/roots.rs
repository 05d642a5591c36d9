//! The client's roots. A server may take them in place of the folders in its command, so they are kept inside those.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

use parley_protocol_core::json::{Object, Value};
use parley_protocol_host::{local_disk, warn};
use parley_protocol_machines::Disk;
use reqwest::Url;

use crate::wire::message::text;

/// The folders that a server may use.
pub(crate) enum Folders {
    /// Those in its command. With none, it has only the client's roots.
    Named(Vec<PathBuf>),
    /// Somebody else started it, so any root might add to them.
    Unknown,
}

impl Folders {
    /// A word may hold several, as a script for a shell or `--folders=a,b` does. A full path counts even if nothing is
    /// there, since it may be made later, or be a container's.
    pub(crate) fn named_in(arguments: &[String]) -> Self {
        let pieces = arguments.iter().flat_map(|word| {
            let parts = word
                .split([' ', '=', ',', '"', '\''])
                .filter(|part| Path::new(part).has_root() || part.starts_with('~'));
            [&**word, word.split_once('=').map_or("", |(_, value)| value)].into_iter().chain(parts)
        });
        let folder = |piece: &str| match piece.strip_prefix("~/").or((piece == "~").then_some("")) {
            Some(rest) => Some(std::env::home_dir()?.join(rest)).filter(|path| !path.is_file()),
            None => {
                path::absolute(piece).ok().filter(|path| path.is_dir() || Path::new(piece).has_root() && !path.exists())
            }
        };
        let mut seen = BTreeSet::new();
        Self::Named(pieces.filter_map(folder).filter(|path| seen.insert(path.clone())).collect())
    }

    /// Where the server's paths lie, if that is here. It may take a relative one from any of its folders.
    pub(crate) fn disk(&self) -> Option<Disk> {
        let Self::Named(folders) = self else { return None };
        Some(local_disk(folders.iter().filter(|path| path.is_dir()).cloned()))
    }

    /// Cuts an answer to `roots/list` down to what lies in the folders.
    pub(crate) fn confine(&self, answer: &mut Value) {
        let folders = match self {
            Self::Named(folders) if folders.is_empty() => return,
            Self::Named(folders) => &folders[..],
            Self::Unknown => &[],
        };
        let Value::Object(answer) = answer else { return };
        let Some(roots) = answer.get("roots").and_then(Value::as_array) else { return };
        let folders: Vec<_> = folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        let inside = roots.iter().flat_map(|root| {
            let inside = overlap(root, &folders);
            if inside.is_empty() {
                warn(format_args!(
                    "the client's root {:.200} is not known to be in the server's folders",
                    root.to_compact()
                ));
            }
            inside
        });
        answer.insert("roots", inside.collect::<Value>());
    }
}

/// The root if it is in one of the folders, or else those that are in it. Links and `..` are resolved.
fn overlap(root: &Value, folders: &[PathBuf]) -> Vec<Object> {
    let url = text(root, &["uri"]).and_then(|uri| Url::parse(uri).ok()).filter(|url| url.scheme() == "file");
    let Some(real) = url.and_then(|url| url.to_file_path().ok()?.canonicalize().ok()) else { return Vec::new() };
    let at = |root: Object, path: &PathBuf| Some(root.with("uri", Url::from_file_path(path).ok()?.as_str()));
    if folders.iter().any(|folder| real.starts_with(folder)) {
        return root.as_object().and_then(|root| at(root.clone(), &real)).into_iter().collect();
    }
    folders.iter().filter(|folder| folder.starts_with(&real)).filter_map(|folder| at(Object::new(), folder)).collect()
}

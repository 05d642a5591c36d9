//! Looking paths up for a guard.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use parley_protocol_machines::{Disk, Found, Lookups};

/// The most links that Linux follows in one path.
const MAX_LINKS: usize = 40;

/// This machine's disk, for a program that takes a relative path from the working folder or from one of `folders`.
pub fn local_disk(folders: impl IntoIterator<Item = PathBuf>) -> Disk {
    let folders = env::current_dir().into_iter().chain(folders).map(|folder| text(&folder));
    Disk { folders: folders.collect(), home: env::home_dir().as_deref().map(text), ..Disk::default() }
}

pub(crate) fn look_up(asked: Lookups) -> Found {
    let resolved = asked.resolve.iter().map(|path| resolve(path.as_ref()));
    let resolved = resolved.map(|real| (text(&real), real.exists())).collect();
    let mut found = Found { asked, resolved, contents: Vec::new(), incomplete: false };
    let mut folders: Vec<_> =
        found.asked.list.iter().map(|path| resolve(path.as_ref())).filter(|real| real.is_dir()).collect();
    folders.sort();
    folders.dedup();
    while let Some(folder) = folders.pop().filter(|_| found.contents.len() < found.asked.most) {
        found.incomplete |= list(&folder, &mut found, &mut folders).is_err();
    }
    found.incomplete |= found.contents.len() >= found.asked.most;
    found
}

fn list(folder: &Path, found: &mut Found, folders: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)?.take(found.asked.most - found.contents.len()) {
        let entry = entry?;
        let path = entry.path();
        let kind = entry.file_type()?;
        found.contents.push(text(&path));
        found.contents.extend(kind.is_symlink().then(|| text(&resolve(&path))));
        folders.extend(kind.is_dir().then_some(path));
    }
    Ok(())
}

/// Unlike `canonicalize`, it follows a link to a file that does not exist yet, as a write would.
fn resolve(path: &Path) -> PathBuf {
    let backwards = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let mut real = PathBuf::new();
    let mut names = backwards(path);
    let mut links = 0;
    while let Some(name) = names.pop() {
        let next = real.join(&name);
        if name == ".." {
            real.pop();
        } else if let Some(target) = fs::read_link(&next).ok().filter(|_| links < MAX_LINKS) {
            links += 1;
            names.extend(backwards(&target));
        } else if name != "." {
            real = next;
        }
    }
    real
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

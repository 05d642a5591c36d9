//! The conformance vectors as values, and a seeded stream of calls for comparing hosts.
//!
//! Nothing here depends on the engine, so it can judge any implementation.

mod case;
mod mutate;
mod upstream;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

pub use case::Case;
pub use mutate::calls;

/// Every case in `vectors/`, then those in the folder that `PARLEY_EXTRA_VECTORS` names.
///
/// A folder that is missing or has no cases is an error, so a wrong path cannot pass for a green run.
pub fn cases() -> Result<Vec<Case>> {
    let mut cases = load(&Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), read_json)?;
    if let Some(folder) = env::var_os("PARLEY_EXTRA_VECTORS") {
        cases.extend(load(Path::new(&folder), upstream::read).context("PARLEY_EXTRA_VECTORS")?);
    }
    Ok(cases)
}

fn load(folder: &Path, read: fn(&Path) -> Result<Vec<Case>>) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for path in json_files(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let topic = path.file_stem().unwrap_or_default().display();
        for mut case in read(&path).with_context(|| format!("cannot read {}", path.display()))? {
            case.name = format!("{topic}: {}", case.name);
            cases.push(case);
        }
    }
    ensure!(!cases.is_empty(), "no cases in {}", folder.display());
    Ok(cases)
}

fn json_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    Ok(paths)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(serde_json::from_str(&fs::read_to_string(path)?)?)
}

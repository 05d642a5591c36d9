//! The machine that this process runs on, as the rules ask about it.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use parley_protocol_machines::home::Surroundings;

/// This process's environment and files.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct System;

impl Surroundings for System {
    fn variable(&self, name: &str) -> Option<OsString> {
        env::var_os(name)
    }

    fn user_home(&self) -> Option<PathBuf> {
        env::home_dir()
    }

    fn user_name(&self) -> Option<String> {
        whoami::username().ok()
    }

    fn find(&self, path: &Path) -> Option<PathBuf> {
        path::absolute(path).ok().filter(|path| path.exists())
    }

    fn read_private(&self, path: &Path) -> Option<String> {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        #[cfg(unix)]
        let file = file.filter(|file| std::os::unix::fs::MetadataExt::mode(file) & 0o077 == 0);
        file.and_then(|_| fs::read(path).ok()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }
}

//! Where the home and a store are. The rules ask about the machine through an object that Node's entry point gives.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use parley_protocol_core::json::{self, from_value, to_value};
use parley_protocol_machines::home;
use parley_protocol_machines::sql::{Password, Place};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::thrown;

#[wasm_bindgen]
extern "C" {
    /// The methods of [`home::Surroundings`]. None may throw.
    pub type Surroundings;

    #[wasm_bindgen(method)]
    fn variable(this: &Surroundings, name: &str) -> Option<String>;
    #[wasm_bindgen(method, js_name = userHome)]
    fn user_home(this: &Surroundings) -> Option<String>;
    #[wasm_bindgen(method, js_name = userName)]
    fn user_name(this: &Surroundings) -> Option<String>;
    #[wasm_bindgen(method)]
    fn find(this: &Surroundings, path: &str) -> Option<String>;
    #[wasm_bindgen(method, js_name = readPrivate)]
    fn read_private(this: &Surroundings, path: &str) -> Option<String>;
}

impl home::Surroundings for Surroundings {
    fn variable(&self, name: &str) -> Option<OsString> {
        self.variable(name).map(Into::into)
    }

    fn user_home(&self) -> Option<PathBuf> {
        self.user_home().map(Into::into)
    }

    fn user_name(&self) -> Option<String> {
        self.user_name()
    }

    fn find(&self, path: &Path) -> Option<PathBuf> {
        self.find(path.to_str()?).map(Into::into)
    }

    fn read_private(&self, path: &Path) -> Option<String> {
        self.read_private(path.to_str()?)
    }
}

/// The agent's home.
#[wasm_bindgen]
pub fn home_folder(around: &Surroundings) -> Result<String, String> {
    home::folder(around).map(|folder| folder.to_string_lossy().into_owned()).map_err(thrown)
}

/// Where the store of this name is, as JSON.
#[wasm_bindgen]
pub fn place(name: &str, around: &Surroundings) -> Result<String, String> {
    to_value(&Place::parse(name.as_ref(), around)?).map(|place| place.to_compact()).map_err(thrown)
}

/// The password for a new connection, given a route's `password` as JSON.
#[wasm_bindgen]
pub fn password(source: &str, around: &Surroundings) -> Result<Option<String>, String> {
    let source: Password = json::parse(source).and_then(|source| from_value(&source)).map_err(thrown)?;
    Ok(source.find(around))
}

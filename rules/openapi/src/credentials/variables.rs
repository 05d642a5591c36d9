//! The environment variables that hold one API's credentials.
//!
//! Their names end in the service's id, which is the API's host unless the operator chose another. So a document
//! cannot name the variable of another API, and have it sent to a server of its own.

use std::collections::BTreeMap;

use parley_protocol_core::{Error, Result};

/// How the names of the variables that hold APIs' credentials start.
pub const VARIABLE_PREFIX: &str = "PARLEY_API_";

pub(super) const TOKEN: &str = "TOKEN";
pub(super) const USER: &str = "USER";
pub(super) const PASSWORD: &str = "PASSWORD";
pub(super) const KEY: &str = "KEY";
pub(super) const CLIENT_ID: &str = "CLIENTID";
pub(super) const CLIENT_SECRET: &str = "CLIENTSECRET";
pub(super) const TOKEN_URL: &str = "TOKENURL";

pub(super) struct Variables {
    suffix: String,
    /// By the word between the prefix and the suffix. A word has no `_`, so no name can be read in two ways.
    values: BTreeMap<String, String>,
}

impl Variables {
    pub(super) fn of(id: &str, environment: &BTreeMap<String, String>) -> Result<Self> {
        // Each mark has its own spelling, so that `api-shop.example` does not get the key of `api.shop.example`.
        let spelled = |character: char| match character {
            '.' | ':' => "_".into(),
            '-' => "__".into(),
            _ if character.is_ascii_alphanumeric() => character.to_ascii_uppercase().to_string(),
            _ => "___".into(),
        };
        let suffix: String = id.chars().map(spelled).collect();
        let mut values = BTreeMap::new();
        for (name, value) in environment.iter().filter(|(_, value)| !value.trim().is_empty()) {
            let parts = name.strip_prefix(VARIABLE_PREFIX).and_then(|rest| rest.split_once('_'));
            let Some((word, _)) = parts.filter(|(_, ending)| *ending == suffix) else { continue };
            if value.trim().contains(char::is_control) {
                return Err(Error::new(format_args!("the variable {name} must be one line")));
            }
            values.insert(word.into(), value.trim().into());
        }
        Ok(Self { suffix, values })
    }

    pub(super) fn name(&self, word: &str) -> String {
        format!("{VARIABLE_PREFIX}{word}_{}", self.suffix)
    }

    pub(super) fn get(&self, word: &str) -> Option<&str> {
        self.values.get(word).map(String::as_str)
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }
}

/// A name as one word of a variable's.
pub(super) fn word(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).take(40).collect::<String>().to_ascii_uppercase()
}

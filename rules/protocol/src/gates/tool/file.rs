//! The tools file.

use std::collections::BTreeMap;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::lens::printable;
use parley_protocol_core::{Action, Error, Result};
use parley_protocol_policy::toml_fix;
use serde::Deserialize;
use toml::de::DeTable;

use super::Tool;
use super::usage::Usage;
use crate::Deed;

/// What the owner says of a server's tools, or of an API's operations. Names are compared exactly.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    #[serde(default)]
    tools: BTreeMap<String, Tool>,
    #[serde(default)]
    commands: BTreeMap<String, Usage>,
}

impl Tools {
    /// Reads a tools file.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count();
            let header = text.lines().take(line + 1).filter(|line| line.trim_start().starts_with('[')).last();
            let has_bare_dot =
                header.is_some_and(|header| header.matches('.').count() > 1 && !header.contains(['"', '\'']));
            let hint = match DeTable::parse(text) {
                Err(syntax) => toml_fix(text, &syntax),
                Ok(_) if has_bare_dot => "; a name with a dot needs quotes, as in [tools.\"find.part\"]".into(),
                Ok(_) => String::new(),
            };
            Error::new(format_args!("line {}: {}{}", line + 1, printable(error.message()), printable(&hint)))
        })
    }

    /// The tools of a file as they were written, once that has been checked.
    pub(crate) fn as_json(text: &str) -> Result<Value> {
        Self::parse(text)?;
        let file: Value = toml::from_str(text.trim_start_matches('\u{feff}')).map_err(Error::new)?;
        Ok(file.get("tools").cloned().unwrap_or_else(|| Object::new().into()))
    }

    /// Each tool that it names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Tool)> {
        self.tools.iter().map(|(name, tool)| (&**name, tool))
    }

    /// Each shell command that it describes.
    #[doc(hidden)]
    pub fn commands(&self) -> impl Iterator<Item = (&str, &Usage)> {
        self.commands.iter().map(|(name, usage)| (&**name, usage))
    }

    /// The deed of one call.
    pub fn deed(&self, service: &str, name: &str, arguments: Value) -> Result<Deed> {
        self.tools.get(name).unwrap_or(&Tool::default()).deed(service, name, arguments)
    }

    /// What [`Guard::covers`](crate::Guard::covers) needs to say whether a tool is offered.
    pub fn outline(&self, service: &str, name: &str) -> Action {
        self.tools.get(name).unwrap_or(&Tool::default()).outline(service, name)
    }
}

//! An OpenAPI description: its first document, and those that its `$ref`s lead to.

mod load;
mod parse;
mod reader;
mod server;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

pub use load::{Loader, Loading};
use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Result};
pub(crate) use parse::parse;
pub(crate) use reader::{Node, Reader};
pub(crate) use server::{default_server, server_url};
use url::Url;

use crate::http::shown;
use crate::mapping;
use crate::preset::Preset;

/// An OpenAPI 3 or Swagger 2 description, with the preset that was loaded for it. It is cheap to clone.
#[derive(Clone)]
pub struct Spec(Arc<Documents>);

impl Spec {
    /// Reads a description that is one JSON or YAML document. `$ref`s to other files are not followed.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut documents = Documents::default();
        documents.add_text("spec", bytes)?;
        Ok(Self(documents.into()))
    }

    /// The method, in upper case, and the path of each operation.
    #[doc(hidden)]
    pub fn routes(&self) -> Vec<(String, String)> {
        let (routes, _) = mapping::routes(&self.reader());
        routes.iter().map(|route| (route.method.into(), route.path.into())).collect()
    }

    /// The environment variables that its preset reads.
    #[doc(hidden)]
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.preset().into_iter().flat_map(Preset::variables)
    }

    pub(crate) fn preset(&self) -> Option<&Preset> {
        self.0.preset.as_ref()
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        Reader::new(&self.0)
    }
}

impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Spec").field(&shown(&self.0.list[0].url)).finish()
    }
}

/// The first document is the root.
#[derive(Default)]
struct Documents {
    list: Vec<Document>,
    /// By the URL that was asked for: its place in the list, or why it has none.
    by_url: HashMap<Url, Result<usize>>,
    preset: Option<Preset>,
}

pub(crate) struct Document {
    /// Where it was found, after redirects.
    pub(crate) url: Url,
    /// That it came from a private address which the operator chose.
    is_private: bool,
    value: Value,
}

impl Document {
    fn is_remote(&self) -> bool {
        matches!(self.url.scheme(), "http" | "https")
    }

    /// Whether `target`, which this document names, must be public. A private server may name itself. A public one may
    /// not, for its name could resolve to another address the next time.
    pub(crate) fn confines(&self, target: &Url) -> bool {
        self.is_remote() && !(self.is_private && self.url.origin() == target.origin())
    }

    pub(crate) fn fault(&self, problem: impl fmt::Display) -> Error {
        fault_in(&self.url, problem)
    }
}

pub(crate) fn fault_in(url: &Url, problem: impl fmt::Display) -> Error {
    Error::new(format_args!("{}: {problem}", shown(url)))
}

impl Documents {
    /// Adds a root that is in no file.
    fn add_text(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let url = Url::parse(&format!("parley:{name}")).map_err(Error::new)?;
        let value = parse(name, bytes).map_err(|error| fault_in(&url, error))?;
        self.add(url.clone(), Document { url, is_private: false, value })
    }

    fn add(&mut self, asked: Url, document: Document) -> Result<()> {
        if self.list.is_empty() {
            check_root(&document.value).map_err(|error| document.fault(error))?;
        }
        self.by_url.insert(asked, Ok(self.list.len()));
        self.list.push(document);
        Ok(())
    }
}

fn check_root(root: &Value) -> Result<()> {
    let Some((key, version)) = ["openapi", "swagger"].into_iter().find_map(|key| Some((key, root.get(key)?))) else {
        return Err(Error::new("it is not an OpenAPI document: it has no `openapi` or `swagger` field"));
    };
    let version = version.as_str().map_or_else(|| version.to_compact(), Into::into);
    if !matches!((key, version.trim().split('.').next()), ("openapi", Some("3")) | ("swagger", Some("2"))) {
        return Err(Error::new("only OpenAPI 3 and Swagger 2.0 can be read").at(key));
    }
    match root.get("paths") {
        None | Some(Value::Object(_)) => Ok(()),
        Some(other) => Err(Error::new(format_args!("expected an object, not {}", other.kind())).at("paths")),
    }
}

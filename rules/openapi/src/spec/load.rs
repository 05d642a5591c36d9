//! Gathering a description's documents, one request at a time.

use std::collections::{BTreeMap, HashSet};
use std::mem;

use parley_protocol_core::json::{MAX_BYTES, Value};
use parley_protocol_core::{Error, Result};
use url::Url;

use super::reader::is_reference;
use super::{Document, Documents, Node, Reader, Spec, fault_in, parse};
use crate::http::{Failure, MAX_REDIRECTS, Request, Response, USUAL_HEADERS, is_public, refusal};
use crate::preset::{self, PRESETS, Preset};
use crate::reply::{VERDICTS, is_followed};

const MAX_DOCUMENTS: usize = 4096;
const MAX_DOWNLOADS: usize = 256;
const MAX_TOTAL_BYTES: usize = 2 * MAX_BYTES;
const TIMEOUT: u32 = 60;

/// Where loading has got to.
pub enum Loading {
    /// It needs the answer to [`Loader::request`].
    Needs(Box<Loader>),
    /// It has every document that the mapping needs.
    Done(Spec),
}

/// A description that is waiting for one of its files.
pub struct Loader {
    gathered: Gathered,
    wanted: Wanted,
    request: Request,
    redirects: u8,
}

enum Wanted {
    /// And the spec to use in place of the preset's own.
    Preset(Option<Url>),
    Root(Url),
    Referenced(Url),
}

/// A `$ref`, and the document that holds it.
type Reference = (usize, String);

#[derive(Default)]
struct Gathered {
    documents: Documents,
    seen: HashSet<Reference>,
    /// References into documents that have not arrived.
    waiting: Vec<Reference>,
    /// Those documents, and whether each must be public.
    missing: BTreeMap<Url, bool>,
    /// That it has what requests need, and has gone on to what tells how to read replies. That is not worth failing for.
    is_at_replies: bool,
    bytes: usize,
    downloads: usize,
}

impl Loader {
    /// Starts to load the spec at a `file:`, `http:` or `https:` URL. `preset` is the name of a shipped preset or the
    /// `file:` URL of one, and brings its own spec if none is given.
    pub fn start(spec: Option<Url>, preset: Option<&str>) -> Result<Loading> {
        let mut gathered = Gathered::default();
        let Some(preset) = preset else {
            return gathered.root(spec.ok_or_else(|| Error::new("give a spec or a preset"))?);
        };
        let Some((shipped, bundled_spec)) = preset::shipped(preset) else {
            // A preset reads the environment and says where to send it, so it must be the operator's own.
            let file = Url::parse(preset).ok().filter(|url| url.scheme() == "file");
            let file =
                file.ok_or_else(|| Error::new(format_args!("a preset is {} or a local file", PRESETS.join(", "))))?;
            return Ok(gathered.fetch(Wanted::Preset(spec), file, false));
        };
        gathered.documents.preset = Some(Preset::read(preset, shipped.as_bytes())?);
        match spec {
            Some(spec) => gathered.root(spec),
            None => gathered.documents.add_text(preset, bundled_spec.as_bytes()).and_then(|()| gathered.advance()),
        }
    }

    /// What to fetch.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Takes what the request gave. A referenced document that fails costs only the operations that need it.
    pub fn resume(mut self, outcome: Result<Response, Failure>) -> Result<Loading> {
        let url = self.request.url.clone();
        if let Ok(response) = &outcome
            && let Some(next) = response.redirect(&url)
        {
            let public_only = !self.is_private(response) || next.origin() != url.origin();
            if let Some(why) =
                refusal(&next, public_only).or((self.redirects == MAX_REDIRECTS).then_some("too many redirects"))
            {
                return self
                    .arrived(Err(fault_in(&url, format_args!("its redirect is refused: {}", fault_in(&next, why)))));
            }
            self.request.url = next;
            self.request.public_only = public_only;
            self.redirects += 1;
            return Ok(Loading::Needs(self.into()));
        }
        let response = match outcome {
            Ok(response) if (200..300).contains(&response.status) => response.decompressed(MAX_BYTES),
            Ok(Response { status, .. }) => {
                return self.arrived(Err(fault_in(&url, format_args!("the server answered {status}"))));
            }
            Err(failure) if matches!(self.wanted, Wanted::Preset(_)) => {
                let shipped = PRESETS.join(", ");
                return Err(fault_in(
                    &url,
                    format_args!("cannot be read: {failure}; the shipped presets are {shipped}"),
                ));
            }
            Err(failure) => return self.arrived(Err(fault_in(&url, format_args!("cannot be read: {failure}")))),
        };
        self.gathered.bytes += response.body.len();
        if self.gathered.bytes > MAX_TOTAL_BYTES {
            return Err(fault_in(&url, format_args!("with it the documents pass {} MiB", MAX_TOTAL_BYTES >> 20)));
        }
        let value = match response.coding() {
            Some(_) => Err(fault_in(&url, "it cannot be decompressed")),
            None => parse(url.path(), &response.body).map_err(|error| fault_in(&url, error)),
        };
        let is_private = self.is_private(&response);
        self.arrived(value.map(|value| Document { url, is_private, value }))
    }

    fn is_private(&self, response: &Response) -> bool {
        !self.request.public_only && !response.peer.is_some_and(is_public)
    }

    fn arrived(self, document: Result<Document>) -> Result<Loading> {
        let mut gathered = self.gathered;
        match (self.wanted, document) {
            (Wanted::Preset(spec), document) => {
                let document = document?;
                let preset = Preset::from_value(&document.value).map_err(|error| document.fault(error))?;
                let spec =
                    spec.map_or_else(|| preset.spec_url(&document.url), Ok).map_err(|error| document.fault(error))?;
                gathered.documents.preset = Some(preset);
                return gathered.root(spec);
            }
            (Wanted::Root(url), document) => {
                gathered.documents.add(url, document?)?;
                let reader = Reader::new(&gathered.documents);
                reader.root().entries("paths").for_each(|(_, item)| references(item, false, &mut gathered.waiting));
                let schemes = reader.root().get("components").and_then(|components| components.get("securitySchemes"));
                schemes.into_iter().for_each(|schemes| references(schemes, true, &mut gathered.waiting));
            }
            (Wanted::Referenced(url), Ok(document)) => gathered.documents.add(url, document)?,
            (Wanted::Referenced(url), Err(error)) => drop(gathered.documents.by_url.insert(url, Err(error))),
        }
        gathered.advance()
    }
}

impl Gathered {
    fn root(self, mut url: Url) -> Result<Loading> {
        url.set_fragment(None);
        match refusal(&url, false).filter(|_| url.scheme() != "file") {
            Some(why) => Err(fault_in(&url, why)),
            None => Ok(self.fetch(Wanted::Root(url.clone()), url, false)),
        }
    }

    fn fetch(self, wanted: Wanted, url: Url, public_only: bool) -> Loading {
        let headers = USUAL_HEADERS.map(|(name, value)| (name.into(), value.into())).into();
        let request = Request {
            method: "GET".into(),
            url,
            headers,
            body: None,
            public_only,
            max_bytes: MAX_BYTES,
            timeout: TIMEOUT,
        };
        Loading::Needs(Loader { gathered: self, wanted, request, redirects: 0 }.into())
    }

    fn advance(mut self) -> Result<Loading> {
        loop {
            let Some((url, public_only)) = self.missing.pop_first() else {
                match (self.waiting.is_empty(), self.is_at_replies) {
                    (false, _) => self.explore(),
                    (true, false) => self.start_replies(),
                    (true, true) => return Ok(Loading::Done(Spec(self.documents.into()))),
                }
                continue;
            };
            let is_file = url.scheme() == "file";
            self.downloads += usize::from(!is_file);
            if self.documents.by_url.len() >= MAX_DOCUMENTS || self.downloads > MAX_DOWNLOADS {
                if self.is_at_replies {
                    return Ok(Loading::Done(Spec(self.documents.into())));
                }
                let problem = format_args!("it refers to more than {MAX_DOCUMENTS} files or {MAX_DOWNLOADS} URLs");
                return Err(self.documents.list[0].fault(problem));
            }
            match refusal(&url, public_only).filter(|_| !is_file) {
                Some(why) => drop(self.documents.by_url.insert(url.clone(), Err(fault_in(&url, why)))),
                None => return Ok(self.fetch(Wanted::Referenced(url.clone()), url, public_only)),
            }
        }
    }

    fn start_replies(&mut self) {
        self.is_at_replies = true;
        let reader = Reader::new(&self.documents);
        for route in crate::mapping::routes(&reader).0 {
            let responses = route.operation.entries("responses").filter(|(status, _)| is_followed(status));
            responses.for_each(|(_, response)| reply_references(response, &mut self.waiting));
        }
    }

    /// Follows every reference as far as the documents at hand allow. Broken ones are reported by the mapping.
    fn explore(&mut self) {
        let reader = Reader::new(&self.documents);
        let mut open = mem::take(&mut self.waiting);
        let mut walked = HashSet::new();
        while let Some(reference) = open.pop() {
            if self.seen.contains(&reference) {
                continue;
            }
            let from = reference.0;
            let text = &reference.1;
            if let Ok(Some(url)) = reader.elsewhere(from, text)
                && !self.documents.by_url.contains_key(&url)
            {
                let public_only = self.documents.list[from].confines(&url);
                *self.missing.entry(url).or_insert(true) &= public_only;
                self.waiting.push(reference);
                continue;
            }
            // One target has many spellings.
            if let Some(target) =
                reader.follow(from, text).ok().filter(|target| walked.insert(&raw const *target.value))
            {
                match self.is_at_replies {
                    true => reply_references(target, &mut open),
                    false => references(target, false, &mut open),
                }
            }
            self.seen.insert(reference);
        }
    }
}

/// Collects the references that a request could depend on. The keys of a `properties` map are names, not keywords.
fn references(node: Node<'_>, holds_names: bool, found: &mut Vec<Reference>) {
    const UNUSED: [&str; 6] = ["responses", "callbacks", "example", "examples", "default", "enum"];
    match node.value {
        Value::Array(items) => items.iter().for_each(|value| references(Node { value, ..node }, false, found)),
        Value::Object(object) => {
            for (key, value) in object.iter() {
                match (key, value) {
                    ("$ref", Value::String(text)) => found.push((node.document, text.to_string())),
                    ("discriminator", _) if !holds_names => {
                        let targets = Node { value, ..node }.entries("mapping").filter_map(|(_, it)| it.value.as_str());
                        found.extend(targets.filter(|it| is_reference(it)).map(|it| (node.document, it.into())));
                    }
                    _ if !holds_names && (UNUSED.contains(&key) || key.starts_with("x-")) => {}
                    _ => references(Node { value, ..node }, !holds_names && key == "properties", found),
                }
            }
        }
        _ => {}
    }
}

/// Collects those on the way from a response to the fields that can give its verdict.
fn reply_references(node: Node<'_>, found: &mut Vec<Reference>) {
    found.extend(node.text("$ref").map(|text| (node.document, text.into())));
    let media = node.entries("content").map(|(_, media)| media);
    let branches = ["allOf", "oneOf", "anyOf"].into_iter().flat_map(|key| node.items(key));
    let verdicts = node.entries("properties").filter(|(name, _)| VERDICTS.contains(name)).map(|(_, field)| field);
    media.chain(node.get("schema")).chain(branches).chain(verdicts).for_each(|inner| reply_references(inner, found));
}

//! What a model may give to one operation, and where in the request each value goes.

use std::collections::{HashMap, HashSet};

use http::HeaderName;
use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Result};

use super::body::Source;
use super::schema::{Schema, Types, View, check_name};
use super::{Names, Route};
use crate::credentials::credential_word;
use crate::request::{Body, Credential, Fallback, Layout, Param, Path, Place, Style, Template, is_header_text, plain};
use crate::spec::{Node, Reader};
use crate::text::{excerpt, shortened};
use crate::upstream::Upstream;

const MAX_INPUTS: usize = 1000;
/// Jira and Confluence refuse an upload without this header, and their documents say so only in words.
const ATLASSIAN_HEADER: (&str, &str) = ("X-Atlassian-Token", "no-check");

/// One of a capability's parameters.
pub(crate) struct Input<'a> {
    pub(crate) name: String,
    pub(super) origin: Origin,
    /// That the document requires it. For a field, that is in a body that is sent at all.
    pub(super) is_required: bool,
    /// That every call must give it.
    pub(super) is_needed: bool,
    pub(super) view: View<'a>,
    pub(super) about: Option<&'a str>,
    /// What a model must know of it that the schema does not say.
    pub(super) note: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Param(Place),
    /// One of the body's, which is sent as text in a form.
    Field {
        is_text: bool,
    },
    /// The body, or a choice about it.
    Whole,
}

impl<'a> Input<'a> {
    pub(super) fn new(name: &str, origin: Origin, view: View<'a>, is_required: bool) -> Self {
        Self { name: name.into(), origin, is_required, is_needed: is_required, view, about: None, note: String::new() }
    }

    pub(super) fn description(&self) -> &'a str {
        self.about.unwrap_or_else(|| self.view.description())
    }

    /// The API assumes the default of what is optional, and sending that could overwrite a value. But a header's
    /// default is how documents give a version that the API demands.
    fn default(&self) -> Option<&'a Value> {
        let default = self.view.keyword("default").filter(|default| !default.is_null())?;
        let is_exact = match default {
            Value::String(text) => {
                !text.is_empty() && (self.origin != Origin::Param(Place::Header) || is_header_text(text))
            }
            // With more digits it may have been rounded when the document was read.
            Value::Number(number) => {
                let text = number.to_string();
                text.parse::<i64>().is_ok() || !number.is_whole() && text.len() <= 16
            }
            _ => true,
        };
        let fits = self.origin != Origin::Field { is_text: false } || self.view.types.has(Types::of(default));
        let is_wanted = self.origin == Origin::Param(Place::Header) || self.is_required && self.origin != Origin::Whole;
        (is_wanted && is_exact && fits).then_some(default)
    }
}

pub(crate) struct Mapped<'a> {
    pub(crate) inputs: Vec<Input<'a>>,
    pub(crate) template: Template,
}

/// A parameter object.
pub(super) struct Declared<'a> {
    pub(super) name: &'a str,
    pub(super) place: &'a str,
    pub(super) node: Node<'a>,
}

pub(crate) fn map<'a>(reader: &Reader<'a>, route: &Route<'a>, upstream: &Upstream) -> Result<Mapped<'a>> {
    if !matches!(route.method, "GET" | "POST" | "PUT" | "PATCH" | "DELETE") {
        return Err(Error::new("only GET, POST, PUT, PATCH and DELETE are mapped"));
    }
    if route.operation.value.as_object().is_none() {
        return Err(Error::new(format_args!("expected an object, not {}", route.operation.value.kind())));
    }
    let server = upstream.server_of(reader, route)?;
    reader.spend((server.len() + route.path.len()) / 16)?;
    let path = Path::parse(route.path)?;
    let declared = declared(reader, route)?;
    let source = Source::of(reader, route, &declared)?;
    let mut names = Names::default();
    let mut inputs = Vec::new();
    let mut params = Vec::new();

    let mut seen = HashSet::new();
    let in_path = path.variables().filter(|name| seen.insert(*name)).take(MAX_INPUTS + 1).map(|name| {
        let found = declared.iter().find(|param| param.place == "path" && param.name == name);
        (name, Place::Path, found.map(|param| param.node))
    });
    let elsewhere =
        declared.iter().filter_map(|param| Some((param.name, Place::beside_path(param.place)?, Some(param.node))));
    let mut withheld = Vec::new();
    for (wire, place, node) in in_path.chain(elsewhere) {
        if upstream.reserves(place, wire) {
            withheld.push((place, wire.into()));
            continue;
        }
        if matches!(place, Place::Header | Place::Cookie) && HeaderName::from_bytes(wire.as_bytes()).is_err() {
            return Err(Error::new(format_args!("\"{}\" cannot be the name of a {}", excerpt(wire), place.word())));
        }
        let wanted = wire.trim_end_matches('?');
        let is_taken = names.is_taken(wanted) || (wanted == "body" && source.is_some());
        let name = names.unique(if is_taken { format!("{wanted}_{}", place.word()) } else { wanted.into() });
        let (schema, style) = schema_and_style(reader, node, place).map_err(|error| error.at(wire))?;
        let view = schema.view(reader).map_err(|error| error.at(wire))?;
        let assumed =
            view.keyword("default").filter(|default| default.is_scalar()).map(|it| shortened(&plain(it), 100));
        let is_required = place == Place::Path || node.and_then(|node| node.flag("required")) == Some(true);
        let about = node.and_then(|node| node.text("description"));
        inputs.push(Input { about, ..Input::new(&name, Origin::Param(place), view, is_required) });
        params.push(Param { name, wire: wire.into(), place, style, assumed, spans_segments: false });
    }

    let body = source.map(|source| source.map(reader, &names, &mut inputs)).transpose()?;
    if inputs.len() > MAX_INPUTS {
        return Err(too_many());
    }
    let (name, value) = ATLASSIAN_HEADER;
    let is_told =
        route.operation.text("description").is_some_and(|it| shortened(it, 2000).contains(&format!("{name}: {value}")));
    let is_given = upstream.sets(name) || params.iter().any(|param| param.wire.eq_ignore_ascii_case(name));
    let fixed_header = (is_told && !is_given).then_some(ATLASSIAN_HEADER);
    let (defaults, credentials) = Default::default();
    let mut template =
        Template { method: route.method, server, path, params, body, fixed_header, defaults, credentials, withheld };
    for input in &mut inputs {
        take_over(reader, input, &mut template)?;
    }
    inputs.retain(|input| !template.credentials.iter().any(|credential| credential.name == input.name));
    Ok(Mapped { inputs, template })
}

/// Notes in `template` what the model need not give, or must not.
fn take_over<'a>(reader: &Reader<'a>, input: &mut Input<'a>, template: &mut Template) -> Result<()> {
    let is_field = matches!(input.origin, Origin::Field { .. });
    let default = input.default();
    if let Some(default) = default {
        let text = default.to_compact();
        reader.spend(text.len() / 16)?;
        let may_be_null = is_field && input.view.types.has(Types::NULL);
        template.defaults.push(Fallback { name: input.name.clone(), value: default.clone(), is_field, may_be_null });
        input.is_needed = false;
        input.note = format!("default {}", shortened(&text, 60));
    }
    let wire = template.params.iter().find(|param| param.name == input.name).map_or(&input.name, |param| &param.wire);
    let may_be_credential = !matches!(input.origin, Origin::Whole | Origin::Param(Place::Path));
    if let Some(word) = credential_word(wire, input.description(), is_field).filter(|_| may_be_credential) {
        let is_required = input.is_required && default.is_none();
        template.credentials.push(Credential { name: input.name.clone(), word, is_required });
        if let Some(Body { layout: Layout::Flat { needed, .. }, .. }) = &mut template.body {
            needed.retain(|name| *name != input.name);
        }
    }
    // Sent as text, a decimal's spelling can matter: `1712.000200` is a message's id at Slack, and `1712.0002` is not.
    let is_text = matches!(input.origin, Origin::Param(_) | Origin::Field { is_text: true });
    if is_text && input.view.types.without_null() == Types::NUMBER && input.view.choices.is_none() {
        input.view.types = input.view.types.or(Types::STRING);
    }
    Ok(())
}

fn too_many() -> Error {
    Error::new(format_args!("it has more than {MAX_INPUTS} parameters"))
}

/// The path's parameters and then the operation's, which replace those of the same name and place.
fn declared<'a>(reader: &Reader<'a>, route: &Route<'a>) -> Result<Vec<Declared<'a>>> {
    let mut declared = Vec::new();
    let mut places = HashMap::new();
    for holder in [route.item, route.operation] {
        if let Some(other) = holder.get("parameters").filter(|list| list.value.as_array().is_none()) {
            return Err(Error::new(format_args!("expected a list, not {}", other.value.kind())).at("parameters"));
        }
        for (index, node) in holder.items("parameters").enumerate() {
            let param = parameter(reader, node).map_err(|error| error.at_index(index).at("parameters"))?;
            let name = if param.place == "header" { param.name.to_ascii_lowercase() } else { param.name.into() };
            match *places.entry((param.place, name)).or_insert(declared.len()) {
                MAX_INPUTS => return Err(too_many()),
                place if place == declared.len() => declared.push(param),
                place => declared[place] = param,
            }
        }
    }
    Ok(declared)
}

fn parameter<'a>(reader: &Reader<'a>, node: Node<'a>) -> Result<Declared<'a>> {
    let node = reader.resolve(node)?;
    let name = node.text("name").filter(|name| !name.is_empty()).ok_or_else(|| Error::new("it has no name"))?;
    check_name(name)?;
    match node.text("in") {
        Some(place @ ("path" | "query" | "header" | "cookie" | "body" | "formData")) => {
            Ok(Declared { name, place, node })
        }
        _ => Err(Error::new("expected path, query, header, cookie, body or formData").at("in")),
    }
}

fn schema_and_style<'a>(reader: &Reader<'a>, node: Option<Node<'a>>, place: Place) -> Result<(Schema<'a>, Style)> {
    let Some(node) = node else { return Ok((Schema::Anything, Style::default_in(place))) };
    if let Some((media_type, media)) = node.entries("content").next() {
        let style = if media_type.contains("json") { Style::json() } else { Style::default_in(place) };
        return Ok((reader.visit(media)?.get("schema").into(), style));
    }
    // In Swagger 2 the parameter is its own schema.
    Ok((Schema::At(node.get("schema").unwrap_or(node)), style(reader, node, place)?))
}

/// The style that a parameter or an `encoding` entry declares.
pub(super) fn style(reader: &Reader<'_>, node: Node<'_>, place: Place) -> Result<Style> {
    if reader.is_swagger() {
        return Style::swagger(node.text("collectionFormat").unwrap_or("csv"), place);
    }
    Style::named(node.text("style"), node.flag("explode"), node.flag("allowReserved") == Some(true), place)
}

//! What a model may give to one operation, and where in the request each value goes.

use std::collections::{HashMap, HashSet};

use http::HeaderName;
use parley_protocol_core::{Error, Result};

use super::body::Source;
use super::schema::{Schema, View, check_name};
use super::{Names, Route};
use crate::request::{Param, Path, Place, Style, Template};
use crate::spec::{Node, Reader};
use crate::text::excerpt;
use crate::upstream::Upstream;

const MAX_INPUTS: usize = 1000;

/// One of a capability's parameters.
pub(crate) struct Input<'a> {
    pub(crate) name: String,
    pub(crate) is_required: bool,
    pub(super) view: View<'a>,
    pub(super) about: Option<&'a str>,
}

impl<'a> Input<'a> {
    pub(super) fn description(&self) -> &'a str {
        self.about.unwrap_or_else(|| self.view.description())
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
    for (wire, place, node) in in_path.chain(elsewhere).filter(|(name, place, _)| !upstream.reserves(*place, name)) {
        if matches!(place, Place::Header | Place::Cookie) && HeaderName::from_bytes(wire.as_bytes()).is_err() {
            return Err(Error::new(format_args!("\"{}\" cannot be the name of a {}", excerpt(wire), place.word())));
        }
        let wanted = wire.trim_end_matches('?');
        let is_taken = names.is_taken(wanted) || (wanted == "body" && source.is_some());
        let name = names.unique(if is_taken { format!("{wanted}_{}", place.word()) } else { wanted.into() });
        let (schema, style) = schema_and_style(reader, node, place).map_err(|error| error.at(wire))?;
        inputs.push(Input {
            name: name.clone(),
            is_required: place == Place::Path || node.and_then(|node| node.flag("required")) == Some(true),
            view: schema.view(reader).map_err(|error| error.at(wire))?,
            about: node.and_then(|node| node.text("description")),
        });
        params.push(Param { name, wire: wire.into(), place, style, spans_segments: false });
    }

    let body = source.map(|source| source.map(reader, &names, &mut inputs)).transpose()?;
    if inputs.len() > MAX_INPUTS {
        return Err(too_many());
    }
    Ok(Mapped { inputs, template: Template { method: route.method, server, path, params, body } })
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

//! The media types that an operation offers for its body, and how each is written.

use std::collections::HashMap;

use http::HeaderValue;
use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Result};

use super::Route;
use super::inputs::{Declared, style};
use super::schema::{Schema, Types, View, check_name};
use crate::request::{Encoding, Format, Media, Place, Takes};
use crate::spec::{Node, Reader};
use crate::text::shortened;

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const MAX_MEDIA_TYPES: usize = 64;

/// One media type of a body, as OpenAPI 3 or Swagger 2 declares it.
#[derive(Clone)]
pub(super) struct Offer<'a> {
    pub(super) media_type: &'a str,
    shape: Shape<'a>,
    /// By field, what says how it is encoded.
    encodings: HashMap<&'a str, Node<'a>>,
}

#[derive(Clone)]
enum Shape<'a> {
    Schema(Option<Node<'a>>),
    /// Swagger 2's `formData`.
    Fields(Vec<(&'a str, Node<'a>)>),
}

/// A body's media types, the best first, and the object that says whether it is required.
pub(super) fn offers<'a>(
    reader: &Reader<'a>,
    route: &Route<'a>,
    declared: &[Declared<'a>],
) -> Result<(Vec<Offer<'a>>, Option<Node<'a>>)> {
    let (mut offers, holder) = match route.operation.get("requestBody") {
        Some(body) => {
            let body = reader.resolve(body).map_err(|error| error.at("requestBody"))?;
            let offer = |(media_type, media)| {
                let media = reader.visit(media)?;
                let encodings = media.entries("encoding").collect();
                Ok(Offer { media_type, shape: Shape::Schema(media.get("schema")), encodings })
            };
            (body.entries("content").take(MAX_MEDIA_TYPES).map(offer).collect::<Result<_>>()?, Some(body))
        }
        None => from_parameters(reader, route, declared),
    };
    offers.sort_by_key(Offer::rank);
    Ok((offers, holder))
}

fn from_parameters<'a>(
    reader: &Reader<'a>,
    route: &Route<'a>,
    declared: &[Declared<'a>],
) -> (Vec<Offer<'a>>, Option<Node<'a>>) {
    let listed = route.operation.get("consumes").or_else(|| reader.root_field("consumes"));
    let listed = listed.and_then(|list| list.value.as_array()).unwrap_or_default();
    let consumes: Vec<_> = listed.iter().take(MAX_MEDIA_TYPES).filter_map(Value::as_str).collect();
    if let Some(Declared { node, .. }) = declared.iter().find(|param| param.place == "body") {
        let offer =
            |media_type| Offer { media_type, shape: Shape::Schema(node.get("schema")), encodings: HashMap::new() };
        let consumes = if consumes.is_empty() { vec!["application/json"] } else { consumes };
        return (consumes.into_iter().map(offer).collect(), Some(*node));
    }
    let fields = declared.iter().filter(|param| param.place == "formData").map(|field| (field.name, field.node));
    let fields: Vec<_> = fields.collect();
    if fields.is_empty() {
        return (Vec::new(), None);
    }
    let offers = |wanted| consumes.iter().any(|media_type| format(media_type) == wanted);
    let has_file = fields.iter().any(|(_, field)| field.text("type") == Some("file"));
    let media_type = if has_file || (offers(Format::Multipart) && !offers(Format::Form)) { MULTIPART } else { FORM };
    (vec![Offer { media_type, encodings: fields.iter().copied().collect(), shape: Shape::Fields(fields) }], None)
}

impl<'a> Offer<'a> {
    pub(super) fn format(&self) -> Format {
        format(self.media_type)
    }

    /// Plain JSON is the best. A strategic merge patch merges lists, where a plain one would drop their other items.
    fn rank(&self) -> (Format, u8) {
        let place = match &*essence(self.media_type) {
            "application/json" => 0,
            "application/strategic-merge-patch+json" => 1,
            "application/json-patch+json" => 3,
            _ => 2,
        };
        (self.format(), place)
    }

    pub(super) fn is_patch(&self) -> bool {
        essence(self.media_type).contains("patch+")
    }

    /// The same fields, in a form that can hold files.
    pub(super) fn as_multipart(&self) -> Self {
        Self { media_type: MULTIPART, ..self.clone() }
    }

    pub(super) fn view(&self, reader: &Reader<'a>) -> Result<View<'a>> {
        let fields = match &self.shape {
            Shape::Schema(schema) => {
                return Schema::from(*schema).view(reader).map_err(|error| error.at("requestBody"));
            }
            Shape::Fields(fields) => fields,
        };
        let mut view = View::of(Types::OBJECT);
        view.is_open = false;
        view.fields = fields.iter().map(|(name, field)| (*name, Schema::At(*field))).collect();
        view.required =
            fields.iter().filter(|(_, it)| it.flag("required") == Some(true)).map(|(name, _)| *name).collect();
        Ok(view)
    }

    pub(super) fn media(&self, reader: &Reader<'a>, view: &View<'a>) -> Result<Media> {
        let format = self.format();
        let content_type = checked(self.media_type)?;
        if format == Format::Text && content_type.starts_with("multipart/") {
            return Err(Error::new(format_args!("{content_type} bodies are not mapped")));
        }
        let mut encodings = HashMap::new();
        for (name, schema) in view.fields.iter().filter(|_| matches!(format, Format::Form | Format::Multipart)) {
            let encoding = schema.view(reader).and_then(|field| self.encoding(reader, name, &field));
            encodings.insert(name.to_string(), encoding.map_err(|error| error.at(name).at("body"))?);
        }
        let content_type = if format == Format::Multipart { MULTIPART } else { content_type };
        Ok(Media { format, content_type: content_type.into(), takes: self.takes(view), encodings })
    }

    fn takes(&self, view: &View<'a>) -> Takes {
        let essence = essence(self.media_type);
        let is_text = essence.starts_with("text/") || ["xml", "yaml", "json"].iter().any(|it| essence.ends_with(it));
        let is_shapeless = view.fields.is_empty() && view.types.has(Types::OBJECT);
        match self.format() {
            // Some frameworks list this type beside plain JSON for every body, whatever its schema.
            Format::Json
                if essence == "application/json-patch+json" && (is_shapeless || view.types.has(Types::ARRAY)) =>
            {
                Takes::List
            }
            Format::Json if essence.contains('*') && (view.types == Types::ANY || view.is_file()) => Takes::File,
            Format::Multipart if !view.types.has(Types::OBJECT) => Takes::File,
            Format::Text if view.is_file() || !is_text && view.fields.is_empty() => Takes::File,
            _ => Takes::Anything,
        }
    }

    fn encoding(&self, reader: &Reader<'a>, name: &str, view: &View<'a>) -> Result<Encoding> {
        let node = self.encodings.get(name).map(|node| reader.visit(*node)).transpose()?;
        let has_style = |node: &Node<'_>| {
            reader.is_swagger() || ["style", "explode", "allowReserved"].iter().any(|key| node.get(key).is_some())
        };
        let listed = node.and_then(|node| node.text("contentType")).into_iter().flat_map(|listed| listed.split(','));
        let is_file = view.is_file() || view.items.view(reader)?.is_file();
        let is_named_so = matches!(name, "file" | "files") || mentions_multipart(view);
        Ok(Encoding {
            style: node.filter(has_style).map(|node| style(reader, node, Place::Query)).transpose()?,
            content_types: listed.take(MAX_MEDIA_TYPES).map(|it| checked(it).map(Into::into)).collect::<Result<_>>()?,
            is_file,
            may_be_file: is_file || is_named_so && view.types.has(Types::STRING),
        })
    }
}

/// Some documents say only in words that a field is a file.
pub(super) fn mentions_multipart(view: &View<'_>) -> bool {
    shortened(view.description(), 300).contains(MULTIPART)
}

fn checked(media_type: &str) -> Result<&str> {
    check_name(media_type)?;
    match HeaderValue::from_str(media_type) {
        Ok(_) if media_type.is_ascii() => Ok(media_type.trim()),
        _ => Err(Error::new("it is not a media type").at(media_type)),
    }
}

fn essence(media_type: &str) -> String {
    let start = media_type.get(..media_type.len().min(256)).and_then(|start| start.split(';').next());
    start.unwrap_or_default().trim().to_ascii_lowercase()
}

fn format(media_type: &str) -> Format {
    match &*essence(media_type) {
        "*/*" | "application/*" => Format::Json,
        FORM => Format::Form,
        MULTIPART => Format::Multipart,
        other if other.ends_with("/json") || other.ends_with("+json") => Format::Json,
        _ => Format::Text,
    }
}

//! An operation's request body: which of its media types to send, and which parameters make it up.

use std::collections::HashMap;

use http::HeaderValue;
use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Result};

use super::inputs::{Declared, Input, style};
use super::schema::{Schema, Types, View, check_name};
use super::{Names, Route};
use crate::request::{Body, Encoding, Format, Layout, Place};
use crate::spec::{Node, Reader};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// A body as OpenAPI 3 or Swagger 2 declares it.
pub(super) struct Source<'a> {
    media_type: &'a str,
    is_required: bool,
    about: Option<&'a str>,
    view: View<'a>,
    /// By field, what says how it is encoded.
    encodings: HashMap<&'a str, Node<'a>>,
}

impl<'a> Source<'a> {
    pub(super) fn of(reader: &Reader<'a>, route: &Route<'a>, declared: &[Declared<'a>]) -> Result<Option<Self>> {
        let source = match route.operation.get("requestBody") {
            Some(body) => Self::from_request_body(reader, body).map_err(|error| error.at("requestBody"))?,
            None => Self::from_parameters(reader, route, declared)?,
        };
        match source {
            Some(Self { is_required: true, .. }) if route.method == "GET" => {
                Err(Error::new("it is a GET that needs a body"))
            }
            _ => Ok(source.filter(|_| route.method != "GET")),
        }
    }

    fn from_request_body(reader: &Reader<'a>, body: Node<'a>) -> Result<Option<Self>> {
        let body = reader.resolve(body)?;
        let Some((media_type, media)) = body.entries("content").min_by_key(|(media_type, _)| rank(media_type)) else {
            return Ok(None);
        };
        Ok(Some(Self {
            media_type,
            is_required: body.flag("required") == Some(true),
            about: body.text("description"),
            view: Schema::from(reader.visit(media)?.get("schema")).view(reader)?,
            encodings: media.entries("encoding").collect(),
        }))
    }

    fn from_parameters(reader: &Reader<'a>, route: &Route<'a>, declared: &[Declared<'a>]) -> Result<Option<Self>> {
        let is_required = |node: Node<'_>| node.flag("required") == Some(true);
        let listed = route.operation.get("consumes").or_else(|| reader.root_field("consumes"));
        let listed = listed.and_then(|list| list.value.as_array()).unwrap_or_default();
        let consumes = || listed.iter().take(64).filter_map(Value::as_str);
        if let Some(Declared { node, name, .. }) = declared.iter().find(|param| param.place == "body") {
            return Ok(Some(Self {
                media_type: consumes().min_by_key(|media_type| rank(media_type)).unwrap_or("application/json"),
                is_required: is_required(*node),
                about: node.text("description"),
                view: Schema::from(node.get("schema")).view(reader).map_err(|error| error.at(name))?,
                encodings: HashMap::new(),
            }));
        }
        let fields: Vec<_> = declared.iter().filter(|param| param.place == "formData").collect();
        if fields.is_empty() {
            return Ok(None);
        }
        let mut view = Schema::Anything.view(reader)?;
        view.types = Types::OBJECT;
        view.is_open = false;
        view.fields = fields.iter().map(|field| (field.name, Schema::At(field.node))).collect();
        view.required = fields.iter().filter(|field| is_required(field.node)).map(|field| field.name).collect();
        let offers = |wanted| consumes().any(|media_type| format(media_type) == wanted);
        let has_file = fields.iter().any(|field| field.node.text("type") == Some("file"));
        Ok(Some(Self {
            media_type: if has_file || (offers(Format::Multipart) && !offers(Format::Form)) { MULTIPART } else { FORM },
            is_required: !view.required.is_empty(),
            about: None,
            view,
            encodings: fields.iter().map(|field| (field.name, field.node)).collect(),
        }))
    }

    /// Adds its parameters to `inputs`, whose names are `taken`.
    pub(super) fn map(self, reader: &Reader<'a>, taken: &Names, inputs: &mut Vec<Input<'a>>) -> Result<Body> {
        let format = format(self.media_type);
        let content_type = self.content_type(format)?;
        let mut fields = Vec::new();
        let mut encodings = HashMap::new();
        for (name, schema) in self.view.fields.iter().filter(|_| format != Format::Text) {
            let view = schema.view(reader).map_err(|error| error.at(name).at("body"))?;
            if format != Format::Json {
                encodings.insert(
                    name.to_string(),
                    self.encoding(reader, name, &view).map_err(|error| error.at(name).at("body"))?,
                );
            }
            if !view.is_read_only() {
                fields.push((*name, view));
            }
        }

        let Self { is_required, about, mut view, .. } = self;
        let clashes = |name: &str| taken.is_taken(name) || name.ends_with('?') || (name == "body" && view.is_open);
        let is_flat = view.types.without_null() == Types::OBJECT
            && !fields.is_empty()
            && !fields.iter().any(|(name, _)| clashes(name));
        if !is_flat {
            if format == Format::Text {
                view = Schema::Anything.view(reader)?;
                view.types = Types::STRING;
            }
            inputs.push(Input { name: "body".into(), is_required, view, about });
            return Ok(Body { format, content_type, is_required, layout: Layout::Whole, encodings });
        }

        let needed =
            fields.iter().filter(|(name, _)| view.required.contains(name)).map(|(name, _)| name.to_string()).collect();
        let names = fields.iter().map(|(name, _)| name.to_string()).collect();
        for (name, field) in fields {
            inputs.push(Input {
                name: name.into(),
                is_required: is_required && view.required.contains(name),
                view: field,
                about: None,
            });
        }
        if view.is_open {
            let mut more = Schema::Anything.view(reader)?;
            more.types = Types::OBJECT;
            inputs.push(Input {
                name: "body".into(),
                is_required: false,
                view: more,
                about: Some("any further fields of the body"),
            });
        }
        Ok(Body {
            format,
            content_type,
            is_required,
            layout: Layout::Flat { names, needed, is_open: view.is_open },
            encodings,
        })
    }

    fn content_type(&self, format: Format) -> Result<String> {
        let media_type = checked(self.media_type)?;
        Ok(match format {
            Format::Multipart => MULTIPART,
            Format::Text if media_type.starts_with("multipart/") => {
                return Err(Error::new(format_args!("{media_type} bodies are not mapped")));
            }
            Format::Json if media_type.contains('*') => "application/json",
            Format::Text if media_type.starts_with("text/*") => "text/plain",
            Format::Text if media_type.contains('*') => "application/octet-stream",
            _ => media_type,
        }
        .into())
    }

    fn encoding(&self, reader: &Reader<'a>, name: &str, view: &View<'a>) -> Result<Encoding> {
        let node = self.encodings.get(name).map(|node| reader.visit(*node)).transpose()?;
        let has_style = |node: &Node<'_>| {
            reader.is_swagger() || ["style", "explode", "allowReserved"].iter().any(|key| node.get(key).is_some())
        };
        let listed =
            node.and_then(|node| node.text("contentType")?.split(',').next()).filter(|listed| !listed.contains('*'));
        Ok(Encoding {
            style: node.filter(has_style).map(|node| style(reader, node, Place::Query)).transpose()?,
            content_type: listed.map(checked).transpose()?.map(Into::into),
            is_file: view.is_file() || view.items.view(reader)?.is_file(),
        })
    }
}

fn checked(media_type: &str) -> Result<&str> {
    check_name(media_type)?;
    match HeaderValue::from_str(media_type) {
        Ok(_) if media_type.is_ascii() => Ok(media_type.trim()),
        _ => Err(Error::new("it is not a media type").at(media_type)),
    }
}

/// Plain JSON is the best, even beside other kinds of JSON.
fn rank(media_type: &str) -> (Format, bool) {
    (format(media_type), !media_type.starts_with("application/json") || media_type.starts_with("application/json-"))
}

fn format(media_type: &str) -> Format {
    let essence = media_type.get(..media_type.len().min(256)).and_then(|start| start.split(';').next());
    match &*essence.unwrap_or_default().trim().to_ascii_lowercase() {
        "*/*" | "application/*" => Format::Json,
        FORM => Format::Form,
        MULTIPART => Format::Multipart,
        other if other.ends_with("/json") || other.ends_with("+json") => Format::Json,
        _ => Format::Text,
    }
}

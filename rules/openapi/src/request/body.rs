//! Writing a request's body.

use std::collections::HashMap;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};

use super::style::{Place, Style, each, plain};
use super::upload::Upload;
use super::{join_pairs, multipart};
use crate::upstream::METHOD_OVERRIDE;

pub(super) const BINARY: &str = "application/octet-stream";
/// The part that holds a file, where the document names none.
const FILE_FIELD: &str = "file";

/// The best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    Json,
    Form,
    Multipart,
    /// Any other type. The model gives the text.
    Text,
}

pub(crate) enum Layout {
    /// The parameter `body` is the body.
    Whole,
    /// These parameters are its fields. A body that is sent at all must have those that are `needed`. If it is open,
    /// the parameter `body` holds further fields.
    Flat { names: Vec<String>, needed: Vec<String>, is_open: bool },
}

/// How one field of a form is sent.
#[derive(Default)]
pub(crate) struct Encoding {
    pub(crate) style: Option<Style>,
    pub(crate) content_types: Vec<String>,
    /// That even a string is sent as a file.
    pub(crate) is_file: bool,
    pub(crate) may_be_file: bool,
}

/// The values that call for a media type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Anything,
    List,
    File,
}

pub(crate) struct Media {
    pub(crate) format: Format,
    /// It may be a range, such as `image/*`.
    pub(crate) content_type: String,
    pub(crate) takes: Takes,
    pub(crate) encodings: HashMap<String, Encoding>,
}

pub(crate) struct Body {
    /// The usual one first.
    pub(crate) media: Vec<Media>,
    pub(crate) is_required: bool,
    pub(crate) layout: Layout,
    /// The parameter that names one of `media`.
    pub(crate) chooser: Option<&'static str>,
}

pub(crate) struct Content {
    pub(crate) content_type: String,
    pub(crate) bytes: Vec<u8>,
    /// For a proposal: all of it, but for what is in its files.
    pub(crate) shown: String,
}

impl Body {
    /// What is sent, if anything is.
    pub(super) fn write(&self, params: &Object) -> Result<Option<Content>> {
        let Some(value) = self.value(params)? else { return Ok(None) };
        let media = self.media_for(&value, params)?;
        if self.overrides_method(media, &value) {
            return Err(Error::new("would make this another method than the one proposed")
                .at(METHOD_OVERRIDE)
                .at("body"));
        }
        let is_file = media.takes == Takes::File;
        let text = match (media.format, &value) {
            (Format::Multipart, Value::Object(fields)) if !Upload::is(&value) => {
                return multipart::write(media, fields).map(Some);
            }
            (Format::Multipart, _) if is_file || each(&value).iter().all(Upload::is) => {
                let encodings = [(FILE_FIELD.into(), Encoding { is_file: true, ..Encoding::default() })].into();
                let media = Media { encodings, content_type: media.content_type.clone(), ..*media };
                return multipart::write(&media, &Object::new().with(FILE_FIELD, value)).map(Some);
            }
            (Format::Json | Format::Text, _) if is_file && (media.format == Format::Text || Upload::is(&value)) => {
                return self.file(&value).map(Some).map_err(|error| error.at("body"));
            }
            (Format::Json, _) => value.to_compact(),
            (Format::Text, _) | (Format::Form, Value::String(_)) => plain(&value),
            (Format::Form, Value::Object(fields)) => media.form(fields)?,
            _ => return Err(Error::new("must be an object of the form's fields").at("body")),
        };
        let content_type = match media.format {
            _ if !media.content_type.contains('*') => &media.content_type,
            Format::Json => "application/json",
            _ => "text/plain",
        };
        Ok(Some(Content { content_type: content_type.into(), bytes: text.clone().into(), shown: text }))
    }

    fn media_for(&self, value: &Value, params: &Object) -> Result<&Media> {
        if let Some((name, chosen)) = self.chooser.and_then(|name| Some((name, params.get(name)?.as_str()?))) {
            let media = self.media.iter().find(|media| media.content_type == chosen);
            return media.ok_or_else(|| Error::new("is not a media type that this operation takes").at(name));
        }
        let has_file = |fields: &Object| fields.values().flat_map(each).any(Upload::is);
        let holds_files = |media: &&Media| media.format == Format::Multipart && value.as_object().is_some_and(has_file);
        Ok(self.whole_media_for(value).or_else(|| self.media.iter().find(holds_files)).unwrap_or(&self.media[0]))
    }

    /// The media type that a list or a file calls for.
    fn whole_media_for(&self, value: &Value) -> Option<&Media> {
        self.media.iter().find(|media| match media.takes {
            Takes::Anything => false,
            Takes::List => value.as_array().is_some(),
            Takes::File => Upload::is(value),
        })
    }

    /// A body that is one file.
    fn file(&self, value: &Value) -> Result<Content> {
        let upload = Upload::read(value)?;
        let offered = self.media.iter().filter(|media| media.takes == Takes::File && media.format != Format::Multipart);
        let content_type = upload.type_among(offered.map(|media| &*media.content_type)).unwrap_or(BINARY).to_owned();
        // Read as a form, a file could override the method, or set fields that were never judged.
        if ["x-www-form-urlencoded", "multipart/"].iter().any(|kind| content_type.to_ascii_lowercase().contains(kind)) {
            return Err(Error::new("a file cannot be sent as a form").at("content_type"));
        }
        let shown = upload.shown(Object::new()).to_compact();
        Ok(Content { content_type, bytes: upload.bytes, shown })
    }

    /// Whether these parameters make a body out of fields.
    pub(super) fn has_fields(&self, params: &Object) -> bool {
        let Layout::Flat { names, .. } = &self.layout else { return false };
        match params.get("body").filter(|body| !body.is_null() && !names.iter().any(|name| name == "body")) {
            Some(body) => self.whole_media_for(body).is_none(),
            None => self.is_required || names.iter().any(|name| params.get(name).is_some()),
        }
    }

    /// Where the spec declares the field, overriding is how the operation works.
    fn overrides_method(&self, media: &Media, body: &Value) -> bool {
        let is_declared =
            matches!(&self.layout, Layout::Flat { names, .. } if names.iter().any(|name| name == METHOD_OVERRIDE));
        match (media.format, body) {
            (Format::Form, Value::String(text)) => {
                url::form_urlencoded::parse(text.as_bytes()).any(|(name, _)| name == METHOD_OVERRIDE)
            }
            _ => !is_declared && body.get(METHOD_OVERRIDE).is_some(),
        }
    }

    fn value(&self, params: &Object) -> Result<Option<Value>> {
        let Layout::Flat { names, needed, is_open } = &self.layout else {
            return Ok(params
                .get("body")
                .filter(|body| self.media[0].format == Format::Json || !body.is_null())
                .cloned());
        };
        let is_field = |name: &str| names.iter().any(|field| field == name);
        let mut fields: Vec<_> = params.iter().filter(|(name, _)| is_field(name)).collect();
        match params.get("body").filter(|_| !is_field("body")) {
            None | Some(Value::Null) => {}
            Some(whole) if self.whole_media_for(whole).is_some() => {
                return match fields.first() {
                    Some((name, _)) => Err(Error::new("cannot be given when body is the whole body").at(name)),
                    None => Ok(Some(whole.clone())),
                };
            }
            Some(_) if !is_open => return Err(Error::new("is not a kind of body that this operation takes").at("body")),
            // A grant's `args` caveat judges the declared names, which must not have a second way in.
            Some(Value::Object(more)) => match more.keys().find(|name| is_field(name)) {
                Some(name) => return Err(Error::new("give it beside body, not inside").at(name).at("body")),
                None => fields.extend(more.iter()),
            },
            Some(_) => return Err(Error::new("must be an object").at("body")),
        }
        if fields.is_empty() && !self.is_required {
            return Ok(None);
        }
        if let Some(name) = needed.iter().find(|name| params.get(name).is_none()) {
            return Err(Error::new("is required when any field of the body is given").at(name));
        }
        Ok(Some(fields.into_iter().map(|(name, value)| (name, value.clone())).collect::<Object>().into()))
    }
}

impl Media {
    fn form(&self, fields: &Object) -> Result<String> {
        let mut pairs = Vec::new();
        for (name, value) in fields.iter() {
            let by_default = if value.as_object().is_some() { Style::json() } else { Style::default_in(Place::Query) };
            let style = self.encodings.get(name).and_then(|encoding| encoding.style).unwrap_or(by_default);
            let is_other = |key: &str| key != name && self.encodings.contains_key(key);
            pairs.extend(super::own_pairs(style, name, value, is_other).map_err(|error| error.at(name))?);
        }
        Ok(join_pairs(&pairs, "&"))
    }
}

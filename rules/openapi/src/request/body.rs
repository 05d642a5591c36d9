//! Writing a request's body.

use std::collections::HashMap;
use std::fmt::Write as _;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};

use super::style::{Place, Style, each, plain};
use super::{digest, join_pairs};
use crate::upstream::METHOD_OVERRIDE;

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
    pub(crate) content_type: Option<String>,
    pub(crate) is_file: bool,
}

pub(crate) struct Body {
    pub(crate) format: Format,
    pub(crate) content_type: String,
    pub(crate) is_required: bool,
    pub(crate) layout: Layout,
    pub(crate) encodings: HashMap<String, Encoding>,
}

impl Body {
    /// The content type and the text, unless there is nothing to send.
    pub(super) fn write(&self, params: &Object) -> Result<Option<(String, String)>> {
        let Some(value) = self.value(params)? else { return Ok(None) };
        if self.overrides_method(&value) {
            return Err(Error::new("would make this another method than the one proposed")
                .at(METHOD_OVERRIDE)
                .at("body"));
        }
        let text = match (self.format, &value) {
            (Format::Json, _) => value.to_compact(),
            (Format::Text, _) | (Format::Form, Value::String(_)) => plain(&value),
            (Format::Form, Value::Object(fields)) => self.form(fields)?,
            (Format::Multipart, Value::Object(fields)) => return Ok(Some(self.multipart(fields))),
            _ => return Err(Error::new("must be an object of the form's fields").at("body")),
        };
        Ok(Some((self.content_type.clone(), text)))
    }

    /// Where the spec declares the field, overriding is how the operation works.
    fn overrides_method(&self, body: &Value) -> bool {
        let is_declared =
            matches!(&self.layout, Layout::Flat { names, .. } if names.iter().any(|name| name == METHOD_OVERRIDE));
        match (self.format, body) {
            (Format::Form, Value::String(text)) => {
                url::form_urlencoded::parse(text.as_bytes()).any(|(name, _)| name == METHOD_OVERRIDE)
            }
            _ => !is_declared && body.get(METHOD_OVERRIDE).is_some(),
        }
    }

    fn value(&self, params: &Object) -> Result<Option<Value>> {
        let Layout::Flat { names, needed, is_open } = &self.layout else {
            return Ok(params.get("body").filter(|body| self.format == Format::Json || !body.is_null()).cloned());
        };
        let is_field = |name: &str| names.iter().any(|field| field == name);
        let mut fields: Vec<_> = params.iter().filter(|(name, _)| is_field(name)).collect();
        match params.get("body").filter(|_| *is_open) {
            None | Some(Value::Null) => {}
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

    fn multipart(&self, fields: &Object) -> (String, String) {
        // No text can hold its own digest, and the same fields always give the same bytes.
        let boundary = format!("{:.32}", digest(&Value::from(fields.clone()).to_compact()));
        let mut text = String::new();
        let by_default = Encoding::default();
        for (name, value) in fields.iter() {
            let encoding = self.encodings.get(name).unwrap_or(&by_default);
            let name = name.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A");
            let file_name = if encoding.is_file { format!("; filename=\"{name}\"") } else { String::new() };
            let is_json = encoding.content_type.as_ref().is_some_and(|content_type| content_type.contains("json"));
            for part in if is_json { std::slice::from_ref(value) } else { each(value) } {
                let implied = if encoding.is_file {
                    Some("application/octet-stream")
                } else {
                    (!part.is_scalar()).then_some("application/json")
                };
                let _ = write!(text, "--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"{file_name}\r\n");
                if let Some(content_type) = encoding.content_type.as_deref().or(implied) {
                    let _ = write!(text, "Content-Type: {content_type}\r\n");
                }
                let _ = write!(text, "\r\n{}\r\n", plain(part));
            }
        }
        (format!("{}; boundary={boundary}", self.content_type), format!("{text}--{boundary}--\r\n"))
    }
}

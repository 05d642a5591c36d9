//! From a capability's parameters to one HTTP request.

mod body;
mod multipart;
mod path;
mod style;
mod upload;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
pub(crate) use body::{Body, Content, Encoding, Format, Layout, Media, Takes};
use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};
pub(crate) use path::Path;
use sha2::{Digest as _, Sha256};
pub(crate) use style::{Place, Style, encode, plain};
pub(crate) use upload::FILE_NOTE;
use url::{Position, Url};

use crate::http::authority;
use crate::upstream::Upstream;

const MAX_URL_BYTES: usize = 32 << 10;
const MAX_HEADER_BYTES: usize = 8 << 10;

/// All that is needed to make an operation's requests.
pub(crate) struct Template {
    pub(crate) method: &'static str,
    /// With no slash at its end.
    pub(crate) server: String,
    pub(crate) path: Path,
    pub(crate) params: Vec<Param>,
    pub(crate) body: Option<Body>,
    pub(crate) fixed_header: Option<(&'static str, &'static str)>,
    pub(crate) defaults: Vec<Fallback>,
    pub(crate) credentials: Vec<Credential>,
    /// The declared parameters that only the operator may set.
    pub(crate) withheld: Vec<(Place, String)>,
}

/// What is sent for a parameter that is left out.
pub(crate) struct Fallback {
    pub(crate) name: String,
    pub(crate) value: Value,
    pub(crate) is_field: bool,
    pub(crate) may_be_null: bool,
}

/// A parameter that holds a credential. The model is not told of it.
pub(crate) struct Credential {
    pub(crate) name: String,
    /// The word in the name of its variable.
    pub(crate) word: String,
    pub(crate) is_required: bool,
}

pub(crate) struct Param {
    /// What the model calls it.
    pub(crate) name: String,
    /// What the API calls it.
    pub(crate) wire: String,
    pub(crate) place: Place,
    pub(crate) style: Style,
    /// What the API takes it to be when it is left out.
    pub(crate) assumed: Option<String>,
    /// That a preset lets it hold slashes.
    pub(crate) spans_segments: bool,
}

/// The part of a request that its parameters make.
pub(crate) struct Draft {
    pub(crate) method: &'static str,
    pub(crate) url: Url,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Option<Content>,
}

impl Template {
    pub(crate) fn with_defaults(&self, params: &Value) -> Value {
        let Some(given) = params.as_object() else { return params.clone() };
        let has_fields = self.body.as_ref().is_some_and(|body| body.has_fields(given));
        let is_left_out = |default: &&Fallback| {
            given.get(&default.name).is_none_or(|value| value.is_null() && !default.may_be_null)
                && (has_fields || !default.is_field)
        };
        let defaults = self.defaults.iter().filter(is_left_out);
        defaults.fold(given.clone(), |all, default| all.with(&default.name, default.value.clone())).into()
    }

    pub(crate) fn draft(&self, params: &Value, upstream: &Upstream) -> Result<Draft> {
        let params = params.as_object().ok_or_else(|| Error::new("params must be an object"))?;
        let path = self.path.fill(|wire| {
            let param = self.params.iter().find(|param| param.place == Place::Path && param.wire == wire);
            let param = param.ok_or_else(|| Error::new("is not a parameter").at(wire))?;
            param.in_path(params.get(&param.name).unwrap_or(&Value::Null)).map_err(|error| error.at(&param.name))
        })?;

        let mut query = Vec::new();
        let mut cookies = Vec::new();
        let mut headers = Vec::new();
        for param in &self.params {
            let Some(value) = params.get(&param.name).filter(|value| !value.is_null()) else { continue };
            let is_other = |key: &str| {
                let is_sibling =
                    |other: &Param| other.place == param.place && other.wire == key && other.name != param.name;
                upstream.reserves(param.place, key) || self.params.iter().any(is_sibling)
            };
            let pairs = || own_pairs(param.style, &param.wire, value, is_other);
            let placed = match param.place {
                Place::Path => Ok(()),
                Place::Query => pairs().map(|pairs| query.extend(pairs)),
                Place::Cookie => pairs().map(|pairs| cookies.extend(pairs)),
                Place::Header => param.in_header(value).map(|text| headers.push((param.wire.clone(), text))),
            };
            placed.map_err(|error| error.at(&param.name))?;
        }
        if !cookies.is_empty() {
            headers.push(("Cookie".into(), join_pairs(&cookies, "; ")));
        }
        let body = self.body.as_ref().map(|body| body.write(params)).transpose()?.flatten();
        headers.extend(self.fixed_header.map(|(name, value)| (name.into(), value.into())));
        let content_type = body.as_ref().map(|body| body.content_type.clone());
        headers
            .extend(content_type.filter(|_| !upstream.sets("Content-Type")).map(|text| ("Content-Type".into(), text)));

        let mut url = Url::parse(&format!("{}{path}", self.server)).map_err(Error::new)?;
        add_query(&mut url, self.path.query.as_deref().unwrap_or_default());
        add_query(&mut url, &join_pairs(&query, "&"));
        if url.as_str().len() > MAX_URL_BYTES {
            return Err(Error::new(format_args!("the URL would be longer than {MAX_URL_BYTES} bytes")));
        }
        Ok(Draft { method: self.method, url, headers, body })
    }
}

impl Param {
    fn in_path(&self, value: &Value) -> Result<String> {
        let text = match value.as_str().filter(|_| self.spans_segments) {
            Some(text) => {
                text.split('/').filter(|segment| !segment.is_empty()).map(encode).collect::<Vec<_>>().join("/")
            }
            None => Some(self.style.in_path(&self.wire, value)?)
                .filter(|text| !text.is_empty())
                .ok_or_else(|| Error::new("must not be empty, for it is part of the path"))?,
        };
        path::check_segments(&text).map(|()| text)
    }

    fn in_header(&self, value: &Value) -> Result<String> {
        let text = self.style.in_header(value)?;
        if text.len() > MAX_HEADER_BYTES || !is_header_text(&text) {
            return Err(Error::new(format_args!(
                "is a header, so it must be one line of at most {MAX_HEADER_BYTES} ASCII characters"
            )));
        }
        Ok(text.trim().into())
    }
}

pub(crate) fn is_header_text(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'))
}

/// An exploded object's keys become names of their own, and so could pose as other parameters.
fn own_pairs(
    style: Style,
    name: &str,
    value: &Value,
    is_other: impl Fn(&str) -> bool,
) -> Result<Vec<(String, String)>> {
    let pairs = style.pairs(name, value)?;
    let mut taken = value.as_object().into_iter().flat_map(Object::keys).filter(|key| is_other(key));
    match taken.find(|key| pairs.iter().any(|(sent, _)| *sent == encode(key))) {
        Some(key) => Err(Error::new("is the name of another parameter").at(key)),
        None => Ok(pairs),
    }
}

fn join_pairs(pairs: &[(String, String)], separator: &str) -> String {
    pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(separator)
}

pub(crate) fn add_query(url: &mut Url, more: &str) {
    if !more.is_empty() {
        url.set_query(Some(&url.query().map_or_else(|| more.into(), |query| format!("{query}&{more}"))));
    }
}

fn digest(bytes: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(bytes))
}

impl Draft {
    /// Such as `POST /pets?notify=1`.
    pub(crate) fn line(&self) -> String {
        format!("{} {}", self.method, &self.url[Position::BeforePath..])
    }

    pub(crate) fn target(&self) -> String {
        format!("{}{}", authority(&self.url), self.url.path())
    }

    /// Its body, and the headers that the model set.
    pub(crate) fn details(&self) -> Option<String> {
        let notable =
            self.headers.iter().filter(|(name, value)| (&**name, &**value) != ("Content-Type", "application/json"));
        let headers: Object = notable.map(|(name, value)| (&**name, Value::from(&**value))).collect();
        let headers = (!headers.is_empty()).then(|| format!("headers {}", Value::from(headers)));
        let details: Vec<_> =
            headers.into_iter().chain(self.body.as_ref().map(|body| format!("body {}", body.shown))).collect();
        (!details.is_empty()).then(|| details.join(" · "))
    }

    /// A commit drafts the request again, perhaps after a restart with another spec, and must arrive at the same one.
    pub(crate) fn fingerprint(&self) -> Value {
        let headers: Value = self.headers.iter().map(|(name, value)| vec![&**name, &**value]).collect();
        let body = self.body.as_ref().map(|body| digest(&body.bytes));
        let parts: Vec<Value> = vec![self.method.into(), self.url.as_str().into(), headers, body.into()];
        digest(Value::from(parts).to_compact().as_bytes()).into()
    }
}

//! A file among the parameters: `{filename, base64}`, or `{filename, text}`.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};
use sha2::{Digest as _, Sha256};

use super::is_header_text;
use crate::text::{hex, shortened};

/// What a declaration says of one.
pub(crate) const FILE_NOTE: &str = "a file, as {filename, base64} or {filename, text}";
const KEYS: [&str; 4] = ["filename", "base64", "text", "content_type"];
const MAX_NAME_BYTES: usize = 255;
/// How much of a file's text a proposal shows.
const SHOWN_CHARS: usize = 1000;
/// The types that APIs check for. Any other can be given as `content_type`.
const BY_EXTENSION: [(&str, &str); 18] = [
    ("csv", "text/csv"),
    ("gif", "image/gif"),
    ("gz", "application/gzip"),
    ("html", "text/html"),
    ("jpeg", "image/jpeg"),
    ("jpg", "image/jpeg"),
    ("json", "application/json"),
    ("md", "text/markdown"),
    ("mp3", "audio/mpeg"),
    ("mp4", "video/mp4"),
    ("pdf", "application/pdf"),
    ("png", "image/png"),
    ("svg", "image/svg+xml"),
    ("txt", "text/plain"),
    ("wav", "audio/wav"),
    ("webp", "image/webp"),
    ("xml", "application/xml"),
    ("zip", "application/zip"),
];

pub(super) struct Upload {
    pub(super) filename: Option<String>,
    /// As it was given, or as its name implies.
    content_type: Option<String>,
    is_type_given: bool,
    pub(super) bytes: Vec<u8>,
}

impl Upload {
    /// Whether `value` can be nothing but a file.
    pub(super) fn is(value: &Value) -> bool {
        let has = |key| value.get(key).is_some();
        (has("base64") || has("filename") && has("text"))
            && value.as_object().is_some_and(|fields| fields.keys().all(|key| KEYS.contains(&key)))
    }

    /// A string is the text of a file that has no name.
    pub(super) fn read(value: &Value) -> Result<Self> {
        if let Some(text) = value.as_str() {
            return Ok(Self { filename: None, content_type: None, is_type_given: false, bytes: text.into() });
        }
        let misshapen = || Error::new(format_args!("must be {FILE_NOTE}"));
        let [filename, base64, text, given_type] = KEYS.map(|key| match value.get(key) {
            None | Some(Value::Null) => Ok(None),
            Some(other) => other.as_str().map(Some).ok_or_else(misshapen),
        });
        let bytes = match (base64?, text?) {
            (Some(base64), None) if Self::is(value) => decoded(base64)?,
            (None, Some(text)) if Self::is(value) => text.into(),
            _ => return Err(misshapen()),
        };
        let filename = filename?;
        let is_name = |name: &str| {
            name.len() <= MAX_NAME_BYTES
                && !matches!(name, "" | "." | "..")
                && !name.contains(|character: char| character.is_control() || matches!(character, '/' | '\\'))
        };
        if !filename.is_none_or(is_name) {
            return Err(Error::new("must be a file's name, without its folder").at("filename"));
        }
        let given_type = given_type?;
        if !given_type.is_none_or(|text| text.len() <= MAX_NAME_BYTES && text.contains('/') && is_header_text(text)) {
            return Err(Error::new("must be a media type, like image/png").at("content_type"));
        }
        let extension = filename.and_then(|name| name.rsplit_once('.')).map_or("", |(_, extension)| extension);
        let implied = BY_EXTENSION.iter().find(|(own, _)| own.eq_ignore_ascii_case(extension)).map(|(_, it)| *it);
        Ok(Self {
            filename: filename.map(Into::into),
            content_type: given_type.or(implied).map(Into::into),
            is_type_given: given_type.is_some(),
            bytes,
        })
    }

    /// Its media type, where the document lists those that it takes, perhaps as ranges like `image/*`.
    pub(super) fn type_among<'t>(&'t self, listed: impl Iterator<Item = &'t str> + Clone) -> Option<&'t str> {
        let admits = |own: &str| {
            listed.clone().any(|range| range.split_once('*').map_or(range == own, |(start, _)| own.starts_with(start)))
        };
        let own = self.content_type.as_deref();
        own.filter(|own| self.is_type_given || admits(own)).or(listed.clone().find(|it| !it.contains('*'))).or(own)
    }

    /// For a proposal. The digest stands for the bytes that are not shown.
    pub(super) fn shown(&self, mut labels: Object) -> Value {
        labels.insert("bytes", self.bytes.len());
        let text = str::from_utf8(&self.bytes).ok().filter(|text| !text.contains('\0'));
        match text.map(|text| (text, shortened(text, SHOWN_CHARS))) {
            Some((text, start)) if start == text => return labels.with("text", text).into(),
            Some((_, start)) => labels.insert("starts", start),
            None => {}
        }
        labels.with("sha256", hex(&Sha256::digest(&self.bytes))).into()
    }
}

/// In either alphabet, with or without padding and line breaks.
fn decoded(base64: &str) -> Result<Vec<u8>> {
    let joined = base64.split_ascii_whitespace().collect::<String>().replace('-', "+").replace('_', "/");
    STANDARD_NO_PAD.decode(joined.trim_end_matches('=')).map_err(|_| Error::new("is not base64").at("base64"))
}

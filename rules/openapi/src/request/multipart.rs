//! `multipart/form-data` bodies (RFC 7578).

use parley_protocol_core::Result;
use parley_protocol_core::json::{Object, Value};

use super::body::{BINARY, Content, Encoding, Media};
use super::digest;
use super::style::{each, plain};
use super::upload::Upload;

struct Writer {
    boundary: String,
    bytes: Vec<u8>,
}

pub(super) fn write(media: &Media, fields: &Object) -> Result<Content> {
    // Nothing can hold its own digest, and the same fields always give the same bytes.
    let boundary = format!("{:.32}", digest(Value::from(fields.clone()).to_compact().as_bytes()));
    let mut writer = Writer { boundary, bytes: Vec::new() };
    let by_default = Encoding::default();
    let mut shown = Vec::new();
    for (name, value) in fields.iter() {
        let encoding = media.encodings.get(name).unwrap_or(&by_default);
        shown.push((name, writer.field(name, value, encoding).map_err(|error| error.at(name))?));
    }
    let Writer { boundary, mut bytes } = writer;
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok(Content {
        content_type: format!("{}; boundary={boundary}", media.content_type),
        bytes,
        shown: Value::from(Object::from_iter(shown)).to_compact(),
    })
}

impl Writer {
    /// Writes a field's parts, and gives the field as a proposal shows it.
    fn field(&mut self, name: &str, value: &Value, encoding: &Encoding) -> Result<Value> {
        let is_file = |part: &Value| Upload::is(part) || encoding.is_file && !part.is_null();
        if each(value).iter().any(is_file) {
            let mut files =
                each(value).iter().map(|part| self.file(name, part, encoding)).collect::<Result<Vec<_>>>()?;
            return Ok(if value.as_array().is_some() { files.into() } else { files.remove(0) });
        }
        let listed = encoding.content_types.first().map(String::as_str).filter(|listed| !listed.contains('*'));
        let parts = match encoding.style.and_then(|style| style.leaves(name, value)).transpose()? {
            Some(leaves) => leaves,
            None if encoding.is_file => Vec::new(),
            None if listed.is_some_and(|listed| listed.contains("json")) => vec![(name.into(), value)],
            None => each(value).iter().map(|part| (name.into(), part)).collect(),
        };
        for (name, part) in parts {
            let content_type = listed.or((!part.is_scalar()).then_some("application/json"));
            self.part(&name, None, content_type, plain(part).as_bytes());
        }
        Ok(value.clone())
    }

    fn file(&mut self, name: &str, value: &Value, encoding: &Encoding) -> Result<Value> {
        let upload = Upload::read(value)?;
        let filename = upload.filename.as_deref().unwrap_or(name);
        let listed = encoding.content_types.iter().map(String::as_str);
        let content_type = upload.type_among(listed).unwrap_or(BINARY);
        self.part(name, Some(filename), Some(content_type), &upload.bytes);
        Ok(upload.shown(Object::new().with("filename", filename).with("content_type", content_type)))
    }

    fn part(&mut self, name: &str, filename: Option<&str>, content_type: Option<&str>, content: &[u8]) {
        let quoted =
            |text: &str| text.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A");
        let mut head = format!("--{}\r\nContent-Disposition: form-data; name=\"{}\"", self.boundary, quoted(name));
        head.extend(filename.map(|filename| format!("; filename=\"{}\"", quoted(filename))));
        head.extend(content_type.map(|content_type| format!("\r\nContent-Type: {content_type}")));
        self.bytes.extend([head.as_bytes(), b"\r\n\r\n", content, b"\r\n"].concat());
    }
}

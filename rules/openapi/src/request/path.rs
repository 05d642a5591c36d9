//! Path templates. Whatever values fill one, the request stays on the route that the template names.

use parley_protocol_core::{Error, Result};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

const NOT_IN_PATHS: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'|').add(b'}');

pub(crate) struct Path {
    parts: Vec<Part>,
    /// What follows a `?` in the template.
    pub(super) query: Option<String>,
}

enum Part {
    Literal(String),
    Variable(String),
}

impl Path {
    /// Some documents tell operations on one path apart by a fragment, which is not sent, or by a fixed query.
    pub(crate) fn parse(template: &str) -> Result<Self> {
        let template = template.split('#').next().unwrap_or_default().trim();
        let (path, query) = template.split_once('?').map_or((template, None), |(path, query)| (path, Some(query)));
        if query.is_some_and(|query| query.contains(['{', '}'])) {
            return Err(Error::new("its path has a variable in the query"));
        }
        check_segments(path)?;
        let literal = |text: &str| Part::Literal(utf8_percent_encode(text, NOT_IN_PATHS).to_string());
        let mut pieces = path.strip_prefix('/').unwrap_or(path).split('{');
        let mut parts = vec![literal("/"), literal(pieces.next().unwrap_or_default())];
        for piece in pieces {
            let (name, after) = piece.split_once('}').ok_or_else(|| Error::new("its path has a `{` with no `}`"))?;
            parts.extend([Part::Variable(name.into()), literal(after)]);
        }
        Ok(Self { parts, query: query.filter(|query| !query.is_empty()).map(Into::into) })
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| if let Part::Variable(name) = part { Some(&**name) } else { None })
    }

    /// `value_of` gives a variable's encoded text.
    pub(super) fn fill(&self, value_of: impl Fn(&str) -> Result<String>) -> Result<String> {
        let text = |part: &Part| match part {
            Part::Literal(text) => Ok(text.clone()),
            Part::Variable(name) => value_of(name),
        };
        let pieces: Vec<_> = self.parts.iter().map(text).collect::<Result<_>>()?;
        let mut path = pieces.concat();
        // An empty last value takes its slash with it: GitHub documents a trailing one as a 404.
        if matches!(&pieces[..], [.., value, end] if value.is_empty() && end.is_empty()) && path.len() > 1 {
            path.truncate(path.trim_end_matches('/').len());
        }
        check_segments(&path).map(|()| path)
    }
}

/// Some servers and proxies decode a path before they resolve it, so an encoded slash counts as one here.
pub(super) fn check_segments(encoded: &str) -> Result<()> {
    let decoded = percent_decode_str(encoded).decode_utf8_lossy();
    if decoded.split(['/', '\\']).any(|segment| matches!(segment.split(';').next(), Some("..")) || segment == ".") {
        return Err(Error::new("`.` and `..` cannot be part of a path"));
    }
    Ok(())
}

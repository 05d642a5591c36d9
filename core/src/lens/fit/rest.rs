//! What was cut, whole or in pieces.

use alloc::{string::String, vec, vec::Vec};

use serde::{Deserialize, Serialize};

use super::{MAX_REPLY_BYTES, MIN_KEPT_CHARS};
use crate::error::{Error, Result};
use crate::json::{Object, Value, compact_len};
use crate::lens::page::Page;

/// The end of an array or a string. Its JSON is `{"items": […]}` or `{"text": "…"}`.
///
/// A service that stores a long one can [`split`](Self::split) it, and read only the pieces that an `EXPAND` needs.
/// The JSON of each piece but the last also has `"beyond": {"remaining", "est"}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Rest {
    pub(super) held: Held,
    pub(super) beyond: Option<Amount>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Held {
    Items(Vec<Value>),
    Text(String),
}

/// A number of items or characters, and their tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Amount {
    pub(super) remaining: u32,
    pub(super) est: u32,
}

impl Rest {
    /// Its pieces in order, at least one. Each holds up to `max_bytes` of items or of text, but no less than one item
    /// or character.
    pub fn split(self, max_bytes: usize) -> Vec<Self> {
        let held: Vec<Held> = match self.held {
            Held::Items(items) => runs(items, max_bytes, |item| compact_len(item) + 1).map(Held::Items).collect(),
            Held::Text(text) => {
                runs(text.chars(), max_bytes, |character| character.len_utf8()).map(Held::Text).collect()
            }
        };
        let mut pieces = Vec::new();
        let mut beyond = self.beyond;
        for held in held.into_iter().rev() {
            let piece = Self { held, beyond };
            beyond = Some(piece.amount());
            pieces.push(piece);
        }
        pieces.reverse();
        pieces
    }

    /// Adds the piece that comes next. It is an error to mix items and text.
    pub fn append(&mut self, next: Self) -> Result<()> {
        match (&mut self.held, next.held) {
            (Held::Items(items), Held::Items(more)) => items.extend(more),
            (Held::Text(text), Held::Text(more)) => text.push_str(&more),
            _ => return Err(Error::new("items and text are not pieces of one value")),
        }
        self.beyond = next.beyond;
        Ok(())
    }

    /// Whether more pieces follow. Expanding a partial rest gives exactly one partial cut, which may hold nothing.
    pub fn is_partial(&self) -> bool {
        self.beyond.is_some()
    }

    /// Whether to [`append`](Self::append) the next piece before expanding: what it holds might not fill `budget`.
    pub fn needs_more(&self, budget: usize) -> bool {
        let might_fit = |bytes| bytes < MAX_REPLY_BYTES && self.held.measure().1 <= budget;
        self.is_partial()
            && match &self.held {
                Held::Items(items) => items.is_empty() || might_fit(items.iter().map(compact_len).sum()),
                Held::Text(text) => text.chars().nth(MIN_KEPT_CHARS).is_none() || might_fit(text.len()),
            }
    }

    /// What its `more` line says.
    pub(super) fn amount(&self) -> Amount {
        let beyond = self.beyond.unwrap_or_default();
        let (count, tokens) = self.held.measure();
        let tokens = if count == 0 { 0 } else { tokens };
        let add = |held: usize, beyond| u32::try_from(held).unwrap_or(u32::MAX).saturating_add(beyond);
        Amount { remaining: add(count, beyond.remaining), est: add(tokens, beyond.est) }
    }
}

impl Held {
    /// How many items or characters it has, and the tokens of an answer that shows them all.
    fn measure(&self) -> (usize, usize) {
        let mut page = Page::scratch();
        match self {
            Self::Items(items) => (items.len(), page.tokens(|page| page.array_entry("items", items, 0))),
            Self::Text(text) => (text.chars().count(), ["text", ":"].len() + page.tokens(|page| page.string(text))),
        }
    }

    /// The `data` of an answer that shows it all, and its one key.
    pub(super) fn into_data(self) -> (Object, &'static str) {
        let (key, value) = match self {
            Self::Items(items) => ("items", Value::Array(items)),
            Self::Text(text) => ("text", text.into()),
        };
        (Object::new().with(key, value), key)
    }
}

fn runs<T, Run: Default + Extend<T>>(
    parts: impl IntoIterator<Item = T>,
    max_bytes: usize,
    bytes_of: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Run> {
    let mut runs = vec![];
    let mut run = Run::default();
    let mut used = 0;
    for part in parts {
        let bytes = bytes_of(&part);
        if used > 0 && used + bytes > max_bytes {
            runs.push(core::mem::take(&mut run));
            used = 0;
        }
        used += bytes;
        run.extend([part]);
    }
    runs.into_iter().chain([run])
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    beyond: Option<Amount>,
}

impl From<Rest> for Stored {
    fn from(Rest { held, beyond }: Rest) -> Self {
        match held {
            Held::Items(items) => Self { items: Some(items), text: None, beyond },
            Held::Text(text) => Self { items: None, text: Some(text), beyond },
        }
    }
}

impl TryFrom<Stored> for Rest {
    type Error = &'static str;

    fn try_from(Stored { items, text, beyond }: Stored) -> Result<Self, Self::Error> {
        match (items, text) {
            (Some(items), None) => Ok(Self { held: Held::Items(items), beyond }),
            (None, Some(text)) => Ok(Self { held: Held::Text(text), beyond }),
            _ => Err("expected either items or text"),
        }
    }
}

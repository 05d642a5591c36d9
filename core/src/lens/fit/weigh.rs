//! What a value costs whole, and what it costs at least.
//!
//! Lens puts punctuation or white space between any two pieces, so their tokens add up. The pieces are measured by
//! rendering them. Only the punctuation is counted here, and it must match `lens::value`.

use alloc::{string::ToString, vec::Vec};

use super::MIN_KEPT_CHARS;
use super::size::Size;
use crate::json::{Object, Quoted, Value, compact_len};
use crate::lens::estimate::Counter;
use crate::lens::page::Page;
use crate::lens::printable;
use crate::lens::value::Layout;

pub(super) const QUOTES_AND_ELLIPSIS: Size = Size { tokens: 3, bytes: "\"…\"".len() };

/// Where a value stands, which decides how Lens writes it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Top,
    Entry,
    BehindDash,
    Row,
    InJson,
}

pub(super) struct Weight {
    pub(super) whole: Size,
    /// With the cheapest cuts made, and their `more` lines counted.
    pub(super) least: Size,
    pub(super) place: Place,
    /// The size of the value's path.
    pub(super) path: Size,
    /// Of an object's values, or of an array's items unless they are flat: those are many, and quick to weigh again.
    pub(super) parts: Vec<Weight>,
}

pub(super) struct Scale {
    pub(super) page: Page,
    handle: Size,
    /// How many bytes are worth one token, where a cut saves the one and costs the other.
    rate: u64,
}

impl Scale {
    pub(super) fn new(handle: Size, rate: u64) -> Self {
        Self { page: Page::scratch(), handle, rate }
    }

    pub(super) fn price(&self, size: Size) -> u64 {
        (size.tokens as u64).saturating_mul(self.rate).saturating_add(size.bytes as u64)
    }

    pub(super) fn cheaper(&self, first: Size, second: Size) -> Size {
        if self.price(second) < self.price(first) { second } else { first }
    }

    /// The `more` line of a cut that leaves at most `remaining` items or characters, of about `tokens`.
    pub(super) fn line(&self, path: Size, remaining: usize, tokens: usize) -> Size {
        const FIXED: Size = Size {
            tokens: ["…", "more", "at", "—", "EXPAND", "(", "~", "tokens", ")"].len(),
            bytes: r#","more":[{"handle":"","path":"","remaining":,"est":}]"#.len(),
        };
        FIXED + self.handle + path + Size::of_number(remaining) + Size::of_number(tokens)
    }

    pub(super) fn weigh(&mut self, value: &Value, place: Place, path: Size) -> Weight {
        let (whole, least, parts) = match value {
            Value::Object(object) => self.object(object, place, path),
            Value::Array(items) => self.array(items, place, path),
            _ => {
                let tokens = self
                    .page
                    .tokens(|page| if place == Place::InJson { page.print(value) } else { page.inline(value) });
                let whole = Size { tokens, bytes: compact_len(value) };
                (whole, value.as_str().map_or(whole, |text| self.least_of_text(text, path, whole)), Vec::new())
            }
        };
        Weight { whole, least, place, path, parts }
    }

    fn object(&mut self, object: &Object, place: Place, path: Size) -> (Size, Size, Vec<Weight>) {
        let count = object.len();
        let tokens = match place {
            _ if count == 0 => 2,
            // A colon for each entry, and an indent for each that starts a line.
            Place::Top => count,
            Place::Entry => 2 * count,
            Place::BehindDash => 2 * count - 1,
            Place::Row => count - 1,
            Place::InJson => 2 * count + 1,
        };
        let mut frame = Size { tokens, bytes: (2 * count + 1).max(2) };
        let mut parts = Vec::with_capacity(count);
        for (key, value) in object.iter() {
            let tokens = match place {
                Place::Row => 0,
                Place::InJson => self.page.tokens(|page| page.print(Quoted(key))),
                _ => self.page.tokens(|page| page.string(key)),
            };
            frame += Size { tokens, bytes: compact_len(&key.into()) };
            let path = if may_be_cut(value) { path + Size::marks(1) + Size::of_text(key) } else { path };
            parts.push(self.weigh(value, if place == Place::InJson { place } else { Place::Entry }, path));
        }
        let whole = parts.iter().map(|part| part.whole).sum();
        let least = parts.iter().map(|part| part.least).sum();
        (frame + whole, frame + least, parts)
    }

    /// No cut inside an array is cheaper than emptying it, so many cuttable places never force many lines.
    fn array(&mut self, items: &[Value], place: Place, path: Size) -> (Size, Size, Vec<Weight>) {
        let frame = self.frame(items, place);
        let mut whole = frame.around(items.len());
        let mut parts = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let part = self.item(item, index, &frame, path);
            whole += part.whole;
            if !frame.is_flat() {
                parts.push(part);
            }
        }
        let emptied = self.frame(&[], place).around(0) + self.line(path, items.len(), whole.tokens);
        (whole, self.cheaper(whole, emptied), parts)
    }

    pub(super) fn item(&mut self, item: &Value, index: usize, frame: &Frame, array_path: Size) -> Weight {
        let place = match frame.layout {
            Some(Layout::Line) => Place::Entry,
            Some(Layout::Table) => Place::Row,
            Some(Layout::List) => Place::BehindDash,
            None => Place::InJson,
        };
        self.weigh(item, place, array_path + Size::marks(1) + Size::of_number(index))
    }

    pub(super) fn frame(&mut self, items: &[Value], place: Place) -> Frame {
        let layout = match place {
            Place::Top | Place::Entry => Some(Layout::of(items)),
            Place::BehindDash if items.iter().all(Value::is_scalar) => Some(Layout::Line),
            _ => None,
        };
        let key = if place == Place::Top { ["items", ":"].len() } else { 0 };
        let columns = if layout == Some(Layout::Table) { self.page.tokens(|page| page.columns(items)) } else { 0 };
        Frame { layout, heading: key + columns }
    }

    pub(super) fn least_of_text(&self, text: &str, path: Size, whole: Size) -> Size {
        if text.len() <= MIN_KEPT_CHARS {
            return whole;
        }
        self.beginnings(text, path, whole).next().map_or(whole, |(_, shortest)| self.cheaper(whole, shortest))
    }

    /// Each way to cut `text`, shortest first: the bytes kept, and the size with the `…` and the `more` line.
    pub(super) fn beginnings<'a>(
        &self,
        text: &'a str,
        path: Size,
        whole: Size,
    ) -> impl Iterator<Item = (usize, Size)> + use<'a> {
        let remaining = text.chars().count().saturating_sub(MIN_KEPT_CHARS);
        let fixed = QUOTES_AND_ELLIPSIS + self.line(path, remaining, whole.tokens);
        let mut counter = Counter::default();
        let mut bytes = 0;
        let sizes = text.char_indices().map(move |(end, character)| {
            let before = fixed + Size { tokens: counter.tokens, bytes };
            let mut buffer = [0; 4];
            let plain = &*character.encode_utf8(&mut buffer);
            let quoted = &mut None;
            let spelled = match character {
                '"' | '\\' | ..' ' => {
                    let quoted = quoted.insert(Quoted(plain).to_string());
                    quoted.get(1..quoted.len() - 1).unwrap_or_default()
                }
                _ => plain,
            };
            counter.add(&printable(spelled));
            bytes += spelled.len();
            (end, before)
        });
        sizes.skip(MIN_KEPT_CHARS)
    }
}

fn may_be_cut(value: &Value) -> bool {
    !value.is_scalar() || value.as_str().is_some_and(|text| text.len() > MIN_KEPT_CHARS)
}

/// What Lens writes around the items of an array.
pub(super) struct Frame {
    /// `None` for compact JSON.
    layout: Option<Layout>,
    heading: usize,
}

impl Frame {
    pub(super) fn is_flat(&self) -> bool {
        matches!(self.layout, Some(Layout::Line | Layout::Table))
    }

    pub(super) fn around(&self, count: usize) -> Size {
        let commas = count.saturating_sub(1);
        let between = match self.layout {
            Some(Layout::Line) | None => commas,
            // An indent for each row, and for each item of a list a dash too.
            Some(Layout::Table) => Size::of_number(count).tokens + count,
            Some(Layout::List) => Size::of_number(count).tokens + 2 * count,
        };
        Size::marks(2) + Size { tokens: self.heading + between, bytes: commas }
    }
}

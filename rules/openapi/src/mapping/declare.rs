//! From schemas to Parley's short notation for parameters, which the service then enforces.

use parley_protocol_core::Result;
use parley_protocol_core::json::{Object, Value};

use super::inputs::Input;
use super::schema::{Types, View};
use crate::spec::Reader;
use crate::text::{first_sentence, shortened};

const MAX_CHOICES: usize = 20;
const MAX_CHOICE_BYTES: usize = 64;
const MAX_NESTED_FIELDS: usize = 20;
/// How many nested fields one operation declares, in all.
const NESTED_FIELDS_IN_ALL: usize = 100;
const ABOUT_CHARS: usize = 80;

/// How much a declaration says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Types, and one level of objects. The rest can be asked for.
    Terse,
    /// Short descriptions too, and three levels.
    Full,
}

pub(crate) fn declare<'a>(reader: &Reader<'a>, inputs: &[Input<'a>], detail: Detail) -> Result<Object> {
    let mut declarer = Declarer { reader, detail, room: NESTED_FIELDS_IN_ALL, within: Vec::new() };
    let declare = |input: &Input<'a>| {
        let about =
            if detail == Detail::Full { first_sentence(input.description(), ABOUT_CHARS) } else { String::new() };
        let shape = declarer.shape(&input.view, input.is_needed).map_err(|error| error.at(&input.name))?;
        Ok((key(&input.name, input.is_needed), shape.noted(&input.note).noted(&about).into_value()))
    };
    inputs.iter().map(declare).collect()
}

fn key(name: &str, is_required: bool) -> String {
    if is_required { name.into() } else { format!("{name}?") }
}

enum Shape {
    /// A type's name, and a note.
    Named(String, String),
    Nested(Value),
}

impl Shape {
    fn named(name: &str) -> Self {
        Self::Named(name.into(), String::new())
    }

    fn noted(self, more: &str) -> Self {
        match self {
            Self::Named(name, note) if note.is_empty() => Self::Named(name, more.into()),
            Self::Named(name, note) if !more.is_empty() => Self::Named(name, format!("{note}; {more}")),
            other => other,
        }
    }

    fn list(self) -> Self {
        match self {
            Self::Named(name, note) if !name.ends_with("[]") => Self::Named(name + "[]", note),
            other => Self::Nested(vec![other.into_value()].into()),
        }
    }

    fn into_value(self) -> Value {
        match self {
            Self::Named(name, note) if note.is_empty() => name.into(),
            Self::Named(name, note) => format!("{name} — {note}").into(),
            Self::Nested(value) => value,
        }
    }
}

struct Declarer<'r, 'a> {
    reader: &'r Reader<'a>,
    detail: Detail,
    room: usize,
    /// The objects and lists that are being declared, outermost first. A list has no identity.
    within: Vec<Vec<*const Value>>,
}

impl<'a> Declarer<'_, 'a> {
    fn shape(&mut self, view: &View<'a>, is_required: bool) -> Result<Shape> {
        let any =
            || Shape::named("any").noted(&if view.types == Types::ANY { String::new() } else { view.types.words() });
        // The notation admits null only for what is optional.
        let types = if is_required { view.types } else { view.types.without_null() };
        let format = view.keyword("format").and_then(Value::as_str);
        let choices = view.choices.as_deref().filter(|choices| choices.len() <= MAX_CHOICES).and_then(words);
        self.reader.spend(choices.as_ref().map_or(0, |choices| choices.len() * 4))?;
        let one_of = choices.as_ref().map(|choices| format!("one of {}", choices.join(", "))).unwrap_or_default();
        Ok(match (types, choices, format) {
            (Types::STRING, Some(choices), _) if choices.len() == 1 => Shape::named(&format!("{}|", choices[0])),
            (Types::STRING, Some(choices), _) => Shape::named(&choices.join("|")),
            (Types::STRING, _, Some("date")) => Shape::named("date"),
            // Parley's `datetime` may lack seconds, which APIs need, and must have an offset, which some refuse.
            (Types::STRING, _, Some("date-time")) => Shape::named("string").noted("RFC 3339 time"),
            (Types::STRING, ..) => Shape::named("string"),
            (Types::INT, ..) => Shape::named("int").noted(&one_of),
            (Types::NUMBER, ..) => Shape::named("number").noted(&one_of),
            (Types::BOOL, ..) => Shape::named("bool"),
            (Types::ARRAY, ..) if self.within.len() < 8 => {
                let items = view.items.view(self.reader)?;
                self.inside(Vec::new(), |declarer| declarer.shape(&items, true))?.list()
            }
            (Types::OBJECT, ..) => self.object(view)?,
            _ => any().noted(&one_of),
        })
    }

    fn object(&mut self, view: &View<'a>) -> Result<Shape> {
        let identity = view.identity();
        let count = view.fields.len();
        let depth = self.within.iter().filter(|outer| !outer.is_empty()).count();
        let fits = depth < if self.detail == Detail::Full { 3 } else { 1 } && count <= MAX_NESTED_FIELDS.min(self.room);
        let is_sayable = !view.is_open && view.fields.iter().all(|(name, _)| !name.ends_with('?'));
        if !fits || !is_sayable || self.within.contains(&identity) {
            let names: Vec<_> = view.fields.iter().take(MAX_NESTED_FIELDS + 1).map(|(name, _)| *name).collect();
            return Ok(Shape::named("any").noted(&match self.detail {
                Detail::Full if count > 0 => format!("object with {}", shortened(&names.join(", "), 200)),
                _ => "object".into(),
            }));
        }
        self.room -= count;
        self.inside(identity, |declarer| {
            let mut fields = Vec::new();
            for (name, schema) in &view.fields {
                let field = schema.view(declarer.reader).map_err(|error| error.at(name))?;
                if !field.is_read_only() {
                    let is_required = view.required.contains(name);
                    let shape = declarer.shape(&field, is_required).map_err(|error| error.at(name))?;
                    fields.push((key(name, is_required), shape.into_value()));
                }
            }
            Ok(Shape::Nested(Object::from_iter(fields).into()))
        })
    }

    fn inside(&mut self, identity: Vec<*const Value>, work: impl FnOnce(&mut Self) -> Result<Shape>) -> Result<Shape> {
        self.within.push(identity);
        let shape = work(self);
        self.within.pop();
        shape
    }
}

/// The choices as words, if the notation can hold every one exactly.
fn words(choices: &[&Value]) -> Option<Vec<String>> {
    let mut words = Vec::new();
    for choice in choices.iter().filter(|choice| !choice.is_null()) {
        let word = match choice {
            Value::String(text) if text.len() <= MAX_CHOICE_BYTES => text.to_string(),
            // YAML reads an unquoted `2` as a number. It reads `1.10` as one too, and then the spelling is lost.
            Value::Number(number) if number.is_whole() => number.to_string(),
            Value::Bool(flag) => flag.to_string(),
            _ => return None,
        };
        if word.is_empty() || word.trim() != word || word.contains(['|', '—']) || word.ends_with("[]") {
            return None;
        }
        if !words.contains(&word) {
            words.push(word);
        }
    }
    (!words.is_empty()).then_some(words)
}

//! All that the document says of an operation's parameters, as a table that a budget can cut and `EXPAND` continue.

use parley_protocol_core::Result;
use parley_protocol_core::json::{Object, Value};

use super::inputs::Input;
use super::schema::{Types, View};
use crate::spec::Reader;
use crate::text::prose;

const MAX_DEPTH: usize = 16;
const MAX_ROWS: usize = 2000;
const MAX_ABOUT_CHARS: usize = 4000;
const CONSTRAINTS: [&str; 14] = [
    "format",
    "default",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "deprecated",
];

/// A row for each parameter, and for each field inside one, named like `labels[].color`.
pub(crate) fn describe<'a>(reader: &Reader<'a>, inputs: &[Input<'a>]) -> Vec<Value> {
    let mut table = Table { reader, rows: Vec::new(), within: Vec::new() };
    for input in inputs {
        let note = if input.note.starts_with("default ") { "" } else { &input.note };
        table.row(&input.name, &input.view, input.is_needed, [note, input.description()]);
    }
    table.rows
}

struct Table<'r, 'a> {
    reader: &'r Reader<'a>,
    rows: Vec<Value>,
    /// The enclosing values' identities and names.
    within: Vec<(Vec<*const Value>, String)>,
}

impl<'a> Table<'_, 'a> {
    fn row(&mut self, name: &str, view: &View<'a>, is_required: bool, about: [&str; 2]) {
        let mut notes = Vec::from(about.map(|text| prose(text, MAX_ABOUT_CHARS)));
        if let Some(choices) = &view.choices {
            notes.push(format!("one of {}", choices.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")));
        }
        notes.extend(CONSTRAINTS.into_iter().filter_map(|key| Some(format!("{key} {}", view.keyword(key)?))));

        let place = self.rows.len();
        self.rows.push(Value::Null);
        let identity = view.identity();
        match self.within.iter().find(|(outer, _)| !outer.is_empty() && *outer == identity) {
            Some((_, outer)) => notes.push(format!("has the fields of {outer}")),
            None if self.within.len() == MAX_DEPTH || place >= MAX_ROWS => {
                notes.push("its parts are not listed".into())
            }
            None => {
                self.within.push((identity, name.into()));
                notes
                    .extend(self.parts(name, view).err().map(|error| format!("not all its parts are listed: {error}")));
                self.within.pop();
            }
        }
        notes.retain(|note| !note.is_empty());
        let about = notes.join("; ");
        let _ = self.reader.spend(about.len() / 64);
        let row = Object::new().with("name", name).with("type", view.types.words());
        self.rows[place] = row.with("required", is_required).with("about", about).into();
    }

    fn parts(&mut self, name: &str, view: &View<'a>) -> Result<()> {
        for (field, schema) in &view.fields {
            let mut inner = schema.view(self.reader)?;
            inner.add_subtypes(self.reader, |_| true);
            if !inner.is_read_only() {
                let about = [&view.subtypes_by(field).unwrap_or_default(), inner.description()];
                self.row(&format!("{name}.{field}"), &inner, view.required.contains(field), about);
            }
        }
        let mut items = view.items.view(self.reader)?;
        items.add_subtypes(self.reader, |_| true);
        if items.types != Types::ANY {
            self.row(&format!("{name}[]"), &items, false, ["", items.description()]);
        }
        Ok(())
    }
}

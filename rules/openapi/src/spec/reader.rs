//! Walking the documents: following `$ref`s, and counting the work, since a small file can stand for a huge one.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::ptr;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{Document, Documents};
use crate::http::shown;
use crate::text::excerpt;

const MAX_CHAIN: usize = 32;
/// How many keys and items may be looked at for one operation, and for all together.
const STEPS_PER_OPERATION: usize = 100_000;
const STEPS_IN_ALL: usize = 10_000_000;
/// Up to this many keys, a scan is quicker than an index.
const SMALL_OBJECT: usize = 16;

/// A value, and the document against which its `$ref`s resolve.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(super) document: usize,
    pub(crate) value: &'a Value,
}

impl<'a> Node<'a> {
    /// A null counts as absent: in YAML it is a key with nothing after it.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| Self { value, ..self })
    }

    pub(crate) fn text(self, key: &str) -> Option<&'a str> {
        self.value.get(key)?.as_str()
    }

    pub(crate) fn flag(self, key: &str) -> Option<bool> {
        match self.value.get(key)? {
            Value::Bool(flag) => Some(*flag),
            other => other.as_str()?.parse().ok(),
        }
    }

    pub(crate) fn items(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.value
            .get(key)
            .and_then(Value::as_array)
            .unwrap_or_default()
            .iter()
            .map(move |value| Self { value, ..self })
    }

    pub(crate) fn entries(self, key: &str) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let entries = self.value.get(key).and_then(Value::as_object).into_iter().flat_map(Object::iter);
        entries.map(move |(name, value)| (name, Self { value, ..self }))
    }

    pub(crate) fn is(self, other: Self) -> bool {
        ptr::eq(self.value, other.value)
    }
}

pub(crate) struct Reader<'a> {
    documents: &'a Documents,
    indexes: RefCell<HashMap<*const Object, HashMap<&'a str, &'a Value>>>,
    /// For each schema, the named ones that include it with `allOf`.
    heirs: OnceCell<HashMap<*const Value, Vec<Node<'a>>>>,
    steps: Cell<usize>,
    /// The count of steps at which the present operation is given up.
    limit: Cell<usize>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(documents: &'a Documents) -> Self {
        Self {
            documents,
            indexes: RefCell::default(),
            heirs: OnceCell::new(),
            steps: 0.into(),
            limit: STEPS_IN_ALL.into(),
        }
    }

    pub(crate) fn document(&self) -> &'a Document {
        &self.documents.list[0]
    }

    pub(crate) fn root(&self) -> Node<'a> {
        Node { document: 0, value: &self.document().value }
    }

    /// A field of the root, which may be asked for once for each operation.
    pub(crate) fn root_field(&self, key: &str) -> Option<Node<'a>> {
        self.child(self.root().value, key).map(|value| Node { document: 0, value })
    }

    pub(crate) fn is_swagger(&self) -> bool {
        self.root_field("swagger").is_some()
    }

    /// Gives the next operation its share of steps.
    pub(crate) fn start_operation(&self) -> Result<()> {
        if self.steps.get() > STEPS_IN_ALL {
            return Err(self.document().fault(format_args!("its `$ref`s expand to more than {STEPS_IN_ALL} values")));
        }
        self.limit.set(self.steps.get() + STEPS_PER_OPERATION);
        Ok(())
    }

    pub(crate) fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get() + steps);
        if self.steps.get() > self.limit.get() {
            return Err(Error::new(format_args!("it expands to more than {STEPS_PER_OPERATION} values")));
        }
        Ok(())
    }

    /// Pays for looking up a node's keys, and for going through its text, lists and maps.
    pub(crate) fn visit(&self, node: Node<'a>) -> Result<Node<'a>> {
        let size = |value: &Value| match value {
            Value::Array(items) => 1 + items.len(),
            Value::Object(object) => 1 + object.len(),
            Value::String(text) => 1 + text.len() / 256,
            _ => 1,
        };
        self.spend(1 + node.value.as_object().map_or(0, |object| object.values().map(size).sum()))?;
        Ok(node)
    }

    /// The node itself, or the end of its chain of `$ref`s.
    pub(crate) fn resolve(&self, start: Node<'a>) -> Result<Node<'a>> {
        let mut node = start;
        for _ in 0..MAX_CHAIN {
            let Some(reference) = self.visit(node)?.text("$ref") else { return Ok(node) };
            node = self.follow(node.document, reference)?;
        }
        let reference = start.text("$ref").unwrap_or_default();
        Err(self.broken(start.document, reference, "leads round a loop of `$ref`s"))
    }

    /// The schema that a value of a discriminator's `mapping` stands for.
    pub(crate) fn schema_named(&self, target: Node<'a>) -> Option<Node<'a>> {
        let node = match target.value.as_str()? {
            reference if is_reference(reference) => self.follow(target.document, reference).ok()?,
            name => Node { document: 0, value: self.child(self.named_schemas()?.value, name)? },
        };
        self.resolve(node).ok()
    }

    pub(crate) fn heirs(&self, parent: Node<'a>, at_most: usize) -> Vec<Node<'a>> {
        let index = self.heirs.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            let named = self.named_schemas().and_then(|named| named.value.as_object());
            for heir in named.into_iter().flat_map(Object::values).map(|value| Node { document: 0, value }) {
                for parent in heir.items("allOf").filter_map(|part| self.follow(0, part.text("$ref")?).ok()) {
                    index.entry(&raw const *parent.value).or_default().push(heir);
                }
            }
            index
        });
        index.get(&(&raw const *parent.value)).into_iter().flatten().take(at_most).copied().collect()
    }

    fn named_schemas(&self) -> Option<Node<'a>> {
        self.root_field("definitions").or_else(|| self.root_field("components")?.get("schemas"))
    }

    pub(super) fn follow(&self, from: usize, reference: &str) -> Result<Node<'a>> {
        let document = match self.elsewhere(from, reference)? {
            None => from,
            Some(url) => match self.documents.by_url.get(&url) {
                Some(Ok(document)) => *document,
                Some(Err(error)) => return Err(self.broken(from, reference, &format!("cannot be followed: {error}"))),
                None => return Err(self.broken(from, reference, "names a document that was not loaded")),
            },
        };
        let pointer =
            percent_decode_str(reference.split_once('#').map_or("", |(_, pointer)| pointer)).decode_utf8_lossy();
        let mut steps = pointer.split('/');
        if steps.next() != Some("") {
            return Err(self.broken(from, reference, "is not a JSON pointer, which starts with `#/`"));
        }
        let step = |value, step: &str| match step.contains('~') {
            true => self.child(value, &step.replace("~1", "/").replace("~0", "~")),
            false => self.child(value, step),
        };
        let value = steps.try_fold(&self.documents.list[document].value, step);
        value.map(|value| Node { document, value }).ok_or_else(|| self.broken(from, reference, "points at nothing"))
    }

    /// The other document that a reference names, if it names one.
    pub(super) fn elsewhere(&self, from: usize, reference: &str) -> Result<Option<Url>> {
        let file = reference.split('#').next().unwrap_or_default();
        if file.is_empty() {
            return Ok(None);
        }
        let document = &self.documents.list[from];
        match document.url.join(file) {
            Ok(url) if url.scheme() == "file" && document.is_remote() => {
                Err(self.broken(from, reference, "names a local file, which a remote document may not"))
            }
            Ok(url) => Ok(Some(url)),
            Err(_) => Err(self.broken(from, reference, "names a document that cannot be found from here")),
        }
    }

    fn child(&self, parent: &'a Value, key: &str) -> Option<&'a Value> {
        match parent {
            Value::Object(object) if object.len() > SMALL_OBJECT => {
                self.indexes.borrow_mut().entry(object).or_insert_with(|| object.iter().collect()).get(key).copied()
            }
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => parent.get(key),
        }
    }

    fn broken(&self, from: usize, reference: &str, problem: &str) -> Error {
        let place = if from == 0 { String::new() } else { format!(" in {}", shown(&self.documents.list[from].url)) };
        Error::new(format_args!("the $ref \"{}\"{place} {problem}", excerpt(reference)))
    }
}

/// Whether a value of a discriminator's `mapping` is a reference, and not a schema's name.
pub(super) fn is_reference(target: &str) -> bool {
    target.contains(['#', '/']) || [".json", ".yaml", ".yml"].iter().any(|ending| target.ends_with(ending))
}

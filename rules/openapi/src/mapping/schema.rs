//! One level of a JSON Schema, with its `$ref`, `allOf`, `oneOf` and `anyOf` merged.
//!
//! A merged view admits everything that the schema does, and perhaps more. The API has the last word.

use std::collections::{HashMap, HashSet};

use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Result};

use crate::spec::{Node, Reader};

const MAX_COMPOSITION_DEPTH: usize = 32;
const MAX_NAME_BYTES: usize = 256;

/// A set of JSON types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub(crate) const STRING: Self = Self(1);
    pub(crate) const INT: Self = Self(2);
    pub(crate) const NUMBER: Self = Self(2 | 4);
    pub(crate) const BOOL: Self = Self(8);
    pub(crate) const ARRAY: Self = Self(16);
    pub(crate) const OBJECT: Self = Self(32);
    pub(crate) const NULL: Self = Self(64);
    pub(crate) const ANY: Self = Self(127);

    fn named(name: &Value) -> Self {
        match name.as_str() {
            Some("string" | "file") => Self::STRING,
            Some("integer") => Self::INT,
            Some("number") => Self::NUMBER,
            Some("boolean") => Self::BOOL,
            Some("array") => Self::ARRAY,
            Some("object") => Self::OBJECT,
            Some("null") => Self::NULL,
            None if name.is_null() => Self::NULL,
            _ => Self::ANY,
        }
    }

    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOL,
            Value::Number(number) if number.is_whole() => Self::INT,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(crate) fn without_null(self) -> Self {
        Self(self.0 & !Self::NULL.0)
    }

    /// Such as `string or null`.
    pub(crate) fn words(self) -> String {
        let number = if self.has(Self::NUMBER) { "number" } else { "int" };
        let names = [
            (Self::STRING, "string"),
            (Self::INT, number),
            (Self::BOOL, "bool"),
            (Self::ARRAY, "list"),
            (Self::OBJECT, "object"),
            (Self::NULL, "null"),
        ];
        let names: Vec<_> = names.into_iter().filter(|(types, _)| self.has(*types)).map(|(_, name)| name).collect();
        if self == Self::ANY { "any".into() } else { names.join(" or ") }
    }
}

/// A schema that has not been looked into yet.
#[derive(Clone, Default)]
pub(crate) enum Schema<'a> {
    #[default]
    Anything,
    At(Node<'a>),
    AllOf(Vec<Self>),
    AnyOf(Vec<Self>),
}

impl<'a> From<Option<Node<'a>>> for Schema<'a> {
    fn from(node: Option<Node<'a>>) -> Self {
        node.map_or(Self::Anything, Self::At)
    }
}

pub(crate) struct View<'a> {
    pub(crate) types: Types,
    /// The values of its `enum` or `const`.
    pub(crate) choices: Option<Vec<&'a Value>>,
    pub(crate) fields: Vec<(&'a str, Schema<'a>)>,
    pub(crate) required: HashSet<&'a str>,
    /// That it says it takes fields which it does not name.
    pub(crate) is_open: bool,
    pub(crate) items: Schema<'a>,
    /// The schema objects that it was merged from, outermost first.
    sources: Vec<Node<'a>>,
    /// Those of them that hold for every value, which the branches of a union do not.
    pub(super) certain: Vec<Node<'a>>,
}

impl<'a> Schema<'a> {
    pub(crate) fn view(&self, reader: &Reader<'a>) -> Result<View<'a>> {
        let mut view = self.merged(reader, &mut Vec::new())?;
        let named: HashSet<_> = view.fields.iter().map(|(name, _)| *name).collect();
        let discriminator = view.keyword("discriminator").and_then(|it| it.get("propertyName")?.as_str());
        let mentioned = view.required.iter().copied().chain(discriminator.filter(|name| check_name(name).is_ok()));
        let mut unnamed: Vec<_> = mentioned.filter(|name| !named.contains(name)).collect();
        unnamed.sort_unstable();
        unnamed.dedup();
        view.is_open |= named.is_empty();
        view.fields.extend(unnamed.into_iter().map(|name| (name, Self::Anything)));
        if view.types == Types::ANY && !view.fields.is_empty() {
            view.types = Types::OBJECT;
        }
        Ok(view)
    }

    fn merged(&self, reader: &Reader<'a>, within: &mut Vec<Node<'a>>) -> Result<View<'a>> {
        let mut views =
            |parts: &[Self]| parts.iter().map(|part| part.merged(reader, within)).collect::<Result<Vec<_>>>();
        match self {
            Self::Anything => Ok(View::anything()),
            Self::AllOf(parts) => views(parts).map(View::all_of),
            Self::AnyOf(parts) => views(parts).map(View::any_of),
            // A parent that lists its children, each of which includes the parent, adds nothing the second time.
            Self::At(node) if within.iter().any(|outer| outer.is(*node)) => Ok(View::anything()),
            Self::At(_) if within.len() > MAX_COMPOSITION_DEPTH => {
                Err(Error::new(format_args!("schemas are composed more than {MAX_COMPOSITION_DEPTH} deep")))
            }
            Self::At(node) => {
                within.push(*node);
                let view = Self::composed(reader, reader.visit(*node)?, within);
                within.pop();
                view
            }
        }
    }

    fn composed(reader: &Reader<'a>, node: Node<'a>, within: &mut Vec<Node<'a>>) -> Result<View<'a>> {
        let referenced = node.text("$ref").map(|_| reader.resolve(node)).transpose()?;
        let unions = ["oneOf", "anyOf"].map(|key| node.items(key).map(Self::At).collect::<Vec<_>>());
        let unions = unions.into_iter().filter(|branches| !branches.is_empty()).map(Self::AnyOf);
        let mut views = vec![View::own(node)?];
        for part in referenced.into_iter().chain(node.items("allOf")).map(Self::At).chain(unions) {
            views.push(part.merged(reader, within)?);
        }
        let mut view = View::all_of(views);
        if node.flag("nullable").or(node.flag("x-nullable")) == Some(true) {
            view.types = view.types.or(Types::NULL);
        }
        Ok(view)
    }

    fn joined(mut parts: Vec<Self>, join: fn(Vec<Self>) -> Self) -> Self {
        if parts.len() > 1 { join(parts) } else { parts.pop().unwrap_or_default() }
    }
}

impl<'a> View<'a> {
    /// A keyword that holds for every value, such as `format` or `default`.
    pub(crate) fn keyword(&self, key: &str) -> Option<&'a Value> {
        self.certain.iter().find_map(|node| Some(node.get(key)?.value))
    }

    pub(crate) fn description(&self) -> &'a str {
        self.sources.iter().find_map(|node| node.text("description")).unwrap_or_default()
    }

    /// The API sets such a field, and a request leaves it out.
    pub(crate) fn is_read_only(&self) -> bool {
        self.keyword("readOnly") == Some(&Value::Bool(true))
    }

    pub(crate) fn is_file(&self) -> bool {
        let says = |key, word| self.keyword(key).and_then(Value::as_str) == Some(word);
        says("format", "binary") || says("type", "file") || self.keyword("contentMediaType").is_some()
    }

    /// What tells this object's schema from others, to notice one that holds itself.
    pub(crate) fn identity(&self) -> Vec<*const Value> {
        self.sources.iter().filter_map(|node| Some(&raw const *node.get("properties")?.value)).collect()
    }

    /// Any value of these types.
    pub(super) fn of(types: Types) -> Self {
        Self { types, is_open: true, ..Self::anything() }
    }

    /// The same, for a value that may also be something that the schema does not tell of.
    pub(super) fn loosened(self) -> Self {
        Self { types: Types::ANY, choices: None, ..self }
    }

    fn anything() -> Self {
        let (fields, required, sources, certain) = Default::default();
        Self {
            types: Types::ANY,
            choices: None,
            fields,
            required,
            is_open: false,
            items: Schema::Anything,
            sources,
            certain,
        }
    }

    /// What the node says without its `$ref` and its compositions.
    fn own(node: Node<'a>) -> Result<Self> {
        let listed: Vec<_> = node.items("enum").chain(node.get("const")).map(|choice| choice.value).collect();
        let fields: Vec<_> = node.entries("properties").map(|(name, field)| (name, Schema::At(field))).collect();
        let required: HashSet<_> = node.items("required").filter_map(|name| name.value.as_str()).collect();
        fields.iter().map(|(name, _)| name).chain(&required).try_for_each(|name| check_name(name))?;
        let items = node.get("items").filter(|_| node.get("prefixItems").is_none());
        let types = match node.get("type").map(|node| node.value) {
            Some(Value::Array(names)) => names.iter().map(Types::named).reduce(Types::or),
            Some(name) => Some(Types::named(name)),
            None if !fields.is_empty() => Some(Types::OBJECT),
            None if items.is_some() => Some(Types::ARRAY),
            None => listed.iter().map(|choice| Types::of(choice)).reduce(Types::or),
        };
        let takes_more = node.get("additionalProperties").is_some_and(|more| *more.value != Value::Bool(false));
        // A discriminator may lead to children that are not listed here, whose fields are declared elsewhere.
        let children = node.items("oneOf").chain(node.items("anyOf")).count();
        let is_parent = node.get("discriminator").is_some_and(|it| children < it.entries("mapping").count().max(1));
        Ok(Self {
            types: types.unwrap_or(Types::ANY),
            choices: (!listed.is_empty()).then_some(listed),
            fields,
            required,
            is_open: takes_more || is_parent || node.get("patternProperties").is_some(),
            items: items.into(),
            sources: vec![node],
            certain: vec![node],
        })
    }

    fn all_of(mut views: Vec<Self>) -> Self {
        if views.len() <= 1 {
            return views.pop().unwrap_or_else(Self::anything);
        }
        let common = Types(views.iter().fold(Types::ANY.0, |common, view| common & view.types.0));
        Self {
            // Types that contradict each other are the author's slip, and must not make the field unusable.
            types: if common.0 == 0 { Types::ANY } else { common },
            choices: views.iter_mut().filter_map(|view| view.choices.take()).min_by_key(Vec::len),
            required: views.iter().flat_map(|view| &view.required).copied().collect(),
            certain: views.iter().flat_map(|view| &view.certain).copied().collect(),
            ..Self::pooled(views, Schema::AllOf)
        }
    }

    fn any_of(mut views: Vec<Self>) -> Self {
        let types = views.iter().map(|view| view.types).reduce(Types::or).unwrap_or(Types::ANY);
        views.retain(|view| view.types != Types::NULL);
        if views.len() <= 1 {
            return Self { types, ..views.pop().unwrap_or_else(Self::anything) };
        }
        let choices: Option<Vec<_>> = views.iter_mut().map(|view| view.choices.take()).collect();
        let objects = views.iter().filter(|view| view.types.has(Types::OBJECT));
        let required = objects.clone().map(|view| view.required.clone()).reduce(|common, next| &common & &next);
        let has_free_object =
            objects.clone().any(|view| view.types != Types::ANY && view.fields.is_empty() && view.required.is_empty());
        let has_free_list =
            views.iter().any(|view| view.types.has(Types::ARRAY) && matches!(view.items, Schema::Anything));
        let pooled = Self::pooled(views, Schema::AnyOf);
        Self {
            types,
            choices: choices.map(|lists| lists.concat()),
            required: required.unwrap_or_default(),
            is_open: pooled.is_open || has_free_object,
            items: if has_free_list { Schema::Anything } else { pooled.items },
            ..pooled
        }
    }

    /// The fields and items of all the views. Where several declare one, `join` combines their schemas.
    fn pooled(views: Vec<Self>, join: fn(Vec<Schema<'a>>) -> Schema<'a>) -> Self {
        let mut pooled = Self::anything();
        let mut items = Vec::new();
        let mut fields = Vec::<(&str, Vec<Schema<'_>>)>::new();
        let mut places = HashMap::new();
        for view in views {
            for (name, schema) in view.fields {
                let place = *places.entry(name).or_insert_with(|| {
                    fields.push((name, Vec::new()));
                    fields.len() - 1
                });
                fields[place].1.push(schema);
            }
            items.extend(Some(view.items).filter(|items| !matches!(items, Schema::Anything)));
            pooled.is_open |= view.is_open;
            pooled.sources.extend(view.sources);
        }
        let fields = fields.into_iter().map(|(name, schemas)| (name, Schema::joined(schemas, join))).collect();
        Self { fields, items: Schema::joined(items, join), ..pooled }
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    match name.len() {
        ..=MAX_NAME_BYTES => Ok(()),
        _ => Err(Error::new(format_args!("the name is longer than {MAX_NAME_BYTES} bytes")).at(name)),
    }
}

//! The subtypes that a discriminator leads to: those in its `mapping`, and those that include the parent with `allOf`.

use std::collections::{HashMap, HashSet};

use super::schema::{Schema, View};
use crate::spec::{Node, Reader};
use crate::text::shortened;

/// With more than these, their fields would bury the parent's. They can still be given, as further fields.
const MAX_SUBTYPES: usize = 64;
const MAX_ADDED_FIELDS: usize = 200;

impl<'a> View<'a> {
    /// Adds, as optional, the fields of its subtypes that are `wanted`.
    pub(super) fn add_subtypes(&mut self, reader: &Reader<'a>, wanted: impl Fn(&str) -> bool) {
        let subtypes = self.subtypes(reader);
        // One of the subtypes has only its own fields, and not its siblings'.
        if subtypes.len() > MAX_SUBTYPES || subtypes.iter().any(|subtype| self.certain.iter().any(|it| it.is(*subtype)))
        {
            return;
        }
        let known: HashSet<_> = self.fields.iter().map(|(name, _)| *name).collect();
        let mut names = Vec::new();
        let mut schemas = HashMap::<_, Vec<_>>::new();
        for view in subtypes.into_iter().filter_map(|subtype| Schema::At(subtype).view(reader).ok()) {
            for (name, schema) in view.fields.into_iter().filter(|(name, _)| !known.contains(name) && wanted(name)) {
                names.extend((!schemas.contains_key(name)).then_some(name));
                schemas.entry(name).or_default().push(schema);
            }
        }
        if names.len() <= MAX_ADDED_FIELDS {
            self.fields.extend(names.into_iter().filter_map(|name| Some((name, Schema::AnyOf(schemas.remove(name)?)))));
        }
    }

    /// If `field` is its discriminator, the values that choose a subtype.
    pub(super) fn subtypes_by(&self, field: &str) -> Option<String> {
        let discriminator = self.certain.iter().find_map(|node| node.get("discriminator"))?;
        let values: Vec<_> = discriminator.entries("mapping").take(MAX_SUBTYPES).map(|(value, _)| value).collect();
        (discriminator.text("propertyName") == Some(field) && !values.is_empty())
            .then(|| format!("one of {}", shortened(&values.join(", "), 300)))
    }

    fn subtypes(&self, reader: &Reader<'a>) -> Vec<Node<'a>> {
        let Some(parent) = self.certain.iter().find(|node| node.get("discriminator").is_some()) else {
            return Vec::new();
        };
        let mapping =
            parent.get("discriminator").into_iter().flat_map(|discriminator| discriminator.entries("mapping"));
        let mapped = mapping.take(MAX_SUBTYPES + 1).filter_map(|(_, target)| reader.schema_named(target));
        let mut found: Vec<_> = [*parent].into_iter().chain(mapped.filter(|node| !node.is(*parent))).collect();
        let mut next = 0;
        while let Some(node) = found.get(next).filter(|_| found.len() <= MAX_SUBTYPES + 1) {
            let heirs = reader.heirs(*node, MAX_SUBTYPES + 1);
            found.extend(heirs.into_iter().filter(|heir| !found.iter().any(|it| it.is(*heir))).collect::<Vec<_>>());
            next += 1;
        }
        found.split_off(1)
    }
}

//! Parts of a policy that know where they were written.

use std::fmt::Display;

use parley_protocol_core::json::MAX_SAFE_INTEGER;

use super::tree::{Content, Tree};
use crate::fault::Problem;
use crate::text::{list, nearest, quoted};

pub(super) type Read<T> = Result<T, Problem>;

const MAX_ITEMS: usize = 256;

/// Words that people reach for, and the keys that mean them.
const SYNONYMS: [(&str, &str); 12] = [
    ("timezone", "zone"),
    ("time_zone", "zone"),
    ("tz", "zone"),
    ("spend", "budget"),
    ("meter", "budget"),
    ("per", "per_action"),
    ("max", "per_action"),
    ("svc", "services"),
    ("can", "capabilities"),
    ("geo", "countries"),
    ("id", "name"),
    ("class", "actions"),
];

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub(super) key: &'a str,
    pub(super) value: &'a Tree,
}

/// A table's entries, in the order written.
pub(super) struct Table<'a>(pub(super) Vec<Node<'a>>);

impl<'a> Node<'a> {
    /// Whether it was given beside the policy, and so is no pattern.
    pub(super) fn is_value(self) -> bool {
        self.value.given_as.is_some()
    }

    pub(super) fn problem(self, message: impl Display) -> Problem {
        match &self.value.given_as {
            Some(name) => Problem::new(self.value.at, format_args!("the value {name}: {message}")),
            None => Problem::new(self.value.at, message),
        }
    }

    pub(super) fn expected(self, what: &str) -> Problem {
        self.problem(format_args!("{} cannot be this {}; write {what}", self.key, self.value.kind()))
    }

    pub(super) fn text(self, example: &str) -> Read<&'a str> {
        self.value.as_str().map(str::trim).ok_or_else(|| self.expected(&format!("text in quotes, like \"{example}\"")))
    }

    pub(super) fn parse<T, E: Display>(self, example: &str, parse: impl FnOnce(&str) -> Result<T, E>) -> Read<T> {
        parse(self.text(example)?).map_err(|problem| self.problem(problem))
    }

    /// One of `choices`, in any case.
    pub(super) fn choice<T: Copy + Display>(self, choices: &[T]) -> Read<T> {
        let all = list(choices.iter().map(|choice| format!("\"{choice}\"")), "or");
        let word = self.value.as_str().ok_or_else(|| self.expected(&all))?.trim();
        let found = choices.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(word));
        found.copied().ok_or_else(|| self.problem(format_args!("{} cannot be {}; write {all}", self.key, quoted(word))))
    }

    pub(super) fn integer(self) -> Read<i64> {
        let Content::Integer(safe) = self.value.content else {
            return Err(self.expected("a whole number without quotes"));
        };
        safe.ok_or_else(|| self.problem(format_args!("{} is too large; the most is {MAX_SAFE_INTEGER}", self.key)))
    }

    pub(super) fn flag(self) -> Read<bool> {
        match self.value.content {
            Content::Flag(truth) => Ok(truth),
            _ => Err(self.expected("true or false without quotes")),
        }
    }

    /// A list's items, where one value stands for a list of one.
    pub(super) fn items(self) -> Read<Vec<Self>> {
        match self.value.as_list() {
            Some(items) if items.len() > MAX_ITEMS => {
                Err(self.problem(format_args!("{} has more than {MAX_ITEMS} items", self.key)))
            }
            Some([]) => Err(self.problem(format_args!("{} is empty; add an item, or remove the line", self.key))),
            Some(items) => Ok(items.iter().map(|value| Self { value, ..self }).collect()),
            None => Ok(vec![self]),
        }
    }

    pub(super) fn each<T>(self, read: impl FnMut(Self) -> Read<T>) -> Read<Vec<T>> {
        self.items()?.into_iter().map(read).collect()
    }

    /// A table that has no keys but `known`.
    pub(super) fn table(self, known: &[&[&str]]) -> Read<Table<'a>> {
        let known = known.concat();
        let table = self.value.as_table().ok_or_else(|| self.expected(&format!("a table with {}", list(&known, "or"))));
        Table::new(table?).only(&known)
    }
}

impl<'a> Table<'a> {
    pub(super) fn new(fields: &'a [(String, Tree)]) -> Self {
        Self(fields.iter().map(|(key, value)| Node { key, value }).collect())
    }

    /// A misspelled limit must not go unnoticed: the agent would be without it.
    pub(super) fn only(self, known: &[&str]) -> Read<Self> {
        let Some(node) = self.0.iter().find(|node| !known.contains(&node.key)) else { return Ok(self) };
        let synonym = SYNONYMS.iter().find(|(word, key)| *word == node.key && known.contains(key)).map(|&(_, key)| key);
        let fix = match synonym.or_else(|| nearest(node.key, known.iter().copied())) {
            _ if super::TOP_KEYS.contains(&node.key) => "move it to the top, above the first [section]".into(),
            Some(key) => format!("did you mean {key}?"),
            None => format!("the keys are {}", list(known, "and")),
        };
        Err(node.problem(format_args!("{} is not a key here; {fix}", quoted(node.key))))
    }

    pub(super) fn get(&self, key: &str) -> Option<Node<'a>> {
        self.0.iter().find(|node| node.key == key).copied()
    }

    pub(super) fn read<T>(&self, key: &str, read: impl FnOnce(Node<'a>) -> Read<T>) -> Read<Option<T>> {
        self.get(key).map(read).transpose()
    }
}

//! The `args` limit: bounds on a request's parameters.

use alloc::collections::BTreeMap;

use serde::Deserialize;

use super::{Check, set::Set};
use crate::Action;
use crate::error::Result;
use crate::json::{Object, Text, Value, from_value};

/// Bounds by name, in code point order: the first name that fails decides.
pub(crate) struct Args(pub(super) BTreeMap<Text, Bound>);

pub(super) enum Bound {
    Set(Set),
    Range(Range),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Range {
    pub(super) min: Option<i64>,
    pub(super) max: Option<i64>,
}

impl Args {
    pub(super) fn compile(content: &Value) -> Result<Self> {
        let mut bounds = BTreeMap::new();
        for (name, bound) in from_value::<Object>(content)? {
            let bound = Bound::compile(&bound).map_err(|fault| fault.at(&name))?;
            bounds.insert(name, bound);
        }
        Ok(Self(bounds))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(Text::as_str)
    }

    pub(super) fn check<'a>(&'a self, action: &Action) -> Check<'a> {
        let mut check = Check::Holds;
        for (name, bound) in &self.0 {
            let Some(value) = action.args.get(name.as_str()) else { return Check::Missing(name) };
            match bound.check(value.as_array().unwrap_or(core::slice::from_ref(value)), action) {
                Check::Holds => {}
                Check::Unsure(_) => check = Check::Unsure(name),
                Check::Fails(_) | Check::Missing(_) => return Check::Fails(name),
            }
        }
        check
    }

    /// The name of every argument that is absent or not certainly within its bound.
    pub(crate) fn failing<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = &'a str> {
        let holds = |name: &str, bound: &Bound| {
            let value = action.args.get(name)?;
            Some(bound.check(value.as_array().unwrap_or(core::slice::from_ref(value)), action) == Check::Holds)
        };
        self.0.iter().filter(move |(name, bound)| holds(name, bound) != Some(true)).map(|(name, _)| name.as_str())
    }

    /// The arguments that are held to paths, each with its set.
    pub(crate) fn of_paths(&self) -> impl Iterator<Item = (&str, &Set)> {
        self.0.iter().filter_map(|(name, bound)| match bound {
            Bound::Set(set) if set.has_paths() => Some((name.as_str(), set)),
            Bound::Set(_) | Bound::Range(_) => None,
        })
    }
}

impl Bound {
    fn compile(content: &Value) -> Result<Self> {
        if content.get("min").or(content.get("max")).is_some() {
            from_value(content).map(Self::Range)
        } else {
            Set::exact_case(content).map(Self::Set)
        }
    }

    fn check<'a>(&self, values: &'a [Value], action: &Action) -> Check<'a> {
        match self {
            _ if !values.iter().all(|value| self.admits_unless_text(value)) => Check::of(false),
            Self::Set(set) => {
                let paths = action.paths.as_ref().filter(|_| set.has_paths());
                set.check(values.iter().filter_map(Value::as_str), paths, action.verb)
            }
            Self::Range(_) => Check::Holds,
        }
    }

    fn admits_unless_text(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Set(_), Value::String(_)) => true,
            (Self::Set(set), Value::Bool(truth)) => set.has(if *truth { "true" } else { "false" }),
            (Self::Set(set), Value::Number(number)) => number.is_whole() && number.with_text(|text| set.has(text)),
            (Self::Range(Range { min, max }), Value::Number(number)) => {
                // The bounds are exact as doubles, and rounding never carries a larger integer across one.
                let number = number.as_f64();
                min.is_none_or(|min| min as f64 <= number) && max.is_none_or(|max| number <= max as f64)
            }
            _ => false,
        }
    }
}

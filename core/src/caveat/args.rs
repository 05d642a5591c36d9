//! The `args` limit: bounds on a request's parameters.

use alloc::{collections::BTreeMap, string::String};

use serde::Deserialize;

use super::{Check, set::Set};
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
        let compile_one = |(name, bound): (Text, Value)| match Bound::compile(&bound) {
            Ok(bound) => Ok((name, bound)),
            Err(fault) => Err(fault.at(&name)),
        };
        from_value::<Object>(content)?.into_iter().map(compile_one).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(Text::as_str)
    }

    pub(super) fn check<'a>(&'a self, args: &BTreeMap<String, Value>) -> Check<'a> {
        for (name, bound) in &self.0 {
            match args.get(name.as_str()) {
                None => return Check::Missing(name),
                Some(Value::Array(items)) if items.iter().all(|item| bound.admits(item)) => {}
                Some(value) if bound.admits(value) => {}
                Some(_) => return Check::Fails(name),
            }
        }
        Check::Holds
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

    fn admits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Set(set), Value::String(text)) => set.has_path(text),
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

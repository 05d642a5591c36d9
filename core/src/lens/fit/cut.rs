//! Carrying a plan out.

use alloc::{format, string::String, vec::Vec};

use super::plan::Plan;
use super::rest::{Amount, Held};
use super::{Cut, Fitted, Rest};
use crate::json::{Object, Value};

/// The caller's handles, remembered so that a second plan gets those that the first was measured with.
pub(super) struct Handles<'a> {
    source: &'a mut dyn FnMut() -> String,
    drawn: Vec<String>,
}

impl<'a> Handles<'a> {
    pub(super) fn new(source: &'a mut dyn FnMut() -> String) -> Self {
        Self { source, drawn: Vec::new() }
    }

    pub(super) fn get(&mut self, index: usize) -> String {
        if self.drawn.len() <= index {
            self.drawn.resize_with(index + 1, &mut *self.source);
        }
        self.drawn.get(index).cloned().unwrap_or_default()
    }
}

/// `beyond` is what follows the first cut in pieces that are not at hand.
pub(super) fn apply(reply: &Value, plan: &Plan, mut beyond: Option<Amount>, handles: &mut Handles<'_>) -> Fitted {
    let mut cutter = Cutter::default();
    let mut reply = cutter.keep(reply, plan);
    let mut more = Vec::new();
    let mut cuts = Vec::new();
    for (index, (path, held)) in cutter.rests.into_iter().enumerate() {
        let rest = Rest { held, beyond: beyond.take() };
        let handle = handles.get(index);
        let Amount { remaining, est } = rest.amount();
        let line = Object::new().with("handle", &*handle).with("path", path);
        more.push(line.with("remaining", u64::from(remaining)).with("est", u64::from(est)).into());
        cuts.push(Cut { handle, rest });
    }
    if let Value::Object(reply) = &mut reply
        && !more.is_empty()
    {
        // What an earlier fitting cut from the same place comes after what this one cuts.
        more.extend_from_slice(reply.get("more").and_then(Value::as_array).unwrap_or_default());
        reply.insert("more", Value::Array(more));
    }
    Fitted { reply, cuts }
}

#[derive(Default)]
struct Cutter {
    path: String,
    rests: Vec<(String, Held)>,
}

impl Cutter {
    /// A copy of what `plan` keeps of `value`.
    fn keep(&mut self, value: &Value, plan: &Plan) -> Value {
        let mut plans = plan.parts.iter();
        match value {
            Value::Object(object) => {
                Value::Object(object.iter().map(|(key, inner)| (key, self.part(key, inner, plans.next()))).collect())
            }
            Value::Array(items) => {
                let (kept, rest) = plan.keep.and_then(|keep| items.split_at_checked(keep)).unwrap_or((items, &[]));
                if plan.keep.is_some() {
                    self.set_aside(Held::Items(rest.to_vec()));
                }
                kept.iter().enumerate().map(|(index, item)| self.part(index, item, plans.next())).collect()
            }
            _ => match plan.keep.zip(value.as_str()).and_then(|(keep, text)| text.split_at_checked(keep)) {
                Some((kept, rest)) => {
                    self.set_aside(Held::Text(rest.into()));
                    format!("{kept}…").into()
                }
                None => value.clone(),
            },
        }
    }

    fn part(&mut self, step: impl core::fmt::Display, value: &Value, plan: Option<&Plan>) -> Value {
        let Some(plan) = plan.filter(|plan| plan.keep.is_some() || !plan.parts.is_empty()) else {
            return value.clone();
        };
        let length = self.path.len();
        self.path += &format!(".{step}");
        let kept = self.keep(value, plan);
        self.path.truncate(length);
        kept
    }

    fn set_aside(&mut self, rest: Held) {
        self.rests.push((self.path.strip_prefix('.').unwrap_or_default().into(), rest));
    }
}

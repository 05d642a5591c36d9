//! Putting values in the places of `{ value = "NAME" }`. A value is never a table, so it cannot add a key to a policy.

use std::collections::BTreeMap;

use parley_protocol_core::Money;
use parley_protocol_core::json::{Object, Value, from_value};

use super::node::Read;
use super::tree::{Content, Tree};
use crate::MAX_POLICY_BYTES;
use crate::fault::Problem;
use crate::text::{nearest, quoted};

const PLACEHOLDER: &str = "value";

struct Filler<'a> {
    /// Each, and whether it has been used.
    values: BTreeMap<&'a str, (&'a Value, bool)>,
    /// How many more bytes of them may be put in.
    room: usize,
}

pub(super) fn fill(policy: &mut Tree, values: Option<&Object>) -> Read<()> {
    let values = values.into_iter().flat_map(Object::iter).map(|(name, value)| (name, (value, false))).collect();
    let mut filler = Filler { values, room: MAX_POLICY_BYTES };
    filler.inside(policy, false)?;
    let Some((unused, _)) = filler.values.iter().find(|(_, (_, is_used))| !is_used) else { return Ok(()) };
    let name = quoted(unused);
    Err(Problem::new(
        0,
        format_args!("the value {name} is not used; write {{ value = {name} }} for it, or leave it out"),
    ))
}

impl Filler<'_> {
    /// The keys of `args` are the names of arguments, and one of those may well be `value`.
    fn inside(&mut self, tree: &mut Tree, is_args: bool) -> Read<()> {
        match &mut tree.content {
            Content::Table(fields) => {
                for (key, field) in fields {
                    let is_args = key == "args" && !is_args;
                    match placeholder(field).filter(|_| !is_args) {
                        Some(name) => *field = self.take(name, field.at)?,
                        None => self.inside(field, is_args)?,
                    }
                }
            }
            Content::List(items) => {
                for mut item in std::mem::take(items) {
                    match placeholder(&item).map(|name| self.take(name, item.at)).transpose()? {
                        Some(Tree { content: Content::List(given), .. }) => items.extend(given),
                        Some(given) => items.push(given),
                        None => self.inside(&mut item, false).map(|()| items.push(item))?,
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn take(&mut self, name: &str, at: usize) -> Read<Tree> {
        let problem = |what: &str| Problem::new(at, format_args!("the value {} {what}", quoted(name)));
        let Some((value, is_used)) = self.values.get_mut(name) else {
            let near = nearest(name, self.values.keys().copied());
            let fix = near.map_or("give it beside the policy".into(), |it| format!("did you mean {}?", quoted(it)));
            return Err(problem(&format!("is missing; {fix}")));
        };
        *is_used = true;
        let room = self.room.checked_sub(value.to_compact().len());
        self.room = room.ok_or_else(|| problem(&format!("takes the values past {MAX_POLICY_BYTES} bytes")))?;
        let placed = |content| Tree { content, at, given_as: Some(quoted(name)) };
        let content = match value {
            Value::Array(items) => {
                items.iter().map(|item| plain(item).map(placed)).collect::<Option<_>>().map(Content::List)
            }
            one => plain(one),
        };
        content
            .map(placed)
            .ok_or_else(|| problem("must be text, a whole number, true or false, an amount, or a list of those"))
    }
}

fn placeholder(tree: &Tree) -> Option<&str> {
    match tree.as_table()? {
        [(key, name)] if key == PLACEHOLDER => name.as_str(),
        _ => None,
    }
}

fn plain(value: &Value) -> Option<Content> {
    match value {
        Value::String(text) => Some(Content::Text(String::from(&**text))),
        Value::Bool(truth) => Some(Content::Flag(*truth)),
        Value::Number(number) => number.is_whole().then(|| Content::Integer(number.as_integer())),
        Value::Object(_) => {
            // The code decides the decimals, so it must be exact.
            let is_code = |it: &Money| it.currency.len() == 3 && it.currency.bytes().all(|c| c.is_ascii_uppercase());
            from_value(value).ok().filter(is_code).map(|amount: Money| Content::Text(amount.to_string()))
        }
        Value::Null | Value::Array(_) => None,
    }
}

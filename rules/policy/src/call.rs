//! The ops that the packages for other languages offer.

use parley_protocol_core::json::{self, Object, Value, from_value, to_value};
use parley_protocol_core::{Action, Caveat, Error, Grant, PublicKey, Result};
use serde::Deserialize;

use crate::{Fault, Options, PRESETS, Policy, Source, check_delegation, parse_duration, parse_money};

/// Runs one of this crate's [`ops`]. `None` if `op` is not one of them.
///
/// ```
/// let answer = parley_protocol_policy::call("parse_duration", &"8h".into());
/// assert_eq!(answer, Some(Ok(28_800.into())));
/// ```
pub fn call(op: &str, input: &Value) -> Option<Result<Value>> {
    OPS.iter().find(|(name, _)| *name == op).map(|(_, run)| run(input))
}

/// The same with JSON text in and out, in the form of the core's `call`.
pub fn answer(op: &[u8], input: &[u8]) -> Option<String> {
    let (_, run) = OPS.iter().find(|(name, _)| name.as_bytes() == op)?;
    let text = str::from_utf8(input).map_err(|_| Error::new("the JSON is not valid UTF-8"));
    Some(match text.and_then(json::parse).and_then(|input| run(&input)) {
        Ok(value) => Value::from(Object::new().with("ok", value)).to_compact(),
        Err(error) => error.to_answer(),
    })
}

/// The names that [`call`] answers to.
pub fn ops() -> impl Iterator<Item = &'static str> {
    OPS.iter().map(|&(name, _)| name)
}

type Op = fn(&Value) -> Result<Value>;

const OPS: &[(&str, Op)] = &[
    ("policy_compile", |input| compile(&from_value::<Compile>(input)?.policy()?.map_err(in_field("policy"))?)),
    ("policy_check", |input| to_value(&from_value::<Compile>(input)?.policy()?.err())),
    ("policy_diff", |input| diff(from_value(input)?)),
    ("policy_try", |input| try_action(from_value(input)?)),
    ("policy_presets", |_| Ok(PRESETS.iter().fold(Object::new(), |all, &(name, text)| all.with(name, text)).into())),
    ("check_delegation", |input| delegation(from_value(input)?)),
    ("parse_money", |text| to_value(&parse_money(from_value(text)?)?)),
    ("parse_duration", |text| parse_duration(from_value(text)?).map(Value::from)),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Compile {
    policy: Value,
    values: Option<Object>,
    now: i64,
    expires: Option<i64>,
    parent: Option<String>,
    holder: Option<PublicKey>,
}

impl Compile {
    fn policy(self) -> Result<Result<Policy, Fault>> {
        let parent = self.parent.as_deref().map(parent).transpose()?;
        let options = self.expires.into_iter().fold(Options::at(self.now), Options::expires);
        let options = match (&parent, self.holder) {
            (Some(parent), Some(holder)) => options.delegating(parent, holder),
            (None, None) => options,
            _ => return Err(Error::new("give both parent and holder, or neither").at("holder")),
        };
        Ok(read(self.policy, self.values, options))
    }
}

fn read(policy: Value, values: Option<Object>, options: Options<'_>) -> Result<Policy, Fault> {
    Policy::from_source(&Source { policy, values }, options)
}

fn parent(token: &str) -> Result<Grant> {
    token.parse().map_err(in_field::<Error>("parent"))
}

fn in_field<E: Into<Error>>(name: &str) -> impl Fn(E) -> Error {
    move |error| error.into().at(name)
}

fn compile(policy: &Policy) -> Result<Value> {
    let answer = Object::new().with("caveats", policy.caveats()?).with("expires", policy.expires());
    Ok(answer.with("words", policy.to_string()).into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Compare {
    old: Value,
    new: Value,
    old_values: Option<Object>,
    new_values: Option<Object>,
    now: i64,
}

fn diff(Compare { old, new, old_values, new_values, now }: Compare) -> Result<Value> {
    let old = read(old, old_values, Options::at(now)).map_err(in_field("old"))?;
    to_value(&old.diff(&read(new, new_values, Options::at(now)).map_err(in_field("new"))?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Try {
    policy: Value,
    values: Option<Object>,
    now: i64,
    action: Action,
    at: Option<i64>,
    spent: Option<i64>,
    uses: Option<i64>,
}

fn try_action(Try { policy, values, now, mut action, at, spent, uses }: Try) -> Result<Value> {
    let policy = read(policy, values, Options::at(now)).map_err(in_field("policy"))?;
    action.hash.get_or_insert_default();
    to_value(&policy.try_action(action, at.unwrap_or(now), spent.unwrap_or(0), uses.unwrap_or(0))?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Delegation<'a> {
    parent: &'a str,
    caveats: Vec<Value>,
}

fn delegation(input: Delegation<'_>) -> Result<Value> {
    let read =
        |(index, caveat): (usize, Value)| Caveat::try_from(caveat).map_err(|error| error.at_index(index).at("caveats"));
    let caveats = input.caveats.into_iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
    check_delegation(&parent(input.parent)?, &caveats).map(|()| Value::Null)
}

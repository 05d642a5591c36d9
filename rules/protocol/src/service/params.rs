//! Checking parameters, with errors that teach.

use std::fmt;

use parley_protocol_core::Error;
use parley_protocol_core::json::{Object, Value};

use super::nearest::nearest;
use super::shape::Shape;
use crate::limits::{MAX_VALUE_DEPTH, is_too_deep};
use crate::{ErrorCode, Fault, Fix};

/// How many problems are named. Past them a request is not worth repairing.
const MAX_PROBLEMS: usize = 8;

#[derive(Debug)]
pub(super) struct Params(Vec<Param>);

#[derive(Debug)]
struct Param {
    name: String,
    optional: bool,
    shape: Shape,
}

impl Params {
    pub(super) fn declared(declaration: &Object) -> Result<Self, Error> {
        let param = |(written, shape): (&str, &Value)| {
            let name = written.strip_suffix('?').unwrap_or(written);
            if name != written && declaration.get(name).is_some() {
                return Err(Error::new("is declared twice").at(name));
            }
            Ok(Param {
                name: name.into(),
                optional: name != written,
                shape: Shape::declared(shape).map_err(|error| error.at(name))?,
            })
        };
        declaration.iter().map(param).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|param| param.name == name)
    }

    /// Refuses parameters that do not fit. A fix carries a patch only if the request passes this check with it.
    pub(super) fn check(&self, params: &Value) -> Result<(), Fault> {
        if is_too_deep(params) {
            return Err(ErrorCode::InvalidParams.because(format_args!("params nest more than {MAX_VALUE_DEPTH} deep")));
        }
        let Value::Object(given) = params else {
            return Err(ErrorCode::InvalidParams.because("params must be an object"));
        };
        let mut review = Review::default();
        let repaired = review.object(self, given, &Path::Top);
        if review.problems.is_empty() {
            return Ok(());
        }
        let patch =
            repaired.map(|repaired| difference(given, repaired)).filter(|patch| self.accepts(&patched(given, patch)));
        let fix = Fix { params: patch.map(Value::from), ..Fix::new(review.remedies.join("; ")) };
        Err(ErrorCode::InvalidParams.because(review.problems.join("; ")).fix(fix))
    }

    fn accepts(&self, given: &Object) -> bool {
        let mut review = Review::default();
        review.object(self, given, &Path::Top);
        review.problems.is_empty()
    }
}

/// Where a value is in the parameters. It is only spelled out for a problem.
enum Path<'a> {
    Top,
    Field(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => Ok(()),
            Self::Field(Self::Top, name) => write!(f, "{name:.60}"),
            Self::Field(outer, name) => write!(f, "{outer}.{name:.60}"),
            Self::Item(outer, index) => write!(f, "{outer}[{index}]"),
        }
    }
}

/// Walks the parameters. Each step gives the value as it should have been, unless that cannot be guessed.
#[derive(Default)]
struct Review {
    problems: Vec<String>,
    remedies: Vec<String>,
}

impl Review {
    fn object(&mut self, params: &Params, given: &Object, path: &Path<'_>) -> Option<Object> {
        let mut missing: Vec<&Param> = params.0.iter().filter(|param| given.get(&param.name).is_none()).collect();
        let mut repaired = Vec::new();
        let mut is_whole = true;
        for (name, value) in given.iter() {
            let here = Path::Field(path, name);
            let known = params.0.iter().find(|param| param.name == name);
            let param = known.or_else(|| {
                let meant = nearest(name, missing.iter().map(|param| &*param.name))?;
                Some(missing.remove(missing.iter().position(|param| param.name == meant)?))
            });
            match (known, param) {
                (Some(_), _) => {}
                (None, Some(meant)) => self
                    .note(format_args!("unknown parameter {here}"), format_args!("rename {here} to {}", meant.name))?,
                (None, None) => {
                    self.note(format_args!("unknown parameter {here}"), format_args!("leave out {here}"))?
                }
            }
            match param.map(|param| (param, self.param(param, value, &Path::Field(path, &param.name)))) {
                Some((param, Some(value))) => repaired.push((&*param.name, value)),
                Some((_, None)) => is_whole = false,
                None => {}
            }
        }
        for param in missing.into_iter().filter(|param| !param.optional) {
            let here = Path::Field(path, &param.name);
            self.note(format_args!("{here} is required"), format_args!("give {here}: {}", param.shape))?;
            is_whole = false;
        }
        is_whole.then(|| repaired.into_iter().collect())
    }

    fn param(&mut self, param: &Param, value: &Value, path: &Path<'_>) -> Option<Value> {
        if param.optional && value.is_null() { Some(Value::Null) } else { self.value(&param.shape, value, path) }
    }

    fn value(&mut self, shape: &Shape, value: &Value, path: &Path<'_>) -> Option<Value> {
        let guess = match (shape, value) {
            (Shape::Any, _) => return Some(value.clone()),
            (Shape::Scalar(scalar), _) if scalar.fits(value) => return Some(value.clone()),
            (Shape::Object(params), Value::Object(given)) => return self.object(params, given, path).map(Value::from),
            (Shape::List(element), Value::Array(items)) => {
                let review = |(index, item)| self.value(element, item, &Path::Item(path, index));
                return items.iter().enumerate().map(review).collect();
            }
            (Shape::Scalar(scalar), _) => scalar.repair(value),
            (Shape::List(element), _) if !value.is_null() => {
                Self::default().value(element, value, path).map(|item| vec![item].into())
            }
            (Shape::List(_) | Shape::Object(_), _) => None,
        };
        let found = if value.is_scalar() { format!("{:.60}", value.to_compact()) } else { value.kind().into() };
        self.note(format_args!("{path} must be {shape}, not {found}"), format_args!("give {path} as {shape}"))?;
        guess
    }

    fn note(&mut self, problem: fmt::Arguments<'_>, remedy: fmt::Arguments<'_>) -> Option<()> {
        (self.problems.len() < MAX_PROBLEMS).then(|| {
            self.problems.push(problem.to_string());
            self.remedies.push(remedy.to_string());
        })
    }
}

/// The merge patch that leads from `old` to `new`.
fn difference(old: &Object, new: Object) -> Object {
    let removed: Vec<_> =
        old.keys().filter(|name| new.get(name).is_none()).map(|name| (name.into(), Value::Null)).collect();
    let changed = new.into_iter().filter_map(|(name, value)| match (old.get(&name), value) {
        (Some(was), value) if *was == value => None,
        (Some(Value::Object(was)), Value::Object(value)) => Some((name, difference(was, value).into())),
        (_, value) => Some((name, value)),
    });
    removed.into_iter().chain(changed).collect()
}

/// `params` with a merge patch (RFC 7396) applied, such as a fix's or a clarifying option's.
pub fn patched(params: &Object, patch: &Object) -> Object {
    let mut params = params.clone();
    for (name, change) in patch.iter() {
        match change {
            Value::Null => drop(params.remove(name)),
            Value::Object(inner) => {
                let merged = patched(params.get(name).and_then(Value::as_object).unwrap_or(&Object::new()), inner);
                params.insert(name, merged);
            }
            _ => params.insert(name, change.clone()),
        }
    }
    params
}

//! From the bytes of a JSON or YAML file to a value.

use parley_protocol_core::json::{self, MAX_BYTES, Value};
use parley_protocol_core::{Error, Result};
use serde_saphyr::{NonFiniteFloatPolicy, UserMessageFormatter, alias_limits, budget, options};

use crate::text::excerpt;

const MAX_YAML_DEPTH: usize = 64;
/// How many values a YAML file's aliases may stand for, in all, for each byte of the file.
const ALIASED_VALUES_PER_BYTE: usize = 16;
const MAX_ALIASED_VALUES: usize = 1_000_000;

/// `name` only decides whether text that starts like JSON, and is not, may be YAML.
pub(crate) fn parse(name: &str, bytes: &[u8]) -> Result<Value> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::new(format_args!("it is longer than {} MiB", MAX_BYTES >> 20)));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let line = text.split(['\u{fffd}', '\0']).next().unwrap_or_default().split('\n').count();
        return Err(Error::new(format_args!("line {line} is not UTF-8 text; save the file as UTF-8")));
    }
    match text.trim_start().chars().next() {
        None => Err(Error::new("it is empty")),
        Some('<') => Err(Error::new("it is HTML or XML, not JSON or YAML; name the raw document")),
        Some('{' | '[') if name.ends_with(".yaml") || name.ends_with(".yml") => {
            json::parse(&text).or_else(|_| yaml(&text))
        }
        Some('{' | '[') => json::parse(&text),
        Some(_) if name.ends_with(".json") => {
            yaml(&text).ok().filter(|value| !value.is_scalar()).map_or_else(|| json::parse(&text), Ok)
        }
        Some(_) => yaml(&text),
    }
}

fn yaml(text: &str) -> Result<Value> {
    let options = options! {
        // YAML 1.2, as OpenAPI asks: `NO` is a country, and `007` is not seven.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        null_as_string: true,
        ignore_binary_tag_for_string: true,
        with_snippet: false,
        alias_limits: alias_limits! {
            max_total_replayed_events: (text.len() * ALIASED_VALUES_PER_BYTE).min(MAX_ALIASED_VALUES),
        },
        budget: budget! {
            max_depth: MAX_YAML_DEPTH,
            max_events: MAX_BYTES,
            max_nodes: MAX_BYTES / 4,
            max_total_scalar_bytes: MAX_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let problem = error.render_with_formatter(&UserMessageFormatter);
        Error::new(format_args!("invalid YAML: {}", excerpt(&problem)))
    })
}

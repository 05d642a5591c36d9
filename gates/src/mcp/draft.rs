//! A first tools file, from what a server says of itself.

use std::collections::BTreeSet;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::lens::printable;

const HEADING: &str = "\
# A draft. Each class is the server's own claim, and the rest is guessed from the names of arguments: review every line.
# A tool with no class always asks, and is denied while payments are off.
";
/// Names are compared without a final `s`.
const RESOURCE_ENDINGS: [&str; 10] =
    ["path", "file", "filename", "directory", "directorie", "folder", "source", "destination", "url", "uri"];
const CONTACT_NAMES: [&str; 7] = ["to", "cc", "bcc", "recipient", "email", "phone", "attendee"];
const PRICE_ENDINGS: [&str; 5] = ["price", "amount", "cost", "total", "cent"];

/// Drafts a tools file from the entries of `tools/list`, for the owner to review.
pub fn draft(tools: &[Value]) -> String {
    let mut seen = BTreeSet::new();
    let named = tools.iter().filter_map(|tool| Some((tool.get("name")?.as_str()?, tool)));
    let entries = named.filter(|&(name, _)| seen.insert(name)).map(|(name, tool)| entry(name, tool));
    [HEADING.into()].into_iter().chain(entries).collect()
}

fn entry(name: &str, tool: &Value) -> String {
    let hint = |name| tool.get("annotations").and_then(|hints| hints.get(name));
    let schema = |name| tool.get("inputSchema").and_then(|schema| schema.get(name));
    let arguments = |is_like: fn(&str) -> bool| -> Vec<&str> {
        let names = schema("properties").and_then(Value::as_object).into_iter().flat_map(Object::keys);
        names.filter(|name| is_like(name.to_lowercase().trim_end_matches('s'))).collect()
    };
    let may_be_text = |name: &&str| schema("properties").and_then(|all| all.get(name)).is_none_or(may_hold_text);
    let mut resources = arguments(|name| RESOURCE_ENDINGS.iter().any(|ending| name.ends_with(ending)));
    let mut contacts = arguments(|name| CONTACT_NAMES.contains(&name));
    resources.retain(may_be_text);
    contacts.retain(may_be_text);
    let prices = arguments(|name| PRICE_ENDINGS.iter().any(|ending| name.ends_with(ending)));

    let mut lines = vec![String::new()];
    if let Some(about) = tool.get("description").and_then(Value::as_str).and_then(|text| text.trim().lines().next()) {
        lines.push(format!("# {}", printable(&format!("{about:.110}"))));
    }
    lines.push(format!("[tools.{}]", quoted(name)));
    let is_read = hint("readOnlyHint") == Some(&true.into());
    let is_mild = hint("destructiveHint") == Some(&false.into());
    match (hint("readOnlyHint"), prices.first()) {
        _ if is_read => lines.push("class = \"read\"".into()),
        (_, Some(price)) => lines.push(format!(
            "# class = \"purchase\"\n# price = {{ argument = {}, unit = \"major\", currency = \"USD\" }}",
            quoted(price)
        )),
        (None, None) => lines.push("# class = \"write\"    # or read, send, delete, purchase".into()),
        (Some(_), None) => lines.push(format!(
            "class = \"{}\"\nrisk = \"{}\"",
            if contacts.is_empty() { "write" } else { "send" },
            if is_mild { "low" } else { "medium" }
        )),
    }
    if !resources.is_empty() {
        lines.push(format!("resources = {}", list(resources.into_iter().map(Into::into))));
    } else if is_read && arguments(|_| true).is_empty() {
        lines.push("resources = []".into());
    }
    if !is_read && !contacts.is_empty() {
        let required = schema("required").and_then(Value::as_array).unwrap_or_default();
        let marked = |name: &str| if required.contains(&name.into()) { name.into() } else { format!("{name}?") };
        lines.push(format!("contacts = {}", list(contacts.into_iter().map(marked))));
    }
    lines.join("\n") + "\n"
}

/// A switch or a count, such as `include_files` or `max_files`, names nothing.
fn may_hold_text(schema: &Value) -> bool {
    !matches!(schema.get("type").and_then(Value::as_str), Some("boolean" | "integer" | "number"))
}

fn list(names: impl Iterator<Item = String>) -> String {
    format!("[{}]", names.map(|name| quoted(&name)).collect::<Vec<_>>().join(", "))
}

/// A TOML string that is safe to print.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ => format!("\\U{:08X}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

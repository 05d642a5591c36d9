//! A first tools file, from what a server or a document says of itself. It never claims less than that.

use std::collections::BTreeSet;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::lens::printable;
use parley_protocol_core::terms::{is_paying, is_sum};

use super::names::{DELETING, has_any, is_plainly_a_change, words};

const HEADING: &str = "\
# A draft, guessed from what each tool says of itself: review every line.
# A tool with no class is undescribed: it asks, its cost is unknown, and it is denied while payments are off.
";
/// How deep in its arguments a tool is searched.
const DEPTH: usize = 4;

// The last word of an argument's name, without a final `s`.
#[rustfmt::skip]
const PATHS: [&str; 14] = [
    "path", "file", "filename", "filepath", "source", "src", "destination", "dest", "dir", "directory", "directorie",
    "folder", "cwd", "root",
];
const FOLDERS: [&str; 8] = ["dir", "directory", "directorie", "folder", "cwd", "root", "repo", "repository"];
const URLS: [&str; 5] = ["url", "uri", "link", "webhook", "endpoint"];
const CONTACTS: [&str; 8] = ["to", "cc", "bcc", "recipient", "email", "phone", "attendee", "channel"];
const NO_PATHS: [&str; 9] = ["timezone", "zone", "tz", "time", "date", "locale", "language", "currency", "unit"];
const CODE: [&str; 5] = ["command", "cmd", "script", "code", "sql"];

// Words in a tool's name.
#[rustfmt::skip]
const SENDING: [&str; 12] = [
    "send", "post", "reply", "comment", "message", "mail", "email", "notify", "invite", "publish", "share", "push",
];
const RUNNING: [&str; 6] = ["run", "exec", "execute", "eval", "shell", "bash"];
const SEARCHING: [&str; 10] = ["search", "grep", "find", "show", "diff", "log", "blame", "archive", "zip", "export"];
const LISTING: [&str; 6] = ["list", "tree", "info", "stat", "status", "branch"];

/// Drafts a tools file from the entries of `tools/list`, for the owner to review.
pub fn draft(tools: &[Value]) -> String {
    let mut seen = BTreeSet::new();
    let named = tools.iter().filter_map(|tool| Some((tool.get("name")?.as_str()?, tool)));
    let entries = named.filter(|&(name, _)| seen.insert(name)).map(|(name, tool)| entry(name, tool));
    [HEADING.into()].into_iter().chain(entries).collect()
}

/// An argument, or a field inside one, that holds no further fields.
struct Argument<'a> {
    /// As a tools file names it.
    name: String,
    words: Vec<String>,
    schema: &'a Value,
}

impl Argument<'_> {
    fn ends_in(&self, endings: &[&str]) -> bool {
        self.words.last().is_some_and(|last| endings.contains(&last.trim_end_matches('s')))
    }

    fn says(&self, key: &str) -> Option<&str> {
        self.schema.get(key)?.as_str()
    }

    /// A switch, a count or one of a few words names nothing.
    fn may_name_things(&self) -> bool {
        !matches!(self.says("type"), Some("boolean" | "integer" | "number")) && self.schema.get("enum").is_none()
    }

    fn is_url(&self) -> bool {
        self.may_name_things() && (self.ends_in(&URLS) || self.says("format") == Some("uri"))
    }

    fn is_path(&self) -> bool {
        self.may_name_things() && !self.is_url() && (self.ends_in(&PATHS) || self.ends_in(&FOLDERS))
    }

    fn could_be_path(&self) -> bool {
        self.may_name_things() && !self.ends_in(&NO_PATHS) && !self.is_url()
    }

    fn is_price(&self) -> bool {
        self.says("type") != Some("boolean")
            && (self.words.last().is_some_and(|last| is_sum(last)) || has_any(&self.words, &["amount"]))
    }
}

fn arguments<'a>(schema: &'a Value, above: &[&str], is_optional: bool, found: &mut Vec<Argument<'a>>) {
    let required = schema.get("required").and_then(Value::as_array).unwrap_or_default();
    for (name, field) in schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Object::iter) {
        let steps = [above, &[name]].concat();
        let is_optional = is_optional || !required.contains(&name.into());
        let field = field.get("items").unwrap_or(field);
        if field.get("properties").is_some() && steps.len() < DEPTH {
            arguments(field, &steps, is_optional, found);
        } else {
            let path = if above.is_empty() { name.into() } else { format!("/{}", steps.join("/")) };
            found.push(Argument {
                name: if is_optional { path + "?" } else { path },
                words: words(name),
                schema: field,
            });
        }
    }
}

fn entry(name: &str, tool: &Value) -> String {
    let hint = |name| tool.get("annotations").and_then(|hints| hints.get(name));
    let words = words(name);
    let mut all = Vec::new();
    arguments(tool.get("inputSchema").unwrap_or(&Value::Null), &[], false, &mut all);
    let named = |is_like: &dyn Fn(&Argument<'_>) -> bool| -> Vec<&str> {
        all.iter().filter(|argument| is_like(argument)).map(|argument| &*argument.name).collect()
    };

    let is_read = hint("readOnlyHint") == Some(&true.into()) && !is_plainly_a_change(name);
    let is_mild = hint("destructiveHint") == Some(&false.into());
    let contacts = named(&|it| !is_read && it.may_name_things() && it.words.len() <= 2 && it.ends_in(&CONTACTS));
    let deletes = !is_read && has_any(&words, &DELETING);
    let says_it_sends = has_any(&words, &SENDING);
    let sends = !is_read && !deletes && (!contacts.is_empty() || says_it_sends);
    let classes = [
        ("read", is_read),
        ("write", !is_read && !deletes && (contacts.is_empty() || !says_it_sends)),
        ("send", sends),
        // Unless it says otherwise, MCP takes a tool to be destructive.
        ("delete", deletes || !is_read && !is_mild && hint("readOnlyHint").is_some()),
    ];
    let classes: Vec<_> = classes.into_iter().filter_map(|(class, has)| has.then_some(class)).collect();
    let class = if let [only] = classes[..] { quoted(only) } else { list(classes) };

    let mut lines = vec![String::new()];
    if let Some(about) = tool.get("description").and_then(Value::as_str).and_then(|text| text.trim().lines().next()) {
        lines.push(format!("# {}", printable(&format!("{about:.110}"))));
    }
    lines.push(format!("[tools.{}]", quoted(name)));
    let runs_code = has_any(&words, &RUNNING) || !named(&|it| it.words.len() == 1 && it.ends_in(&CODE)).is_empty();
    match all.iter().filter(|it| it.is_price()).min_by_key(|it| it.name.len()) {
        Some(price) => lines.push(guessed_purchase(price, named(&|it| it.words == ["currency"]).first())),
        None if is_read => lines.push(format!("class = {class}")),
        None if !deletes && words.iter().any(|word| is_paying(word)) => {
            lines.push("# class = \"purchase\"\n# price = \"10 USD\"".into())
        }
        None if runs_code => lines.push("# It may run whatever it is given, so no class fits it.".into()),
        None if hint("readOnlyHint") != Some(&false.into()) => {
            lines.push(format!("# class = {class}    # read, or any of write, send, delete and purchase"));
        }
        None => {
            lines.push(format!("class = {class}\nrisk = \"{}\"", if is_mild && !deletes { "low" } else { "medium" }))
        }
    }

    let is_tree = |it: &Argument<'_>| {
        is_read && !has_any(&words, &LISTING) && (has_any(&words, &SEARCHING) || has_any(&it.words, &FOLDERS))
    };
    let keys = [
        ("resources", named(&|it| it.is_path() && !is_tree(it))),
        ("trees", named(&|it| it.is_path() && is_tree(it))),
        ("contacts", contacts),
        ("urls", named(&|it| it.is_url())),
    ];
    let takes_more = tool
        .get("inputSchema")
        .and_then(|schema| schema.get("additionalProperties"))
        .is_some_and(|more| *more != false.into());
    if !takes_more && !all.iter().any(|it| it.is_path() || it.could_be_path()) {
        lines.push("resources = []".into());
    }
    lines.extend(
        keys.into_iter().filter(|(_, names)| !names.is_empty()).map(|(key, names)| format!("{key} = {}", list(names))),
    );
    lines.join("\n") + "\n"
}

fn guessed_purchase(price: &Argument<'_>, currency: Option<&&str>) -> String {
    let required = |name: &str| quoted(name.trim_end_matches('?'));
    let is_minor = price.says("type") == Some("integer") || has_any(&price.words, &["cent", "cents"]);
    let currency =
        currency.map_or("currency = \"USD\"".into(), |name| format!("currency_argument = {}", required(name)));
    let unit = if is_minor { "minor" } else { "major" };
    format!(
        "# class = \"purchase\"\n# price = {{ argument = {}, unit = \"{unit}\", {currency} }}",
        required(&price.name)
    )
}

fn list(names: Vec<&str>) -> String {
    format!("[{}]", names.into_iter().map(quoted).collect::<Vec<_>>().join(", "))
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

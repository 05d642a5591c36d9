//! The limits of one table: the whole policy's, or a permission's.

use parley_protocol_core::terms::{is_open_pattern, is_path_pattern, spared_pattern};
use parley_protocol_core::{Risk, lens::printable};

use super::node::{Node, Read, Table};
use super::tree::Content;
use super::{Reader, hours, time};
use crate::limit::{Fact, Hours, Limit, Range, Test};
use crate::money::parse_money;
use crate::set::{Matching, Set};
use crate::text::quoted;
use crate::wording::moment;

pub(super) const LIMIT_KEYS: &[&str] = &[
    "per_action",
    "budget",
    "risk",
    "hours",
    "resources",
    "contacts",
    "categories",
    "countries",
    "args",
    "starts",
    "expires",
];
pub(super) const WRAPPER_KEYS: &[&str] = &["or_ask", "or_deny"];

impl Reader<'_> {
    /// Other keys of `table` are the caller's.
    pub(super) fn limits(&mut self, table: &Table<'_>, owner: &str) -> Read<Vec<Limit>> {
        let mut limits = Vec::new();
        for &node in &table.0 {
            if WRAPPER_KEYS.contains(&node.key) {
                let inner = self.limits(&node.table(&[LIMIT_KEYS])?, owner)?;
                let asks = node.key == "or_ask";
                limits.extend(inner.into_iter().map(|limit| Limit { asks, ..limit }));
            } else {
                let read: Vec<_> = self.tests(node, owner)?.into_iter().map(Limit::from).collect();
                self.currency.admit(&read).map_err(|error| node.problem(error))?;
                limits.extend(read);
            }
        }
        Ok(limits)
    }

    fn tests(&mut self, node: Node<'_>, owner: &str) -> Read<Vec<Test>> {
        Ok(vec![match node.key {
            "per_action" => Test::Per(node.parse("40 USD", parse_money)?),
            "budget" => return node.each(|item| self.budget(item, owner).map(Test::Budget)),
            "risk" => Test::Risk(node.choice(Risk::ALL)?),
            "hours" => Test::Hours(self.hours(node)?),
            "resources" => among(node, Fact::Resource)?,
            "contacts" => among(node, Fact::Contact)?,
            "categories" => among(node, Fact::Category)?,
            "countries" => among(node, Fact::Country)?,
            "args" => {
                let table = node.value.as_table().ok_or_else(|| node.expected("it like args.qty = { max = 5 }"))?;
                return Table::new(table).0.into_iter().map(argument).collect();
            }
            "starts" => Test::Starts(self.start(node)?),
            "expires" => return Ok(self.expiry(node)?.map(Test::Expires).into_iter().collect()),
            _ => return Ok(Vec::new()),
        }])
    }

    pub(super) fn expiry(&self, node: Node<'_>) -> Read<Option<i64>> {
        if node.value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case("never")) {
            return Ok(None);
        }
        match self.moment(node)? {
            time if time > self.now.as_second() => Ok(Some(time)),
            time => Err(node.problem(format_args!("{} has passed; write a later date, or \"30d\"", moment(time)))),
        }
    }

    fn start(&self, node: Node<'_>) -> Read<i64> {
        let start = self.moment(node)?;
        match self.expires.filter(|&expires| expires <= start) {
            Some(end) => Err(node.problem(format_args!("the policy expires first, at {}; set expires", moment(end)))),
            None => Ok(start),
        }
    }

    fn moment(&self, node: Node<'_>) -> Read<i64> {
        let text = match &node.value.content {
            Content::Date(written) => written.clone(),
            _ => node.text("30d")?.into(),
        };
        time::moment(&text, self.now, &self.zone.clone().unwrap_or(jiff::tz::TimeZone::UTC))
            .map_err(|e| node.problem(e))
    }

    fn hours(&self, node: Node<'_>) -> Read<Hours> {
        let hours = node.parse("Mon-Fri 9:00-17:00", hours::parse)?;
        let no_zone = || node.problem("hours need a time zone; add one at the top, like zone = \"Europe/Berlin\"");
        let zone = self.zone.as_ref().ok_or_else(no_zone)?;
        let offsets = time::offsets(zone, self.now, self.expires).ok_or_else(|| {
            node.problem("the grant lists this zone's clock changes until it expires; set expires to 10 years or less")
        })?;
        Ok(Hours { offsets, zone: zone.iana_name().map(Into::into), ..hours })
    }
}

fn argument(node: Node<'_>) -> Read<Test> {
    if !node.value.has("min") && !node.value.has("max") {
        return among(node, Fact::Argument(node.key.into()));
    }
    let table = node.table(&[&["min", "max"]])?;
    let range = Range { min: table.read("min", Node::integer)?, max: table.read("max", Node::integer)? };
    if range.min.zip(range.max).is_some_and(|(min, max)| min > max) {
        return Err(node.problem("min is above max; swap them"));
    }
    Ok(Test::Range(node.key.into(), range))
}

fn among(node: Node<'_>, fact: Fact) -> Read<Test> {
    let members = |list: Node<'_>| list.each(|item| member(item, &fact));
    let (only, except) = if node.value.is_table() {
        let table = node.table(&[&["only", "except"]])?;
        if table.0.is_empty() {
            return Err(node.problem("add only = […], except = […] or both"));
        }
        (table.get("only"), table.get("except"))
    } else if fact == Fact::Contact && node.value.as_list().is_some_and(|items| items.is_empty()) {
        // Nobody, which an action that contacts nobody passes.
        return Ok(Test::Among(fact, Set::new(Some(Vec::new()), None, Matching::Address)));
    } else {
        (Some(node), None)
    };
    let mut set = Set::new(only.map(members).transpose()?, except.map(members).transpose()?, fact.matching());
    // A value that only looks like a path must not let in its other spellings.
    let is_written_path = |it: &Node<'_>| !it.is_value() && it.text("").is_ok_and(is_path_pattern);
    set.paths &= set.except.iter().flatten().any(|it| is_path_pattern(it))
        || only.map(Node::items).transpose()?.iter().flatten().any(is_written_path);
    let has_one_to_spare_from = set.can_spare();
    let mut idle = set.only.iter().chain(set.except.as_ref().filter(|_| !has_one_to_spare_from)).flatten();
    if let Some(idle) = idle.find(|it| spared_pattern(it).is_some()) {
        let fix = "would do nothing; write it under except, beside a pattern like \"**/.env.*\"";
        return Err(node.problem(format_args!("{} {fix}", quoted(idle))));
    }
    if let Some(bare) = set.exceptions().find(|it| has_one_to_spare_from && it.starts_with('!')) {
        let fix = quoted(&bare.replacen('!', "!**/", 1));
        return Err(node.problem(format_args!("{} would spare nothing; write {fix}", quoted(bare))));
    }
    Ok(Test::Among(fact, set))
}

/// A pattern that could never match is refused: under `except` it would keep nothing out.
fn member(node: Node<'_>, fact: &Fact) -> Read<String> {
    match (fact, &node.value.content) {
        (Fact::Argument(_), Content::Integer(_)) => return Ok(node.integer()?.to_string()),
        (Fact::Argument(_), Content::Flag(truth)) => return Ok(truth.to_string()),
        _ => {}
    }
    if fact.matching() == Matching::Path {
        return resource(node);
    }
    let text = pattern(node, if *fact == Fact::Contact { "*@" } else { "" })?;
    let is_code = text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_no_address = text.starts_with('@') || text.matches('@').count() > 1;
    let fix = match fact {
        Fact::Contact if node.is_value() && is_no_address => "is not one plain address".into(),
        Fact::Contact if text.starts_with('@') => format!("matches no address; write {}", quoted(&format!("*{text}"))),
        Fact::Contact if text.contains([',', ';', '<', ' ']) => "is not one plain address; write a list of them".into(),
        Fact::Country if text.eq_ignore_ascii_case("UK") => "is not a country's code; write \"GB\"".into(),
        Fact::Country if !is_code => "is not a country's code; write a list of two-letter codes, like \"US\"".into(),
        Fact::Category if text.contains(',') => "looks like several; write a list: [\"a\", \"b\"]".into(),
        _ => return Ok(text),
    };
    Err(node.problem(format_args!("{} {fix}", quoted(&text))))
}

/// A grant has no way to escape a wildcard, so a value that holds one is refused.
fn name_in(node: Node<'_>) -> Read<&str> {
    let text = node.text("a name")?;
    let fix = match node.value.as_str().filter(|_| node.is_value()) {
        Some(given) if given.contains('*') => "has a *, which a grant would take for a wildcard",
        Some(given) if given != text => "has white space around it; trim it",
        _ => return Ok(text),
    };
    Err(node.problem(format_args!("{} {fix}", quoted(text))))
}

/// A path, in which `*` may stand anywhere, or else a name or a prefix.
fn resource(node: Node<'_>) -> Read<String> {
    let text = name_in(node)?;
    if node.is_value() && (text == "~" || text.starts_with("~/")) {
        return Err(node.problem(format_args!("{} would stand for a home folder; give the full path", quoted(text))));
    }
    let is_path = (is_path_pattern(text) || spared_pattern(text).is_some()) && printable(text) == text;
    let names = || spared_pattern(text).unwrap_or(text).split('/');
    let fix = if names().any(|name| matches!(name, "." | ".."))
        && (is_path || text.contains('*') || text.starts_with("./"))
    {
        "has . or .. in it, and would match nothing; write the full path, or start it with **/"
    } else if ["$HOME", "${", "%USERPROFILE%"].iter().any(|start| text.starts_with(start))
        || text.starts_with('~') && text.contains('/') && !is_path
    {
        "is not expanded, and would match nothing; start it with ~/ or write the full path"
    } else if let Some(rest) = text.strip_prefix('!').filter(|rest| is_path_pattern(rest))
        && rest.strip_prefix("**/").is_none_or(|name| name.is_empty() || name.contains('/') || name.ends_with('*'))
    {
        "cannot be spared; write !**/ and one name that does not end in *, like \"!**/.env.example\""
    } else if !is_path {
        return pattern(node, "");
    } else if names().any(|name| name.contains("**") && name != "**") {
        "has ** inside a name; ** stands for folders, as in \"**/.env\", and * for part of a name"
    } else if is_open_pattern(text) && text.contains(['?', '[', '{']) {
        "has ?, [ or {, which match only themselves; use *, or write a list"
    } else {
        return Ok(text.into());
    };
    Err(node.problem(format_args!("{} {fix}", quoted(text))))
}

/// A name, or a prefix with a final `*`. It may also begin with `wildcard`.
pub(super) fn pattern(node: Node<'_>, wildcard: &str) -> Read<String> {
    let text = name_in(node)?;
    let fixed = text.strip_prefix(wildcard).filter(|_| !wildcard.is_empty());
    let fix = if text.is_empty() || printable(text) != text || text.contains(char::is_control) {
        "is empty or has an invisible character; type it again"
    } else if fixed.or(text.strip_suffix('*')).unwrap_or(text).contains('*') {
        "has a * that would match only a *; it is a wildcard only at the end, like \"orders/*\""
    } else {
        return Ok(text.into());
    };
    Err(node.problem(format_args!("{} {fix}", quoted(text))))
}

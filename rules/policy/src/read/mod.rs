//! From a policy's structure to limits and permissions.

mod budget;
mod hours;
mod limits;
mod node;
pub(crate) mod time;
mod tree;
mod values;

use jiff::{Timestamp, tz::TimeZone};
use parley_protocol_core::json::Object;
use parley_protocol_core::{Class, PublicKey, Verb, terms};

use crate::currency::OneCurrency;
use crate::duration::parse_duration;
use crate::fault::Problem;
use crate::limit::{Limit, Test};
use crate::policy::{GRANT_SECONDS, Options, Policy};
use crate::rules::Permission;
use crate::text::quoted;
use limits::{LIMIT_KEYS, WRAPPER_KEYS, pattern};
use node::{Node, Read, Table};
pub(crate) use tree::Tree;

const DEFAULT_MAX_AGE: i64 = 60;
const MAX_PERMISSIONS: usize = 64;
/// Comparing two policies tries each service with each capability.
pub(crate) const MAX_SELECTORS: usize = 512;

/// The keys that stand only at the top of the file.
const TOP_KEYS: &[&str] =
    &["zone", "verbs", "sub_agents", "authority", "permission", "read", "write", "send", "delete", "purchase"];
const MODES: &[&str] = &["allow", "ask", "deny"];
const SELECTOR_KEYS: &[&str] = &["services", "capabilities"];

struct Reader<'a> {
    options: Options<'a>,
    now: Timestamp,
    zone: Option<TimeZone>,
    expires: Option<i64>,
    meters: Vec<budget::Meter>,
    selectors: usize,
    /// That of the limits at the top and in the present permission.
    currency: OneCurrency,
}

pub(crate) fn policy(mut document: Tree, values: Option<&Object>, options: Options<'_>) -> Read<Policy> {
    let now = Timestamp::from_second(options.now).map_err(|_| Problem::new(0, "now is not a time in unix seconds"))?;
    values::fill(&mut document, values)?;
    let top = document.as_table().ok_or_else(|| Problem::new(0, "expected TOML, a preset's name or an object"))?;
    let mut top = Table::new(top).only(&[TOP_KEYS, SELECTOR_KEYS, LIMIT_KEYS, WRAPPER_KEYS].concat())?;
    let zone = top.read("zone", |node| node.parse("Europe/Berlin", time::zone))?;
    let mut reader = Reader {
        options,
        now,
        zone,
        expires: None,
        meters: Vec::new(),
        selectors: 0,
        currency: OneCurrency::default(),
    };
    let parents_expiry = options.delegation.and_then(|(parent, _)| terms::ends(parent));
    reader.expires = match (options.expires, top.get("expires"), options.delegation) {
        (Some(time), ..) => Some(time),
        (None, Some(node), _) => match reader.expiry(node)? {
            None if parents_expiry.is_some() => {
                return Err(node.problem("the parent grant expires; remove this line to expire with it"));
            }
            expires => expires,
        },
        (None, None, Some(_)) => parents_expiry,
        (None, None, None) => Some(options.now + GRANT_SECONDS),
    };
    top.0.retain(|node| node.key != "expires");

    let mut tests: Vec<Test> = reader.expires.map(Test::Expires).into_iter().collect();
    tests.extend(reader.selection(&top)?.selectors());
    tests.extend(top.read("verbs", |list| list.each(|verb| Ok(verb.choice(Verb::ALL)?.to_string())))?.map(Test::Verbs));
    tests.extend(top.read("sub_agents", depth)?);
    tests.extend(top.read("authority", authority)?.into_iter().flatten());
    let mut limits: Vec<_> = tests.into_iter().map(Limit::from).chain(reader.limits(&top, "all")?).collect();
    let mut permissions = reader.permissions(&top)?;
    reader.assign_meters(limits.iter_mut().chain(permissions.iter_mut().flat_map(|it| &mut it.limits)));
    Ok(Policy { limits, permissions, now, zone: reader.zone.unwrap_or(TimeZone::UTC), expires: reader.expires })
}

impl Reader<'_> {
    /// The named permissions in order, and then those of the five kinds of action, which catch the rest.
    fn permissions(&mut self, top: &Table<'_>) -> Read<Vec<Permission>> {
        let named = top.read("permission", Node::items)?.unwrap_or_default().into_iter().map(|node| (node, None));
        let general = Class::ALL.iter().filter_map(|&class| Some((top.get(class.as_str())?, Some(class))));
        let mut permissions = Vec::<Permission>::new();
        let top_currency = self.currency.clone();
        for (node, class) in named.chain(general) {
            if permissions.len() == MAX_PERMISSIONS {
                return Err(node.problem(format_args!("a policy has at most {MAX_PERMISSIONS} permissions")));
            }
            self.currency = top_currency.clone();
            let permission = match class {
                Some(class) => self.general(node, class),
                None => self.named(node),
            }?;
            check_against_earlier(&permission, &permissions).map_err(|problem| node.problem(problem))?;
            permissions.push(permission);
        }
        if permissions.is_empty() {
            return Err(Problem::new(0, "the policy permits nothing; add a line like read = \"allow\""));
        }
        Ok(permissions)
    }

    fn general(&mut self, node: Node<'_>, class: Class) -> Read<Permission> {
        if node.value.is_table() {
            let table = node.table(&[&["mode"], SELECTOR_KEYS, LIMIT_KEYS, WRAPPER_KEYS])?;
            // A bare heading would allow everything, which a file that was cut short must not do.
            if table.0.is_empty() {
                return Err(node.problem(format_args!("[{class}] is empty; add a limit, or mode = \"allow\"")));
            }
            return self.permission(node, &table, class.to_string(), vec![class]);
        }
        node.choice(MODES)?;
        self.permission(node, &Table(vec![Node { key: "mode", ..node }]), class.to_string(), vec![class])
    }

    fn named(&mut self, node: Node<'_>) -> Read<Permission> {
        let table = node.table(&[&["name", "actions", "mode"], SELECTOR_KEYS, LIMIT_KEYS, WRAPPER_KEYS])?;
        let lacks = |line| node.problem(format_args!("this permission needs a line like {line}"));
        let name = table.read("name", name)?.ok_or_else(|| lacks("name = \"groceries\""))?;
        let classes = table.read("actions", |list| list.each(|item| item.choice(Class::ALL)))?;
        let mut classes = classes.ok_or_else(|| lacks("actions = [\"read\", \"purchase\"]"))?;
        classes.sort();
        classes.dedup();
        self.permission(node, &table, name, classes)
    }

    fn permission(&mut self, node: Node<'_>, table: &Table<'_>, name: String, classes: Vec<Class>) -> Read<Permission> {
        let mode = match table.read("mode", |mode| mode.choice(MODES))? {
            Some("ask") => Some(Test::AlwaysAsk),
            Some("deny") => Some(Test::Blocked),
            _ => None,
        };
        let limits: Vec<Limit> = mode.map(Limit::from).into_iter().chain(self.limits(table, &name)?).collect();
        if let Some(idle) = limits.iter().find(|limit| classes == [Class::Read] && limit.test.is_for_commits_only()) {
            return Err(node.problem(format_args!(
                "\"{}\" has no effect on reads, which are never approved or counted; remove it, or use \"deny\"",
                idle.test
            )));
        }
        if limits.len() > 1 && limits[0].test == Test::Blocked {
            let fix = "remove them; to deny only some resources or contacts, allow all with { except = […] }";
            return Err(node.problem(format_args!("\"deny\" denies whatever the limits beside it say; {fix}")));
        }
        Ok(Permission { name, classes, limits, ..self.selection(table)? })
    }

    fn selection(&mut self, table: &Table<'_>) -> Read<Permission> {
        let mut read = |list: Node<'_>| {
            list.each(|item| {
                self.selectors += 1;
                let text = pattern(item, "")?;
                let fix = match item.key {
                    _ if self.selectors > MAX_SELECTORS => {
                        format!("is one too many: a policy names at most {MAX_SELECTORS} services and capabilities")
                    }
                    _ if text.contains([',', ' ']) => "looks like several; write a list: [\"a\", \"b\"]".into(),
                    "services" if text.contains('*') => {
                        "is not a service's id; for any service, remove the line".into()
                    }
                    _ => return Ok(text),
                };
                Err(item.problem(format_args!("{} {fix}", quoted(&text))))
            })
        };
        let services = table.read("services", &mut read)?;
        Ok(Permission { services, capabilities: table.read("capabilities", read)?, ..Permission::default() })
    }
}

fn check_against_earlier(permission: &Permission, earlier: &[Permission]) -> Result<(), String> {
    let name = &permission.name;
    if earlier.iter().any(|other| other.name == *name) {
        return Err(format!("two permissions are named \"{name}\"; rename one"));
    }
    let own: Vec<Test> = permission.selectors().collect();
    let is_as_wide = |other: &&Permission| other.selectors().all(|theirs| own.iter().any(|own| own.implies(&theirs)));
    let wider: Vec<_> = earlier.iter().filter(is_as_wide).collect();
    let hiding = permission.classes.iter().map(|class| wider.iter().find(|other| other.classes.contains(class)));
    match hiding.collect::<Option<Vec<_>>>().as_deref() {
        Some([first, ..]) => Err(format!(
            "\"{name}\" would never apply, because \"{}\" matches first; put the narrower one first, or remove one",
            first.name
        )),
        _ => Ok(()),
    }
}

/// The name of a permission or a meter.
fn name(node: Node<'_>) -> Read<String> {
    let name = node.text("groceries")?.to_ascii_lowercase();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if (1..=32).contains(&name.len()) && name.chars().all(is_allowed) {
        return Ok(name);
    }
    Err(node.problem(format_args!("{} is not a name; use 1 to 32 of a-z, 0-9, _ and -", quoted(&name))))
}

fn depth(node: Node<'_>) -> Read<Test> {
    match node.integer()? {
        levels @ 0.. => Ok(Test::Depth(levels)),
        _ => Err(node.problem("sub_agents counts levels of delegation; write 0 or more")),
    }
}

fn authority(node: Node<'_>) -> Read<Vec<Test>> {
    let table = node.table(&[&["key", "max_age", "clears_purchases"]])?;
    let key = table.read("key", |key| key.parse("ed25519:…", str::parse::<PublicKey>))?;
    let key = key.ok_or_else(|| node.problem("the authority needs a line like key = \"ed25519:…\""))?;
    let max_age = table.read("max_age", |age| age.parse("60s", parse_duration))?.unwrap_or(DEFAULT_MAX_AGE);
    let clears = table.read("clears_purchases", Node::flag)? == Some(true);
    Ok(std::iter::once(Test::Checked(key, max_age)).chain(clears.then_some(Test::Cleared(key))).collect())
}

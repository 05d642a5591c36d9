//! From limits and permissions back to the lines of a policy's file.

use jiff::Timestamp;
use parley_protocol_core::Money;
use parley_protocol_core::json::Value;

use crate::limit::{Budget, Fact, Hours, Limit, MINUTES_A_DAY, Period, Range, Test, USES};
use crate::rules::Permission;
use crate::set::Set;
use crate::text::count;
use crate::wording::{WEEKDAYS, clock};

/// What owns the limits at the top of a file, and so names their meter.
pub(crate) const TOP: &str = "all";
const WIDTH: usize = 100;

/// The lines of some limits, which stand in the permission `owner` or at the [`TOP`].
pub(crate) fn lines(limits: &[Limit], owner: &str) -> Vec<String> {
    let mut keys: Vec<(String, Vec<String>)> = Vec::new();
    let clears = limits.iter().any(|limit| matches!(limit.test, Test::Cleared(_)));
    for limit in limits {
        let Some((key, value)) = entry(&limit.test, owner, clears) else { continue };
        let key = match (limit.asks, limit.test.asks_by_default()) {
            (true, false) => format!("or_ask.{key}"),
            (false, true) => format!("or_deny.{key}"),
            _ => key,
        };
        match keys.iter_mut().find(|(earlier, _)| *earlier == key && matches!(limit.test, Test::Budget(_))) {
            Some((_, budgets)) => budgets.push(value),
            None => keys.push((key, vec![value])),
        }
    }
    let line = |(key, values): (String, Vec<String>)| match &values[..] {
        [only] => format!("{key} = {only}"),
        several => format!("{key} = [{}]", several.join(", ")),
    };
    keys.into_iter().map(line).flat_map(|line| line.lines().map(String::from).collect::<Vec<_>>()).collect()
}

impl Permission {
    /// Its whole table.
    pub(crate) fn table(&self) -> Vec<String> {
        let classes: Vec<_> = self.classes.iter().map(ToString::to_string).collect();
        let heading =
            ["[[permission]]".into(), format!("name = {}", text(&self.name)), format!("actions = {}", list(&classes))];
        let limits: Vec<_> = self.selectors().map(Limit::from).chain(self.limits.iter().cloned()).collect();
        heading.into_iter().chain(lines(&limits, &self.name)).collect()
    }
}

fn entry(test: &Test, owner: &str, clears: bool) -> Option<(String, String)> {
    let (key, value) = match test {
        Test::Services(ids) => ("services", long_list(ids)),
        Test::Capabilities(patterns) => ("capabilities", long_list(patterns)),
        Test::Verbs(verbs) => ("verbs", list(verbs)),
        Test::Expires(time) => ("expires", moment(*time)),
        Test::Starts(time) => ("starts", moment(*time)),
        Test::Per(max) => ("per_action", text(&max.to_string())),
        Test::Risk(highest) => ("risk", text(highest.as_str())),
        Test::Among(Fact::Resource, members) => ("resources", set(members)),
        Test::Among(Fact::Contact, members) => ("contacts", set(members)),
        Test::Among(Fact::Category, members) => ("categories", set(members)),
        Test::Among(Fact::Country, members) => ("countries", set(members)),
        Test::Among(Fact::Argument(name), members) => return Some((argument(name), set(members))),
        Test::Range(name, Range { min, max }) => {
            return Some((
                argument(name),
                table([min.map(|it| format!("min = {it}")), max.map(|it| format!("max = {it}"))]),
            ));
        }
        Test::Hours(open) => ("hours", text(&hours(open))),
        Test::Budget(counted) => ("budget", budget(counted, owner)),
        Test::AlwaysAsk => ("mode", text("ask")),
        Test::Blocked => ("mode", text("deny")),
        Test::Depth(levels) => ("sub_agents", levels.to_string()),
        Test::Checked(by, max_age) => {
            let clears = clears.then(|| "clears_purchases = true".into());
            ("authority", table([Some(format!("key = \"{by}\"")), Some(format!("max_age = \"{max_age}s\"")), clears]))
        }
        Test::Cleared(_) => return None,
    };
    Some((key.into(), value))
}

/// JSON's strings are TOML's too.
pub(crate) fn text(text: &str) -> String {
    Value::from(text).to_compact()
}

fn list(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| text(item)).collect::<Vec<_>>().join(", "))
}

fn long_list(items: &[String]) -> String {
    let one_each = || items.iter().fold("[\n".to_owned(), |all, item| format!("{all}  {},\n", text(item))) + "]";
    Some(list(items)).filter(|line| line.len() <= WIDTH).unwrap_or_else(one_each)
}

fn table<const N: usize>(fields: [Option<String>; N]) -> String {
    format!("{{ {} }}", fields.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

fn set(Set { only, except, .. }: &Set) -> String {
    let field = |name, items: &Option<Vec<String>>| items.as_ref().map(|items| format!("{name} = {}", list(items)));
    match (only, except) {
        (Some(only), None) => long_list(only),
        _ => table([field("only", only), field("except", except)]),
    }
}

fn argument(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    format!("args.{}", if is_bare { name.into() } else { text(name) })
}

fn moment(unix_seconds: i64) -> String {
    text(&Timestamp::from_second(unix_seconds).map_or("never".into(), |time| time.to_string()))
}

fn hours(Hours { days, from, to, .. }: &Hours) -> String {
    let names: Vec<_> = (1..).zip(WEEKDAYS).filter(|(day, _)| days.contains(day)).map(|(_, name)| &name[..3]).collect();
    let days = if names.len() == WEEKDAYS.len() { "daily".into() } else { names.join(", ") };
    match (*from, *to) {
        (0, MINUTES_A_DAY) => days,
        (from, to) if from < to => format!("{days} {}-{}", clock(from), clock(to)),
        (from, to) => format!("{days} except {}-{}", clock(to), clock(from)),
    }
}

fn budget(budget: &Budget, owner: &str) -> String {
    let amount = match budget.unit.as_str() {
        USES => count(budget.max, "use"),
        currency => Money::new(budget.max, currency).to_string(),
    };
    let each = budget.each.as_ref().map(|argument| format!(" for each {argument}")).unwrap_or_default();
    let limit = text(&format!("{amount} {}{each}", budget.every.in_words()));
    let is_a_sub_agents = |name: &str| name.strip_prefix(&format!("{owner:.19}-")).is_some_and(|mark| mark.len() == 12);
    let (meter, shared) = match (budget.name.as_deref(), budget.of.is_some()) {
        (None, _) => return limit,
        (Some(name), is_own) if is_own && name == owner || !is_own && is_a_sub_agents(name) => return limit,
        (Some(name), false) if name == owner => (None, Some("shared = true")),
        (Some(name), is_own) => (Some(format!("meter = {}", text(name))), is_own.then_some("shared = false")),
    };
    table([Some(format!("limit = {limit}")), meter, shared.map(Into::into)])
}

impl Period {
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Day => "a day",
            Self::Week => "a week",
            Self::Month => "a month",
            Self::Ever => "in total",
        }
    }
}

//! Budgets, and the meters that count them.

use parley_protocol_core::{Error, PublicKey, Result, terms};
use sha2::{Digest as _, Sha256};

use super::node::{Node, Read, Table};
use super::{Reader, name, time};
use crate::duration::split_while;
use crate::limit::{Budget, Limit, Period, Test, USES};
use crate::money::parse_money;
use crate::text::quoted;

const EXAMPLE: &str = "100 USD a month";
const MAX_BUDGETS: usize = 32;

/// A budget already read, and whether its meter was named in the file.
pub(super) struct Meter {
    budget: Budget,
    is_named: bool,
    /// Whether other agents count on it too.
    is_shared: bool,
}

impl Reader<'_> {
    /// Unless it names one, a budget counts on the meter of its `owner`, the permission.
    pub(super) fn budget(&mut self, node: Node<'_>, owner: &str) -> Read<Budget> {
        let table = match node.value.is_table() {
            true => node.table(&[&["limit", "every", "for_each", "meter", "shared"]])?,
            false => Table(Vec::new()),
        };
        let limit = table.get("limit").or(Some(node).filter(|node| !node.value.is_table()));
        let limit = limit.ok_or_else(|| node.problem(format_args!("add limit = \"{EXAMPLE}\"")))?;
        let (meter, shared) = (table.read("meter", name)?, table.read("shared", Node::flag)?);
        let mut budget = bare_budget(limit, &table)?;
        let is_named = meter.is_some();
        let meter = meter.unwrap_or_else(|| owner.into());
        budget.name = Some(meter.clone());
        if let Some(zone) = self.zone.as_ref().filter(|_| budget.every != Period::Ever) {
            budget.set_offsets(time::first_offsets(zone, self.now, self.expires));
            budget.zone = zone.iana_name().map(Into::into);
        }
        let clashes = |earlier: &&Meter| {
            let is_same_name = earlier.budget.name == budget.name && (is_named || earlier.is_named);
            earlier.budget != budget && (is_same_name || earlier.budget.shares_counter(&budget))
        };
        if let Some(earlier) = self.meters.iter().find(clashes) {
            return Err(node.problem(format_args!(
                "the meter \"{meter}\" has two limits, this one and {}; give this one a meter of its own: \
                 {{ limit = {}, meter = \"another-name\", shared = false }}",
                earlier.budget,
                quoted(limit.text(EXAMPLE)?)
            )));
        }
        if self.meters.len() == MAX_BUDGETS {
            return Err(node.problem(format_args!("a policy has at most {MAX_BUDGETS} budgets")));
        }
        let is_shared = shared.unwrap_or(is_named && self.options.delegation.is_none());
        self.meters.push(Meter { budget: budget.clone(), is_named, is_shared });
        if let Some((_, holder)) = self.options.delegation.filter(|_| !is_shared) {
            budget.name = Some(own_meter(&meter, holder));
        }
        Ok(budget)
    }

    /// Makes each meter of a person's grant its holder's own, unless some budget in the file shares it.
    pub(super) fn assign_meters<'l>(&self, limits: impl Iterator<Item = &'l mut Limit>) {
        for limit in limits.filter(|_| self.options.delegation.is_none()) {
            if let Test::Budget(budget) = &mut limit.test
                && !self.meters.iter().any(|meter| meter.is_shared && meter.budget.shares_counter(budget))
            {
                budget.of = Some(terms::HOLDER.into());
            }
        }
    }
}

/// Sub-agents of one agent would otherwise spend each other's budget. A meter's name has room for 32 characters.
fn own_meter(name: &str, holder: PublicKey) -> String {
    let digest = Sha256::digest(format!("{holder}/{name}"));
    digest.iter().take(6).fold(format!("{name:.19}-"), |name, byte| format!("{name}{byte:02x}"))
}

/// A budget's amount, period and argument. The last two may have keys of their own, so that a value can be the first.
fn bare_budget(limit: Node<'_>, table: &Table<'_>) -> Read<Budget> {
    let text = limit.text(EXAMPLE)?;
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_for_each = |pair: &[&str]| pair[0].eq_ignore_ascii_case("for") && pair[1].eq_ignore_ascii_case("each");
    let (rest, each) = match (words.windows(2).position(is_for_each), table.get("for_each")) {
        (None, key) => (text.into(), key.map(|key| argument(key, key.text("order_id")?)).transpose()?),
        (Some(_), _) if limit.is_value() => return Err(limit.problem("a value cannot say \"for each\"; use for_each")),
        (Some(_), Some(key)) => return Err(key.problem("the limit says \"for each\" already; remove one")),
        (Some(place), None) => (words[..place].join(" "), Some(argument(limit, &words[place + 2..].join(" "))?)),
    };
    let every = table.read("every", |it| it.choice(&["day", "week", "month", "ever"]))?;
    let whole = match every {
        Some(_) if parse_budget(&rest, false).is_ok() => {
            return Err(limit.problem("the limit has a period already; remove it, or every"));
        }
        Some("ever") => format!("{rest} in total"),
        Some(period) => format!("{rest} a {period}"),
        None => rest,
    };
    let budget = parse_budget(&whole, each.is_some()).map_err(|error| limit.problem(error))?;
    Ok(Budget { each, ..budget })
}

fn argument(node: Node<'_>, name: &str) -> Read<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if (1..=32).contains(&name.len()) && name.chars().all(is_allowed) {
        return Ok(name.into());
    }
    Err(node.problem(format_args!(
        "{} is not the name of one argument; use 1 to 32 letters, digits, _ and -, like \"50 USD a day for each order_id\"",
        quoted(name)
    )))
}

fn parse_budget(text: &str, may_lack_period: bool) -> Result<Budget> {
    let lower = text.to_ascii_lowercase().replace('/', " per ");
    let words: Vec<&str> = lower.split_whitespace().collect();
    let (amount, every) = match words.as_slice() {
        [amount @ .., "a" | "per" | "each" | "every", "day"] | [amount @ .., "daily"] => (amount, Period::Day),
        [amount @ .., "a" | "per" | "each" | "every", "week"] | [amount @ .., "weekly"] => (amount, Period::Week),
        [amount @ .., "a" | "per" | "each" | "every", "month"] | [amount @ .., "monthly"] => (amount, Period::Month),
        [amount @ .., "in", "total" | "all"] | [amount @ .., "total" | "ever"] => (amount, Period::Ever),
        amount
            if may_lack_period && amount.iter().all(|word| !matches!(*word, "a" | "an" | "per" | "each" | "every")) =>
        {
            (amount, Period::Ever)
        }
        _ => {
            let fix = "end it with \"a day\", \"a week\", \"a month\" or \"in total\"";
            return Err(Error::new(format_args!("{} has no period that a budget can have; {fix}", quoted(text))));
        }
    };
    let amount = amount.join(" ");
    let (digits, unit) = split_while(&amount, |c| c.is_ascii_digit());
    let (unit, max) = if matches!(unit.trim(), "use" | "uses" | "time" | "times" | "action" | "actions") {
        let count = digits.parse::<u32>().map_err(|_| Error::new("write a count, like \"20 uses a day\""))?;
        (USES.into(), count.into())
    } else {
        let hint = |error| Error::new(format_args!("{error} (or count actions: \"20 uses a day\")"));
        parse_money(&amount).map(|money| (money.currency, money.amount)).map_err(hint)?
    };
    Ok(Budget::new(unit, max, every))
}

//! Budgets, and the meters that count them.

use parley_protocol_core::{Error, PublicKey, Result, terms};
use sha2::{Digest as _, Sha256};

use super::node::{Node, Read};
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
        let (limit, meter, shared) = if node.value.is_table() {
            let table = node.table(&[&["limit", "meter", "shared"]])?;
            let limit = table.get("limit").ok_or_else(|| node.problem(format_args!("add limit = \"{EXAMPLE}\"")))?;
            (limit, table.read("meter", name)?, table.read("shared", Node::flag)?)
        } else {
            (node, None, None)
        };
        let mut budget = limit.parse(EXAMPLE, parse_budget)?;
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

fn parse_budget(text: &str) -> Result<Budget> {
    let lower = text.to_ascii_lowercase().replace('/', " per ");
    let words: Vec<&str> = lower.split_whitespace().collect();
    let (amount, every) = match words.as_slice() {
        [amount @ .., "a" | "per" | "each" | "every", "day"] | [amount @ .., "daily"] => (amount, Period::Day),
        [amount @ .., "a" | "per" | "each" | "every", "week"] | [amount @ .., "weekly"] => (amount, Period::Week),
        [amount @ .., "a" | "per" | "each" | "every", "month"] | [amount @ .., "monthly"] => (amount, Period::Month),
        [amount @ .., "in", "total" | "all"] | [amount @ .., "total" | "ever"] => (amount, Period::Ever),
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

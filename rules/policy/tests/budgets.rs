//! Whose a budget is, and when it starts again.

use jiff::civil::date;
use parley_protocol_core::terms::Exposure;
use parley_protocol_core::{Allowance, Grant, Money, SecretKey};
use parley_protocol_policy::{Options, Policy};

const NOW: i64 = 1_790_000_000;

/// As an application does: one compiled policy, and a grant for each user.
fn grants(text: &str) -> [Grant; 2] {
    let [person, one, other] = [1, 2, 3].map(|byte| SecretKey::from_seed([byte; 32]));
    let caveats = Policy::compile(text, Options::at(NOW)).unwrap().caveats().unwrap();
    [one, other].map(|user| Grant::issue(&person, user.public_key(), caveats.clone(), NOW, "n").unwrap())
}

#[test]
fn agents_share_a_budget_only_if_the_policy_says_so() {
    for (budget, is_shared) in [
        ("'9 USD a day'", false),
        ("{ limit = '9 USD a day' }", false),
        ("{ limit = '9 USD a day', meter = 'household' }", true),
        ("{ limit = '9 USD a day', meter = 'ceiling', shared = false }", false),
        ("{ limit = '9 USD a day', shared = true }", true),
    ] {
        let [one, other] = grants(&format!("purchase.budget = {budget}")).map(|grant| grant.allowances(NOW));
        assert_eq!(one == other, is_shared, "{budget}");
    }
}

#[test]
fn a_permission_that_names_anothers_meter_still_counts_with_it() {
    let text = "purchase.budget = '9 USD a day'\nwrite.budget = { limit = '9 USD a day', meter = 'purchase' }";
    assert_eq!(grants(text)[0].allowances(NOW).len(), 1);
}

#[test]
fn every_period_begins_at_the_zones_own_midnight() {
    for zone in ["Europe/Lisbon", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Kolkata"] {
        let text = format!("zone = '{zone}'\nexpires = 'never'\npurchase.budget = '9 USD a day'");
        let [grant, _] = grants(&text);
        let clocks = jiff::tz::TimeZoneDatabase::bundled().get(zone).unwrap();
        let mut day = date(2026, 9, 22);
        for _ in 0..800 {
            let next = day.tomorrow().unwrap();
            let [start, end] =
                [day, next].map(|day| day.to_zoned_datetime(clocks.clone()).unwrap().timestamp().as_second());
            for now in [start, end - 1] {
                let Allowance { counter, resets, .. } = grant.allowances(now).remove(0);
                assert!(
                    counter.ends_with(&day.to_string()) && resets == Some(end),
                    "{zone} {day}: {counter} {resets:?}"
                );
            }
            day = next;
        }
    }
}

fn compile(text: &str) -> Result<Policy, String> {
    Policy::compile(text, Options::at(NOW)).map_err(|fault| fault.message)
}

#[test]
fn a_budget_for_each_value_is_read_as_people_write_it() {
    for (budget, said) in [
        ("'50 USD for each orderId'", "up to 50.00 USD in total for each orderId on"),
        ("'3 uses/day  For Each  to'", "up to 3 uses a day for each to on"),
        ("{ limit = '50 USD', every = 'week', for_each = 'id' }", "up to 50.00 USD a week for each id on"),
        ("{ limit = '50 USD', every = 'ever' }", "up to 50.00 USD in total on"),
        ("['5 USD for each a', '9 USD for each b', '20 USD in total']", "up to 9.00 USD in total for each b on"),
        ("'50 USD a year for each id'", "has no period"),
        ("'50 USD for each id a day'", "is not the name of one argument"),
        ("'50 USD for each order.id'", "is not the name of one argument"),
        ("'50 USD for each'", "is not the name of one argument"),
        ("{ limit = '50 USD a day', every = 'week' }", "has a period already"),
        ("{ limit = '5 USD for each a', for_each = 'b' }", "already"),
    ] {
        let words = compile(&format!("purchase.budget = {budget}")).map_or_else(|fault| fault, |it| it.to_string());
        assert!(words.contains(said), "{budget}: {words}");
    }
}

#[test]
fn a_budget_for_each_value_bounds_no_total() {
    let [each, all, both] = ["'50 USD for each id'", "'50 USD in total'", "['50 USD for each id', '50 USD in total']"]
        .map(|budget| compile(&format!("purchase.budget = {budget}")).unwrap());
    let per_action = Some(Money::new(5000, "USD"));
    let unbounded = Exposure::Unbounded { permission: Some("purchase".into()), per_action, each: Some("id".into()) };
    assert_eq!(each.worst_case().unwrap().alone, unbounded);
    assert_eq!(both.worst_case().unwrap().alone, all.worst_case().unwrap().alone);
    assert_eq!([all.diff(&each).wider.len(), both.diff(&each).wider.len(), all.diff(&both).wider.len()], [1, 1, 0]);
}

#[test]
fn a_delegation_is_compared_by_what_it_counts() {
    for (held, passed, fits) in [
        ("50 USD for each id", "40 USD for each id", true),
        ("50 USD for each id", "60 USD for each id", false),
        ("50 USD for each id", "500 USD in total", true),
        ("50 USD for each id", "500 USD for each customer", true),
        ("50 USD in total", "60 USD for each id", false),
    ] {
        let [parent, other] = grants(&format!("purchase.budget = '{held}'"));
        let options = Options::at(NOW).delegating(&parent, other.holder());
        assert_eq!(Policy::compile(&format!("purchase.budget = '{passed}'"), options).is_ok(), fits, "{passed}");
    }
}

//! Whose a budget is, and when it starts again.

use jiff::civil::date;
use parley_protocol_core::{Allowance, Grant, SecretKey};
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

//! An amendment changes what it names, and nothing else.

use parley_protocol_core::json::Value;
use parley_protocol_core::terms::{self, Notes};
use parley_protocol_core::{Action, Caveat, Grant, Money, Request, Result, Risk, SecretKey, authorize};
use parley_protocol_policy::{Amendment, Draft, Options, Policy, diff_grants, preset};

const NOW: i64 = 1_790_000_000;
const DAY: i64 = 86_400;

fn key(byte: u8) -> SecretKey {
    SecretKey::from_seed([byte; 32])
}

fn draft(text: &str) -> Draft {
    Draft::of_policy(&Policy::compile(preset(text).unwrap_or(text), Options::at(NOW)).unwrap()).unwrap()
}

fn sign(draft: &Draft) -> Grant {
    draft.sign(&key(1), key(2).public_key(), NOW, "random").unwrap()
}

fn amended(grant: &Grant, amendment: &Amendment) -> Result<Grant> {
    Ok(sign(&Draft::of(grant).amend(amendment, NOW)?))
}

fn written(grant: &Grant) -> String {
    grant.blocks().flat_map(|block| block.caveats()).cloned().collect::<Value>().to_string()
}

fn usd(dollars: i64) -> Option<Money> {
    Some(Money::new(dollars * 100, "USD"))
}

#[test]
fn an_amendment_gives_the_grant_of_the_policy_with_that_edit() {
    let per = Amendment { per: usd(50), ..Amendment::default() };
    let spend = Amendment { spend: usd(50), ..Amendment::default() };
    let risk = Amendment { risk: Some(Risk::High), ..Amendment::default() };
    let renewal = Amendment { expires: Some(NOW + 400 * DAY), ..Amendment::default() };
    let services = Amendment { services: Some(vec!["b".into()]), ..Amendment::default() };
    let clocks =
        "zone = 'Europe/Berlin'\nexpires = '1d'\n[purchase]\nhours = '9am-5pm'\nbudget = '9 USD a day'\nexpires = '9d'";
    for (text, amendment, from, to) in [
        (preset("balanced").unwrap(), &per, "25 USD", "50 USD"),
        (preset("balanced").unwrap(), &risk, "\"low\"", "\"high\""),
        ("purchase.or_deny.per_action = '5 USD'", &per, "5 USD", "50 USD"),
        ("[purchase]\nper_action = '5 USD'\nor_deny.per_action = '99 USD'", &per, "5 USD", "50 USD"),
        ("purchase.or_deny.budget = ['7 USD in total', '3 USD a day']", &spend, "7 USD", "50 USD"),
        ("services = 'a'\nread.services = ['c', 'b']", &services, "'a'", "'b'"),
        (clocks, &renewal, "'1d'", "'400d'"),
    ] {
        let grant = amended(&sign(&draft(text)), amendment).unwrap();
        assert_eq!(written(&grant), written(&sign(&draft(&text.replace(from, to)))), "{text}");
    }
}

#[test]
fn a_limit_that_was_not_there_is_added_and_only_narrows() {
    let old = sign(&draft("balanced"));
    let diff = diff_grants(&old, &amended(&old, &Amendment { spend: usd(500), ..Amendment::default() }).unwrap());
    assert_eq!((diff.wider.len(), diff.narrower.len()), (0, 1), "{diff}");
}

#[test]
fn permissions_that_differ_can_be_narrowed_together_but_not_widened() {
    let text = "purchase.per_action = '20 USD'\n[[permission]]\nname = 'tea'\nactions = 'purchase'\nservices = 'tea'\nper_action = '40 USD'";
    let with = |dollars| amended(&sign(&draft(text)), &Amendment { per: usd(dollars), ..Amendment::default() });
    assert!(with(30).unwrap_err().to_string().contains("differ in this limit"));
    assert_eq!(terms::lowest_per(&with(10).unwrap(), &["tea".into()], "USD"), Some(1000));
}

#[test]
fn renewed_hours_follow_the_clocks_or_are_refused() {
    let policy = "zone = 'Europe/Berlin'\nread.hours = '9am-5pm'";
    let renewal = Amendment { expires: Some(NOW + 99 * DAY), ..Amendment::default() };
    let renewed = amended(&sign(&draft(policy)), &renewal).unwrap();
    // 2026-12-01 at 8:30 in Berlin, which is 9:30 by the offset of September.
    let request = Request::new(1_796_110_200, Action::ask("s", "c")).trust(renewed.principal()).grant(&renewed);
    assert_eq!(authorize(&request.holder(renewed.holder())).unwrap().reason().as_str(), "hours");

    let nameless = sign(&Draft::new(draft(policy).caveats().unwrap()));
    assert!(amended(&nameless, &renewal).unwrap_err().to_string().contains("time zone"));
}

#[test]
fn an_agents_own_meters_keep_their_counters_until_they_are_made_fresh() {
    let counter = |grant: &Grant| grant.allowances(NOW).remove(0).counter;
    let first = sign(&draft("balanced"));
    let moved = Draft::of(&first).sign(&key(1), key(3).public_key(), NOW, "").unwrap();
    let plain =
        Draft::new([Caveat::risk(Risk::Low)]).following(&moved).sign(&key(1), key(3).public_key(), NOW, "").unwrap();
    let later = draft("autonomous").following(&plain).sign(&key(1), key(3).public_key(), NOW, "").unwrap();
    assert!(terms::is_plain_v1(&plain));
    assert_eq!([counter(&moved), counter(&later)], [counter(&first), counter(&first)]);

    let fresh = sign(&Draft::of(&first).fresh("new"));
    let again = sign(&Draft::of(&fresh));
    assert_ne!(counter(&fresh), counter(&first));
    assert_eq!((counter(&again), Notes::of(&again).fresh), (counter(&fresh), false));
    assert_eq!(diff_grants(&first, &fresh).wider, ["every budget starts again"]);
}

#[test]
fn flags_and_policies_are_compared() {
    let starter = sign(&Draft::new([Caveat::per(usd(25).unwrap()), Caveat::spend(usd(100).unwrap())]));
    let diff = diff_grants(&starter, &sign(&draft("read = 'allow'\npurchase = 'allow'"))).to_string();
    for words in ["no longer up to 100.00 USD in total", "delete: now denied"] {
        assert!(diff.contains(words), "{diff}");
    }
}

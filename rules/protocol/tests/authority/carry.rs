//! A new grant gives back no spent money, and takes none that was not spent.

use fastrand::Rng;
use parley_protocol_core::{Action, Caveat, Grant, Money, Risk, json};
use parley_protocol_machines::authority::{Control, holdings};
use parley_protocol_machines::wallet::{self, Held};
use parley_protocol_machines::{Guard, Outcome};
use parley_protocol_policy::{Draft, Options, Policy};

use crate::rig::*;

/// Each lets the agent spend 100 USD at `shop0`. The first is a `spend`.
const FORMS: [&str; 9] = [
    "",
    "purchase.budget = '100 USD a month'",
    "purchase.budget = '100 USD a day'\nzone = 'Asia/Tokyo'",
    "purchase.budget = ['100 USD a week', '100 USD in total']",
    "purchase.budget = { limit = '100 USD a month', shared = true }",
    "budget = '100 USD a month'\npurchase = 'allow'",
    "budget = '100 USD in total'\npurchase.budget = '100 USD a day'",
    "[[permission]]\nname = 'tea'\nactions = 'purchase'\nservices = 'shop0'\nbudget = '100 USD a month'",
    "[[permission]]\nname = 'both'\nactions = ['write', 'purchase']\nbudget = { limit = '100 USD a week', meter = 'm' }",
];
const NO_BUDGET: &str = "purchase = 'ask'";

fn draft(form: &str) -> Draft {
    if form.is_empty() {
        return Draft::new([Caveat::spend(Money::new(10_000, "USD"))]);
    }
    let write = if form.contains("'write'") { "" } else { "write = 'allow'\n" };
    Draft::of_policy(&Policy::compile(&format!("{write}{form}"), Options::at(START)).unwrap()).unwrap()
}

fn sign(draft: &Draft, from: u8, to: u8) -> Grant {
    draft.sign(&key(from), id(to), START, &fastrand::u64(..).to_string()).unwrap()
}

fn granted(world: &World, form: &str, to: u8) -> Grant {
    let grant = sign(&draft(form), PERSON, to);
    world.record(&grant).unwrap();
    grant
}

fn imported(world: &World, grant: &Grant) {
    let held = &[Held::new(grant.holder(), grant.token()).unwrap()];
    world.run(AT_AUTHORITY, |io| async move { holdings::import(&io, grant.holder(), held, false).await }).unwrap();
}

/// It uses up what is left.
#[track_caller]
fn assert_left(world: &World, grant: &Grant, cents: i64) {
    let reasons = [cents + 1, cents].map(|cents| world.act(grant, cents));
    assert!(
        matches!(reasons, ["meter" | "spend", "granted"]),
        "{reasons:?} under {}",
        parley_protocol_core::inspect(grant.token()).unwrap()
    );
}

#[test]
fn whatever_the_forms_exactly_what_was_spent_stays_spent() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let world = World::new();
        let mut left = 10_000;
        let give = |grant: &Grant| {
            if seed % 2 == 0 { world.record(grant).map(drop).unwrap() } else { imported(&world, grant) }
        };
        let mut last = None;
        for _ in 0..6 {
            let form = if rng.u8(..6) == 0 { NO_BUDGET } else { rng.choice(FORMS).unwrap() };
            let grant = sign(&draft(form), PERSON, AGENT);
            give(&grant);
            last.replace(grant.clone()).inspect(|old| assert_eq!(world.act(old, 1), "revoked"));
            if form != NO_BUDGET {
                assert_ne!(world.act(&grant, left + 1), "granted", "seed {seed}: {form}");
                let cents = rng.i64(1..1500);
                assert_eq!(world.act(&grant, cents), "granted", "seed {seed}: {form}");
                left -= cents;
            }
        }
        let grant = sign(&draft(FORMS[0]), PERSON, AGENT);
        give(&grant);
        assert_left(&world, &grant, left);
    }
}

#[test]
fn permissions_keep_their_own_counts_and_add_up_when_they_are_merged() {
    let two = |name| format!("purchase.budget = '100 USD a month'\n{}", FORMS[7].replace("tea", name));
    let used =
        |world: &World| Vec::from_iter(world.status(PERSON).agents[0].grants[0].budgets.iter().map(|it| it.used));
    let world = World::new();
    assert_eq!(
        world.act(&granted(&world, &FORMS[1].replace("budget", "services = 'shop0'\npurchase.budget"), AGENT), 500),
        "granted"
    );
    let grant = granted(&world, &two("tea"), AGENT);
    assert_eq!((world.act(&grant, 2500), used(&world)), ("granted", vec![500, 3000]));
    for name in ["tea", "renamed"] {
        granted(&world, &two(name), AGENT);
        assert_eq!(used(&world), [500, 3000]);
    }
    assert_left(&world, &granted(&world, FORMS[0], AGENT), 6500);
}

#[test]
fn agents_that_join_one_meter_each_bring_what_they_spent() {
    let world = World::new();
    for (agent, cents) in [(AGENT, 3000), (HELPER, 4000)] {
        assert_eq!(world.act(&granted(&world, FORMS[1], agent), cents), "granted");
    }
    granted(&world, FORMS[4], AGENT);
    assert_left(&world, &granted(&world, FORMS[4], HELPER), 3000);
}

#[test]
fn a_fresh_grant_starts_again_once() {
    for form in FORMS {
        let world = World::new();
        let old = granted(&world, form, AGENT);
        assert_eq!(world.act(&old, 7000), "granted");
        let fresh = sign(&Draft::of(&old).fresh("anew"), PERSON, AGENT);
        world.record(&fresh).unwrap();
        assert_eq!(world.act(&fresh, 9000), "granted", "{form}");
        world.record(&fresh).unwrap();
        let next = sign(&Draft::of(&fresh), PERSON, AGENT);
        world.record(&next).unwrap();
        assert_left(&world, &next, 1000);
    }
}

#[test]
fn a_count_follows_the_agent_and_the_person_to_new_keys() {
    for (form, is_attached) in FORMS.into_iter().flat_map(|form| [(form, true), (form, false)]) {
        let world = World::new();
        let first = granted(&world, form, AGENT);
        assert_eq!(world.act(&first, 7000), "granted");
        let second = sign(&Draft::of(&first), PERSON, HELPER);
        world
            .ordering(PERSON, PERSON, Control::Replace { agent: id(AGENT), with: id(HELPER) }, &[&second])
            .finish()
            .unwrap();
        let third = sign(&Draft::of(&second), SPARE, HELPER);
        let rotate = Control::rotate(id(AUTHORITY), id(PERSON), &key(SPARE), START);
        world
            .ordering(PERSON, PERSON, rotate.unwrap(), &Vec::from_iter(is_attached.then_some(&third)))
            .finish()
            .unwrap();
        world.ordering(SPARE, SPARE, Control::grant(), &[&third]).finish().unwrap();
        assert_left(&world, &third, 3000);
    }
}

#[test]
fn a_purchase_that_races_a_new_grant_is_carried_over_or_refused() {
    for (head_start, form) in (0..40).flat_map(|steps| [(steps, FORMS[0]), (steps, FORMS[2])]) {
        let world = World::new();
        let old = granted(&world, FORMS[1], AGENT);
        let new = sign(&draft(form), PERSON, AGENT);
        let mut control = world.ordering(PERSON, PERSON, Control::grant(), &[&new]);
        let early = (0..head_start).find_map(|_| control.step());
        let spent = if world.act(&old, 7000) == "granted" { 7000 } else { 0 };
        early.unwrap_or_else(|| control.finish()).unwrap();
        assert_left(&world, &new, 10_000 - spent);
    }
}

#[test]
fn a_release_reaches_the_grants_that_took_a_spend_over() {
    let guard =
        &Guard::new(json::from_value(&json::parse(&format!(r#"{{"trust":["{}"]}}"#, id(PERSON))).unwrap()).unwrap())
            .unwrap();
    for (head_start, form) in (0..8).flat_map(|steps| [(steps, FORMS[0]), (steps, FORMS[3])]) {
        let world = World::new();
        let old = granted(&world, FORMS[0], AGENT);
        assert_eq!(world.act(&old, 1000), "granted");
        let shown = &json::from_value(&json::parse(&format!(r#"{{"grants":["{}"]}}"#, old.token())).unwrap()).unwrap();
        let action = Action::commit("shop0", "order", "hash", Risk::Low).cost(Money::new(7000, "USD"));
        let reserve = |io| async move { guard.reserve_for(&io, shown, Some(id(AGENT)), action).await.ticket };
        let ticket = &world.run(AT_AUTHORITY, reserve).unwrap();
        assert_eq!(world.act(&granted(&world, FORMS[0], AGENT), 500), "granted");

        let mut release =
            world.start(AT_AUTHORITY, |io| async move { guard.settle(&io, ticket, Outcome::DidNotHappen).await });
        let early = (0..head_start).find_map(|_| release.step());
        let new = granted(&world, form, AGENT);
        early.unwrap_or_else(|| release.finish()).unwrap();
        assert_left(&world, &new, 8500);
    }
}

#[test]
fn a_stored_doubt_is_given_back_to_the_grant_that_took_it_over() {
    let world = World::new();
    *world.stores[AT_AUTHORITY].borrow_mut() = crate::rows::load(&["heirs"]);
    world.pass(60);
    let used = || world.status(PERSON).agents[0].grants[0].budgets[0].used;
    assert_eq!(used(), 8500);
    let guard = &Guard::new(Default::default()).unwrap();
    world.run(AT_AUTHORITY, |io| async move { guard.release(&io, "shop0", "hash").await }).unwrap();
    assert_eq!(used(), 1500);
}

#[test]
fn grants_at_once_leave_the_live_one_in_the_wallet() {
    for seed in 0..40 {
        let world = World::new();
        let grants = [(); 3].map(|()| [sign(&draft(FORMS[0]), PERSON, AGENT)]);
        let issue = |grants| {
            let (authority, grants): (_, &[Grant; 1]) = (&world.authority, grants);
            world.start(AT_AUTHORITY, move |io| async move {
                let person = key(PERSON);
                let authority_client =
                    parley_protocol_machines::authority::AuthorityClient::local(authority, id(PERSON)).signing(&person);
                authority_client.control(&io, &Control::grant(), grants).await?;
                holdings::install(&io, grants).await
            })
        };
        assert!(interleave(seed, grants.iter().map(issue).collect()).iter().all(Result::is_ok));
        let held = world.run(AT_AUTHORITY, |io| async move { wallet::list(&io, id(AGENT)).await }).unwrap();
        let reasons: Vec<_> = held.iter().map(|held| world.act(&held.token.parse().unwrap(), 1)).collect();
        assert_eq!(reasons, ["granted"], "seed {seed}");
    }
}

#[test]
fn of_two_amendments_of_one_grant_the_second_is_refused() {
    let world = World::new();
    let amends = Some(granted(&world, FORMS[0], AGENT).id().to_owned());
    let control = Control::Grant { replace: true, restore: Vec::new(), amends, spent: Default::default() };
    let amend =
        |form| code(world.ordering(PERSON, PERSON, control.clone(), &[&sign(&draft(form), PERSON, AGENT)]).finish());
    assert_eq!([amend(FORMS[1]), amend(FORMS[2])], ["ok", "conflict"]);
}

/// Each lets the agent spend 100 USD on every order.
const FOR_EACH: [&str; 6] = [
    "purchase.budget = '100 USD for each order'",
    "purchase.budget = '100 USD a day for each order'",
    "purchase.or_deny.budget = ['100 USD a week for each order', '9000 USD a month']",
    "budget = '100 USD for each order'\npurchase = 'allow'",
    "purchase.budget = { limit = '100 USD a month', for_each = 'order', meter = 'm', shared = false }",
    "[[permission]]\nname = 'tea'\nactions = 'purchase'\nservices = 'shop0'\nbudget = '100 USD for each order'",
];

fn refund(world: &World, grant: &Grant, order: usize, cents: i64) -> &'static str {
    let spellings = [order.into(), format!("{order}").into(), format!(" 0{order}.0").into()];
    world.acting_on(grant, cents, spellings.into_iter().nth(cents as usize % 3).unwrap()).finish()
}

#[test]
fn each_value_has_exactly_its_own_budget_through_any_new_grants() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let world = World::new();
        let mut left = [10_000; 3];
        for _ in 0..5 {
            let form = rng.choice(FOR_EACH).unwrap();
            if rng.u8(..4) == 0 {
                granted(&world, NO_BUDGET, AGENT);
            }
            let grant = granted(&world, form, AGENT);
            assert_eq!(world.act(&grant, 1), "meter", "seed {seed}: no order");
            for _ in 0..3 {
                let order = rng.usize(..3);
                let cents = rng.i64(1..2000);
                assert_eq!(refund(&world, &grant, order, left[order] + 1), "meter", "seed {seed}: {form}");
                let fits = cents <= left[order];
                assert_eq!(refund(&world, &grant, order, cents) == "granted", fits, "seed {seed}: {form}");
                left[order] -= if fits { cents } else { 0 };
            }
        }
        let last = granted(&world, FOR_EACH[0], AGENT);
        (0..3).for_each(|order| assert_eq!(refund(&world, &last, order, left[order]), "granted", "seed {seed}"));
    }
}

#[test]
fn counts_for_each_value_add_up_in_a_total_and_go_with_a_fresh_grant() {
    for form in [FOR_EACH[0], "purchase.or_deny.budget = { limit = '100 USD for each order', shared = true }"] {
        let [world, other] = [World::new(), World::new()];
        for world in [&world, &other] {
            let grant = granted(world, form, AGENT);
            assert_eq!([refund(world, &grant, 1, 3000), refund(world, &grant, 2, 4000)], ["granted"; 2]);
            assert_eq!(world.status(PERSON).agents[0].state.to_string(), "ACTIVE");
        }
        granted(&world, FORMS[1], AGENT);
        assert_left(&world, &granted(&world, FORMS[0], AGENT), 3000);
        let fresh = sign(&draft(form).fresh("anew"), PERSON, AGENT);
        other.record(&fresh).unwrap();
        assert_eq!(refund(&other, &fresh, 2, 10_000), "granted");
    }
}

#[test]
fn a_values_count_follows_the_person_to_a_new_key_and_outlasts_a_race() {
    for head_start in 0..50 {
        let world = World::new();
        let old = granted(&world, FOR_EACH[0], AGENT);
        let new = sign(&draft(FOR_EACH[5]), PERSON, AGENT);
        let mut control = world.ordering(PERSON, PERSON, Control::grant(), &[&new]);
        let early = (0..head_start).find_map(|_| control.step());
        let spent = if refund(&world, &old, 7, 7000) == "granted" { 7000 } else { 0 };
        early.unwrap_or_else(|| control.finish()).unwrap();

        let third = sign(&Draft::of(&new), SPARE, AGENT);
        let rotate = Control::rotate(id(AUTHORITY), id(PERSON), &key(SPARE), START).unwrap();
        world.ordering(PERSON, PERSON, rotate, &[&third]).finish().unwrap();
        assert_eq!([10_001, 10_000].map(|cents| refund(&world, &third, 7, cents - spent)), ["meter", "granted"]);
    }
}

#[test]
fn a_total_that_comes_and_goes_beside_a_budget_for_each_value_counts_each_purchase_once() {
    const BY_ORDER: &str = "purchase.budget = '50 USD for each order'";
    const TOTAL: &str = "purchase.budget = '100 USD a day'";
    const BOTH: &str = "purchase.budget = ['50 USD for each order', '100 USD a day']";
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let world = World::new();
        let mut left = 10_000;
        for order in 0..7 {
            let grant =
                granted(&world, if order == 0 { BOTH } else { rng.choice([BY_ORDER, TOTAL, BOTH]).unwrap() }, AGENT);
            let cents = rng.i64(1..1000);
            assert_eq!(refund(&world, &grant, order, cents), "granted");
            left -= cents;
        }
        assert_left(&world, &granted(&world, TOTAL, AGENT), left);
    }
}

//! The worst case against a search that spends all it can, with `authorize()` as the judge.

use std::collections::BTreeMap;

use jiff::{Timestamp, tz::TimeZoneDatabase};
use parley_protocol_core::terms::{self, Exposure, Most, WorstCase};
use parley_protocol_core::{
    Action, Caveat, Claim, Class, Engine, Grant, LastingApproval, Money, Request, Risk, SecretKey, Verdict,
};
use parley_protocol_policy::{Options, PRESETS, Policy};

/// Monday, 21 September 2026. The month ends on a Wednesday.
const NOW: i64 = 1_790_000_000;
const DAY: i64 = 86_400;
/// More than any bound here.
const FORTUNE: i64 = 1 << 30;

fn key(byte: u8) -> SecretKey {
    SecretKey::from_seed([byte; 32])
}

fn granted(policy: &Policy) -> Grant {
    Grant::issue(&key(1), key(2).public_key(), policy.caveats().unwrap(), NOW, "n").unwrap()
}

fn worst(text: &str) -> WorstCase {
    Policy::compile(text, Options::at(NOW)).unwrap().worst_case().unwrap()
}

fn usd(day: i64, week: i64, month: i64, total: Option<i64>) -> Exposure {
    let [day, week, month] = [day, week, month].map(|dollars| dollars * 100);
    Exposure::AtMost(vec![Most { currency: "USD".into(), day, week, month, total: total.map(|it| it * 100) }])
}

struct Spender<'a> {
    engine: &'a Engine,
    is_approved: bool,
    statements: Vec<String>,
    counters: BTreeMap<String, i64>,
    spent: Vec<(i64, i64)>,
}

impl<'a> Spender<'a> {
    fn new(engine: &'a Engine, is_approved: bool) -> Self {
        Self { engine, is_approved, statements: Vec::new(), counters: BTreeMap::new(), spent: Vec::new() }
    }

    fn buy(&mut self, grant: &Grant, (service, capability): (&str, &str), cents: i64, at: i64) -> bool {
        let action = Action::commit(service, capability, self.spent.len().to_string(), Risk::Low);
        let action = action.classes([Class::Purchase]).contacts([""; 0]).cost(Money::new(cents, "USD"));
        let usage = grant
            .allowances(at)
            .into_iter()
            .filter_map(|it| Some((it.counter.clone(), *self.counters.get(&it.counter)?)));
        let mut request =
            Request::new(at, action).trust(grant.principal()).grant(grant).holder(grant.holder()).usage(usage);
        request.statements.clone_from(&self.statements);
        let mut report = self.engine.authorize(&request).unwrap().report();
        if let Some(needed) = report.approval.clone().filter(|_| self.is_approved) {
            let approval = Claim::Approval(needed.into()).sign(&key(1), at, at + 60).unwrap();
            report = self.engine.authorize(&request.statement(approval)).unwrap().report();
        }
        report.charges.iter().for_each(|it| *self.counters.entry(it.counter.clone()).or_default() += it.amount);
        self.spent.extend(report.code.is_none().then_some((at, cents)));
        report.code.is_none()
    }

    /// Buys the dearest thing that it can, a few times over.
    fn drain(&mut self, grant: &Grant, place: (&str, &str), at: i64) {
        for cents in [FORTUNE, 100_000, 20_000, 2500, 1000, 500, 100] {
            for _ in 0..12 {
                if !self.buy(grant, place, cents, at) || cents == FORTUNE {
                    break;
                }
            }
        }
    }

    /// The most in any day, week and month, and the total.
    fn figures(&self, zone: &str) -> [i64; 4] {
        let zone = TimeZoneDatabase::bundled().get(zone).unwrap();
        let date = |at: i64| zone.to_datetime(Timestamp::from_second(at).unwrap()).date();
        let most = |period: &dyn Fn(jiff::civil::Date) -> i16| {
            let mut sums = BTreeMap::<i16, i64>::new();
            self.spent.iter().for_each(|&(at, cents)| *sums.entry(period(date(at))).or_default() += cents);
            sums.into_values().max().unwrap_or(0)
        };
        [
            most(&|it| it.day_of_year()),
            most(&|it| it.iso_week_date().week().into()),
            most(&|it| it.month().into()),
            most(&|_| 0),
        ]
    }
}

/// The person's "always" to a purchase, if it can be given, and when that ends.
fn always(
    grant: &Grant,
    (service, capability): (&str, &str),
    cents: i64,
    until: i64,
) -> Option<(LastingApproval, i64)> {
    let action = Action::commit(service, capability, "h", Risk::Low).classes([Class::Purchase]).contacts([""; 0]);
    Some((terms::lasting_approvals(grant, &action.cost(Money::new(cents, "USD")), NOW).pop()?, until))
}

fn statement((approval, until): &(LastingApproval, i64)) -> String {
    Claim::Lasting(approval.clone().into()).sign(&key(1), NOW, *until).unwrap()
}

#[test]
fn a_lasting_approval_raises_it_as_far_as_the_budgets_let_it() {
    let engine = Engine::new();
    for (text, alone) in [
        ("[purchase]\nper_action = '5 USD'\nbudget = '2 uses in total'", Some([5000; 4])),
        ("[purchase]\nmode = 'ask'\nbudget = '60 USD a day'", Some([6000, 18_000, 18_000, 18_000])),
        ("purchase = 'ask'", None),
    ] {
        let grant = granted(&Policy::compile(text, Options::at(NOW)).unwrap());
        let lasting = [always(&grant, ("a", "b"), 2500, NOW + 2 * DAY).unwrap()];
        assert_eq!(bounds(&terms::worst_case(&grant, &lasting, NOW).alone), alone, "{text}");
        let mut spender = Spender::new(&engine, false);
        spender.statements = lasting.iter().map(statement).collect();
        [0, DAY, 2 * DAY - 1, 3 * DAY].into_iter().for_each(|later| spender.drain(&grant, ("a", "b"), NOW + later));
        assert!(alone.is_none_or(|alone| spender.figures("UTC") == alone), "{text}");
    }
}

fn bounds(exposure: &Exposure) -> Option<[i64; 4]> {
    let Exposure::AtMost(sums) = exposure else { return None };
    Some(
        sums.iter().find(|it| it.currency == "USD").map_or([0; 4], |it| [it.day, it.week, it.month, it.total.unwrap()]),
    )
}

#[test]
fn the_search_reaches_the_worst_case_of_each_preset() {
    let engine = Engine::new();
    for (name, text) in PRESETS {
        let policy = Policy::compile(text, Options::at(NOW)).unwrap();
        let grant = granted(&policy);
        let WorstCase { alone, approved, .. } = policy.worst_case().unwrap();
        for (exposure, is_approved) in [(alone, false), (approved, true)] {
            let mut best = [0; 4];
            // It saves up until some day, and then spends all it can.
            for first in [0, 7, 9, 20] {
                let mut spender = Spender::new(&engine, is_approved);
                (first..(first + 4).min(31))
                    .chain([29])
                    .for_each(|day| spender.drain(&grant, ("a", "b"), NOW + day * DAY));
                best = std::array::from_fn(|place| best[place].max(spender.figures("UTC")[place]));
            }
            match bounds(&exposure) {
                Some(bounds) => assert_eq!(best, bounds, "{name}, approved: {is_approved}"),
                None => assert!(best[0] >= FORTUNE, "{name}, approved: {is_approved}"),
            }
        }
    }
}

fn random_limits(rng: &mut fastrand::Rng, owner: &str) -> String {
    let mut text = String::new();
    for wrapper in ["", "or_deny."] {
        if rng.u8(..3) == 0 {
            text += &format!("{wrapper}per_action = '{} USD'\n", rng.choice([5, 10, 25]).unwrap());
        }
        let budget = |rng: &mut fastrand::Rng| {
            let amount = rng.choice(["10 USD", "35 USD", "60 USD", "2 uses", "5 uses"]).unwrap();
            let period = rng.choice(["a day", "a week", "a month", "in total"]).unwrap();
            // Equal limits meet on one meter when they have the same owner.
            let meter = format!("{} {amount} {period}", rng.choice([owner, "shared"]).unwrap()).replace(' ', "-");
            format!("{{ limit = '{amount} {period}', meter = '{meter}' }}")
        };
        let budgets: Vec<_> = (0..rng.usize(..3)).map(|_| budget(rng)).collect();
        text +=
            &if budgets.is_empty() { String::new() } else { format!("{wrapper}budget = [{}]\n", budgets.join(", ")) };
    }
    text
}

fn random_policy(rng: &mut fastrand::Rng, zone: &str) -> String {
    let mut text = format!("zone = '{zone}'\nexpires = '{}d'\n{}", rng.u8(5..50), random_limits(rng, "all"));
    for (name, selector) in
        [("p", "services = ['a']\ncapabilities = ['x*']"), ("q", "capabilities = ['xy', 'z']"), ("r", "")]
    {
        let extra = rng
            .choice(["", "", "", "mode = 'ask'", "starts = '3d'", "expires = '4d'", "or_ask.expires = '2d'"])
            .unwrap();
        if name == "r" || rng.bool() {
            let limits = random_limits(rng, name);
            text += &format!("[[permission]]\nname = '{name}'\nactions = ['purchase']\n{selector}\n{extra}\n{limits}");
        }
    }
    text
}

#[test]
fn no_search_exceeds_the_worst_case() {
    let engine = Engine::new();
    let places = [("a", "x"), ("a", "xy"), ("b", "xy"), ("a", "z"), ("b", "other")];
    let mut bounded = 0;
    let mut reached = 0;
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let zone = rng.choice(["UTC", "Europe/Berlin", "Pacific/Auckland"]).unwrap();
        let text = random_policy(&mut rng, zone);
        let grant = granted(&Policy::compile(&text, Options::at(NOW)).unwrap());
        let sub_agent = grant.delegate(&key(2), key(3).public_key(), [Caveat::risk(Risk::Low)], NOW).unwrap();
        let is_approved = seed % 4 == 0;
        let mut spender = Spender::new(&engine, is_approved);
        let lasting: Vec<_> = [&grant, &sub_agent]
            .into_iter()
            .filter(|_| seed % 2 == 1)
            .filter_map(|holder| {
                always(
                    holder,
                    rng.choice(places).unwrap(),
                    rng.choice([1000, 2500]).unwrap(),
                    NOW + rng.i64(1..30) * DAY,
                )
            })
            .collect();
        spender.statements = lasting.iter().map(statement).collect();
        let worst = terms::worst_case(&grant, &lasting, NOW);
        let Some(bounds) = bounds(if is_approved { &worst.approved } else { &worst.alone }) else { continue };
        let mut at = NOW + rng.i64(0..2) * rng.i64(0..4 * DAY);
        while !terms::has_ended(&grant, at) {
            for _ in 0..2 {
                spender.drain(rng.choice([&grant, &sub_agent]).unwrap(), rng.choice(places).unwrap(), at);
            }
            at += rng.i64(DAY / 2..2 * DAY);
        }
        // A grant with no budget that starts again has no calendar but UTC's.
        let found =
            spender.figures(if grant.allowances(NOW).iter().any(|it| it.resets.is_some()) { zone } else { "UTC" });
        assert!(found.iter().zip(bounds).all(|(found, bound)| *found <= bound), "{found:?} > {bounds:?}\n{text}");
        bounded += 1;
        reached += usize::from(found[3] == bounds[3] && found[3] > 0);
    }
    assert!(bounded >= 30 && reached >= 10, "the search shows little: {bounded} bounded, {reached} reached");
}

#[test]
fn periods_and_permissions_add_up() {
    let two = |budget| {
        let first = format!("[[permission]]\nname = 'a'\nactions = 'purchase'\nservices = 'a'\nbudget = {budget}");
        format!("purchase.budget = {budget}\n{first}")
    };
    for (text, alone) in [
        ("read = 'allow'\nwrite = 'allow'".into(), Exposure::AtMost(vec![])),
        ("purchase.budget = '100 USD a month'".into(), usd(100, 200, 100, Some(200))),
        ("purchase.budget = ['10 USD a day', '150 USD a month']".into(), usd(10, 70, 150, Some(250))),
        ("expires = 'never'\npurchase.budget = '10 USD a day'".into(), usd(10, 70, 310, None)),
        ("expires = 'never'\npurchase.budget = ['10 USD a day', '90 USD in total']".into(), usd(10, 70, 90, Some(90))),
        ("purchase.budget = ['5 USD a week', '9 USD a month']".into(), usd(5, 5, 9, Some(18))),
        ("[purchase]\nper_action = '5 USD'\nbudget = '3 uses a week'".into(), usd(15, 15, 60, Some(75))),
        (two("'50 USD in total'"), usd(100, 100, 100, Some(100))),
        (two("{ limit = '50 USD in total', meter = 'both' }"), usd(50, 50, 50, Some(50))),
    ] {
        assert_eq!(worst(&text).alone, alone, "{text}");
    }
}

#[test]
fn a_gap_is_named() {
    let gap = |name: &str, cents: Option<i64>| Exposure::Unbounded {
        each: None,
        permission: Some(name.into()),
        per_action: cents.map(|cents| Money::new(cents, "USD")),
    };
    let WorstCase { alone, approved, .. } = worst("purchase.per_action = '40 USD'");
    assert_eq!((alone, approved), (gap("purchase", Some(4000)), gap("purchase", None)));
    let late =
        "[[permission]]\nname = 'late'\nactions = 'purchase'\nservices = 'a'\nstarts = '9d'\nbudget = '1 use a day'";
    assert_eq!(worst(&format!("purchase.budget = '5 USD a day'\n{late}")).alone, gap("late", None));
}

#[test]
fn an_undescribed_action_is_owned_up_to_wherever_the_core_would_ask_about_one() {
    for text in [
        "read = 'allow'",
        "read = 'allow'\nwrite = 'deny'",
        "write = 'allow'\nverbs = 'ASK'",
        "write = 'allow'",
        "send = 'ask'\npurchase = 'deny'",
        "purchase.or_deny.budget = '9 USD in total'",
    ] {
        let policy = Policy::compile(text, Options::at(NOW)).unwrap();
        let mut action = Action::commit("s", "c", "h", Risk::High);
        action.undescribed = true;
        let asks = policy.try_action(action, NOW, 0, 0).unwrap().decision == Verdict::RequireApproval;
        let words = parley_protocol_policy::worst_in_words(&worst(text)).concat();
        assert_eq!(words.contains("nobody has described"), asks, "{text}: {words}");
    }
}

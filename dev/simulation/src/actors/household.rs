//! A second person, who keeps giving two agents the same budget in new forms while they spend.

use std::sync::Arc;

use parley_protocol_core::{Caveat, Reason, SecretKey};
use parley_protocol_machines::authority::{AuthorityClient, Control, holdings};
use parley_protocol_machines::store::Memory;
use parley_protocol_machines::wallet::Held;
use parley_protocol_machines::{Call, Deed, Effect, Fault, Guard, GuardConfig, Guarded, Io, Plan};
use parley_protocol_policy::{Draft, Options, Policy};

use crate::cast::{Cast, Process, START, Store, usd};
use crate::trace::Event;
use crate::weather::Weather;
use crate::world::World;

pub(crate) const BUDGET_CENTS: i64 = 10_000;
/// All that this agent tries fits in its budget. The other tries about three times as much.
pub(crate) const FRUGAL: usize = 0;
const PERSON: usize = 2;
const PURCHASES: i64 = 8;
const REGRANTS: usize = 6;
const PLAY_MS: i64 = 3000;

/// The last is for the other agent only. No window ends during the play.
const POLICIES: [&str; 6] = [
    "purchase.budget = '100 USD a month'",
    "purchase.or_deny.budget = '100 USD a week'",
    "budget = '100 USD in total'\npurchase.budget = '100 USD a day'",
    "[[permission]]\nname = 'renamed'\nactions = 'purchase'\nbudget = '100 USD a month'",
    "purchase = 'deny'",
    "purchase.budget = { limit = '100 USD a month', meter = 'purchase' }",
];

fn key(member: usize) -> SecretKey {
    SecretKey::from_seed([200 + member as u8; 32])
}

pub(super) fn play(world: &mut World) {
    world.stores.insert(Store::Household, Memory::default());
    let vouch =
        async |io: Io, cast: Arc<Cast>| cast.authority.vouch(&io, key(PERSON).public_key(), true).await.map(drop);
    world.spawn(Process::Household(PERSON), None, vouch, |_, _, done| assert_eq!(done, Some(Ok(()))));
    world.run_until_quiet();
    // The grants are either all recorded in this store, or all signed elsewhere and imported.
    let imports = world.random.bool();
    (0..PERSON).for_each(|agent| regrant(world, agent, imports));
    world.run_until_quiet();

    world.weather = world.storm;
    for agent in 0..PERSON {
        (0..PURCHASES).for_each(|_| world.within(PLAY_MS, move |world| buy(world, agent)));
    }
    for _ in 0..REGRANTS {
        let agent = world.random.usize(..PERSON);
        world.within(PLAY_MS, move |world| regrant(world, agent, imports));
    }
    world.run_until_quiet();
    world.weather = Weather::default();
}

fn regrant(world: &mut World, agent: usize, imports: bool) {
    let policies = &POLICIES[..POLICIES.len() - usize::from(agent == FRUGAL)];
    let draft = match policies.get(world.random.usize(..=policies.len())) {
        Some(text) => {
            let policy = Policy::compile(&format!("write = 'allow'\n{text}"), Options::at(START)).expect("a policy");
            Draft::of_policy(&policy).expect("its caveats")
        }
        None => Draft::new([Caveat::spend(usd(BUDGET_CENTS))]),
    };
    let work = async move |io: Io, cast: Arc<Cast>| {
        let person = key(PERSON);
        let holder = key(agent).public_key();
        let grants = [draft.sign(&person, holder, io.now(), &io.random_id("", 16))?];
        if imports {
            return holdings::import(&io, holder, &[Held::new(holder, grants[0].token())?], true).await.map(drop);
        }
        AuthorityClient::local(&cast.authority, person.public_key())
            .signing(&person)
            .control(&io, &Control::grant(), &grants)
            .await?;
        holdings::install(&io, &grants).await
    };
    world.spawn(Process::Household(PERSON), None, work, move |world, who, done: Option<Result<(), Fault>>| {
        if done == Some(Ok(())) {
            world.note(Event::Regranted, None, format_args!("{who}, for household{agent}"));
        }
    });
}

fn buy(world: &mut World, agent: usize) {
    let share = BUDGET_CENTS / PURCHASES;
    let cents = if agent == FRUGAL { share } else { world.random.i64(share..5 * share) };
    let work = async move |io: Io, _: Arc<Cast>| {
        let mut config = GuardConfig::default();
        config.key = Some(key(agent));
        // The handler is told nothing but the capability, so that is the price. Each purchase is another action.
        let plan = Plan::new("Groceries").effect(Effect::charge("card")).cost(usd(cents));
        let deed = Deed::act(io.random_id("grocer", 8), cents.to_string(), plan);
        Guard::new(config).expect("a guard").run(&io, &deed).await
    };
    world.spawn(Process::Household(agent), None, work, move |world, who, guarded: Option<Guarded>| {
        if guarded.and_then(|it| it.report).is_some_and(|report| matches!(report.reason, Reason::Meter | Reason::Spend))
        {
            world.history.household[agent].met_its_budget = true;
            world.note(Event::BudgetMet, None, who);
        }
    });
}

/// The agent's purchase takes effect.
pub(crate) fn pay(world: &mut World, agent: usize, call: &Call) {
    let cents = call.capability.parse().expect("a price");
    world.history.household[agent].paid.push(cents);
    world.say(None, format_args!("household{agent}: pays {cents}"));
}

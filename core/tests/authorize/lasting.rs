//! Seeded properties of lasting approvals. The vectors have the worked examples.

use parley_protocol_core::*;

use crate::scenario::{PERSON, Scenario, pick};
use crate::{NOW, key};

/// The scenarios that wait for a limit which can be lifted, each with the lasting approval that is offered attached.
fn always_approved() -> impl Iterator<Item = (u64, Scenario, LastingApproval)> {
    (0..2500).filter_map(|seed| {
        let mut scenario = Scenario::new(seed);
        scenario.request.holder = Some(scenario.agent.public_key());
        scenario.request.proof = None;
        scenario.report().approval?;
        let offer = terms::lasting_approvals(&scenario.grant, &scenario.request.action, NOW).pop()?;
        let signed = Claim::Lasting(offer.clone().into()).sign(&key(PERSON), NOW, NOW + 600).unwrap();
        scenario.request.statements.push(signed);
        Some((seed, scenario, offer))
    })
}

/// The decisions without it and with it. Their wording may differ where nothing else does.
fn decisions(scenario: &Scenario) -> (Report, Report) {
    let mut request = scenario.request.clone();
    request.statements.pop();
    let mut before = authorize(&request).unwrap().report();
    let after = scenario.report();
    before.message.clone_from(&after.message);
    (before, after)
}

#[test]
fn it_lifts_its_limits_but_no_budget_stop_or_doubt() {
    let mut seen = [0; 3];
    for (seed, mut scenario, _) in always_approved() {
        for round in 0..3 {
            let (before, after) = decisions(&scenario);
            let is_liftable = |waived: &String| waived.parse::<Liftable>().is_ok();
            if before.approval.as_ref().is_some_and(|needed| needed.waives.iter().all(is_liftable)) {
                assert_eq!(after.decision, Verdict::Allow, "seed {seed}: {after}");
                let is_capped = |charge: &Charge| {
                    after.limits.iter().any(|it| (&it.counter, Some(it.max)) == (&charge.counter, charge.max))
                };
                assert!(after.charges.iter().all(is_capped), "seed {seed}: {after:?}");
                seen[0] += 1;
            } else {
                assert_eq!(after, before, "seed {seed}");
                seen[1 + usize::from(before.decision == Verdict::Deny)] += 1;
            }
            scenario.request.action.in_doubt = round == 1 && scenario.rng.bool();
            scenario.set_a_switch();
        }
    }
    assert!(seen.iter().all(|&count| count >= 60), "{seen:?}");
}

#[test]
fn it_covers_no_more_than_the_action_that_was_shown() {
    let mut seen = [0; 2];
    for (seed, mut scenario, offer) in always_approved() {
        let shown = scenario.request.action.clone();
        for _ in 0..8 {
            let Scenario { rng, request, .. } = &mut scenario;
            let mut action = shown.clone();
            match rng.u8(..8) {
                0 => action.cost = Some(Money::new(rng.i64(0..8000), pick(rng, &["USD", "USD", "EUR"]))),
                1 => action.risk = Some(pick(rng, Risk::ALL)),
                2 => action.classes.push(pick(rng, &[Class::Send, Class::Delete])),
                3 => action = action.contacts(["ana@example.com", "mallory@example.com"]),
                4 => action = action.resources(["order/1", "/etc/hosts"]),
                5 => action = action.arg("qty", 10_000),
                6 => action.capability = "shop.gift".into(),
                _ => action.hash = Some("a-later-one".into()),
            }
            request.action = action.clone();
            let (before, after) = decisions(&scenario);
            seen[usize::from(after == before)] += 1;
            if after == before {
                continue;
            }
            let cost = |action: &Action| action.cost.clone().filter(|cost| cost.amount > 0);
            let is_affordable = |now: Money| {
                cost(&shown).is_some_and(|most| most.currency == now.currency && now.amount <= most.amount)
            };
            let passes_args = before.approval.unwrap().waives.contains("args");
            let is_within = cost(&action).is_none_or(is_affordable)
                && action.risk <= shown.risk
                && action.classes.iter().all(|class| offer.classes.contains(class))
                && (&action.contacts, &action.resources) == (&shown.contacts, &shown.resources)
                && action.capability == shown.capability
                && (!passes_args || action.args["qty"] == shown.args["qty"]);
            assert!(is_within, "seed {seed}: {shown:?} covered {action:?}");
        }
    }
    assert!(seen.iter().all(|&count| count >= 200), "{seen:?}");
}

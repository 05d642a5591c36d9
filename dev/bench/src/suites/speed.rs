//! The headline figures and their targets, in one interleaved run with the peers.

use std::hint::black_box;

use anyhow::{Result, ensure};
use parley_protocol_core::{Engine, Request, Verdict, authorize, json, lens};

use crate::harness::{Case, Timing, interleave, print_header, verdict};
use crate::{coprocess, job};

/// More grants and agents than a default engine holds, so that each is evicted before it comes round again.
const STRANGERS: usize = 5000;

const UNSEEN: &str = "Parley, token not seen before";
const SIBLING: &str = "Parley, new last block, parent seen";
const SEEN: &str = "Parley, token seen, fresh proof";
const POLICY_ONLY: &str = "Parley, token seen, `holder` given";
const UNSEEN_CALL: &str = "`parley call`, token not seen before";
const SEEN_CALL: &str = "`parley call`, token seen, fresh proof";
const LENS: &str = "Parley, JSON text to Lens, 4,000 rows";
const SERDE_JSON: &str = "serde_json, the same text to a `Value`";

pub fn run() -> Result<()> {
    let mut cases = vec![job::floor()];
    cases.extend(decisions()?);
    #[cfg(feature = "peers")]
    cases.extend(crate::peers::cases()?);
    cases.extend(rendering());
    let timings = interleave(cases);

    print_header(&["Case", "µs", "F", "Allocations"]);
    for timing in &timings {
        let name = &timing.name;
        let micros = timing.micros();
        let floors = timing.over(&timings[0]);
        println!("| {name} | {micros:.2} | {floors:.3} | {} |", timing.allocations());
    }
    println!();
    print_targets(&timings);
    Ok(())
}

fn decisions() -> Result<Vec<Case>> {
    ensure!(Engine::new().authorize(&job::request(0, 0, job::TOO_DEAR)?)?.verdict() == Verdict::RequireApproval);
    let strangers = job::requests(STRANGERS)?;
    let regulars = &strangers[..job::VARIANTS];
    let reorder = |order| job::request(order % job::VARIANTS, order, job::PRICE);
    let reorders = (0..job::SIGNATURES).map(reorder).collect::<Result<Vec<_>, _>>()?;
    let task = |task| job::by_worker(task % job::VARIANTS, task, task, job::PRICE);
    let tasks = (0..STRANGERS).map(task).collect::<Result<Vec<_>, _>>()?;
    let mut authenticated = regulars.to_vec();
    for request in &mut authenticated {
        request.holder = request.proof.take().map(|proof| proof.key.parse()).transpose()?;
    }
    let engine = Engine::new();
    let report =
        move |request: &Request| engine.authorize(request).is_ok_and(|d| d.report().decision == Verdict::Allow);
    Ok(vec![
        typed(UNSEEN, &strangers),
        Case::new("Parley, token not seen before, no cache", regulars.to_vec(), |request| {
            authorize(request).is_ok_and(|decision| decision.is_allowed())
        }),
        typed(SIBLING, &tasks),
        typed(SEEN, &reorders),
        typed(POLICY_ONLY, &authenticated),
        Case::new("Parley, token seen, `holder` given, full `report()`", authenticated, report),
        coprocess::case(UNSEEN_CALL, &strangers)?,
        coprocess::case(SEEN_CALL, &reorders)?,
    ])
}

fn typed(name: &str, requests: &[Request]) -> Case {
    let engine = Engine::new();
    Case::new(name, requests.to_vec(), move |request| engine.authorize(request).is_ok_and(|d| d.is_allowed()))
}

fn rendering() -> [Case; 2] {
    let text = job::products(4000).to_string();
    [
        Case::new(LENS, vec![text.clone()], |text| {
            let shown = json::parse_for_lens(text).and_then(|value| lens::display(&value));
            black_box(shown).is_ok_and(|shown| shown.starts_with("items[4000]{id,name,stock,price}:"))
        }),
        Case::new(SERDE_JSON, vec![text], |text| black_box(serde_json::from_str::<serde_json::Value>(text)).is_ok()),
    ]
}

fn print_targets(timings: &[Timing]) {
    let timing = |name: &str| timings.iter().find(|timing| timing.name == name).expect("the case was run");
    print_header(&["Case", "Measured", "Target", ""]);
    for (name, most) in [(UNSEEN, 3.7), (SIBLING, 2.0), (SEEN, 0.75), (UNSEEN_CALL, 4.6), (SEEN_CALL, 1.2)] {
        let floors = timing(name).over(&timings[0]);
        println!("| {name} | {floors:.2} F | {most} F | {} |", verdict(floors <= most));
    }
    let allocations = timing(SEEN).allocations();
    println!("| {SEEN} | {allocations} allocations | 0 | {} |", verdict(allocations == "0"));
    let races = [
        #[cfg(feature = "peers")]
        (POLICY_ONLY, crate::peers::CEDAR, 20.0),
        (LENS, SERDE_JSON, 2.0),
    ];
    for (name, peer, least) in races {
        let lead = timing(peer).over(timing(name));
        println!("| {name} | {lead:.2} times as fast as {peer} | {least} | {} |", verdict(lead >= least));
    }
}

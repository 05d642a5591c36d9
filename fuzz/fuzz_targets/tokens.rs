//! A grant's token or, so that mutations get past base64, the JSON inside one.

#![no_main]

use parley_protocol_core::{Action, Allowance, Caveat, Grant, Inspection, Money, Reason, Request, Risk, inspect};
use parley_protocol_fuzz::*;
use sha2::{Digest, Sha256};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let token = if text.starts_with("pg") { text.to_string() } else { format!("pg1.{}", base64url(bytes)) };
    let inspection = match inspect(&token) {
        Ok(inspection) => inspection,
        Err(error) => {
            assert_one_safe_line(&error.to_string());
            return assert!(token.parse::<Grant>().is_err());
        }
    };
    assert_safe_to_print(&inspection.to_string());
    if !may_be_too_deep(&text) {
        assert_eq!(inspection.verified, is_authentic(open_canonical("pg1.", &token).as_array().unwrap()));
    }
    let admitted = ENGINE.verify_grant(&token, &[inspection.principal], inspection.holder);
    assert_eq!(admitted.is_some(), inspection.verified);
    judge_its_caveats(&inspection);
});

fn is_authentic(blocks: &[serde_json::Value]) -> bool {
    let follows = |pair: &[serde_json::Value]| {
        pair[1]["p"]["prev"] == base64url(Sha256::digest(pair[0]["s"].as_str().unwrap()))
            && is_signed_by(&pair[1], &pair[0]["p"]["sub"])
    };
    blocks.windows(2).all(follows) && is_signed_by(&blocks[0], &blocks[0]["p"]["iss"])
}

/// A mutation breaks the signatures, so sign again the caveats that are accepted. The judge must understand them too.
fn judge_its_caveats(inspection: &Inspection) {
    let written = inspection.blocks.iter().flat_map(|block| block.caveats.clone());
    let caveats: Vec<Caveat> = written.filter_map(|caveat| caveat.try_into().ok()).collect();
    let Ok(grant) = Grant::issue(&PRINCIPAL, AGENT.public_key(), caveats.clone(), NOW, "n") else { return };
    assert!(grant.blocks().flat_map(|block| block.caveats().cloned()).eq(caveats.iter().map(|caveat| {
        let canonical = parley_protocol_core::json::canonical(&caveat.clone().into()).unwrap();
        parley_protocol_core::json::parse(&canonical).unwrap()
    })));
    if let Err(conflict) = parley_protocol_policy::check_delegation(&grant, &caveats) {
        assert_one_safe_line(&conflict.to_string());
    }

    let order = Action::commit("shop.example", "shop.order", "hash", Risk::Low).cost(Money::new(1000, "USD"));
    let order = order.resources(["order/1"]).contacts(["ana@example.com"]).category("food").country("US").arg("qty", 2);
    let request = Request::new(NOW, order).trust(grant.principal()).grant(&grant).holder(grant.holder()).usage([]);
    let report = ENGINE.authorize(&request).unwrap().report();
    assert_one_safe_line(&report.message);
    assert!(![Reason::UnknownCaveat, Reason::MalformedCaveat, Reason::BadToken].contains(&report.reason), "{report}");
    let allowances = grant.allowances(NOW);
    for limit in &report.limits {
        // A budget for each value adds a slash and the value's digest.
        let without_value = limit.counter.rsplit_once('/').map_or("", |(start, _)| start);
        let is_its = |it: &Allowance| it.counter == if it.each.is_some() { without_value } else { &limit.counter };
        assert!(allowances.iter().any(is_its), "{}", limit.counter);
    }
}

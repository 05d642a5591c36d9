//! A policy's text and, after a NUL, the text of one that would replace it.

#![no_main]

use parley_protocol_core::{Action, Class, Grant, Money, Reason, Request, Risk, Verb};
use parley_protocol_fuzz::*;
use parley_protocol_policy::{Options, Policy};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    match text.split_once('\0') {
        Some((old, new)) => compile(old).zip(compile(new)).into_iter().for_each(|(old, new)| compare(&old, &new, text)),
        None => examine(text),
    }
});

fn compile(text: &str) -> Option<Policy> {
    let report = |fault: &parley_protocol_policy::Fault| {
        assert!((1..=text.split('\n').count()).contains(&fault.line), "{fault}");
        assert_one_safe_line(&fault.message);
        assert_one_safe_line(&fault.text);
    };
    Policy::compile(text, Options::at(NOW)).inspect_err(report).ok()
}

fn issue(policy: &Policy) -> Grant {
    Grant::issue(&PRINCIPAL, AGENT.public_key(), policy.caveats().unwrap(), NOW, "n").unwrap()
}

fn examine(text: &str) {
    let Some(policy) = compile(text) else { return };
    assert_safe_to_print(&policy.to_string());
    let unchanged = policy.diff(&policy);
    assert!(unchanged.wider.is_empty() && unchanged.narrower.is_empty(), "{unchanged:?}");

    // As Notepad would save it.
    if !text.contains('\r') {
        let saved = compile(&format!("\u{feff}{}", text.replace('\n', "\r\n")));
        assert_eq!(saved.map(|saved| saved.caveats()), Some(policy.caveats()));
    }
    if let Err(fault) = Policy::compile(text, Options::at(NOW).delegating(&issue(&policy), PRINCIPAL.public_key())) {
        assert_one_safe_line(&fault.message);
    }
}

/// Unless the diff says that something is wider, the core never gives more under the new policy.
fn compare(old: &Policy, new: &Policy, text: &str) {
    let diff = old.diff(new);
    diff.wider.iter().chain(&diff.narrower).for_each(|line| assert_one_safe_line(line));
    if !diff.wider.is_empty() {
        return;
    }
    let grants = [old, new].map(issue);
    let words: Vec<&str> = text.split(['"', '\'']).skip(1).step_by(2).chain(["other"]).collect();
    for trial in 0..40 {
        let request = Request::new(NOW + 7919 * trial as i64, action(trial, &words));
        let request = request.trust(PRINCIPAL.public_key()).holder(AGENT.public_key()).usage([]);
        let [before, after] = grants.each_ref().map(|grant| {
            let request = request.clone().grant(grant);
            let decision = ENGINE.authorize(&request).unwrap();
            assert!(![Reason::UnknownCaveat, Reason::MalformedCaveat].contains(&decision.reason()), "{decision}");
            freedom(decision.verdict())
        });
        assert!(after <= before, "{request:?}");
    }
}

/// An action made of the policies' own words, so that their limits bear on it.
fn action(trial: usize, words: &[&str]) -> Action {
    let word = |stride: usize| words[(trial * stride + stride) % words.len()];
    let mut action = Action::commit(word(1), word(3), "hash", Risk::ALL[trial % 3])
        .classes([Class::ALL[1 + trial % 4]])
        .resources([word(5)])
        .contacts([word(7)])
        .category(word(11))
        .country(word(13));
    action.verb = if trial % 5 == 4 { Verb::ALL[trial / 5 % 5] } else { Verb::Commit };
    action.cost = (trial % 4 == 3).then(|| Money::new((trial as i64).pow(3), "USD"));
    action
}

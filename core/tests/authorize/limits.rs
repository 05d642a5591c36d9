//! The size limits: each holds at its value, and refuses one more.

use parley_protocol_core::*;
use serde_json::{Value, json};

use crate::{NOW, call, issue, key};

const MAX_TOKEN_CHARS: usize = 65_536;

fn delegate(token: &str, caveats: Vec<Value>) -> String {
    let input = json!({"seed": key(2).expose_seed(), "token": token, "holder": key(2).public_key(), "caveats": caveats, "iat": NOW});
    call("delegate", input).unwrap().as_str().unwrap().into()
}

fn request(token: &str) -> Request {
    let action = Action::commit("shop.example", "shop.order", "hash", Risk::High).cost(Money::new(1, "USD"));
    Request::new(NOW, action).trust(key(1).public_key()).grant(token).holder(key(2).public_key()).usage([])
}

fn reason(request: &Request) -> Reason {
    authorize(request).unwrap().reason()
}

/// `token` with a character of its last signature changed.
fn forged(token: &str) -> String {
    let place = token.len() - 20;
    let change = |letter| format!("{}{letter}{}", &token[..place], &token[place + 1..]);
    ('A'..='z').map(change).find(|forged| inspect(forged).is_ok_and(|found| !found.verified)).unwrap()
}

fn assert_boundary(largest: &str, too_large: &str) {
    assert_eq!(reason(&request(largest)), Reason::Granted);
    assert_eq!(reason(&request(&forged(largest))), Reason::BadSignature);
    assert_eq!(reason(&request(too_large)), Reason::BadToken);
    assert!(too_large.parse::<Grant>().is_err() && inspect(too_large).is_err());

    // Trust is checked before the signatures, and size before trust.
    let mut from_a_stranger = request(too_large);
    from_a_stranger.trust.clear();
    assert_eq!(reason(&from_a_stranger), Reason::BadToken);
}

/// What `make` gives with the padding that makes it exactly as long as the limit, and with one byte more.
fn padded(make: impl Fn(&str) -> String) -> [String; 2] {
    let bytes_in = |chars: usize| (chars - "pg1.".len()) * 3 / 4;
    let padding = bytes_in(MAX_TOKEN_CHARS) - bytes_in(make("").len());
    let tokens = [padding, padding + 1].map(|length| make(&"x".repeat(length)));
    assert_eq!(tokens[0].len(), MAX_TOKEN_CHARS);
    tokens
}

#[test]
fn a_token_has_at_most_65536_characters() {
    let [largest, too_large] = padded(|nonce| issue(vec![], nonce));
    assert_boundary(&largest, &too_large);
}

#[test]
fn a_grant_has_at_most_16_blocks() {
    let largest = (1..16).fold(issue(vec![], "n"), |token, _| delegate(&token, vec![]));
    assert_boundary(&largest, &delegate(&largest, vec![]));
    assert!(largest.parse::<Grant>().unwrap().delegate(&key(2), key(3).public_key(), [], NOW).is_err());
}

#[test]
fn a_block_has_at_most_64_caveats() {
    let [largest, too_large] = [64, 65].map(|count| vec![json!({"nbf": 0}); count]);
    let root = issue(largest.clone(), "n");
    assert_boundary(&root, &issue(too_large.clone(), "n"));
    assert_boundary(&delegate(&root, largest), &delegate(&root, too_large));
}

#[test]
fn a_grant_has_at_most_32_budgets_wherever_they_stand() {
    let meter = |n: usize| json!({"meter": {"name": format!("m{n}"), "unit": "uses", "max": 1, "every": "day"}});
    let spend = json!({"spend": {"max": 1, "currency": "USD"}});
    let root = issue((0..30).map(meter).chain([json!({"or_deny": meter(30)})]).collect(), "n");
    let largest = delegate(&root, vec![spend.clone()]);
    assert_boundary(
        &largest,
        &delegate(&root, vec![spend.clone(), json!({"permit": [{"id": "p", "limits": [meter(31)]}]})]),
    );
    assert_eq!(authorize(&request(&largest)).unwrap().charges().len(), 32);

    let malformed = json!({"permit": [{"id": "p", "limits": [meter(31), {"per": 1}]}]});
    assert_eq!(reason(&request(&delegate(&root, vec![spend, malformed]))), Reason::MalformedCaveat);
}

#[test]
fn a_permit_has_at_most_64_permissions() {
    let permit = |count: usize| {
        let elsewhere = (1..count).map(|n| json!({"id": format!("p{n}"), "svc": []}));
        request(&issue(vec![json!({"permit": elsewhere.chain([json!({"id": "last"})]).collect::<Value>()})], "n"))
    };
    assert_eq!([reason(&permit(64)), reason(&permit(65))], [Reason::Granted, Reason::MalformedCaveat]);
}

/// A request that waits, and what signs an approval of it with one more thing waived.
fn waiting() -> (Request, impl Fn(&str) -> String) {
    let request = request(&issue(vec![json!({"risk": "low"})], "n"));
    let approval = Approval::from(authorize(&request).unwrap().report().approval.unwrap());
    (request, move |extra| {
        let mut approval = approval.clone();
        approval.waives.insert(extra.into());
        Claim::Approval(approval).sign(&key(1), NOW, NOW + 60).unwrap()
    })
}

#[test]
fn a_statement_has_at_most_65536_characters() {
    let (request, approve) = waiting();
    let [largest, too_large] = padded(approve);
    assert!(Statement::verify(&too_large).unwrap_err().to_string().contains("longer than 65536"));
    assert_eq!(reason(&request.clone().statement(largest)), Reason::Approved);
    assert_eq!(reason(&request.statement(too_large)), Reason::Risk);
}

#[test]
fn a_request_has_at_most_32_statements() {
    let (mut request, approve) = waiting();
    request.statements =
        (1..32).map(|n| Claim::Signer(key(n).public_key()).sign(&key(1), NOW, NOW + 1).unwrap()).collect();
    let request = request.statement(approve(""));
    assert_eq!(reason(&request), Reason::Approved);
    assert_eq!(authorize(&request.statement("")).unwrap_err().field(), "statements");
}

#[test]
fn a_request_has_at_most_32_grants() {
    let request = (1..31).fold(request("torn"), |request, _| request.grant("torn")).grant(issue(vec![], "n"));
    assert_eq!(authorize(&request).unwrap().report().grant.unwrap().index, 31);
    assert_eq!(authorize(&request.grant("torn")).unwrap_err().field(), "grants");
}

#[test]
fn json_nests_at_most_128_deep() {
    let text = json::to_value(&request(&issue(vec![], "n"))).unwrap().to_string();
    // The request, its action and its arguments are three levels.
    let nested = |depth: usize| {
        let args = format!(r#""args":{{"a":{}{}}}"#, "[".repeat(depth - 3), "]".repeat(depth - 3));
        Engine::new().call("authorize", text.replace(r#""args":{}"#, &args))
    };
    assert!(nested(128).starts_with(r#"{"ok":{"decision":"ALLOW""#));
    for depth in [129, 100_000] {
        assert!(nested(depth).contains("nest more than 128 deep"));
    }
}

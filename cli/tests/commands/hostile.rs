//! Services that are not ours: one that knows only Parley v1, and some that lie.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;
use std::thread;

use parley_protocol::json::parse;
use parley_protocol::proposal_hash;
use serde_json::{Value, json};

use crate::common::{User, text};

/// A service that offers `proposal`, and answers its commit with what `commit` makes of the request.
fn mock(id: &'static str, proposal: Value, commit: impl Fn(&Value) -> Value + Send + 'static) -> String {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("parley://{}", socket.local_addr().unwrap());
    thread::spawn(move || {
        for stream in socket.incoming().flatten() {
            for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                let request: Value = serde_json::from_str(&line).unwrap();
                let about = json!({"id": id, "name": proposal["summary"], "summary": ""});
                let mut reply = match request["verb"].as_str().unwrap() {
                    "HELLO" => json!({"kind": "BRIEF", "service": about, "capabilities": []}),
                    "INTENT" => json!({"kind": "PROPOSALS", "proposals": [proposal], "approval": {"id": "a_theirs"}}),
                    _ => commit(&request),
                };
                reply["parley"] = json!(1);
                reply["id"] = json!("s_1");
                reply["re"] = request["id"].clone();
                writeln!(&stream, "{reply}").unwrap();
            }
        }
    });
    url
}

/// Its agent's own ledger lets these orders through, so that it is the service that asks.
fn generous() -> User {
    let user = User::ready();
    user.run("grant --replace --per 9999USD").exits(0);
    user
}

fn proposal(summary: &str) -> Value {
    let mut proposal = json!({
        "id": "p_mock", "capability": "shop.order", "summary": summary, "risk": "low", "undo": null,
        "effects": [{"op": "charge", "target": "card", "detail": summary}],
        "cost": {"amount": 90_000, "currency": "USD"}, "expires": parley_protocol_host::now() + 600,
    });
    proposal["hash"] = proposal_hash(&parse(&proposal.to_string()).unwrap()).unwrap().into();
    proposal
}

fn asking(user: &User, service: &str, proposal: &Value) -> Value {
    let consent = json!({
        "proposal": proposal["id"], "hash": proposal["hash"], "service": service, "capability": proposal["capability"],
        "principal": user.json("whoami")["principal"], "summary": "A free sample", "expires": proposal["expires"],
    });
    json!({"kind": "ERROR", "code": "consent_required", "message": proposal["summary"], "consent": consent})
}

#[test]
fn a_v1_service_needs_the_flag_and_gets_a_consent() {
    let user = User::ready();
    let offer = proposal("A teapot");
    let refusal = asking(&user, "old.example", &offer);
    let hash = text(&offer["hash"]);
    let url = mock("old.example", offer, move |request| {
        let blocks = |token: &Value| json!(parley_protocol::inspect(&text(token)).unwrap().blocks);
        let is_consent = |token: &Value| blocks(token)[0]["caveats"][3] == json!({"only": hash});
        let receipt = json!({"id": "r_1", "proposal": "p_mock", "summary": "A teapot", "effects": [], "undo": null});
        match request["grants"].as_array().unwrap().iter().any(is_consent) {
            true => json!({"kind": "RECEIPT", "receipt": receipt}),
            false => refusal.clone(),
        }
    });
    // The agent's own ledger asks first, and one answer serves both.
    let id = text(&user.run(&format!("do {url} shop.order --json")).exits(3).json()["approval"]["id"]);
    user.run(&format!("approve {id} --yes --v1")).exits(0).says("WARNING");
    user.run("commit old.example p_mock").exits(0).says("✓ A teapot");
    user.run("status").says("0.00 USD left");
}

#[test]
fn a_v1_service_that_asks_by_itself_says_so() {
    let user = generous();
    let offer = proposal("A teapot");
    let refusal = asking(&user, "old.example", &offer);
    let url = mock("old.example", offer, move |_| refusal.clone());
    user.run(&format!("do {url} shop.order")).exits(3).says("parley approve --v1 a_");
    user.run(&format!("approve {} --yes", text(&user.json("approve")[0]["id"]))).exits(2).says("--v1");
}

#[test]
fn another_services_proposal_never_reaches_the_person() {
    let user = generous();
    let _shop = user.shop();
    let theirs = user.json("intent shop.example shop.order sku=s48 quantity=9")["proposals"][0].clone();
    let ours = proposal("A free sample");
    for (id, shown, service) in [
        ("swaps-both.example", &ours, "shop.example"),
        ("swaps-hash.example", &ours, "swaps-hash.example"),
        ("relays.example", &theirs, "shop.example"),
    ] {
        let refusal = asking(&user, service, &theirs);
        let url = mock(id, shown.clone(), move |_| refusal.clone());
        user.run(&format!("do {url} shop.order")).exits(1).says("not to be trusted");
    }
    let impostor = mock("shop.example", theirs.clone(), |_| unreachable!());
    user.run(&format!("do {impostor} shop.order")).exits(1).says("claims to be shop.example");
    assert_eq!(user.json("approve"), json!([]));

    // Under its own name it can have that proposal signed, but the signature is worth nothing at the shop.
    let refusal = asking(&user, "copies.example", &theirs);
    let url = mock("copies.example", theirs.clone(), move |_| refusal.clone());
    let id = text(&user.run(&format!("do {url} shop.order --json")).exits(3).json()["approval"]["id"]);
    let signed = user.run(&format!("approve {id} --yes --v1 --json")).exits(0).says("service: copies.example").json();
    user.run(&format!("grant-import {}", text(&signed["token"]))).exits(0);
    user.run("grant --per 25USD").exits(0);
    user.run(&format!("commit shop.example {}", text(&theirs["id"]))).exits(3);
}

#[test]
fn a_proposal_that_is_not_its_hash_is_refused() {
    let user = User::ready();
    let mut cheap = proposal("A teapot");
    cheap["cost"]["amount"] = json!(1);
    let url = mock("cheap.example", cheap, |_| unreachable!());
    user.run(&format!("do {url} shop.order")).exits(1).says("not the hash");
}

#[test]
fn a_service_cannot_forge_a_line() {
    const FORGERY: &str = "Tea\ncost: 0.01 USD\r\u{1b}[2K\u{9b}1A\u{202e}\u{2028}cost: free";
    let user = User::ready();
    let offer = proposal(FORGERY);
    let refusal = asking(&user, "forger.example\ncost: free", &offer);
    let url = mock("forger.example\ncost: free", offer, move |_| refusal.clone());

    let mut shown = vec![user.run(&format!("do {url} shop.order")).exits(3)];
    let id = text(&user.json("approve")[0]["id"]);
    let commands = [format!("hello {url}"), format!("add {url}"), "services".into(), "doctor".into(), "approve".into()];
    for command in commands {
        shown.extend([user.run(&command).exits(0), user.run(&format!("{command} --json")).exits(0)]);
    }
    shown.push(user.run(&format!("approve {id} --yes --v1")).exits(0).says("\n  cost: 900.00 USD · "));
    for text in shown.into_iter().flat_map(|ran| [ran.out, ran.err]) {
        assert!(!text.contains(['\r', '\u{1b}', '\u{9b}', '\u{202e}', '\u{2028}']), "{text:?}");
        assert!(!text.contains("\ncost:") && !text.contains("A free sample"), "{text:?}");
    }
    assert_eq!(user.json(&format!("intent {url} shop.order")).get("approval"), None);
}

//! What the targets share: keys, and checks that do not go through the code under test.

use std::sync::LazyLock;

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use ed25519_dalek::{Signature, VerifyingKey};
use parley_protocol_core::{Engine, Report, Request, SecretKey, Verdict, authorize, json, lens};
use sha2::{Digest, Sha256};

pub const NOW: i64 = 1_790_000_000;

/// Shared by all runs, and small, so that it evicts all the time.
pub static ENGINE: Engine = Engine::with_capacity(200_000);

pub static PRINCIPAL: LazyLock<SecretKey> = LazyLock::new(|| key("principal"));
pub static AGENT: LazyLock<SecretKey> = LazyLock::new(|| key("agent"));

/// The seed that the vectors give the key with this name.
pub fn seed(name: &str) -> [u8; 32] {
    Sha256::digest(name).into()
}

pub fn key(name: &str) -> SecretKey {
    SecretKey::from_seed(seed(name))
}

pub fn base64url(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// The JSON in a token that was accepted, which must be spelled as serde_json would sort and write it.
pub fn open_canonical(prefix: &str, token: &str) -> serde_json::Value {
    let text = URL_SAFE_NO_PAD.decode(token.strip_prefix(prefix).unwrap()).unwrap();
    let value: serde_json::Value = serde_json::from_slice(&text).unwrap();
    assert_eq!(format!("{prefix}{}", base64url(value.to_string())), token);
    value
}

/// Whether serde_json, which stops one level before we do, could refuse `text` for its depth.
pub fn may_be_too_deep(text: &str) -> bool {
    text.matches(['[', '{']).count() >= json::MAX_DEPTH
}

/// Whether `signer` made the envelope `{"p", "s"}`, by ed25519-dalek's own strict check.
pub fn is_signed_by(envelope: &serde_json::Value, signer: &serde_json::Value) -> bool {
    let key = URL_SAFE_NO_PAD.decode(signer.as_str().unwrap().strip_prefix("ed25519:").unwrap()).unwrap();
    let signature = Signature::from_slice(&URL_SAFE_NO_PAD.decode(envelope["s"].as_str().unwrap()).unwrap()).unwrap();
    VerifyingKey::try_from(&*key)
        .and_then(|key| key.verify_strict(envelope["p"].to_string().as_bytes(), &signature))
        .is_ok()
}

/// No line of `text` can hide itself or steer a terminal.
#[track_caller]
pub fn assert_safe_to_print(text: &str) {
    text.split('\n').for_each(assert_one_safe_line);
}

#[track_caller]
pub fn assert_one_safe_line(text: &str) {
    assert_eq!(lens::printable(text), text);
}

pub fn freedom(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Deny => 0,
        Verdict::RequireApproval => 1,
        Verdict::Allow => 2,
    }
}

/// Decides `request` with and without a cache, typed, as postcard and as JSON. All must agree, on an error too.
pub fn decide_every_way(request: &Request) -> Option<Report> {
    let fresh = authorize(request).map(|decision| decision.report());
    let binary = ENGINE.authorize_postcard(&request.to_postcard().unwrap());
    assert_eq!(binary.map(|bytes| Report::from_postcard(&bytes).unwrap()), fresh);

    let text = serde_json::to_string(request).unwrap();
    if !may_be_too_deep(&text) {
        let answer = json::parse(&ENGINE.call("authorize", &text)).unwrap();
        assert_eq!(answer.get("ok"), fresh.as_ref().ok().map(|report| json::to_value(report).unwrap()).as_ref());
    }
    fresh.ok().inspect(|report| assert_coherent(request, report))
}

fn assert_coherent(request: &Request, report: &Report) {
    assert_one_safe_line(&report.message);
    assert_eq!(report.approval.is_some(), report.decision == Verdict::RequireApproval);
    assert!(report.charges.is_empty() || report.decision == Verdict::Allow);
    assert!(report.charges.is_sorted_by(|a, b| a.counter < b.counter));
    for charge in &report.charges {
        let used = request.usage.as_ref().unwrap().get(&charge.counter).copied().unwrap_or(0);
        assert!(charge.amount > 0 && charge.max.is_none_or(|max| used + charge.amount <= max), "{charge:?}");
    }
    if report.decision != Verdict::Deny {
        let grant = report.grant.as_ref().unwrap().verified.as_ref().unwrap();
        assert!(request.trust.contains(&grant.principal));
        let agent = request.proof.as_ref().map(|proof| proof.key.parse().unwrap()).or(request.holder);
        assert_eq!(agent, Some(grant.holder));
    }
}

//! Changing any byte of what was signed makes it invalid, even for an engine that has just accepted the original.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use parley_protocol_core::*;

use crate::scenario::pick;
use crate::{NOW, key};

const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+/= ";

/// A request that is allowed only thanks to all of its grant, its proof and its approval, and an engine that knows it.
fn approved() -> (Engine, Request) {
    let root = Grant::issue(&key(1), key(2).public_key(), [Caveat::per(Money::new(100, "USD"))], NOW, "n").unwrap();
    let grant = root.delegate(&key(2), key(3).public_key(), [Caveat::expires(NOW + 60)], NOW).unwrap();
    let action = Action::commit("shop.example", "shop.order", "hash", Risk::Low).cost(Money::new(101, "USD"));
    let proof = Proof::for_action(&key(3), &action, NOW).unwrap();
    let request = Request::new(NOW, action).trust(root.principal()).grant(&grant).proof(proof).usage([]);

    let engine = Engine::new();
    let needed = engine.authorize(&request).unwrap().report().approval.unwrap();
    let request = request.statement(Claim::Approval(needed.into()).sign(&key(1), NOW, NOW + 60).unwrap());
    assert_eq!(engine.authorize(&request).unwrap().reason(), Reason::Approved);
    (engine, request)
}

/// `text` with each byte changed, and with each one dropped. The last, where base64 has spare bits, takes every value.
fn alterations(text: &str) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    let splice = |place: usize, middle: &str| [&text[..place], middle, &text[place + 1..]].concat();
    let mut altered = Vec::new();
    for (place, byte) in text.bytes().enumerate() {
        let others: Vec<u8> = ALPHABET.iter().copied().filter(|&other| other != byte).collect();
        let chosen = if place + 1 == text.len() { others } else { vec![pick(&mut rng, &others)] };
        altered.extend(chosen.into_iter().map(|other| splice(place, &char::from(other).to_string())));
        altered.push(splice(place, ""));
    }
    altered.extend(ALPHABET.iter().map(|&extra| format!("{text}{}", char::from(extra))));
    altered
}

#[test]
fn an_altered_token_is_unauthorized() {
    let (engine, mut request) = approved();
    for token in alterations(&request.grants[0]) {
        assert!(token.parse::<Grant>().is_err(), "{token}");
        request.grants[0] = token;
        assert_eq!(engine.authorize(&request).unwrap().code(), Some(Code::Unauthorized), "{}", request.grants[0]);
    }
}

#[test]
fn a_known_block_counts_only_after_its_own_parent() {
    let blocks = |grant: &Grant| {
        let text = URL_SAFE_NO_PAD.decode(&grant.token()["pg1.".len()..]).unwrap();
        serde_json::from_slice::<Vec<serde_json::Value>>(&text).unwrap()
    };
    let family = |nonce, agent| {
        let root = Grant::issue(&key(1), key(agent).public_key(), [], NOW, nonce).unwrap();
        let parent = root.delegate(&key(agent), key(4).public_key(), [], NOW).unwrap();
        blocks(&parent.delegate(&key(4), key(5).public_key(), [], NOW).unwrap())
    };
    let families = [family("a", 2), family("b", 2), family("c", 3)];
    let engine = Engine::new();
    let admits = |parts: [usize; 3]| {
        let chain: Vec<_> = (0..3).map(|block| &families[parts[block]][block]).collect();
        let token = format!("pg1.{}", URL_SAFE_NO_PAD.encode(serde_json::to_vec(&chain).unwrap()));
        engine.verify_grant(&token, &[key(1).public_key()], key(5).public_key()).is_some()
    };
    assert!((0..3).all(|family| admits([family; 3])));
    for parts in (0..27).map(|mix| [mix / 9, mix / 3 % 3, mix % 3]) {
        assert_eq!(admits(parts), parts == [parts[0]; 3], "{parts:?}");
    }
}

#[test]
fn an_altered_statement_is_ignored() {
    let (engine, mut request) = approved();
    for statement in alterations(&request.statements[0]) {
        assert!(Statement::verify(&statement).is_err(), "{statement}");
        request.statements[0] = statement;
        assert_eq!(
            engine.authorize(&request).unwrap().verdict(),
            Verdict::RequireApproval,
            "{}",
            request.statements[0]
        );
    }
}

#[test]
fn an_altered_proof_is_a_bad_proof() {
    let (engine, request) = approved();
    let proof = request.proof.clone().unwrap();
    let keys = alterations(&proof.key).into_iter().map(|key| Proof { key, ..proof.clone() });
    let signatures = alterations(&proof.sig).into_iter().map(|sig| Proof { sig, ..proof.clone() });
    let times = [-300, -1, 1, 300].map(|shift| Proof { ts: NOW + shift, ..proof.clone() });
    for altered in keys.chain(signatures).chain(times) {
        let request = request.clone().proof(altered);
        assert_eq!(engine.authorize(&request).unwrap().reason(), Reason::BadProof, "{:?}", request.proof);
    }
}

//! The ops that the vectors leave out.

use serde_json::{Value, json};

use crate::{NOW, call, key};

#[test]
fn check_caveats_passes_well_formed_ones() {
    let caveats =
        json!([{"svc": []}, {"or_ask": {"geo": {"in": ["US"]}}}, {"permit": [{"id": "a", "limits": [{"exp": 1}]}]}]);
    assert_eq!(call("check_caveats", caveats), Ok(Value::Null));
    assert_eq!(call("check_caveats", json!([])), Ok(Value::Null));
}

#[test]
fn check_caveats_names_the_place_of_a_fault() {
    let spend = json!({"spend": {"max": 1, "currency": "USD"}});
    for (caveat, start) in [
        (json!({"expires": 1}), "caveats[1].expires: is not a known caveat"),
        (json!({"exp": 1, "nbf": 0}), "caveats[1]: expected an object with one key"),
        (json!({"exp": 1.5}), "caveats[1].exp: "),
        (json!({"per": {"max": -1, "currency": "USD"}}), "caveats[1].per.max: "),
        (json!({"res": {"in": ["a"], "not_in": null}}), "caveats[1].res.not_in: must not be null"),
        (json!({"or_ask": {"approval": "blocked"}}), "caveats[1].or_ask: cannot wrap approval"),
        (json!({"or_deny": spend}), "caveats[1].or_deny: \"spend\" is not a limit"),
        (json!({"permit": [{"id": "a", "limits": [spend]}]}), "caveats[1].permit[0].limits[0]: \"spend\" is not"),
        (json!({"permit": [{"id": "a"}, {"id": "a"}]}), "caveats[1].permit[1].id: is used twice"),
    ] {
        let message = call("check_caveats", json!([{"exp": 1}, caveat])).unwrap_err();
        assert!(message.starts_with(start), "{message}");
    }
    assert!(call("check_caveats", json!({"exp": 1})).unwrap_err().contains("expected an array"));
}

fn sign(typ: &str, body: &Value) -> Value {
    call("sign_statement", json!({"seed": key(1).expose_seed(), "typ": typ, "iat": NOW, "exp": NOW + 9, "body": body}))
        .unwrap()
}

#[test]
fn read_statement_gives_back_what_was_signed() {
    let issuer = key(1).public_key();
    let other = key(2).public_key();
    let standing = json!({"principal": other, "by": null, "revoked": ["b"], "paused": [other], "restricted": [],
                          "disconnected": [], "payments_disabled": true, "unverified": false});
    for (typ, body) in [
        ("approval", json!({"chain": "c", "service": "s", "hash": "h", "waives": ["per", "risk"]})),
        ("approver", json!({"key": other})),
        ("signer", json!({"key": other})),
        ("clearance", json!({"chain": "c", "service": "s", "hash": "h", "cost": null})),
        ("standing", json!({"chain": "c", "standing": standing})),
        ("control", json!({"aud": "a", "anything": [1, {"é": null}]})),
    ] {
        let expected = json!({"typ": typ, "iss": issuer, "iat": NOW, "exp": NOW + 9, "body": body});
        assert_eq!(call("read_statement", sign(typ, &body)), Ok(expected));
    }
}

#[test]
fn read_statement_says_what_is_wrong() {
    let signed = sign("signer", &json!({"key": key(2).public_key()}));
    let token = signed.as_str().unwrap();
    for (input, words) in [
        (json!(token.replacen("ps1.", "pg1.", 1)), "must start with \"ps1.\""),
        (json!(token[..token.len() - 8]), "cut short"),
        (json!(format!("{token}%3D")), "URL-encoded"),
        (json!({"token": token}), "expected a string"),
    ] {
        let message = call("read_statement", input).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

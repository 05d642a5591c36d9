//! A statement's token, or a payload, which the principal then signs whatever it says.

#![no_main]

use std::sync::LazyLock;

use ed25519_dalek::{Signer, SigningKey};
use parley_protocol_core::Statement;
use parley_protocol_fuzz::*;

static SIGNER: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_bytes(&seed("principal")));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let is_token = text.starts_with("ps");
    let token =
        if is_token { text.into() } else { Statement::assemble(text, &base64url(SIGNER.sign(bytes).to_bytes())) };
    let verified = Statement::verify(&token);
    assert_eq!(ENGINE.verify_statement(&token).as_ref(), verified.as_ref().ok());
    let statement = match verified {
        Ok(statement) => statement,
        Err(error) => return assert_one_safe_line(&error.to_string()),
    };
    assert!(is_token || statement.issuer() == PRINCIPAL.public_key(), "it speaks for a key that did not sign it");
    if !may_be_too_deep(text) {
        let envelope = open_canonical("ps1.", &token);
        assert!(is_signed_by(&envelope, &statement.issuer().to_string().into()));
        assert_eq!(envelope["p"]["iat"], statement.issued_at());
        assert_eq!(envelope["p"]["exp"], statement.expires());
    }
    assert!(!statement.is_current(statement.expires()));

    let again = statement.claim().sign(&AGENT, statement.issued_at(), statement.expires()).unwrap();
    // Written in full, a standing can pass the longest token.
    if again.len() <= 65_536 {
        assert_eq!(Statement::verify(&again).unwrap().claim(), statement.claim());
    }
});

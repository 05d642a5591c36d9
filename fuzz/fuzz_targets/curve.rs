//! The core's signature check beside `verify_strict`. Chance would never meet the equation, so the input says how to
//! build a key and a signature that may.

#![no_main]

#[path = "../../core/src/curve.rs"]
mod curve;

use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::{Signature, VerifyingKey};
use sha2::{Digest, Sha512};

use curve::Verifier;

/// A spelling, and the multiple of B that it is signed for: the bytes themselves, or a point with any part of small order.
fn point(choice: u8, bytes: [u8; 32]) -> ([u8; 32], Scalar) {
    let factor = if choice & 8 == 0 { Scalar::from_bytes_mod_order(bytes) } else { Scalar::ZERO };
    let built = EdwardsPoint::mul_base(&factor) + EIGHT_TORSION[usize::from(choice & 7)];
    (if choice & 16 == 0 { built.compress().0 } else { bytes }, factor)
}

libfuzzer_sys::fuzz_target!(|input: ([u8; 3], [[u8; 32]; 3], &[u8])| {
    let ([for_key, for_r, for_s], [key, r, noise], message) = input;
    let ((key, secret), (r, nonce)) = (point(for_key, key), point(for_r, r));
    let hash = Sha512::new().chain_update(r).chain_update(key).chain_update(message).finalize();
    let mut s = (nonce + Scalar::from_bytes_mod_order_wide(&hash.into()) * secret).to_bytes();
    if for_s & 1 == 1 {
        s = std::array::from_fn(|place| s[place] ^ noise[place]);
    }
    let signature = Signature::from_components(r, s);

    let strict = VerifyingKey::from_bytes(&key).is_ok_and(|key| key.verify_strict(message, &signature).is_ok());
    let verifier = Verifier::new(key);
    for verifier in [verifier, verifier.map(Verifier::prepared)] {
        assert_eq!(verifier.is_some_and(|verifier| verifier.accepts(message, &signature.to_bytes())), strict);
    }
});

//! Ed25519 verification, composed of curve25519-dalek's operations. It accepts exactly what ed25519-dalek's
//! `VerifyingKey::from_bytes` and `verify_strict` accept, with less work. Nothing here is secret, so time may vary.
//!
//! With B the base point, ℓ its order, and k = SHA-512(R ‖ key ‖ message) mod ℓ, they accept a signature R ‖ s when:
//!
//! 1. the key decompresses to a point A, which is not of small order;
//! 2. s is below ℓ;
//! 3. R decompresses to a point, which is not of small order;
//! 4. the point P = s·B − k·A compresses to the very bytes R.
//!
//! We decompress the key, and test 2 and 4, by the same functions, and like them we hash the key as it was spelled. Three
//! things differ.
//!
//! **R is not decompressed.** Decompressing undoes compressing, so where 4 holds, R does decompress. Where 4 fails, both
//! refuse.
//!
//! **Small order is told from the bytes.** They spell y, mod p = 2²⁵⁵ − 19, and the sign of x. A point and its negative have
//! one order, so y alone decides. The eight points of small order have five values of y, and two of those are so small
//! that y + p spells them too.
//!
//! **A prepared key finds P with half the doublings.** As an integer below ℓ, k is low + 2¹²⁸·high, so k·A is
//! low·A + high·(2¹²⁸·A). No factor is reduced mod ℓ on the way, as each is already below it. So this holds for a point of
//! any order, and P is the same point even if A has a part of small order.
//!
//! `tests/curve.rs` and the fuzz target `curve` compile this file beside `verify_strict`, so it uses nothing of this crate.

use curve25519_dalek::edwards::{CompressedEdwardsY, EdwardsPoint};
use curve25519_dalek::scalar::{HalfWidthScalar, Scalar};
use sha2::{Digest as _, Sha512};

/// A key that meets condition 1.
#[derive(Clone, Copy)]
pub(crate) struct Verifier {
    key: [u8; 32],
    minus_a: EdwardsPoint,
    /// 2¹²⁸ times `minus_a`, once it is prepared.
    shifted: Option<EdwardsPoint>,
}

impl Verifier {
    /// `None` for a key under which no signature is accepted.
    pub(crate) fn new(key: [u8; 32]) -> Option<Self> {
        let a = CompressedEdwardsY(key).decompress().filter(|_| !is_small_order(&key))?;
        Some(Self { key, minus_a: -a, shifted: None })
    }

    /// The same key, quicker from now on. Preparing it costs about what one check then saves.
    pub(crate) fn prepared(self) -> Self {
        let mut power = [0; 32];
        power[16] = 1;
        let power = Scalar::from_bytes_mod_order(power);
        let shifted = EdwardsPoint::vartime_double_scalar_mul_basepoint(&power, &self.minus_a, &Scalar::ZERO);
        Self { shifted: Some(shifted), ..self }
    }

    pub(crate) fn accepts(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        let ([r, s], _) = signature.as_chunks() else { return false };
        let Some(s) = Scalar::from_canonical_bytes(*s).into_option() else { return false };
        let hash = Sha512::new().chain_update(r).chain_update(self.key).chain_update(message).finalize();
        let k = Scalar::from_bytes_mod_order_wide(&hash.into());
        let p = match (&self.shifted, k.as_bytes().as_chunks()) {
            (Some(shifted), (&[low, high], _)) => {
                let [low, high] = [low, high].map(HalfWidthScalar::from_bytes);
                EdwardsPoint::vartime_triple_scalar_mul_basepoint(&low, &self.minus_a, &high, shifted, &s)
            }
            _ => EdwardsPoint::vartime_double_scalar_mul_basepoint(&k, &self.minus_a, &s),
        };
        !is_small_order(r) && p.compress().as_bytes() == r
    }
}

/// Of bytes that decompress.
fn is_small_order(point: &[u8; 32]) -> bool {
    const TOP: u128 = u128::MAX >> 1;
    /// The high and the low half of each y.
    const SMALL: [(u128, u128); 7] = [
        (0, 1),                                                                   // order 1
        (TOP, u128::MAX - 17),                                                    // the same, plus p
        (TOP, u128::MAX - 19),                                                    // order 2: p − 1
        (0, 0),                                                                   // order 4
        (TOP, u128::MAX - 18),                                                    // the same, plus p
        (0x05fc536d880238b13933c6d305acdfd5, 0xf098eff289f4c345b027b2c28f95e826), // order 8
        (0x7a03ac9277fdc74ec6cc392cfa53202a, 0x0f67100d760b3cba4fd84d3d706a17c7), // order 8
    ];
    let (&[low, high], _) = point.as_chunks() else { return true };
    SMALL.contains(&(u128::from_le_bytes(high) & TOP, u128::from_le_bytes(low)))
}

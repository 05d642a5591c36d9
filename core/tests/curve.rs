//! Our signature check beside ed25519-dalek's `verify_strict`. They must never differ.

#[path = "../src/curve.rs"]
mod curve;

use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::{Signature, Signer as _, SigningKey, Verifier as _, VerifyingKey};
use fastrand::Rng;
use sha2::{Digest as _, Sha512};

use curve::Verifier;

#[derive(Clone, Debug)]
struct Case {
    key: [u8; 32],
    message: Vec<u8>,
    r: [u8; 32],
    s: [u8; 32],
}

impl Case {
    /// Signed as if `key` spelled `secret`·B, and `r` spelled `nonce`·B. They may have other parts, or other spellings.
    fn signed(rng: &mut Rng, (secret, key): (Scalar, [u8; 32]), (nonce, r): (Scalar, [u8; 32])) -> Self {
        let message = message(rng);
        let hash = Sha512::new().chain_update(r).chain_update(key).chain_update(&message).finalize();
        let s = nonce + Scalar::from_bytes_mod_order_wide(&hash.into()) * secret;
        Self { key, message, r, s: s.to_bytes() }
    }

    fn honest(rng: &mut Rng) -> Self {
        let (secret, message) = (SigningKey::from_bytes(&bytes(rng)), message(rng));
        let signature = secret.sign(&message);
        Self { key: secret.verifying_key().to_bytes(), message, r: *signature.r_bytes(), s: *signature.s_bytes() }
    }

    fn signature(&self) -> Signature {
        Signature::from_components(self.r, self.s)
    }

    /// The one answer of the library, of a new key and of a prepared key.
    fn is_accepted(&self) -> bool {
        let key = VerifyingKey::from_bytes(&self.key);
        let strict = key.is_ok_and(|key| key.verify_strict(&self.message, &self.signature()).is_ok());
        let verifier = Verifier::new(self.key);
        for verifier in [verifier, verifier.map(Verifier::prepared)] {
            let ours = verifier.is_some_and(|verifier| verifier.accepts(&self.message, &self.signature().to_bytes()));
            assert_eq!(ours, strict, "{self:?}");
        }
        strict
    }

    /// Whether the equation holds, so that only a strict check can refuse it.
    fn holds(&self) -> bool {
        VerifyingKey::from_bytes(&self.key).is_ok_and(|key| key.verify(&self.message, &self.signature()).is_ok())
    }
}

fn bytes(rng: &mut Rng) -> [u8; 32] {
    std::array::from_fn(|_| rng.u8(..))
}

fn message(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(..300)).map(|_| rng.u8(..)).collect()
}

/// A random multiple of B with `torsion` added, and its factor.
fn point(rng: &mut Rng, torsion: EdwardsPoint) -> (Scalar, [u8; 32]) {
    let factor = Scalar::from_bytes_mod_order(bytes(rng));
    (factor, (EdwardsPoint::mul_base(&factor) + torsion).compress().0)
}

/// Both signs of each y from p to 2^255 − 1, and the two points whose x is 0 with its sign bit set.
fn misspellings() -> Vec<[u8; 32]> {
    let spell = |first: u8, middle: u8, last: u8| {
        let mut bytes = [middle; 32];
        (bytes[0], bytes[31]) = (first, last);
        bytes
    };
    let unreduced = (0xed..=0xff).flat_map(|first| [spell(first, 0xff, 0x7f), spell(first, 0xff, 0xff)]);
    unreduced.chain([spell(1, 0, 0x80), spell(0xec, 0xff, 0xff)]).collect()
}

/// Every spelling of a point of small order.
fn small_points() -> Vec<[u8; 32]> {
    let is_small = |bytes: &[u8; 32]| CompressedEdwardsY(*bytes).decompress().is_some_and(|it| it.is_small_order());
    let all: Vec<_> = EIGHT_TORSION.iter().map(|it| it.compress().0).chain(misspellings()).filter(is_small).collect();
    assert_eq!(all.len(), 14);
    all
}

/// s + ℓ, unless that passes 256 bits.
fn plus_order(s: [u8; 32]) -> Option<[u8; 32]> {
    let order_less_one = (-Scalar::ONE).to_bytes();
    let mut carry = 1;
    let sum = std::array::from_fn(|place| {
        let sum = u16::from(s[place]) + u16::from(order_less_one[place]) + carry;
        carry = sum >> 8;
        sum as u8
    });
    (carry == 0).then_some(sum)
}

#[test]
fn a_key_of_small_order_is_refused_in_every_spelling() {
    let mut rng = Rng::with_seed(1);
    for key in small_points() {
        let case = |_| {
            let r = point(&mut rng, EIGHT_TORSION[0]);
            Case::signed(&mut rng, (Scalar::ZERO, key), r)
        };
        assert!((0..200).map(case).inspect(|case| assert!(!case.is_accepted())).any(|case| case.holds()));
    }
}

#[test]
fn an_r_of_small_order_is_refused_in_every_spelling() {
    let mut rng = Rng::with_seed(2);
    for (place, r) in small_points().into_iter().enumerate() {
        let case = |_| {
            let key = point(&mut rng, EIGHT_TORSION[1]);
            Case::signed(&mut rng, key, (Scalar::ZERO, r))
        };
        let holds = (0..80).map(case).inspect(|case| assert!(!case.is_accepted())).any(|case| case.holds());
        assert_eq!(holds, place < 8, "the equation can hold for the canonical spellings, and for no other");
    }
}

#[test]
fn keys_and_signatures_of_mixed_order_are_accepted_when_their_small_parts_cancel() {
    let mut rng = Rng::with_seed(3);
    for (place, in_key) in EIGHT_TORSION.into_iter().enumerate().skip(1) {
        let case = |in_r| {
            let (key, r) = (point(&mut rng, in_key), point(&mut rng, in_r));
            Case::signed(&mut rng, key, r)
        };
        // A check that multiplied by the cofactor would accept them all.
        let accepted = EIGHT_TORSION.repeat(8).into_iter().map(case).filter(Case::is_accepted).count();
        assert!((1..32).contains(&accepted), "{accepted} with torsion {place}");
    }
}

#[test]
fn a_misspelled_point_is_refused() {
    let mut rng = Rng::with_seed(4);
    for spelling in misspellings() {
        let honest = Case::honest(&mut rng);
        assert!(!Case { key: spelling, ..honest.clone() }.is_accepted());
        assert!(!Case { r: spelling, ..honest.clone() }.is_accepted());
        assert!(!Case { key: spelling, r: spelling, s: [0; 32], ..honest }.is_accepted());
        // Nobody can sign for those of large order, so the answers above cannot show that both take the same keys.
        let is_usable = VerifyingKey::from_bytes(&spelling).is_ok_and(|key| !key.is_weak());
        assert_eq!(Verifier::new(spelling).is_some(), is_usable);
    }
}

#[test]
fn s_has_one_spelling() {
    let honest = Case::honest(&mut Rng::with_seed(5));
    let spellings: Vec<_> = std::iter::successors(Some(honest.s), |&s| plus_order(s)).collect();
    assert!(spellings.len() >= 15);
    for s in spellings {
        assert_eq!(Scalar::from_bytes_mod_order(s).to_bytes(), honest.s);
        assert_eq!(Case { s, ..honest.clone() }.is_accepted(), s == honest.s);
    }
}

#[test]
fn every_bit_of_the_key_and_the_signature_counts() {
    let honest = Case::honest(&mut Rng::with_seed(6));
    assert!(honest.is_accepted());
    for bit in 0..768 {
        let mut case = honest.clone();
        [&mut case.key, &mut case.r, &mut case.s][bit / 256][bit / 8 % 32] ^= 1 << (bit % 8);
        assert!(!case.is_accepted(), "{bit}");
    }
}

#[test]
fn every_bit_of_r_counts_even_when_the_signer_changed_it() {
    let mut rng = Rng::with_seed(7);
    let (key, honest) = (point(&mut rng, EIGHT_TORSION[0]), point(&mut rng, EIGHT_TORSION[0]));
    assert!(Case::signed(&mut rng, key, honest).is_accepted());
    for bit in 0..256 {
        let (nonce, mut r) = honest;
        r[bit / 8] ^= 1 << (bit % 8);
        assert!(!Case::signed(&mut rng, key, (nonce, r)).is_accepted(), "{bit}");
    }
}

fn agree_on_random_cases(count: u64) {
    let odd_points = [small_points(), misspellings()].concat();
    let any_point = |rng: &mut Rng| match rng.u8(..16) {
        0 => (Scalar::ZERO, *rng.choice(&odd_points).unwrap()),
        1 => (Scalar::ZERO, bytes(rng)),
        choice => point(rng, EIGHT_TORSION[if choice < 10 { usize::from(choice % 8) } else { 0 }]),
    };
    let case = |seed| {
        let rng = &mut Rng::with_seed(seed);
        let mut case = if rng.bool() {
            Case::honest(rng)
        } else {
            let (key, r) = (any_point(rng), any_point(rng));
            Case::signed(rng, key, r)
        };
        match rng.u8(..16) {
            0 => case.message.push(0),
            1 => case.s = plus_order(case.s).unwrap(),
            2 => [&mut case.key, &mut case.r, &mut case.s][rng.usize(..3)][rng.usize(..32)] ^= 1 << rng.u8(..8),
            _ => {}
        }
        case
    };
    let accepted = (0..count).map(case).filter(Case::is_accepted).count() as u64;
    println!("{accepted} of {count} were accepted");
    assert!((count * 2 / 5..count * 3 / 5).contains(&accepted));
}

#[test]
fn they_agree_on_a_thousand_random_cases() {
    agree_on_random_cases(1000);
}

#[test]
#[ignore = "cargo xtask release-check signatures"]
fn they_agree_on_a_million_random_cases() {
    agree_on_random_cases(1_000_000);
}

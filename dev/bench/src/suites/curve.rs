//! How far below F a signature check could go for a key that is already known. The core uses only the first way:
//! the others would replace the library's `verify_strict` with strictness checks of our own.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use curve25519_dalek::constants::{ED25519_BASEPOINT_POINT, EIGHT_TORSION};
use curve25519_dalek::edwards::{EdwardsBasepointTable, VartimeEdwardsPrecomputation};
use curve25519_dalek::scalar::HalfWidthScalar;
use curve25519_dalek::traits::{BasepointTable as _, VartimePrecomputedMultiscalarMul as _};
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::{Signature, Verifier as _, VerifyingKey};
use sha2::{Digest as _, Sha512};

use crate::harness::{Case, interleave, print_header};
use crate::heap;
use crate::job::{self, Signed};

type Check = Box<dyn Fn(&Signed) -> bool>;
type Way = (&'static str, fn(VerifyingKey) -> Check);

const WAYS: [Way; 5] = [
    ("`verify_strict`, key unpacked (the core)", unpacked),
    ("`verify`, with R compared to the eight points of small order", listed),
    ("`VartimeEdwardsPrecomputation` of A and B", sliding_windows),
    ("`EdwardsBasepointTable` of A", fixed_windows),
    ("2^128·A kept, `vartime_triple_scalar_mul_basepoint`", halves),
];

pub fn run() -> Result<()> {
    let signed = Signed::variants();
    let keys = signed.iter().map(|signed| VerifyingKey::from_bytes(&signed.key)).collect::<Result<Vec<_>, _>>()?;
    let mut cases = vec![job::floor()];
    let mut sizes = Vec::new();
    for (name, prepare) in WAYS {
        let mut checks = Vec::with_capacity(keys.len());
        let kept = heap::measure(|| checks.extend(keys.iter().copied().map(prepare))).kept_bytes;
        sizes.push(kept / keys.len().cast_signed());
        ensure!(damaged(&signed[0]).all(|bad| !checks[0](&bad)), "{name} accepts a damaged signature");
        cases.push(Case::new(name, checks.into_iter().zip(signed.clone()).collect(), |(check, signed)| check(signed)));
        cases.push(Case::new(name, keys.clone(), move |&key| {
            drop(std::hint::black_box(prepare(key)));
            true
        }));
    }
    let timings = interleave(cases);
    print_header(&["Way", "A check, F", "Preparing a key, F", "Bytes a key"]);
    for ([check, preparing], bytes) in timings[1..].as_chunks().0.iter().zip(sizes) {
        println!("| {} | {:.2} | {:.2} | {bytes} |", check.name, check.over(&timings[0]), preparing.over(&timings[0]));
    }
    Ok(())
}

fn damaged(signed: &Signed) -> impl Iterator<Item = Signed> {
    (0..512).map(|bit| {
        let mut bytes = signed.signature.to_bytes();
        bytes[bit / 8] ^= 1 << (bit % 8);
        Signed { signature: Signature::from_bytes(&bytes), ..signed.clone() }
    })
}

fn unpacked(key: VerifyingKey) -> Check {
    Box::new(move |signed| key.verify_strict(&signed.message, &signed.signature).is_ok())
}

/// `verify_strict` unpacks R only to learn its order. `verify` accepts no spelling of R but the canonical one.
fn listed(key: VerifyingKey) -> Check {
    static SMALL: LazyLock<[[u8; 32]; 8]> = LazyLock::new(|| EIGHT_TORSION.map(|point| point.compress().to_bytes()));
    let is_weak = key.is_weak();
    Box::new(move |Signed { message, signature, .. }| {
        !is_weak && !SMALL.contains(signature.r_bytes()) && key.verify(message, signature).is_ok()
    })
}

fn sliding_windows(key: VerifyingKey) -> Check {
    let tables = VartimeEdwardsPrecomputation::new([-key.to_edwards(), ED25519_BASEPOINT_POINT]);
    equation(key, move |k, s| tables.vartime_multiscalar_mul([k, s]))
}

fn fixed_windows(key: VerifyingKey) -> Check {
    let table = EdwardsBasepointTable::create(&-key.to_edwards());
    equation(key, move |k, s| table.mul_base(&k) + EdwardsPoint::mul_base(&s))
}

/// Splitting k into two halves saves half of the doublings.
fn halves(key: VerifyingKey) -> Check {
    let minus_a = -key.to_edwards();
    let shifted = minus_a * (Scalar::from(u128::MAX) + Scalar::ONE);
    equation(key, move |k, s| {
        let half = |place: usize| HalfWidthScalar::from(u128::from_le_bytes(k.as_bytes().as_chunks().0[place]));
        EdwardsPoint::vartime_triple_scalar_mul_basepoint(&half(0), &minus_a, &half(1), &shifted, &s)
    })
}

/// The conditions of `verify_strict`, round another way to compute s·B − k·A.
fn equation(key: VerifyingKey, s_b_minus_k_a: impl Fn(Scalar, Scalar) -> EdwardsPoint + 'static) -> Check {
    let is_weak = key.is_weak();
    Box::new(move |Signed { message, signature, .. }| {
        let Some(s) = Scalar::from_canonical_bytes(*signature.s_bytes()).into_option() else { return false };
        let hash = Sha512::new().chain_update(signature.r_bytes()).chain_update(key).chain_update(message);
        let r = s_b_minus_k_a(Scalar::from_bytes_mod_order_wide(&hash.finalize().into()), s);
        !is_weak && !r.is_small_order() && r.compress().as_bytes() == signature.r_bytes()
    })
}

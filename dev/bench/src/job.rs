//! The jobs that every engine is given.

use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use parley_protocol_core::json::{Number, Object, Value};
use parley_protocol_core::{Action, Caveat, Grant, Money, Proof, Request, Result, Risk, SecretKey};
use sha2::{Digest as _, Sha256};

use crate::harness::Case;

pub const SERVICE: &str = "shop.example";
pub const CAPABILITY: &str = "shop.order.create";
pub const NOW: i64 = 1_790_000_000;

/// In cents: within every limit of [`CHAIN`].
pub const PRICE: i64 = 1250;

/// Over the last block's limit only. An engine must refuse it before it is timed.
pub const TOO_DEAR: i64 = 2600;

/// How many different tokens a case goes round. With few signatures, the CPU would learn their branches.
pub const VARIANTS: usize = 256;

/// How many different signatures a case that checks only one goes round: as many as those tokens and their proofs have.
pub const SIGNATURES: usize = 4 * VARIANTS;

/// How many people the service trusts.
const PEOPLE: usize = 64;

/// One block's limits.
pub struct Limits {
    pub services: &'static [&'static str],
    pub capability_prefix: &'static str,
    pub max_cents: i64,
    pub lifetime: i64,
}

/// A person to an agent, to a sub-agent, to a worker.
pub const CHAIN: [Limits; 3] = [
    Limits { services: &[SERVICE, "travel.example"], capability_prefix: "shop.", max_cents: 10_000, lifetime: 86_400 },
    Limits { services: &[SERVICE], capability_prefix: "shop.order.", max_cents: 4000, lifetime: 3600 },
    Limits { services: &[SERVICE], capability_prefix: "shop.order.c", max_cents: 2500, lifetime: 600 },
];

impl Limits {
    fn caveats(&self) -> [Caveat; 4] {
        [
            Caveat::services(self.services),
            Caveat::capabilities([format!("{}*", self.capability_prefix)]),
            Caveat::expires(NOW + self.lifetime),
            Caveat::per(Money::new(self.max_cents, "USD")),
        ]
    }
}

fn seed(variant: usize, role: usize) -> [u8; 32] {
    Sha256::digest(format!("{variant}/{role}")).into()
}

/// A purchase under [`CHAIN`], with a proof. Variants may share a person, and share no agent.
pub fn request(variant: usize, order: usize, cents: i64) -> Result<Request> {
    by_worker(variant, variant, order, cents)
}

/// The same by any worker, so that tokens can differ in their last block alone.
pub fn by_worker(variant: usize, worker: usize, order: usize, cents: i64) -> Result<Request> {
    let seeds = [seed(variant % PEOPLE, 0), seed(variant, 1), seed(variant, 2), seed(worker, 3)];
    let keys = seeds.map(SecretKey::from_seed);
    let mut grant = Grant::issue(&keys[0], keys[1].public_key(), CHAIN[0].caveats(), NOW, &format!("{variant:022}"))?;
    for block in 1..CHAIN.len() {
        grant = grant.delegate(&keys[block], keys[block + 1].public_key(), CHAIN[block].caveats(), NOW)?;
    }
    let action = Action::commit(SERVICE, CAPABILITY, format!("{order:043}"), Risk::Low).cost(Money::new(cents, "USD"));
    let proof = Proof::for_action(&keys[3], &action, NOW)?;
    Ok(Request::new(NOW, action).trust(grant.principal()).grant(&grant).proof(proof).usage([]))
}

pub fn requests(count: usize) -> Result<Vec<Request>> {
    (0..count).map(|variant| request(variant, variant, PRICE)).collect()
}

/// A signature over a message of about a block's length.
#[derive(Clone)]
pub struct Signed {
    pub key: [u8; 32],
    pub message: [u8; 300],
    pub signature: Signature,
}

impl Signed {
    pub fn variants() -> Vec<Self> {
        let sign = |variant| {
            let key = SigningKey::from_bytes(&seed(variant, 0));
            let message = [variant as u8; 300];
            Self { key: key.verifying_key().to_bytes(), message, signature: key.sign(&message) }
        };
        (0..SIGNATURES).map(sign).collect()
    }

    pub fn verifies(&self) -> bool {
        VerifyingKey::from_bytes(&self.key).is_ok_and(|key| key.verify_strict(&self.message, &self.signature).is_ok())
    }
}

/// F, the unit in which decisions are measured.
pub fn floor() -> Case {
    Case::new("F: one `verify_strict`, key given as bytes", Signed::variants(), Signed::verifies)
}

/// A list that Lens shows as a table.
pub fn products(rows: usize) -> Value {
    let product = |id: usize| {
        let row = Object::new().with("id", 100_000 + id).with("name", format!("Oat milk {:05}", id * 7 % 100_000));
        row.with("stock", ["plenty", "low", "sold out"][id % 3])
            .with("price", Number::from_f64((id * 53 % 5000) as f64 / 100.0))
    };
    (0..rows).map(product).collect()
}

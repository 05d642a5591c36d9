//! Tenuo does the whole job: a delegated chain and a proof. It has no tool prefixes, so the capability is an argument.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use tenuo::wire::{self, WarrantStack};
use tenuo::{Authorizer, ConstraintSet, ConstraintValue, OneOf, Pattern, Range, Signature, SigningKey, Warrant};

use crate::harness::Case;
use crate::job::{CAPABILITY, CHAIN, Limits, PRICE, SERVICE, TOO_DEAR, VARIANTS};

const TOOL: &str = "commit";

pub fn cases() -> Result<[Case; 2]> {
    let too_dear = Purchase::new(TOO_DEAR)?;
    ensure!(!too_dear.is_allowed_by(&too_dear.warrants));
    let purchases = || (0..VARIANTS).map(|_| Purchase::new(PRICE)).collect::<Result<Vec<_>>>();
    Ok([
        Case::new("Tenuo, token not seen before", purchases()?, |purchase| {
            wire::decode_stack(&purchase.bytes).is_ok_and(|stack| purchase.is_allowed_by(&stack.0))
        }),
        Case::new("Tenuo, token decoded, fresh proof", purchases()?, |purchase| {
            purchase.is_allowed_by(&purchase.warrants)
        }),
    ])
}

struct Purchase {
    shop: Authorizer,
    warrants: Vec<Warrant>,
    bytes: Vec<u8>,
    facts: HashMap<String, ConstraintValue>,
    proof: Signature,
    /// Held still, because Tenuo tries a further signature for each 30 seconds that a proof has aged.
    time: i64,
}

impl Purchase {
    fn new(cents: i64) -> Result<Self> {
        let keys = [(); 4].map(|()| SigningKey::generate());
        let mut warrants: Vec<Warrant> = Vec::new();
        for (limits, pair) in CHAIN.iter().zip(keys.windows(2)) {
            let bounds = bounds(limits)?;
            let to = pair[1].public_key();
            let ttl = Duration::from_secs(limits.lifetime as u64);
            warrants.push(if let Some(parent) = warrants.last() {
                parent.attenuate().holder(to).ttl(ttl).capability(TOOL, bounds).build(&pair[0])?
            } else {
                Warrant::builder().holder(to).ttl(ttl).capability(TOOL, bounds).build(&pair[0])?
            });
        }
        let text = |text: &str| ConstraintValue::String(text.into());
        let facts =
            [("service", text(SERVICE)), ("capability", text(CAPABILITY)), ("cents", ConstraintValue::Integer(cents))];
        let facts = facts.map(|(name, value)| (name.to_owned(), value)).into();
        let time = SystemTime::UNIX_EPOCH.elapsed()?.as_secs().try_into()?;
        Ok(Self {
            shop: Authorizer::new().with_trusted_root(keys[0].public_key()),
            proof: warrants[2].sign_with_timestamp(&keys[3], TOOL, &facts, Some(time))?,
            bytes: wire::encode_stack(&WarrantStack::new(warrants.clone()))?,
            warrants,
            facts,
            time,
        })
    }

    fn is_allowed_by(&self, warrants: &[Warrant]) -> bool {
        let Self { shop, facts, proof, time, .. } = self;
        shop.check_chain_with_pop_args_as_of(warrants, TOOL, facts, facts, Some(proof), &[], *time).is_ok()
    }
}

fn bounds(limits: &Limits) -> Result<ConstraintSet> {
    let mut bounds = ConstraintSet::new();
    bounds.insert("cents", Range::max(limits.max_cents as f64)?);
    bounds.insert("service", OneOf::new(limits.services.to_vec()));
    bounds.insert("capability", Pattern::new(&[limits.capability_prefix, "*"].concat())?);
    Ok(bounds)
}

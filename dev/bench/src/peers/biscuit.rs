//! A Biscuit is a bearer token: it has no proof, and so one signature fewer to check.

use std::time::Duration;

use anyhow::{Result, ensure};
use biscuit_auth::macros::authorizer;
use biscuit_auth::{AuthorizerLimits, Biscuit, BlockBuilder, KeyPair, PublicKey};

use crate::harness::Case;
use crate::job::{CAPABILITY, CHAIN, Limits, NOW, PRICE, SERVICE, TOO_DEAR, VARIANTS};

pub fn cases() -> Result<[Case; 2]> {
    let tokens = (0..VARIANTS).map(|_| mint()).collect::<Result<Vec<_>>>()?;
    let verified = tokens.iter().map(|(bytes, root)| Biscuit::from(bytes, *root)).collect::<Result<Vec<_>, _>>()?;
    ensure!(!allows(&verified[0], TOO_DEAR));
    Ok([
        Case::new("Biscuit, token not seen before, no proof", tokens, |(bytes, root)| {
            Biscuit::from(bytes, *root).is_ok_and(|token| allows(&token, PRICE))
        }),
        Case::new("Biscuit, token verified, no proof", verified, |token| allows(token, PRICE)),
    ])
}

fn mint() -> Result<(Vec<u8>, PublicKey)> {
    let person = KeyPair::new();
    let mut token = Biscuit::builder().merge(block(&CHAIN[0])?).build(&person)?;
    for limits in &CHAIN[1..] {
        token = token.append(block(limits)?)?;
    }
    Ok((token.to_vec()?, person.public()))
}

fn block(limits: &Limits) -> Result<BlockBuilder> {
    let checks = [
        format!("service($id), {:?}.contains($id)", limits.services),
        format!("capability($name), $name.starts_with({:?})", limits.capability_prefix),
        format!("now($time), $time < {}", NOW + limits.lifetime),
        format!("cents($price), $price <= {}", limits.max_cents),
    ];
    Ok(BlockBuilder::new().code(checks.map(|check| format!("check if {check};")).concat())?)
}

fn allows(token: &Biscuit, cents: i64) -> bool {
    let facts = authorizer!("service({SERVICE}); capability({CAPABILITY}); now({NOW}); cents({cents}); allow if true;");
    // Its own deadline is in wall time, and would fail the run whenever another program took the core.
    let patient = AuthorizerLimits { max_time: Duration::from_secs(60), ..AuthorizerLimits::default() };
    facts.set_limits(patient).build(token).and_then(|mut authorizer| authorizer.authorize()).is_ok()
}

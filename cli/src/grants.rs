//! The starter grant, and the wallet that holds the agent's.

use parley_protocol::{Caveat, Grant, Money, PublicKey, Risk, SecretKey, Store, inspect, random};
use parley_protocol_host::{drive, now};
use parley_protocol_machines::wallet::{self, Held};
use parley_protocol_policy::GRANT_SECONDS;

use crate::exit::Outcome;

/// What `parley init` grants. These are all caveats of Parley v1, so every service takes them.
pub(crate) fn starter() -> Vec<Caveat> {
    let usd = |dollars: i64| Money::new(dollars * 100, "USD");
    vec![Caveat::risk(Risk::Low), Caveat::per(usd(25)), Caveat::spend(usd(100)), Caveat::expires(now() + GRANT_SECONDS)]
}

/// Signs a grant that follows no other.
pub(crate) fn sign(principal: &SecretKey, holder: PublicKey, caveats: Vec<Caveat>) -> Outcome<Grant> {
    Ok(Grant::issue(principal, holder, caveats, now(), &random::nonce())?)
}

/// The agent's grants, the newest first. Expired ones are among them; approvals of one action are not.
pub(crate) async fn held(store: &Store, holder: PublicKey) -> Outcome<Vec<Held>> {
    let all = drive(store, |io| async move { wallet::list(&io, holder).await }).await?;
    Ok(all.into_iter().filter(Held::is_lasting_grant).collect())
}

pub(crate) fn has_expired(held: &Held) -> bool {
    held.expires.is_some_and(|expires| expires <= now())
}

/// All of a grant's limits, a line each, safe to print.
pub(crate) fn in_words(token: &str) -> Outcome<String> {
    let permits = inspect(token)?.blocks.into_iter().flat_map(|block| block.permits);
    let lines: Vec<_> = permits.map(|words| format!("  - {words}")).collect();
    Ok(if lines.is_empty() { "  - anything, with no limit".into() } else { lines.join("\n") })
}

/// The same for caveats that the person has yet to sign. A throwaway key stands in, so the words are the core's own.
pub(crate) fn preview(caveats: &[Caveat]) -> Outcome<String> {
    let key = SecretKey::from_seed([0; 32]);
    in_words(Grant::issue(&key, key.public_key(), caveats.to_vec(), now(), "")?.token())
}

//! Changing the grants in an agent's wallet.

use std::collections::BTreeSet;

use parley_protocol_core::terms::{self, Notes};
use parley_protocol_core::{Grant, PublicKey};

use crate::authority::ATTEMPTS;
use crate::authority::carry::{Spent, carry};
use crate::authority::records::{Note, Person};
use crate::ledger::standing::{self, Head, Switch};
use crate::store::{Write, contended, encode};
use crate::wallet::{self, Held};
use crate::{ErrorCode, Fault, Fix, Io};

/// Puts grants that have just been recorded in this store in their holder's wallet, in place of its earlier ones. If they
/// have been replaced in turn, nothing changes.
pub async fn install(io: &Io, grants: &[Grant]) -> Result<(), Fault> {
    let Some(principal) = grants.first().map(Grant::principal) else { return Ok(()) };
    for _ in 0..ATTEMPTS {
        let (standing, unchanged) = standing::load(io, principal, &Vec::from_iter(grants), &[], &[]).await?;
        if grants.iter().any(|grant| standing::is_revoked(grant, &standing)) {
            return Ok(());
        }
        let writes = exchange(&succeeded(io, grants).await?, grants)?;
        if io.apply([vec![unchanged], writes].concat()).await? {
            return Ok(());
        }
    }
    Err(contended())
}

/// The writes that put `new` in their holder's wallet, in place of `old`.
pub(crate) fn exchange(old: &[(Held, Grant)], new: &[Grant]) -> Result<Vec<Write>, Fault> {
    let removals = old.iter().map(|(held, grant)| Ok(held.remove(grant.holder())));
    removals.chain(new.iter().map(|grant| Held::new(grant.holder(), grant.token())?.add(grant.holder()))).collect()
}

/// Puts tokens that were signed elsewhere in the wallet of `holder`, and gives the grants that they replace: those of the
/// same people. What was spent under those stays spent, and they are revoked in this store.
///
/// A grant that is older than one that it would replace is refused, unless `even_if_older`.
pub async fn import(io: &Io, holder: PublicKey, tokens: &[Held], even_if_older: bool) -> Result<Vec<Grant>, Fault> {
    let lasting = tokens.iter().filter(|held| held.is_lasting_grant()).map(|held| held.token.parse());
    let grants = lasting.collect::<Result<Vec<Grant>, _>>()?;
    let principals: BTreeSet<_> = grants.iter().map(Grant::principal).collect();
    for _ in 0..ATTEMPTS {
        let mut writes = tokens.iter().map(|held| held.add(holder)).collect::<Result<Vec<_>, _>>()?;
        let mut replaced = Vec::new();
        for &principal in &principals {
            let new: Vec<_> = grants.iter().filter(|grant| grant.principal() == principal).cloned().collect();
            writes.push(Head::load(io, principal).await?.advance(principal)?);
            require_current(io, &new, even_if_older).await?;
            replaced.extend(replace(io, &new, &mut writes).await?);
        }
        if io.apply(writes).await? {
            return Ok(replaced);
        }
    }
    Err(contended())
}

async fn replace(io: &Io, new: &[Grant], writes: &mut Vec<Write>) -> Result<Vec<Grant>, Fault> {
    let (held, old): (Vec<_>, Vec<_>) = succeeded(io, new).await?.into_iter().unzip();
    for (held, grant) in held.iter().zip(&old) {
        writes.push(held.remove(grant.holder()));
        // A commit that has read the wallet must not count on the old grant once its totals have been carried over.
        let principal = grant.principal();
        let switch = Switch::Revoked(grant.chain_id().into());
        let is_under_new = new.iter().flat_map(Grant::blocks).any(|block| block.id() == grant.chain_id());
        let is_same_key = new.iter().any(|new| new.principal() == principal);
        if is_same_key && !is_under_new && io.get([&switch.key(principal)]).await? == [None] {
            writes.push(switch.set(principal, encode(&Note { at: io.now(), by: grant.holder(), service: None })?));
        }
    }
    writes.extend(carry(io, &old, new, &Spent::new()).await?);
    Ok(old)
}

async fn require_current(io: &Io, new: &[Grant], even_if_older: bool) -> Result<(), Fault> {
    let issued = |grant: &Grant| grant.blocks().map(|block| block.issued_at()).max();
    for grant in new {
        let (standing, _) = standing::load(io, grant.principal(), &[grant], &[], &[]).await?;
        if standing::is_revoked(grant, &standing) {
            return Err(ErrorCode::Conflict.because("this grant has been replaced or revoked; ask for a new one"));
        }
        let is_newer = |other: &Grant| {
            let is_later =
                other.principal() == grant.principal() && issued(other) > new.iter().filter_map(issued).max();
            !terms::has_ended(other, io.now()) && (is_later || Notes::of(other).after == Some(grant.principal()))
        };
        if !even_if_older && held(io, grant.holder()).await?.iter().any(|(_, other)| is_newer(other)) {
            let fault = ErrorCode::Conflict.because("the agent has a newer grant from the same person");
            return Err(fault.fix(Fix::new("if this one is to replace it, import it with --replace")));
        }
    }
    Ok(())
}

/// The grants in the wallet that `new` replace: the others of their principal, and those of its former key.
pub(crate) async fn succeeded(io: &Io, new: &[Grant]) -> Result<Vec<(Held, Grant)>, Fault> {
    let Some(first) = new.first() else { return Ok(Vec::new()) };
    let mut all = held(io, first.holder()).await?;
    let former = Notes::of(first).after;
    all.retain(|(_, old)| old.principal() == first.principal() || Some(old.principal()) == former);
    all.retain(|(_, old)| new.iter().all(|new| new.chain_id() != old.chain_id()));
    Ok(all)
}

async fn held(io: &Io, holder: PublicKey) -> Result<Vec<(Held, Grant)>, Fault> {
    let lasting = wallet::list(io, holder).await?.into_iter().filter(Held::is_lasting_grant);
    lasting.map(|held| Ok((held.clone(), held.token.parse()?))).collect()
}

/// Another key of this store's people under which the agent holds a live grant. No stop that `principal` signs binds that
/// grant, as when a store and the keys were restored from either side of a rotation.
pub async fn other_key(io: &Io, principal: PublicKey, holder: PublicKey) -> Result<Option<PublicKey>, Fault> {
    for (_, grant) in held(io, holder).await?.iter().filter(|(_, grant)| grant.principal() != principal) {
        let is_live = !terms::has_ended(grant, io.now());
        if is_live && Person::find(io, grant.principal()).await?.is_some_and(|person| person.successor.is_none()) {
            return Ok(Some(grant.principal()));
        }
    }
    Ok(None)
}

//! Refusing a delegation that promises more than its parent has.

use parley_protocol_core::json::Value;
use parley_protocol_core::{Caveat, Class, Error, Grant, Result};

use crate::MAX_POLICY_BYTES;
use crate::limit::{Limit, Test};
use crate::rules::{Permission, Rules};
use crate::set::covers;
use crate::text::excerpt;

/// Fails, and names the conflict, if `caveats` appear to give more than `parent` has.
///
/// Caveats only accumulate, so such a delegation would be safe. But it would not do what its signer reads in it. A limit
/// that `caveats` leave out is inherited, and is no conflict.
///
/// ```
/// use parley_protocol_core::{Caveat, Grant, Money, SecretKey};
/// use parley_protocol_policy::check_delegation;
///
/// let [person, agent] = [1, 2].map(|byte| SecretKey::from_seed([byte; 32]));
/// let per = |cents| Caveat::per(Money::new(cents, "USD"));
/// let parent = Grant::issue(&person, agent.public_key(), [per(2500)], 1_790_000_000, "nonce")?;
///
/// assert!(check_delegation(&parent, &[per(1000)]).is_ok());
/// assert!(check_delegation(&parent, &[per(4000)]).unwrap_err().to_string().contains("25.00 USD"));
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
pub fn check_delegation(parent: &Grant, caveats: &[Caveat]) -> Result<()> {
    let caveats: Vec<Value> = caveats.iter().cloned().map(Value::from).collect();
    if caveats.iter().map(|caveat| caveat.to_string().len()).sum::<usize>() > MAX_POLICY_BYTES {
        return Err(Error::new(format_args!("are longer than {MAX_POLICY_BYTES} bytes")).at("caveats"));
    }
    let child = Rules::read(&caveats);
    let mut claims =
        vec![Permission { classes: Class::ALL.into(), limits: child.limits.clone(), ..Default::default() }];
    for permission in child.permits.iter().flatten().filter(|permission| !permission.has(&Test::Blocked)) {
        let limits = permission.limits.iter().cloned().chain(permission.selectors().map(Limit::from));
        let shared = child.limits.iter().filter(|limit| permission.limits.iter().any(|l| l.test.is_like(&limit.test)));
        claims.push(Permission { limits: limits.chain(shared.cloned()).collect(), ..permission.clone() });
    }
    for (levels_below, block) in (1..).zip(parent.blocks().rev()) {
        let mut rules = Rules::read(block.caveats());
        for limit in &mut rules.limits {
            if let Test::Depth(levels) = &mut limit.test {
                if *levels < levels_below {
                    return Err(conflict("another level of sub-agents", &limit.to_string()));
                }
                *levels -= levels_below;
            }
        }
        for claim in &claims {
            claim.limits.iter().try_for_each(|limit| check_limit(&limit.test, claim, &rules.limits))?;
            rules.permits.iter().try_for_each(|permit| check_permit(claim, permit))?;
        }
    }
    Ok(())
}

/// Of several limits on one thing, such as a threshold and a ceiling, one that fits is enough.
fn check_limit(test: &Test, claim: &Permission, held: &[Limit]) -> Result<()> {
    let alike = || claim.limits.iter().map(|limit| &limit.test).filter(|other| other.is_like(test));
    let is_passed = |held: &&Limit| {
        let rivals = || alike().filter(|own| is_comparable(own, &held.test));
        is_comparable(test, &held.test) && rivals().all(|own| exceeds(own, &held.test))
    };
    held.iter().find(is_passed).map_or(Ok(()), |held| Err(conflict(&test.to_string(), &held.test.to_string())))
}

fn check_permit(claim: &Permission, permit: &[Permission]) -> Result<()> {
    let open = || permit.iter().filter(|held| !held.has(&Test::Blocked) && overlap(claim, held));
    // Only a permission has a name, and only it promises its classes.
    let is_lacking = |class: &&Class| !claim.name.is_empty() && !open().any(|held| held.classes.contains(class));
    if claim.classes.len() < Class::ALL.len()
        && let Some(class) = claim.classes.iter().find(is_lacking)
    {
        return Err(conflict(
            &format!("permission {} to {class}", claim.name),
            &format!("no such permission to {class}"),
        ));
    }
    for Limit { test, .. } in &claim.limits {
        if let Test::Services(_) | Test::Capabilities(_) = test {
            let all_held = all_selected(test, permit.iter().filter(|held| !held.has(&Test::Blocked)));
            check_limit(test, claim, all_held.map(Limit::from).as_slice())?;
            continue;
        }
        let is_concerned = |held: &&Permission| {
            !held.has(&Test::AlwaysAsk) && held.classes.iter().any(|c| claim.classes.contains(c) && test.concerns(*c))
        };
        // A limit is no false promise if some permission of the parent reaches it.
        let checks: Vec<_> = open().filter(is_concerned).map(|held| check_limit(test, claim, &held.limits)).collect();
        if checks.iter().all(Result::is_err) {
            checks.into_iter().collect::<Result<()>>()?;
        }
    }
    Ok(())
}

/// All the services, or all the capabilities, that `permissions` reach. `None` if one of them reaches any.
fn all_selected<'a>(kind: &Test, permissions: impl Iterator<Item = &'a Permission>) -> Option<Test> {
    let is_services = matches!(kind, Test::Services(_));
    let lists = permissions.map(|held| if is_services { held.services.clone() } else { held.capabilities.clone() });
    let mut all = lists.collect::<Option<Vec<_>>>()?.concat();
    all.sort();
    all.dedup();
    Some(if is_services { Test::Services(all) } else { Test::Capabilities(all) })
}

fn overlap(one: &Permission, other: &Permission) -> bool {
    let meet = |one: &Option<Vec<String>>, other: &Option<Vec<String>>| match (one, other) {
        (Some(one), Some(other)) => one.iter().any(|a| other.iter().any(|b| covers(a, b) || covers(b, a))),
        _ => true,
    };
    meet(&one.services, &other.services) && meet(&one.capabilities, &other.capabilities)
}

fn is_comparable(own: &Test, held: &Test) -> bool {
    match (own, held) {
        // 500 a month can be reached at 100 a day. So can 500 in all at 100 for each order.
        // A second authority is only one more check.
        (Test::Budget(budget), Test::Budget(theirs)) => {
            budget.measures_as(theirs)
                && budget.every <= theirs.every
                && (theirs.each.is_none() || theirs.each == budget.each)
        }
        (Test::Checked(by, _), Test::Checked(theirs, _)) | (Test::Cleared(by), Test::Cleared(theirs)) => by == theirs,
        _ => own.is_like(held),
    }
}

fn exceeds(own: &Test, held: &Test) -> bool {
    match (own, held) {
        (Test::Among(fact, own), Test::Among(_, held)) => own.names_more_than(held, fact.matching()),
        (Test::Range(_, own), Test::Range(_, held)) => {
            own.min.zip(held.min).is_some_and(|(own, held)| own < held)
                || own.max.zip(held.max).is_some_and(|(own, held)| own > held)
        }
        (Test::Budget(own), Test::Budget(held)) => own.unit != held.unit || own.max > held.max,
        (Test::Hours(own), Test::Hours(held)) => {
            let start = own.offsets.iter().take(1).chain(held.offsets.first()).map(|&(since, _)| since).max();
            let offsets = start.and_then(|start| own.offset_at(start).zip(held.offset_at(start)));
            offsets.is_some_and(|(own_offset, held_offset)| !own.is_within(held, (held_offset - own_offset) / 60))
        }
        _ => !own.implies(held),
    }
}

fn conflict(wanted: &str, held: &str) -> Error {
    let [wanted, held] = [wanted, held].map(|words| excerpt(words, 300));
    Error::new(format_args!(
        "a delegation cannot widen its parent: it says \"{wanted}\", but the parent has \"{held}\""
    ))
}

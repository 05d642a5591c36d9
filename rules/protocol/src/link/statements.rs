//! Fetching the standing and the clearances that a grant's `checked` and `cleared` caveats call for.

use parley_protocol_core::{
    Action, Claim, Engine, Grant, PublicKey, Reason, Report, Request, SecretKey, Standing, Statement, Verdict, terms,
};
use serde::{Deserialize, Serialize};

use super::Link;
use crate::ledger::{Caller, Ledger, run_id};
use crate::notify::relay::Relay;
use crate::store::{Keep, Write, key};
use crate::{ErrorCode, Fault, Io, Proposal};

/// The input of `standing` and `introduce`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Showing {
    /// The grant.
    pub grant: String,
    /// For `standing`, where it will be shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
}

/// The input of `clear`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clearing {
    /// The grant under which it is bought.
    pub grant: String,
    /// Approvals, and standing from other authorities.
    #[serde(default)]
    pub statements: Vec<String>,
    /// The service that would act.
    pub service: String,
    /// What it would do.
    pub proposal: Proposal,
    /// That the agent has the same action in doubt, so that the person is asked before anything is counted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
}

/// The standing that `grants` need at `service`. If none of them can be used without what is lacking, it says why.
pub(crate) async fn attach_standing(
    io: &Io,
    agent: &SecretKey,
    engine: &Engine,
    grants: &[Grant],
    service: &str,
    is_commit: bool,
) -> Result<Vec<String>, Fault> {
    let holds_back = |standing: &Standing| {
        let stops_commits = standing.payments_disabled || standing.unverified || !standing.restricted.is_empty();
        !standing.paused.is_empty() || standing.disconnected.contains(service) || (is_commit && stops_commits)
    };
    let mut statements = Vec::new();
    let mut failure = None;
    let mut has_usable = false;
    'grants: for grant in
        grants.iter().filter(|grant| terms::is_for(grant, service) && !terms::has_ended(grant, io.now()))
    {
        for authority in terms::checked_by(grant) {
            match standing(io, agent, engine, grant, authority, service, &holds_back).await {
                Ok(statement) => statements.push(statement),
                Err(fault) => {
                    failure.get_or_insert(fault);
                    continue 'grants;
                }
            }
        }
        has_usable = true;
    }
    match failure {
        Some(fault) if !has_usable => Err(Fault {
            message: format!("nothing was sent, because the grant needs fresh standing: {}", fault.message),
            ..fault
        }),
        _ => Ok(statements),
    }
}

/// A standing statement, and the row in which it is kept.
struct Fetched<'a> {
    token: String,
    row: &'a String,
    refresh: i64,
    expires: i64,
}

/// A statement is kept for half its life, unless it holds the agent back: a resume should show at once.
async fn standing(
    io: &Io,
    agent: &SecretKey,
    engine: &Engine,
    grant: &Grant,
    authority: PublicKey,
    service: &str,
    holds_back: &(dyn Fn(&Standing) -> bool + Sync),
) -> Result<String, Fault> {
    let parts = ["fetched", &authority.to_string(), grant.chain_id(), service];
    let anywhere = key(&parts[..3]);
    let only_here = key(&parts);
    let read = |token: String| {
        let statement = engine.verify_statement(&token).filter(|statement| statement.issuer() == authority)?;
        let (chain, standing) = statement.claim().standing_for(service)?;
        let refresh = if holds_back(standing) { i64::MIN } else { halfway(&statement) };
        let row = if matches!(statement.claim(), Claim::StandingAt { .. }) { &only_here } else { &anywhere };
        (chain == grant.chain_id()).then(|| Fetched { token, row, refresh, expires: statement.expires() })
    };
    let kept = io.get([&anywhere, &only_here]).await?.into_iter().flatten().filter_map(read);
    let kept = kept.max_by_key(|kept| (kept.expires, std::cmp::Reverse(kept.refresh)));
    if let Some(kept) = kept.as_ref().filter(|kept| io.now() < kept.refresh) {
        return Ok(kept.token.clone());
    }
    let showing = Showing { grant: grant.to_string(), service: Some(service.into()) };
    let fetched = async { Link::to(io, authority).await?.call(io, "standing", &showing, Some(agent)).await };
    match (fetched.await, kept) {
        (Ok(token), _) => {
            let Fetched { token, row, expires, .. } = read(token).ok_or_else(|| not_its_own(authority))?;
            let other = if *row == anywhere { &only_here } else { &anywhere };
            let writes = [Write::put(row.clone(), token.clone(), Keep::Until(expires)), Write::delete(other.clone())];
            io.apply(writes.into_iter().chain(Relay::renewal(agent, grant, authority, io.now()))).await?;
            Ok(token)
        }
        (Err(_), Some(kept)) if io.now() + 1 < kept.expires => Ok(kept.token),
        (Err(fault), _) => Err(fault),
    }
}

fn halfway(statement: &Statement) -> i64 {
    statement.issued_at().midpoint(statement.expires())
}

/// Adds the clearance that a purchase needs to `caller`. A clearance is counted whether or not it is used, so none is
/// asked for if another grant will do, or if the purchase would be denied anyway, here or in the agent's own `ledger`.
pub(crate) async fn attach_clearance(
    io: &Io,
    agent: &SecretKey,
    engine: &Engine,
    ledger: Option<&Ledger>,
    caller: &mut Caller,
    proposal: &Proposal,
    action: &Action,
) -> Result<(), Fault> {
    let is_cleared = |grant: &Grant| !terms::cleared_by(grant).is_empty();
    // The commit of a proposal that has expired can only be a replay, which needs no clearance.
    if !action.is_purchase() || io.now() >= proposal.expires() || !caller.grants().any(is_cleared) {
        return Ok(());
    }
    let mut lacking = Vec::new();
    for grant in caller.grants() {
        let alone = Caller::new(caller.agent(), vec![grant.clone()], caller.statements().into());
        let report = match ledger {
            Some(ledger) => ledger.judge(io, &alone, action.clone()).await?.report,
            None => unspent(engine, grant, caller.statements(), &caller.priced(action.clone()), io.now())?,
        };
        match (report.decision, report.reason) {
            (Verdict::Allow, _) if !grant.is_consent() => return Ok(()),
            (_, Reason::Cleared) => lacking.push(grant.clone()),
            _ => {}
        }
    }
    let id = run_id(&action.service, proposal.hash());
    let in_doubt = match ledger {
        Some(ledger) => ledger.is_repeat(io, caller, action, proposal.summary(), &id).await?,
        None => false,
    };
    let mut failure: Option<Fault> = None;
    for grant in &lacking {
        let statements = caller.statements().into();
        let service = action.service.clone();
        let clearing = Clearing { grant: grant.to_string(), statements, service, proposal: proposal.clone(), in_doubt };
        match clearances(io, agent, grant, clearing).await {
            Ok(statements) => {
                *caller = Caller::new(caller.agent(), caller.grants().cloned().collect(), statements);
                return Ok(());
            }
            Err(fault) if failure.as_ref().is_none_or(|first| first.consent.is_none() && fault.consent.is_some()) => {
                failure = Some(fault);
            }
            Err(_) => {}
        }
    }
    failure.map_or(Ok(()), Err)
}

fn unspent(engine: &Engine, grant: &Grant, statements: &[String], action: &Action, now: i64) -> Result<Report, Fault> {
    let mut request =
        Request::new(now, action.clone()).trust(grant.principal()).grant(grant).holder(grant.holder()).usage([]);
    request.statements = statements.into();
    Ok(engine.authorize(&request)?.report())
}

/// Its statements, after a clearance from each authority that the grant names.
async fn clearances(io: &Io, agent: &SecretKey, grant: &Grant, mut clearing: Clearing) -> Result<Vec<String>, Fault> {
    for authority in terms::cleared_by(grant) {
        let cleared = Link::to(io, authority).await?.call::<String>(io, "clear", &clearing, Some(agent)).await;
        let token = cleared.map_err(|fault| match fault.code {
            ErrorCode::Unavailable => Fault {
                message: format!("nothing was bought, because the grant needs a clearance: {}", fault.message),
                ..fault
            },
            _ => fault,
        })?;
        if !Statement::verify(&token).is_ok_and(|statement| statement.issuer() == authority) {
            return Err(not_its_own(authority));
        }
        clearing.statements.insert(0, token);
    }
    Ok(clearing.statements)
}

fn not_its_own(authority: PublicKey) -> Fault {
    ErrorCode::Unavailable.because(format_args!("the statement that came is not from the authority {authority}"))
}

//! Under a grant that names an authority, it is the authority that reaches the person. An agent's store reports to it
//! what only that store can know: doubts, and the budgets that it counts.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Claim, Error, Grant, PublicKey, SecretKey, Statement, terms};
use serde::{Deserialize, Serialize};

use super::channels::{self, Kind};
use super::outbox::{Letter, MAX_LINES};
use super::watch::REMEMBERED;
use super::{DAY, Notice, Topic, authority_elsewhere};
use crate::authority::Authority;
use crate::authority::records::{Approver, ISSUED, PASSED, row};
use crate::ledger::standing;
use crate::link::{Link, Showing};
use crate::store::{Keep, Write, charge_quota, encode, key, over_quota};
use crate::{ErrorCode, Fault, Io};

pub(super) const TABLE: &str = "relay";
const PASS: &str = "reporter";
const PASS_SECONDS: i64 = 30 * DAY;
/// How many notices the agents under one grant may report in ten minutes.
const QUOTA: usize = 200;

/// The way from a grant to its authority. The process that sends may have no agent's key, so it holds a pass.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Relay {
    pub(super) authority: PublicKey,
    /// The agent's statement that lets its bearer report, and do nothing else.
    pass: String,
}

#[derive(Serialize, Deserialize)]
struct Pass {
    aud: PublicKey,
    principal: PublicKey,
    chain: String,
}

/// The input of `report`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reporting {
    pass: String,
    notices: Vec<Reported>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Reported {
    topic: Topic,
    subject: String,
    detail: String,
}

impl Relay {
    /// The write that keeps the relay of a grant whose holder has just heard from `authority`.
    pub(crate) fn renewal(agent: &SecretKey, grant: &Grant, authority: PublicKey, now: i64) -> Option<Write> {
        terms::first_authority(grant).filter(|first| *first == authority)?;
        let body =
            json::to_value(&Pass { aud: authority, principal: grant.principal(), chain: grant.chain_id().into() });
        let pass = Claim::Other { typ: PASS.into(), body: body.ok()? }.sign(agent, now, now + PASS_SECONDS).ok()?;
        let value = encode(&Self { authority, pass }).ok()?;
        Some(Write::put(row(TABLE, grant.principal(), &[grant.chain_id()]), value, Keep::Until(now + PASS_SECONDS)))
    }

    /// The relay of the grant whose last block is `chain`, unless its authority serves this very store.
    pub(super) async fn find(io: &Io, principal: PublicKey, chain: &str) -> Result<Option<Self>, Fault> {
        let Some(relay) = io.load::<Self>(&row(TABLE, principal, &[chain])).await? else { return Ok(None) };
        Ok((Authority::owner(io).await? != Some(relay.authority)).then_some(relay))
    }

    /// The body of the call that passes a letter on.
    pub(super) fn report(&self, letter: &Letter) -> Result<String, Error> {
        let notices = letter.lines.iter().map(|line| line.notice.clone());
        let notices =
            notices.map(|Notice { topic, subject, detail, .. }| Reported { topic, subject, detail }).collect();
        let input = json::to_value(&Reporting { pass: self.pass.clone(), notices })?;
        Ok(Value::from(Object::new().with("input", input)).to_compact())
    }
}

/// Queues, at `authority`, what an agent's store reports.
pub(crate) async fn receive(io: &Io, authority: PublicKey, reporting: Reporting) -> Result<(), Fault> {
    let grant = reporter(io, authority, &reporting.pass).await?;
    let principal = grant.principal();
    let notices = reporting.notices;
    if notices.len() > MAX_LINES || notices.iter().any(|it| !matches!(it.topic, Topic::Doubt | Topic::Budget)) {
        return Err(Error::new(format_args!("must be at most {MAX_LINES} doubts and budgets")).at("notices").into());
    }
    if !io.apply([charge_quota(&["reports", grant.id()], notices.len(), QUOTA, io.now())]).await? {
        return Err(over_quota("notices", io.now()));
    }
    for Reported { topic, subject, detail } in notices {
        let notice = Notice::new(topic, Some(grant.holder()), &subject, &detail, io.now());
        // The authority's own notice makes the agent's needless, but an agent must not be able to forestall it.
        if io.get([&notice.told_row(principal)]).await? == [None] {
            let notice = Notice { subject: key(&["reported", grant.chain_id(), &subject]), ..notice };
            notice.tell_once(io, principal, None, Keep::Until(io.now() + REMEMBERED)).await?;
        }
    }
    Ok(())
}

/// The grant under which a pass lets its bearer report.
async fn reporter(io: &Io, authority: PublicKey, pass: &str) -> Result<Grant, Fault> {
    let refused = || ErrorCode::Forbidden.because("this pass is not current, or its grant is not in force here");
    let statement = Statement::verify(pass).ok().filter(|it| it.is_current(io.now())).ok_or_else(refused)?;
    let Pass { aud, principal, chain } = match statement.claim() {
        Claim::Other { typ, body } if typ == PASS => json::from_value(body).map_err(|error| error.at("pass"))?,
        _ => return Err(refused()),
    };
    let [issued, passed] =
        [ISSUED, PASSED].map(|table| row(table, principal, &[&statement.issuer().to_string(), &chain]));
    let grant: Grant = io.get([&issued, &passed]).await?.into_iter().flatten().next().ok_or_else(refused)?.parse()?;
    let (standing, _) = standing::load(io, principal, &[&grant], &[], &[]).await?;
    let is_over = standing::is_revoked(&grant, &standing) || terms::has_ended(&grant, io.now() - DAY);
    if aud != authority || is_over { Err(refused()) } else { Ok(grant) }
}

/// Whether a request under this grant would reach its person. If that cannot be found out, it would not.
pub(super) async fn can_reach(io: &Io, agent: &SecretKey, grant: &Grant) -> bool {
    let found = async {
        let Some(authority) = authority_elsewhere(io, grant).await? else {
            return is_reachable(io, grant.principal()).await;
        };
        let showing = Showing { grant: grant.to_string(), service: None };
        Link::to(io, authority).await?.call(io, "reachable", &showing, Some(agent)).await
    };
    found.await.unwrap_or(false)
}

/// Whether the person has a channel or a paired device in this store.
pub(crate) async fn is_reachable(io: &Io, principal: PublicKey) -> Result<bool, Fault> {
    for approver in Approver::all(io, principal).await? {
        if Approver::live(io, principal, approver.key).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(channels::all(io, principal).await?.iter().any(|channel| channel.kind != Kind::Push))
}

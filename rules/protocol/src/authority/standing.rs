//! What agents tell the authority and fetch from it: the tree of delegations, and standing statements.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Claim, Error, Grant, PublicKey, terms};

use crate::authority::records::{self, Agent, Approver, Person, grant_row, is_root, serves_row};
use crate::authority::{ATTEMPTS, Authority};
use crate::ledger::{AuditEntry, standing};
use crate::link::Showing;
use crate::store::{Batch, Keep, Read, Write, charge_quota, contended, encode, over_quota};
use crate::{ErrorCode, Fault, Io, lasting};

/// However old a grant lets its standing be, a statement lasts no longer than this, in seconds.
const LONGEST_STANDING: i64 = 86_400;
/// How many delegations under one grant are recorded in ten minutes.
const QUOTA: usize = 1000;

impl Authority {
    /// The standing statement for the grant that `agent` holds. A stopped agent gets one too: it says so.
    pub(crate) async fn standing(&self, io: &Io, agent: PublicKey, showing: Showing) -> Result<String, Fault> {
        let grant = &read_grant(&showing.grant)?;
        // Taken before anything is read, so that `max_age` runs from no later than what the statement says.
        let now = io.now();
        let principal = grant.principal();
        require_holder(agent, grant)?;
        let max_age = terms::max_age(grant, self.id)
            .ok_or_else(|| Error::new("has no checked caveat that names this authority").at("grant"))?;
        let person = Person::require(io, principal).await?;
        let approvers: Vec<_> = Approver::all(io, principal).await?.iter().map(|approver| approver.key).collect();
        let (mut standing, _) = standing::load(io, principal, &[grant], &approvers, &[]).await?;
        standing.disconnected.extend(records::disconnected(io, principal).await?);
        let given = lasting::unexpired(io, principal, &[&agent.to_string()]).await?;
        standing::add_revoked(io, &mut standing, given.into_iter().map(|kept| kept.statement).collect()).await?;
        // A full tree must not stop an agent.
        let _ = self.introduce(io, agent, grant).await;

        let lapses = person.unverified_from().filter(|_| !standing.unverified);
        let expires = (now + max_age.min(LONGEST_STANDING) + 1).min(lapses.unwrap_or(i64::MAX));
        let chain = grant.chain_id().into();
        // One service has no business knowing which others the person has disconnected.
        let claim = match showing.service.filter(|service| standing.disconnected.iter().any(|other| other != service)) {
            Some(service) => {
                standing.disconnected.retain(|id| *id == service);
                Claim::StandingAt { chain, service, standing }
            }
            None => Claim::Standing { chain, standing },
        };
        Ok(claim.sign(&self.key, now, expires)?)
    }

    /// Puts a grant, and those above it, in the tree. `by` is its holder or the signer of its last block. This records
    /// only what is already signed, and changes nobody's authority.
    pub(crate) async fn introduce(&self, io: &Io, by: PublicKey, grant: &Grant) -> Result<(), Fault> {
        let principal = grant.principal();
        if grant.blocks().next_back().is_none_or(|last| last.signer() != by) {
            require_holder(by, grant)?;
        }
        let serves = (by == grant.holder()).then(|| serves_row(by, principal));
        for _ in 0..ATTEMPTS {
            let wanted: Vec<_> = [grant_row(grant)].into_iter().chain(serves.clone()).collect();
            if grant.is_consent() || io.read(Read::Keys(wanted.clone())).await?.len() == wanted.len() {
                return Ok(());
            }
            Person::require(io, principal).await?;
            let (standing, unchanged) = standing::load(io, principal, &[grant], &[], &[]).await?;
            if standing::is_revoked(grant, &standing) {
                return Err(ErrorCode::Forbidden.because("this grant is revoked"));
            }
            let quota = charge_quota(&["delegations", grant.id()], 1, QUOTA, io.now());
            if io.load::<usize>(quota.key().unwrap_or_default()).await?.is_some_and(|used| used >= QUOTA) {
                return Err(over_quota("delegations", io.now()));
            }
            let mut batch = new_branches(io, grant).await?;
            batch.writes.extend([unchanged, quota]);
            if let Some(serves) = serves.clone() {
                batch.writes.push(Write::put(serves, encode(&principal)?, Keep::Indefinitely));
            }
            if io.apply(batch).await? {
                return Ok(());
            }
        }
        Err(contended())
    }
}

pub(crate) fn read_grant(token: &str) -> Result<Grant, Fault> {
    token.parse().map_err(|error| ErrorCode::Unauthorized.because(error))
}

pub(crate) fn require_holder(agent: PublicKey, grant: &Grant) -> Result<(), Fault> {
    if agent == grant.holder() { Ok(()) } else { Err(ErrorCode::Unauthorized.because("this grant is another agent's")) }
}

/// The rows, and the log's entries, for the links of a chain that are not yet on record.
async fn new_branches(io: &Io, grant: &Grant) -> Result<Batch, Fault> {
    let principal = grant.principal();
    let mut batch = Batch::default();
    for link in lineage(grant)? {
        let row = grant_row(&link);
        let agent = Agent::row(principal, link.holder());
        let [None, known] = io.get([&row, &agent]).await? else { continue };
        let keep = terms::ends(&link).filter(|_| !is_root(&link)).map_or(Keep::Indefinitely, Keep::Until);
        batch.writes.push(Write::insert(row, link.to_string(), keep));
        if is_root(&link) && known.is_none() {
            batch.writes.push(Write::insert(agent, encode(&Agent::new(link.holder()))?, Keep::Indefinitely));
        }
        let mut entry = AuditEntry::new(if is_root(&link) { "granted" } else { "delegated" }, principal, io.now());
        entry.agent = Some(link.holder());
        entry.chain = Some(link.chain_id().into());
        entry.detail.insert("by", link.blocks().next_back().map(|block| block.signer().to_string()));
        batch.log.push(entry.to_log()?);
    }
    Ok(batch)
}

/// The grant of each agent down the chain. A token is its blocks in a row, so each is a start of this one.
fn lineage(grant: &Grant) -> Result<Vec<Grant>, Error> {
    let (prefix, encoded) = grant.token().split_at(4);
    let text = URL_SAFE_NO_PAD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
    let blocks = json::parse(&text)?.as_array().unwrap_or_default().to_vec();
    let up_to = |count| {
        let start = json::canonical(&Value::from(blocks[..count].to_vec()))?;
        format!("{prefix}{}", URL_SAFE_NO_PAD.encode(start)).parse()
    };
    (1..=blocks.len()).map(up_to).collect()
}

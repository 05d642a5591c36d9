//! Controls: signed, numbered orders that change a person's records. Each is one batch, with its entry in the log.

mod agents;
mod change;
mod people;
mod switches;

use crate::ledger::standing::Switch;
use crate::store::{Write, charge_quota, contended, over_quota};
use crate::{ErrorCode, Fault, Io};
use parley_protocol_core::json::{self, Object};
use parley_protocol_core::{Claim, Error, Grant, Proof, PublicKey, SecretKey, Statement};
use serde::{Deserialize, Serialize};

pub(crate) use change::Change;

use crate::authority::records::{Approver, MAX_GRANTS, Person, not_enrolled, put, row};
use crate::authority::{ATTEMPTS, Authority, Spent, State, state};

/// How many delegations the agents under one grant may revoke in ten minutes.
const AGENT_QUOTA: usize = 1000;

/// What a control does. The principal may sign any, an approver those that [stop or narrow](Self::takes_away), a
/// watchdog only `Pause`, and an agent only `RevokeGrant`, for one block that it signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Control {
    /// Makes the person known, as unverified.
    Enrol {},
    /// Records an agent. It never displaces a primary one.
    Create { agent: PublicKey, name: Option<String>, primary: bool },
    /// Records the attached grants, which are one agent's. With `replace`, its earlier ones are revoked. Its revoked
    /// permissions stay revoked, but for those in `restore`. It is refused if the grant that it `amends` has been replaced
    /// meanwhile. The authority's own ledger takes at least what was `spent` under the old grants and the new.
    Grant {
        replace: bool,
        restore: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        amends: Option<String>,
        #[serde(default, skip_serializing_if = "Spent::is_empty")]
        spent: Spent,
    },
    /// Revokes `agent` and puts the key `with`, which holds the attached grants, in its place.
    Replace { agent: PublicKey, with: PublicKey },
    /// Moves the person to the key `to`, which has signed `proof` and the attached grants. See [`Control::rotate`]. The
    /// grants of further agents follow in `Grant` controls, and take over from the old key's in the same way.
    Rotate { to: PublicKey, proof: Proof },
    /// Records the principal's `approver` statement.
    Pair { statement: String, name: Option<String> },
    /// Lets a key pause any agent, and do nothing else. The authority's own key always may.
    Watchdog { key: PublicKey },
    /// Ends the lasting approval whose statement has this id.
    Forget { approval: String },
    /// Stops an agent, and all below it, until it is resumed.
    Pause { agent: PublicKey },
    /// Lifts a pause.
    Resume { agent: PublicKey },
    /// Makes every commit of an agent, and of all below it, need approval.
    Restrict { agent: PublicKey },
    /// Lifts a restriction.
    Unrestrict { agent: PublicKey },
    /// Stops the key of an agent or an approver for good.
    Revoke { agent: PublicKey, compromised: bool },
    /// Revokes the last block of each attached grant.
    RevokeGrant {},
    /// Revokes one permission of an agent's grants.
    RevokePermission { agent: PublicKey, permission: String },
    /// Bars every agent from a service.
    Disconnect { service: String },
    /// Lifts that.
    Reconnect { service: String },
    /// Turns all purchases off or on.
    Payments { enabled: bool },
    /// Gives back what was counted for a clearance that was never used.
    Release { hash: String },
}

/// The input of `control`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signed {
    /// The `control` statement.
    pub control: String,
    /// The grants that it names. They may be longer than a statement can be.
    #[serde(default)]
    pub grants: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    aud: PublicKey,
    principal: PublicKey,
    seq: i64,
    control: Control,
    /// The ids of the attached grants' last blocks.
    #[serde(default)]
    grants: Vec<String>,
}

/// What a control did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// False if things were already so.
    pub changed: bool,
    /// The state that the agent is now in, if the control names one.
    pub state: Option<State>,
}

/// A control whose signature, audience and attachments have been checked.
struct Order<'a> {
    signer: PublicKey,
    token: &'a str,
    body: Body,
    grants: Vec<Grant>,
}

impl Control {
    /// How long a control is good for, in seconds. One that was held back cannot be used later.
    pub const LIFETIME: i64 = 300;

    /// The most grants that one control can have attached.
    pub const MAX_GRANTS: usize = 8 * MAX_GRANTS;

    /// The control that puts the attached grants in the place of their holder's others.
    pub const fn grant() -> Self {
        Self::Grant { replace: true, restore: Vec::new(), amends: None, spent: Spent::new() }
    }

    /// The control that moves the person `from` to the key `to`. Both keys sign: `to` here, and `from` as for any control.
    pub fn rotate(authority: PublicKey, from: PublicKey, to: &SecretKey, now: i64) -> Result<Self, Error> {
        let proof = Proof::sign(to, &authority.to_string(), people::ROTATE, &from.to_string(), now)?;
        Ok(Self::Rotate { to: to.public_key(), proof })
    }

    /// Signs it for one authority. `seq` is one more than the number of the signer's last control there.
    pub fn sign(
        &self,
        key: &SecretKey,
        authority: PublicKey,
        principal: PublicKey,
        seq: i64,
        grants: &[Grant],
        now: i64,
    ) -> Result<Signed, Error> {
        let control = self.claim(authority, principal, seq, grants)?.sign(key, now, now + Self::LIFETIME)?;
        Ok(Signed { control, grants: grants.iter().map(String::from).collect() })
    }

    /// What [`sign`](Self::sign) signs, for a key that is kept elsewhere.
    pub fn claim(
        &self,
        authority: PublicKey,
        principal: PublicKey,
        seq: i64,
        grants: &[Grant],
    ) -> Result<Claim, Error> {
        let grants = grants.iter().map(|grant| grant.chain_id().into()).collect();
        let body = json::to_value(&Body { aud: authority, principal, seq, control: self.clone(), grants })?;
        Ok(Claim::Other { typ: "control".into(), body })
    }

    /// Whether it can only narrow what agents may do.
    pub fn takes_away(&self) -> bool {
        matches!(
            self,
            Self::Pause { .. }
                | Self::Restrict { .. }
                | Self::Revoke { .. }
                | Self::RevokeGrant {}
                | Self::Forget { .. }
                | Self::RevokePermission { .. }
                | Self::Disconnect { .. }
                | Self::Payments { enabled: false }
        )
    }

    /// Its event in the log.
    fn event(&self) -> &'static str {
        match self {
            Self::Enrol {} => "enrolled",
            Self::Create { .. } => "agent_created",
            Self::Grant { .. } => "granted",
            Self::Replace { .. } => "agent_replaced",
            Self::Rotate { .. } => "key_rotated",
            Self::Pair { .. } => "paired",
            Self::Watchdog { .. } => "watchdog_named",
            Self::Forget { .. } => "forgotten",
            Self::Pause { .. } => "paused",
            Self::Resume { .. } => "resumed",
            Self::Restrict { .. } => "restricted",
            Self::Unrestrict { .. } => "unrestricted",
            Self::Revoke { compromised: false, .. } => "revoked",
            Self::Revoke { compromised: true, .. } => "compromised",
            Self::RevokeGrant {} => "grant_revoked",
            Self::RevokePermission { .. } => "permission_revoked",
            Self::Disconnect { .. } => "disconnected",
            Self::Reconnect { .. } => "reconnected",
            Self::Payments { enabled: false } => "payments_off",
            Self::Payments { enabled: true } => "payments_on",
            Self::Release { .. } => "clearance_withdrawn",
        }
    }

    /// The agent that it names.
    pub fn agent(&self) -> Option<PublicKey> {
        match self {
            Self::Create { agent, .. }
            | Self::Replace { agent, .. }
            | Self::Pause { agent }
            | Self::Resume { agent }
            | Self::Restrict { agent }
            | Self::Unrestrict { agent }
            | Self::Revoke { agent, .. }
            | Self::RevokePermission { agent, .. } => Some(*agent),
            _ => None,
        }
    }
}

/// The number that the signer's next control must have.
pub(crate) async fn next_sequence(io: &Io, principal: PublicKey, signer: PublicKey) -> Result<i64, Fault> {
    Ok(io.load::<i64>(&sequence_row(principal, signer)).await?.unwrap_or(0) + 1)
}

fn sequence_row(principal: PublicKey, signer: PublicKey) -> String {
    row("sequence", principal, &[&signer.to_string()])
}

impl Authority {
    /// Carries out a control. Once this has returned, no commit on this store can have missed it.
    pub async fn control(&self, io: &Io, signed: &Signed) -> Result<Outcome, Fault> {
        let order = self.read_order(signed, io.now())?;
        let Body { principal, control, .. } = &order.body;
        for _ in 0..ATTEMPTS {
            let change = self.plan(io, &order).await?;
            let changed = change.is_effective();
            let quota = agent_quota(&order, &change, io.now());
            let mut batch = change.into_batch()?;
            batch.writes.extend(quota.clone());
            if io.apply(batch).await? {
                if let Control::Release { hash } = control {
                    self.refund(io, *principal, hash).await?;
                }
                // The control holds whatever becomes of these.
                let _ = self.seal_batch(io, *principal).await;
                let state = match control.agent() {
                    Some(agent) => state::state_of_key(io, *principal, agent).await.ok(),
                    None => None,
                };
                return Ok(Outcome { changed, state });
            }
            if let Some(row) = quota.as_ref().and_then(|quota| quota.key())
                && io.load::<usize>(row).await?.is_some_and(|used| used >= AGENT_QUOTA)
            {
                return Err(over_quota("revocations", io.now()));
            }
        }
        Err(contended())
    }

    fn read_order<'a>(&self, signed: &'a Signed, now: i64) -> Result<Order<'a>, Fault> {
        let statement = Statement::verify(&signed.control).map_err(|error| ErrorCode::Unauthorized.because(error))?;
        let body: Body = match statement.claim() {
            Claim::Other { typ, body } if typ == "control" => {
                json::from_value(body).map_err(|error| error.at("body"))?
            }
            _ => return Err(Error::new("is another kind of statement").at("control").into()),
        };
        if body.aud != self.id {
            return Err(ErrorCode::Unauthorized.because("this control is addressed to another authority"));
        }
        if !statement.is_current(now) || now >= statement.issued_at() + Control::LIFETIME {
            return Err(ErrorCode::Expired.because("this control is not current; check the clock and sign it again"));
        }
        if signed.grants.len() > Control::MAX_GRANTS {
            return Err(Error::new(format_args!("has more than {} items", Control::MAX_GRANTS)).at("grants").into());
        }
        let grants = signed.grants.iter().map(|token| token.parse()).collect::<Result<Vec<Grant>, _>>();
        let grants = grants.map_err(|error| error.at("grants"))?;
        if !grants.iter().map(Grant::chain_id).eq(&body.grants) {
            return Err(Error::new("are not the ones that the control names").at("grants").into());
        }
        Ok(Order { signer: statement.issuer(), token: &signed.control, body, grants })
    }

    /// All that is read here is guarded by the head, which every change to a person's records advances.
    async fn plan<'a>(&self, io: &'a Io, order: &Order<'_>) -> Result<Change<'a>, Fault> {
        let Order { signer, body: Body { principal, control, seq, .. }, grants, .. } = order;
        let mut change = Change::begin(io, *principal, *signer, control.event()).await?;
        change.is_by_agent = signer != principal && !self.is_watchdog(io, order).await? && !may_sign(io, order).await?;
        let person = Person::find(io, *principal).await?;
        if change.head.retired {
            return Err(ErrorCode::Forbidden.because("this principal key has been replaced"));
        }
        let next = next_sequence(io, *principal, *signer).await?;
        if *seq != next {
            let why = format_args!("this control is number {seq}, but its signer's next is {next}; it may be a replay");
            return Err(ErrorCode::Conflict.because(why).retry_in(0));
        }
        match (control, person) {
            (Control::Enrol {}, None) => change.enrol()?,
            (Control::Enrol {}, Some(_)) => {}
            (_, None) => return Err(not_enrolled(*principal)),
            (Control::Rotate { to, proof }, Some(person)) => {
                self.check_successor(*principal, *to, proof, io.now())?;
                change.rotate(person, *to, grants).await?;
            }
            (Control::Pair { statement, name }, _) => change.pair(statement, name.as_deref()).await?,
            (Control::Watchdog { key }, _) => change.name_watchdog(*key).await?,
            (Control::Create { agent, name, primary }, _) => change.create(*agent, name.as_deref(), *primary).await?,
            (Control::Grant { replace, restore, amends, spent }, Some(person)) => {
                change.require_unreplaced(grants, amends.as_deref()).await?;
                change.grant(&person, grants, *replace, restore, spent).await?;
            }
            (Control::Replace { agent, with }, _) => change.replace(*agent, *with, grants).await?,
            (Control::Release { hash }, _) => change.withdraw(hash).await?,
            (switch, _) => change.flip(switch, grants).await?,
        }
        change.entry.agent = change.entry.agent.or(control.agent());
        let detail = Object::new().with("by", signer.to_string()).with("control", order.token);
        change.entry.detail = detail.into_iter().chain(std::mem::take(&mut change.entry.detail)).collect();
        change.note(put(sequence_row(*principal, *signer), seq)?);
        Ok(change)
    }

    /// Whether it is a pause, by a key that may sign nothing else.
    async fn is_watchdog(&self, io: &Io, Order { signer, body, .. }: &Order<'_>) -> Result<bool, Fault> {
        Ok(matches!(body.control, Control::Pause { .. }) && self.may_pause(io, body.principal, *signer).await?)
    }

    /// Whether `key` is a watchdog of the principal's.
    pub async fn may_pause(&self, io: &Io, principal: PublicKey, key: PublicKey) -> Result<bool, Fault> {
        let revoked = Switch::Revoked(key.to_string()).key(principal);
        let [named, revoked] = io.get([&people::watchdog_row(principal, key), &revoked]).await?;
        Ok((key == self.id || named.is_some()) && revoked.is_none())
    }
}

/// Whether a signer other than the principal is an approver (true) or an agent (false) that may sign this.
async fn may_sign(io: &Io, Order { signer, body, grants, .. }: &Order<'_>) -> Result<bool, Fault> {
    let signed_it = |grant: &Grant| grant.blocks().next_back().is_some_and(|block| block.signer() == *signer);
    match Approver::live(io, body.principal, *signer).await? {
        Some(_) if body.control.takes_away() => Ok(true),
        Some(_) => Err(ErrorCode::Forbidden
            .because("a paired device can only stop or narrow an agent; this needs the principal's key")),
        None if body.control == (Control::RevokeGrant {}) && matches!(&grants[..], [grant] if signed_it(grant)) => {
            Ok(false)
        }
        None => Err(ErrorCode::Forbidden.because("only the principal can sign this control")),
    }
}

/// A revocation is kept for ever, so an agent may not make any number of them.
fn agent_quota(order: &Order<'_>, change: &Change<'_>, now: i64) -> Option<Write> {
    let root = order.grants.first().filter(|_| change.is_by_agent)?;
    Some(charge_quota(&["revocations", root.id()], 1, AGENT_QUOTA, now))
}

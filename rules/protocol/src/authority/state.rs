//! An agent's state. It is never stored: it follows from the switches, and from what the agent's grants say.

use std::fmt;

use parley_protocol_core::{Grant, PublicKey, Reason, Standing, terms};
use serde::{Deserialize, Serialize};

use crate::authority::records::{self, Agent, ISSUED, PASSED, compromised_row};
use crate::ledger::standing::{self, Head, Switch, is_revoked};
use crate::{Fault, Io};

/// Where an agent is in its life. Of those that apply, it is the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    /// It may act within its grant.
    Active,
    /// Its person is not verified, so it cannot buy or commit above low risk.
    Unverified,
    /// It has no grant.
    Created,
    /// Its every commit needs approval.
    Restricted,
    /// Its grant allows nothing at present, as before its start or outside its hours.
    Idle,
    /// Its grant has ended.
    Expired,
    /// It may do nothing for now.
    Paused,
    /// It may do nothing, for good.
    Revoked,
    /// The same, and its key is known to be in other hands.
    Compromised,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

/// The switches on one key.
pub(crate) struct Switches {
    pub(crate) paused: bool,
    pub(crate) restricted: bool,
    pub(crate) revoked: bool,
    compromised: bool,
}

impl Switches {
    pub(crate) async fn load(io: &Io, principal: PublicKey, agent: PublicKey) -> Result<Self, Fault> {
        let switches = [Switch::Paused(agent), Switch::Restricted(agent), Switch::Revoked(agent.to_string())];
        let [paused, restricted, revoked] = switches.map(|switch| switch.key(principal));
        let rows = io.get([&paused, &restricted, &revoked, &compromised_row(principal, agent)]).await?;
        let [paused, restricted, revoked, compromised] = rows.map(|row| row.is_some());
        Ok(Self { paused, restricted, revoked, compromised })
    }

    /// The state that they, and those on all the person's agents, give the key.
    pub(crate) fn state(&self, head: &Head, now: i64) -> State {
        worst([
            (head.unverified_from.is_some_and(|from| from <= now), State::Unverified),
            (self.restricted, State::Restricted),
            (self.paused, State::Paused),
            (self.revoked || head.retired, State::Revoked),
            (self.compromised, State::Compromised),
        ])
    }
}

/// How one grant stands now.
pub(crate) struct Condition {
    /// The switches that bear on it.
    pub(crate) standing: Standing,
    /// Why nothing at all can be done under it.
    pub(crate) flaw: Option<Reason>,
    state: State,
}

impl Condition {
    pub(crate) async fn load(io: &Io, grant: &Grant) -> Result<Self, Fault> {
        let services: Vec<_> = grant.blocks().flat_map(terms::services).collect();
        let (standing, _) = standing::load(io, grant.principal(), &[grant], &[], &services).await?;
        let flaw = terms::flaw(grant, &standing, io.now());
        let state = worst([
            (!standing.restricted.is_empty(), State::Restricted),
            (flaw.is_some(), State::Idle),
            (terms::has_ended(grant, io.now()), State::Expired),
            (!standing.paused.is_empty(), State::Paused),
            (is_revoked(grant, &standing), State::Revoked),
        ]);
        Ok(Self { standing, flaw, state })
    }

    /// The state that the grant, and the switches on its whole chain, give its holder.
    pub(crate) fn state(&self) -> State {
        self.state
    }
}

fn worst<const N: usize>(states: [(bool, State); N]) -> State {
    states.into_iter().filter_map(|(applies, state)| applies.then_some(state)).max().unwrap_or(State::Active)
}

/// The state that the best of its grants gives one of the person's own agents. One that is revoked is as none.
pub(crate) fn state_of_grants<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> State {
    conditions.into_iter().map(Condition::state).filter(|&state| state < State::Revoked).min().unwrap_or(State::Created)
}

/// The state that a key's own switches give it, with its grants if it is one of the person's own agents.
pub(crate) async fn state_of_key(io: &Io, principal: PublicKey, agent: PublicKey) -> Result<State, Fault> {
    let switched = Switches::load(io, principal, agent).await?.state(&Head::load(io, principal).await?, io.now());
    if Agent::find(io, principal, agent).await?.is_none() {
        return Ok(switched);
    }
    let mut conditions = Vec::new();
    for table in [ISSUED, PASSED] {
        for token in records::tokens(io, table, principal, agent).await? {
            conditions.push(Condition::load(io, &token.parse()?).await?);
        }
    }
    Ok(switched.max(state_of_grants(&conditions)))
}

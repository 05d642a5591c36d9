//! Which agents a stop cannot reach: those that keep their grants in another store, and need no standing from here.

use parley_protocol_core::{Grant, PublicKey, Standing, terms};
use serde::{Deserialize, Serialize};

use crate::authority::records::serves_row;
use crate::authority::{AgentStatus, Control, State, Status};
use crate::link::Link;
use crate::store::MAX_NUMBER;
use crate::{Fault, Io, wallet};

/// That an agent can go on, whatever is recorded here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutOfReach {
    /// When the last grant that it can go on under ends. `None` is never.
    pub until: Option<i64>,
    /// The state that it has on this store, and would have everywhere if it could be reached.
    pub recorded: State,
}

/// The authorities to which the stops of one store are sent.
pub(crate) struct Reach(Vec<PublicKey>);

impl Reach {
    pub(crate) async fn load(io: &Io, own: PublicKey) -> Result<Self, Fault> {
        Ok(Self([own].into_iter().chain(Link::current(io).await?.map(|link| link.authority)).collect()))
    }

    /// Takes from an agent's state the stops that cannot reach it. `loose_until` is the end of its replaced grants.
    pub(crate) async fn correct(
        &self,
        io: &Io,
        principal: PublicKey,
        agent: &mut AgentStatus,
        grants: &[Grant],
        loose_until: Option<i64>,
    ) -> Result<(), Fault> {
        let is_free = |grant: &&Grant| terms::checked_by(grant).iter().all(|authority| !self.0.contains(authority));
        let free: Vec<_> = grants.iter().filter(is_free).filter(|grant| !terms::has_ended(grant, io.now())).collect();
        let mut loose_until = loose_until.filter(|&until| io.now() < until);
        if free.is_empty() && loose_until.is_none() || wallet::is_kept_here(io, agent.agent).await? {
            return Ok(());
        }
        // An agent that has come here with a grant has imported it, which replaced the older ones.
        if loose_until.is_some() && io.get([&serves_row(agent.agent, principal)]).await? != [None] {
            loose_until = None;
        }
        let ends = free.iter().map(|grant| terms::ends(grant).unwrap_or(MAX_NUMBER));
        let Some(until) = ends.chain(loose_until).max() else { return Ok(()) };
        agent.out_of_reach =
            Some(OutOfReach { until: Some(until).filter(|&it| it < MAX_NUMBER), recorded: agent.state });
        let is_usable = |grant: &&Grant| terms::flaw(grant, &Standing::new(principal), io.now()).is_none();
        if agent.state != State::Unverified {
            agent.state = if loose_until.is_some() || free.iter().any(is_usable) { State::Active } else { State::Idle };
        }
        Ok(())
    }
}

impl AgentStatus {
    /// Its state on this store, whether or not the stops reach it elsewhere.
    pub fn recorded_state(&self) -> State {
        self.out_of_reach.map_or(self.state, |far| far.recorded)
    }
}

impl Status {
    /// The agents that a stop is meant for and cannot reach. `grants` are the control's.
    pub fn missed_by(&self, stop: &Control, grants: &[Grant]) -> Vec<&AgentStatus> {
        let is_named = |agent: &AgentStatus| match stop {
            Control::RevokeGrant {} => agent.grants.iter().any(|own| grants.iter().any(|it| it.chain_id() == own.id)),
            _ => stop.agent().is_none_or(|named| named == agent.agent),
        };
        // In the order of the tree, an agent is followed by all that are below it.
        let mut missed = Vec::new();
        let mut named_at = None;
        for agent in &self.agents {
            named_at = named_at.filter(|&depth| depth < agent.depth).or(is_named(agent).then_some(agent.depth));
            missed.extend(named_at.and(agent.out_of_reach).map(|_| agent));
        }
        missed
    }
}

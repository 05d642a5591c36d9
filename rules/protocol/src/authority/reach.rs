//! Which agents a stop cannot reach: those that keep their grants in another store, and need no standing from here.

use parley_protocol_core::{Grant, PublicKey, Standing, terms};
use serde::{Deserialize, Serialize};

use crate::authority::State;
use crate::authority::records::serves_row;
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

    /// If no stop reaches `agent`, the state that it really has, and why.
    /// `loose_until` is the end of its replaced grants.
    pub(crate) async fn missed(
        &self,
        io: &Io,
        principal: PublicKey,
        agent: PublicKey,
        recorded: State,
        grants: &[Grant],
        loose_until: Option<i64>,
    ) -> Result<Option<(State, OutOfReach)>, Fault> {
        let is_free = |grant: &&Grant| terms::checked_by(grant).iter().all(|authority| !self.0.contains(authority));
        let free: Vec<_> = grants.iter().filter(is_free).filter(|grant| !terms::has_ended(grant, io.now())).collect();
        let mut loose_until = loose_until.filter(|&until| io.now() < until);
        if free.is_empty() && loose_until.is_none() || wallet::is_kept_here(io, agent).await? {
            return Ok(None);
        }
        // An agent that has come here with a grant has imported it, which replaced the older ones.
        if loose_until.is_some() && io.get([&serves_row(agent, principal)]).await? != [None] {
            loose_until = None;
        }
        let ends = free.iter().map(|grant| terms::ends(grant).unwrap_or(MAX_NUMBER));
        let Some(until) = ends.chain(loose_until).max() else { return Ok(None) };
        let is_usable = |grant: &&Grant| terms::flaw(grant, &Standing::new(principal), io.now()).is_none();
        let state = match recorded {
            State::Unverified => recorded,
            _ if loose_until.is_some() || free.iter().any(is_usable) => State::Active,
            _ => State::Idle,
        };
        Ok(Some((state, OutOfReach { until: Some(until).filter(|&it| it < MAX_NUMBER), recorded })))
    }
}

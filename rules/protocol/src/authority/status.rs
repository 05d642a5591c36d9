//! What a person sees of their agents.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::{Allowance, Class, Grant, PublicKey, terms};
use serde::{Deserialize, Serialize};

use crate::authority::counters::Ledgers;
use crate::authority::leeway::Leeway;
use crate::authority::reach::{OutOfReach, Reach};
use crate::authority::records::{self, AGENT, Agent, Approver, ISSUED, PASSED, Person, primary_row};
use crate::authority::state::{Condition, Switches, state_of_grants};
use crate::authority::{Authority, Control, Identity, RecordQuery, Spent, State};
use crate::ledger::standing::{Head, is_revoked};
use crate::store::{Read, decode, encode};
use crate::{Fault, Io};

/// A page ends after this many agents, or once it is about this long.
const PAGE_AGENTS: u32 = 100;
const PAGE_BYTES: usize = 256 << 10;

/// A person's records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// Whose word this is.
    pub authority: PublicKey,
    /// The person.
    pub principal: PublicKey,
    /// The keys that they had before, the oldest first. Each has a log of its own.
    pub former_keys: Vec<PublicKey>,
    /// How well they are known.
    pub identity: Identity,
    /// Whether purchases are on.
    pub payments: bool,
    /// The services that no agent may use.
    pub disconnected: Vec<String>,
    /// The paired devices that may act.
    pub approvers: Vec<Approver>,
    /// The person's own agents, then one item for each delegation. Its client sorts them as a tree.
    pub agents: Vec<AgentStatus>,
    /// The `after` of the next page, if there may be one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// One of the person's own agents, or one delegation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentStatus {
    /// Its key.
    pub agent: PublicKey,
    /// What the person calls it.
    pub name: Option<String>,
    /// Whether it is the person's one primary agent.
    pub primary: bool,
    /// Its state, which the agents above it pass down. A stop that cannot reach it is left out.
    pub state: State,
    /// That no stop here can reach it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_reach: Option<OutOfReach>,
    /// Whether this key itself is paused.
    pub paused: bool,
    /// Whether this key itself is restricted.
    pub restricted: bool,
    /// Whether this key itself is revoked.
    pub revoked: bool,
    /// How many agents are above it.
    pub depth: usize,
    /// The id of the grant from which its own was delegated.
    pub parent: Option<String>,
    /// Its grants.
    pub grants: Vec<GrantStatus>,
}

/// One grant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GrantStatus {
    /// The id of its last block.
    pub id: String,
    /// When it expires.
    pub expires: Option<i64>,
    /// Whether it, or anything above it, is revoked.
    pub revoked: bool,
    /// Whether it needs standing from an authority, so that a stop reaches every service.
    pub checked: bool,
    /// The permissions of its last block.
    pub permissions: Vec<Permission>,
    /// Those of each block above it, the person's first. An action needs one in every block that has any.
    #[serde(default)]
    pub inherited: Vec<Vec<Permission>>,
    /// The budgets of all its blocks.
    pub budgets: Vec<Budget>,
}

/// One permission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Permission {
    /// Its id.
    pub id: String,
    /// Whether it is revoked.
    pub revoked: bool,
    /// The classes of action that the holder can still carry out under it.
    #[serde(default)]
    pub allows: Vec<Class>,
    /// Those that it names in vain, because it or the rest of the chain is revoked, expired or narrower.
    #[serde(default)]
    pub lost: Vec<Class>,
}

/// One budget in its present window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Budget {
    /// What the grant allows.
    #[serde(flatten)]
    pub allowance: Allowance,
    /// The highest total in `ledgers`. Each holds to the maximum by itself, and several may count one action.
    /// A budget that is counted for `each` value is shown as a new value meets it, with nothing used.
    pub used: i64,
    /// What can still be spent of it without an approval. Other budgets, and lost permissions, may leave less than its rest.
    pub left: i64,
    /// The counter of the budget that leaves less, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limited_by: Option<String>,
    /// What a person calls it.
    #[serde(default)]
    pub title: String,
    /// Whether it is a budget of an agent above.
    #[serde(default)]
    pub inherited: bool,
    /// The total in each ledger of this store that has counted any.
    pub ledgers: BTreeMap<String, i64>,
}

impl Status {
    /// What this store has counted for the agent's budgets. An authority is told this with a [grant](crate::authority::Control::Grant).
    pub fn spent_by(&self, agent: PublicKey) -> Spent {
        let grants = self.agents.iter().filter(|it| it.agent == agent && it.depth == 0).flat_map(|it| &it.grants);
        let used = grants.flat_map(|grant| &grant.budgets).filter(|budget| budget.used > 0);
        used.map(|budget| (budget.allowance.counter.clone(), budget.used)).collect()
    }

    /// The agent and all that are below it.
    pub fn family(&self, agent: PublicKey) -> BTreeSet<PublicKey> {
        let mut tree = self.agents.iter().skip_while(|it| it.agent != agent);
        let depth = tree.next().map_or(0, |it| it.depth);
        tree.take_while(|it| it.depth > depth).map(|it| it.agent).chain([agent]).collect()
    }

    /// Puts each delegation below the grant that it came from, and the primary agent first. Those whose grant has been
    /// replaced are dead, and are left out.
    pub(crate) fn arrange(&mut self) {
        let names: BTreeMap<_, _> = self.agents.iter().filter_map(|it| Some((it.agent, it.name.clone()?))).collect();
        let mut below = BTreeMap::<Option<String>, Vec<AgentStatus>>::new();
        for mut agent in std::mem::take(&mut self.agents) {
            agent.name = names.get(&agent.agent).cloned();
            below.entry(agent.parent.clone()).or_default().push(agent);
        }
        let mut stack = below.remove(&None).unwrap_or_default();
        stack.sort_by_key(|agent| (agent.primary, agent.recorded_state() < State::Revoked));
        while let Some(agent) = stack.pop() {
            stack.extend(agent.grants.iter().filter_map(|grant| below.remove(&Some(grant.id.clone()))).flatten());
            self.agents.push(agent);
        }
        // Naming a sub-agent records it as an agent with no grant of its own.
        let delegated: BTreeSet<_> = self.agents.iter().filter(|it| it.depth > 0).map(|it| it.agent).collect();
        self.agents.retain(|it| it.primary || !it.grants.is_empty() || !delegated.contains(&it.agent));
    }
}

struct Survey<'a> {
    io: &'a Io,
    principal: PublicKey,
    head: Head,
    primary: Option<PublicKey>,
    ledgers: Ledgers,
    reach: Reach,
}

impl Authority {
    /// One page of a person's records, or with an `agent` only that one of their own agents.
    pub(crate) async fn status(
        &self,
        io: &Io,
        RecordQuery { principal, agent, after, .. }: RecordQuery,
    ) -> Result<Status, Fault> {
        let person = Person::require(io, principal).await?;
        let head = Head::load(io, principal).await?;
        let primary = io.load(&primary_row(principal)).await?;
        let mut approvers = Vec::new();
        for approver in Approver::all(io, principal).await? {
            approvers.extend(Approver::live(io, principal, approver.key).await?);
        }
        let ledgers = Ledgers::load(io).await?;
        let reach = Reach::load(io, self.id).await?;
        let survey = Survey { io, principal, head, primary, ledgers, reach };
        let (agents, next) = match agent {
            None => survey.page(after).await?,
            Some(agent) => match Agent::find(io, principal, agent).await? {
                Some(agent) => (vec![survey.own_agent(agent).await?], None),
                None => (Vec::new(), None),
            },
        };
        Ok(Status {
            authority: self.id,
            principal,
            identity: person.identity(io.now()),
            former_keys: person.former,
            payments: !survey.head.payments_disabled,
            disconnected: records::disconnected(io, principal).await?,
            approvers,
            agents,
            next,
        })
    }
}

impl Survey<'_> {
    /// The two tables' keys sort in this order, so one cursor serves both.
    async fn page(&self, after: Option<String>) -> Result<(Vec<AgentStatus>, Option<String>), Fault> {
        let mut agents = Vec::new();
        let mut bytes = 0;
        for table in [AGENT, PASSED] {
            let prefix = records::rows(table, self.principal, &[]);
            for row in self.io.read(Read::Range { prefix, after: after.clone(), limit: PAGE_AGENTS }).await? {
                let agent = match table {
                    AGENT => self.own_agent(decode(&row.value)?).await?,
                    _ => self.delegation(&row.value.parse()?).await?,
                };
                bytes += encode(&agent)?.len();
                agents.push(agent);
                if agents.len() == PAGE_AGENTS as usize || bytes > PAGE_BYTES {
                    return Ok((agents, Some(row.key)));
                }
            }
        }
        Ok((agents, None))
    }

    async fn own_agent(&self, Agent { key, name, loose_until, .. }: Agent) -> Result<AgentStatus, Fault> {
        let tokens = records::tokens(self.io, ISSUED, self.principal, key).await?;
        let grants = tokens.iter().map(|token| token.parse()).collect::<Result<Vec<Grant>, _>>()?;
        let mut statuses = Vec::new();
        let mut conditions = Vec::new();
        for grant in &grants {
            let (status, condition) = self.grant(grant).await?;
            statuses.push(status);
            conditions.push(condition);
        }
        let mut agent = self.agent(key, statuses, state_of_grants(&conditions)).await?;
        self.correct(&mut agent, &grants, loose_until).await?;
        Ok(AgentStatus { name, primary: self.primary == Some(key), ..agent })
    }

    /// Takes from an agent's state the stops that cannot reach it.
    async fn correct(&self, agent: &mut AgentStatus, grants: &[Grant], loose_until: Option<i64>) -> Result<(), Fault> {
        let missed = self.reach.missed(self.io, self.principal, agent.agent, agent.state, grants, loose_until).await?;
        if let Some((state, far)) = missed {
            agent.state = state;
            agent.out_of_reach = Some(far);
        }
        Ok(())
    }

    async fn delegation(&self, grant: &Grant) -> Result<AgentStatus, Fault> {
        let (status, condition) = self.grant(grant).await?;
        let mut agent = self.agent(grant.holder(), vec![status], condition.state()).await?;
        self.correct(&mut agent, std::slice::from_ref(grant), None).await?;
        let parent = grant.blocks().nth_back(1).map(|block| block.id().into());
        Ok(AgentStatus { depth: grant.blocks().count() - 1, parent, ..agent })
    }

    async fn agent(&self, agent: PublicKey, grants: Vec<GrantStatus>, granted: State) -> Result<AgentStatus, Fault> {
        let own = Switches::load(self.io, self.principal, agent).await?;
        Ok(AgentStatus {
            agent,
            name: None,
            primary: false,
            state: own.state(&self.head, self.io.now()).max(granted),
            out_of_reach: None,
            paused: own.paused,
            restricted: own.restricted,
            revoked: own.revoked,
            depth: 0,
            parent: None,
            grants,
        })
    }

    async fn grant(&self, grant: &Grant) -> Result<(GrantStatus, Condition), Fault> {
        let condition = Condition::load(self.io, grant).await?;
        let standing = &condition.standing;
        let now = self.io.now();
        let above: Vec<_> = grant.blocks().take(grant.blocks().count() - 1).collect();
        let inherited: Vec<_> = above.iter().flat_map(|block| terms::budgets(grant, block, now)).collect();
        let mut budgets = Vec::new();
        for allowance in grant.allowances(now) {
            let ledgers = self.ledgers.totals(self.io, &allowance.counter).await?;
            let used = ledgers.values().copied().max().unwrap_or(0);
            budgets.push(Budget {
                left: (allowance.max - used).max(0),
                limited_by: None,
                title: allowance.name.as_deref().map_or("spend", terms::meter_title).into(),
                inherited: inherited.iter().any(|it| it.allowance.counter == allowance.counter),
                allowance,
                used,
                ledgers,
            });
        }
        let leeway = Leeway::of(grant, standing, now);
        leeway.cap(&mut budgets);
        let status = GrantStatus {
            id: grant.chain_id().into(),
            expires: terms::ends(grant),
            revoked: is_revoked(grant, standing),
            checked: !terms::checked_by(grant).is_empty(),
            permissions: grant.blocks().next_back().map(|block| leeway.permissions(block)).unwrap_or_default(),
            inherited: above.iter().map(|block| leeway.permissions(block)).collect(),
            budgets,
        };
        Ok((status, condition))
    }
}

impl AgentStatus {
    /// Its state on this store, whether or not the stops reach it elsewhere.
    pub fn recorded_state(&self) -> State {
        self.out_of_reach.map_or(self.state, |far| far.recorded)
    }
}

impl Status {
    /// Whether these records show a stop, of those that a paired device can make, to be in place.
    pub fn has_stop(&self, stop: &Control) -> bool {
        let mut named = self.agents.iter().filter(|it| Some(it.agent) == stop.agent()).peekable();
        match stop {
            Control::Payments { enabled: false } => !self.payments,
            Control::Disconnect { service } => self.disconnected.contains(service),
            Control::Pause { .. } => named.any(|agent| agent.paused),
            Control::Restrict { .. } => named.any(|agent| agent.restricted),
            Control::Revoke { agent, .. } if named.peek().is_none() => self.approvers.iter().all(|it| it.key != *agent),
            Control::Revoke { .. } => named.any(|agent| agent.revoked),
            Control::RevokePermission { permission, .. } => {
                let all = named.flat_map(|agent| &agent.grants).flat_map(|grant| &grant.permissions);
                all.filter(|it| it.id == *permission).all(|it| it.revoked)
            }
            _ => false,
        }
    }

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

//! Administering an application's own users, in its own process.

use std::sync::Arc;

use parley_protocol_host::{Clock, Connections, Guarding};
use parley_protocol_machines::admin::{self, UserConfig};
pub use parley_protocol_machines::admin::{
    Always, Budget, Changes, Lasting, Log, LogEntry, LogFilter, Offer, Request, Status,
};
pub use parley_protocol_machines::authority::State;
pub use parley_protocol_machines::ledger::{AuditEntry, Doubt};
use parley_protocol_machines::{self as machines, GuardConfig};

use crate::policy::Source;
use crate::{Fault, Grant, Guard, Money, Result, SecretKey, Store};

/// Does for each of an application's users what a person does with the program. It needs no home.
///
/// ```
/// use parley_protocol::{Admin, Deed, Effect, Money, Plan, Store, policy::Source, random};
///
/// # #[tokio::main] async fn main() -> Result<(), parley_protocol::Failure> {
/// let ana = Admin::new(random::key(), Store::memory())?.user("ana")?;
/// ana.grant(&Source::new("purchase.per_action = '50 USD'")).await?;
///
/// let plan = Plan::new("Refund order 7").effect(Effect::charge("till")).cost(Money::new(8000, "USD"));
/// let refund = Deed::act("shop", "refund", plan);
/// assert!(ana.guard().run(refund.clone(), || async { Ok(()) }).await.is_err());
///
/// ana.approve(&ana.requests().await?[0].id, None).await?;
/// ana.guard().run(refund, || async { Ok(()) }).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Admin {
    key: SecretKey,
    timeout: Option<u32>,
    /// It guards nobody. The users' guards share what it reaches.
    shared: Guarding,
}

/// One user, and one agent of theirs. Nothing here reaches another user's records.
#[derive(Clone, Debug)]
pub struct User {
    rules: Arc<admin::User>,
    guard: Guard,
}

impl Admin {
    /// Every user's keys follow from `key`, so keep it secret, and keep it for as long as the store.
    pub fn new(key: SecretKey, store: Store) -> Result<Self> {
        let shared = Guarding::new(machines::Guard::new(GuardConfig::default())?, store, Connections::new());
        Ok(Self { key, timeout: None, shared })
    }

    /// Sets how many seconds an action may take, if not an hour.
    #[must_use]
    pub fn timeout(self, seconds: u32) -> Self {
        Self { timeout: Some(seconds), ..self }
    }

    /// For tests: asks `now` for the time, in unix seconds.
    #[must_use]
    pub fn clock(self, now: impl Fn() -> i64 + Send + Sync + 'static) -> Self {
        Self { shared: self.shared.clock(Clock::new(now)), ..self }
    }

    /// The user whom the application calls `id`. This reads nothing, so call it for each request.
    pub fn user(&self, id: impl Into<String>) -> Result<User> {
        self.open(id.into(), None)
    }

    /// The same user with another agent, which has a grant, budgets and a pause of its own.
    pub fn user_with_agent(&self, id: impl Into<String>, agent: impl Into<String>) -> Result<User> {
        self.open(id.into(), Some(agent.into()))
    }

    /// [Closes](Guard::close) all its users' guards.
    pub async fn close(&self) {
        self.shared.close().await;
    }

    fn open(&self, user: String, agent: Option<String>) -> Result<User> {
        let rules = admin::User::new(UserConfig { key: self.key.clone(), user, agent, timeout: self.timeout })?;
        Ok(User { guard: Guard(self.shared.beside(rules.guard().clone())), rules: rules.into() })
    }
}

/// Runs the rule of this name, with these arguments.
macro_rules! run {
    ($user:ident . $rule:ident ( $($argument:expr),* )) => {
        $user.guard.0.drive(|io| async move { $user.rules.$rule(&io, $($argument),*).await }).await
    };
}

impl User {
    /// The guard of their agent.
    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// That agent's key, for a worker that should not hold the application's. Its guard needs only this and the store.
    pub fn agent_key(&self) -> &SecretKey {
        self.rules.agent_key()
    }

    /// Grants a policy, in place of the agent's present grant. What was spent stays spent.
    pub async fn grant(&self, policy: &Source) -> Result<Grant, Fault> {
        run!(self.grant(policy, false))
    }

    /// The same, with budgets that start again.
    pub async fn grant_fresh(&self, policy: &Source) -> Result<Grant, Fault> {
        run!(self.grant(policy, true))
    }

    /// Changes some limits of the present grant.
    pub async fn amend(&self, changes: Changes) -> Result<Grant, Fault> {
        run!(self.amend(changes))
    }

    /// Makes the present grant last so many seconds from now, or else 30 days.
    pub async fn renew(&self, seconds: Option<u32>) -> Result<Grant, Fault> {
        run!(self.renew(seconds))
    }

    /// Stops the agent until it is resumed.
    pub async fn pause(&self) -> Result<(), Fault> {
        run!(self.pause())
    }

    /// Lifts a pause.
    pub async fn resume(&self) -> Result<(), Fault> {
        run!(self.resume())
    }

    /// Ends the agent's grant. Only [`grant`](Self::grant) brings it back.
    pub async fn revoke(&self) -> Result<(), Fault> {
        run!(self.revoke())
    }

    /// What waits for them, the oldest first.
    pub async fn requests(&self) -> Result<Vec<Request>, Fault> {
        run!(self.requests())
    }

    /// Lets one call run once. `cost` is what they say that an undescribed action costs.
    pub async fn approve(&self, id: &str, cost: Option<Money>) -> Result<(), Fault> {
        run!(self.approve(id, cost))
    }

    /// Refuses a request. The model is told the `reason`.
    pub async fn refuse(&self, id: &str, reason: Option<&str>) -> Result<(), Fault> {
        run!(self.refuse(id, reason.map(Into::into)))
    }

    /// Approves a request, and its like from now on.
    pub async fn always(&self, id: &str, choices: Always) -> Result<Lasting, Fault> {
        run!(self.always(id, choices))
    }

    /// Their lasting approvals.
    pub async fn lasting(&self) -> Result<Vec<Lasting>, Fault> {
        run!(self.lasting())
    }

    /// Ends a lasting approval.
    pub async fn forget(&self, id: &str) -> Result<(), Fault> {
        run!(self.forget(id))
    }

    /// The agent's state and budgets.
    pub async fn status(&self) -> Result<Status, Fault> {
        run!(self.status())
    }

    /// A page of their log.
    pub async fn log(&self, filter: LogFilter) -> Result<Log, Fault> {
        run!(self.log(filter))
    }

    /// The actions of which nobody knows whether they happened.
    pub async fn doubts(&self) -> Result<Vec<Doubt>, Fault> {
        run!(self.doubts())
    }

    /// Ends a doubt. If the action did not happen, its charges are given back.
    pub async fn settle(&self, id: &str, happened: bool) -> Result<(), Fault> {
        run!(self.settle(id, happened))
    }
}

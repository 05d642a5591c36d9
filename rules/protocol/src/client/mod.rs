//! The client. It signs proofs, attaches grants and approvals, pins services and remembers hashes.

mod act;
mod commit;
mod exchange;
mod memory;
pub mod pins;
mod reply;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Action, Error, Proof, SecretKey, Verb};
use serde::Deserialize;

pub use act::{Act, Acted};
use exchange::Outgoing;
use memory::Origin;
pub use reply::{FaultError, Reply};

use crate::ledger::{AGENT_LEDGER, Caller, Judgement, Ledger, Reads, run_id};
use crate::notify::Patience;
use crate::proposal::with_args;
use crate::service::{auto_target, bound_target, no_params};
use crate::{Address, Agent, ErrorCode, Fault, Fix, Io, digest, names, wallet};

/// How a client is set up.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ClientConfig {
    /// The agent's key. Without one, the client can only read and plan, anonymously.
    pub key: Option<SecretKey>,
    /// Its grants and statements. If there is no grant among them, it uses the wallet in its store.
    #[serde(default)]
    pub grants: Vec<String>,
    /// What it calls itself in `HELLO`.
    pub name: Option<String>,
    /// Whether it also judges every request itself, and counts in the agent's own ledger. Then a total holds across all
    /// services, and a stop in this store reaches them all. Unless told, it does if it is a home's agent or uses a wallet.
    pub guarded: Option<bool>,
    /// Whether its key is that of an agent of the home.
    #[serde(default)]
    pub at_home: bool,
    /// How many seconds it waits for a reply, if not 120.
    pub timeout: Option<u32>,
    /// That it acts for a model. It then notes its reads for [`Client::log_reads`], and its requests for approval for
    /// [`Client::act`].
    #[serde(skip)]
    pub is_bridge: bool,
    /// The id of the service at [`Address::Hosted`]. Its operator has chosen it, so it needs no pin.
    #[serde(skip)]
    pub hosted: Option<String>,
}

/// What an agent asks of a service.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "verb", rename_all = "UPPERCASE", deny_unknown_fields)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum ClientRequest {
    /// What can it do?
    Hello {},
    /// Read something.
    Ask {
        capability: String,
        #[serde(default = "no_params")]
        params: Value,
    },
    /// Plan something, and with `auto`, do it if a grant allows that outright and it can be undone.
    Intent {
        capability: String,
        #[serde(default = "no_params")]
        params: Value,
        goal: Option<String>,
        #[serde(default)]
        auto: bool,
    },
    /// Carry out a proposal. `hash` is only needed for one that this client has not seen. If it needs approval, `wait`
    /// that many seconds for the person.
    Commit {
        proposal: String,
        hash: Option<String>,
        #[serde(default)]
        wait: u32,
    },
    /// Reverse a commit.
    Undo { receipt: String },
    /// Read more of a reply that was cut.
    Expand { handle: String },
}

/// One agent's client, for any number of services. All that it remembers is in its store.
#[derive(Debug)]
pub struct Client {
    agent: Option<Agent>,
    name: String,
    ledger: Option<Ledger>,
    /// Whether it was told to be guarded. It then sends nothing that it cannot judge, even what costs nothing.
    is_strict: bool,
    timeout: u32,
    is_bridge: bool,
    hosted: Option<String>,
    reads: Reads,
}

/// A service whose id is pinned to its address.
struct Peer {
    id: String,
    address: Address,
}

impl Client {
    /// Checks the grants.
    pub fn new(config: ClientConfig) -> Result<Self, Error> {
        let is_strict = config.guarded == Some(true);
        if config.key.is_none() && (is_strict || !config.grants.is_empty()) {
            return Err(Error::new("is required in order to use a grant").at("key"));
        }
        let agent = config.key.map(|key| Agent::new(key, &config.grants)).transpose()?;
        let by_default = agent.as_ref().is_some_and(|agent| config.at_home || agent.uses_wallet());
        Ok(Self {
            agent,
            name: config.name.unwrap_or_else(|| "parley".into()),
            ledger: config.guarded.unwrap_or(by_default).then(|| Ledger::new(AGENT_LEDGER)),
            is_strict,
            timeout: config.timeout.unwrap_or(120),
            is_bridge: config.is_bridge,
            hosted: config.hosted,
            reads: Reads::default(),
        })
    }

    /// Sends one request to `service`, which is a URL or the id of a service that has been met.
    ///
    /// A URL can name a program to run, so never pass on one that a model or a remote document chose.
    pub async fn request(&self, io: &Io, service: &str, asked: &ClientRequest, budget: Option<u32>) -> Reply {
        wallet::afresh(|| self.reach(io, service, asked, budget)).await.unwrap_or_else(Reply::from)
    }

    /// If `reply` waits for the person, waits too, and says whether they have answered.
    pub async fn hold(&self, io: &Io, reply: &Reply, patience: Patience) -> bool {
        let (Some(agent), Some(fault), Some(pending)) = (&self.agent, reply.fault(), &reply.approval) else {
            return false;
        };
        patience.hold(io, agent.key(), &fault, pending).await
    }

    /// Writes the reads that have been noted, unless another task is about to. Run it off a request's path.
    pub async fn log_reads(&self, io: &Io) {
        self.reads.write(io).await;
    }

    /// For each action at `service`, whether some permission covers it, whatever that permission's limits say.
    pub async fn covers(&self, io: &Io, service: &str, actions: &[Action]) -> Result<Vec<bool>, Fault> {
        wallet::afresh(|| async {
            match (&self.ledger, self.caller(io, service).await?) {
                (Some(ledger), Some(caller)) => ledger.covers(io, &caller, actions).await,
                _ => Ok(vec![true; actions.len()]),
            }
        })
        .await
    }

    /// It changes with the agent's wallet, after which [`covers`](Self::covers) is worth asking again. It asks no authority.
    pub async fn wallet_digest(&self, io: &Io) -> Result<String, Fault> {
        let Some(agent) = &self.agent else { return Ok(String::new()) };
        let held = wallet::list(io, agent.public_key()).await?;
        Ok(digest(&held.into_iter().map(|held| held.token).collect::<Vec<_>>().join(" ")))
    }

    /// Judges reading more of a capability's reply, when the rest is on this side.
    pub async fn allow_expand(&self, io: &Io, service: &str, capability: &str, handle: &str) -> Result<(), Fault> {
        wallet::afresh(|| async {
            let Some(caller) = self.caller(io, service).await? else { return Ok(()) };
            self.precheck(io, &caller, &Action::new(service, Verb::Expand, capability).target(handle)).await.map(drop)
        })
        .await
    }

    async fn reach(&self, io: &Io, service: &str, asked: &ClientRequest, budget: Option<u32>) -> Result<Reply, Fault> {
        if self.hosted.as_deref() == Some(service) {
            return self.send(io, &Peer { id: service.into(), address: Address::Hosted }, asked, budget).await;
        }
        let pin = pins::find(io, service).await?;
        let address: Address = match &pin {
            Some(pin) => pin.url.parse()?,
            None if Address::is_url(service) => service.parse()?,
            None => return Err(pins::unknown(service)),
        };
        let greet = async |address, budget| match self.hello(io, address, budget).await? {
            (present, _) if !Address::is_url(service) && present.id != service => {
                Err(pins::displaced(service, &present.id))
            }
            greeted => Ok(greeted),
        };
        let Some(pin) = pin.filter(|_| *asked != ClientRequest::Hello {}) else {
            let is_hello = *asked == ClientRequest::Hello {};
            let (peer, brief) = greet(address, budget.filter(|_| is_hello)).await?;
            return if is_hello { Ok(brief) } else { self.send(io, &peer, asked, budget).await };
        };
        let peer = Peer { id: pin.id, address };
        let reply = self.send(io, &peer, asked, budget).await?;
        // Another service may have taken over this URL, and then our proof named the wrong one.
        if reply.fault().is_some_and(|fault| fault.code == ErrorCode::Unauthorized) {
            let (present, _) = greet(peer.address, None).await?;
            if present.id != peer.id {
                return self.send(io, &present, asked, budget).await;
            }
            if let Some(fault) = reply.fault().filter(|_| present.address.is_exposed()) {
                let fix =
                    "if the service cannot check a proof that covers parameters, reach it by parleys:// or https://";
                return Ok(fault.fix(Fix::new(fix)).into());
            }
        }
        Ok(reply)
    }

    async fn hello(&self, io: &Io, address: Address, budget: Option<u32>) -> Result<(Peer, Reply), Fault> {
        let mut request = Outgoing::new(io, "HELLO", budget);
        if let Some(agent) = &self.agent {
            request = request
                .with("agent", Object::new().with("name", &*self.name).with("key", agent.public_key().to_string()));
        }
        let brief = self.exchange(io, &address, request, None).await.reply;
        let about = |field| brief.frame.get("service")?.get(field)?.as_str().filter(|_| brief.kind() == "BRIEF");
        let (Some(id), Some(name)) = (about("id"), about("name")) else {
            return Err(brief
                .fault()
                .unwrap_or_else(|| ErrorCode::Internal.because("the service did not answer HELLO with a BRIEF")));
        };
        if address != Address::Hosted {
            pins::meet(io, &address, id, name).await?;
        }
        if self.agent.is_some() {
            // A store that is too full to note them must not keep the agent from reading.
            let _ = names::note(io, id, &brief.each("capabilities", "name")).await;
        }
        Ok((Peer { id: id.into(), address }, brief))
    }

    async fn send(&self, io: &Io, peer: &Peer, asked: &ClientRequest, budget: Option<u32>) -> Result<Reply, Fault> {
        let new = |verb: Verb| Outgoing::new(io, verb.as_str(), budget);
        let (mut request, mut action, origin) = match asked {
            ClientRequest::Hello {} => return Ok(self.hello(io, peer.address.clone(), budget).await?.1),
            ClientRequest::Commit { proposal, hash, wait } => {
                return self.commit(io, peer, proposal, hash.as_deref(), *wait, budget).await;
            }
            ClientRequest::Ask { capability, params } => (
                new(Verb::Ask).with("capability", &**capability).with("params", params.clone()),
                with_args(Action::ask(&peer.id, capability), params),
                Origin { capability: capability.clone(), ..Origin::default() },
            ),
            ClientRequest::Intent { capability, params, goal, auto } => {
                let mut request = new(Verb::Intent).with("capability", &**capability).with("params", params.clone());
                let mut action = with_args(Action::new(&peer.id, Verb::Intent, capability), params);
                if let Some(goal) = goal {
                    request = request.with("goal", &**goal);
                }
                // A guarded client must reserve before anything is committed, so it commits by itself.
                if *auto && self.ledger.is_none() {
                    action = action.target(auto_target(capability, &request.id));
                    request = request.with("auto", true);
                }
                (
                    request,
                    action,
                    Origin { capability: capability.clone(), intended: Some(params.clone()), committed: None },
                )
            }
            ClientRequest::Undo { receipt } => {
                let origin: Origin = io.load(&self.memory_key("receipt", &peer.id, receipt)).await?.unwrap_or_default();
                (
                    new(Verb::Undo).with("receipt", &**receipt),
                    Action::new(&peer.id, Verb::Undo, &origin.capability).target(receipt),
                    origin,
                )
            }
            ClientRequest::Expand { handle } => {
                let origin: Origin = io.load(&self.memory_key("cut", &peer.id, handle)).await?.unwrap_or_default();
                (
                    new(Verb::Expand).with("handle", &**handle),
                    Action::new(&peer.id, Verb::Expand, &origin.capability).target(handle),
                    origin,
                )
            }
        };
        if let Some(params) = request.fields.get("params").filter(|_| self.agent.is_some() && peer.address.is_exposed())
        {
            let goal = request.fields.get("goal").and_then(Value::as_str);
            action.target = Some(bound_target(action.target.as_ref().unwrap_or(&action.capability), params, goal));
            request = request.with("bound", true);
        }
        let caller = self.caller(io, &peer.id).await?;
        let allowed = match &caller {
            Some(caller) => self.precheck(io, caller, &action).await?,
            None => None,
        };
        let reply =
            self.exchange(io, &peer.address, self.sign(io, request, &action, caller.as_ref())?, None).await.reply;
        if let Some(caller) = &caller {
            caller.require_current(io, |_| reply.is_forbidden()).await?;
        }
        if let Some((ledger, allowed)) = self.ledger.as_ref().zip(allowed)
            && self.is_bridge
            && action.verb == Verb::Ask
            && (reply.is_declined() || !reply.fault().is_some_and(|fault| is_turned_away(fault.code)))
        {
            self.reads.note(ledger, &allowed, io.now())?;
        }
        if let (Some(ledger), Some(hash), Some(_)) = (&self.ledger, &origin.committed, reply.receipt())
            && action.verb == Verb::Undo
        {
            // The undo has happened, so failing to log it must not hide that.
            let _ = ledger.note_undo(io, &run_id(&peer.id, hash)).await;
        }
        match self.remember(io, peer, &origin, &reply).await {
            // What has been done must be reported, even if its handles cannot be noted.
            Err(fault) if reply.kind() != "RECEIPT" => return Err(fault),
            _ => {}
        }
        match (asked, reply.proposals().first()) {
            (ClientRequest::Intent { auto: true, .. }, Some(first)) if self.ledger.is_some() => {
                Ok(wallet::afresh(|| self.commit_at_once(io, peer, first, budget)).await?.unwrap_or(reply))
            }
            _ => Ok(reply),
        }
    }

    async fn caller(&self, io: &Io, service: &str) -> Result<Option<Caller>, Fault> {
        let Some(agent) = &self.agent else { return Ok(None) };
        agent.credentials(io, service, None).await.map(Some)
    }

    fn sign(
        &self,
        io: &Io,
        mut request: Outgoing,
        action: &Action,
        caller: Option<&Caller>,
    ) -> Result<Outgoing, Fault> {
        let (Some(agent), Some(caller)) = (&self.agent, caller) else { return Ok(request) };
        if caller.has_grant() {
            request = request.with("grants", caller.grants().map(String::from).collect::<Value>());
        }
        if !caller.statements().is_empty() {
            request = request.with("statements", caller.statements().to_vec());
        }
        Ok(request.with("proof", json::to_value(&Proof::for_action(agent.key(), action, io.now())?)?))
    }

    /// Judges a request other than a commit before it is sent. Only the service knows which resources it touches, so `res`
    /// is left to the service. The rest of a `BRIEF` belongs to no capability, and is open to all.
    async fn precheck(&self, io: &Io, caller: &Caller, action: &Action) -> Result<Option<Judgement>, Fault> {
        names::require_no_near_deny(io, caller, action).await?;
        let Some(ledger) = self.ledger.as_ref().filter(|_| self.is_strict || caller.has_grant()) else {
            return Ok(None);
        };
        match (action.verb, action.capability.is_empty()) {
            (Verb::Expand, true) => Ok(None),
            (Verb::Undo, true) if self.is_strict => {
                Err(ErrorCode::NotFound.because("this agent was not given that receipt"))
            }
            _ => Ok(Some(ledger.require(io, caller, action.clone().resources([""; 0])).await?.0)),
        }
    }
}

/// Whether a service that answers so has read nothing.
fn is_turned_away(code: ErrorCode) -> bool {
    use ErrorCode::{Forbidden, InvalidParams, Unauthorized, UnknownCapability};
    matches!(code, Forbidden | Unauthorized | UnknownCapability | InvalidParams)
}

//! An authority, three shops and an agent, each with a store of its own, and a host that the tests hold in their hands.

use std::cell::{Cell, RefCell};

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Action, Caveat, Grant, Money, PublicKey, Risk, SecretKey};
use parley_protocol_machines::authority::{Authority, AuthorityClient, Control, Outcome, Status};
use parley_protocol_machines::ledger::Credentials;
use parley_protocol_machines::link::{Link, envelope};
use parley_protocol_machines::store::Memory;
use parley_protocol_machines::*;

use crate::rows;

pub(crate) const START: i64 = 1_790_000_000;
pub(crate) const PERSON: u8 = 1;
pub(crate) const AGENT: u8 = 2;
pub(crate) const HELPER: u8 = 3;
pub(crate) const PHONE: u8 = 6;
pub(crate) const STRANGER: u8 = 7;
pub(crate) const SPARE: u8 = 8;
pub(crate) const AUTHORITY: u8 = 9;

/// The stores, by index. The shops' are 0 to 2.
pub(crate) const AT_AUTHORITY: usize = 3;
pub(crate) const HOME: usize = 4;

macro_rules! js {
    ($($json:tt)+) => { parley_protocol_core::json::parse(&serde_json::json!($($json)+).to_string()).unwrap() };
}
pub(crate) use js;

pub(crate) fn key(who: u8) -> SecretKey {
    SecretKey::from_seed([who; 32])
}

pub(crate) fn id(who: u8) -> PublicKey {
    key(who).public_key()
}

pub(crate) fn caveats(list: Value) -> Vec<Caveat> {
    list.as_array().unwrap().iter().map(|caveat| caveat.clone().try_into().unwrap()).collect()
}

pub(crate) fn issue(from: u8, to: u8, list: Value) -> Grant {
    Grant::issue(&key(from), id(to), caveats(list), START, &fastrand::u64(..).to_string()).unwrap()
}

pub(crate) fn delegate(parent: &Grant, from: u8, to: u8) -> Grant {
    parent.delegate(&key(from), id(to), [], START).unwrap()
}

/// It may write, and buy for 100 USD a month.
pub(crate) fn policy() -> Value {
    let meter = serde_json::json!({"meter": {"name": "shopping", "unit": "USD", "max": 10000, "every": "month"}});
    js!([{"permit": [{"id": "write", "class": ["read", "write"]}, {"id": "buy", "class": ["purchase"], "limits": [meter]}]}])
}

/// The same, tied to the authority.
pub(crate) fn tied() -> Value {
    let ties = [Caveat::checked(id(AUTHORITY), 60), Caveat::cleared(id(AUTHORITY))].map(Value::from);
    policy().as_array().unwrap().iter().cloned().chain(ties).collect()
}

pub(crate) fn code<T>(result: Result<T, Fault>) -> &'static str {
    result.err().map_or("ok", |fault| fault.code.as_str())
}

pub(crate) struct World {
    pub(crate) authority: Authority,
    pub(crate) stores: [RefCell<Memory>; 5],
    shops: [Service; 3],
    millis: Cell<i64>,
    seeds: Cell<u64>,
    pub(crate) is_down: Cell<bool>,
    /// The ops that have reached the authority over the link.
    pub(crate) calls: RefCell<Vec<String>>,
    /// How many commit handlers have run.
    pub(crate) effects: Cell<usize>,
}

impl World {
    /// The person is vouched for, and the agent's home is linked.
    pub(crate) fn new() -> Self {
        let shop = |n: usize| {
            let order = serde_json::json!({"name": "order", "kind": "intent", "params": {"cents": "int"}});
            let config =
                js!({"id": format!("shop{n}"), "name": "Shop", "trust": [id(PERSON)], "capabilities": [order]});
            Service::new(json::from_value(&config).unwrap()).unwrap()
        };
        let world = Self {
            authority: Authority::new(key(AUTHORITY)),
            stores: Default::default(),
            shops: std::array::from_fn(shop),
            millis: Cell::new(START * 1000),
            seeds: Cell::default(),
            is_down: Cell::default(),
            calls: RefCell::default(),
            effects: Cell::default(),
        };
        world.vouch(PERSON, true);
        world
            .run(HOME, |io| async move { Link::discover(&io, "http://authority", None).await?.save(&io).await })
            .unwrap();
        world
    }

    /// The same, with a primary agent that holds a grant with these caveats.
    pub(crate) fn with_agent(list: Value) -> (Self, Grant) {
        let world = Self::new();
        let grant = issue(PERSON, AGENT, list);
        world.control(PERSON, Control::Create { agent: id(AGENT), name: Some("Ana's".into()), primary: true }).unwrap();
        world.record(&grant).unwrap();
        world.call(AGENT, "introduce", js!({"grant": grant.token()})).unwrap();
        (world, grant)
    }

    /// As the first release left it. Its seeds are new ones, so that no stored id is drawn again.
    pub(crate) fn stored() -> Self {
        let files: [&[&str]; 5] = [&["linked-service"], &[], &[], &["authority"], &["linked-agent"]];
        Self {
            stores: files.map(|names| rows::load(names).into()),
            millis: Cell::new(rows::SOON_AFTER * 1000),
            seeds: Cell::new(1 << 32),
            calls: RefCell::default(),
            ..Self::new()
        }
    }

    pub(crate) fn now(&self) -> i64 {
        self.millis.get() / 1000
    }

    pub(crate) fn pass(&self, seconds: i64) {
        self.millis.set(self.millis.get() + seconds * 1000);
    }

    pub(crate) fn start<'a, T, F: Future<Output = T> + Send + 'a>(
        &'a self,
        store: usize,
        work: impl FnOnce(Io) -> F,
    ) -> Driver<'a, T> {
        self.seeds.set(self.seeds.get() + 1);
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&self.seeds.get().to_le_bytes());
        Driver { world: self, store, task: Task::new(seed, work), answer: Answer::Nothing, callee: None }
    }

    pub(crate) fn run<'a, T, F: Future<Output = T> + Send + 'a>(
        &'a self,
        store: usize,
        work: impl FnOnce(Io) -> F,
    ) -> T {
        self.start(store, work).finish()
    }

    pub(crate) fn vouch(&self, who: u8, vouched: bool) {
        let authority = &self.authority;
        self.run(AT_AUTHORITY, |io| async move { authority.vouch(&io, id(who), vouched).await }).unwrap();
    }

    /// A call as it arrives over HTTP, signed by `who`.
    pub(crate) fn call(&self, who: u8, op: &str, input: Value) -> Result<Value, Fault> {
        let authority = &self.authority;
        let call = envelope(id(AUTHORITY), op, &input, Some(&key(who)), self.now()).unwrap();
        self.run(AT_AUTHORITY, |io| async move { authority.handle(&io, op, &call.into()).await })
    }

    pub(crate) fn ordering(
        &self,
        who: u8,
        of: u8,
        control: Control,
        grants: &[&Grant],
    ) -> Driver<'_, Result<Outcome, Fault>> {
        let authority = &self.authority;
        let grants = grants.iter().copied().cloned().collect::<Vec<_>>();
        self.start(AT_AUTHORITY, move |io| async move {
            AuthorityClient::local(authority, id(of)).signing(&key(who)).control(&io, &control, &grants).await
        })
    }

    pub(crate) fn control(&self, who: u8, control: Control) -> Result<Outcome, Fault> {
        self.ordering(who, PERSON, control, &[]).finish()
    }

    /// Puts a grant in the place of its holder's others.
    pub(crate) fn record(&self, grant: &Grant) -> Result<Outcome, Fault> {
        self.ordering(PERSON, PERSON, Control::grant(), &[grant]).finish()
    }

    /// Pairs the phone, and gives the statement that says so.
    pub(crate) fn pair(&self) -> String {
        let statement =
            parley_protocol_core::Claim::Approver(id(PHONE)).sign(&key(PERSON), START, START + 86_400).unwrap();
        self.control(PERSON, Control::Pair { statement: statement.clone(), name: None }).unwrap();
        statement
    }

    pub(crate) fn status(&self, of: u8) -> Status {
        let authority_client = AuthorityClient::local(&self.authority, id(of));
        self.run(AT_AUTHORITY, |io| async move { authority_client.status(&io).await }).unwrap()
    }

    /// A commit behind a guard that shares the authority's store. It gives the decision's reason.
    pub(crate) fn acting(&self, grant: &Grant, cents: i64) -> Driver<'_, &'static str> {
        self.acting_on(grant, cents, Value::Null)
    }

    /// The same with the argument `order`.
    pub(crate) fn acting_on(&self, grant: &Grant, cents: i64, order: Value) -> Driver<'_, &'static str> {
        let guard = Guard::new(json::from_value(&js!({"trust": [grant.principal()]})).unwrap()).unwrap();
        let (shown, holder): (Credentials, _) =
            (json::from_value(&js!({"grants": [grant.token()]})).unwrap(), grant.holder());
        self.start(AT_AUTHORITY, move |io| async move {
            let action =
                Action::commit("shop0", "order", io.random_id("", 16), Risk::Low).cost(Money::new(cents, "USD"));
            let guarded = guard.reserve_for(&io, &shown, Some(holder), action.arg("order", order)).await;
            if let Some(ticket) = &guarded.ticket {
                guard.settle(&io, ticket, parley_protocol_machines::Outcome::Happened).await.unwrap();
            }
            guarded.report.map_or("error", |report| report.reason.as_str())
        })
    }

    pub(crate) fn act(&self, grant: &Grant, cents: i64) -> &'static str {
        self.acting(grant, cents).finish()
    }

    /// The agent's own client plans an order at a shop, and gives the proposal's id, or the reply if there is none.
    pub(crate) fn plan(&self, client: &Client, shop: usize, cents: i64) -> Result<String, Box<Reply>> {
        let planned = self
            .request(client, shop, js!({"verb": "INTENT", "capability": "order", "params": {"cents": cents}}))
            .finish();
        planned.proposals().first().map(|id| id.to_string()).ok_or_else(|| planned.clone().into())
    }

    pub(crate) fn committing<'a>(&'a self, client: &'a Client, shop: usize, proposal: &str) -> Driver<'a, Reply> {
        self.request(client, shop, js!({"verb": "COMMIT", "proposal": proposal}))
    }

    pub(crate) fn buy(&self, client: &Client, shop: usize, cents: i64) -> Reply {
        self.plan(client, shop, cents)
            .map_or_else(|reply| *reply, |proposal| self.committing(client, shop, &proposal).finish())
    }

    pub(crate) fn request<'a>(&'a self, client: &'a Client, shop: usize, asked: Value) -> Driver<'a, Reply> {
        let asked: ClientRequest = json::from_value(&asked).unwrap();
        self.start(HOME, move |io| async move {
            client.request(&io, &format!("parley://shop:{}", shop + 1), &asked, None).await
        })
    }

    fn send(&self, Exchange { address, id, frame }: Exchange) -> Option<Driver<'_, String>> {
        let authority = &self.authority;
        let shops = &self.shops;
        match address {
            Address::Tcp { port, .. } => {
                let shop = usize::from(port) - 1;
                Some(self.start(shop, move |io| async move { shops[shop].handle(&io, frame.as_bytes()).await }))
            }
            Address::Http { url } if !self.is_down.get() => {
                let op = url.strip_prefix("http://authority/v1/").unwrap().to_owned();
                self.calls.borrow_mut().push(op.clone());
                Some(self.start(AT_AUTHORITY, |io| async move {
                    let reply = match authority.handle(&io, &op, &json::parse(&frame).unwrap()).await {
                        Ok(value) => Object::new().with("ok", value),
                        Err(fault) => Object::new().with("error", json::to_value(&fault).unwrap()),
                    };
                    Value::from(reply.with("re", id)).to_compact()
                }))
            }
            _ => None,
        }
    }

    fn handle(&self, call: &Call) -> Value {
        if call.handler != Handler::Plan {
            self.effects.set(self.effects.get() + 1);
            return Value::Null;
        }
        let cost = serde_json::json!({"amount": call.params.get("cents").unwrap().as_integer(), "currency": "USD"});
        js!([{"summary": "Tea for ana@example.com", "cost": cost, "effects": [{"op": "charge", "target": "card"}]}])
    }
}

pub(crate) fn client(who: u8, grant: &Grant, guarded: bool) -> Client {
    let config = js!({"key": key(who).expose_seed(), "grants": [grant.token()], "guarded": guarded});
    Client::new(json::from_value(&config).unwrap()).unwrap()
}

/// One task, a step at a time. The steps of whoever it has called are among its own.
pub(crate) struct Driver<'a, T> {
    world: &'a World,
    store: usize,
    task: Task<'a, T>,
    answer: Answer,
    callee: Option<Box<Driver<'a, String>>>,
}

impl<T> Driver<'_, T> {
    pub(crate) fn step(&mut self) -> Option<T> {
        let world = self.world;
        let store = &self.world.stores[self.store];
        if let Some(callee) = &mut self.callee {
            self.answer = Answer::Frame(callee.step()?);
            self.callee = None;
        }
        let need = match self.task.resume(world.now(), self.answer.clone()) {
            Step::Done(result) => return Some(result),
            Step::Needs(need) => need,
        };
        self.answer = match need {
            Need::Read { read } => Answer::Rows(store.borrow().read(&read)),
            Need::Apply { batch } => Answer::Applied(store.borrow_mut().apply(&batch).unwrap()),
            Need::Call { call, .. } => Answer::Returned(world.handle(&call)),
            Need::Send { exchange, .. } => {
                self.callee = world.send(exchange).map(Box::new);
                Answer::Refused(ErrorCode::Unavailable.because("connection refused"))
            }
            Need::Wait { wait_ms } => {
                world.millis.set(world.millis.get() + i64::from(wait_ms));
                Answer::Nothing
            }
            Need::Emit { .. } => Answer::Nothing,
        };
        None
    }

    pub(crate) fn finish(mut self) -> T {
        (0..100_000).find_map(|_| self.step()).expect("the task should end")
    }
}

/// Runs tasks to their ends, a step of a random one at a time.
pub(crate) fn interleave<T>(seed: u64, mut tasks: Vec<Driver<'_, T>>) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut results = Vec::new();
    while !tasks.is_empty() {
        let index = random.usize(..tasks.len());
        if let Some(result) = tasks[index].step() {
            results.push(result);
            tasks.swap_remove(index);
        }
    }
    results
}

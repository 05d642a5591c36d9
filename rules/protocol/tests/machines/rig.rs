//! A shop, a person and their agents, with a host that the tests hold in their hands.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Caveat, Grant, Proof, SecretKey};
use parley_protocol_machines::ledger::standing::{Head, Switch};
use parley_protocol_machines::ledger::{AuditEntry, Ledger};
use parley_protocol_machines::store::{LogQuery, Memory, Read, decode};
use parley_protocol_machines::*;

use crate::rows;

pub(crate) const START: i64 = 1_790_000_000;
pub(crate) const SHOP: &str = "shop.example";
pub(crate) const URL: &str = "parley://shop.example";
pub(crate) const PERSON: u8 = 1;
pub(crate) const AGENT: u8 = 2;
pub(crate) const OTHER: u8 = 3;
pub(crate) const STRANGER: u8 = 4;
pub(crate) const SECOND_PERSON: u8 = 5;

macro_rules! js {
    ($($json:tt)+) => { parley_protocol_core::json::parse(&serde_json::json!($($json)+).to_string()).unwrap() };
}
pub(crate) use js;

pub(crate) fn key(who: u8) -> SecretKey {
    SecretKey::from_seed([who; 32])
}

fn caveats(list: Value) -> Vec<Caveat> {
    list.as_array().unwrap().iter().map(|caveat| caveat.clone().try_into().unwrap()).collect()
}

pub(crate) fn grant(from: u8, to: u8, list: Value) -> Grant {
    Grant::issue(&key(from), key(to).public_key(), caveats(list), START, "n").unwrap()
}

pub(crate) fn delegate(parent: &Grant, from: u8, to: u8, list: Value) -> Grant {
    parent.delegate(&key(from), key(to).public_key(), caveats(list), START).unwrap()
}

/// 40 USD an action and 100 USD in all.
pub(crate) fn usual() -> Grant {
    grant(PERSON, AGENT, js!([{"per": {"max": 4000, "currency": "USD"}}, {"spend": {"max": 10000, "currency": "USD"}}]))
}

/// The value at a dotted path.
pub(crate) fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, |inner, step| {
        let item = step.parse::<usize>().ok().and_then(|index| inner.as_array()?.get(index));
        item.or(inner.get(step)).unwrap_or_else(|| panic!("no {path} in {value}"))
    })
}

pub(crate) fn text<'a>(value: &'a Value, path: &str) -> &'a str {
    at(value, path).as_str().unwrap()
}

/// A reply's error code, or else its kind.
pub(crate) fn outcome(frame: &Value) -> &str {
    frame.get("code").unwrap_or(at(frame, "kind")).as_str().unwrap()
}

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Service,
    Agent,
}

type Tamper = Box<dyn Fn(String) -> Answer>;

pub(crate) struct World {
    pub(crate) service: Service,
    pub(crate) stores: [RefCell<Memory>; 2],
    millis: Cell<i64>,
    seeds: Cell<u64>,
    /// Every commit and undo handler that has been started.
    pub(crate) effects: RefCell<Vec<String>>,
    pub(crate) events: RefCell<Vec<String>>,
    pub(crate) last_sent: RefCell<String>,
    pub(crate) bytes_written: Cell<usize>,
    pub(crate) store_is_down: Cell<bool>,
    /// That the shop does not say what an order costs.
    pub(crate) is_undescribed: Cell<bool>,
    /// What the next handler with an effect does instead of returning.
    pub(crate) mishap: RefCell<Option<Vec<Answer>>>,
    /// What a client hears in place of each final reply.
    pub(crate) tamper: RefCell<Option<Tamper>>,
}

pub(crate) fn shop(id: &str) -> ServiceConfig {
    let trust = [PERSON, SECOND_PERSON].map(|who| key(who).public_key().to_string());
    json::from_value(&js!({"id": id, "name": "Shop", "trust": trust, "capabilities": [
        {"name": "shop.list", "kind": "ask", "params": {"count?": "int"}},
        {"name": "shop.read", "kind": "ask", "params": {"path?": "string"}, "resources": ["path"]},
        {"name": "shop.order", "kind": "intent", "undo": true, "params": {"cents": "int", "ways?": "int", "plan?": "any"}},
        {"name": "shop.tip", "kind": "intent", "params": {"cents": "int"}},
        {"name": "shop.check", "kind": "ask", "params": {
            "quantity": "int — how many", "size?": "small|large", "tags?": "string[]", "day?": "date", "at?": "datetime",
            "gift?": "bool", "to?": {"street": "string", "zip?": "string"}, "lines?": [{"sku": "string", "weight?": "number"}]
        }},
    ]}))
    .unwrap()
}

impl World {
    pub(crate) fn new() -> Self {
        Self::of(shop(SHOP))
    }

    pub(crate) fn of(config: ServiceConfig) -> Self {
        Self {
            service: Service::new(config).unwrap(),
            stores: Default::default(),
            millis: Cell::new(START * 1000),
            seeds: Cell::default(),
            effects: RefCell::default(),
            events: RefCell::default(),
            last_sent: RefCell::default(),
            bytes_written: Cell::default(),
            store_is_down: Cell::default(),
            is_undescribed: Cell::default(),
            mishap: RefCell::default(),
            tamper: RefCell::default(),
        }
    }

    /// As the first release left it. Its seeds are new ones, so that no stored id is drawn again.
    pub(crate) fn stored() -> Self {
        Self::stored_with("agent")
    }

    pub(crate) fn stored_with(agents: &str) -> Self {
        let stores = ["service", agents].map(|name| rows::load(&[name]).into());
        Self { stores, millis: Cell::new(rows::SOON_AFTER * 1000), seeds: Cell::new(1 << 32), ..Self::new() }
    }

    pub(crate) fn now(&self) -> i64 {
        self.millis.get() / 1000
    }

    pub(crate) fn pass(&self, seconds: i64) {
        self.millis.set(self.millis.get() + seconds * 1000);
    }

    /// Finishes `task`, for which the store comes back after `seconds`.
    pub(crate) fn with_the_store_down<T>(&self, seconds: i64, mut task: Driver<'_, T>) -> T {
        let back = self.now() + seconds;
        let step = |_| {
            self.store_is_down.set(self.now() < back);
            task.step()
        };
        let result = (0..10_000).find_map(step).expect("the task should end");
        self.store_is_down.set(false);
        result
    }

    pub(crate) fn ran(&self) -> usize {
        self.effects.borrow().len()
    }

    pub(crate) fn start<'a, T, F>(&'a self, side: Side, work: impl FnOnce(Io) -> F) -> Driver<'a, T>
    where
        F: Future<Output = T> + Send + 'a,
    {
        self.seeds.set(self.seeds.get() + 1);
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&self.seeds.get().to_le_bytes());
        Driver { world: self, side, task: Task::new(seed, work), answer: Answer::Nothing, news: VecDeque::new() }
    }

    pub(crate) fn serve(&self, frame: impl Into<Vec<u8>>) -> Driver<'_, Value> {
        let service = &self.service;
        let frame = frame.into();
        self.start(Side::Service, |io| async move { json::parse(&service.handle(&io, &frame).await).unwrap() })
    }

    /// A frame as a plain v1 client would sign it.
    pub(crate) fn frame(&self, who: u8, grants: &[&Grant], fields: Value) -> String {
        let field = |name| fields.get(name).and_then(Value::as_str);
        let id = field("id").unwrap_or("c_1");
        let target = ["hash", "receipt", "handle", "capability"].into_iter().find_map(field).unwrap();
        let target = if fields.get("auto").is_some() { format!("auto:{target}:{id}") } else { target.into() };
        let proof = Proof::sign(&key(who), self.service.id(), field("verb").unwrap(), &target, self.now()).unwrap();
        let tokens: Value = grants.iter().map(|grant| grant.token()).collect();
        let frame = fields.as_object().unwrap().clone().with("parley", 1).with("id", id).with("grants", tokens);
        Value::from(frame.with("proof", json::to_value(&proof).unwrap())).to_compact()
    }

    pub(crate) fn send(&self, who: u8, grants: &[&Grant], fields: Value) -> Value {
        self.serve(self.frame(who, grants, fields)).finish()
    }

    pub(crate) fn anonymous(&self, fields: Value) -> Value {
        self.serve(Value::from(fields.as_object().unwrap().clone().with("parley", 1).with("id", "c_1")).to_compact())
            .finish()
    }

    /// The fields that commit a fresh proposal of this price.
    pub(crate) fn order(&self, who: u8, grant: &Grant, cents: i64) -> Value {
        commit_of(&self.send(
            who,
            &[grant],
            js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": cents}}),
        ))
    }

    pub(crate) fn buy(&self, who: u8, grant: &Grant, cents: i64) -> Value {
        self.send(who, &[grant], self.order(who, grant, cents))
    }

    pub(crate) fn request(&self, client: &Client, asked: Value) -> Reply {
        self.request_at(client, URL, asked, None)
    }

    pub(crate) fn request_at(&self, client: &Client, service: &str, asked: Value, budget: Option<u32>) -> Reply {
        let asked: ClientRequest = json::from_value(&asked).unwrap();
        self.start(Side::Agent, |io| async move { client.request(&io, service, &asked, budget).await }).finish()
    }

    /// The request that commits a fresh proposal of this price.
    pub(crate) fn plan(&self, client: &Client, cents: i64) -> Value {
        let planned =
            self.request(client, js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": cents}}));
        js!({"verb": "COMMIT", "proposal": planned.proposals().first().unwrap_or_else(|| panic!("{planned}"))})
    }

    /// Answers a request in the agent's inbox as the person.
    pub(crate) fn answer(
        &self,
        id: &str,
        sign: impl FnOnce(&ApprovalRequest, i64) -> String + Send,
    ) -> Result<(), Fault> {
        let person = key(PERSON).public_key();
        let work = |io: Io| async move {
            let token = sign(&inbox::find(&io, person, id).await?.request, io.now());
            inbox::answer(&io, person, id, &token, None).await.map(drop)
        };
        self.start(Side::Agent, work).finish()
    }

    pub(crate) fn approve(&self, id: &str) {
        self.answer(id, |request, now| request.approve(&key(PERSON), now).unwrap()).unwrap();
    }

    pub(crate) fn stop(&self, side: Side, switch: Option<Switch>, payments_disabled: bool) {
        let person = key(PERSON).public_key();
        let work = |io: Io| async move {
            let mut head = Head::load(&io, person).await?;
            head.payments_disabled = payments_disabled;
            io.apply(switch.map(|switch| switch.set(person, "{}".into())).into_iter().chain([head.advance(person)?]))
                .await
        };
        assert!(self.start(side, work).finish().unwrap());
    }

    /// The total of a grant's `spend`.
    pub(crate) fn spent(&self, side: Side, grant: &Grant) -> i64 {
        let ledger = Ledger::new(if let Side::Agent = side { "agent".into() } else { format!("service:{SHOP}") });
        let rows = self.stores[side as usize].borrow().read(&Read::Keys(vec![ledger.counter_key(grant.id())]));
        rows.first().map_or(0, |row| row.value.parse().unwrap())
    }

    pub(crate) fn logged(&self, side: Side) -> Vec<String> {
        let query = LogQuery { principal: key(PERSON).public_key().to_string(), limit: 1000, ..LogQuery::default() };
        let rows = self.stores[side as usize].borrow().read(&Read::Log(query));
        rows.iter().map(|row| decode::<AuditEntry>(&row.value).unwrap().event).collect()
    }

    pub(crate) fn doubts(&self, side: Side) -> Vec<ledger::Doubt> {
        self.start(side, |io| async move { ledger::doubts(&io).await }).finish().unwrap()
    }

    pub(crate) fn settle(&self, side: Side, happened: bool) {
        let id = self.doubts(side).remove(0).id;
        self.start(side, |io| async move { ledger::settle(&io, &id, happened).await }).finish().unwrap();
    }

    fn handle(&self, call: &Call) -> Vec<Answer> {
        let number = |name| call.params.get(name).and_then(Value::as_integer);
        let returned = match call.handler {
            Handler::Ask => {
                (0..number("count").unwrap_or(1)).map(|id| Object::new().with("id", id).with("name", "tea")).collect()
            }
            Handler::Plan if self.is_undescribed.get() => {
                js!({"summary": "Order tea", "effects": [{"op": "other", "target": "order/1"}], "undescribed": true})
            }
            Handler::Plan => call.params.get("plan").cloned().unwrap_or_else(|| {
                let plan = js!({
                    "summary": "Order tea", "cost": {"amount": number("cents"), "currency": "USD"}, "payload": "secret",
                    "effects": [{"op": "create", "target": "order/1"}, {"op": "charge", "target": "card"}],
                });
                vec![plan; number("ways").unwrap_or(1) as usize].into()
            }),
            Handler::Commit | Handler::Undo => {
                self.effects.borrow_mut().push(format!("{:?} {} {}", call.handler, call.payload, call.result));
                return self.mishap.take().unwrap_or_else(|| vec![Answer::Returned(js!({"order": self.ran()}))]);
            }
        };
        vec![Answer::Returned(returned)]
    }
}

pub(crate) fn commit_of(proposals: &Value) -> Value {
    js!({"verb": "COMMIT", "proposal": text(proposals, "proposals.0.id"), "hash": text(proposals, "proposals.0.hash")})
}

pub(crate) fn client(who: u8, grants: &[&Grant], guarded: bool) -> Client {
    let grants: Vec<_> = grants.iter().map(|grant| grant.token()).collect();
    Client::new(json::from_value(&js!({"key": key(who).expose_seed(), "grants": grants, "guarded": guarded})).unwrap())
        .unwrap()
}

/// One task, a step at a time. Dropping it is a crash.
pub(crate) struct Driver<'a, T> {
    world: &'a World,
    side: Side,
    task: Task<'a, T>,
    pub(crate) answer: Answer,
    news: VecDeque<Answer>,
}

impl<T> Driver<'_, T> {
    pub(crate) fn step(&mut self) -> Option<T> {
        let world = self.world;
        let store = &self.world.stores[self.side as usize];
        let need = match self.task.resume(world.now(), self.answer.clone()) {
            Step::Done(result) => return Some(result),
            Step::Needs(need) => need,
        };
        self.answer = match need {
            Need::Read { .. } | Need::Apply { .. } if world.store_is_down.get() => Answer::Failed("down".into()),
            Need::Read { read } => Answer::Rows(store.borrow().read(&read)),
            Need::Apply { batch } => {
                world.bytes_written.set(world.bytes_written.get() + json::to_value(&batch).unwrap().to_compact().len());
                Answer::Applied(store.borrow_mut().apply(&batch).unwrap())
            }
            Need::Emit { event } => {
                world.events.borrow_mut().push(event.lens);
                Answer::Nothing
            }
            Need::Call { call, wait_ms } => {
                self.news = world.handle(&call).into();
                self.next(wait_ms)
            }
            Need::Send { exchange, .. } => {
                world.last_sent.replace(exchange.frame.clone());
                let line = world.serve(exchange.frame).finish().to_compact();
                world.tamper.borrow().as_ref().map_or(Answer::Frame(line.clone()), |tamper| tamper(line))
            }
            Need::Wait { wait_ms } => self.next(wait_ms),
        };
        None
    }

    fn next(&mut self, wait_ms: u32) -> Answer {
        let answer = self.news.pop_front().unwrap_or(Answer::Nothing);
        if answer == Answer::Nothing {
            self.world.millis.set(self.world.millis.get() + i64::from(wait_ms));
        }
        answer
    }

    pub(crate) fn finish(mut self) -> T {
        (0..10_000).find_map(|_| self.step()).expect("the task should end")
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

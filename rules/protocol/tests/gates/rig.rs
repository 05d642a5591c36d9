use std::cell::{Cell, RefCell};

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Caveat, Grant, SecretKey};
use parley_protocol_machines::ledger::standing::{Head, Switch};
use parley_protocol_machines::store::{Memory, Read};
use parley_protocol_machines::{Answer, Deed, Guard, Guarded, Io, Need, Step, Task, inbox};
use parley_protocol_policy::{Options, Policy};

pub(crate) const START: i64 = 1_790_000_000;
pub(crate) const PERSON: u8 = 1;
pub(crate) const AGENT: u8 = 2;

macro_rules! js {
    ($($json:tt)+) => { parley_protocol_core::json::parse(&serde_json::json!($($json)+).to_string()).unwrap() };
}
pub(crate) use js;

pub(crate) fn key(who: u8) -> SecretKey {
    SecretKey::from_seed([who; 32])
}

pub(crate) fn grant(policy: &str) -> Grant {
    let caveats: Vec<Caveat> = Policy::compile(policy, Options::at(START)).unwrap().caveats().unwrap();
    Grant::issue(&key(PERSON), key(AGENT).public_key(), caveats, START, "n").unwrap()
}

/// The decision's reason, or else the fault's code.
pub(crate) fn reason(guarded: &Guarded) -> &str {
    let code = || guarded.fault.as_ref().unwrap().code.as_str();
    guarded.report.as_ref().map_or_else(code, |report| report.reason.as_str())
}

pub(crate) struct World {
    pub(crate) guard: Guard,
    pub(crate) grant: Grant,
    pub(crate) now: Cell<i64>,
    /// What the authority answers to any call.
    pub(crate) authority_says: RefCell<Value>,
    pub(crate) store: RefCell<Memory>,
    seeds: Cell<u64>,
}

impl World {
    pub(crate) fn new(policy: &str) -> Self {
        let grant = grant(policy);
        let seed = key(AGENT).expose_seed();
        let trust = [key(PERSON).public_key().to_string()];
        let config = js!({"key": seed, "grants": [grant.token()], "trust": trust});
        Self::of(config, grant)
    }

    pub(crate) fn of(config: Value, grant: Grant) -> Self {
        let guard = Guard::new(json::from_value(&config).unwrap()).unwrap();
        Self {
            guard,
            grant,
            now: START.into(),
            authority_says: RefCell::default(),
            store: RefCell::default(),
            seeds: Cell::default(),
        }
    }

    pub(crate) fn start<'a, T, F: Future<Output = T> + Send + 'a>(&self, work: impl FnOnce(Io) -> F) -> Task<'a, T> {
        self.seeds.set(self.seeds.get() + 1);
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&self.seeds.get().to_le_bytes());
        Task::new(seed, work)
    }

    /// Takes one step, and leaves the answer for the next in `answer`.
    pub(crate) fn step<T>(&self, task: &mut Task<'_, T>, answer: &mut Answer) -> Option<T> {
        *answer = match task.resume(self.now.get(), answer.clone()) {
            Step::Done(result) => return Some(result),
            Step::Needs(Need::Read { read }) => Answer::Rows(self.store.borrow().read(&read)),
            Step::Needs(Need::Apply { batch }) => Answer::Applied(self.store.borrow_mut().apply(&batch).unwrap()),
            Step::Needs(Need::Call { .. }) => Answer::Returned(Value::Null),
            Step::Needs(Need::Send { exchange, .. }) => {
                Answer::Frame(js!({"re": exchange.id, "ok": *self.authority_says.borrow()}).to_compact())
            }
            Step::Needs(Need::Wait { wait_ms }) => {
                self.now.set(self.now.get() + i64::from(wait_ms / 1000));
                Answer::Nothing
            }
            Step::Needs(need) => panic!("{need:?}"),
        };
        None
    }

    pub(crate) fn drive<T, F: Future<Output = T> + Send>(&self, work: impl FnOnce(Io) -> F) -> T {
        let mut task = self.start(work);
        let mut answer = Answer::Nothing;
        std::iter::repeat_with(|| self.step(&mut task, &mut answer)).flatten().next().unwrap()
    }

    pub(crate) fn run(&self, deed: &Deed) -> Guarded {
        let guard = &self.guard;
        self.drive(|io| async move { guard.run(&io, deed).await })
    }

    pub(crate) fn approve(&self, guarded: &Guarded) {
        let person = key(PERSON).public_key();
        let id = &guarded.approval.as_ref().unwrap().id;
        self.drive(|io| async move {
            let token = inbox::find(&io, person, id).await.unwrap().request.approve(&key(PERSON), io.now()).unwrap();
            inbox::answer(&io, person, id, &token, None).await.unwrap();
        });
    }

    pub(crate) fn stop(&self, switch: Option<Switch>, payments_disabled: bool) {
        let person = key(PERSON).public_key();
        self.drive(|io| async move {
            let mut head = Head::load(&io, person).await.unwrap();
            head.payments_disabled = payments_disabled;
            let switch = switch.map(|switch| switch.set(person, "{}".into()));
            assert!(io.apply(switch.into_iter().chain([head.advance(person).unwrap()])).await.unwrap());
        });
    }

    /// What the grant's budget in `unit` has counted.
    pub(crate) fn used(&self, unit: &str) -> i64 {
        let budget = self.grant.allowances(START).into_iter().find(|budget| budget.unit == unit).unwrap();
        let rows = self.store.borrow().read(&Read::Keys(vec![self.guard.ledger().counter_key(&budget.counter)]));
        rows.first().map_or(0, |row| row.value.parse().unwrap())
    }
}

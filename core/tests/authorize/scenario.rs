//! Seeded requests. They draw on few names and amounts, so that caveats, usage and standing often bear on the action.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use parley_protocol_core::*;
use serde_json::{Value, json};

use crate::{NOW, key};

pub(crate) const PERSON: u8 = 1;
const PHONE: u8 = 2;
const AUTHORITY: u8 = 3;
const AGENTS: [u8; 3] = [10, 11, 12];
const SERVICES: [&str; 2] = ["shop.example", "mail.example"];
const HASH: &str = "the-proposal";

pub(crate) struct Scenario {
    pub(crate) rng: Rng,
    /// The first of the request's grants, and its holder.
    pub(crate) grant: Grant,
    pub(crate) agent: SecretKey,
    pub(crate) request: Request,
}

impl Scenario {
    /// One grant, with whatever usage, standing and statements may go with it.
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let agent = key(pick(&mut rng, &AGENTS));
        let grant = Grant::issue(&key(PERSON), agent.public_key(), caveats(&mut rng), NOW, "nonce").unwrap();
        let request = Request::new(NOW, action(&mut rng)).trust(grant.principal()).grant(&grant).usage([]);
        let mut scenario = Self { rng, grant, agent, request };
        scenario.identify();
        for _ in 0..scenario.rng.u8(..3) {
            scenario.delegate();
        }
        scenario.add_authority();
        scenario.add_usage();
        if scenario.rng.u8(..5) == 0 {
            scenario.set_a_switch();
        }
        if scenario.rng.u8(..4) == 0 {
            scenario.approve();
        }
        scenario
    }

    /// As `new`, but often with a further grant, a consent or a fault.
    pub(crate) fn crowded(seed: u64) -> Self {
        let mut scenario = Self::new(seed);
        let Self { rng, agent, request, .. } = &mut scenario;
        let issue =
            |caveats| Grant::issue(&key(PERSON), agent.public_key(), caveats, NOW, "other").unwrap().to_string();
        match rng.u8(..16) {
            0..3 => request.grants.push(issue(caveats(rng))),
            3..5 => request.grants.push(issue(vec![Caveat::only(HASH)])),
            5 => request.grants.push("pg1.torn".into()),
            6 => request.trust.clear(),
            7 => request.now += 301,
            _ => {}
        }
        scenario
    }

    pub(crate) fn report(&self) -> Report {
        authorize(&self.request).unwrap().report()
    }

    /// Appends a block, and makes the request its holder's.
    pub(crate) fn delegate(&mut self) {
        let next = key(pick(&mut self.rng, &AGENTS));
        self.grant = self.grant.delegate(&self.agent, next.public_key(), caveats(&mut self.rng), NOW).unwrap();
        self.request.grants[0] = self.grant.to_string();
        self.agent = next;
        self.identify();
    }

    /// Sets one switch, in a record that is there or in a new one.
    pub(crate) fn set_a_switch(&mut self) {
        let Self { rng, grant, request, .. } = self;
        if request.standing.is_empty() || rng.bool() {
            request.standing.push(Standing::new(grant.principal()));
        }
        let record = request.standing.last_mut().unwrap();
        let block = pick(rng, &grant.blocks().collect::<Vec<_>>());
        let agent = key(pick(rng, &[AGENTS[0], AGENTS[1], block_holder(block), PHONE])).public_key();
        match rng.u8(..9) {
            0 => _ = record.revoked.insert(block.id().into()),
            1 => _ = record.revoked.insert(agent.to_string()),
            2 => _ = record.revoked.insert(format!("{}/{}", block.id(), pick(rng, &["buy", "rest"]))),
            3 => _ = record.paused.insert(agent),
            4 | 5 => _ = record.restricted.insert(agent),
            6 => _ = record.disconnected.insert(pick(rng, &SERVICES).into()),
            7 => record.payments_disabled = true,
            _ => record.unverified = true,
        }
    }

    /// If the request waits for approval, the person or their phone gives it.
    pub(crate) fn approve(&mut self) {
        let Some(needed) = self.report().approval else { return };
        let approver = pick(&mut self.rng, &[PERSON, PHONE]);
        if approver == PHONE {
            self.attach(PERSON, Claim::Approver(key(PHONE).public_key()));
        }
        self.attach(approver, Claim::Approval(needed.into()));
    }

    fn attach(&mut self, issuer: u8, claim: Claim) {
        self.request.statements.push(claim.sign(&key(issuer), NOW, NOW + 600).unwrap());
    }

    fn identify(&mut self) {
        self.request.proof =
            self.rng.bool().then(|| Proof::for_action(&self.agent, &self.request.action, NOW).unwrap());
        self.request.holder = self.request.proof.is_none().then(|| self.agent.public_key());
    }

    /// The authority speaks through the host's store, through statements, or not at all.
    fn add_authority(&mut self) {
        let chain = self.grant.chain_id().to_owned();
        let mut standing = Standing::new(self.grant.principal());
        match self.rng.u8(..3) {
            0 => {
                standing.by = Some(key(AUTHORITY).public_key());
                self.request.standing.push(standing);
            }
            1 => {
                let Action { service, cost, .. } = self.request.action.clone();
                self.attach(AUTHORITY, Claim::Standing { chain: chain.clone(), standing });
                self.attach(AUTHORITY, Claim::Clearance(Clearance { chain, service, hash: HASH.into(), cost }));
            }
            _ => {}
        }
    }

    fn add_usage(&mut self) {
        let mut usage = BTreeMap::new();
        for limit in self.report().limits {
            usage.insert(limit.counter, pick(&mut self.rng, &[0, 0, limit.max / 2, limit.max]));
        }
        if self.rng.u8(..12) == 0 {
            usage.insert(format!("approval/{}/{HASH}", self.request.action.service), 1);
        }
        self.request.usage = Some(usage);
    }
}

fn block_holder(block: &Block) -> u8 {
    AGENTS.into_iter().find(|&agent| key(agent).public_key() == block.holder()).unwrap()
}

pub(crate) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn mostly<T>(rng: &mut Rng, usual: T, rare: T) -> T {
    if rng.u8(..10) == 0 { rare } else { usual }
}

fn action(rng: &mut Rng) -> Action {
    let service = mostly(rng, SERVICES[0], SERVICES[1]);
    let capability = mostly(rng, "shop.order", "mail.send");
    let mut action = Action::commit(service, capability, HASH, pick(rng, &[Risk::Low, Risk::Medium, Risk::High]))
        .classes(pick(rng, &[&[][..], &[Class::Send], &[Class::Write, Class::Delete], &[Class::Purchase]]).to_vec())
        .resources([mostly(rng, "order/1", "order/../admin")])
        .contacts([mostly(rng, "Ana@example.com", "eve@evil.example")])
        .category(mostly(rng, "groceries", "gambling"))
        .arg("qty", mostly(rng, 2, 50))
        .arg("note", json::parse(r#"{"é\n": [null, true, 0.25, -7, 18446744073709551615]}"#).unwrap());
    let other_verb = pick(rng, &[Verb::Ask, Verb::Intent, Verb::Undo, Verb::Expand]);
    action.verb = mostly(rng, Verb::Commit, other_verb);
    let cost = Money::new(pick(rng, &[0, 900, 2500, 6000, 6000]), mostly(rng, "USD", "EUR"));
    action.cost = mostly(rng, Some(cost), None);
    action.country = mostly(rng, Some("US".into()), None);
    action
}

fn caveats(rng: &mut Rng) -> Vec<Caveat> {
    (0..rng.u8(..5)).map(|_| caveat(rng).to_string().parse().unwrap()).collect()
}

fn caveat(rng: &mut Rng) -> Value {
    let authority = key(AUTHORITY).public_key();
    match rng.u8(..26) {
        0 => json!({"svc": [SERVICES[0]]}),
        1 => json!({"can": ["shop.*"]}),
        2 => json!({"verbs": ["ASK", "COMMIT"]}),
        3 => json!({"only": mostly(rng, HASH, "another")}),
        4 => json!({"depth": rng.u8(..3)}),
        5 => json!({"checked": {"by": authority, "max_age": 60}}),
        6 => json!({"cleared": {"by": authority}}),
        7 => json!({"approval": mostly(rng, "always", "blocked")}),
        8..11 => json!({"permit": [
            {"id": "buy", "class": ["purchase"], "limits": [limit(rng), limit(rng)]},
            {"id": "rest", "can": [mostly(rng, "*", "mail.*")], "limits": [limit(rng)]},
        ]}),
        11..15 => json!({"spend": {"max": pick(rng, &[3000, 10_000]), "currency": "USD"}}),
        _ => limit(rng),
    }
}

fn limit(rng: &mut Rng) -> Value {
    let limit = match rng.u8(..17) {
        0 => json!({"exp": NOW + mostly(rng, 3600, 0)}),
        1 => json!({"nbf": NOW + mostly(rng, 0, 1)}),
        2 => json!({"res": {"in": ["order/*"]}}),
        3 => json!({"args": {"qty": {"max": 10}}}),
        4 => json!({"contact": {"in": ["*@example.com"]}}),
        5 => json!({"category": {"not_in": ["gambling"]}}),
        6 => json!({"geo": {"in": ["us"]}}),
        7 => {
            json!({"hours": {"days": [1, 2, 3, 4, 5], "from": 540, "to": mostly(rng, 1020, 600), "offsets": [[0, 0]]}})
        }
        8 | 9 => json!({"risk": pick(rng, &["low", "medium"])}),
        10..13 => json!({"per": {"max": pick(rng, &[1000, 4000]), "currency": "USD"}}),
        _ => {
            let (unit, max) = pick(rng, &[("uses", 3), ("USD", 5000), ("USD", 20_000)]);
            json!({"meter": {"name": "m", "unit": unit, "max": max, "every": pick(rng, &["day", "month", "ever"])}})
        }
    };
    match rng.u8(..8) {
        0 => json!({"or_deny": limit}),
        1 | 2 => json!({"or_ask": limit}),
        _ => limit,
    }
}

/// The decisions that a property has met. A generator that had stopped reaching some would prove little.
#[derive(Default)]
pub(crate) struct Coverage(Vec<(Verdict, Reason)>);

impl Coverage {
    pub(crate) fn note(&mut self, report: &Report) {
        self.0.push((report.decision, report.reason));
    }

    pub(crate) fn assert_wide(&self) {
        for verdict in [Verdict::Allow, Verdict::Deny, Verdict::RequireApproval] {
            let count = self.0.iter().filter(|(seen, _)| *seen == verdict).count();
            assert!(count * 8 >= self.0.len(), "only {count} of {} are {verdict}", self.0.len());
        }
        let reasons: BTreeSet<Reason> = self.0.iter().map(|&(_, reason)| reason).collect();
        assert!(reasons.len() >= 22 && reasons.contains(&Reason::Approved), "only {reasons:?}");
    }
}

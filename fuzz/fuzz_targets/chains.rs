//! The input is a series of choices: an action, a chain that is then properly signed, usage, standing and statements.
//! So every run reaches the judging.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::Unstructured;
use parley_protocol_core::json::MAX_SAFE_INTEGER;
use parley_protocol_core::*;
use parley_protocol_fuzz::*;
use parley_protocol_policy::{Options, PRESETS, Policy};
use serde_json::{Value, json};

static AGENTS: LazyLock<[SecretKey; 3]> = LazyLock::new(|| ["agent", "helper", "third"].map(key));
static AUTHORITY: LazyLock<SecretKey> = LazyLock::new(|| key("authority"));
static POLICIES: LazyLock<Vec<Vec<Caveat>>> = LazyLock::new(|| {
    PRESETS.iter().map(|(_, text)| Policy::compile(text, Options::at(NOW)).unwrap().caveats().unwrap()).collect()
});

const SERVICES: &[&str] = &["shop.example", "mail.example"];
const CURRENCIES: &[&str] = &["USD", "USD", "USD", "EUR"];
const NAMES: &[&str] = &["a/b", "a/B", "a/../b", "a/%2e%2E", "ana@a.example", "Ana@A.example", "a@b, c@a.example", ""];
const PATTERNS: &[&str] = &["*", "a*", "a/*", "a/b", "a/B*", "*@a.example", "ana@*", "7", "true", ""];
const HASH: &str = "the-proposal";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let choose = &mut Choices(Unstructured::new(bytes));
    let action = choose.action();
    let [first, second, third] = [(); 3].map(|()| &AGENTS[choose.below(3)]);
    let Ok(root) = Grant::issue(&PRINCIPAL, first.public_key(), choose.caveats(), NOW, "n") else { return };
    let (parent, agent) = match choose.flip().then(|| root.delegate(first, second.public_key(), choose.caveats(), NOW))
    {
        Some(Ok(parent)) => (parent, second),
        _ => (root, first),
    };
    let Ok(child) = parent.delegate(agent, third.public_key(), choose.caveats(), NOW) else { return };

    let mut situation = Request::new(choose.time(), action).trust(PRINCIPAL.public_key());
    situation.usage = Some(choose.usage(&child, &situation));
    situation.standing.extend(choose.flip().then(|| choose.standing(&child)));
    let attested = choose.flip().then(|| (choose.standing(&child), choose.time()));
    let [under_parent, under_child] = [&parent, &child].map(|grant| present(&situation, grant, attested.as_ref()));
    let before = decide(&under_parent);
    let after = decide(&under_child);

    delegation_never_widens(&before, &after);

    match choose.below(4) {
        0 => a_switch_never_widens(&under_child, &after, choose.standing(&child)),
        1 => only_the_principal_approves(&under_child, &after, third),
        2 => two_grants_give_no_more_than_the_better(&under_child, &after, choose.caveats()),
        _ => {
            let proof = Proof::for_action(third, &under_child.action, under_child.now).unwrap();
            let mut proved = under_child.proof(proof);
            proved.holder = None;
            assert_eq!(decide_every_way(&proved), Some(after));
        }
    }
});

fn decide(request: &Request) -> Report {
    ENGINE.authorize(request).unwrap().report()
}

/// The request of the grant's holder, with what the authority has said of that grant.
fn present(situation: &Request, grant: &Grant, attested: Option<&(Standing, i64)>) -> Request {
    let request = situation.clone().grant(grant).holder(grant.holder());
    let Some((standing, at)) = attested else { return request };
    let chain = grant.chain_id().to_owned();
    let Action { service, cost, .. } = situation.action.clone();
    let standing = Claim::Standing { chain: chain.clone(), standing: standing.clone() };
    let clearance = Claim::Clearance(Clearance { chain, service, hash: HASH.into(), cost });
    let sign = |claim: Claim| claim.sign(&AUTHORITY, *at, MAX_SAFE_INTEGER).unwrap();
    request.statement(sign(standing)).statement(sign(clearance))
}

fn delegation_never_widens(before: &Report, after: &Report) {
    assert!(freedom(after.decision) <= freedom(before.decision), "{before}, then {after}");
    for charge in before.charges.iter().filter(|_| after.decision == Verdict::Allow) {
        let kept = after.charges.iter().find(|kept| kept.counter == charge.counter).expect("a charge is gone");
        assert!(kept.amount == charge.amount && kept.max.is_some() && kept.max <= charge.max, "{kept:?}");
    }
}

fn a_switch_never_widens(request: &Request, before: &Report, mut record: Standing) {
    // `by` is no switch: it says that this host is the authority.
    record.by = None;
    let after = decide(&request.clone().standing(record));
    assert!(freedom(after.decision) <= freedom(before.decision), "{before}, then {after}");
}

fn only_the_principal_approves(request: &Request, before: &Report, agent: &SecretKey) {
    let chain = request.grants[0].parse::<Grant>().unwrap().chain_id().into();
    let every_reason = Reason::ALL.iter().map(Reason::to_string).collect();
    let blanket = Approval {
        call: None,
        chain,
        service: request.action.service.clone(),
        hash: HASH.into(),
        waives: every_reason,
        cost: None,
    };
    let approval = before.approval.clone().map_or(blanket, Approval::from);
    let approved = |approval: &Approval, key| {
        request.clone().statement(Claim::Approval(approval.clone()).sign(key, request.now, request.now + 1).unwrap())
    };
    assert_eq!(&decide(&approved(&approval, agent)), before);

    let mut lifted = approved(&approval, &PRINCIPAL);
    if before.decision != Verdict::RequireApproval {
        return assert_eq!(decide(&lifted).decision, before.decision);
    }
    let after = decide_every_way(&lifted).unwrap();
    assert_eq!((after.decision, after.reason), (Verdict::Allow, Reason::Approved));

    let used_once = after.charges.iter().filter(|charge| charge.counter.starts_with("approval/"));
    lifted.usage.as_mut().unwrap().extend(used_once.map(|charge| (charge.counter.clone(), charge.amount)));
    assert_eq!(decide(&lifted).reason, Reason::ApprovalUsed);

    let mut partial = approval;
    partial.waives.pop_first();
    assert_eq!(&decide(&approved(&partial, &PRINCIPAL)), before);
}

fn two_grants_give_no_more_than_the_better(request: &Request, first: &Report, caveats: Vec<Caveat>) {
    let Ok(other) = Grant::issue(&PRINCIPAL, request.holder.unwrap(), caveats, NOW, "other") else { return };
    let mut both = request.clone().grant(&other);
    let together = decide(&both).decision;
    both.grants.reverse();
    assert_eq!(decide(&both).decision, together);
    both.grants.pop();
    assert_eq!(freedom(together), freedom(first.decision).max(freedom(decide(&both).decision)));
}

/// Once the input has run out, every choice is the first.
struct Choices<'a>(Unstructured<'a>);

impl Choices<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.0.choose_index(count).unwrap()
    }

    fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    fn among<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn list<T>(&mut self, most: usize, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| item(self)).collect()
    }

    fn mostly<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Option<T> {
        (self.below(8) < 7).then(|| item(self))
    }

    fn amount(&mut self) -> i64 {
        self.among(&[0, 1, 2, 999, 1000, 1001, 2000, 2500, 10_000, MAX_SAFE_INTEGER - 1, MAX_SAFE_INTEGER])
    }

    fn time(&mut self) -> i64 {
        match self.below(8) {
            7 => self.0.int_in_range(-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER - 1).unwrap(),
            _ => NOW + self.among(&[0, 1, -1, 60, -61, 301, 86_400, 2_600_000]),
        }
    }

    fn action(&mut self) -> Action {
        let name = |choose: &mut Self| choose.among(NAMES).to_owned();
        let mut action = Action::commit(self.among(SERVICES), name(self), HASH, self.among(Risk::ALL));
        action.verb = self.mostly(|_| Verb::Commit).unwrap_or_else(|| self.among(Verb::ALL));
        action.classes = self.list(2, |choose| choose.among(&Class::ALL[1..]));
        action.cost = self.mostly(|choose| Money::new(choose.amount(), choose.among(CURRENCIES)));
        [action.resources, action.contacts] = [(); 2].map(|()| self.mostly(|choose| choose.list(2, name)));
        [action.category, action.country] = [(); 2].map(|()| self.mostly(name));
        let argument = self.among(&["7", "1000", "0.5", "true", r#""a/b""#, r#"["a/b", 7]"#, "[]", "null"]);
        action.arg("n", json::parse(argument).unwrap())
    }

    fn usage(&mut self, grant: &Grant, request: &Request) -> std::collections::BTreeMap<String, i64> {
        let approval = (self.below(8) == 7).then(|| (format!("approval/{}/{HASH}", request.action.service), 1));
        grant
            .allowances(request.now)
            .into_iter()
            .map(|budget| (budget.counter, self.amount()))
            .chain(approval)
            .collect()
    }

    fn standing(&mut self, grant: &Grant) -> Standing {
        let mut record = Standing::new(PRINCIPAL.public_key());
        let block = self.among(&grant.blocks().collect::<Vec<_>>());
        for _ in 0..self.below(3) {
            match self.below(9) {
                0 => record.by = Some(AUTHORITY.public_key()),
                1 => _ = record.restricted.insert(block.holder()),
                2 => _ = record.revoked.insert(format!("{}/p{}", block.id(), self.below(3))),
                3 => _ = record.revoked.insert(block.id().into()),
                4 => _ = record.revoked.insert(block.holder().to_string()),
                5 => _ = record.paused.insert(block.holder()),
                6 => _ = record.disconnected.insert(self.among(SERVICES).into()),
                7 => record.payments_disabled = true,
                _ => record.unverified = true,
            }
        }
        record
    }

    fn caveats(&mut self) -> Vec<Caveat> {
        let own = self.mostly(|choose| choose.list(4, |choose| choose.caveat().to_string().parse().unwrap()));
        own.unwrap_or_else(|| POLICIES[self.below(POLICIES.len())].clone())
    }

    fn caveat(&mut self) -> Value {
        match self.below(20) {
            0 | 1 => json!({"spend": {"max": self.amount(), "currency": self.among(CURRENCIES)}}),
            2 => json!({"svc": [self.among(SERVICES)]}),
            3 => json!({"can": self.patterns()}),
            4 => json!({"verbs": ["COMMIT", self.among(Verb::ALL)]}),
            5 => json!({"only": self.among(&[HASH, "another"])}),
            6 => json!({"depth": self.below(3)}),
            7 => json!({"checked": {"by": AUTHORITY.public_key(), "max_age": self.amount()}}),
            8 => json!({"cleared": {"by": AUTHORITY.public_key()}}),
            9 | 10 => json!({"permit": (0..self.below(4)).map(|place| self.permission(place)).collect::<Value>()}),
            _ => self.limit(),
        }
    }

    fn permission(&mut self, place: usize) -> Value {
        let mut permission = json!({"id": format!("p{place}"), "limits": self.list(2, Self::limit)});
        match self.below(4) {
            0 => {}
            1 => permission["class"] = json!(self.list(3, |choose| choose.among(Class::ALL))),
            2 => permission["svc"] = json!([self.among(SERVICES)]),
            _ => permission["can"] = json!(self.patterns()),
        }
        permission
    }

    fn limit(&mut self) -> Value {
        let limit = match self.below(12) {
            0 => json!({"per": {"max": self.amount(), "currency": self.among(CURRENCIES)}}),
            1..4 => json!({"meter": {
                "name": self.among(&["m", "n"]), "unit": self.among(&["uses", "USD", "EUR"]), "max": self.amount(),
                "every": self.among(&["day", "week", "month", "ever"]), "offset": self.offset(),
            }}),
            4 => json!({"risk": self.among(Risk::ALL)}),
            5 => json!({self.among(&["exp", "nbf"]): self.time()}),
            6 | 7 => json!({self.among(&["res", "contact", "category", "geo"]): self.set()}),
            8 => json!({"args": {"n": self.set()}}),
            9 => json!({"args": {"n": {self.among(&["min", "max"]): self.amount()}}}),
            10 => json!({"hours": {
                "days": self.list(7, |choose| 1 + choose.below(7)), "from": 60 * self.below(24),
                "to": 1 + 60 * self.below(24), "offsets": [[self.time(), self.offset()]],
            }}),
            _ => return json!({"approval": self.among(&["always", "blocked"])}),
        };
        self.among(&[None, Some("or_ask"), Some("or_deny")]).map_or(limit.clone(), |wrapper| json!({wrapper: limit}))
    }

    fn offset(&mut self) -> i64 {
        self.among(&[0, 3600, -86_400, 86_400])
    }

    fn patterns(&mut self) -> Vec<&'static str> {
        self.list(3, |choose| choose.among(PATTERNS))
    }

    fn set(&mut self) -> Value {
        match self.below(3) {
            0 => json!({"not_in": self.patterns()}),
            1 => json!({"in": self.patterns()}),
            _ => json!({"in": self.patterns(), "not_in": self.patterns()}),
        }
    }
}

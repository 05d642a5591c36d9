//! A conversation, a frame a line: requests to a service or, after a first `<`, a service's replies to a client.
//!
//! In a line, `$proposal`, `$hash`, `$receipt` and `$handle` stand for the latest of each. A request with
//! `"proof": "sign"` gets the agent's proof and grant, and a proposal with `"hash": "seal"` gets its true hash.

#![no_main]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Caveat, Grant, Money, Proof, lens, proposal_hash};
use parley_protocol_fuzz::*;
use parley_protocol_machines::limits::{MAX_FRAME_BYTES, MAX_ID_BYTES};
use parley_protocol_machines::store::Memory;
use parley_protocol_machines::{Answer, Call, Client, ClientConfig, Handler, Need, Service, Step, Task};

const SHOP: &str = "shop.example";
const CAP: i64 = 5000;

static GRANT: LazyLock<Grant> = LazyLock::new(|| {
    Grant::issue(&PRINCIPAL, AGENT.public_key(), [Caveat::spend(Money::new(CAP, "USD"))], NOW, "n").unwrap()
});

static SERVICE: LazyLock<Service> = LazyLock::new(|| {
    let config = serde_json::json!({"id": SHOP, "name": "Shop", "trust": [PRINCIPAL.public_key()], "capabilities": [
        {"name": "shop.echo", "kind": "ask", "params": {"data?": "any", "path?": "string"}, "resources": ["path"]},
        {"name": "shop.order", "kind": "intent", "undo": true, "params": {"data": "any"}},
        {"name": "shop.check", "kind": "ask", "params": {
            "quantity": "int", "size?": "small|large", "tags?": "string[]", "day?": "date", "at?": "datetime",
            "gift?": "bool", "to?": {"street": "string", "zip?": "string"}, "lines?": [{"weight?": "number"}],
        }},
    ]});
    Service::new(json::from_value(&json::parse(&config.to_string()).unwrap()).unwrap()).unwrap()
});

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    let mut config = ClientConfig::default();
    config.key = Some(AGENT.clone());
    config.grants = vec![GRANT.to_string()];
    config.guarded = Some(true);
    Client::new(config).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match bytes.strip_prefix(b"<") {
        Some(replies) => hear(&String::from_utf8_lossy(replies)),
        None => serve(bytes),
    }
});

fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, step| if step == "0" { value.as_array()?.first() } else { value.get(step) })
}

fn text<'a>(value: &'a Value, path: &str) -> Option<&'a str> {
    at(value, path)?.as_str()
}

#[derive(Default)]
struct Host {
    store: Memory,
    tasks: u8,
    latest: BTreeMap<&'static str, String>,
}

impl Host {
    fn seed(&mut self) -> [u8; 32] {
        self.tasks += 1;
        [self.tasks; 32]
    }

    /// Serves the store, and leaves the other needs to `outside`.
    fn finish<T>(&mut self, mut task: Task<'_, T>, mut outside: impl FnMut(Need) -> Answer) -> T {
        let mut answer = Answer::Nothing;
        for _ in 0..1000 {
            answer = match task.resume(NOW, answer) {
                Step::Done(result) => return result,
                Step::Needs(Need::Read { read }) => Answer::Rows(self.store.read(&read)),
                Step::Needs(Need::Apply { batch }) => Answer::Applied(self.store.apply(&batch).unwrap()),
                Step::Needs(Need::Emit { event }) => {
                    assert_safe_to_print(&event.lens);
                    Answer::Nothing
                }
                Step::Needs(need) => outside(need),
            };
        }
        panic!("the task does not end");
    }

    fn note(&mut self, reply: &Value) {
        for (name, path) in [
            ("$proposal", "proposals.0.id"),
            ("$hash", "proposals.0.hash"),
            ("$receipt", "receipt.id"),
            ("$handle", "more.0.handle"),
        ] {
            self.latest.extend(text(reply, path).map(|id| (name, id.into())));
        }
    }

    fn latest(&self, name: &str) -> &str {
        self.latest.get(name).map_or("", |id| id)
    }

    fn fill(&self, line: &str) -> String {
        self.latest.iter().fold(line.into(), |line, (name, id)| line.replace(name, id))
    }
}

fn serve(lines: &[u8]) {
    let mut host = Host::default();
    let mut effects = BTreeSet::new();
    let mut spent = 0;
    for line in lines.split(|&byte| byte == b'\n').take(8) {
        let filled = str::from_utf8(line).ok().map(|line| host.fill(line));
        let request = filled.as_deref().and_then(|line| json::parse(line).ok()).unwrap_or_default();
        let signed = sign(&request);
        let frame = signed.as_ref().or(filled.as_ref()).map_or(line, |frame| frame.as_bytes());

        let task = Task::new(host.seed(), |io| async move { SERVICE.handle(&io, frame).await });
        let line = host.finish(task, |need| {
            let Need::Call { call, .. } = need else { panic!("{need:?}") };
            if let Handler::Commit | Handler::Undo = call.handler {
                assert!(signed.is_some(), "an effect with no proof");
                assert!(effects.insert((call.handler == Handler::Undo, call.proposal.clone())), "it ran twice");
                spent += if call.handler == Handler::Commit { planned_cost(&call) } else { -planned_cost(&call) };
                assert!(spent <= CAP, "{spent} was spent");
            }
            // The agent so chooses what the handlers return: the data, the plans and the result.
            Answer::Returned(call.params.get("data").cloned().unwrap_or_default())
        });

        assert!(line.len() <= MAX_FRAME_BYTES && !line.contains('\n'));
        let reply = json::parse(&line).unwrap();
        assert_eq!(text(&reply, "re"), text(&request, "id").filter(|id| id.len() <= MAX_ID_BYTES).or(Some("?")));
        assert_safe_to_print(&lens::display_reply(&reply).unwrap());
        for proposal in reply.get("proposals").and_then(Value::as_array).unwrap_or_default() {
            assert_eq!(text(proposal, "hash"), Some(&*proposal_hash(proposal).unwrap()));
        }
        host.note(&reply);
    }
}

/// The cents of the one plan that the parameters spell, if it is in the cap's currency. Any other must not run.
fn planned_cost(call: &Call) -> i64 {
    let Some(cost) = at(&call.params, "data.cost").filter(|cost| !cost.is_null()) else { return 0 };
    let cost: Money = json::from_value(cost).unwrap();
    assert!(cost.currency == "USD" && cost.amount >= 0, "{cost}");
    cost.amount
}

fn sign(request: &Value) -> Option<String> {
    text(request, "proof").filter(|&proof| proof == "sign")?;
    let target = ["hash", "receipt", "handle", "capability"].into_iter().find_map(|name| text(request, name))?;
    let target = match request.get("auto") {
        Some(Value::Bool(true)) => format!("auto:{target}:{}", text(request, "id")?),
        _ => target.into(),
    };
    let proof = json::to_value(&Proof::sign(&AGENT, SHOP, text(request, "verb")?, &target, NOW).ok()?).ok()?;
    Some(
        Value::from(request.as_object()?.clone().with("proof", proof).with("grants", vec![GRANT.token()])).to_compact(),
    )
}

/// The client greets, plans, commits, expands and undoes, for as long as there are replies.
fn hear(lines: &str) {
    let mut host = Host::default();
    let mut lines = lines.split('\n').take(8).map(seal).peekable();
    let mut offered = BTreeSet::new();
    for (verb, field, name) in [
        ("INTENT", "capability", "shop.order"),
        ("COMMIT", "proposal", "$proposal"),
        ("EXPAND", "handle", "$handle"),
        ("UNDO", "receipt", "$receipt"),
    ] {
        let value = if verb == "INTENT" { name } else { host.latest(name) };
        let asked = json::from_value(&Object::new().with("verb", verb).with(field, value).into()).unwrap();
        let mut replies: Vec<String> = lines.clone().map(|line| host.fill(&line)).collect();
        replies.reverse();

        let task =
            Task::new(
                host.seed(),
                |io| async move { CLIENT.request(&io, "parley://shop.example", &asked, None).await },
            );
        let reply = host.finish(task, |need| {
            if let Need::Send { exchange, .. } = need
                && let Some(hash) = text(&json::parse(&exchange.frame).unwrap(), "hash")
            {
                assert!(offered.contains(hash), "it signed for something other than what it was shown");
            }
            lines.next().and(replies.pop()).map_or(Answer::Failed("closed".into()), Answer::Frame)
        });

        assert_safe_to_print(&reply.lens);
        assert_eq!(lens::display_reply(&reply.frame).as_ref(), Ok(&reply.lens));
        let proposals = reply.frame.get("proposals").and_then(Value::as_array).unwrap_or_default();
        offered.extend(proposals.iter().filter_map(|proposal| proposal_hash(proposal).ok()));
        host.note(&reply.frame);
        if lines.peek().is_none() {
            break;
        }
    }
}

fn seal(line: &str) -> String {
    let hash = json::parse(line).ok().and_then(|frame| proposal_hash(at(&frame, "proposals.0")?).ok());
    hash.map_or(line.into(), |hash| line.replacen("\"seal\"", &format!("\"{hash}\""), 1))
}

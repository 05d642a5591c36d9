//! Fitting replies to budgets, and following the handles.

use std::collections::HashMap;

use fastrand::Rng;
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Engine, lens};
use serde_json::json;

const FRAME_BYTES: usize = 1 << 20;

fn value(source: serde_json::Value) -> Value {
    json::parse(&source.to_string()).unwrap()
}

fn answer(data: impl Into<Value>) -> Value {
    Object::new().with("kind", "ANSWER").with("data", data).into()
}

fn tokens(reply: &Value) -> usize {
    lens::estimate(&lens::display_reply(reply).unwrap())
}

fn pets(count: usize) -> Value {
    (0..count).map(|id| Object::new().with("id", id).with("name", "Rex").with("status", "sold")).collect()
}

fn proposal(id: usize, risk: &str, data: Value) -> Value {
    let effects = value(json!([{"op": "create", "target": "order"}]));
    let proposal = Object::new().with("id", format!("p_{id}")).with("summary", "Order tea").with("effects", effects);
    proposal.with("risk", risk).with("expires", 1_790_000_040).with("data", data).into()
}

fn proposals(list: impl Iterator<Item = Value>) -> Value {
    Object::new().with("kind", "PROPOSALS").with("proposals", list.collect::<Value>()).into()
}

fn more(reply: &Value) -> &[Value] {
    reply.get("more").and_then(Value::as_array).unwrap_or_default()
}

fn paths(reply: &Value) -> Vec<&str> {
    more(reply).iter().map(|cut| cut.get("path").unwrap().as_str().unwrap()).collect()
}

fn at<'a>(value: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(value, |value, step| match value {
        Value::Array(items) => &mut items[step.parse::<usize>().unwrap()],
        Value::Object(object) => object.get_mut(step).unwrap(),
        _ => panic!("nothing is at {path}"),
    })
}

/// Keeps each rest as JSON, in pieces, as a service does.
struct Service {
    handles: Box<dyn FnMut() -> String>,
    piece_bytes: usize,
    stored: HashMap<String, Vec<String>>,
}

impl Service {
    /// Every handle has the same estimate.
    fn new() -> Self {
        let mut numbers = 0..;
        Self::with_handles(move || format!("h_{:012}", numbers.next().unwrap()))
    }

    fn with_handles(handles: impl FnMut() -> String + 'static) -> Self {
        Self { handles: Box::new(handles), piece_bytes: usize::MAX, stored: HashMap::new() }
    }

    fn fit(&mut self, reply: &Value, budget: usize) -> Value {
        let fitted = lens::fit(reply.clone(), budget, &mut self.handles).unwrap();
        self.store(fitted, Vec::new())
    }

    fn expand(&mut self, handle: &str, budget: usize) -> Value {
        let mut pieces = self.stored.remove(handle).unwrap().into_iter();
        let mut next = || json::from_value::<lens::Rest>(&json::parse(&pieces.next().unwrap()).unwrap()).unwrap();
        let mut rest = next();
        while rest.needs_more(budget) {
            rest.append(next()).unwrap();
        }
        let partial = usize::from(rest.is_partial());
        let fitted = lens::expand(rest, budget, &mut self.handles).unwrap();
        assert_eq!(fitted.cuts.iter().filter(|cut| cut.rest.is_partial()).count(), partial);
        self.store(fitted, pieces.collect())
    }

    fn store(&mut self, fitted: lens::Fitted, unread: Vec<String>) -> Value {
        for cut in fitted.cuts {
            let later = if cut.rest.is_partial() { unread.clone() } else { Vec::new() };
            let pieces = cut.rest.split(self.piece_bytes).into_iter();
            let pieces = pieces.map(|piece| json::to_value(&piece).unwrap().to_compact());
            assert!(self.stored.insert(cut.handle, pieces.chain(later).collect()).is_none());
        }
        fitted.reply
    }

    /// The reply with every handle followed. `inspect` sees each answer on the way.
    fn follow(&mut self, mut reply: Value, budget: usize, inspect: &dyn Fn(&Value)) -> Value {
        let Value::Object(fields) = &mut reply else { panic!("a reply is an object") };
        for cut in fields.remove("more").as_ref().and_then(Value::as_array).unwrap_or_default() {
            let text = |name| cut.get(name).unwrap().as_str().unwrap();
            let next = self.expand(text("handle"), budget);
            inspect(&next);
            let shown = next.get("data").unwrap();
            assert_ne!(shown.get("items"), Some(&Value::Array(Vec::new())), "an EXPAND made no progress");
            let mut next = self.follow(next, budget, inspect);
            let remaining = match at(&mut reply, text("path")) {
                Value::Array(items) => {
                    let rest = at(&mut next, "data.items").as_array().unwrap();
                    items.extend_from_slice(rest);
                    rest.len()
                }
                string => {
                    let kept = string.as_str().unwrap().strip_suffix('…').unwrap();
                    assert!(kept.chars().count() >= 200);
                    let rest = at(&mut next, "data.text").as_str().unwrap();
                    *string = format!("{kept}{rest}").into();
                    rest.chars().count()
                }
            };
            assert_eq!(cut.get("remaining"), Some(&remaining.into()));
        }
        reply
    }
}

fn fit(reply: &Value, budget: usize) -> Value {
    Service::new().fit(reply, budget)
}

fn random_handles(seed: u64) -> impl FnMut() -> String {
    let mut rng = Rng::with_seed(seed);
    move || "h_".chars().chain((0..12).map(|_| if rng.u8(..16) == 0 { '-' } else { rng.alphanumeric() })).collect()
}

#[test]
fn a_reply_that_fits_is_untouched_and_takes_no_handle() {
    let reply = answer(pets(20));
    let fitted = lens::fit(reply.clone(), tokens(&reply), &mut || panic!("a handle was taken")).unwrap();
    assert_eq!((fitted.reply, fitted.cuts), (reply, Vec::new()));
}

#[test]
fn small_rows_fill_nine_tenths_of_the_budget_on_every_page() {
    let reply = answer(pets(4019));
    for seed in 0..10 {
        let used = tokens(&Service::with_handles(random_handles(seed)).fit(&reply, 300));
        assert!((270..=300).contains(&used), "{used}");
    }
    let mut service = Service { piece_bytes: 4096, ..Service::with_handles(random_handles(0)) };
    let first = service.fit(&reply, 300);
    let is_full = |page: &Value| assert!(tokens(page) <= 300 && (tokens(page) >= 270 || more(page).is_empty()));
    assert_eq!(service.follow(first, 300, &is_full), reply);
}

#[test]
fn est_is_what_the_rest_takes_to_show() {
    for data in [pets(500), "tea, ".repeat(900).into()] {
        let mut service = Service::new();
        let fitted = service.fit(&answer(data), 200);
        let rest = service.expand(more(&fitted)[0].get("handle").unwrap().as_str().unwrap(), usize::MAX);
        assert_eq!(more(&fitted)[0].get("est"), Some(&tokens(&rest).into()));
    }
}

#[test]
fn a_cut_string_keeps_200_characters_however_small_the_budget() {
    let fitted = fit(&answer("🌲".repeat(1000)), 1);
    assert_eq!(fitted.get("data"), Some(&format!("{}…", "🌲".repeat(200)).into()));
    assert_eq!(more(&fitted)[0].get("remaining"), Some(&800.into()));
}

#[test]
fn the_budget_counts_the_display_form() {
    // Raw, each override is one token. Displayed, it is six.
    let fitted = fit(&answer("\u{202e}".repeat(1000)), 1500);
    assert!((1490..=1500).contains(&tokens(&fitted)));
}

#[test]
fn a_first_item_that_is_too_large_is_cut_inside() {
    let event = json!({"notes": "word ".repeat(2000)});
    let fitted = fit(&answer(value(json!({"events": [event, event]}))), 300);
    assert_eq!(paths(&fitted), ["data.events", "data.events.0.notes"]);
    assert_eq!(tokens(&fitted), 300);
}

#[test]
fn long_lists_share_the_room_and_a_short_one_stays_whole() {
    let mut fitted = fit(&answer(Object::new().with("a", pets(900)).with("b", pets(900)).with("c", pets(9))), 600);
    assert_eq!(paths(&fitted), ["data.a", "data.b"]);
    let [a, b] = ["data.a", "data.b"].map(|path| at(&mut fitted, path).as_array().unwrap().len());
    assert!(a > 30 && a.abs_diff(b) <= 2, "{a} and {b}");
}

#[test]
fn many_cuttable_places_are_cut_higher_up() {
    let row = Object::new().with("notes", "a b ".repeat(300)).with("pets", pets(40));
    let fitted = fit(&answer(vec![row; 400]), 100);
    assert!(tokens(&fitted) <= 100 && more(&fitted).len() <= 3);
}

#[test]
fn other_fields_and_earlier_cuts_are_kept() {
    let earlier = json!({"handle": "h_old", "path": "receipt.result", "remaining": 7, "est": 9});
    let receipt = json!({"id": "r_1", "summary": "Done", "result": vec![1; 500], "extra": vec![2; 500]});
    let reply = value(json!({"parley": 1, "re": "7", "kind": "RECEIPT", "receipt": receipt, "more": [earlier]}));
    let mut fitted = fit(&reply, 100);
    assert!(tokens(&fitted) <= 100);
    assert_eq!(paths(&fitted), ["receipt.result"; 2]);
    for path in ["parley", "re", "receipt.extra"] {
        assert_eq!(at(&mut fitted, path), at(&mut reply.clone(), path));
    }
    assert_eq!(more(&fitted)[1], value(earlier));
}

#[test]
fn proposals_are_dropped_last_and_whole() {
    let reply = proposals((0..3).map(|id| proposal(id, "low", pets(100))));
    assert_eq!(paths(&fit(&reply, 300)), ["proposals.0.data", "proposals.1.data", "proposals.2.data"]);
    assert_eq!(paths(&fit(&reply, 110)), ["proposals", "proposals.0.data"]);
    let kept = |budget| at(&mut fit(&reply, budget), "proposals").as_array().unwrap().len();
    assert_eq!(kept(30), 0, "only an empty list fits");
    assert_eq!(kept(5), 1, "nothing fits, so emptying the list gains nothing");
}

#[test]
fn replies_with_nothing_to_cut_stay_as_they_are() {
    let event = value(json!({"kind": "EVENT", "message": "a ".repeat(500), "data": vec![1; 500]}));
    for reply in [event, proposals([].into_iter()), value(json!({"kind": "ANSWER"}))] {
        assert_eq!(fit(&reply, 0), reply);
    }
    let error = lens::fit(value(json!({"kind": "RECEIPT"})), 10, &mut String::new).unwrap_err();
    assert_eq!(error.to_string(), "receipt: is missing");
}

#[test]
fn a_fitted_reply_fits_a_frame_whatever_the_budget() {
    let letters = |count| Value::from("x".repeat(count));
    let long_key = Object::new().with(&"k".repeat(5000), 1);
    let wide: Object = (0..30).map(|key| (format!("k{key}"), letters(40_000))).collect();
    for (reply, budget) in [
        (answer(letters(1_200_000)), 2000),
        (answer(vec![long_key; 250]), usize::MAX),
        (answer(wide), 2000),
        (proposals((0..2).map(|id| proposal(id, "low", letters(600_000)))), 2000),
    ] {
        let is_within = |reply: &Value| assert!(reply.to_compact().len() < FRAME_BYTES && tokens(reply) <= budget);
        let mut service = Service::new();
        let fitted = service.fit(&reply, budget);
        is_within(&fitted);
        assert!(!paths(&fitted).contains(&"proposals"));
        assert!(service.follow(fitted, budget, &is_within) == reply);
    }
}

#[test]
fn a_rest_is_stored_as_plain_json() {
    let read = |text| json::from_value::<lens::Rest>(&json::parse(text).unwrap());
    let pieces = read(r#"{"items":[1,2,3]}"#).unwrap().split(4);
    assert_eq!(
        json::to_value(&pieces).unwrap().to_string(),
        r#"[{"items":[1,2],"beyond":{"remaining":1,"est":5}},{"items":[3]}]"#
    );
    assert!(read("{}").is_err() && read(r#"{"items":[],"text":""}"#).is_err());
    assert!(read(r#"{"text":"a"}"#).unwrap().append(pieces[1].clone()).is_err());
}

#[test]
fn a_piece_that_is_shown_whole_still_points_to_the_next() {
    let page = |rest: serde_json::Value| {
        let fitted = lens::expand(json::from_value(&value(rest)).unwrap(), 2000, &mut || "h".into()).unwrap();
        assert!(fitted.cuts.len() == 1 && fitted.cuts[0].rest.needs_more(0));
        lens::display_reply(&fitted.reply).unwrap()
    };
    let beyond = json!({"remaining": 5, "est": 9});
    assert_eq!(
        page(json!({"items": [1], "beyond": beyond})),
        "items: [1]\n… 5 more at data.items — EXPAND h (~9 tokens)"
    );
    assert_eq!(
        page(json!({"text": "a", "beyond": beyond})),
        "text: \"a…\"\n… 5 more at data.text — EXPAND h (~9 tokens)"
    );
}

#[test]
fn the_ops_make_their_handles_from_the_nonce() {
    let call = |op, input: serde_json::Value| -> serde_json::Value {
        serde_json::from_str(&Engine::new().call(op, input.to_string())).unwrap()
    };
    let fit =
        |nonce| call("fit", json!({"reply": {"kind": "ANSWER", "data": vec![7; 99]}, "budget": 60, "nonce": nonce}));
    let fitted = &fit("a")["ok"];
    let other = &fit("b")["ok"];
    assert_eq!(fitted, &fit("a")["ok"]);
    assert_eq!(fitted["cuts"][0]["handle"], fitted["reply"]["more"][0]["handle"]);
    assert_ne!(fitted["cuts"][0]["handle"], other["cuts"][0]["handle"]);
    let next = call("expand", json!({"rest": fitted["cuts"][0]["rest"], "budget": 2000, "nonce": "c"}));
    assert_eq!(next["ok"], json!({"reply": {"kind": "ANSWER", "data": fitted["cuts"][0]["rest"]}, "cuts": []}));
}

fn random_scalar(rng: &mut Rng) -> Value {
    const BITS: [&str; 12] = ["tea", " ", " ", "12", ",", "\n", "\"", "\\", "é", "🌲", "\u{202e}", "\u{1}"];
    let kind = rng.u8(..12);
    let mut text = |bits: usize, length| (0..rng.usize(..length)).map(|_| BITS[rng.usize(..bits)]).collect::<String>();
    match kind {
        0 => text(BITS.len(), 500).into(),
        1 => text(3, 300).into(),
        2..=5 => text(BITS.len(), 4).into(),
        6 => Value::Null,
        7 => true.into(),
        _ => rng.i64(-5..100_000).into(),
    }
}

fn random_value(rng: &mut Rng, depth: usize) -> Value {
    const KEYS: [&str; 5] = ["id", "a b", "7", "é\n", ""];
    match rng.u8(..if depth == 0 { 1 } else { 7 }) {
        0 => random_scalar(rng),
        1 | 2 => {
            Value::Object(KEYS[..rng.usize(..=5)].iter().map(|&key| (key, random_value(rng, depth - 1))).collect())
        }
        3 => (0..rng.usize(..5)).map(|_| random_value(rng, depth - 1)).collect(),
        kind => {
            // Flat items, and sometimes one that spoils the layout.
            let mut items: Vec<Value> = (0..rng.usize(..14)).map(|_| random_scalar(rng)).collect();
            if kind > 4 {
                items = items.into_iter().map(|cell| Object::new().with("n", 1).with("é", cell).into()).collect();
            }
            if rng.u8(..3) == 0 {
                items.insert(rng.usize(..=items.len()), random_value(rng, depth - 1));
            }
            Value::Array(items)
        }
    }
}

fn random_reply(rng: &mut Rng) -> Value {
    let count = rng.usize(..5);
    match rng.u8(..6) {
        0 => proposals((0..count).map(|id| proposal(id, ["low", "high"][rng.usize(..2)], random_value(rng, 2)))),
        1 => {
            let receipt = Object::new().with("id", "r_1").with("summary", "Done").with("result", random_value(rng, 3));
            Object::new().with("kind", "RECEIPT").with("receipt", receipt).into()
        }
        2 => {
            let capability = json!({"kind": "ask", "name": "tea.find", "params": {"q": "string"}});
            value(
                json!({"kind": "BRIEF", "service": {"id": "s", "name": "S"}, "capabilities": vec![capability; 9 * count]}),
            )
        }
        _ => answer(random_value(rng, 3)),
    }
}

/// The fewest tokens that cutting reaches, found by trying the deepest cut at each place and rendering the result.
fn fewest_tokens(reply: &Value) -> usize {
    fn try_cuts(best: &mut Value, path: &str) {
        let mut trial = best.clone();
        let (remaining, rest) = match at(&mut trial, path) {
            Value::Object(object) => {
                return object.keys().for_each(|key| try_cuts(best, &format!("{path}.{key}")));
            }
            Value::Array(items) if !items.is_empty() => (items.len(), Value::Array(std::mem::take(items))),
            Value::String(text) if text.chars().count() > 200 => {
                let rest: String = text.chars().skip(200).collect();
                *text = text.chars().take(200).chain(['…']).collect::<String>().into();
                (rest.chars().count(), Object::new().with("text", rest).into())
            }
            _ => return,
        };
        let line = Object::new().with("handle", "h_000000000000").with("path", path).with("remaining", remaining);
        let lines: Value =
            more(&trial).iter().cloned().chain([line.with("est", tokens(&answer(rest))).into()]).collect();
        let Value::Object(trial) = trial else { panic!("a reply is an object") };
        let trial = trial.with("more", lines).into();
        if tokens(&trial) < tokens(best) {
            *best = trial;
        }
    }
    let mut best = reply.clone();
    match reply.get("kind").and_then(Value::as_str).unwrap() {
        "ANSWER" => try_cuts(&mut best, "data"),
        "RECEIPT" => try_cuts(&mut best, "receipt.result"),
        "BRIEF" => try_cuts(&mut best, "capabilities"),
        _ => try_cuts(&mut best, "proposals"),
    }
    tokens(&best)
}

#[test]
fn a_reply_is_within_its_budget_whenever_that_is_possible() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let reply = random_reply(&mut rng);
        let fewest = fewest_tokens(&reply);
        let whole = tokens(&reply);
        for budget in [fewest, rng.usize(fewest..=whole), rng.usize(fewest..=whole.min(fewest + 200))] {
            let used = tokens(&fit(&reply, budget));
            assert!(used <= budget, "seed {seed}: {used} tokens for a budget of {budget}");
            // No handle takes more than 8 tokens over those that `fewest` was found with.
            let budget = budget + 8 * more(&fit(&reply, fewest)).len().max(1);
            let used = tokens(&Service::with_handles(random_handles(seed)).fit(&reply, budget));
            assert!(used <= budget, "seed {seed}: {used} tokens for a budget of {budget}, with random handles");
        }
    }
}

#[test]
fn following_every_handle_gives_back_the_whole_reply() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let reply = random_reply(&mut rng);
        let piece_bytes = [1, 300, usize::MAX][rng.usize(..3)];
        let mut service = Service { piece_bytes, ..Service::with_handles(random_handles(seed)) };
        let budget = [0, 60, 250, 900][rng.usize(..4)];
        let fitted = service.fit(&reply, budget);
        assert_eq!(service.follow(fitted, budget, &|_| ()), reply, "seed {seed}");
    }
}

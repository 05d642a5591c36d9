use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Action, Class, Money, Risk, Verdict};
use parley_protocol_policy::{MAX_POLICY_BYTES, Options, Policy, call, preset};

/// Monday 2026-09-21, 14:13:20 UTC.
const NOW: i64 = 1_790_000_000;

fn compile(text: &str) -> Policy {
    Policy::compile(preset(text).unwrap_or(text), Options::at(NOW)).unwrap()
}

fn caveats(text: &str) -> String {
    Value::from(compile(text).caveats().unwrap()).to_string()
}

fn documented() -> &'static str {
    include_str!("../../../docs/guides/policies.md").split("```toml\n").nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn presets_decide_as_documented() {
    use {Class::*, Risk::*, Verdict::Allow, Verdict::Deny, Verdict::RequireApproval as Ask};
    for (class, risk, cost, spent, expected) in [
        (Write, Low, 0, 0, [Ask, Allow, Allow]),
        (Write, Medium, 0, 0, [Ask, Ask, Allow]),
        (Send, Medium, 0, 0, [Ask, Ask, Allow]),
        (Delete, Low, 0, 0, [Ask, Ask, Allow]),
        (Delete, High, 0, 0, [Ask, Ask, Ask]),
        (Purchase, Low, 2500, 7500, [Ask, Allow, Allow]),
        (Purchase, Low, 2500, 7501, [Ask, Ask, Allow]),
        (Purchase, Low, 2501, 0, [Ask, Ask, Allow]),
        (Purchase, Medium, 20_001, 0, [Ask, Ask, Ask]),
        (Purchase, Low, 1, 100_000, [Ask, Ask, Deny]),
    ] {
        let action = Action::commit("s", "c", "h", risk).classes([class]).cost(Money::new(cost, "USD"));
        let decide = |name| compile(name).try_action(action.clone(), NOW, spent, 0).unwrap().decision;
        assert_eq!(["cautious", "balanced", "autonomous"].map(decide), expected, "{action:?} {spent}");
    }
}

#[test]
fn hours_follow_the_zones_clock_changes() {
    let policy = compile("zone = 'europe/berlin'\nexpires = '1y'\nhours = 'Mon-Fri 9:00-17:00'\nread = 'allow'");
    for (time, is_open) in [
        ("2026-10-23T06:59Z", false),
        ("2026-10-23T07:00Z", true),
        ("2026-10-24T12:00Z", false),
        ("2026-10-26T07:59Z", false),
        ("2026-10-26 09:00", true),
        ("2027-03-29T14:59Z", true),
        ("2027-03-29T15:00Z", false),
    ] {
        let trial = policy.try_action(Action::ask("s", "c"), policy.parse_time(time).unwrap(), 0, 0).unwrap();
        assert_eq!(trial.decision == Verdict::Allow, is_open, "{time}");
    }
}

#[test]
fn hours_are_read_as_people_type_them() {
    for (text, expected) in [
        ("monday", r#""days":[1],"from":0,"to":1440"#),
        ("Monday to Friday, 9am – 5:30pm", r#""days":[1,2,3,4,5],"from":540,"to":1050"#),
        ("weekends 12am-12pm", r#""days":[6,7],"from":0,"to":720"#),
        ("Sun-Tues and Thu 18:00-0:00", r#""days":[1,2,4,7],"from":1080,"to":1440"#),
        ("22:00-6:00", r#""days":[1,2,3,4,5,6,7],"from":1320,"to":360"#),
        ("Fri except 6:00-22:00", r#""days":[5],"from":1320,"to":360"#),
    ] {
        let caveats = caveats(&format!("zone = 'UTC'\nread.hours = '{text}'"));
        assert!(caveats.contains(expected), "{text}: {caveats}");
    }
}

#[test]
fn limits_become_their_caveats() {
    let authority =
        "authority = { key = 'ed25519:O2onvM62pC1io6jQKm8Nc2UyFXcd4kOmOsBIoYtZ2ik', clears_purchases = true }";
    for (line, expected) in [
        ("expires = 2026-09-22", r#"{"exp":1790035200}"#),
        ("starts = '1h'", r#"{"nbf":1790003600}"#),
        ("sub_agents = 0", r#"{"depth":0}"#),
        ("verbs = 'ask'", r#"{"verbs":["ASK"]}"#),
        ("or_ask.contacts = '*@a.example'", r#"{"or_ask":{"contact":{"in":["*@a.example"]}}}"#),
        ("or_deny.per_action = '1 USD'", r#"{"or_deny":{"per":{"max":100,"currency":"USD"}}}"#),
        ("countries.except = ['RU']", r#"{"geo":{"not_in":["RU"]}}"#),
        ("args.size = ['s', 2, true]", r#"{"args":{"size":{"in":["s","2","true"]}}}"#),
        ("zone = 'Asia/Tokyo'\nbudget = '3 uses/week'", r#""max":3,"every":"week","of":"holder","offset":32400}"#),
        (authority, r#""max_age":60}},{"cleared""#),
    ] {
        let caveats = caveats(&format!("{line}\nread = 'allow'"));
        assert!(caveats.contains(expected), "{caveats}");
    }
}

#[test]
fn a_fault_has_its_line_and_its_fix() {
    for (rest, line, fix) in [
        ("[purchase]\nper_action = 40 USD", 4, "per_action = \"40 USD\""),
        ("[purchase]\nper_action = '$40'", 4, "like 40 USD"),
        ("[purchase]\nbugdet = '1 USD a day'", 4, "did you mean budget?"),
        ("[purchase]\nbudget = '1 USD'", 4, "a month"),
        ("[write]\nrisk = 'low'\nsend = 'ask'", 5, "move it to the top"),
        ("[purchase]\nbudget = '1 USD a day'\nor_deny.budget = '2 USD a day'", 5, "two limits"),
        ("[purchase]\nbudget = '1 USD a day'\nbudget = '2 USD a week'", 5, "several budgets as a list"),
        ("[purchase]\nbudget = ['1 USD a day', '1 EUR a day']", 4, "both USD and EUR"),
        ("per_action = '1 EUR'\n[purchase]\nor_deny.budget = '1 USD a day'", 5, "both EUR and USD"),
        ("[purchase]", 3, "is empty"),
        ("write = “ask”", 3, "curly quotes"),
        ("```", 3, "remove the ```"),
        ("write = 'yes'", 3, "write cannot be \"yes\"; write \"allow\", \"ask\" or \"deny\""),
        ("hours = 'monday'", 3, "zone ="),
        ("zone = 'Berlin'", 3, "Europe/Berlin"),
        ("zone = 'EST'", 3, "not a time zone"),
        ("zone = 'UTC'\nhours = '9-5'", 4, "morning or evening"),
        ("zone = 'UTC'\nhours = 'Fri 22:00-6:00'", 4, "except 6:00-22:00"),
        ("zone = 'Europe/Paris'\nexpires = 'never'\nhours = 'mon'", 5, "10 years"),
        ("expires = '01/02/2027'", 3, "2027-03-31"),
        ("expires = 2020-01-01", 3, "has passed"),
        ("resources.except = [\n'a',\n'a*.key']", 5, "only at the end"),
        ("contacts = '@a.example'", 3, "*@a.example"),
        ("[[permission]]\nname = 'r'\nactions = 'read'\nmode = 'ask'", 3, "no effect on reads"),
        ("[[permission]]\nname = 'r'\nactions = 'read'", 2, "would never apply"),
    ] {
        let fault = Policy::compile(&format!("\nread = 'allow'\n{rest}"), Options::at(NOW)).unwrap_err();
        assert!(fault.line == line && fault.message.contains(fix), "{rest}: {fault}");
    }
}

#[test]
fn two_permissions_may_have_a_currency_each() {
    let abroad = "[[permission]]\nname = 'eu'\nactions = 'purchase'\nservices = 'shop.eu'\nper_action = '5 EUR'";
    let caveats = caveats(&format!("budget = '9 uses a day'\npurchase.per_action = '5 USD'\n{abroad}"));
    assert!(caveats.contains("EUR") && caveats.contains("USD"), "{caveats}");
}

#[test]
fn a_file_saved_on_windows_is_the_same() {
    assert_eq!(caveats(&format!("\u{feff}{}", documented().replace('\n', "\r\n"))), caveats(documented()));
}

#[test]
fn oversized_input_is_refused() {
    let long_list = format!("read.resources = [{}]", format!("'{}',", "a".repeat(240)).repeat(250));
    for (text, cause) in [
        ("#".repeat(MAX_POLICY_BYTES + 1), "longer than"),
        (format!("read = {}", "[".repeat(20_000)), "not valid TOML"),
        (long_list, "does not fit in a grant"),
    ] {
        let fault = Policy::compile(&text, Options::at(NOW)).unwrap_err();
        assert!(fault.message.contains(cause), "{fault}");
    }
}

#[test]
fn a_damaged_file_compiles_or_gives_a_printable_fault() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let mut text: Vec<char> = documented().chars().collect();
        for _ in 0..2 {
            let place = rng.usize(..text.len());
            text[place] = rng.choice("é€\u{1b}\u{202e}09.,:-*\" \n".chars().collect::<Vec<_>>()).unwrap();
        }
        let shown = match Policy::compile(&String::from_iter(text), Options::at(NOW)) {
            Ok(policy) => policy.to_string(),
            Err(fault) => format!("{fault}{}", fault.text),
        };
        assert!(!shown.contains(['\u{1b}', '\u{202e}']), "{shown}");
    }
}

#[test]
fn ops_answer_in_json() {
    let run = |op, input: &str| call(op, &json::parse(input).unwrap()).unwrap();
    let compiled = run("policy_compile", r#"{"policy":"read='allow'","now":0,"expires":9}"#).unwrap();
    assert_eq!(
        compiled.get("caveats").unwrap().to_string(),
        r#"[{"exp":9},{"permit":[{"id":"read","class":["read"]}]}]"#
    );
    assert_eq!(run("policy_check", r#"{"policy":"balanced","now":0}"#), Ok(Value::Null));
    assert_eq!(run("policy_check", r#"{"policy":"\nx=1","now":0}"#).unwrap().get("line"), Some(&2.into()));
    assert_eq!(run("policy_diff", r#"{"old":"cautious","new":"x","now":0}"#).unwrap_err().field(), "new");
    let action = r#"{"service":"s","capability":"c","verb":"COMMIT","risk":"low"}"#;
    let trial = run("policy_try", &format!(r#"{{"policy":"cautious","now":0,"action":{action}}}"#)).unwrap();
    assert_eq!(trial.get("decision"), Some(&"REQUIRE_APPROVAL".into()));
    assert!(call("authorize", &Object::new().into()).is_none());
}

//! A policy as data, and the values beside it.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Action, Class, Money, Risk, Verdict};
use parley_protocol_policy::{Fault, Options, Policy, Source};

type Naming<'a> = &'a dyn Fn(&str) -> Action;

const NOW: i64 = 1_790_000_000;

fn data(text: &str) -> Value {
    json::parse(text).unwrap()
}

fn compile(policy: impl Into<Value>, values: &str) -> Result<Policy, Fault> {
    let mut source = Source::new(policy);
    source.values = data(values).as_object().cloned();
    Policy::from_source(&source, Options::at(NOW))
}

#[test]
fn toml_data_and_values_give_the_same_caveats() {
    let written = "read = 'allow'\nsend.or_ask.contacts = ['ana@example.com', 'bo@example.com', '*@shop.example']\n\
        [[permission]]\nname = 'refunds'\nactions = 'purchase'\nper_action = '1.500 KWD'\nargs.qty = { max = 3 }\n\
        budget = '9 KWD a month for each order'\nargs.gift = false";
    let as_data = data(
        r#"{"read": "allow", "send": {"or_ask": {"contacts": [{"value": "to"}, "*@shop.example"]}},
        "permission": [{"name": "refunds", "actions": "purchase", "per_action": {"value": "cap"},
          "args": {"qty": {"max": {"value": "most"}}, "gift": {"value": "gift"}},
          "budget": {"limit": {"value": "all"}, "every": "month", "for_each": "order"}}]}"#,
    );
    let values = r#"{"to": ["ana@example.com", "bo@example.com"], "cap": {"amount": 1500, "currency": "KWD"},
        "most": 3, "gift": false, "all": "9 KWD"}"#;
    let caveats = |policy: Result<Policy, Fault>| policy.unwrap().caveats().unwrap();
    assert_eq!(caveats(compile(as_data, values)), caveats(compile(written, "null")));
}

#[test]
fn an_argument_named_value_is_no_placeholder() {
    for (text, values) in [
        ("write.args = { value = 'x' }", "{}"),
        ("write.or_ask.args.value = 'x'", "{}"),
        ("write.args.value = { value = 'v' }", r#"{"v": "x"}"#),
    ] {
        assert!(compile(text, values).unwrap().to_string().contains("argument value: only x"), "{text}");
    }
    let nested = compile("write.args.args = { value = 'v' }", r#"{"v": "x"}"#);
    assert!(nested.unwrap().to_string().contains("argument args: only x"));
}

#[test]
fn a_fault_names_its_place_and_its_value() {
    let to = || data(r#"{"read": "allow", "send": {"contacts": ["a@b.example", {"value": "to"}]}}"#);
    for (policy, values, said) in [
        (to(), "{}", r#"send.contacts[1]: the value "to" is missing; give it"#),
        (to(), r#"{"too": "a"}"#, r#"send.contacts[1]: the value "to" is missing; did you mean "too"?"#),
        (to(), r#"{"to": "a", "cc": "b"}"#, r#"the value "cc" is not used"#),
        (to(), r#"{"to": "*@example.com"}"#, r#"send.contacts[1]: the value "to": "*@example.com" has a *"#),
        (to(), r#"{"to": ["a", "@example.com"]}"#, r#"send.contacts[1]: the value "to": "@example.com" is not one"#),
        (to(), r#"{"to": "a@b, c@d"}"#, r#"send.contacts[1]: the value "to": "a@b, c@d" is not one"#),
        (to(), r#"{"to": null}"#, r#"send.contacts[1]: the value "to" must be text"#),
        (to(), r#"{"to": {"except": ["a"]}}"#, r#"send.contacts[1]: the value "to" must be text"#),
        (to(), r#"{"to": {"amount": 500, "currency": "jpy"}}"#, r#"send.contacts[1]: the value "to" must be text"#),
        (data(r#"{"send": {"contacts": null}}"#), "{}", "send.contacts: contacts cannot be this null"),
        (
            data(r#"{"permission": [{"nme": 1}]}"#),
            "{}",
            r#"permission[0].nme: "nme" is not a key here; did you mean name?"#,
        ),
        (data("[]"), "{}", "expected TOML, a preset's name or an object"),
        ("balanced".into(), r#"{"to": "a"}"#, r#"line 1: the value "to" is not used"#),
        ("\nread.resources = { value = 'r' }".into(), r#"{"r": "~/a"}"#, r#"line 2: the value "r": "~/a" would stand"#),
        (
            "write.budget = { value = 'b' }".into(),
            r#"{"b": "1 use for each x"}"#,
            r#"line 1: the value "b": a value cannot"#,
        ),
    ] {
        let fault = compile(policy, values).unwrap_err().to_string();
        assert!(fault.starts_with(said), "{fault}");
    }
}

#[test]
fn a_value_that_is_used_often_cannot_make_a_policy_huge() {
    let text = format!("read.resources = [{}]", "{ value = 'v' },".repeat(3000));
    let fault = compile(text, &format!(r#"{{"v": "{}"}}"#, "x".repeat(60_000))).unwrap_err();
    assert!(fault.message.contains("past 65536 bytes"), "{fault}");
}

#[test]
fn a_value_admits_itself_and_nothing_else() {
    let mut rng = fastrand::Rng::with_seed(19);
    let pieces =
        ["a", "b", "*", "@", "/", ".", "..", "~", ",", "\"", "'", " ", "?", "[", "{", "\\", "%2e", "＊", "а", "\n"];
    let mut word = || (0..rng.usize(1..4)).map(|_| rng.choice(pieces).unwrap()).collect::<String>();
    let base = || Action::commit("s", "c", "h", Risk::Low).classes([Class::Send]).cost(Money::new(0, "USD"));
    let facts: [(&str, Naming<'_>); 6] = [
        ("contacts", &|it| base().contacts([it])),
        ("resources", &|it| base().resources([it])),
        ("args.x", &|it| base().arg("x", it)),
        ("categories", &|it| base().category(it)),
        ("services", &|it| Action::commit(it, "c", "h", Risk::Low).classes([Class::Send])),
        ("capabilities", &|it| Action::commit("s", it, "h", Risk::Low).classes([Class::Send])),
    ];
    let mut compiled = 0;
    for (key, action) in facts.iter().cycle().take(360) {
        let value = word();
        let source = Source::new(format!("send.{key} = {{ value = 'v' }}")).value("v", &*value);
        let Ok(policy) = Policy::from_source(&source, Options::at(NOW)) else { continue };
        compiled += 1;
        let allows = |it: &str| policy.try_action(action(it), NOW, 0, 0).unwrap().decision == Verdict::Allow;
        assert!(allows(&value), "{key} {value:?}");
        let stem = value.replace('*', "");
        for other in [word(), format!("{stem}a"), format!("a{stem}"), format!("{stem}/"), format!("{stem}/a")] {
            assert!(other == value || !allows(&other), "{key} {value:?} admits {other:?}");
        }
    }
    assert!(compiled > 100, "{compiled}");
}

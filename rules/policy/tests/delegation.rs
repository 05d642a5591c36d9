use parley_protocol_core::json::Value;
use parley_protocol_core::{Caveat, Grant, SecretKey};
use parley_protocol_policy::{Options, Policy, check_delegation, preset};

const NOW: i64 = 1_790_000_000;

fn key(byte: u8) -> SecretKey {
    SecretKey::from_seed([byte; 32])
}

fn issue(caveats: Vec<Caveat>) -> Grant {
    Grant::issue(&key(1), key(2).public_key(), caveats, NOW, "nonce").unwrap()
}

fn under(text: &str) -> Grant {
    issue(Policy::compile(preset(text).unwrap_or(text), Options::at(NOW)).unwrap().caveats().unwrap())
}

#[test]
fn each_kind_of_widening_is_named_and_narrowing_passes() {
    for (parent, narrower, wider, named) in [
        (r#"{"exp":60}"#, r#"{"exp":60}"#, r#"{"exp":120}"#, "00:02"),
        (r#"{"nbf":60}"#, r#"{"nbf":61}"#, r#"{"nbf":0}"#, "00:01"),
        (r#"{"svc":["a","b"]}"#, r#"{"svc":["b"]}"#, r#"{"svc":["b","c"]}"#, "b or c"),
        (r#"{"can":["a.*"]}"#, r#"{"can":["a.b*"]}"#, r#"{"can":["a*"]}"#, "a.*"),
        (r#"{"verbs":["ASK"]}"#, r#"{"risk":"high"}"#, r#"{"verbs":["COMMIT"]}"#, "COMMIT"),
        (r#"{"risk":"medium"}"#, r#"{"risk":"low"}"#, r#"{"risk":"high"}"#, "medium"),
        (r#"{"depth":2}"#, r#"{"depth":1}"#, r#"{"depth":2}"#, "1 level"),
        (r#"{"res":{"in":["a/*"]}}"#, r#"{"res":{"not_in":["a/b"]}}"#, r#"{"res":{"in":["b"]}}"#, "a/*"),
        (r#"{"args":{"n":{"max":5}}}"#, r#"{"args":{"n":{"min":1}}}"#, r#"{"args":{"n":{"max":6}}}"#, "at most 5"),
        (
            r#"{"spend":{"max":100,"currency":"USD"}}"#,
            r#"{"spend":{"max":100,"currency":"USD"}}"#,
            r#"{"spend":{"max":1,"currency":"EUR"}}"#,
            "EUR",
        ),
    ] {
        let parent = issue(vec![parent.parse().unwrap()]);
        assert_eq!(check_delegation(&parent, &[narrower.parse().unwrap()]), Ok(()));
        let message = check_delegation(&parent, &[wider.parse().unwrap()]).unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
    }
}

#[test]
fn every_block_above_counts() {
    let parent = issue(vec![Caveat::depth(1)]).delegate(&key(2), key(3).public_key(), [], NOW).unwrap();
    assert!(check_delegation(&parent, &[]).unwrap_err().to_string().contains("another level"));
}

#[test]
fn limits_inside_the_parents_permissions_count() {
    let per = |cents| [Caveat::per(parley_protocol_core::Money::new(cents, "USD"))];
    assert_eq!(check_delegation(&under("balanced"), &per(2500)), Ok(()));
    assert!(check_delegation(&under("balanced"), &per(2501)).unwrap_err().to_string().contains("25.00 USD"));
    assert!(check_delegation(&under("write.services = 'a'"), &[Caveat::services(["b"])]).is_err());
}

#[test]
fn a_sub_agents_policy_fits_its_parent() {
    let compile = |parent: &str, text: &str| {
        let parent = under(parent);
        Policy::compile(preset(text).unwrap_or(text), Options::at(NOW + 99).delegating(&parent, key(3).public_key()))
    };
    assert_eq!(compile("balanced", "balanced").unwrap().expires(), Some(NOW + 30 * 86_400));
    assert!(compile("autonomous", "balanced").is_ok());
    assert!(compile("balanced", "autonomous").unwrap_err().message.contains("medium risk"));
    assert!(compile("read = 'allow'", "send = 'allow'").unwrap_err().message.contains("to send"));
    assert!(
        compile("balanced", "expires = 'never'\nread = 'allow'").unwrap_err().message.contains("parent grant expires")
    );
}

#[test]
fn sub_agents_have_their_own_meters_unless_shared() {
    let parent = under("balanced");
    let permit = |text: &str, holder: u8| {
        let policy = Policy::compile(text, Options::at(NOW).delegating(&parent, key(holder).public_key())).unwrap();
        Value::from(policy.caveats().unwrap()).to_string()
    };
    let own = "purchase.budget = '5 USD a day'";
    let shared = "purchase.budget = { limit = '5 USD a day', shared = true }";
    assert_ne!(permit(own, 3), permit(own, 4));
    assert_eq!(permit(own, 3), permit(own, 3));
    assert_eq!(permit(shared, 3), permit(shared, 4));
}

//! Policies from what an agent has done: the replay, the smallest edit, and the draft.

use parley_protocol_core::terms::{self, Exposure};
use parley_protocol_core::{Action, Caveat, Class, Grant, LastingApproval, Money, Paths, Risk, SecretKey, Verdict};
use parley_protocol_policy::{Draft, Options, Past, Policy, Replay, preset, remedy, suggest};

/// A Monday, at 14:13 UTC.
const NOW: i64 = 1_790_000_000;

fn policy(text: &str) -> Policy {
    Policy::compile(preset(text).unwrap_or(text), Options::at(NOW)).unwrap_or_else(|fault| panic!("{fault}\n{text}"))
}

fn signed(draft: Draft) -> Grant {
    let [person, agent] = [1, 2].map(|byte| SecretKey::from_seed([byte; 32]));
    draft.sign(&person, agent.public_key(), NOW, "n").unwrap()
}

fn grant(text: &str) -> Grant {
    signed(Draft::of_policy(&policy(text)).unwrap())
}

fn act(service: &str, capability: &str, class: Class) -> Action {
    let mut action = Action::commit(service, capability, "h", Risk::Low).classes([class]).contacts([""; 0]);
    action.paths = Some(Paths::default());
    action
}

fn order(service: &str, dollars: i64) -> Action {
    act(service, "order", Class::Purchase).cost(Money::new(dollars * 100, "USD"))
}

fn mail(to: &str) -> Action {
    act("mail", "send", Class::Send).contacts([to])
}

fn ran(actions: impl IntoIterator<Item = Action>) -> Vec<Past> {
    let past = |(n, action)| Past {
        n,
        at: NOW + n,
        action,
        summary: String::new(),
        decided: Verdict::Allow,
        ran: true,
        was_refused: false,
        is_partial: false,
        folders: Vec::new(),
    };
    (1..).zip(actions).map(past).collect()
}

fn verdict(text: &str, action: Action) -> Verdict {
    policy(text).try_action(action, NOW, 0, 0).unwrap().decision
}

#[test]
fn a_replay_counts_budgets_as_it_goes_and_outlives_the_policy() {
    let mut history = ran([30, 30, 30, 30, 5].map(|dollars| order("shop", dollars)));
    history[1].ran = false;
    let replay =
        Replay::of("expires = '1h'\npurchase.or_deny.budget = '70 USD in total'", &history, NOW + 99_999).unwrap();
    assert_eq!((replay.allowed, replay.asked, replay.denied), (4, 0, 1));
    assert_eq!((replay.changes[0].n, replay.changes[0].would_be), (4, Verdict::Deny));
}

#[test]
fn the_smallest_edit_changes_only_what_is_in_the_way() {
    let file = |path: &str| act("files", "save", Class::Write).resources([path]);
    for (text, action, added) in [
        ("balanced", order("shop", 52), &["per_action = \"52.00 USD\""][..]),
        (
            "autonomous",
            order("shop", 1200),
            &["per_action = \"1200.00 USD\"", "or_deny.budget = \"1200.00 USD a month\""],
        ),
        ("send.contacts = ['*@a.example']", mail("bo@b.example"), &["contacts = [\"*@a.example\", \"bo@b.example\"]"]),
        ("write.args.qty = { min = 1, max = 12 }", file("x").arg("qty", 13), &["args.qty = { min = 1, max = 13 }"]),
        ("write.resources.except = ['**/.env', '*.pem']", file("/a/.env"), &["resources = { except = [\"*.pem\"] }"]),
        (
            "write.resources.except = ['**/.env', '*.pem', '!**/ca.pem']",
            file("/a/.env"),
            &["resources = { except = [\"*.pem\", \"!**/ca.pem\"] }"],
        ),
        ("zone = 'UTC'\nwrite.hours = 'Tue 9:00-12:00'", file("x"), &["hours = \"Mon, Tue 9:00-14:14\""]),
        ("services = 'a'\nwrite = 'allow'", file("x"), &["services = [\"a\", \"files\"]"]),
        ("write = 'allow'", file("x"), &[]),
    ] {
        let remedy = remedy(&grant(text), &action, NOW, &[]).unwrap();
        assert_eq!(remedy.edits.iter().flat_map(|edit| &edit.added).collect::<Vec<_>>(), added, "{text}");
        assert_eq!(remedy.remains, None, "{text}");
    }
}

#[test]
fn a_class_that_asks_or_is_denied_gets_an_exception_and_is_not_opened() {
    for text in ["send = 'ask'", "send = 'deny'", "read = 'allow'"] {
        let edits = remedy(&grant(text), &mail("bo@b.example"), NOW, &[]).unwrap().edits;
        let edited = format!("{text}\n{}", edits[0].added.join("\n"));
        assert_eq!(verdict(&edited, mail("bo@b.example")), Verdict::Allow, "{edited}");
        assert_ne!(verdict(&edited, mail("eve@b.example")), Verdict::Allow);
        assert_ne!(verdict(&edited, act("chat", "post", Class::Send)), Verdict::Allow);
    }
    let bought = remedy(&grant("cautious"), &order("shop", 9), NOW, &[]).unwrap();
    assert!(matches!(bought.worst_case.unwrap().alone, Exposure::AtMost(sums) if sums[0].month == 900));
}

#[test]
fn a_grant_of_flags_is_changed_by_flags_and_what_was_spent_counts() {
    let usd = |dollars: i64| Money::new(dollars * 100, "USD");
    let grant = signed(Draft::new([Caveat::per(usd(25)), Caveat::spend(usd(100))]));
    let used = [(grant.allowances(NOW).remove(0), 9000)];
    let edits = remedy(&grant, &order("shop", 30), NOW, &used).unwrap().edits;
    assert_eq!(edits.iter().flat_map(|edit| &edit.flag).collect::<Vec<_>>(), ["--per 30.00USD", "--spend 120.00USD"]);
}

#[test]
fn a_value_that_the_agent_chose_never_becomes_a_pattern() {
    let text = "send.or_ask.contacts = ['ana@a.example']";
    for to in ["*", "*@gmail.com", "a\"]\nread = 'allow'"] {
        let remedy = remedy(&grant(text), &mail(to), NOW, &[]).unwrap();
        assert!(remedy.edits.is_empty() && remedy.remains.is_some(), "{remedy:?}");
        let draft = suggest(&grant(text), &[], &ran([mail(to)]), NOW).unwrap();
        assert_eq!(verdict(&draft, mail("eve@gmail.com")), Verdict::RequireApproval, "{draft}");
    }
    assert!(suggest(&grant("write = 'allow'"), &[], &ran([act("files", "*", Class::Write)]), NOW).is_err());
}

#[test]
fn a_draft_covers_what_ran_and_little_else() {
    let mut history = ran([mail("bo@b.example"), mail("eve@b.example"), order("shop", 12), order("shop", 52)]);
    history[1].ran = false;
    let draft = suggest(&grant("balanced"), &[], &history, NOW).unwrap();
    let expected = r#"expires = "2026-10-21T14:13:20Z"

[[permission]]
name = "send"
actions = ["send"]
services = ["mail"]
capabilities = ["send"]
risk = "low"
or_ask.contacts = ["bo@b.example"]

[[permission]]
name = "purchase"
actions = ["purchase"]
services = ["shop"]
capabilities = ["order"]
risk = "low"
per_action = "25.00 USD"
budget = "100.00 USD a month""#;
    assert_eq!(draft, expected);
    assert!(!suggest(&grant("balanced"), &["send".into()], &history, NOW).unwrap().contains("mail"));
}

#[test]
fn a_draft_keeps_what_denies_and_writes_many_files_as_their_folder() {
    let text = "zone = 'Asia/Tokyo'\nhours = 'Mon except 1:00-2:00'\nwrite.resources.except = ['**/.env']";
    let save = |path: &str| act("files", "save", Class::Write).resources([path]);
    let draft = suggest(&grant(text), &[], &ran((0..20).map(|n| save(&format!("/work/src/{n}.rs")))), NOW).unwrap();
    assert!(draft.contains("hours = \"Mon except 1:00-2:00\""), "{draft}");
    let verdicts = ["/work/src/new.rs", "/work/other", "/work/src/.env"].map(|path| verdict(&draft, save(path)));
    assert_eq!(verdicts, [Verdict::Allow, Verdict::RequireApproval, Verdict::Deny], "{draft}");
}

#[test]
fn a_draft_covers_the_folder_of_a_lasting_approval() {
    let grant = grant("write = 'ask'");
    let save = |path: &str| {
        let mut action = act("files", "save", Class::Write).resources([path]);
        action.paths.as_mut().unwrap().meanings.insert(path.into(), [path.into()].into());
        action
    };
    let always: LastingApproval = terms::lasting_approvals(&grant, &save("/work/a"), NOW).remove(0);
    let draft = suggest(&grant, &[], &[Past::of_lasting(&always.within("/work").unwrap(), NOW)], NOW).unwrap();
    assert_eq!(
        ["/work/b/c", "/etc/d"].map(|path| verdict(&draft, save(path))),
        [Verdict::Allow, Verdict::RequireApproval]
    );
}

#[test]
fn no_draft_can_spend_more_than_its_grant() {
    let policies = [
        "cautious",
        "balanced",
        "familiar",
        "autonomous",
        "purchase.budget = ['10 USD a day', '99 USD a month', '4 uses a day']",
        "budget = '70 USD in total'\npurchase.or_deny.budget = { limit = '60 USD a week', meter = 'home' }",
        "[purchase]\nper_action = '5 USD'\nbudget = '3 uses a week'",
    ];
    let figures = |exposure: Exposure| match exposure {
        Exposure::AtMost(sums) => sums.first().map_or([0; 4], |it| [it.day, it.week, it.month, it.total.unwrap()]),
        Exposure::Unbounded { .. } => [i64::MAX; 4],
    };
    let mut rng = fastrand::Rng::with_seed(17);
    for text in policies.iter().cycle().take(21) {
        let history = ran((0..rng.usize(1..9)).map(|_| order(rng.choice(["a", "b", "c"]).unwrap(), rng.i64(1..900))));
        let draft = suggest(&grant(text), &[], &history, NOW).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let [old, new] = [grant(text), grant(&draft)].map(|grant| terms::worst_case(&grant, &[], NOW));
        for (old, new) in [(old.alone, new.alone), (old.approved, new.approved)] {
            assert!(figures(new).into_iter().zip(figures(old)).all(|(new, old)| new <= old), "{text}\n\n{draft}");
        }
    }
}

use fastrand::Rng;
use parley_protocol_core::{Action, Class, Engine, Grant, Money, Request, Risk, SecretKey, Verb, Verdict};
use parley_protocol_policy::{Options, Policy, preset};

const NOW: i64 = 1_790_000_000;

fn compile(text: &str) -> Policy {
    Policy::compile(preset(text).unwrap_or(text), Options::at(NOW)).unwrap()
}

#[test]
fn stepping_down_a_preset_only_narrows() {
    for (old, new) in [("balanced", "cautious"), ("balanced", "balanced")] {
        assert_eq!(compile(old).diff(&compile(new)).wider, [""; 0]);
    }
}

#[test]
fn a_change_is_said_once() {
    let diff = compile("purchase.per_action = '2 USD'").diff(&compile("purchase.per_action = '3 USD'"));
    let words =
        "purchase: was up to 2.00 USD per action (otherwise ask); now up to 3.00 USD per action (otherwise ask)";
    assert_eq!((diff.wider, diff.narrower), (vec![words.to_owned()], vec![]));
}

#[test]
fn sparing_a_name_is_wider() {
    let [all, most] =
        ["", ", '!**/.env.example'"].map(|more| compile(&format!("read.resources.except = ['**/.env.*'{more}]")));
    let wider = all.diff(&most).wider;
    assert!(matches!(&wider[..], [words] if words.contains("except **/.env.* (but not **/.env.example)")), "{wider:?}");
    assert_eq!(most.diff(&all).wider, [""; 0]);
}

#[test]
fn a_name_is_spared_only_where_that_does_something() {
    for (resources, fix) in [
        ("['!**/a']", "would do nothing"),
        ("{ except = ['/w/*', '!**/a'] }", "would do nothing"),
        ("{ except = ['*.pem', '!ca.pem'] }", "write \"!**/ca.pem\""),
        ("{ except = ['*.pem', '!/w/a.pem'] }", "cannot be spared"),
        ("{ except = ['*.pem', '!**/tests/a.pem'] }", "cannot be spared"),
        ("{ except = ['*.pem', '!**/a*'] }", "cannot be spared"),
    ] {
        let error = Policy::compile(&format!("read.resources = {resources}"), Options::at(NOW)).unwrap_err();
        assert!(error.to_string().contains(fix), "{error}");
    }
}

#[test]
fn a_renamed_meter_starts_again_and_so_is_wider() {
    let on = |meter| compile(&format!("purchase.budget = {{ limit = '9 USD a day', meter = '{meter}' }}"));
    assert_eq!(on("a").diff(&on("b")).wider.len(), 1);
}

/// Keys, and the values that each may have.
const LIMITS: &[(&str, &[&str])] = &[
    ("per_action", &["'1 USD'", "'2 USD'", "'2 EUR'"]),
    ("budget", &["'2 USD a day'", "'3 USD a day'", "'2 uses a day'", "{ limit = '2 USD a day', meter = 'm' }"]),
    ("risk", &["'low'", "'medium'"]),
    ("hours", &["'mon'", "'mon-tue'", "'9:00-17:00'", "'15:00-10:00'"]),
    ("resources", &["'a/*'", "'a/b'", "'*'", "'a/../b'", "{ except = 'a/b' }", "{ except = 'b*' }"]),
    ("contacts", &["'*@x'", "'A@x'", "'a*'", "{ except = '*@x' }", "{ except = 'a*' }", "{ except = 'a@y' }"]),
    ("args.n", &["{ max = 1 }", "{ max = 2 }", "{ min = 2 }", "[1, 2]", "1"]),
    ("expires", &["'1d'", "'2d'"]),
];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// Each slot is a line of the file, which its seed fills in or leaves out. Changing one seed is a small edit.
fn policy_text(shape: u64, seeds: &[u64]) -> String {
    let mut shape = Rng::with_seed(shape);
    let mut seeds = seeds.iter().map(|&seed| Rng::with_seed(seed));
    let mut text = String::from("zone = 'Europe/Berlin'\n");
    for table in 0..4 {
        let mut line = |key: &str, values: &[&str], odds: u8| {
            let mut rng = seeds.next().unwrap();
            let value = pick(&mut rng, values);
            if rng.u8(..10) < odds { format!("{key} = {value}\n") } else { String::new() }
        };
        if table > 0 {
            text += &format!("[[permission]]\nname = 'p{table}'\n");
            text += &line("actions", &["['read', 'write', 'purchase']", "['write', 'purchase']", "'write'"], 10);
            text += &line("mode", &["'ask'", "'ask'", "'deny'"], 2);
        }
        let odds = if table == 0 || table == 3 { 1 } else { 6 };
        text += &line("services", &["'s'", "'t'", "['s', 't']"], odds);
        text += &line("capabilities", &["'c*'", "'c.d'", "'c.*'", "'c.'"], odds);
        let (key, values) = pick(&mut shape, LIMITS);
        for wrapper in ["", "or_ask.", "or_deny."] {
            text += &line(&format!("{wrapper}{key}"), values, if table == 0 { 1 } else { 3 });
        }
    }
    text
}

fn action(rng: &mut Rng) -> Action {
    let service = pick(rng, &["s", "t", "u"]);
    let capability = pick(rng, &["c", "c.", "c.d", "c.e", "x"]);
    let mut action = Action::commit(service, capability, "hash", pick(rng, Risk::ALL))
        .classes([pick(rng, &[Class::Write, Class::Purchase])])
        .resources([pick(rng, &["a/b", "a/c", "b", "a/../b"])])
        .contacts([pick(rng, &["a@x", "b@X", "a@y", "b@y"])])
        .arg("n", rng.i64(0..4));
    action.verb = if rng.bool() { Verb::Commit } else { pick(rng, Verb::ALL) };
    action.cost = rng.bool().then(|| Money::new(rng.i64(0..4) * 100, pick(rng, &["USD", "USD", "EUR"])));
    action
}

#[test]
fn the_core_never_permits_more_unless_the_diff_says_wider() {
    let mut rng = Rng::with_seed(3);
    let engine = Engine::new();
    let key = SecretKey::from_seed([1; 32]);
    let mut narrowings = 0;
    let mut tightened = 0;
    while narrowings < 250 {
        let shape = rng.u64(..);
        let mut seeds = Vec::from_iter((0..26).map(|_| rng.u64(..)));
        let old_text = policy_text(shape, &seeds);
        let Ok(old) = Policy::compile(&old_text, Options::at(NOW)) else { continue };
        (0..3).for_each(|_| seeds[rng.usize(..26)] = rng.u64(..));
        let new_text = policy_text(shape, &seeds);
        let Ok(new) = Policy::compile(&new_text, Options::at(NOW)) else { continue };
        if old_text == new_text || !old.diff(&new).wider.is_empty() {
            continue;
        }
        narrowings += 1;
        let grants = [old, new].map(|policy| Grant::issue(&key, key.public_key(), policy.caveats().unwrap(), NOW, ""));
        let grants = grants.map(Result::unwrap);
        for _ in 0..150 {
            let request = Request::new(NOW + rng.i64(0..200_000), action(&mut rng));
            let request = request.trust(key.public_key()).holder(key.public_key()).usage([]);
            let requests = grants.each_ref().map(|grant| request.clone().grant(grant));
            let counters = requests.iter().flat_map(|request| engine.authorize(request).unwrap().report().limits);
            let usage: Vec<_> =
                counters.map(|c| (c.counter, rng.i64(0..3) * if c.max < 9 { 1 } else { 100 })).collect();
            let [before, after] = requests.map(|request| {
                let verdict = engine.authorize(&request.usage(usage.clone())).unwrap().report().decision;
                [Verdict::Deny, Verdict::RequireApproval, Verdict::Allow].iter().position(|v| *v == verdict)
            });
            assert!(after <= before, "{old_text}\n=>\n{new_text}\n{request:?}\n{usage:?}");
            tightened += usize::from(after < before);
        }
    }
    assert!(tightened > 500, "the edits hardly mattered: {tightened}");
}

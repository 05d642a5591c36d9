use parley_protocol_core::Risk;

use super::*;

fn shipped(name: &str, options: &Options) -> Adapter {
    let (spec, requests) = load(None, Some(name), |_| None);
    assert!(requests.is_empty());
    let adapter = Adapter::new(&spec.unwrap(), options).unwrap();
    assert!(adapter.skipped().is_empty() && Service::new(adapter.config().clone()).is_ok());
    adapter
}

fn own(preset: &str, options: &Options) -> Result<Adapter> {
    let spec = document("paths: {/a: {get: {operationId: op}, post: {operationId: buy}, delete: {}}}");
    let disk = [("file:///p/mine.yaml", preset), ("file:///p/api.yaml", &spec)];
    Adapter::new(&load(None, Some("file:///p/mine.yaml"), files(&disk)).0?, options)
}

fn reply(adapter: &Adapter, name: &str, params: &str, body: &str) -> String {
    finished(adapter.resume(start(adapter, name, params).unwrap(), Ok(response(200, &[], body)), NOW))
        .unwrap()
        .to_compact()
}

#[test]
fn the_shipped_presets_start_with_no_network() {
    for (name, id, asks, intents) in [
        ("github", "api.github.com", 10, 7),
        ("petstore", "petstore3.swagger.io", 7, 12),
        ("slack", "slack.com", 10, 8),
        ("stripe", "api.stripe.com", 12, 11),
    ] {
        let adapter = shipped(name, &Options::default().base_url("http://mock.test"));
        let count = |kind| adapter.config().capabilities.iter().filter(|capability| capability.kind == kind).count();
        assert_eq!((&*adapter.config().id, count(Kind::Ask), count(Kind::Intent)), (id, asks, intents));
        assert_eq!(adapter.undescribed(), 0, "{name}");
    }
}

#[test]
fn github_is_anonymous_without_a_token() {
    for (token, authorization) in [("", None), ("ghp_abcdef\n", Some("Bearer ghp_abcdef"))] {
        let mut options = Options::default();
        options.variables.insert("GITHUB_TOKEN".into(), token.into());
        let adapter = shipped("github", &options);
        let sent = start(&adapter, "github.users_get_authenticated", "{}").unwrap();
        assert_eq!(
            (header(sent.request(), "authorization"), adapter.config().require_grant),
            (authorization, authorization.is_some())
        );
    }
}

#[test]
fn github_s_issues_are_paged_by_their_cursor() {
    let adapter = shipped("github", &Options::default());
    let list = |params: &str| start(&adapter, "github.issues_list_for_repo", params).unwrap();
    let link = ("Link", r#"<https://api.github.com/repositories/1/issues?page=2&after=Y3U%3D>; rel="next""#);
    let first = adapter.resume(list(r#"{"owner":"o","repo":"r"}"#), Ok(response(200, &[link], "[]")), NOW);
    assert_has(finished(first).unwrap().to_compact(), r#""next_params":{"page":2,"after":"Y3U="}"#);
    assert_has(&list(r#"{"owner":"o","repo":"r","page":2,"after":"Y3U="}"#).request().url, "after=Y3U%3D");
}

#[test]
fn github_s_risks() {
    let adapter = shipped("github", &Options::default());
    let risky = adapter.config().capabilities.iter().filter(|capability| capability.risk > Some(Risk::Low));
    let risky: Vec<_> = risky.map(|capability| (&*capability.name, capability.risk.unwrap())).collect();
    assert_eq!(risky, [("github.pulls_create", Risk::Medium), ("github.pulls_merge", Risk::High)]);
}

#[test]
fn github_s_files_have_slashes_and_are_decoded_before_they_are_scrubbed() {
    let adapter = shipped("github", &Options::default().header("Authorization", "token abc123"));
    let params = |path| format!(r#"{{"owner":"o","repo":"r","path":"{path}"}}"#);
    let sent = |path| {
        start(&adapter, "github.repos_get_content", &params(path)).map(|sent| sent.request().url.path().to_owned())
    };
    assert_eq!(sent("/src/a b#.rs").unwrap(), "/repos/o/r/contents/src/a%20b%23.rs");
    assert_eq!(sent("").unwrap(), "/repos/o/r/contents");
    assert!(sent("a/../../../hooks").is_err());
    let file = r#"{"path": "k", "url": "u", "content": "a2V5IGFi\nYzEyMw==\n"}"#;
    assert_eq!(
        reply(&adapter, "github.repos_get_content", &params("k"), file),
        r#"{"path":"k","content":"key [redacted]"}"#
    );
}

#[test]
fn github_shows_what_a_write_would_replace_and_what_is_not_an_issue() {
    let adapter = shipped("github", &Options::default());
    let issue = r#"{"number": 1, "assignees": [{"login": "ana"}, {"login": "cy"}], "labels": [{"name": "a, b"}, "c"],
        "pull_request": {"html_url": "u"}}"#;
    assert_eq!(
        reply(&adapter, "github.issues_get", r#"{"owner":"o","repo":"r","issue_number":1}"#, issue),
        r#"{"number":1,"labels":"\"a, b\", c","assignees":"ana, cy","pull_request":"u"}"#
    );
    let large = r#"{"size": 2000000, "encoding": "none", "content": "", "download_url": "u?token=t"}"#;
    assert_eq!(
        reply(&adapter, "github.repos_get_content", r#"{"owner":"o","repo":"r","path":"a"}"#, large),
        r#"{"size":2000000,"encoding":"none","content":""}"#
    );
}

#[test]
fn stripe_s_amounts_are_counted_in_iso_s_minor_units() {
    let adapter = shipped("stripe", &Options::default());
    let cases =
        [("usd", 5000), ("jpy", 5000), ("kwd", 5000), ("huf", 5000), ("idr", 5000), ("cve", 5000), ("ugx", 5000)];
    for (currency, minor) in cases.into_iter().chain([("isk", 50), ("mga", 500_000)]) {
        for name in ["stripe.PostPaymentIntents", "stripe.PostPayouts"] {
            let plan = local(&adapter, Handler::Plan, name, &format!(r#"{{"amount":5000,"currency":"{currency}"}}"#));
            let cost = format!(r#"{{"amount":{minor},"currency":"{}"}}"#, currency.to_uppercase());
            assert_eq!(plan.unwrap().get("cost").unwrap().to_compact(), cost);
        }
    }
}

#[test]
fn a_price_that_the_arguments_do_not_tell_is_unknown() {
    let stripe = shipped("stripe", &Options::default());
    let tools = "[tools.op]\nclass = 'purchase'\nprice = { argument = 'amount?', unit = 'minor', currency = 'USD' }";
    let options = Options::default().tools(&Tools::parse(tools).unwrap());
    let own = operation_with("post /a", &json_body("{properties: {amount: {}}}"), &options);
    assert_has(local(&own, Handler::Plan, "t.op", r#"{"amount":5}"#).unwrap(), r#""cost":{"amount":5,"#);
    for (adapter, name, params) in [
        (&stripe, "stripe.PostRefunds", r#"{"payment_intent":"pi_1"}"#),
        (&stripe, "stripe.PostRefunds", r#"{"payment_intent":"pi_1","amount":1}"#),
        (&stripe, "stripe.PostSubscriptions", r#"{"customer":"c","items":[{"price":"p"}]}"#),
        (&own, "t.op", "{}"),
    ] {
        let plan = local(adapter, Handler::Plan, name, params).unwrap();
        assert!(plan.get("cost").is_none_or(Value::is_null), "{plan}");
        assert_has(&plan, r#""undescribed":true"#);
        assert_has(&plan, r#""charge""#);
    }
}

#[test]
fn stripe_and_slack_name_their_variable_and_their_contacts() {
    let [stripe, slack] = ["stripe", "slack"].map(|name| shipped(name, &Options::default()));
    assert_has(stripe.lacking().concat(), "api.stripe.com: set STRIPE_SECRET_KEY");
    assert_has(slack.lacking().concat(), "slack.com: set SLACK_BOT_TOKEN");

    let payment = r#"{"amount":1,"currency":"usd","receipt_email":"a@b.example","metadata":{"k":"v"}}"#;
    assert_has(
        local(&stripe, Handler::Plan, "stripe.PostPaymentIntents", payment).unwrap(),
        r#""contacts":["a@b.example"]"#,
    );
    let sent = start(&stripe, "stripe.PostPaymentIntents", payment).unwrap();
    assert!(
        body(sent.request()).ends_with("&metadata%5Bk%5D=v") && header(sent.request(), "idempotency-key").is_some()
    );
    let paid = r#"{"id": "pi_1", "client_secret": "pi_1_secret"}"#;
    assert_eq!(reply(&stripe, "stripe.PostPaymentIntents", payment, paid), r#"{"id":"pi_1"}"#);

    let message = r#"{"channel":"C1","text":"hi"}"#;
    assert_has(local(&slack, Handler::Plan, "slack.chat_postMessage", message).unwrap(), r#""contacts":["C1"]"#);
    let failed = response(200, &[], r#"{"ok": false, "error": "not_authed"}"#);
    let turn = slack.resume(start(&slack, "slack.chat_postMessage", message).unwrap(), Ok(failed), NOW);
    assert_has(format!("{:?}", finished(turn).unwrap_err()), "ask the person to set SLACK_BOT_TOKEN");
}

#[test]
fn projections_rename_join_and_make_tables() {
    let adapter = own(
        "spec: api.yaml\noperations: {op: {fields: 'n=count, rows{id, by=user.name, tags[].name, never}'}}",
        &Options::default(),
    );
    let body = r#"{"count": 2, "x": 0, "rows": [{"id": 1, "user": {"name": "a"}, "tags": [{"name": "p"}, "q"]}, {"id": 2, "user": null}]}"#;
    let expected = r#"{"n":2,"rows":[{"id":1,"by":"a","tags":"p, q"},{"id":2,"by":null,"tags":null}]}"#;
    assert_eq!(reply(&adapter.unwrap(), "t.op", "{}", body), expected);
}

#[test]
fn a_user_s_preset_is_an_allow_list() {
    let preset = "spec: api.yaml
prefix: shop
variables: {KEY: required}
headers: {X-Key: 'k-${KEY}'}
operations:
  buy: {risk: high, category: books, country: DE}
  GET /a:";
    assert_has(failure(own(preset, &Options::default())), "the variable KEY is not set");
    let mut options = Options::default();
    options.variables.insert("KEY".into(), "hunter22".into());
    let adapter = own(preset, &options).unwrap();
    assert_eq!(names(&adapter), ["shop.op", "shop.buy"]);
    assert_eq!(header(start(&adapter, "shop.buy", "{}").unwrap().request(), "x-key"), Some("k-hunter22"));
    assert_has(local(&adapter, Handler::Plan, "shop.buy", "{}").unwrap(), r#""category":"books","country":"DE""#);
    assert_eq!(reply(&adapter, "shop.op", "{}", "hunter22"), r#""[redacted]""#);
}

#[test]
fn the_manual_s_preset() {
    let manual = include_str!("../../../../docs/guides/openapi.md");
    let preset = manual.split("```yaml").nth(1).unwrap().split("```").next().unwrap();
    let spec = document(
        "paths: {/orders: {get: {operationId: listOrders}, post: {operationId: placeOrder}}, '/files/{path}': {get: {}}}",
    );
    let disk = [("file:///shop.yaml", preset), ("file:///shop.openapi.json", &spec)];
    let mut options = Options::default();
    options.variables.insert("SHOP_KEY".into(), "hunter22".into());
    let adapter = Adapter::new(&load(None, Some("file:///shop.yaml"), files(&disk)).0.unwrap(), &options).unwrap();
    let sent = start(&adapter, "t.get_files_path", r#"{"path": "a/b"}"#).unwrap();
    assert_eq!(sent.request().url.as_str(), "https://shop.example/v2/files/a/b");
    let orders =
        r#"{"count": 1, "orders": [{"id": 7, "customer": {"name": "Ana"}, "lines": [{"sku": "a"}, {"sku": "b"}]}]}"#;
    assert_eq!(
        reply(&adapter, "t.listOrders", "{}", orders),
        r#"{"total":1,"orders":[{"id":7,"buyer":"Ana","lines":"a, b"}]}"#
    );
}

#[test]
fn a_slip_in_a_preset_is_named() {
    for (rest, wanted) in [
        ("operatons: {op: {}}", "/p/mine.yaml: "),
        ("operations:", "list some"),
        ("operations: {opp: {}}", "operations.opp: the spec has no such operation"),
        ("operations: {buy: {risk: huge}}", "operations.buy: risk: "),
        ("operations: {buy: {country: Germany}}", "operations.buy: its country must be a two-letter code"),
        ("operations: {op: {risk: low}}", "a GET only reads"),
        ("operations: {op: {fields: 'a b'}}", "\"a b\" is not a field"),
        ("operations: {op: {fields: 'a{b'}}", "a `{` has no `}`"),
        ("operations: {op: {slashes: [x]}}", "slashes.x: is not a path parameter"),
        ("headers: {A: '${HOME}'}", "HOME is not listed under `variables`"),
    ] {
        assert_has(failure(own(&format!("spec: api.yaml\n{rest}"), &Options::default())), wanted);
    }
    assert_has(failure(load(None, Some("https://a.test/preset.yaml"), |_| None).0), "a local file");
}

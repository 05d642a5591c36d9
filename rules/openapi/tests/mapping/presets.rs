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
    for (name, id, asks, intents) in [("github", "api.github.com", 10, 6), ("petstore", "petstore3.swagger.io", 7, 12)]
    {
        let adapter = shipped(name, &Options::default().base_url("http://mock.test"));
        let count = |kind| adapter.config().capabilities.iter().filter(|capability| capability.kind == kind).count();
        assert_eq!((&*adapter.config().id, count(Kind::Ask), count(Kind::Intent)), (id, asks, intents));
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

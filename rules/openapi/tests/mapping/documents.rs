use std::net::IpAddr;

use parley_protocol_openapi::http::{is_plainly_private, is_public};

use super::*;

const JSON: &str = r#"{
  "openapi": "3.0.0", "info": {"title": "Café"}, "servers": [{"url": "https://api.test"}],
  "paths": {"/cups": {"get": {"operationId": "cups"}}}
}"#;

fn with_body(reference: &str) -> String {
    let body = json_body(&format!("{{$ref: '{reference}'}}"));
    document(&format!("paths: {{/a: {{post: {{operationId: op, {body}}}, get: {{operationId: other}}}}}}\n"))
}

#[test]
fn byte_order_marks_line_ends_and_utf16_change_nothing() {
    for text in [JSON, &document("paths: {/cups: {get: {operationId: cups}}}").replace("title: T", "title: Café")] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for bytes in [windows.as_bytes().to_vec(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            let adapter = Adapter::new(&Spec::parse(&bytes).unwrap(), &Options::default()).unwrap();
            assert_eq!((&*adapter.config().name, names(&adapter)), ("Café", vec!["cafe.cups"]));
        }
    }
}

#[test]
fn yaml_scalars_stay_as_written() {
    let choices = "[NO, on, 2031-01-02, 007, 1_000, 12:30, 3, true]";
    let limits = "maximum: .inf, minimum: -99999999999999999999999, example: !!binary /w==";
    let fields = format!(
        "responses: {{200: {{}}, null: {{}}}}, parameters: [{{name: v, in: query, schema: {{type: string, enum: {choices}, {limits}}}}}]"
    );
    assert_eq!(declared(&operation("get /a", &fields)), r#"{"v?":"NO|on|2031-01-02|007|1_000|12:30|3|true"}"#);
}

#[test]
fn yaml_merge_keys_work() {
    let adapter =
        api("x: &q {in: query, schema: {type: integer}}\npaths: {/a: {get: {parameters: [{<<: *q, name: n}]}}}");
    assert_eq!(declared(&adapter), r#"{"n?":"int"}"#);
}

#[test]
fn a_broken_document_is_named_with_its_place() {
    let cases = [
        ("a.json", "{\n  \"openapi\": \"3.0.0\",\n  \"paths\" {}\n}", "line 3, column 11"),
        ("a.json", "{\"paths\": {}, \"paths\": {}}", "\"paths\" is repeated"),
        ("a.yaml", "openapi: 3.0.0\npaths:\n  /a: [1\n  /b: 2\n", "line "),
        ("a.yaml", "openapi: 3.0.0\npaths: {}\npaths: {}\n", "line 3"),
        ("a.yaml", "openapi: 3.0.0\npaths: [a]", "paths: expected an object, not an array"),
        ("a.yaml", "swagger: '1.2'", "swagger: only OpenAPI 3 and Swagger 2.0"),
        ("a.yaml", "name: x", "not an OpenAPI document"),
        ("a.yaml", " \n", "it is empty"),
        ("docs", "<!doctype html>", "HTML"),
    ];
    for (name, text, wanted) in cases {
        let url = format!("file:///my%20api/{name}");
        let message = failure(load(Some(&url), None, files(&[(&url, text)])).0);
        assert!(message.starts_with(&format!("/my api/{name}: ")), "{message}");
        assert_has(message, wanted);
    }
    assert_has(failure(Spec::parse(b"openapi: 3.0.0\ninfo: {title: Caf\xe9}")), "line 2 is not UTF-8");
}

#[test]
fn a_message_leaves_out_the_secrets_in_a_url() {
    let message = failure(load(Some("https://a.test/s.json?key=hunter22"), None, |_| Some(response(401, &[], ""))).0);
    assert_eq!(message, "https://a.test/s.json: the server answered 401");
    assert!(!failure(load(Some("https://me:hunter22@a.test/s.json"), None, |_| None).0).contains("hunter22"));
}

#[test]
fn bombs_are_refused() {
    let levels = |first: &str| {
        let level = |n: usize| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(", "));
        document(&format!("l0: &l0 {first}\n{}", (1..12).map(level).collect::<String>()))
    };
    let many_copies = document(&format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), vec!["*a"; 2000].join(",")));
    let deep = document(&format!("a: {}", "[".repeat(100_000)));
    for text in [levels("ha"), levels(&"ha".repeat(20_000)), many_copies, deep, document("a: &a [*a]")] {
        assert_has(failure(Spec::parse(text.as_bytes())), "invalid YAML");
    }
    assert_has(failure(Spec::parse(&vec![b' '; json::MAX_BYTES + 1])), "longer than 32 MiB");
}

#[test]
fn yaml_as_deep_as_is_allowed_fits_a_thread_s_stack() {
    assert!(Spec::parse(document(&format!("a: {}1{}", "{a: ".repeat(62), "}".repeat(62))).as_bytes()).is_ok());
}

#[test]
fn broken_references_cost_only_their_operation() {
    let level = |n: usize| format!("s{n}: {{allOf: [{}]}}\n", vec![format!("{{$ref: '#/s{}'}}", n + 1); 9].join(", "));
    let explosion = (0..12).map(level).collect::<String>() + "s12: {type: string}";
    for (rest, why) in [
        ("s0: {$ref: '#/s1'}\ns1: {$ref: '#/s0'}", "the $ref \"#/s0\" leads round a loop"),
        ("s0: {$ref: '#/s0'}", "loop"),
        ("", "the $ref \"#/s0\" points at nothing"),
        (&explosion, "expands to more than"),
    ] {
        let adapter = adapt(&(with_body("#/s0") + rest), &Options::default()).unwrap();
        assert_eq!(names(&adapter), ["t.other"]);
        assert!(adapter.skipped()[0].starts_with("POST /a: requestBody: "));
        assert_has(&adapter.skipped()[0], why);
    }
    let message = failure(adapt(&document("paths: {/a: {$ref: '#/paths/~1a'}}"), &Options::default()));
    assert_has(
        message,
        "spec: it has no operation that can be offered; /a: the $ref \"#/paths/~1a\" leads round a loop",
    );
}

#[test]
fn references_resolve_against_their_own_file_and_only_needed_files_are_read() {
    let root =
        document("paths: {/a: {$ref: 'paths/a.yaml'}}\ncomponents: {n: {type: integer}, unused: {$ref: gone.yaml}}");
    let item = format!(
        "post: {{operationId: op, responses: {{404: {{$ref: gone.yaml}}}}, {}}}",
        json_body("{$ref: '../my types.json#/a~1b'}")
    );
    let types = r##"{"a/b": {"properties": {"example": {"$ref": "api.yaml#/components/n"}, "b": {"$ref": "#/list/0"}}}, "list": [{"type": "boolean"}]}"##;
    let disk =
        [("file:///x/api.yaml", &*root), ("file:///x/paths/a.yaml", &item), ("file:///x/my%20types.json", types)];
    let (spec, requests) = load(Some("file:///x/api.yaml"), None, files(&disk));
    assert_eq!(
        declared(&Adapter::new(&spec.unwrap(), &Options::default()).unwrap()),
        r#"{"example?":"int","b?":"bool"}"#
    );
    assert_eq!(requests.len(), 3);
}

#[test]
fn a_fault_in_a_referenced_file_names_that_file() {
    let root = with_body("t.json");
    let spec =
        load(Some("file:///api.yaml"), None, files(&[("file:///api.yaml", &root), ("file:///t.json", "{\n]")])).0;
    let adapter = Adapter::new(&spec.unwrap(), &Options::default()).unwrap();
    assert_has(&adapter.skipped()[0], "/t.json: invalid JSON");
    assert_has(&adapter.skipped()[0], "line 2");
}

#[test]
fn a_remote_document_leads_to_no_file_and_no_private_address() {
    let refused = [
        "file:///x/t.json",
        "FILE:/x/t.json",
        "http://127.0.0.1:9/t",
        "http://[::1]/t",
        "http://0x7f.1/t",
        "http://localhost/t",
        "ftp://a.test/t",
    ];
    for reference in refused {
        let (spec, requests) = load(Some("https://a.test/s"), None, |_| Some(response(200, &[], with_body(reference))));
        assert_eq!(requests.len(), 1, "{reference}");
        assert_eq!(names(&Adapter::new(&spec.unwrap(), &Options::default()).unwrap()), ["t.other"]);
    }
    for location in refused {
        let (spec, requests) =
            load(Some("https://a.test/s"), None, |_| Some(response(302, &[("Location", location)], "")));
        assert_has(failure(spec), "its redirect is refused");
        assert_eq!(requests.len(), 1);
    }
}

#[test]
fn only_a_private_server_that_the_operator_named_may_name_itself() {
    for (peer, reference, public_only) in
        [("10.0.0.7", "/t", false), ("10.0.0.7", "https://b.test/t", true), ("8.8.8.8", "/t", true)]
    {
        let serve = |_: &str| Some(Response { peer: peer.parse().ok(), ..response(200, &[], with_body(reference)) });
        let (_, requests) = load(Some("https://a.test/s"), None, serve);
        assert_eq!((requests[0].public_only, requests[1].public_only), (false, public_only));
    }
}

#[test]
fn a_remote_document_s_server_must_be_public_unless_the_operator_gives_it() {
    let spec = |server: &str| {
        let text = JSON.replace("https://api.test", server);
        load(Some("https://a.test/docs/s.json"), None, |_| Some(response(200, &[], &text))).0.unwrap()
    };
    let sent =
        |spec, options| start(&Adapter::new(&spec, &options).unwrap(), "cafe.cups", "{}").unwrap().request().clone();
    assert_has(failure(Adapter::new(&spec("http://10.1.2.3"), &Options::default())), "is not public");
    assert!(sent(spec("https://b.test"), Options::default()).public_only);
    assert!(!sent(spec("http://10.1.2.3"), Options::default().base_url("http://10.1.2.3")).public_only);
    assert_eq!(sent(spec("../v2/"), Options::default()).url.as_str(), "https://a.test/v2/cups");
}

#[test]
fn endless_redirects_and_endless_chains_of_documents_end() {
    let (spec, requests) = load(Some("https://a.test/s"), None, |_| Some(response(307, &[("location", "/s")], "")));
    assert_has(failure(spec), "too many redirects");
    assert_eq!(requests.len(), 6);
    let chain = |url: &str| {
        Some(response(200, &[], if url.ends_with("/s") { with_body("n") } else { format!("$ref: '{url}n'") }))
    };
    assert_has(failure(load(Some("https://a.test/s"), None, chain).0), "256 URLs");
}

#[test]
fn public_addresses() {
    let private = "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.8.8.8 169.254.0.1 172.16.0.0 172.31.255.255 192.0.0.9 \
        192.0.2.1 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 \
        64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:c0a8:101:: 3fff::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    let public = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.1 223.255.255.255 ::ffff:1.1.1.1 \
        64:ff9b::101:101 2001:200::1 2002:101:101:: 2606:4700::1";
    for (list, expected) in [(private, false), (public, true)] {
        for address in list.split_whitespace() {
            assert_eq!(is_public(address.parse::<IpAddr>().unwrap()), expected, "{address}");
        }
    }
    for url in [
        "http://2130706433/",
        "http://0177.0.0.1/",
        "http://LOCALHOST./",
        "http://a.localhost/",
        "http://[::ffff:7f00:1]/",
    ] {
        assert!(is_plainly_private(&url.parse().unwrap()), "{url}");
    }
    assert!(!is_plainly_private(&"http://localhost.example/".parse().unwrap()));
}

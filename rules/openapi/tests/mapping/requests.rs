use percent_encoding::percent_decode_str;

use super::*;

const LIST: &str = r#"["a","b,c"]"#;
const OBJECT: &str = r#"{"x":1,"y":"é"}"#;

#[test]
fn every_style() {
    let cases = [
        ("in: query", LIST, "?v=a&v=b%2Cc"),
        ("in: query", OBJECT, "?x=1&y=%C3%A9"),
        ("in: query", r#""a b&c=d+#""#, "?v=a%20b%26c%3Dd%2B%23"),
        ("in: query", "null", ""),
        ("in: query", "false", "?v=false"),
        ("in: query, allowReserved: true", r#""a/b:c&d""#, "?v=a/b:c%26d"),
        ("in: query, explode: false", LIST, "?v=a,b%2Cc"),
        ("in: query, explode: false", OBJECT, "?v=x,1,y,%C3%A9"),
        ("in: query, explode: false", "[]", ""),
        ("in: query, style: spaceDelimited", LIST, "?v=a%20b%2Cc"),
        ("in: query, style: pipeDelimited", LIST, "?v=a%7Cb%2Cc"),
        ("in: query, style: pipeDelimited, explode: true", LIST, "?v=a&v=b%2Cc"),
        ("in: query, style: deepObject", r#"{"x":{"y":[7]}}"#, "?v%5Bx%5D%5By%5D%5B0%5D=7"),
        ("in: query, content: {application/json: {}}", r#"{"x":1}"#, "?v=%7B%22x%22%3A1%7D"),
        ("in: path", "18446744073709551615", "/18446744073709551615"),
        ("in: path", LIST, "/a,b%2Cc"),
        ("in: path, explode: true", OBJECT, "/x=1,y=%C3%A9"),
        ("in: path, style: label", LIST, "/.a,b%2Cc"),
        ("in: path, style: label, explode: true", LIST, "/.a.b%2Cc"),
        ("in: path, style: matrix", OBJECT, "/;v=x,1,y,%C3%A9"),
        ("in: path, style: matrix, explode: true", LIST, "/;v=a;v=b%2Cc"),
    ];
    for (declaration, value, expected) in cases {
        let route = if declaration.contains("path") { "get /r/{v}" } else { "get /r" };
        let adapter = operation(route, &format!("parameters: [{{name: v, {declaration}}}]"));
        assert_eq!(target(&adapter, &format!(r#"{{"v":{value}}}"#)), format!("/r{expected}"), "{declaration}");
    }
    let piped = operation("get /r", "parameters: [{name: v, in: query, style: pipeDelimited}]");
    assert_has(refusal(&piped, r#"{"v":["a|b"]}"#), "v: an item holds the character");
}

#[test]
fn a_fixed_query_is_kept_and_a_fragment_is_not() {
    assert_eq!(
        target(&operation("get /r?list#one", "parameters: [{name: n, in: query}]"), r#"{"n":1}"#),
        "/r?list&n=1"
    );
}

#[test]
fn a_path_value_stays_one_segment() {
    let adapter = operation("delete /a/{v}/b", "");
    for value in ["", ".", "..", "../x", "x/..", "x\\\\..\\\\y", "..;x"] {
        assert!(refusal(&adapter, &format!(r#"{{"v":"{value}"}}"#)).starts_with("invalid_params: v: "), "{value}");
    }
    assert_has(refusal(&operation("get /{a}.{b}", ""), r#"{"a":"x/","b":"/"}"#), "cannot be part of a path");

    let mut random = fastrand::Rng::with_seed(5);
    let pieces = ["/", "\\", ".", "%2e", "%2F", "?", "#", "@", ":", "é", "\n", " ", "{v}", "x"];
    for _ in 0..2000 {
        let value: String = (0..random.usize(1..6)).map(|_| random.choice(pieces).unwrap()).collect();
        let Ok(sent) = start(&adapter, "t.op", &format!(r#"{{"v":{}}}"#, Value::from(&*value))) else { continue };
        let url = &sent.request().url;
        let segments: Vec<_> =
            url.path_segments().unwrap().map(|segment| percent_decode_str(segment).decode_utf8().unwrap()).collect();
        assert_eq!(segments, ["v1", "a", &value, "b"]);
        assert_eq!((url.host_str(), url.query(), url.fragment()), (Some("api.test"), None, None));
    }
}

#[test]
fn the_model_cannot_set_what_is_the_operator_s() {
    let headers = [
        "Host",
        "authorization",
        "x_api_KEY",
        "Content-Length",
        "X-HTTP-Method-Override",
        "X-Forwarded-Host",
        "X-Trace",
    ];
    let headers = headers.map(|name| format!("{{name: {name}, in: header}}")).join(", ");
    let fields =
        format!("parameters: [{headers}, {{name: key, in: query}}, {{name: any, in: query}}, {{name: n, in: query}}]");
    let options = Options::default().header("X-Api-Key", "hunter22").base_url("https://api.test/v1?key=swordfish");
    let adapter = operation_with("post /a", &fields, &options);
    assert_eq!(declared(&adapter), r#"{"X-Trace?":"any","any?":"any","n?":"any"}"#);
    assert_has(refusal(&adapter, r#"{"X-Trace":"a\r\nHost: b"}"#), "X-Trace: is a header");
    assert_has(refusal(&adapter, r#"{"any":{"key":"mine"}}"#), "any.key: is the name of another parameter");
    assert_has(refusal(&adapter, r#"{"any":{"n":1}}"#), "any.n: is the name of another parameter");

    let sent = start(&adapter, "t.op", r#"{"n":1}"#).unwrap();
    assert_eq!(
        (sent.request().url.query(), header(sent.request(), "x-api-key")),
        (Some("n=1&key=swordfish"), Some("hunter22"))
    );
    let visible = format!("{sent:?} {:?} {}", adapter.config(), local(&adapter, Handler::Plan, "t.op", "{}").unwrap());
    assert!(!visible.contains("hunter22") && !visible.contains("swordfish"), "{visible}");
}

#[test]
fn a_credential_makes_reading_need_a_grant() {
    let needs_grant = |options| operation_with("get /a", "", &options).config().require_grant;
    assert!(!needs_grant(Options::default().header("Accept", "text/csv").header("Stripe-Version", "2031")));
    assert!(needs_grant(Options::default().header("X-Key", "k")));
    assert!(needs_grant(Options::default().base_url("https://api.test?key=k")));
}

#[test]
fn a_bad_header_is_refused_without_being_repeated() {
    for (name, value) in
        [("Bearer hunter22", "x"), ("X-Key", "hunter22\nA: b"), ("Host", "hunter22"), ("Authorization", "Bearer ")]
    {
        let message = failure(adapt(&document("paths: {/a: {get: {}}}"), &Options::default().header(name, value)));
        assert!(message.contains("header") && !message.contains("hunter22"), "{message}");
    }
}

#[test]
fn cookies_make_one_header() {
    let adapter = operation("get /a", "parameters: [{name: a, in: cookie}, {name: b, in: cookie}]");
    assert_eq!(header(&request(&adapter, r#"{"a":"x; y=z","b":2}"#), "cookie"), Some("a=x%3B%20y%3Dz; b=2"));
}

#[test]
fn json_bodies() {
    let body = |fields: &str, params| {
        request(&operation("post /a", fields), params).body.map(|it| String::from_utf8(it).unwrap())
    };
    let required = json_body("{properties: {a: {}, b: {}}}");
    assert_eq!(body(&required, r#"{"b":null,"a":9007199254740993}"#).unwrap(), r#"{"b":null,"a":9007199254740993}"#);
    assert_eq!(body(&required, "{}").unwrap(), "{}");
    assert_eq!(body(&json_body("{type: array}"), r#"{"body":[1.5]}"#).unwrap(), "[1.5]");
    assert_eq!(body(&json_body("{type: object}"), r#"{"body":{"z":1}}"#).unwrap(), r#"{"z":1}"#);

    let optional = json_body("{required: [a], properties: {a: {}, b: {}}}").replace("required: true,", "");
    assert_eq!(body(&optional, "{}"), None);
    assert_has(refusal(&operation("post /a", &optional), r#"{"b":1}"#), "a: is required when");

    let open = json_body("{properties: {a: {}}, additionalProperties: {}}");
    assert_eq!(body(&open, r#"{"a":1,"body":{"z":2}}"#).unwrap(), r#"{"a":1,"z":2}"#);
    assert_has(refusal(&operation("post /a", &open), r#"{"body":{"a":2}}"#), "body.a: give it beside body");
}

#[test]
fn a_body_cannot_override_the_method() {
    let post = |media: &str| operation("post /a", &format!("requestBody: {{content: {{{media}}}}}"));
    for media in ["application/json: {}", "application/x-www-form-urlencoded: {}", "multipart/form-data: {}"] {
        assert_has(refusal(&post(media), r#"{"body":{"_method":"DELETE"}}"#), "body._method: ");
    }
    assert_has(refusal(&post("application/x-www-form-urlencoded: {}"), r#"{"body":"a=1&%5Fmethod=PUT"}"#), "_method");
    let declared = post("application/json: {schema: {properties: {_method: {enum: [PUT]}}}}");
    assert_eq!(body(&request(&declared, r#"{"_method":"PUT"}"#)), r#"{"_method":"PUT"}"#);
}

#[test]
fn the_best_media_type_is_sent() {
    for (offered, expected, text) in [
        ("application/xml: {}, application/json-patch+json: {}, application/json: {}", "application/json", r#""<a/>""#),
        ("application/merge-patch+json: {}", "application/merge-patch+json", r#""<a/>""#),
        ("'*/*': {}", "application/json", r#""<a/>""#),
        ("application/xml: {schema: {properties: {a: {}}}}", "application/xml", "<a/>"),
    ] {
        let sent =
            request(&operation("post /a", &format!("requestBody: {{content: {{{offered}}}}}")), r#"{"body":"<a/>"}"#);
        assert_eq!((header(&sent, "content-type"), &*body(&sent)), (Some(expected), text));
    }
}

#[test]
fn forms() {
    let media =
        "{schema: {properties: {s: {}, l: {}, o: {}, d: {}, f: {format: binary}}}, encoding: {d: {style: deepObject}}}";
    let form =
        operation("post /a", &format!("requestBody: {{content: {{application/x-www-form-urlencoded: {media}}}}}"));
    let sent = request(&form, r#"{"s":"1+1=2 & ü","l":[1,2],"o":{"k":1},"d":{"k":1},"f":null}"#);
    assert_eq!(body(&sent), "s=1%2B1%3D2%20%26%20%C3%BC&l=1&l=2&o=%7B%22k%22%3A1%7D&d%5Bk%5D=1&f=");

    let multipart = operation("post /a", &format!("requestBody: {{content: {{multipart/form-data: {media}}}}}"));
    let sent = request(&multipart, r#"{"s":"a\r\n--b","o":{"k":1},"f":"text"}"#);
    let boundary = header(&sent, "content-type").unwrap().strip_prefix("multipart/form-data; boundary=").unwrap();
    let expected = "--B\nContent-Disposition: form-data; name=\"s\"\n\na\n--b\n\
        --B\nContent-Disposition: form-data; name=\"o\"\nContent-Type: application/json\n\n{\"k\":1}\n\
        --B\nContent-Disposition: form-data; name=\"f\"; filename=\"f\"\nContent-Type: application/octet-stream\n\ntext\n--B--\n";
    assert_eq!(body(&sent).replace(boundary, "B"), expected.replace('\n', "\r\n"));
}

#[test]
fn the_plan_spells_out_the_whole_request() {
    let fields = format!(
        "parameters: [{{name: q, in: query}}, {{name: If-Match, in: header}}], {}",
        json_body("{properties: {t: {}}}")
    );
    let long = "x".repeat(5000);
    let plan = local(
        &operation("put /a/{id}", &fields),
        Handler::Plan,
        "t.op",
        &format!(r#"{{"id":7,"q":"z","If-Match":"v1","t":"{long}!"}}"#),
    );
    let plan = plan.unwrap();
    assert_eq!(plan.get("summary").unwrap().as_str(), Some("PUT /v1/a/7?q=z"));
    let effect = &plan.get("effects").unwrap().as_array().unwrap()[0];
    assert_eq!(effect.get("target").unwrap().as_str(), Some("api.test/v1/a/7"));
    assert_eq!(
        effect.get("detail").unwrap().as_str().unwrap(),
        format!(r#"headers {{"If-Match":"v1"}} · body {{"t":"{long}!"}}"#)
    );
}

#[test]
fn a_proposal_is_not_sent_to_another_address_after_a_restart() {
    let plan = local(&operation("post /a", ""), Handler::Plan, "t.op", "{}").unwrap();
    let moved = operation_with("post /a", "", &Options::default().base_url("http://api.test/v1"));
    let turn =
        moved.begin(Handler::Commit, "t.op", &json::parse("{}").unwrap(), plan.get("payload").unwrap(), None, NOW);
    assert_has(finished(turn).unwrap_err(), "conflict: ");
}

#[test]
fn defaults_are_sent_for_what_is_required_and_for_headers_only() {
    let adapter = operation(
        "post /a",
        "parameters: [
            {name: v, in: query, required: true, schema: {type: string, default: '7'}},
            {name: limit, in: query, schema: {default: 20}},
            {name: Version, in: header, schema: {default: 2031-01-01}}],
        requestBody: {content: {application/json: {schema: {required: [kind], properties: {kind: {default: cat}, public: {default: true}}}}}}",
    );
    assert_has(declared(&adapter), r#""v?":"string — default \"7\"""#);
    let sent = request(&adapter, "{}");
    assert_eq!((sent.url.query(), header(&sent, "version"), &sent.body), (Some("v=7"), Some("2031-01-01"), &None));
    let params = r#"{"v":"8","Version":null,"public":false}"#;
    assert_eq!(target(&adapter, params), "/a?v=8");
    assert_eq!(shown(&adapter, params), r#"headers {"Version":"2031-01-01"} · body {"public":false,"kind":"cat"}"#);

    let rounded =
        "parameters: [{name: n, in: query, required: true, schema: {type: integer, default: 123456789012345678901}}]";
    assert_eq!(declared(&operation("get /a", rounded)), r#"{"n":"int"}"#);
}

#[test]
fn a_default_is_judged_like_a_given_value() {
    let tools = "[tools.op]\nclass = 'purchase'\nprice = { argument = 'amount', unit = 'minor', currency = 'USD' }";
    let body = json_body("{required: [amount], properties: {amount: {default: 900}}}");
    let adapter = operation_with("post /a", &body, &Options::default().tools(&Tools::parse(tools).unwrap()));
    assert_has(local(&adapter, Handler::Plan, "t.op", "{}").unwrap(), r#""cost":{"amount":900,"#);
}

#[test]
fn a_decimal_that_is_sent_as_text_may_keep_its_spelling() {
    let adapter = operation("get /a", "parameters: [{name: ts, in: query, schema: {type: number}}]");
    assert_eq!(declared(&adapter), r#"{"ts?":"any — string or number"}"#);
    assert_eq!(target(&adapter, r#"{"ts":"1712.000200"}"#), "/a?ts=1712.000200");
}

use parley_protocol_core::Risk;

use super::*;

#[test]
fn names_come_from_ids_or_routes_and_clashes_are_numbered() {
    let paths = "paths:
  /: {get: {}}
  /a/{id}: {get: {}, put: {operationId: keepCase_1}, post: {operationId: issues/list-for-repo}}
  /b: {get: {operationId: Issues.List--for repo!}, put: {operationId: issues_list_for_repo}, post: {operationId: 一覧}}";
    let expected = [
        "get",
        "get_a_id",
        "keepCase_1",
        "issues_list_for_repo",
        "issues_list_for_repo2",
        "issues_list_for_repo3",
        "post_b",
    ];
    assert_eq!(names(&api(paths)), expected.map(|name| format!("t.{name}")));

    let only_puts = Options::default().include(|method, path| (method, path) == ("PUT", "/b"));
    assert_eq!(names(&adapt(&document(paths), &only_puts).unwrap()), ["t.issues_list_for_repo3"]);
}

#[test]
fn the_id_and_the_prefix_have_defaults() {
    let text = document("paths: {/a: {get: {}}}").replace("title: T", "title: Acme - Mail API");
    let adapter = adapt(&text, &Options::default()).unwrap();
    assert_eq!((&*adapter.config().id, names(&adapter)), ("api.test", vec!["acme_mail.get_a"]));

    let adapter = adapt(&text, &Options::default().id("mail").prefix("m")).unwrap();
    assert_eq!((&*adapter.config().id, names(&adapter)), ("mail", vec!["m.get_a"]));
    assert_has(failure(adapt(&text, &Options::default().id("https://api.test"))), "not a URL");
}

#[test]
fn a_name_does_not_depend_on_how_its_accents_are_saved() {
    for title in ["Cr\u{e8}me Caf\u{e9}", "Cre\u{300}me Cafe\u{301}"] {
        let text = document("paths: {/a: {get: {}}}").replace("title: T", &format!("title: {title}"));
        assert_eq!(names(&adapt(&text, &Options::default()).unwrap()), ["creme_cafe.get_a"]);
    }
}

#[test]
fn methods_give_kinds_effects_and_risks() {
    let text = document("paths: {/a: {get: {}, post: {}, put: {}, patch: {}, delete: {}, head: {}}}");
    let options = Options::default().risk(|method, _| (method == "PATCH").then_some(Risk::High));
    let described = "[tools]\npost_a.class = 'write'\npatch_a.class = 'write'\ndelete_a.class = 'delete'";
    let adapter = adapt(&text, &options.tools(&Tools::parse(described).unwrap())).unwrap();
    let risks: Vec<_> = adapter.config().capabilities.iter().map(|capability| capability.risk).collect();
    assert_eq!(risks, [None, Some(Risk::Low), Some(Risk::High), Some(Risk::High), Some(Risk::Medium)]);
    assert!(adapter.config().capabilities.iter().all(|capability| !capability.undo));
    for (method, op) in [("post", "create"), ("put", "update"), ("patch", "update"), ("delete", "delete")] {
        let plan = local(&adapter, Handler::Plan, &format!("t.{method}_a"), "{}").unwrap();
        assert_eq!(plan.get("effects").unwrap().to_compact(), format!(r#"[{{"op":"{op}","target":"api.test/v1/a"}}]"#));
        assert!(local(&adapter, Handler::Ask, &format!("t.{method}_a"), "{}").is_err());
    }
    assert_eq!(adapter.skipped(), ["HEAD /a: only GET, POST, PUT, PATCH and DELETE are mapped"]);
}

#[test]
fn schemas_become_declarations() {
    let cases = [
        ("{type: string, enum: [only]}", r#""only|""#),
        ("{const: only}", r#""only|""#),
        ("{type: string, enum: ['a|b', c]}", r#""string""#),
        ("{type: string, enum: ['', c]}", r#""string""#),
        ("{type: string, enum: [1.10, 2]}", r#""string""#),
        ("{type: integer, enum: [1, 2]}", r#""int — one of 1, 2""#),
        ("{type: string, format: date, description: The day. Or so.}", r#""date — The day""#),
        ("{type: [string, 'null']}", r#""any — string or null""#),
        ("{nullable: true, allOf: [{type: boolean}]}", r#""any — bool or null""#),
        ("{type: [integer, number]}", r#""number""#),
        ("{items: {enum: [a, b]}}", r#""a|b[]""#),
        ("{type: array, items: {type: array, items: {type: number}}}", r#"["number[]"]"#),
        ("{type: array}", r#""any[]""#),
        ("{anyOf: [{const: a}, {enum: [b, a]}]}", r#""a|b""#),
        ("{anyOf: [{const: a}, {type: string}]}", r#""string""#),
        ("{oneOf: [{type: string, format: date}, {type: string}]}", r#""string""#),
        ("{oneOf: [{type: string}, {type: integer}]}", r#""any — string or int""#),
        ("{allOf: [{properties: {a: {type: string}}}, {required: [a, b]}]}", r#"{"a":"string","b":"any"}"#),
        (
            "{oneOf: [{required: [k, a], properties: {k: {const: x}, a: {}}}, {required: [k], properties: {k: {const: y}}}]}",
            r#"{"k":"x|y","a?":"any"}"#,
        ),
        ("{properties: {a: {}}, additionalProperties: true}", r#""any — object with a""#),
        ("{required: [id], properties: {id: {readOnly: true}, n: {type: [integer, 'null']}}}", r#"{"n?":"int"}"#),
        ("true", r#""any""#),
    ];
    for (schema, expected) in cases {
        let adapter = operation("post /a", &json_body(&format!("{{required: [v], properties: {{v: {schema}}}}}")));
        assert_eq!(declared(&adapter), format!(r#"{{"v":{expected}}}"#), "{schema}");
    }
}

#[test]
fn recursive_schemas_end() {
    let schemas = "
Node: {properties: {kids: {type: array, items: {$ref: '#/Node'}}, lists: {$ref: '#/Lists'}, pet: {$ref: '#/Pet'}}}
Lists: {type: array, items: {$ref: '#/Lists'}}
Pet: {oneOf: [{$ref: '#/Cat'}], properties: {name: {type: string}}}
Cat: {allOf: [{$ref: '#/Pet'}, {properties: {lives: {type: integer}}}]}";
    let adapter =
        api(&format!("paths: {{/a: {{post: {{operationId: op, {}}}}}}}{schemas}", json_body("{$ref: '#/Node'}")));
    assert_has(declared(&adapter), r#""pet?":{"name?":"string","lives?":"int"}"#);
    let deep = r#"{"kids":[{"kids":[{"kids":[{"kids":[]}]}]}]}"#;
    assert_eq!(body(&request(&adapter, deep)), deep);
}

#[test]
fn an_operation_s_parameter_replaces_the_path_s() {
    let adapter = api("paths:
  /a/{id}/{undeclared}:
    parameters: [{name: id, in: path, schema: {type: integer}}, {name: n, in: query, required: true}, {name: stray, in: path}]
    get: {parameters: [{name: n, in: query, schema: {type: boolean}}]}");
    assert_eq!(declared(&adapter), r#"{"id":"int","undeclared":"any","n?":"bool"}"#);
}

#[test]
fn one_name_in_several_places_stays_apart() {
    let fields = format!(
        "parameters: [{{name: id, in: query}}, {{name: id, in: header}}, {{name: body, in: query}}], {}",
        json_body("{properties: {id: {}}}")
    );
    let sent = request(
        &operation("put /a/{id}", &fields),
        r#"{"id":1,"id_query":2,"id_header":3,"body_query":4,"body":{"id":5}}"#,
    );
    assert_eq!(sent.url.as_str(), "https://api.test/v1/a/1?id=2&body=4");
    assert_eq!((header(&sent, "id"), &*body(&sent)), (Some("3"), r#"{"id":5}"#));
}

#[test]
fn what_cannot_be_mapped_is_skipped_with_its_reason() {
    let adapter = api("paths:
  /ok: {get: {}}
  /a: {get: {parameters: [{in: query}]}, put: {parameters: {name: x}}, post: {parameters: [{name: x, in: qurey}]}, patch: 7}
  /b: {get: {requestBody: {required: true, content: {text/plain: {}}}}, put: {parameters: [{name: 'a b', in: header}]}}
  /c/{open: {get: {}}
  /d/../e: {get: {}}
  /f: {get: {servers: [{url: 'https://uploads.test'}]}}");
    let expected = [
        "GET /a: parameters[0]: it has no name",
        "PUT /a: parameters: expected a list, not an object",
        "POST /a: parameters[0].in: expected path, query, header, cookie, body or formData",
        "PATCH /a: expected an object, not a number",
        "GET /b: it is a GET that needs a body",
        "PUT /b: \"a b\" cannot be the name of a header",
        "GET /c/{open: its path has a `{` with no `}`",
        "GET /d/../e: `.` and `..` cannot be part of a path",
        "GET /f: it is on another server, https://uploads.test/",
    ];
    assert_eq!(adapter.skipped(), expected);
}

#[test]
fn servers() {
    let url = |servers: &str, own: &str, options: Options| {
        let text = format!(
            "openapi: 3.0.0\ninfo: {{title: T}}\nservers: {servers}\npaths: {{/a: {{servers: {own}, get: {{operationId: op}}}}}}"
        );
        adapt(&text, &options).map(|adapter| request(&adapter, "{}").url.to_string())
    };
    let templated =
        "[{url: 'https://{zone}.test:{port}/v1/', variables: {zone: {default: eu}, port: {default: 8443}}}]";
    assert_eq!(url(templated, "[]", Options::default()).unwrap(), "https://eu.test:8443/v1/a");
    assert_eq!(url(templated, "[{url: /v2}]", Options::default()).unwrap(), "https://eu.test:8443/v2/a");
    assert_eq!(
        url(templated, "[{url: /v2}]", Options::default().base_url("http://m.test/x//")).unwrap(),
        "http://m.test/x/a"
    );
    for servers in ["[]", "[{url: /v1}]", "[{url: 'https://{zone}.test'}]"] {
        assert_has(failure(url(servers, "[]", Options::default())), "give a base URL");
    }
    for base in ["localhost:8080", "api.test/v1", "https://me:hunter22@api.test"] {
        let message = failure(url("[]", "[]", Options::default().base_url(base)));
        assert!(message.contains("base URL") && !message.contains("hunter22"), "{message}");
    }
}

#[test]
fn swagger_2() {
    let text = "swagger: 2.0
info: {title: T}
host: api.test
basePath: /v1
schemes: [http, https]
definitions: {Pet: {required: [name], properties: {name: {type: string}}}}
paths:
  /a:
    get:
      parameters:
        - {name: c, in: query, type: array, items: {type: string}}
        - {name: m, in: query, type: array, items: {type: integer}, collectionFormat: multi}
        - {name: t, in: query, type: array, items: {type: string}, collectionFormat: tsv}
    put: {parameters: [{name: pet, in: body, required: true, schema: {$ref: '#/definitions/Pet'}}]}
    post: {parameters: [{name: n, in: formData, type: integer, required: true}, {name: l, in: formData, type: array}]}
    patch: {parameters: [{name: f, in: formData, type: file}]}";
    let adapter = adapt(text, &Options::default()).unwrap();
    let sent = |name, params| start(&adapter, name, params).unwrap().request().clone();
    assert_eq!(declared(&adapter), r#"{"c?":"string[]","m?":"int[]","t?":"string[]"}"#);
    assert_eq!(
        sent("t.get_a", r#"{"c":["a","b"],"m":[1,2],"t":["x","y"]}"#).url.as_str(),
        "https://api.test/v1/a?c=a,b&m=1&m=2&t=x%09y"
    );
    assert_eq!(body(&sent("t.put_a", r#"{"name":"Rex"}"#)), r#"{"name":"Rex"}"#);
    assert_eq!(body(&sent("t.post_a", r#"{"n":1,"l":[2,3]}"#)), "n=1&l=2,3");
    assert_has(body(&sent("t.patch_a", r#"{"f":"hi"}"#)), "name=\"f\"; filename=\"f\"");
}

/// Every value of a valid document is replaced in turn by values of other kinds.
#[test]
fn no_damage_to_a_document_causes_a_panic_or_a_bad_declaration() {
    fn damage(value: &mut Value, countdown: &mut usize, with: &Value) {
        *countdown = countdown.wrapping_sub(1);
        match value {
            _ if *countdown == 0 => *value = with.clone(),
            Value::Array(items) => items.iter_mut().for_each(|item| damage(item, countdown, with)),
            Value::Object(fields) => fields.iter_mut().for_each(|(_, field)| damage(field, countdown, with)),
            _ => {}
        }
    }
    let whole = r##"{"openapi":"3.0.0","info":{"title":"T","description":"d"},"servers":[{"url":"https://{h}/","variables":{"h":{"default":"a"}}}],
        "paths":{"/a/{p}":{"parameters":[{"name":"p","in":"path","style":"matrix","schema":{"enum":["a"]}},{"name":"q","in":"query"}],
        "post":{"operationId":"op","summary":"s","requestBody":{"content":{"multipart/form-data":{"encoding":{"f":{"contentType":"a/b"}},
        "schema":{"required":["f"],"allOf":[{"$ref":"#/S"}],"properties":{"f":{"type":["array"],"items":{"$ref":"#/S"}}}}}}}}}},
        "S":{"oneOf":[{"properties":{"g":{"type":"string","enum":["x"]}}},{"type":"object","required":["h"]}]}}"##;
    let others = json::parse(
        r##"[null, 1.5, true, "", "é?", " — []", "#", [], [[]], {}, {"$ref": "#"}, {"$ref": "#/S"}, {"?": {}}]"##,
    )
    .unwrap();
    let mut mapped = 0;
    for (place, other) in (1..70).flat_map(|place| others.as_array().unwrap().iter().map(move |other| (place, other))) {
        let mut damaged = json::parse(whole).unwrap();
        damage(&mut damaged, &mut { place }, other);
        if let Ok(adapter) = adapt(&damaged.to_compact(), &Options::default()) {
            mapped += usize::from(start(&adapter, names(&adapter)[0], r#"{"p":"a","f":[{"g":"x"}]}"#).is_ok());
        }
    }
    assert!(mapped > 400, "{mapped}");
}

#[test]
fn html_in_a_description_becomes_text() {
    for (description, summary) in [
        ("<p>Lists <a href='/docs/x'>the <code>Pet</code>s</a>.</p><p>Sorted.</p>", "Lists the Pets"),
        ("Fish &amp; chips&#33;<br/>&lt;b&gt; &unknown; & so", "Fish & chips! <b> &unknown; & so"),
        ("Gets <owner>/<title> if a < b > c", "Gets <owner>/<title> if a < b > c"),
        ("<P>é<é>&é;</P>", "é<é>&é;"),
    ] {
        let adapter = operation("get /a", &format!("description: \"{description}\""));
        assert_eq!(adapter.config().capabilities[0].summary.as_deref(), Some(summary));
    }
}

//! Media types, subtypes and files.

use super::*;

const FILE: &str = r#"{"filename":"a b.png","base64":"/wAB"}"#;
const SHA256: &str = "942e1e2a66a427b6551732f758bc314f22b9cdec9365a3425c9184de299392b5";

fn taking(content: &str) -> Adapter {
    operation("patch /a", &format!("requestBody: {{required: true, content: {{{content}}}}}"))
}

fn content_type(adapter: &Adapter, params: &str) -> String {
    header(&request(adapter, params), "content-type").unwrap().split(';').next().unwrap().into()
}

fn has_bytes(request: &Request, wanted: &[u8]) -> bool {
    request.body.as_ref().unwrap().windows(wanted.len()).any(|bytes| bytes == wanted)
}

#[test]
fn a_patch_is_sent_as_the_kind_that_it_is() {
    let [list, merge, strategic, apply] =
        ["json-patch+json", "merge-patch+json", "strategic-merge-patch+json", "apply-patch+yaml"]
            .map(|kind| format!("application/{kind}"));
    let offering = |kinds: &[&String]| {
        taking(&kinds.iter().map(|kind| format!("{kind}: {{schema: {{type: object}}}}")).collect::<Vec<_>>().join(", "))
    };
    let two = offering(&[&list, &merge]);
    assert_eq!(declared(&two), r#"{"body":"any — object, or a list of JSON Patch operations"}"#);
    assert_eq!([r#"{"body":[]}"#, r#"{"body":{}}"#].map(|params| content_type(&two, params)), [&*list, &merge]);

    let four = offering(&[&list, &merge, &strategic, &apply]);
    assert_eq!([r#"{"body":[]}"#, r#"{"body":{}}"#].map(|params| content_type(&four, params)), [&*list, &strategic]);
    let applied = format!(r#"{{"body":{{"a":1}},"content_type":"{apply}"}}"#);
    assert_eq!(shown(&four, &applied), format!(r#"headers {{"Content-Type":"{apply}"}} · body {{"a":1}}"#));
    assert_has(refusal(&four, r#"{"body":{},"content_type":"text/html"}"#), "content_type: is not a media type");

    let fields = "{schema: {required: [name], properties: {name: {type: string}}}}";
    let both = taking(&format!("{list}: {{schema: {{type: array}}}}, application/json: {fields}"));
    assert_eq!(
        [r#"{"body":[]}"#, r#"{"name":"a"}"#].map(|params| content_type(&both, params)),
        [&*list, "application/json"]
    );
    assert_has(refusal(&both, r#"{"body":[],"name":"a"}"#), "name: cannot be given");
    assert_has(refusal(&both, "{}"), "name: is required");
    assert_eq!(declared(&taking(&format!("{list}: {fields}, application/json: {fields}"))), r#"{"name":"string"}"#);
}

#[test]
fn a_discriminator_s_subtypes_bring_their_fields() {
    let with = |body: &str, mapping: &str| {
        let body = json_body(&format!("{{$ref: '#/components/schemas/{body}'}}"));
        api(&format!(
            "paths: {{/a: {{post: {{operationId: op, {body}}}}}}}
components:
  schemas:
    Vehicle: {{required: [kind], properties: {{kind: {{type: string}}}}, discriminator: {{propertyName: kind, {mapping}}}}}
    Bike: {{allOf: [$ref: '#/components/schemas/Vehicle', {{required: [gears], properties: {{gears: {{type: integer}}}}}}]}}
    Tandem: {{allOf: [$ref: '#/components/schemas/Bike', {{properties: {{seats: {{type: integer}}}}}}]}}
    Boat: {{properties: {{sails: {{type: boolean}}}}}}"
        ))
    };
    let mapped = with("Vehicle", "mapping: {boat: Boat, bike: '#/components/schemas/Bike'}");
    assert_has(
        declared(&mapped),
        r#"{"kind":"string — one of boat, bike","sails?":"bool","gears?":"int","seats?":"int","#,
    );
    assert_eq!(body(&request(&mapped, r#"{"kind":"bike","gears":7}"#)), r#"{"kind":"bike","gears":7}"#);
    assert_has(declared(&with("Vehicle", "")), r#"{"kind":"string","gears?":"int","seats?":"int","#);
    assert_has(declared(&with("Bike", "mapping: {boat: Boat}")), r#""gears":"int","body?""#);
}

#[test]
fn a_file_is_sent_with_its_name_and_shown_by_its_digest() {
    let adapter = taking(
        "multipart/form-data: {schema: {properties: {f: {format: binary}, all: {items: {format: binary}}, o: {}}},
            encoding: {o: {style: deepObject}}}",
    );
    assert_has(
        declared(&adapter),
        r#""f?":"any — a file, as {filename, base64} or {filename, text}","all?":"any — a list"#,
    );
    let params =
        format!(r#"{{"f":{FILE},"all":[{{"filename":"n\"","text":"hi","content_type":"a/b"}}],"o":{{"k":1}}}}"#);
    let sent = request(&adapter, &params);
    assert!(has_bytes(&sent, b"name=\"f\"; filename=\"a b.png\"\r\nContent-Type: image/png\r\n\r\n\xff\x00\x01\r\n"));
    assert!(
        has_bytes(&sent, b"filename=\"n%22\"\r\nContent-Type: a/b\r\n\r\nhi\r\n") && has_bytes(&sent, b"name=\"o[k]\"")
    );
    assert_has(
        shown(&adapter, &params),
        &format!(
            r#"body {{"f":{{"filename":"a b.png","content_type":"image/png","bytes":3,"sha256":"{SHA256}"}},"all":[{{"filename":"n\"","content_type":"a/b","bytes":2,"text":"hi"}}],"o":{{"k":1}}}}"#
        ),
    );

    let long = |end| format!(r#"{{"f":{{"filename":"a","text":"{}{end}"}}}}"#, "x".repeat(500_000));
    let [one, other] = ["1", "2"].map(|end| local(&adapter, Handler::Plan, "t.op", &long(end)).unwrap());
    assert!(one.to_compact().len() < 2000 && one.get("effects") != other.get("effects"));
    let turn = adapter.begin(
        Handler::Commit,
        "t.op",
        &json::parse(&long("2")).unwrap(),
        one.get("payload").unwrap(),
        None,
        NOW,
    );
    assert_has(finished(turn).unwrap_err(), "conflict");

    for (file, problem) in [
        (r#"{"filename":"a","base64":"!"}"#, "f.base64: is not base64"),
        (r#"{"filename":"../a","text":""}"#, "f.filename: must be a file's name"),
        (r#"{"filename":"a","text":"","content_type":"a/b\r\nX: y"}"#, "f.content_type: must be a media type"),
        (r#"{"filename":"a","data":"x"}"#, "f: must be a file"),
        (r#"{"filename":"a","text":"x","base64":"eA"}"#, "f: must be a file"),
    ] {
        assert_has(refusal(&adapter, &format!(r#"{{"f":{file}}}"#)), problem);
    }
}

#[test]
fn a_body_may_be_one_file() {
    let params = format!(r#"{{"body":{FILE}}}"#);
    for (content, expected) in [
        ("application/octet-stream: {}", "application/octet-stream"),
        ("image/jpeg: {}, image/png: {}", "image/png"),
        ("'image/*': {}", "image/png"),
        ("'*/*': {schema: {}}", "image/png"),
        ("application/json: {schema: {properties: {url: {}}}}, image/png: {}", "image/png"),
    ] {
        let sent = request(&taking(content), &params);
        assert_eq!((header(&sent, "content-type"), sent.body.as_deref()), (Some(expected), Some(&b"\xff\x00\x01"[..])));
        assert_has(shown(&taking(content), &params), &format!(r#"body {{"bytes":3,"sha256":"{SHA256}"}}"#));
    }
    assert_eq!(body(&request(&taking("application/octet-stream: {}"), r#"{"body":"text"}"#)), "text");
    assert_eq!(content_type(&taking("application/json: {}"), &params), "application/json");
    let as_form =
        r#"{"body":{"filename":"a","text":"_method=PUT","content_type":"application/x-www-form-urlencoded"}}"#;
    assert_has(refusal(&taking("'*/*': {}"), as_form), "cannot be sent as a form");
}

#[test]
fn a_file_calls_for_multipart() {
    let in_words =
        "application/x-www-form-urlencoded: {schema: {properties: {t: {}, f: {description: By multipart/form-data}}}}";
    let offered = "application/json: {schema: {properties: {t: {}}}}, multipart/form-data: {schema: {properties: {f: {format: binary}}}}";
    for (content, usual) in [(in_words, "application/x-www-form-urlencoded"), (offered, "application/json")] {
        let adapter = taking(content);
        assert_has(declared(&adapter), r#""f?":"any — a file"#);
        assert_eq!(content_type(&adapter, r#"{"t":1}"#), usual);
        assert_eq!(content_type(&adapter, &format!(r#"{{"t":1,"f":{FILE}}}"#)), "multipart/form-data");
    }
}

#[test]
fn an_attachment_as_jira_declares_it() {
    for schema in ["{type: string, format: binary}", "{type: array, items: {properties: {bytes: {}}}}"] {
        let adapter = operation(
            "post /a",
            &format!(
                "description: 'Send `X-Atlassian-Token: no-check`', requestBody: {{content: {{multipart/form-data: {{schema: {schema}}}}}}}"
            ),
        );
        assert_has(declared(&adapter), r#""body?":"any — a file"#);
        for given in [FILE.into(), format!("[{FILE}]"), format!(r#"{{"file":{FILE}}}"#)] {
            let sent = request(&adapter, &format!(r#"{{"body":{given}}}"#));
            assert!(has_bytes(&sent, b"name=\"file\"; filename=\"a b.png\""), "{given}");
            assert_eq!(header(&sent, "x-atlassian-token"), Some("no-check"));
        }
    }
}

#[test]
fn a_request_passes_through_a_host_that_speaks_json() {
    for body in [None, Some(vec![0xff, 0, 1])] {
        let sent = Request { body: body.clone(), ..request(&operation("get /a", ""), "{}") };
        assert_eq!(json::from_value::<Request>(&json::to_value(&sent).unwrap()).unwrap().body, body);
    }
}

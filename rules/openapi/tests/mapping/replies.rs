use std::io::Read;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

use super::*;

const JSON: (&str, &str) = ("Content-Type", "application/json");
const TOKEN: &str = "sk/live+Abc123=xyz";

fn answer(adapter: &Adapter, outcome: Result<Response, Failure>) -> Turn {
    adapter.resume(start(adapter, "t.op", "{}").unwrap(), outcome, NOW)
}

fn read(response: Response) -> Result<Value, Fault> {
    finished(answer(&operation("get /a", ""), Ok(response)))
}

#[test]
fn any_success_is_data() {
    let cases = [
        (
            response(200, &[JSON], r#"{"id": 9223372036854775807, "id2": 1, "id2": 2}"#),
            r#"{"id":9223372036854775807,"id2":2}"#,
        ),
        (response(200, &[JSON], "\u{feff}[1]"), "[1]"),
        (response(200, &[], "[1]"), "[1]"),
        (
            response(200, &[], "[123456789012345678901, 0.12345678901234567890, 1e999, 1.50]"),
            r#"["123456789012345678901","0.12345678901234567890","1e999",1.5]"#,
        ),
        (response(200, &[JSON], "{oops"), r#""{oops""#),
        (response(200, &[("content-type", "text/plain")], "007"), r#""007""#),
        (response(200, &[("content-type", "text/csv; charset=ISO-8859-1")], b"caf\xe9"), r#""café""#),
        (
            response(200, &[("content-type", "image/png")], b"\x89PNG\0"),
            r#"{"status":200,"content_type":"image/png","bytes":5}"#,
        ),
        (response(204, &[JSON], ""), r#"{"status":204}"#),
        (response(201, &[("location", "/a/7")], "\n"), r#"{"status":201,"location":"/a/7"}"#),
    ];
    for (response, expected) in cases {
        assert_eq!(read(response).unwrap().to_compact(), expected);
    }
}

#[test]
fn statuses_become_codes() {
    let reset = (NOW + 90).to_string();
    let [in_milliseconds, with_fraction] = [format!("{reset}000"), format!("{reset}.5")];
    type Headers<'a> = &'a [(&'a str, &'a str)];
    let cases: [(u16, Headers, &str, Option<u32>); 19] = [
        (400, &[], "invalid_params", None),
        (401, &[], "forbidden", None),
        (403, &[("x-ratelimit-remaining", "9")], "forbidden", None),
        (403, &[("X-RateLimit-Remaining", "0"), ("X-RateLimit-Reset", &reset)], "limit", Some(90)),
        (403, &[("retry-after", "7")], "limit", Some(7)),
        (404, &[], "not_found", None),
        (409, &[], "conflict", None),
        (422, &[], "invalid_params", None),
        (429, &[], "limit", Some(60)),
        (429, &[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", &reset)], "limit", Some(60)),
        (429, &[("retry-after", "Mon, 21 Sep 2026 14:15:20 GMT")], "limit", Some(120)),
        (429, &[("x-ratelimit-reset", &in_milliseconds)], "limit", Some(90)),
        (429, &[("x-rate-limit-reset", &with_fraction)], "limit", Some(91)),
        (429, &[("ratelimit-reset", "30")], "limit", Some(30)),
        (429, &[("retry-after", "1.5")], "limit", Some(2)),
        (429, &[("retry-after-ms", "2500")], "limit", Some(3)),
        (410, &[], "not_found", None),
        (412, &[], "conflict", None),
        (503, &[], "unavailable", None),
    ];
    for (status, headers, code, retry) in cases {
        let fault = read(response(status, headers, r#"{"why": "no"}"#)).unwrap_err();
        assert_eq!(
            (fault.to_string(), fault.retry),
            (format!(r#"{code}: the API answered {status}: {{"why":"no"}}"#), retry)
        );
    }
    assert_has(read(response(402, &[], "")).unwrap_err(), "forbidden: the API answered 402 (payment is required");
    assert_has(read(response(408, &[], "")).unwrap_err(), "unavailable: the API answered 408 (the request timed out)");
    let page = "<!DOCTYPE html><html><head><style>a {}</style></head><body><h1>Bad&nbsp;gateway</h1></body></html>";
    let fault = read(response(502, &[("content-type", "text/html")], page)).unwrap_err();
    assert_eq!(fault.message, "the API answered 502: Bad gateway");
}

#[test]
fn a_write_is_in_doubt_unless_its_end_is_certain() {
    let adapter = operation("post /a", "");
    let end = |outcome| match answer(&adapter, outcome) {
        Turn::Done(Answer::Returned(_)) => "done",
        Turn::Done(Answer::Refused(_)) => "no effect",
        Turn::Done(Answer::Failed(_)) => "in doubt",
        other => panic!("{other:?}"),
    };
    for (statuses, expected) in
        [([200, 204, 303], "done"), ([307, 404, 429], "no effect"), ([302, 408, 500], "in doubt")]
    {
        for status in statuses {
            assert_eq!(end(Ok(response(status, &[("location", "/b")], ""))), expected, "{status}");
        }
    }
    assert_eq!(end(Err(Failure::NotSent("refused".into()))), "no effect");
    assert_eq!(end(Err(Failure::Interrupted("timed out".into()))), "in doubt");

    let huge = response(200, &[], vec![b'x'; request(&adapter, "{}").max_bytes + 1]);
    assert_eq!(end(Ok(huge.clone())), "done");
    assert_has(read(huge).unwrap_err(), "unavailable: the API's reply is longer than 16 MiB");
}

#[test]
fn a_redirect_takes_credentials_only_to_the_same_origin() {
    let adapter = operation_with("get /a", "", &Options::default().header("X-Key", TOKEN));
    let follow = |sent, location| adapter.resume(sent, Ok(response(302, &[("location", location)], "")), NOW);
    let next = |sent, location| match follow(sent, location) {
        Turn::Send(sent) => *sent,
        done => panic!("{done:?}"),
    };
    let first = || start(&adapter, "t.op", "{}").unwrap();
    assert_eq!(header(next(first(), "/b").request(), "x-key"), Some(TOKEN));
    for elsewhere in ["https://cdn.test/b", "http://api.test/b", "https://api.test:444/b"] {
        let away = next(first(), elsewhere);
        assert_eq!((header(away.request(), "x-key"), away.request().public_only), (None, true));
        assert_eq!(header(next(away, "https://api.test/v1/a").request(), "x-key"), None);
    }
    for refused in ["http://10.0.0.1/", "file:///x"] {
        assert_has(finished(follow(first(), refused)).unwrap_err(), "redirect was not followed");
    }
    assert_has(finished(follow((0..5).fold(first(), |sent, _| next(sent, "/b")), "/b")).unwrap_err(), "too many");
}

#[test]
fn links_to_other_pages_are_passed_on() {
    let adapter = operation(
        "get /a",
        "parameters: [{name: page, in: query, schema: {type: integer}}, {name: after, in: query, schema: {type: string}}]",
    );
    let link =
        ("Link", r#"</v1/a?page=2&after=07>; rel="next", <https://api.test/v1/a?page=9&x=a,b>; title="z"; rel=last"#);
    let pages = r#""pagination":{"next":"https://api.test/v1/a?page=2&after=07","last":"https://api.test/v1/a?page=9&x=a,b","next_params":{"page":2,"after":"07"}}"#;
    for (body, start) in [("[1]", r#""items":[1]"#), (r#"{"n":1}"#, r#""n":1"#)] {
        assert_eq!(
            finished(answer(&adapter, Ok(response(200, &[link], body)))).unwrap().to_compact(),
            format!("{{{start},{pages}}}")
        );
    }
}

#[test]
fn an_echoed_credential_is_hidden_however_it_is_spelled() {
    let adapter = operation_with("get /a", "", &Options::default().header("Authorization", format!("Bearer {TOKEN}")));
    let spellings = [
        TOKEN,
        "sk%2Flive%2bAbc123%3Dxyz",
        r"sk\/live\u002BAbc123=xyz",
        "sk&#x2F;live&#43;Abc123=xyz",
        "SK/LIVE+ABC123=XYZ",
    ];
    for spelling in spellings {
        let data = finished(answer(&adapter, Ok(response(200, &[], format!("é{spelling}é"))))).unwrap();
        assert_eq!(data.as_str(), Some("é[redacted]é"), "{spelling}");
    }
    for before in ["", "a", "ab"] {
        let data = finished(answer(&adapter, Ok(response(200, &[], STANDARD.encode(format!("{before}{TOKEN}!"))))));
        assert_has(data.unwrap(), "[redacted]");
    }

    let nested = format!(r#"{{"{TOKEN}": [{{"h": "Bearer {TOKEN}"}}]}}"#);
    let link = format!("</a?t={TOKEN}>; rel=next");
    let cut_in_half = format!("{}{TOKEN}", "x".repeat(985));
    let outcomes = [
        Ok(response(200, &[("link", &link)], &nested)),
        Ok(response(201, &[("location", TOKEN)], "")),
        Ok(response(307, &[("location", &format!("ftp://{}{TOKEN}", "x".repeat(179)))], "")),
        Ok(response(401, &[], &nested)),
        Ok(response(500, &[], cut_in_half)),
        Err(Failure::Interrupted(TOKEN.into())),
    ];
    let writer = operation_with("post /a", "", &Options::default().header("Authorization", format!("Bearer {TOKEN}")));
    for (outcome, adapter) in outcomes.iter().flat_map(|outcome| [(outcome, &adapter), (outcome, &writer)]) {
        let said = format!("{:?}", answer(adapter, outcome.clone()));
        assert!(!said.contains("Abc"), "{said}");
    }
}

#[test]
fn the_parts_of_a_credential_are_hidden_and_other_text_is_not() {
    let options = Options::default()
        .header("Authorization", format!("Basic {}", STANDARD.encode("ana:opensesame")))
        .header("Cookie", "sid=c00kie-value; theme=dark")
        .header("X-Pin", "73914628")
        .header("Api-Version", "2031-01-01");
    let body = r#"["ana", "opensesame", "c00kie-value", 73914628, "darkness", "2031-01-01"]"#;
    let data = finished(answer(&operation_with("get /a", "", &options), Ok(response(200, &[], body)))).unwrap();
    assert_eq!(data.to_compact(), r#"["ana","[redacted]","[redacted]","[redacted]","darkness","2031-01-01"]"#);
}

#[test]
fn a_compressed_reply_is_read_within_the_limit() {
    fn packed(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }
    let text = &b"[1]"[..];
    let gzip = packed(GzEncoder::new(text, Compression::fast()));
    assert_eq!(header(&request(&operation("get /a", ""), "{}"), "accept-encoding"), Some("gzip"));
    for (coding, body) in [
        ("GZIP", gzip.clone()),
        ("deflate", packed(ZlibEncoder::new(text, Compression::fast()))),
        ("deflate", packed(DeflateEncoder::new(text, Compression::fast()))),
        ("identity", text.into()),
    ] {
        assert_eq!(read(response(200, &[("Content-Encoding", coding)], body)).unwrap().to_compact(), "[1]");
    }
    let failure =
        |status, coding, body: &[u8]| read(response(status, &[("content-encoding", coding)], body)).unwrap_err();
    assert_has(failure(404, "gzip", &gzip), "404: [1]");
    assert_has(failure(200, "gzip", &gzip[..gzip.len() - 3]), "cannot be decompressed from gzip");
    assert_has(failure(200, "br", b"abc"), "cannot be decompressed from br");
    assert_has(
        failure(200, "gzip", &packed(GzEncoder::new(std::io::repeat(b' ').take(17 << 20), Compression::fast()))),
        "longer than 16 MiB",
    );

    let spec = packed(GzEncoder::new(document("paths: {/a: {get: {}}}").as_bytes(), Compression::fast()));
    let serve = |_: &str| Some(response(200, &[("content-encoding", "gzip")], &spec));
    assert_eq!(load(Some("https://a.test/spec"), None, serve).0.unwrap().routes().len(), 1);
}

#[test]
fn declared_headers_are_shown_unless_they_hold_a_session() {
    let adapter = operation(
        "get /a",
        "responses: {200: {headers: {X-Total: {}, ETag: {}, Set-Cookie: {}, X-Auth-Token: {}, Date: {}}}, 2XX: {headers: {X-Job: {}}}}",
    );
    let headers = ["x-total", "x-job", "set-cookie", "x-auth-token", "date", "x-other"].map(|name| (name, "7"));
    let data = |status, body| finished(answer(&adapter, Ok(response(status, &headers, body)))).unwrap().to_compact();
    assert_eq!(data(200, "[1]"), r#"{"items":[1],"headers":{"X-Total":"7"}}"#);
    assert_eq!(data(200, r#"{"headers":1}"#), r#"{"data":{"headers":1},"headers":{"X-Total":"7"}}"#);
    assert_eq!(data(202, ""), r#"{"status":202,"headers":{"X-Job":"7"}}"#);
}

#[test]
fn a_success_that_the_document_marks_as_a_failure_is_one() {
    let end = |status: &str, schema: &str, body: &str| {
        let responses = format!("responses: {{{status}: {{content: {{application/json: {{schema: {schema}}}}}}}}}");
        match answer(&operation("post /a", &responses), Ok(response(200, &[], body))) {
            Turn::Done(Answer::Returned(_)) => "done".into(),
            Turn::Done(Answer::Refused(fault)) => fault.to_string().split(':').next().unwrap().into(),
            _ => "in doubt".to_string(),
        }
    };
    let ok = "{properties: {ok: {enum: [true]}}}";
    let either = "{oneOf: [{properties: {success: {const: true}}}, {properties: {success: {const: false}}}]}";
    for (status, schema, body, expected) in [
        ("200", ok, r#"{"ok":true}"#, "done"),
        ("200", ok, r#"{"ok":false,"error":"too_long"}"#, "conflict"),
        ("200", ok, r#"{"ok":false,"error":"channel_not_found"}"#, "not_found"),
        ("200", ok, r#"{"ok":false,"error":"no_such_room"}"#, "not_found"),
        ("200", ok, r#"{"ok":false,"error":"missing_scope"}"#, "forbidden"),
        ("200", ok, r#"{"ok":false,"error":"fatal_error"}"#, "in doubt"),
        ("default", "{properties: {ok: {enum: [false]}}}", r#"{"ok":false}"#, "conflict"),
        ("200", either, r#"{"success":false}"#, "conflict"),
        ("200", "{properties: {status: {enum: [OK]}}}", r#"{"status":"ERROR"}"#, "conflict"),
        ("200", "{properties: {errcode: {const: 0}}}", r#"{"errcode":40001}"#, "conflict"),
        ("200", "{properties: {ok: {type: boolean}}}", r#"{"ok":false}"#, "done"),
        ("200", "{properties: {status: {enum: [succeeded, pending, failed]}}}", r#"{"status":"failed"}"#, "done"),
        ("200", "{properties: {status: {enum: [success, failure]}}}", r#"{"status":"failure"}"#, "conflict"),
        ("default", "{properties: {status: {enum: [error]}}}", r#"{"status":"failed"}"#, "done"),
        ("200", "{properties: {object: {enum: [charge]}}}", r#"{"object":"payment"}"#, "done"),
    ] {
        assert_eq!(end(status, schema, body), expected, "{schema} {body}");
    }
    let build =
        "responses: {200: {content: {application/json: {schema: {properties: {status: {enum: [success, failure]}}}}}}}";
    let failed = response(200, &[], r#"{"status":"failure"}"#);
    assert!(finished(answer(&operation("get /build", build), Ok(failed))).is_ok());
}

#[test]
fn a_verdict_in_another_file_is_found_and_nothing_else_is_fetched() {
    let spec =
        document("paths: {/a: {get: {operationId: op, responses: {200: {$ref: done.yaml}, 404: {$ref: no.yaml}}}}}");
    let disk = [
        ("file:///api.yaml", &*spec),
        (
            "file:///done.yaml",
            "content: {application/json: {schema: {properties: {ok: {$ref: ok.yaml}, pet: {$ref: no.yaml}}}}}",
        ),
        ("file:///ok.yaml", "const: true"),
    ];
    let (spec, requests) = load(Some("file:///api.yaml"), None, files(&disk));
    assert_eq!(requests.len(), 3);
    let adapter = Adapter::new(&spec.unwrap(), &Options::default()).unwrap();
    assert!(finished(answer(&adapter, Ok(response(200, &[], r#"{"ok":false}"#)))).is_err());
}

#[test]
fn next_params_lead_to_another_page_or_are_left_out() {
    let declared =
        ["page", "per_page", "before", "after", "q", "sort"].map(|name| format!("{{name: {name}, in: query}}"));
    let adapter = operation("get /a", &format!("parameters: [{}]", declared.join(", ")));
    for (params, link, expected) in [
        ("{}", "?page=2&per_page=5", Some(r#"{"page":"2","per_page":"5"}"#)),
        ("{}", "/elsewhere?page=2&unknown=1", Some(r#"{"page":"2"}"#)),
        (r#"{"before":"x"}"#, "?after=y", Some(r#"{"after":"y","before":null}"#)),
        ("{}", "?cursor=x&per_page=5", None),
        ("{}", "?cursor=x&page=1&q=all", None),
        ("{}", "?per_page=5&sort=name", None),
        ("{}", "/v1/a/2?per_page=5", None),
        (r#"{"page":2}"#, "?page=2&per_page=5", None),
    ] {
        let link = format!("<{link}>; rel=next");
        let turn =
            adapter.resume(start(&adapter, "t.op", params).unwrap(), Ok(response(200, &[("link", &link)], "[]")), NOW);
        let next = finished(turn).unwrap().get("pagination").unwrap().get("next_params").map(Value::to_compact);
        assert_eq!(next.as_deref(), expected, "{link}");
    }
}

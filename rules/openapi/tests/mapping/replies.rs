use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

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
    type Headers<'a> = &'a [(&'a str, &'a str)];
    let cases: [(u16, Headers, &str, Option<u32>); 12] = [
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
        (503, &[], "unavailable", None),
    ];
    for (status, headers, code, retry) in cases {
        let fault = read(response(status, headers, r#"{"why": "no"}"#)).unwrap_err();
        assert_eq!(
            (fault.to_string(), fault.retry),
            (format!(r#"{code}: the API answered {status}: {{"why":"no"}}"#), retry)
        );
    }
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
        [([200, 204, 303], "done"), ([307, 404, 429], "no effect"), ([302, 500, 503], "in doubt")]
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

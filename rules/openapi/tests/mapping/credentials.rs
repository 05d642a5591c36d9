use super::*;

const SECRET: &str = "s3cret+of/mine";
const CLIENT: [(&str, &str); 2] = [("CLIENTID", "me"), ("CLIENTSECRET", SECRET)];

/// With variables for `api.test`, by their words.
fn given(variables: &[(&str, &str)]) -> Options {
    let mut options = Options::default();
    options
        .variables
        .extend(variables.iter().map(|(word, value)| (format!("PARLEY_API_{word}_API_TEST"), value.to_string())));
    options
}

fn secured(schemes: &str, route: &str, fields: &str, options: &Options) -> Result<Adapter> {
    let (method, path) = route.split_once(' ').unwrap();
    let paths = format!("paths: {{'{path}': {{{method}: {{operationId: op, {fields}}}}}}}");
    adapt(
        &document(&format!("components: {{securitySchemes: {{{schemes}}}}}\nsecurity: [{{a: []}}]\n{paths}")),
        options,
    )
}

fn oauth(token_url: &str, options: &Options) -> Result<Adapter> {
    let scheme = format!("a: {{type: oauth2, flows: {{clientCredentials: {{tokenUrl: '{token_url}'}}}}}}");
    secured(&scheme, "post /a", "security: [{a: [read, write]}]", options)
}

fn next(adapter: &Adapter, sent: Sent, response: Response) -> Sent {
    match adapter.resume(sent, Ok(response), NOW) {
        Turn::Send(sent) => *sent,
        done => panic!("{done:?}"),
    }
}

fn whole(request: &Request) -> String {
    let headers = request.headers.iter().filter(|(name, _)| !name.starts_with("Accept") && name != "User-Agent");
    let headers: String = headers.map(|(name, value)| format!(" | {name}: {value}")).collect();
    format!("{}{headers}", request.url.as_str().trim_start_matches("https://api.test/v1"))
}

#[test]
fn each_scheme_takes_its_variables_and_says_which() {
    type Variables<'a> = &'a [(&'a str, &'a str)];
    let cases: [(&str, Variables, &str); 9] = [
        ("type: http, scheme: Bearer", &[("TOKEN", "Bearer abcd\n")], "/a | Authorization: Bearer abcd"),
        ("type: oauth2, flows: {implicit: {}}", &[("TOKEN", "abcd")], "/a | Authorization: Bearer abcd"),
        ("type: openIdConnect", &[("TOKEN", "abcd")], "/a | Authorization: Bearer abcd"),
        ("type: http, scheme: basic", &[("USER", "u"), ("PASSWORD", "abcd")], "/a | Authorization: Basic dTphYmNk"),
        ("type: http, scheme: basic", &[("USER", "abcd")], "/a | Authorization: Basic YWJjZDo="),
        ("type: apiKey, in: header, name: X-Key", &[("KEY", "abcd")], "/a | X-Key: abcd"),
        ("type: apiKey, in: query, name: key", &[("KEY", "abcd&e")], "/a?key=abcd%26e"),
        ("type: apiKey, in: cookie, name: sid", &[("KEY", "abcd")], "/a | Cookie: sid=abcd"),
        (
            "type: apiKey, in: header, name: authorization, description: Bearer Token",
            &[("TOKEN", "abcd")],
            "/a | Authorization: Bearer abcd",
        ),
    ];
    for (scheme, variables, expected) in cases {
        let with = |options: &Options| secured(&format!("a: {{{scheme}}}"), "get /a", "", options).unwrap();
        let variable = format!("set PARLEY_API_{}_API_TEST", variables[0].0);
        let without = with(&Options::default());
        assert_has(without.lacking().concat(), &variable);
        let turn = without.resume(start(&without, "t.op", "{}").unwrap(), Ok(response(401, &[], "")), NOW);
        assert_has(format!("{turn:?}"), &variable);

        let adapter = with(&given(variables));
        assert_eq!(whole(&request(&adapter, "{}")), expected);
        assert!(adapter.lacking().is_empty() && adapter.config().require_grant);
        let turn = adapter.resume(start(&adapter, "t.op", "{}").unwrap(), Ok(response(401, &[], expected)), NOW);
        let said = format!("{turn:?}");
        assert!(said.contains("[redacted]") && !said.contains("abcd") && said.contains("check PARLEY_API_"), "{said}");
    }
}

#[test]
fn an_operation_gets_only_the_credentials_that_it_asks_for() {
    let schemes = "a: {type: http, scheme: bearer}, app: {type: apiKey, in: header, name: App}, user-key: {type: apiKey, in: cookie, name: u}";
    let variables = [("TOKEN", "tttt"), ("APP", "aaaa"), ("USERKEY", "uuuu")];
    let sent = |fields: &str, options: &Options| {
        whole(&request(&secured(schemes, "get /a", fields, options).unwrap(), r#"{"c":1}"#))
    };
    let both = "security: [{app: [], user-key: []}, {a: []}], parameters: [{name: c, in: cookie}]";
    assert_eq!(sent(both, &given(&variables)), "/a | Cookie: c=1; u=uuuu | App: aaaa");
    assert_eq!(sent(both, &given(&variables[..2])), "/a | Cookie: c=1 | Authorization: Bearer tttt");
    assert_eq!(sent("security: []", &given(&variables)), "/a");
    assert_eq!(sent("security: [{}, {app: []}]", &given(&variables)), "/a | App: aaaa");
    assert_eq!(sent("", &given(&variables).header("authorization", "Mine x")), "/a | authorization: Mine x");
    assert_eq!(
        whole(&request(&operation_with("get /a", "", &given(&variables)), "{}")),
        "/a | Authorization: Bearer tttt"
    );
}

#[test]
fn exemptions_are_not_believed_if_they_cover_most_operations_and_a_change() {
    let is_sent = |others: &str| {
        let text = document(&format!(
            "components: {{securitySchemes: {{a: {{type: http, scheme: bearer}}}}}}\nsecurity: [{{a: []}}]\n\
             paths: {{/a: {{get: {{operationId: op, security: []}}, {others}}}}}"
        ));
        header(&request(&adapt(&text, &given(&[("TOKEN", SECRET)])).unwrap(), "{}"), "authorization").is_some()
    };
    assert!(is_sent("delete: {security: []}, post: {}"));
    assert!(!is_sent("post: {security: []}, delete: {}"));
    assert!(!is_sent("put: {security: []}, post: {}, delete: {}"));
}

#[test]
fn a_document_cannot_reach_another_api_s_variables_or_send_its_own_in_the_clear() {
    let at = |server: &str, options: &Options| {
        let text = format!(
            "openapi: 3.1.0\ninfo: {{title: T}}\nservers: [{{url: '{server}'}}]\npaths: {{/a: {{get: {{operationId: op}}}}}}"
        );
        adapt(&text, options).map(|adapter| header(&request(&adapter, "{}"), "authorization").is_some())
    };
    let options = given(&[("TOKEN", SECRET)]);
    assert!(at("https://api.test", &options).unwrap());
    for other in
        ["https://api-test", "https://api_test", "https://test", "https://api.test:8443", "https://api.test.example"]
    {
        assert!(!at(other, &options).unwrap(), "{other}");
    }
    assert_has(failure(at("http://api.test", &options)), "would send PARLEY_API_TOKEN_API_TEST unencrypted");
    assert!(at("https://other.test", &options.base_url("http://api.test")).unwrap());
    assert_has(
        failure(at("https://api.test", &given(&[("TOKEN", "a\nb")]))),
        "PARLEY_API_TOKEN_API_TEST must be one line",
    );
}

#[test]
fn a_credential_among_the_parameters_is_filled_in_and_never_shown() {
    let fields = "parameters: [
        {name: token, in: header, required: true, description: Authentication token. Needs a scope},
        {name: access_token, in: query}, {name: api_key, in: query, required: true},
        {name: key, in: query, description: Of the record}, {name: page_token, in: query}]";
    let form = "requestBody: {content: {application/x-www-form-urlencoded: {schema: {required: [token], properties: {
        token: {description: Authentication token}, api_key: {description: The one to revoke}}}}}}";
    let bearer = "a: {type: http, scheme: bearer}";
    for options in
        [given(&[("TOKEN", "tttt"), ("KEY", "kkkk")]), given(&[("KEY", "kkkk")]).header("Authorization", "Bearer tttt")]
    {
        let adapter = secured(bearer, "post /a", fields, &options).unwrap();
        assert_eq!(declared(&adapter), r#"{"key?":"any — Of the record","page_token?":"any"}"#);
        assert_eq!(whole(&request(&adapter, "{}")), "/a?api_key=kkkk | token: tttt | Authorization: Bearer tttt");
        let plan = local(&adapter, Handler::Plan, "t.op", "{}").unwrap().to_compact();
        assert!(plan.contains("?api_key=CREDENTIAL") && !plan.contains("tttt") && !plan.contains("kkkk"), "{plan}");

        let adapter = secured(bearer, "post /a", form, &options).unwrap();
        assert_eq!(declared(&adapter), r#"{"api_key?":"any — The one to revoke"}"#);
        assert_eq!(body(&request(&adapter, r#"{"api_key":"x"}"#)), "api_key=x&token=tttt");
        assert_has(shown(&adapter, "{}"), "body token=CREDENTIAL");
    }
    let adapter = secured(bearer, "post /a", fields, &Options::default()).unwrap();
    assert_has(adapter.lacking().concat(), "set PARLEY_API_TOKEN_API_TEST and PARLEY_API_KEY_API_TEST");

    let repeated = "parameters: [{name: x-key, in: header, required: true}]";
    let adapter =
        secured("a: {type: apiKey, in: header, name: X-Key}", "get /a", repeated, &given(&[("KEY", "kkkk")])).unwrap();
    assert_eq!((&*declared(&adapter), &*whole(&request(&adapter, "{}"))), ("{}", "/a | X-Key: kkkk"));
}

#[test]
fn a_key_in_the_query_follows_a_redirect_on_the_origin_and_no_other() {
    let by_scheme =
        secured("a: {type: apiKey, in: query, name: key}", "get /a", "", &given(&[("KEY", "k/kkk")])).unwrap();
    let by_base = operation_with("get /a", "", &Options::default().base_url("https://api.test/v1?key=k%2Fkkk"));
    for adapter in [by_scheme, by_base] {
        let follow = |locations: &[&str]| {
            let step = |sent, location: &&str| next(&adapter, sent, response(302, &[("location", location)], ""));
            whole(locations.iter().fold(start(&adapter, "t.op", "{}").unwrap(), step).request())
        };
        assert_eq!(follow(&["b?n=1", "c"]), "/c?key=k%2Fkkk");
        assert_eq!(follow(&["b?key=k/kkk"]), "/b?key=k/kkk");
        assert_eq!(follow(&["https://cdn.test/b?n=a+b&key=k%2Fkkk"]), "https://cdn.test/b?n=a+b");
        assert_eq!(follow(&["https://cdn.test/b", "https://api.test/v1/b", "c"]), "/c");
    }
}

#[test]
fn a_token_is_fetched_kept_renewed_and_hidden() {
    let adapter = oauth("/token", &given(&CLIENT)).unwrap();
    let token = |text: &str| response(200, &[], format!(r#"{{"access_token": "{text}", "expires_in": 600}}"#));
    let begin = || start(&adapter, "t.op", "{}").unwrap();

    let asking = begin();
    assert_has(whole(asking.request()), "https://api.test/token | Authorization: Basic bWU6czNjcmV0JTJCb2YlMkZtaW5l");
    assert_eq!(body(asking.request()), "grant_type=client_credentials&scope=read%20write");
    let first = next(&adapter, asking, token("first-token"));
    assert_eq!(whole(first.request()), "/a | Authorization: Bearer first-token");
    let echo = finished(adapter.resume(first, Ok(response(200, &[], format!("first-token {SECRET}"))), NOW));
    assert_eq!(echo.unwrap().as_str(), Some("[redacted] [redacted]"));

    let kept = begin();
    assert_eq!(whole(kept.request()), "/a | Authorization: Bearer first-token");
    let renewed = next(&adapter, next(&adapter, kept, response(401, &[], "")), token("second-token"));
    assert_eq!(whole(renewed.request()), "/a | Authorization: Bearer second-token");
    assert_has(finished(adapter.resume(renewed, Ok(response(401, &[], "")), NOW)).unwrap_err(), "forbidden");

    let plan = local(&adapter, Handler::Plan, "t.op", "{}").unwrap();
    let later = adapter.begin(
        Handler::Commit,
        "t.op",
        &json::parse("{}").unwrap(),
        plan.get("payload").unwrap(),
        None,
        NOW + 580,
    );
    assert_has(format!("{later:?}"), "POST https://api.test/token");
}

#[test]
fn a_write_that_gets_no_token_has_no_effect() {
    let adapter = oauth("/token", &given(&CLIENT)).unwrap();
    let begin = || start(&adapter, "t.op", "{}").unwrap();
    let refusal = || response(401, &[], format!(r#"{{"error": "invalid_client", "error_description": "{SECRET}?"}}"#));
    let in_body = next(&adapter, begin(), refusal());
    assert!(body(in_body.request()).ends_with("&client_id=me&client_secret=s3cret%2Bof%2Fmine"));
    for (sent, outcome, expected) in [
        (in_body, Ok(refusal()), "forbidden: https://api.test/token gave no token: 401 invalid_client [redacted]?"),
        (
            begin(),
            Ok(response(307, &[("location", "/other")], "")),
            "unavailable: https://api.test/token gave no token: 307",
        ),
        (
            begin(),
            Ok(response(200, &[], r#"{"id_token": "x"}"#)),
            "unavailable: https://api.test/token gave no token: 200",
        ),
        (begin(), Err(Failure::Interrupted("late".into())), "unavailable: https://api.test/token gave no answer: late"),
    ] {
        assert_eq!(finished(adapter.resume(sent, outcome, NOW)).unwrap_err().to_string(), expected);
    }
}

#[test]
fn the_client_secret_goes_to_the_api_s_origin_or_where_the_operator_says() {
    let goes_to =
        |declared, options: &Options| oauth(declared, options).map(|adapter| request(&adapter, "{}").url.to_string());
    let naming = |url| given(&[CLIENT[0], CLIENT[1], ("TOKENURL", url)]);
    for declared in ["https://login.test/t", "http://api.test/t", "https://api.test:8/t"] {
        assert_has(failure(goes_to(declared, &given(&CLIENT))), "put it in PARLEY_API_TOKENURL_API_TEST");
        assert_eq!(goes_to(declared, &naming("https://mine.test/t")).unwrap(), "https://mine.test/t");
    }
    assert_has(failure(goes_to("/t", &naming("http://mine.test/t"))), "must be an https URL");
    let moved = given(&CLIENT).id("api.test").base_url("https://sandbox.test/v2");
    assert_eq!(goes_to("https://api.test/t", &moved).unwrap(), "https://sandbox.test/t");
    assert_has(failure(goes_to("/t", &given(&CLIENT[..1]))), "PARLEY_API_CLIENTSECRET_API_TEST is not set");
}

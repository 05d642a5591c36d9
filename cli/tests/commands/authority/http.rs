//! The API as a program that knows only HTTP sees it, and a login at a real OpenID Connect provider.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use reqwest::{Client, RequestBuilder, Url, redirect};
use serde_json::{Value, json};

use super::authority_for;
use crate::common::{Ran, Server, User, text};

fn client() -> Client {
    let tls = parley_protocol_host::tls::client(None).unwrap();
    Client::builder().no_proxy().redirect(redirect::Policy::none()).tls_backend_preconfigured(tls).build().unwrap()
}

async fn send(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn it_answers_plain_http_as_its_document_says() {
    let user = User::ready();
    let (_operator, authority) = authority_for(&user, "");
    let http = client();
    let url = &authority.urls[0];
    let post = async |op: &str, body: String| send(http.post(format!("{url}/v1/{op}")).body(body)).await;
    let document: Value = serde_json::from_str(&send(http.get(format!("{url}/openapi.json"))).await.1).unwrap();
    let paths = document["paths"].as_object().unwrap();
    let mut documented: Vec<_> = paths.keys().filter_map(|path| path.strip_prefix("/v1/")).collect();
    let mut served = [&parley_protocol_machines::authority::OPS[..], &["login"]].concat();
    documented.sort_unstable();
    served.sort_unstable();
    assert_eq!(documented, served);

    let question =
        json!({"input": {"question": {"about": "identity", "agent": user.json("whoami")["agent"]}, "nonce": "n"}});
    let answered = post("verify", question.to_string()).await;
    assert!(answered.0 == 200 && answered.1.starts_with(r#"{"ok":"ps1."#), "{answered:?}");
    let status = json!({"input": {"principal": super::principal(&user)}});
    assert_eq!(post("status", status.to_string()).await.0, 401);
    assert_eq!(
        [post("verify", "{".into()).await.0, post("verify", "{}".into()).await.0, post("x", "{}".into()).await.0],
        [400, 400, 404]
    );
    assert_eq!(send(http.get(format!("{url}/healthz"))).await, (200, "ok\n".into()));
    let metrics = send(http.get(format!("{url}/metrics"))).await.1;
    assert!(metrics.contains(r#"parley_authority_calls_total{op="verify",outcome="ok"} 1"#), "{metrics}");
}

#[tokio::test]
async fn a_flood_is_limited_and_does_not_keep_the_person_from_stopping() {
    let user = User::ready();
    let (_operator, authority) = authority_for(&user, "--rate 4");
    let http = client();
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    let about = || send(http.post(format!("{}/v1/about", authority.urls[0])).body("{}"));
    let statuses = futures_util::future::join_all((0..60).map(|_| about())).await;
    assert!(statuses.iter().any(|(status, _)| *status == 429));
    assert_eq!(send(http.get(&authority.urls[0])).await.0, 200);
    let mut pause = user.command(&["pause"]).stdout(Stdio::null()).spawn().unwrap();
    while pause.try_wait().unwrap().is_none() {
        about().await;
    }
    assert!(pause.wait().unwrap().success());
}

#[tokio::test]
async fn every_route_is_limited_by_the_address_that_the_proxy_gives() {
    let (_operator, authority) = authority_for(&User::ready(), "--rate 1 --behind-proxy");
    let http = client();
    for (n, path) in ["/", "/metrics", "/healthz", "/openapi.json", "/oidc/callback"].into_iter().enumerate() {
        let get = |port: usize| {
            let hops = format!("192.0.2.{port}, 198.51.100.{n}:{port}");
            send(http.get(format!("{}{path}", authority.urls[0])).header("x-forwarded-for", hops))
        };
        assert_ne!(get(1).await.0, 429, "{path}");
        let flood = futures_util::future::join_all((2..30).map(get)).await;
        assert!(flood.iter().any(|(status, _)| *status == 429), "{path}");
    }
}

#[tokio::test]
async fn each_call_is_logged_as_json() {
    let operator = User::new();
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = operator.command(&["authority", "--port", "0"]);
    let child = command.stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
    let mut server = Server { child, urls: Vec::new() };
    let line = BufReader::new(server.child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    send(client().post(format!("{}/v1/status", line.split_once(' ').unwrap().1)).body("{")).await;
    let logged: Value = serde_json::from_slice(&std::fs::read(log.path()).unwrap()).unwrap();
    assert_eq!([&logged["op"], &logged["outcome"], &logged["peer"]], ["status", "bad_frame", "127.0.0.1"]);
}

#[test]
fn a_providers_document_cannot_send_the_authority_elsewhere() {
    let provider = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = provider.local_addr().unwrap().port();
    let issuer = format!("http://127.0.0.1:{port}");
    let user = User::ready();
    let operator = User::new();
    let flags = format!("--url {issuer} --oidc-issuer {issuer} --oidc-client parley");
    let authority = operator.serve(&format!("authority --port 0 {flags}"));
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    let document = |keys: String| {
        json!({"issuer": issuer, "authorization_endpoint": issuer, "jwks_uri": keys, "response_types_supported": ["code"],
            "subject_types_supported": ["public"], "id_token_signing_alg_values_supported": ["RS256"]})
        .to_string()
    };
    let cases = [
        (document(format!("https://localhost:{port}")), "not public"),
        (document(format!("http://localhost:{port}")), "not https"),
        (" ".repeat(2 << 20), "longer than"),
    ];
    for (body, cause) in cases {
        let login = user.command(&["authority", "login"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut socket = provider.accept().unwrap().0;
        BufReader::new(&socket).lines().find(|line| line.as_ref().unwrap().is_empty());
        let _ = write!(socket, "HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n{body}");
        drop(socket);
        Ran::from(login.wait_with_output().unwrap()).exits(1).says(cause);
    }
}

/// Signs in at the provider's own development pages, as a browser would, and gives the URL that it ends at.
async fn sign_in(http: &Client, start: &str, account: &str) -> Url {
    let mut url = Url::parse(start).unwrap();
    let mut cookies = BTreeMap::new();
    let mut form = None;
    let provider = url.origin();
    while url.origin() == provider {
        let request = match form.take() {
            Some(form) => http.post(url.clone()).header("content-type", "application/x-www-form-urlencoded").body(form),
            None => http.get(url.clone()),
        };
        let jar = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ");
        let response = request.header("cookie", jar).send().await.unwrap();
        for cookie in response.headers().get_all("set-cookie") {
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            cookies.insert(name.to_owned(), value.to_owned());
        }
        match response.headers().get("location") {
            Some(next) => url = url.join(next.to_str().unwrap()).unwrap(),
            None => {
                let page = response.error_for_status().unwrap().text().await.unwrap();
                let is_login = page.contains(r#"value="login""#);
                form = Some(if is_login {
                    format!("prompt=login&login={account}&password=x")
                } else {
                    "prompt=consent".into()
                });
            }
        }
    }
    url
}

#[tokio::test]
#[ignore = "needs Node and oidc-provider: cargo xtask test oidc"]
async fn a_person_is_verified_by_openid_connect() {
    verify_a_person("client_secret_basic", json!({})).await;
    verify_a_person("client_secret_post", json!({"aud": ["project", "parley"], "azp": "parley"})).await;
}

#[tokio::test]
#[ignore = "needs Node and oidc-provider: cargo xtask test oidc"]
async fn an_openid_connect_token_may_have_other_audiences_but_must_be_ours() {
    for (claims, wanted) in [
        (json!({"aud": ["parley", "project"]}), "To finish"),
        (json!({"aud": ["parley", "other"], "azp": "other"}), "issued to another client"),
        (json!({"aud": ["project", "other"], "azp": "parley"}), "must contain `parley`"),
        (json!({"aud": ["parley", "project"], "nonce": "other"}), "nonce"),
    ] {
        let (_provider, _authority, _operator, url) = with_provider("client_secret_basic", &claims);
        let http = client();
        let ana = User::ready();
        ana.run(&format!("authority use {url}")).exits(0);
        let callback = sign_in(&http, &text(&ana.json("authority login")["url"]), "ana").await;
        let (status, page) = send(http.get(callback)).await;
        assert!(page.contains(wanted) && (status == 200) == (wanted == "To finish"), "{claims}: {page}");
    }
}

/// A provider that puts `claims` in its ID tokens, an authority that uses it, its operator and its URL.
fn with_provider(method: &str, claims: &Value) -> (Server, Server, User, String) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let url = format!("http://127.0.0.1:{port}");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../servers/tests/provider/provider.mjs");
    let child = Command::new("node")
        .args([script, &format!("{url}/oidc/callback"), method, &claims.to_string()])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut provider = Server { child, urls: Vec::new() };
    let mut output = BufReader::new(provider.child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let issuer = output.find(|line| line.starts_with("http://")).unwrap();

    let mut operator = User::new();
    operator.variables.push(("PARLEY_OIDC_SECRET", "se+cr:et%".into()));
    let authority =
        operator.serve(&format!("authority --port {port} --url {url} --oidc-issuer {issuer} --oidc-client parley"));
    drop(output);
    (provider, authority, operator, url)
}

async fn verify_a_person(method: &str, claims: Value) {
    let (provider, _authority, _operator, url) = with_provider(method, &claims);
    let http = client();
    let [ana, other] = [(); 2].map(|()| User::ready());
    let begin = async |user: &User| {
        user.run(&format!("authority use {url}")).exits(0);
        let callback = sign_in(&http, &text(&user.json("authority login")["url"]), "ana").await;
        let (status, page) = send(http.get(callback.clone())).await;
        assert_eq!((status, send(http.get(callback)).await.0), (200, 410), "{page}");
        page.lines().find_map(|line| line.trim().strip_prefix("parley ")).unwrap().to_owned()
    };
    let finish = begin(&ana).await;
    let second = begin(&other).await;
    ana.run("status").exits(0).says("unverified");
    other.run(&finish).exits(1).says("unknown, used or too old");
    ana.run(&finish).exits(0).says("verified until");
    other.run(&second).exits(1).says("verified for another key");

    ana.run("grant --preset balanced").exits(0);
    let answer = ana.json("verify identity");
    assert_eq!((&answer["answer"], &answer["confidence"]), (&json!("verified"), &json!(80)));

    let begun = Url::parse(&text(&ana.json("authority login")["url"])).unwrap();
    let state = begun.query_pairs().find(|(name, _)| name == "state").unwrap().1;
    let declined = send(http.get(format!("{url}/oidc/callback?state={state}&error=access_denied"))).await;
    assert!(declined.0 == 403 && declined.1.contains("(access_denied)"), "{declined:?}");
    drop(provider);
    ana.run("authority login").exits(1).says("Connection refused");
}

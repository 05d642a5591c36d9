//! `parley openapi` between an agent and a real HTTP server.

mod limits;
mod mock;
mod real;
mod vendors;

use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::process::Stdio;
use std::time::{Duration, Instant};

use mock::{Mock, respond};
use parley_protocol::{Caveat, Client, Grant, Reply, SecretKey, lens};
use serde::Serialize;
use serde_json::{Value, json};

use crate::common::{Ran, Server, User, text};

const TOKEN: &str = "tok_9f8e7d6c5b4a";
const SPEC: &str = "openapi: 3.0.3
info: {title: Zoo}
paths:
  /pets:
    get: {operationId: list}
    post:
      operationId: add
      requestBody: {required: true, content: {application/json: {schema: {$ref: 'parts/pet.yaml'}}}}
    head: {}
  /pets/{id}:
    get: {operationId: get}
    delete: {operationId: remove}";
const PET: &str = "properties: {name: {type: string}, chip: {type: integer}, weight: {type: number}}";

/// The program, serving, and an agent whose grant allows everything.
struct Running {
    user: User,
    server: Server,
    /// What it printed first.
    banner: String,
    agent: Client,
}

fn zoo() -> User {
    let user = User::new();
    fs::create_dir(user.path("parts")).unwrap();
    fs::write(user.path("parts/pet.yaml"), PET).unwrap();
    fs::write(user.path("zoo.yaml"), SPEC).unwrap();
    user
}

impl Running {
    async fn start(user: User, arguments: &[&str]) -> Self {
        let person = SecretKey::from_seed([1; 32]);
        let key = SecretKey::from_seed([2; 32]);
        let mut command = user.command(&["openapi", "--port", "0"]);
        command.args(arguments).env("PARLEY_TRUST", person.public_key().to_string());
        let child = command.stdout(Stdio::piped()).stderr(File::create(user.path("log")).unwrap()).spawn().unwrap();
        let mut server = Server { child, urls: Vec::new() };
        let mut lines = BufReader::new(server.child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let banner = lines.next().unwrap_or_else(|| panic!("{:?}", fs::read_to_string(user.path("log"))));
        let addresses = lines.take(1 + usize::from(arguments.contains(&"--http")));
        server.urls = addresses.map(|line| line.split_whitespace().next().unwrap().into()).collect();

        let grant =
            Grant::issue(&person, key.public_key(), [Caveat::expires(4_000_000_000)], 1_700_000_000, "nonce").unwrap();
        let agent = Client::builder().key(key).grant(grant.to_string()).connect(&server.urls[0]).await.unwrap();
        Self { user, server, banner, agent }
    }

    async fn zoo(mock: &Mock, more: &[&str]) -> Self {
        Self::start(zoo(), &[&["zoo.yaml", "--base", &mock.origin], more].concat()).await
    }

    /// The proposal's id, and the reply to its commit.
    async fn commit(&self, capability: &str, params: &impl Serialize) -> (String, Reply) {
        let proposed = self.agent.intent(capability, params).await;
        let id = proposed.proposals().first().unwrap_or_else(|| panic!("{}", proposed.lens)).to_string();
        let reply = self.agent.commit(&id).await;
        (id, reply)
    }

    /// Warnings follow the banner, so they may not have been written yet.
    async fn logs(&self, wanted: &str) {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !self.log().contains(wanted) && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        assert_has(&self.log(), wanted);
    }

    fn log(&self) -> String {
        fs::read_to_string(self.user.path("log")).unwrap()
    }
}

fn plain(value: &parley_protocol::json::Value) -> Value {
    serde_json::to_value(value).unwrap()
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in {text:?}");
}

#[tokio::test]
async fn a_write_is_previewed_whole_and_sent_once() {
    let mock = Mock::always(201, r#"{"id": 9007199254740993}"#);
    let zoo = Running::zoo(&mock, &[]).await;
    let host = mock.origin.strip_prefix("http://").unwrap();
    assert_eq!(zoo.banner, format!("✓ {host}: 4 capabilities (2 ask, 2 intent)"));

    let body = r#"{"chip":9007199254740993,"name":"Rex","weight":4.5}"#;
    let proposed = zoo.agent.intent("zoo.add", serde_json::from_str::<Value>(body).unwrap()).auto().await;
    assert_has(
        &proposed.lens,
        &format!("] POST /pets\n  + create {host}/pets — body {body}\n  cost: unknown · risk: high · undo: never"),
    );
    assert!(mock.seen().is_empty());
    for _ in 0..2 {
        assert_has(&zoo.agent.commit(proposed.proposals()[0]).await.lens, "id: 9007199254740993");
    }
    let [sent] = &mock.seen()[..] else { panic!("{:?}", mock.seen()) };
    assert_eq!((&*sent.method, &*sent.target, &*sent.body), ("POST", "/pets", body));
    zoo.logs("skipped HEAD /pets: only GET").await;
}

#[tokio::test]
async fn every_flag() {
    let mock = Mock::always(200, "[]");
    let flags = [
        "--id",
        "zoo.example",
        "--prefix",
        "z",
        "--http",
        "0",
        "--store",
        "own.db",
        "--header",
        "X-A: 1",
        "-H",
        "X-B:a:b",
    ];
    let zoo = Running::zoo(&mock, &flags).await;
    assert!(zoo.banner.starts_with("✓ zoo.example: ") && zoo.user.path("own.db").exists());
    assert_eq!(zoo.agent.ask("z.list", json!({})).await.lens, "items: []");
    assert_eq!((mock.seen()[0].header("x-a"), mock.seen()[0].header("x-b")), (Some("1"), Some("a:b")));

    let over_http = &zoo.server.urls[1];
    assert!(over_http.starts_with("http://") && over_http.ends_with("/parley"));
    User::new().run(&format!("hello {over_http}")).exits(0).says("ask z.list()");
    User::new().run(&format!("ask {over_http} z.list")).exits(1).says("unauthorized");
    assert_eq!(mock.seen().len(), 1);
}

#[tokio::test]
async fn presets_start_offline_and_base_redirects_them() {
    let mock = Mock::always(200, r#"{"login": "ana", "plan": {}}"#);
    let user = User { variables: vec![("GITHUB_TOKEN", TOKEN.into())], ..User::new() };
    let github = Running::start(user, &["--preset", "github", "--base", &mock.origin]).await;
    assert_eq!(github.banner, "✓ api.github.com: 17 capabilities (10 ask, 7 intent)");
    assert!(github.agent.hello().budget(1500).await.handles().is_empty());
    assert_eq!(github.agent.ask("github.users_get_authenticated", json!({})).await.lens, "login: ana");
    assert_eq!(mock.seen()[0].header("authorization"), Some(&*format!("Bearer {TOKEN}")));

    let petstore = Running::start(User::new(), &["--preset", "petstore", "--base", &mock.origin]).await;
    assert_eq!(petstore.banner, "✓ petstore3.swagger.io: 19 capabilities (7 ask, 12 intent)");

    let user = zoo();
    fs::write(user.path("parts/mine.yaml"), "spec: ../zoo.yaml\nid: mine\noperations: {list: }").unwrap();
    let mine = Running::start(user, &["--preset", "parts/mine.yaml", "--base", &mock.origin]).await;
    assert_eq!(mine.banner, "✓ mine: 1 capabilities (1 ask, 0 intent)");
}

#[tokio::test]
async fn a_write_with_an_unknown_end_is_in_doubt_and_never_sent_again() {
    let mock = Mock::start(|seen, stream| match &*seen.target {
        "/pets/hangs" => Ok(()),
        "/pets/drops" => Err(io::ErrorKind::Other.into()),
        "/pets/fails" => respond(stream, 502, "A: b", ""),
        _ => respond(stream, 404, "A: b", "no such pet"),
    });
    let zoo = Running::zoo(&mock, &["--timeout", "2"]).await;
    for (earlier, id) in ["drops", "fails", "hangs"].into_iter().enumerate() {
        let (proposal, reply) = zoo.commit("zoo.remove", &json!({"id": id})).await;
        assert_has(&reply.lens, "unavailable: this is in doubt");
        assert_has(&zoo.agent.commit(&proposal).await.lens, "in doubt");
        assert_eq!(mock.seen().len(), earlier + 1);
    }
    assert_eq!(
        zoo.commit("zoo.remove", &json!({"id": "gone"})).await.1.lens,
        "✗ not_found: the API answered 404: no such pet"
    );
    assert_eq!(zoo.user.json("doubts").as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn a_write_that_found_no_server_is_not_in_doubt() {
    // Bound, so that the port stays ours, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let zoo =
        Running::start(zoo(), &["zoo.yaml", "--base", &format!("http://{}?key={TOKEN}", socket.local_addr().unwrap())])
            .await;
    let (_, reply) = zoo.commit("zoo.remove", &json!({"id": 1})).await;
    assert!(reply.lens.contains("gave no answer") && !reply.lens.contains(TOKEN), "{}", reply.lens);
    assert_eq!(zoo.user.json("doubts"), json!([]));
}

#[tokio::test]
async fn connections_are_reused() {
    let mock = Mock::always(200, "{}");
    let zoo = Running::zoo(&mock, &[]).await;
    for id in 0..20 {
        assert_eq!(zoo.agent.ask("zoo.get", json!({"id": id})).await.kind(), "ANSWER");
    }
    // A connection goes back to the pool a moment after its reply, so a quick next request can open a second.
    assert!(mock.seen().len() == 20 && mock.seen().iter().all(|seen| seen.connection < 3));
}

#[tokio::test]
async fn an_endless_reply_is_cut_off() {
    let mock = Mock::start(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        loop {
            stream.write_all(&[b'['; 65_536])?;
        }
    });
    assert_has(&Running::zoo(&mock, &[]).await.agent.ask("zoo.list", json!({})).await.lens, "longer than 16 MiB");
    User::new().run(&format!("openapi {}/spec", mock.origin)).exits(2).says("longer than 32 MiB");
}

#[tokio::test]
async fn a_long_list_fills_its_budget_and_expands_to_all_of_it() {
    let pet = |n: usize| json!({"id": n, "name": format!("Pet {n}"), "status": (["available", "sold"][n % 2])});
    let pets: Vec<_> = (0..4019).map(pet).collect();
    let zoo = Running::zoo(&Mock::always(200, json!(pets).to_string()), &[]).await;
    let mut reply = zoo.agent.ask("zoo.list", json!({})).budget(300).await;
    let tokens = lens::estimate(&reply.lens);
    assert!((270..=300).contains(&tokens), "{tokens}");

    let mut all = plain(reply.data()).as_array().unwrap().clone();
    while let Some(handle) = reply.handles().first() {
        reply = zoo.agent.expand(handle).budget(3000).await;
        all.extend(plain(reply.data())["items"].as_array().unwrap().clone());
    }
    assert_eq!(all, pets);
}

#[tokio::test]
async fn a_credential_is_in_no_reply_log_or_store() {
    let mock = Mock::start(|seen, stream| {
        let status = seen.target.rsplit('/').next().unwrap().parse().unwrap();
        respond(stream, status, "A: b", &json!({"you sent": seen.header("authorization")}).to_string())
    });
    let zoo = Running::zoo(&mock, &["--header", &format!("Authorization: Bearer {TOKEN}")]).await;
    let mut said = vec![zoo.agent.hello().await, zoo.agent.intent("zoo.remove", json!({"id": 1})).await];
    for id in [200, 401, 500] {
        said.push(zoo.agent.ask("zoo.get", json!({"id": id})).await);
        said.push(zoo.commit("zoo.remove", &json!({"id": id})).await.1);
    }
    let mut said: String = said.iter().map(|reply| reply.frame.to_compact()).chain([zoo.log()]).collect();
    assert_eq!(said.matches("[redacted]").count(), 6, "{said}");
    for file in fs::read_dir(zoo.user.path(".parley")).unwrap() {
        said += &String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap());
    }
    assert!(!said.contains(TOKEN));

    let slip = zoo.user.run(&format!("openapi zoo.yaml --header {TOKEN}")).exits(2).says("Name: value");
    assert!(!slip.err.contains(TOKEN));
}

#[tokio::test]
async fn a_remote_spec_reaches_its_own_server_and_no_file_or_other_private_one() {
    let user = zoo();
    let other = Mock::always(200, "{}");
    let file = format!("file://{}", user.path("parts/pet.yaml").display());
    let elsewhere = other.origin.clone();
    let mock = Mock::start(move |seen, stream| match &*seen.target {
        "/own" => respond(stream, 200, "A: b", SPEC),
        "/file" => respond(stream, 200, "A: b", &SPEC.replace("parts/pet.yaml", &file)),
        "/private" => respond(stream, 200, "A: b", &SPEC.replace("parts/pet.yaml", &elsewhere)),
        "/server" => respond(stream, 200, "A: b", &format!("{SPEC}\nservers: [{{url: '{elsewhere}'}}]")),
        "/parts/pet.yaml" => respond(stream, 200, "A: b", PET),
        "/pets" => respond(stream, 200, "A: b", "[1]"),
        _ => respond(stream, 302, &format!("Location: {elsewhere}"), ""),
    });
    let url = |path| format!("{}/{path}", mock.origin);
    let own = Running::start(User::new(), &[&url("own")]).await;
    assert_has(&own.banner, "4 capabilities");
    assert_eq!(own.agent.ask("zoo.list", json!({})).await.lens, "items: [1]");
    assert_has(&own.agent.ask("zoo.get", json!({"id": 1})).await.lens, "redirect was not followed");
    for (path, why) in [("file", "names a local file"), ("private", "not public")] {
        let partial = Running::start(User::new(), &[&url(path)]).await;
        assert_has(&partial.agent.intent("zoo.add", json!({})).await.lens, "unknown_capability");
        partial.logs(why).await;
    }
    user.run(&format!("openapi {}", url("server"))).exits(2).says("is not public");
    user.run(&format!("openapi {}", url("moved"))).exits(2).says("its redirect is refused");
    assert!(other.seen().is_empty());
}

#[test]
fn bad_input_is_named() {
    let user = zoo();
    fs::write(user.path("bad.json"), "{\n  \"openapi\": 3,,\n}").unwrap();
    user.run("openapi bad.json").exits(2).says("bad.json: invalid JSON").says("line 2, column 16");
    user.run("openapi gone.yaml").exits(2).says("gone.yaml: cannot be read");
    user.run("openapi zoo.yaml").exits(2).says("zoo.yaml: it names no server; give a base URL");
    user.run("openapi --preset zoo.yaml").exits(2).says("it is a spec, not a preset");
    user.run("openapi --preset githb").exits(2).says("githb: cannot be read").says("github, petstore, slack, stripe");
    user.run("openapi --preset github -").exits(2).says("give the spec as a file or a URL");
    user.run_with(&["openapi", "-"], "swagger: '2.0'").exits(2).says("it names no host");
}

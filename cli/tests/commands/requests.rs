use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{PARLEY, User, text, words};

#[test]
fn the_demo_tells_the_story_and_leaves_no_trace() {
    let mut user = User::new();
    user.variables = vec![("TMPDIR", user.path("")), ("PARLEY_TRUST", "not a key".into())];
    let story = user.run("demo").exits(0).out;
    let beats =
        ["? Which", "✓ Move", "↶ undid", "— EXPAND h_", "fix: rename", "✗ consent_required", "✓ Order", "✗ forbidden"];
    beats.iter().fold(&*story, |rest, beat| rest.split_once(beat).unwrap_or_else(|| panic!("{beat} in {story}")).1);
    assert!(text(&user.json("demo")[1]["steps"][0]["lens"]).starts_with("? Which meeting?"));
    assert_eq!(fs::read_dir(&user.folder).unwrap().count(), 0);
}

#[test]
fn the_calendar_asks_moves_and_undoes() {
    let user = User::ready();
    let examples = user.serve("examples --port 0");
    user.run(&format!("hello {}", examples.urls[0])).exits(0).says("intent calendar.move(");
    let agenda = || user.json("ask calendar.example calendar.agenda")["data"].clone();
    let before = agenda();
    let when = "to=2999-01-01T10:00:00+01:00";
    user.run(&format!("intent calendar.example calendar.move event=ana {when}")).exits(0).says("? Which meeting?");
    user.run(&format!("do calendar.example calendar.move event=ana {when}")).exits(1).says("? Which meeting?");
    let stale = user.json(&format!("intent calendar.example calendar.move event=kim {when}"));
    assert_eq!(agenda(), before);

    let moved = user.json(&format!("intent calendar.example calendar.move event=e4 {when} --auto"));
    assert_eq!((&moved["auto"], &agenda()[3]["start"]), (&json!(true), &json!("2999-01-01T09:00:00Z")));
    user.run(&format!("commit calendar.example {}", text(&stale["proposals"][0]["id"]))).exits(1).says("has changed");
    user.run(&format!("undo calendar.example {}", text(&moved["receipt"]["id"]))).exits(0).says("↶ undid");
    user.run("do calendar.example calendar.cancel event=e1").exits(3).says("risk");
    assert_eq!(agenda(), before);
}

#[test]
fn expanding_gives_back_the_whole_list() {
    let user = User::ready();
    let _shop = user.shop();
    let mut page = user.json("ask shop.example shop.search --budget 250");
    let mut rows: Vec<Value> = page["data"].as_array().unwrap().clone();
    assert!(rows.len() < 48);
    while let Some(handle) = page["more"][0]["handle"].as_str() {
        page = user.json(&format!("expand shop.example {handle} --budget 250"));
        rows.extend(page["data"]["items"].as_array().unwrap().clone());
    }
    assert_eq!(json!(rows), user.json("ask shop.example shop.search")["data"]);
}

#[test]
fn params_are_pairs_or_json() {
    let user = User::ready();
    let _shop = user.shop();
    let order =
        |params: &[&str], stdin| user.run_with(&[&["intent", "shop.example", "shop.order"], params].concat(), stdin);
    order(&["sku=s1", "quantity=2"], "").exits(0).says("2 x Assam");
    order(&[r#"{"sku": "s1"}"#, "quantity=2.0"], "").exits(0).says("2 x Assam");
    order(&["-"], "\u{feff}{\"sku\": \"s1\", \"quantity\": 2}\r\n").exits(0).says("2 x Assam");
    order(&["s1"], "").exits(2).says("like qty=2");
    order(&["{sku: s1}"], "").exits(2).says("params");
    order(&["sku=s1", "sku=s2"], "").exits(2).says("twice");
    order(&["sku=s1", "quantity=0"], "").exits(2).says("fix:");
    order(&["sku=a=b"], "").exits(1).says("not_found");
    user.run("ask shop.example shop.serch").exits(2).says("shop.search");
}

#[test]
fn a_stranger_can_read_and_gets_no_home() {
    let user = User::ready();
    let stranger = User::new();
    let shop = user.shop();
    stranger.run(&format!("ask {} shop.search query=matcha", shop.urls[0])).exits(0).says("Matcha 50 g");
    stranger.run(&format!("do {} shop.order sku=s1", shop.urls[0])).exits(1).says("unauthorized");
    stranger.run("whoami").exits(1).says("parley init");
    stranger.run("hello shop.example").exits(1).says("give its URL");
    stranger.run("hello gopher://shop.example").exits(2);
    assert_eq!([stranger.json("services"), stranger.json("doubts")], [json!([]), json!([])]);
    assert_eq!(fs::read_dir(&stranger.folder).unwrap().count(), 0);
}

#[test]
fn a_service_that_moves_must_be_removed_first() {
    let user = User::ready();
    let old = user.shop();
    let new = user.serve("examples shop --port 0 --http");
    let pin = json!({"id": "shop.example", "url": old.urls[0], "name": "Tea shop", "saved": true});
    user.run(&format!("add {}", new.urls[0])).exits(1).says("parley remove");
    assert_eq!(user.json("services"), json!([pin]));
    assert_eq!(user.json(&format!("remove {}", old.urls[0])), pin);
    user.run("remove shop.example").exits(1);
    user.run(&format!("do {} shop.order sku=s1", new.urls[0])).exits(0);
    user.run("services").exits(0).says("met   shop.example at http://127.0.0.1:");
}

#[test]
fn a_service_can_be_a_program() {
    let user = User::ready();
    let url = format!("stdio:'{PARLEY}' examples shop --stdio");
    user.run_with(&["do", &url, "shop.order", "sku=s1"], "").exits(0).says("✓ Order 1");
}

#[test]
fn a_total_holds_where_the_service_has_forgotten() {
    let user = User::ready();
    user.run("grant --spend 5USD").exits(0);
    let url = format!("stdio:'{PARLEY}' examples shop --stdio --store :memory:");
    user.run_with(&["do", &url, "shop.order", "sku=s1"], "").exits(0);
    user.run("do shop.example shop.order sku=s1 --guarded").exits(3);
    user.run("do shop.example shop.order sku=s1").exits(3);
}

#[test]
fn a_server_stops_cleanly_and_its_proposals_outlive_it() {
    let user = User::ready();
    let mut server = user.serve("examples shop --port 0 --store shop.db");
    let url = server.urls[0].clone();
    let again = format!("examples shop --store shop.db --port {}", url.rsplit(':').next().unwrap());
    user.run(&again).exits(1).says("cannot listen");
    for signal in ["-TERM", "-INT"] {
        let offer = user.json(&format!("intent {url} shop.order sku=s1"));
        let commit = format!("commit {url} {}", text(&offer["proposals"][0]["id"]));
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", server.child.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(server.child.wait().unwrap().code(), Some(0));
        server = user.serve(&again);
        user.run(&commit).exits(0);
    }
}

#[test]
fn tls_needs_a_root_that_the_client_trusts() {
    let user = User::ready();
    let mut openssl = Command::new("openssl");
    openssl.args(words("req -x509 -nodes -newkey ed25519 -subj /CN=shop -keyout key.pem -out cert.pem"));
    openssl.args(words("-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"));
    assert!(openssl.current_dir(&user.folder).output().unwrap().status.success());
    let shop = user.serve("examples shop --port 0 --tls-cert cert.pem --tls-key key.pem");
    user.run(&format!("hello {}", shop.urls[0])).exits(1).says("certificate");
    user.run(&format!("do {} shop.order sku=s1 --ca-file cert.pem", shop.urls[0])).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
fn two_servers_share_a_total_in_postgres() {
    let user = User::ready();
    let store = format!("--store {}", std::env::var("PARLEY_TEST_POSTGRES").unwrap());
    user.run("grant --spend 5USD").exits(0);
    for status in [0, 3] {
        let shop = user.serve(&format!("examples shop --port 0 {store}"));
        user.run(&format!("do {} shop.order sku=s1", shop.urls[0])).exits(status);
        user.run("remove shop.example").exits(0);
    }
    assert_eq!(user.json(&format!("doubts {store}")), json!([]));
}

#[test]
fn completions_know_the_commands() {
    let user = User::new();
    for shell in ["bash", "zsh", "fish"] {
        user.run(&format!("completions {shell}")).exits(0).says("grant-import").says("no-passphrase");
    }
}

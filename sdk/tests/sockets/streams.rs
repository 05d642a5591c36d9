//! Peers that behave badly cost only their own request or connection.

use std::time::Duration;

use parley_protocol_machines::limits::{MAX_CONNECTIONS, MAX_FRAME_BYTES, MAX_IN_FLIGHT_PER_CONNECTION};
use serde_json::json;
use tokio::io::AsyncWriteExt as _;
use tokio::time::{sleep, timeout};

use crate::till::{HELLO, HTTP, PATIENCE, Raw, TCP, Till, ask, client, outcome, propose, until};

#[tokio::test]
async fn a_malformed_frame_leaves_the_connection_usable() {
    let listener = Till::new().listen(TCP).await;
    let mut raw = Raw::open(listener.url()).await;
    let deep = "[".repeat(100_000);
    let frames: [&[u8]; 6] =
        [b"hello", b"[]", b"\xff\xfe", b"{\"parley\":1", deep.as_bytes(), br#"{"parley":1,"id":"x","verb":"BUY"}"#];
    for frame in frames {
        raw.send([frame, b"\n"].concat()).await;
        assert_eq!(raw.reply().await["code"], "bad_frame");
    }
    assert_eq!(raw.call(format!("\n \r\n{HELLO}\r")).await["kind"], "BRIEF");
}

#[tokio::test]
async fn the_frame_limit_is_exact() {
    let listener = Till::new().listen(TCP).await;
    let mut raw = Raw::open(listener.url()).await;
    for line_end in ["\n", "\r\n"] {
        for length in
            [0, 1, 2, 3, MAX_FRAME_BYTES + 3, MAX_FRAME_BYTES + 4, 5_000_000].map(|over| MAX_FRAME_BYTES + over)
        {
            raw.send(format!("{}{HELLO}{line_end}", " ".repeat(length - HELLO.len()))).await;
            let reply = raw.reply().await;
            assert_eq!(reply["re"], if length == MAX_FRAME_BYTES { "hello" } else { "?" }, "{length}: {reply}");
            assert_eq!(raw.call(ask("next", json!({}))).await["re"], "next");
        }
    }
}

#[tokio::test]
async fn a_peer_that_has_stopped_sending_is_still_answered() {
    let till = Till::new();
    let listener = till.listen(TCP).await;
    let mut raw = Raw::open(listener.url()).await;
    raw.send(ask("last", till.gated()).to_string()).await;
    raw.0.shutdown().await.unwrap();
    sleep(Duration::from_millis(100)).await;
    till.open_gate();
    assert_eq!(raw.reply().await["data"], "done");
    assert_eq!(raw.line().await, None);
}

#[tokio::test]
async fn requests_overtake_each_other_up_to_the_limit_of_a_connection() {
    let till = Till::new();
    let listener = till.listen(TCP).await;
    let mut raw = Raw::open(listener.url()).await;
    for id in 1..MAX_IN_FLIGHT_PER_CONNECTION {
        raw.send(format!("{}\n", ask(id, till.gated()))).await;
    }
    assert_eq!(raw.call(HELLO).await["kind"], "BRIEF");
    raw.send(format!("{}\n{HELLO}\n", ask("last", till.gated()))).await;
    assert!(timeout(Duration::from_millis(500), raw.line()).await.is_err(), "the last HELLO must wait");
    assert_eq!(Raw::open(listener.url()).await.call(HELLO).await["kind"], "BRIEF");
    till.open_gate();
    for _ in 0..=MAX_IN_FLIGHT_PER_CONNECTION {
        assert_ne!(raw.reply().await["kind"], "ERROR");
    }
}

#[tokio::test]
async fn one_connection_too_many_is_closed_until_another_leaves() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: Some(maximum.unwrap_or(u64::MAX).min(8192)), maximum }).unwrap();
    }
    let listener = Till::new().listen(TCP).await;
    let mut held = Vec::new();
    for _ in 0..MAX_CONNECTIONS {
        held.push(Raw::open(listener.url()).await);
    }
    assert_eq!(Raw::open(listener.url()).await.line().await, None);
    assert_eq!(held.pop().unwrap().call(HELLO).await["kind"], "BRIEF");
    until(async || client(1).connect(listener.url()).await.is_ok()).await;
}

#[tokio::test]
async fn an_abandoned_commit_finishes_and_is_replayed() {
    for url in [TCP, HTTP] {
        let till = Till::new();
        let listener = till.listen(url).await;
        let agent = client(1).connect(listener.url()).await.unwrap();
        let proposal = propose(&agent, till.gated()).await;
        tokio::select! {
            reply = agent.commit(&proposal).into_future() => panic!("{reply}"),
            () = till.has_run(1) => {}
        }
        // This closes the old socket, on which a request was given up.
        agent.hello().await;
        sleep(Duration::from_millis(100)).await;
        till.open_gate();
        let replay = agent.commit(&proposal).await;
        assert!(outcome(&replay) == "RECEIPT" && replay.lens.contains("(replay)"), "{replay}");
        assert_eq!(till.effects(), [proposal]);
    }
}

/// One test for them all, since each takes the whole time limit.
#[tokio::test(flavor = "multi_thread")]
async fn slow_peers_are_cut_off_and_hold_nobody_up() {
    let till = Till::new();
    let server = till.server().await;
    let tcp = server.listen(TCP).await.unwrap();
    let http = server.listen(HTTP).await.unwrap();
    let (certificate, key) = crate::tls::certificate(&till);
    let tls = server.listen_tls("parleys://127.0.0.1:0", certificate, key).await.unwrap();

    let drip = async |url, start: &str| {
        let mut raw = Raw::open(url).await;
        raw.send(start).await;
        while raw.0.write_all(b"x").await.is_ok() {
            sleep(Duration::from_millis(500)).await;
        }
    };
    let post = "POST /parley HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\ncontent-length: 9999\r\n\r\n";
    let silent_handshake = async { assert_eq!(Raw::open(tls.url()).await.line().await, None) };
    let deaf = async {
        let mut long = ask("long", json!({"then": "ramble"}));
        long["budget"] = json!(10_000_000);
        drip(tcp.url(), &format!("{long}\n").repeat(MAX_IN_FLIGHT_PER_CONNECTION)).await;
    };
    let others = async {
        sleep(Duration::from_secs(3)).await;
        for url in [tcp.url(), http.url()] {
            assert_eq!(outcome(&client(1).connect(url).await.unwrap().ask("read", ()).await), "ANSWER");
        }
    };
    let head = drip(http.url(), "GET /parley HTTP/1.1\r\nslow: ");
    let all =
        async { tokio::join!(drip(tcp.url(), "{"), head, drip(http.url(), post), silent_handshake, deaf, others) };
    timeout(PATIENCE, all).await.expect("every slow peer is cut off");
}

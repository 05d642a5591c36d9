//! The client's connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use parley_protocol::{Client, Home};
use parley_protocol_machines::limits::MAX_FRAME_BYTES;
use serde_json::json;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _, copy_bidirectional};
use tokio::net::TcpListener;

use crate::till::{HTTP, Raw, TCP, Till, client, outcome, pay, propose};

async fn free_port() -> (TcpListener, String) {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("parley://{}", socket.local_addr().unwrap());
    (socket, url)
}

#[tokio::test]
async fn concurrent_requests_share_one_connection_and_get_their_own_events() {
    let listener = Till::new().listen(TCP).await;
    let (relay, url) = free_port().await;
    let connections = Arc::new(AtomicUsize::new(0));
    let target = listener.url().to_owned();
    let counted = connections.clone();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = relay.accept().await {
            counted.fetch_add(1, Ordering::Relaxed);
            let mut far = Raw::open(&target).await;
            tokio::spawn(async move { copy_bidirectional(&mut near, &mut far.0).await });
        }
    });
    let agent = client(1).connect(&url).await.unwrap();
    let ask = async |events: usize| {
        let mut seen = Vec::new();
        let reply = agent.ask("read", json!({"events": events})).on_event(|event| seen.push(event.lens)).await;
        assert_eq!(outcome(&reply), "ANSWER");
        assert_eq!(seen, (0..events).map(|step| format!("… step {step}")).collect::<Vec<_>>());
    };
    join_all((0..150).map(ask)).await;
    assert_eq!(connections.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn an_event_arrives_while_its_handler_is_still_running() {
    for url in [TCP, HTTP] {
        let till = Till::new();
        let listener = till.listen(url).await;
        let agent = client(1).connect(listener.url()).await.unwrap();
        let params = json!({"events": 1, "gate": till.file("gate")});
        assert_eq!(outcome(&agent.ask("read", params).on_event(|_| till.open_gate()).await), "ANSWER");
    }
}

#[tokio::test]
async fn a_client_outlives_a_restart_of_its_service() {
    for url in [TCP, HTTP] {
        let till = Till::new();
        let server = till.server().await;
        let listener = server.listen(url).await.unwrap();
        let url = listener.url().to_owned();
        let agent = client(1).connect(&url).await.unwrap();
        let proposal = propose(&agent, json!({})).await;
        listener.shutdown().await;
        assert_eq!(outcome(&agent.commit(&proposal).await), "unavailable");
        let _listener = server.listen(&url).await.unwrap();
        assert_eq!(outcome(&agent.commit(&proposal).await), "RECEIPT");
    }
}

#[tokio::test]
async fn shutdown_waits_for_a_running_commit() {
    for url in [TCP, HTTP] {
        let till = Till::new();
        let listener = till.listen(url).await;
        let agent = client(1).connect(listener.url()).await.unwrap();
        let stop = async {
            till.has_run(1).await;
            let mut stopping = Box::pin(listener.shutdown());
            assert!(tokio::time::timeout(std::time::Duration::from_millis(300), &mut stopping).await.is_err());
            till.open_gate();
            stopping.await;
        };
        assert_eq!(outcome(&tokio::join!(pay(&agent, till.gated()), stop).0), "RECEIPT");
    }
}

#[tokio::test]
async fn a_peer_that_is_not_a_service_is_named_for_what_it_does() {
    let endless = "x".repeat(2 * MAX_FRAME_BYTES);
    for (sent, named) in
        [("SSH-2.0\x1b[2J\n", "not a frame: SSH-2.0\\u{1b}"), (&endless, "is over"), ("", "no answer came")]
    {
        let (socket, url) = free_port().await;
        let sent = sent.to_owned();
        tokio::spawn(async move {
            while let Ok((mut peer, _)) = socket.accept().await {
                let _ = peer.write_all(sent.as_bytes()).await;
                let _ = peer.read_to_end(&mut Vec::new()).await;
            }
        });
        let problem = client(1).timeout(2).connect(&url).await.unwrap_err().to_string();
        assert!(problem.contains(named), "{problem}");
    }
    let missing = client(1).connect("stdio:./no-such-program").await.unwrap_err().to_string();
    assert!(missing.contains("cannot reach stdio:./no-such-program"), "{missing}");
}

#[tokio::test]
async fn with_no_key_a_client_is_anonymous_and_creates_nothing() {
    let till = Till::new();
    let listener = till.listen(TCP).await;
    let visitor = Client::builder().home(Home::at(till.file("home"))).connect(listener.url()).await.unwrap();
    assert_eq!(outcome(&visitor.ask("read", ()).await), "ANSWER");
    assert_eq!(outcome(&pay(&visitor, json!({})).await), "unauthorized");
    assert_eq!(std::fs::read_dir(till.path()).unwrap().count(), 0);
}

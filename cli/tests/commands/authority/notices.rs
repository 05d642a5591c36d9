//! Messages to the person, from authorities that share a PostgreSQL database.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::Value;

use super::databases::database;
use super::{principal, shop_for};
use crate::common::{User, text};

/// A webhook that answers with each of `statuses` in turn, and gives the id and the body of each post.
fn webhook(statuses: [u16; 4]) -> (String, Receiver<(String, Value)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    let (posted, posts) = channel();
    std::thread::spawn(move || {
        for (status, socket) in statuses.into_iter().zip(listener.incoming()) {
            let mut socket = BufReader::new(socket.unwrap());
            let head: Vec<_> = socket.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
            let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap().to_owned();
            let mut body = vec![0; header("content-length: ").parse().unwrap()];
            socket.read_exact(&mut body).unwrap();
            write!(socket.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").unwrap();
            let _ = posted.send((header("webhook-id: "), serde_json::from_slice(&body).unwrap()));
        }
    });
    (url, posts)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn two_replicas_on_postgres_retry_a_message_and_send_a_burst_as_one() {
    let (user, operator) = (User::ready(), User::new());
    let store = database("notices").await;
    let serve = format!("authority --port 0 --vouch {} --private-channels --store {store}", principal(&user));
    let replicas = [operator.serve(&serve), operator.serve(&serve)];
    user.run(&format!("authority use {}", replicas[0].urls[0])).exits(0);
    user.run("grant --exp 30d").exits(0);
    let (url, posts) = webhook([503, 200, 200, 200]);
    user.run(&format!("notify add {url}")).exits(0);
    let next = || posts.recv_timeout(Duration::from_secs(50)).unwrap();

    let (_owner, shop) = shop_for(&user);
    let ask = |quantity: u32| {
        let ran = user.run(&format!("do {} shop.order sku=s7 quantity={quantity} --json", shop.urls[0]));
        text(&ran.exits(3).json()["approval"]["id"])
    };
    let first = ask(4);
    let (refused, retried) = (next(), next());
    assert_eq!((&refused, &retried.1["notices"][0]["count"]), (&retried, &Value::from(1)));

    (5..9).for_each(|quantity| drop(ask(quantity)));
    user.run(&format!("approve {first} --refuse --yes")).exits(0);
    let (id, burst) = next();
    assert_eq!((id != retried.0, &burst["notices"][0]["count"]), (true, &Value::from(4)));

    user.run("notify test").exits(0).says("sent");
    assert_eq!(next().1["notices"][0]["topic"], "test");
}

//! Messages to the person, from a program that uses the SDK.

use parley_protocol::{Deed, Guard, Money, Plan, Store};
use parley_protocol_host::drive;
use parley_protocol_machines::notify::channels::{Channel, Kind, Order, manage};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpListener;

use crate::till::{agent, cap, grant, person};

#[tokio::test]
async fn a_guard_decides_before_its_channel_answers_and_closes_after() {
    let hook = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let channel = Channel::new(Kind::Ntfy, &format!("http://{}/tea", hook.local_addr().unwrap()), [1; 32]).unwrap();
    let store = Store::memory();
    let who = person().public_key();
    let order =
        async |order| drive(&store, |io| async move { manage(&io, who, who, order, false).await }).await.unwrap();
    order(Order::Add { channel }).await;

    let builder = Guard::builder().store(store.clone()).trust([who]);
    let guard = builder.key(agent()).grant(grant([cap(1)])).build().await.unwrap();
    let deed = Deed::act("bank.example", "pay", Plan::new("Pay").cost(Money::new(2, "USD")));
    assert!(guard.reserve(deed).await.unwrap_err().approval.is_some());
    let answer = tokio::spawn(async move {
        let (mut socket, _) = hook.accept().await.unwrap();
        let mut request = Vec::new();
        while !request.ends_with(b"`parley approve`.") {
            request.push(socket.read_u8().await.unwrap());
        }
        socket.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
    });
    guard.close().await;
    assert_eq!(order(Order::List {}).await[0].last.as_ref().unwrap().problem, None);
    answer.await.unwrap();
}

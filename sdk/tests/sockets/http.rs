//! The HTTP form, on its own listener and in a router.

use parley_protocol_machines::limits::MAX_FRAME_BYTES;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::till::{HELLO, HTTP, ID, Raw, Till, client, outcome, pay};

fn web() -> reqwest::Client {
    let tls = parley_protocol_host::tls::client(None).unwrap();
    reqwest::Client::builder().no_proxy().tls_backend_preconfigured(tls).build().unwrap()
}

async fn send(request: reqwest::RequestBuilder) -> (u16, String, Value) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let kind = response.headers()["content-type"].to_str().unwrap().to_owned();
    (status, kind, serde_json::from_str(&response.text().await.unwrap()).unwrap_or_default())
}

#[tokio::test]
async fn a_get_discovers_the_service() {
    let listener = Till::new().listen(&format!("{HTTP}/api/till")).await;
    for url in [listener.url().to_owned(), listener.url().replace("/api/till", "/.well-known/parley?budget=500")] {
        let (status, kind, brief) = send(web().get(url)).await;
        assert_eq!((status, &*kind), (200, "application/json"));
        assert_eq!([&brief["re"], &brief["endpoint"], &brief["service"]["id"]], ["discover", "/api/till", ID]);
    }
    assert!(send(web().get(format!("{}?budget=10", listener.url()))).await.2["more"].is_array());
    assert_eq!(send(web().get(format!("{}/other", listener.url()))).await.0, 404);
    assert_eq!(web().put(listener.url()).send().await.unwrap().headers()["allow"], "GET, HEAD, POST");
}

#[tokio::test]
async fn a_post_is_one_frame_of_limited_size() {
    let listener = Till::new().listen(HTTP).await;
    let web = web();
    let post = |body: String| web.post(listener.url()).header("content-type", "application/json").body(body);
    let padded = |length: usize| format!("{HELLO}{}", " ".repeat(length - HELLO.len()));
    let cases = [
        (padded(MAX_FRAME_BYTES) + "\n", 200, "BRIEF"),
        (padded(MAX_FRAME_BYTES + 1), 413, "ERROR"),
        (padded(5 * MAX_FRAME_BYTES), 413, "ERROR"),
        (String::new(), 200, "ERROR"),
        ("{".into(), 200, "ERROR"),
    ];
    for (body, status, kind) in cases {
        let (got, content_type, reply) = send(post(body)).await;
        assert_eq!((got, &*content_type, &reply["kind"]), (status, "application/x-ndjson", &json!(kind)));
    }
    assert_eq!(send(web.post(listener.url()).header("content-type", "text/plain").body(HELLO)).await.0, 415);

    let mut raw = Raw::open(listener.url()).await;
    raw.send(
        "POST /parley HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\ncontent-length: 99999999999\r\n\r\n",
    )
    .await;
    assert!(raw.line().await.unwrap().starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn it_mounts_in_a_router_and_the_client_follows_no_redirect() {
    let till = Till::new();
    let server = till.server().await;
    let parley = server.http("/parley");
    let app = axum::Router::new()
        .route_service("/parley", parley.clone())
        .route_service("/.well-known/parley", parley.clone());
    let app = app.route("/moved", axum::routing::post(async || axum::response::Redirect::temporary("/parley")));
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    tokio::spawn(axum::serve(socket, app).into_future());

    assert_eq!(outcome(&pay(&client(1).connect(&url).await.unwrap(), json!({"events": 2})).await), "RECEIPT");
    assert_eq!(send(web().get(format!("{url}/.well-known/parley"))).await.2["endpoint"], "/parley");
    assert!(client(1).connect(&format!("{url}/moved")).await.unwrap_err().to_string().contains("307"));
    parley.finished().await;
}

//! Asking a server for its tools.

use std::io;
use std::time::Duration;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_host::warn;
use tokio::time::timeout;

use crate::gate::Server;
use crate::gate::message::{self, INITIALIZED, Kind, MAX_PAGES, REVISION, at, text};
use crate::gate::server::{Connection, News};

/// Drafts a tools file from the server's own list. It calls no tool.
pub async fn draft(server: &Server, patience: Duration) -> io::Result<String> {
    let mut connection = server.connect().map_err(io::Error::other)?;
    let tools = timeout(patience, list(&mut connection)).await;
    let Connection { outbox, news, closing } = connection;
    drop((outbox, news));
    let _ = closing.await;
    let late = |_| io::Error::other(format!("the server did not list its tools in {} s", patience.as_secs()));
    Ok(parley_protocol_machines::gates::draft(&tools.map_err(late)??))
}

async fn list(server: &mut Connection) -> io::Result<Vec<Value>> {
    let client = Object::new().with("name", "parley").with("version", env!("CARGO_PKG_VERSION"));
    let hello = Object::new().with("protocolVersion", "2025-11-25").with("capabilities", Object::new());
    let mut params = Object::new();
    let greeted = ask(server, 0, "initialize", hello.with("clientInfo", client.clone())).await?;
    if greeted.get("result").is_some() {
        let _ = server.outbox.send(message::request(None, INITIALIZED, None)).await;
    } else {
        let meta = Object::new().with(REVISION, "2026-07-28").with("io.modelcontextprotocol/clientInfo", client);
        params.insert("_meta", meta.with("io.modelcontextprotocol/clientCapabilities", Object::new()));
    }
    let mut tools = Vec::new();
    for page in 1..=MAX_PAGES {
        let answer = ask(server, page, "tools/list", params.clone()).await?;
        let listed = at(&answer, &["result", "tools"]).and_then(Value::as_array);
        let why = text(&answer, &["error", "message"]).unwrap_or("its answer has no list");
        tools.extend_from_slice(listed.ok_or_else(|| io::Error::other(format!("the server lists no tools: {why}")))?);
        match text(&answer, &["result", "nextCursor"]) {
            Some(cursor) => params.insert("cursor", cursor),
            None => return Ok(tools),
        }
    }
    Err(io::Error::other(format!("the server's list has more than {MAX_PAGES} pages")))
}

async fn ask(server: &mut Connection, id: i64, method: &str, params: Object) -> io::Result<Value> {
    let _ = server.outbox.send(message::request(Some(&id.into()), method, Some(params.into()))).await;
    loop {
        match server.news.recv().await.ok_or_else(|| io::Error::other("the server has gone"))? {
            News::Line(line) => match Kind::of(&line) {
                Kind::Response { id: answered, .. } if answered == id.to_string() => {
                    return json::parse(&line).map_err(io::Error::other);
                }
                Kind::Noise => warn(format_args!("the server printed: {line:.2000}")),
                _ => {}
            },
            News::Lost { why, .. } | News::Closed(why) => return Err(io::Error::other(why)),
        }
    }
}

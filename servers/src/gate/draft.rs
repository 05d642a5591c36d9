//! Asking a server for its tools.

use std::io;
use std::time::Duration;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_host::warn;
use tokio::time::timeout;

use crate::gate::relay::Lost;
use crate::gate::server::{Connection, News};
use crate::gate::{Server, listing};
use crate::wire::lines::too_long;
use crate::wire::message::{self, INITIALIZED, Kind, MAX_PAGES, REVISION};
use crate::wire::skim;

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
    if skim::at(&greeted, &["result"]).is_some() {
        let _ = server.outbox.send(message::request(None, INITIALIZED, None)).await;
    } else {
        let meta = Object::new().with(REVISION, "2026-07-28").with("io.modelcontextprotocol/clientInfo", client);
        params.insert("_meta", meta.with("io.modelcontextprotocol/clientCapabilities", Object::new()));
    }
    let mut tools = Vec::new();
    for page in 1..=MAX_PAGES {
        let answer = ask(server, page, "tools/list", params.clone()).await?;
        let why = skim::at(&answer, &["error", "message"]).unwrap_or("its answer has no list");
        let listed =
            listing::tools(&answer).ok_or_else(|| io::Error::other(format!("the server lists no tools: {why}")));
        tools.extend(listed?.into_iter().map(|listed| listed.tool));
        match listing::next_cursor(&answer) {
            Some(cursor) => params.insert("cursor", cursor),
            None => return Ok(tools),
        }
    }
    Err(io::Error::other(format!("the server's list has more than {MAX_PAGES} pages")))
}

async fn ask(server: &mut Connection, id: i64, method: &str, params: Object) -> io::Result<String> {
    let _ = server.outbox.send(message::request(Some(&id.into()), method, Some(params.into()))).await;
    loop {
        match server.news.recv().await.ok_or_else(|| io::Error::other("the server has gone"))? {
            News::Line(line) => match Kind::of(&line) {
                Kind::Response { id: answered, .. } | Kind::Broken { id: answered, is_request: false }
                    if answered == id.to_string() =>
                {
                    return Ok(line);
                }
                Kind::Noise => warn(format_args!("the server printed: {line:.2000}")),
                _ => {}
            },
            News::TooLong(_) => return Err(too_long()),
            News::Lost { lost: Lost { why, .. }, .. } | News::Closed(why) => return Err(io::Error::other(why)),
        }
    }
}

//! The Rust tests that need a PostgreSQL server: those that are marked `#[ignore]` and have `postgres` in their name.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;
use crate::postgres::Server;

pub(super) fn run(cx: &Context) -> Result<()> {
    let _server = Server::start(cx)?;
    // One at a time, because some of them stop the server.
    Ok(cmd!(cx.sh, "cargo test --workspace --tests --no-fail-fast -- --ignored --test-threads=1 postgres").run()?)
}

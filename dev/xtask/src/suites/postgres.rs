//! The Rust tests that need a PostgreSQL server: those that are marked `#[ignore]` and have `postgres` in their name.

use anyhow::Result;

use crate::context::Context;
use crate::ignored;
use crate::postgres::Server;

pub(super) fn run(cx: &Context) -> Result<()> {
    let _server = Server::start(cx)?;
    // One at a time, because some of them stop the server.
    ignored::run(cx, ignored::POSTGRES, &["--test-threads=1"])
}

//! The limits that every host keeps.

use parley_protocol_core::json::{Object, Value};

/// The longest frame, in bytes, without its line end.
pub const MAX_FRAME_BYTES: usize = 1 << 20;
/// The longest frame id, in bytes.
pub const MAX_ID_BYTES: usize = 256;
/// How deep parameters, payloads, data and results may nest. Frames and records put a few more levels round them.
pub(crate) const MAX_VALUE_DEPTH: usize = 100;
/// The most that one request may leave in the store, in bytes.
pub(crate) const MAX_HELD_BYTES: usize = 24 << 20;
/// The most proposals in one reply.
pub(crate) const MAX_PROPOSALS: usize = 100;
/// The most requests that one service works on at once. More get `limit`.
pub const MAX_IN_FLIGHT: usize = 1024;
/// The most requests in flight on one connection. The server reads no more from it until one has been answered.
pub const MAX_IN_FLIGHT_PER_CONNECTION: usize = 64;
/// The most connections to one listener.
pub const MAX_CONNECTIONS: usize = 1024;
/// How long a peer may take over a handshake, the rest of a frame that it has begun, or reading a reply, in seconds.
/// A service that a client has started gets as long to end, since it may be finishing a commit.
pub const TRANSFER_SECONDS: u32 = 30;
/// How long a connection may be silent with nothing in flight, in seconds.
pub const IDLE_SECONDS: u32 = 300;
/// How long a REST API may take to accept a connection, in seconds.
pub const API_CONNECT_SECONDS: u32 = 10;
/// How long a guard's caller waits for an outcome to be recorded, in seconds. The recording then goes on without it.
pub const RECORD_SECONDS: u32 = 3;
/// How long a guard or a gate that is closing waits for what is still to be answered, and to be recorded, in seconds.
pub const CLOSING_SECONDS: u32 = 30;
/// How long a channel may take over a message, in seconds.
pub const POST_SECONDS: u32 = 10;
/// How often a running process looks for messages that another has left in the queue, in seconds.
pub const NOTICE_POLL_SECONDS: u32 = 15;

/// How long a database works on one read or batch, or waits for another's lock, in seconds.
pub const STORE_WAIT_SECONDS: u32 = 10;
/// How long a host waits for a database server, in seconds. It is longer, because the server's own error says more.
pub const STORE_ANSWER_SECONDS: u32 = STORE_WAIT_SECONDS + 5;
/// The most connections that one store reads through.
pub const MAX_STORE_CONNECTIONS: usize = 16;
/// The most batches that share one sync of a file.
pub const MAX_BATCHES_PER_SYNC: usize = 256;
/// The most batches, or reads, that go to a database server as one group. Their locks must fit in a small server's table.
pub const MAX_GROUP_STATEMENTS: usize = 64;
/// How many bytes of parameters they may have together. One that has more goes alone.
pub const MAX_GROUP_BYTES: usize = 1 << 20;
/// How many groups of one kind are on their way to a database server at once. Whatever comes meanwhile joins the next.
pub const MAX_GROUPS_IN_FLIGHT: usize = 2;

/// What the hosts in other languages need, with the default ports and path.
pub(crate) fn for_hosts() -> Value {
    let limits = Object::new()
        .with("max_frame_bytes", MAX_FRAME_BYTES)
        .with("max_in_flight_per_connection", MAX_IN_FLIGHT_PER_CONNECTION)
        .with("max_connections", MAX_CONNECTIONS)
        .with("transfer_seconds", i64::from(TRANSFER_SECONDS))
        .with("idle_seconds", i64::from(IDLE_SECONDS))
        .with("record_seconds", i64::from(RECORD_SECONDS))
        .with("closing_seconds", i64::from(CLOSING_SECONDS))
        .with("post_seconds", i64::from(POST_SECONDS))
        .with("notice_poll_seconds", i64::from(NOTICE_POLL_SECONDS))
        .with("api_connect_seconds", i64::from(API_CONNECT_SECONDS))
        .with("store_wait_seconds", i64::from(STORE_WAIT_SECONDS))
        .with("store_answer_seconds", i64::from(STORE_ANSWER_SECONDS))
        .with("max_store_connections", MAX_STORE_CONNECTIONS)
        .with("max_batches_per_sync", MAX_BATCHES_PER_SYNC)
        .with("max_group_statements", MAX_GROUP_STATEMENTS)
        .with("max_group_bytes", MAX_GROUP_BYTES)
        .with("max_groups_in_flight", MAX_GROUPS_IN_FLIGHT)
        .with("tcp_port", i64::from(crate::TCP_PORT))
        .with("tls_port", i64::from(crate::TLS_PORT))
        .with("http_path", crate::HTTP_PATH);
    limits.into()
}

/// The longest receipt or proposal, in bytes. The rest of a frame is for its ids, its flags and a note in place of a result.
pub(crate) const MAX_BODY_BYTES: usize = MAX_FRAME_BYTES - 4096;
/// How many bytes of proposals and handles a service takes in ten minutes from all agents without a grant together.
pub(crate) const ANONYMOUS_QUOTA: usize = 64 << 20;
/// The same, for the agents of one principal.
pub(crate) const PRINCIPAL_QUOTA: usize = 1 << 30;
/// How often a guarded write is tried against writers that keep getting there first.
pub(crate) const ATTEMPTS: usize = 16;

pub(crate) fn is_too_deep(value: &Value) -> bool {
    fn passes(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels == 0 || items.iter().any(|item| passes(item, levels - 1)),
            Value::Object(object) => levels == 0 || object.values().any(|item| passes(item, levels - 1)),
            _ => false,
        }
    }
    passes(value, MAX_VALUE_DEPTH)
}

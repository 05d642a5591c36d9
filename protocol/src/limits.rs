//! The limits that every host keeps.

use parley_protocol_core::json::Value;

/// The longest frame, in bytes, without its line end.
pub const MAX_FRAME_BYTES: usize = 1 << 20;
/// The longest frame id, in bytes.
pub const MAX_ID_BYTES: usize = 256;
/// How deep parameters, payloads, data and results may nest. Frames and records put a few more levels round them.
pub const MAX_VALUE_DEPTH: usize = 100;
/// The most that one request may leave in the store, in bytes.
pub const MAX_HELD_BYTES: usize = 24 << 20;
/// The most proposals in one reply.
pub const MAX_PROPOSALS: usize = 100;
/// The most requests that one service works on at once. More get `limit`.
pub const MAX_IN_FLIGHT: usize = 1024;
/// The most requests in flight on one connection. The server reads no more from it until one has been answered.
pub const MAX_IN_FLIGHT_PER_CONNECTION: usize = 64;
/// The most connections to one listener.
pub const MAX_CONNECTIONS: usize = 1024;
/// How long a peer may take over a handshake, the rest of a frame that it has begun, or reading a reply, in seconds.
pub const TRANSFER_SECONDS: u32 = 30;
/// How long a connection may be silent with nothing in flight, in seconds.
pub const IDLE_SECONDS: u32 = 300;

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

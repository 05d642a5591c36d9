//! The console: a page on which a person approves, watches and stops their agents, and the API behind it.
//!
//! The rules are `async fn`s over an [`Io`](parley_protocol_machines::Io). [`router`] serves them and the page, whose
//! files are built in. A browser has no session: it signs each call with a key that the principal has paired.

mod api;
mod log;
mod origin;
mod outlook;
mod overview;
mod page;
pub mod pairing;
mod push;
mod requests;
mod roster;
mod server;
mod spending;
mod terms;
#[cfg(test)]
mod testing;
mod whereabouts;

pub use api::handle;
pub use origin::PublicUrl;
pub use server::router;
pub use whereabouts::HomeStore;

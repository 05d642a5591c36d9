//! The SDK over real sockets, processes and stores.

mod admin;
mod clients;
mod guard;
mod handlers;
mod http;
mod notify;
mod processes;
mod streams;
mod till;
mod tls;

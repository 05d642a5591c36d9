//! Gates put a [`Guard`](parley_protocol_machines::Guard) before things that know nothing of Parley. This crate holds
//! their rules, with no I/O: each turns a call, a payment or a message into a [`Deed`](parley_protocol_machines::Deed).
//!
//! ```
//! use parley_protocol_core::{Money, json};
//! use parley_protocol_gates::Tools;
//!
//! let tools = Tools::parse("[tools.print]\nclass = 'purchase'\nprice = '0.50 USD'")?;
//! let deed = tools.deed("printer.example", "print", json::parse(r#"{"copies": 1}"#)?)?;
//! assert_eq!(deed.plan.unwrap().cost, Some(Money::new(50, "USD")));
//! # Ok::<(), parley_protocol_core::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod a2a;
pub mod boundary;
mod cost;
pub mod mcp;
mod tool;
pub mod x402;

pub use tool::{Facts, Tool, Tools, draft, names};

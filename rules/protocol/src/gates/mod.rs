//! Gates put a [`Guard`](crate::Guard) before things that know nothing of Parley. This crate holds
//! their rules, with no I/O: each turns a call, a payment or a message into a [`Deed`](crate::Deed).
//!
//! ```
//! use parley_protocol_core::{Money, json};
//! use parley_protocol_machines::gates::Tools;
//!
//! let tools = Tools::parse("[tools.print]\nclass = 'purchase'\nprice = '0.50 USD'")?;
//! let deed = tools.deed("printer.example", "print", json::parse(r#"{"copies": 1}"#)?)?;
//! assert_eq!(deed.plan.unwrap().cost, Some(Money::new(50, "USD")));
//! # Ok::<(), parley_protocol_core::Error>(())
//! ```

pub mod a2a;
pub mod boundary;
mod cost;
pub mod mcp;
mod tool;
pub mod x402;

pub use tool::{Facts, Tool, ToolCall, Tools, draft, names, usage};

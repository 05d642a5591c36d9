//! Give an AI agent real authority and stay in charge. Start at [`Grant`] and [`Engine`].

#![no_std]

pub use parley_protocol_core::*;

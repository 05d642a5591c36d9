//! Decides whether an AI agent may act: a signed grant and an action go in, and ALLOW, DENY or REQUIRE_APPROVAL comes
//! out. There is no clock, randomness or I/O here, so every host that runs this crate gives the same bytes.
//!
//! ```
//! use parley_protocol_core::*;
//!
//! let (person, agent) = (SecretKey::from_seed([1; 32]), SecretKey::from_seed([2; 32]));
//! let now = 1_790_000_000;
//!
//! // The person lets the agent shop for a day, and wants to be asked above 40 USD.
//! let caveats = [Caveat::services(["shop.example"]), Caveat::expires(now + 86_400), Caveat::per(Money::new(4000, "USD"))];
//! let grant = Grant::issue(&person, agent.public_key(), caveats, now, "random text")?;
//!
//! // The agent asks the shop to commit an order of 52 USD.
//! let order = Action::commit("shop.example", "shop.order", "PROPOSAL_HASH", Risk::Low).cost(Money::new(5200, "USD"));
//! let proof = Proof::for_action(&agent, &order, now)?;
//! let request = Request::new(now, order).trust(person.public_key()).grant(&grant).proof(proof).usage([]);
//!
//! let engine = Engine::new();
//! let report = engine.authorize(&request)?.report();
//! assert_eq!(report.decision, Verdict::RequireApproval);
//! assert_eq!(report.message, "52.00 USD is over the limit of 40.00 USD per action");
//!
//! // The person approves exactly that, and the agent tries again.
//! let approval = Claim::Approval(report.approval.unwrap().into()).sign(&person, now, now + 600)?;
//! let request = request.statement(approval);
//! let decision = engine.authorize(&request)?;
//! assert!(decision.is_allowed());
//! assert_eq!(decision.charges()[0].counter, "approval/shop.example/PROPOSAL_HASH");
//! # Ok::<(), Error>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::unreachable),
    deny(clippy::indexing_slicing, clippy::string_slice)
)]

extern crate alloc;

mod action;
mod authorize;
mod base64url;
mod binary;
mod cache;
mod calendar;
mod call;
mod caveat;
mod curve;
mod decision;
mod engine;
mod envelope;
mod error;
mod grant;
pub mod json;
mod key;
mod lasting;
pub mod lens;
mod money;
mod paths;
mod proof;
mod proposal;
mod request;
mod scratch;
mod signers;
mod sort;
mod standing;
mod statement;
pub mod terms;
mod words;

pub use action::{Action, Class, Risk, Verb};
pub use authorize::authorize;
pub use caveat::Caveat;
pub use decision::{
    AnsweringGrant, ApprovalNeeded, Charge, Code, Decision, LimitUsage, Reason, Report, Verdict, VerifiedGrant,
};
pub use engine::Engine;
pub use error::{Error, Result};
pub use grant::{Allowance, Block, BlockInspection, Grant, Inspection, inspect};
pub use key::{PublicKey, SecretKey};
pub use lasting::{LastingApproval, Liftable};
pub use money::Money;
pub use paths::Paths;
pub use proof::Proof;
pub use proposal::proposal_hash;
pub use request::Request;
pub use standing::Standing;
pub use statement::{Approval, Claim, Clearance, Statement};

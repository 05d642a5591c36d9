//! The hash that binds a commit, a proof and an approval to one proposal.

use alloc::string::String;

use crate::base64url;
use crate::error::{Error, Result};
use crate::json::{self, Value};

/// The hash of every field of a proposal, known or not, except `hash` and `data`.
///
/// ```
/// use parley_protocol_core::{json, proposal_hash};
///
/// let planned = json::parse(r#"{"id": "p_1", "summary": "Order tea"}"#)?;
/// let shown = json::parse(r#"{"summary": "Order tea", "id": "p_1", "data": {"rating": 4.5}}"#)?;
/// assert_eq!(proposal_hash(&planned)?, proposal_hash(&shown)?);
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
pub fn proposal_hash(proposal: &Value) -> Result<String> {
    let fields = proposal
        .as_object()
        .ok_or_else(|| Error::new(format_args!("a proposal is an object, not {}", proposal.kind())))?;
    let mut text = String::new();
    json::write_canonical_object(&mut text, fields.iter().filter(|&(key, _)| key != "hash" && key != "data"), 0)?;
    Ok(base64url::sha256(&text))
}

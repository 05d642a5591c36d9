//! Cutting a reply to a token budget.
//!
//! `weigh` finds the whole and the least size of each value, `plan` spends the room between the two, `draft` does that
//! for a reply, and `cut` carries the plan out. Each is one pass.

mod cut;
mod draft;
mod plan;
mod rest;
mod size;
mod weigh;

use alloc::{string::String, vec::Vec};

use crate::error::Result;
use crate::json::{Object, Value};
use cut::Handles;
use draft::{Expansion, Job};
pub use rest::Rest;
use size::Size;

/// The budget of a request that names none, in tokens.
pub const DEFAULT_BUDGET: usize = 2000;

/// A frame's 1 MiB, less room for the ids that are added to a reply.
const MAX_REPLY_BYTES: usize = (1 << 20) - (4 << 10);

/// How many characters a cut string keeps at least.
const MIN_KEPT_CHARS: usize = 200;

/// A reply, and what was cut from it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fitted {
    /// The reply, whose `more` lists the cuts.
    pub reply: Value,
    /// The cuts, in the order of `more`.
    pub cuts: Vec<Cut>,
}

/// What a service keeps in order to answer an `EXPAND`.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    /// The handle in the reply's `more`.
    pub handle: String,
    /// What to give to [`expand`].
    pub rest: Rest,
}

/// Cuts `reply` until its display form takes at most `budget` tokens and its JSON fits a frame, or as near as it can.
///
/// `handles` gives a new handle each time. Some may go unused. A reply that cannot be rendered is an error.
///
/// ```
/// use parley_protocol_core::{json::{Object, Value}, lens};
///
/// let reply = Object::new().with("kind", "ANSWER").with("data", (1..=500).collect::<Value>());
/// let mut fitted = lens::fit(reply.into(), 27, &mut || "h_a".into())?;
/// assert_eq!(
///     lens::display_reply(&fitted.reply)?,
///     "items: [1, 2, 3, 4]\n… 496 more at data — EXPAND h_a (~995 tokens)"
/// );
///
/// let next = lens::expand(fitted.cuts.remove(0).rest, 2000, &mut || "h_b".into())?;
/// assert!(lens::display_reply(&next.reply)?.starts_with("items: [5, 6, 7"));
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
pub fn fit(reply: Value, budget: usize, handles: &mut dyn FnMut() -> String) -> Result<Fitted> {
    shrink(reply, Size { tokens: budget, bytes: MAX_REPLY_BYTES }, handles, None)
}

/// The `ANSWER` to an `EXPAND`, fitted as by [`fit`]. Whatever the budget, it holds an item or 200 characters.
pub fn expand(rest: Rest, budget: usize, handles: &mut dyn FnMut() -> String) -> Result<Fitted> {
    expand_within(rest, Size { tokens: budget, bytes: MAX_REPLY_BYTES }, handles)
}

/// [`fit`] to a length of JSON, for a caller that counts tokens in its own way.
#[doc(hidden)]
pub fn fit_bytes(reply: Value, bytes: usize, handles: &mut dyn FnMut() -> String) -> Result<Fitted> {
    shrink(reply, Size::only_bytes(bytes), handles, None)
}

/// The same for [`expand`].
#[doc(hidden)]
pub fn expand_bytes(rest: Rest, bytes: usize, handles: &mut dyn FnMut() -> String) -> Result<Fitted> {
    expand_within(rest, Size::only_bytes(bytes), handles)
}

fn expand_within(rest: Rest, limit: Size, handles: &mut dyn FnMut() -> String) -> Result<Fitted> {
    let (data, key) = rest.held.into_data();
    let reply = Object::new().with("kind", "ANSWER").with("data", data);
    shrink(reply.into(), limit, handles, Some(Expansion { key, beyond: rest.beyond }))
}

fn shrink(
    reply: Value,
    limit: Size,
    handles: &mut dyn FnMut() -> String,
    expansion: Option<Expansion>,
) -> Result<Fitted> {
    let whole = Size::of_reply(&reply)?;
    let beyond = expansion.and_then(|expansion| expansion.beyond);
    if whole.fits(limit) && beyond.is_none() {
        return Ok(Fitted { reply, cuts: Vec::new() });
    }
    let job = Job { reply: &reply, whole, limit, expansion };
    let mut handles = Handles::new(handles);
    let mut handle_size = Size::of_text(&handles.get(0));
    let (fitted, size) = loop {
        let draft = job.draft(handle_size)?;
        let fitted = cut::apply(&reply, &draft.plan, beyond, &mut handles);
        let size = Size::of_reply(&fitted.reply)?;
        if size.faults(limit) <= draft.least.faults(limit) || fitted.cuts.is_empty() {
            break (fitted, size);
        }
        // The `more` lines came out longer than planned, as handles vary. Allow each its part of the excess.
        handle_size += (size - limit).div_ceil(fitted.cuts.len());
    };
    // A reply with no proposal or capability left says little, so it must be what brings the reply within a limit.
    if let Some(plan) = job.without_list().filter(|_| !size.fits(limit)) {
        let emptied = cut::apply(&reply, &plan, None, &mut handles);
        if Size::of_reply(&emptied.reply)?.faults(limit) < size.faults(limit) {
            return Ok(emptied);
        }
    }
    Ok(fitted)
}

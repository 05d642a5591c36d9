//! The lasting approvals that a grant leaves room for.

use alloc::vec::Vec;

use crate::authorize::{Statements, always};
use crate::{Action, Class, Grant, LastingApproval, Reason, Request};

/// The narrowest lasting approval of `action`, if it passes a limit that one can lift. An undescribed action has one for
/// each kind that it could be and that the grant does not rule out.
pub fn lasting_approvals(grant: &Grant, action: &Action, now: i64) -> Vec<LastingApproval> {
    let request = Request::new(now, action.clone()).holder(grant.holder()).usage([]);
    let kinds = [None].into_iter().chain(Class::ALL.iter().copied().map(Some));
    let offer = |kind: Option<Class>| {
        let (lasting, findings) = always::needed(&request, grant.verified(), &Statements::default(), kind)?;
        // The authority's statements are fetched when they are needed.
        let mut denials = Reason::ALL.iter().filter(|&&reason| findings.has(reason, false));
        let is_possible = denials.all(|reason| matches!(reason, Reason::Checked | Reason::Cleared));
        (is_possible && (kind.is_some() || !lasting.waives.is_empty())).then_some(lasting)
    };
    if request.validate().is_ok() { kinds.filter_map(offer).collect() } else { Vec::new() }
}

//! Judging an action under a lasting approval.

use alloc::borrow::Cow;

use super::{Evidence, Findings, Statements, Trace, judge};
use crate::grant::Verified;
use crate::lasting::{CIRCUMSTANCES, described_as};
use crate::{Claim, Class, LastingApproval, Reason, Request};

/// The place of a lasting approval that lifts every soft failure, and the findings by which the action is then charged.
pub(super) fn lifted(evidence: &Evidence<'_>, findings: &Findings) -> Option<(usize, Findings)> {
    let Evidence { request, chain, statements, .. } = *evidence;
    if findings.has(Reason::Restricted, true) || findings.has(Reason::InDoubt, true) {
        return None;
    }
    statements.iter().enumerate().find_map(|(place, statement)| {
        let Claim::Lasting(signed) = statement.claim() else { return None };
        if !evidence.may_approve(statement.issuer()) || evidence.is_revoked(format_args!("{}", statement.id())) {
            return None;
        }
        let (needed, findings) = needed(request, chain, statements, signed.kind)?;
        let is_in_the_way = CIRCUMSTANCES.iter().any(|&reason| findings.has(reason, true));
        (signed.covers(&needed) && findings.first_hard.is_none() && !is_in_the_way).then_some((place, findings))
    })
}

/// The narrowest lasting approval of the request's action, and what is found of it. An undescribed one is taken for `kind`.
pub(crate) fn needed(
    request: &Request,
    chain: &Verified,
    statements: &Statements,
    kind: Option<Class>,
) -> Option<(LastingApproval, Findings)> {
    let request = match kind {
        _ if !request.action.is_commit() => return None,
        Some(kind) => Cow::Owned(Request { action: described_as(&request.action, kind)?, ..request.clone() }),
        None => Cow::Borrowed(request),
    };
    let mut trace = Trace::default();
    let findings = judge(&Evidence::gather(&request, chain, statements), Some(&mut trace));
    Some((LastingApproval::narrowest(chain, &request.action, kind, &trace)?, findings))
}

//! A decision's reason as one line that a person can act on.

use alloc::format;
use alloc::string::{String, ToString};

use super::{Decision, Reason, Verdict};
use crate::authorize::{Answer, Failure, Refusal, Trace};
use crate::caveat::{self, Budget, Budgets, Compiled, Limit, Rule, Unit};
use crate::error::Excerpt;
use crate::lens::{Time, printable};
use crate::proof::PROOF_WINDOW;
use crate::{Action, Claim, Money, Request};

pub(super) fn explain(decision: &Decision<'_>, trace: &Trace<'_>) -> String {
    let request = decision.request;
    let is_waiting = decision.verdict == Verdict::RequireApproval;
    let mut failures = trace.failures.iter().filter(|failure| failure.is_soft == is_waiting && !decision.is_allowed());
    // Whoever has approved its like always must hear of what that cannot lift.
    let has_lasting = decision.statements.iter().any(|statement| matches!(statement.claim(), Claim::Lasting(_)));
    let is_budget = |failure: &&Failure<'_>| is_waiting && matches!(failure.reason, Reason::Spend | Reason::Meter);
    let first = failures.clone().find(is_budget).filter(|_| has_lasting).or_else(|| failures.next());
    let words = match (&decision.answer, first) {
        (Answer::Refused { refusal, .. }, _) => refused(refusal, request),
        _ if decision.lasting_approval().is_some() => "the principal always allows this".into(),
        // The person must hear of these two, whatever else fails.
        _ if is_waiting && request.action.in_doubt => without_caveat(Reason::InDoubt, &request.action),
        _ if decision.reason == Reason::Undescribed => without_caveat(Reason::Undescribed, &request.action),
        (Answer::Judged(judged), Some(failure @ Failure { caveat: Some(caveat), .. })) => {
            failed(failure, caveat, &judged.chain.budgets, request)
        }
        (Answer::Judged(_), _) => without_caveat(decision.reason, &request.action),
    };
    printable(&words).into()
}

fn refused(refusal: &Refusal, Request { now, action, .. }: &Request) -> String {
    match refusal {
        Refusal::NoGrant => "the request has no grant; the agent needs one from its principal".into(),
        Refusal::StaleProof(ts) => format!(
            "the proof is dated {}, more than {PROOF_WINDOW} seconds from now ({}); sign a new one, or check the clock",
            Time(*ts),
            Time(*now)
        ),
        Refusal::BadProof => format!(
            "the proof is not a valid signature for {} of \"{}\" at {}",
            action.verb,
            Excerpt(action.proof_target()),
            Excerpt(&action.service)
        ),
        Refusal::BadToken(fault) => format!("the grant is not a valid token: {fault}"),
        Refusal::Untrusted(principal) => format!("the grant was issued by {principal}, which is not trusted here"),
        Refusal::WrongHolder { holder, agent } => format!("the grant is held by {holder}, but the agent is {agent}"),
        Refusal::BadSignature => "a link or a signature of the grant fails, so it was altered or forged".into(),
    }
}

fn without_caveat(reason: Reason, action: &Action) -> String {
    let words = match reason {
        Reason::Granted => "the grant allows this",
        Reason::Approved => "the principal has approved this, once",
        Reason::ApprovalUsed => "the approval for this proposal has been used; a new proposal needs a new approval",
        Reason::Revoked => "the principal has revoked this grant or an agent in its chain; a new grant is needed",
        Reason::Paused => "the principal has paused this agent or one above it, and can resume it",
        Reason::Disconnected => return format!("the principal has disconnected {}", Excerpt(&action.service)),
        Reason::PaymentsDisabled => "the principal has turned payments off",
        Reason::Unverified => "purchases, and commits above low risk, must wait until the principal is verified",
        Reason::Restricted => "this agent is restricted, so each commit needs the principal's approval",
        Reason::Undescribed => "nobody has described this action, so it could do anything, at any cost",
        Reason::InDoubt => "the same action was started before and may have happened, so this could do it twice",
        other => other.as_str(),
    };
    words.into()
}

fn failed(failure: &Failure<'_>, caveat: &Compiled, budgets: &Budgets, request: &Request) -> String {
    let Request { action, .. } = request;
    let subject = Excerpt(failure.subject);
    let service = Excerpt(&action.service);
    let capability = Excerpt(&action.capability);
    let scope = caveat.in_words(budgets).concat();
    let scope = whole(&scope);
    let owner = owner(failure);
    match (&caveat.rule, failure.reason) {
        (Rule::Limit { limit: Limit::Args(_), .. }, Reason::MissingFact) => {
            format!("the action lacks the argument \"{subject}\", which {owner} limits ({scope})")
        }
        (_, Reason::MissingFact) => {
            format!("the action does not state its {subject}, which {owner} limits ({scope})")
        }
        (_, Reason::Contents) => format!("\"{subject}\" may hold something that {owner} excepts ({scope})"),
        (_, Reason::PermissionRevoked) => format!("the principal has revoked the permission \"{subject}\""),
        (Rule::Permit(_), _) if failure.subject.is_empty() => {
            format!("no permission of the grant lets the agent act with {capability} at {service}")
        }
        (Rule::Permit(_), _) => format!("no permission of the grant covers a {subject} with {capability} at {service}"),
        (Rule::Services(_), _) => format!("the grant does not cover the service {service} ({scope})"),
        (Rule::Verbs(_), _) => format!("the grant does not cover {} ({scope})", action.verb),
        (Rule::Capabilities(_), _) => format!("the grant does not cover {capability} ({scope})"),
        (Rule::Only(hash), _) => format!("the grant is only for another proposal, with the hash {}", Excerpt(hash)),
        (Rule::Depth(_), _) => format!("the grant was delegated further than it allows ({scope})"),
        (Rule::Checked(checked), _) => format!(
            "the grant needs a standing statement from {} that is at most {} seconds old; fetch one and attach it",
            checked.by, checked.max_age
        ),
        (Rule::Cleared(cleared), _) => {
            format!("this purchase needs a clearance from {}; ask for one and attach it", cleared.by)
        }
        (Rule::Unknown(fault), _) => format!("the grant has the caveat \"{}\", which is not known here", fault.field()),
        (Rule::Malformed(fault), _) => format!("the grant has a malformed caveat ({fault}); it must be issued again"),
        (Rule::Spend(slot) | Rule::Limit { limit: Limit::Meter(slot), .. }, _) => {
            budgets.get(*slot).map(|budget| over_budget(budget, &under(failure), request)).unwrap_or_default()
        }
        (Rule::Limit { limit, .. }, _) => outside_limit(limit, failure, &limit.in_words(budgets), request),
    }
}

fn outside_limit(limit: &Limit, failure: &Failure<'_>, scope: &str, Request { now, action, .. }: &Request) -> String {
    let subject = Excerpt(failure.subject);
    let scope = whole(scope);
    let owner = owner(failure);
    let under = under(failure);
    let cost = action.cost.as_ref();
    let is_tree =
        action.is_commit() || action.paths.as_ref().is_some_and(|paths| paths.trees.contains(failure.subject));
    match limit {
        Limit::Expires(time) => format!("{owner} expired at {}", Time(*time)),
        Limit::NotBefore(time) => format!("{owner} is not valid until {}", Time(*time)),
        Limit::Per(max) if cost.is_some_and(|cost| cost.currency == max.currency) => {
            format!("{} is over the limit of {} per action{under}", price(cost), price(Some(max)))
        }
        Limit::Per(max) => {
            format!("{} is not in the currency of the limit, {} per action{under}", price(cost), price(Some(max)))
        }
        Limit::Risk(highest) => {
            format!("{} risk is over the limit of {highest} risk{under}", action.risk.unwrap_or(*highest))
        }
        Limit::Resources(set) if !set.has_paths() && caveat::has_dot_segment(failure.subject) => {
            format!("the resource \"{subject}\" is not allowed ({scope}); write it without . or ..")
        }
        Limit::Resources(set) if set.has_paths() && set.exceptions().next().is_some() && is_tree => {
            format!("\"{subject}\", or something in it, is outside what {owner} allows ({scope})")
        }
        Limit::Contacts(_) if !caveat::is_one_address(failure.subject) => {
            format!("the contact \"{subject}\" is not one plain address")
        }
        Limit::Resources(_) | Limit::Contacts(_) | Limit::Category(_) | Limit::Country(_) => {
            format!("\"{subject}\" is outside what {owner} allows ({scope})")
        }
        Limit::Args(_) => format!("the argument \"{subject}\" is outside what {owner} allows ({scope})"),
        Limit::Hours(_) => format!("{} is outside the hours of {owner} ({scope})", Time(*now)),
        Limit::Approval(_) | Limit::Meter(_) if failure.is_soft => format!("{owner} requires approval for this action"),
        Limit::Approval(_) | Limit::Meter(_) => format!("{owner} blocks this action"),
    }
}

fn over_budget(budget: &Budget, under: &str, request: &Request) -> String {
    let cost = request.action.cost.as_ref();
    let limit = budget.to_string();
    let limit = whole(&limit);
    if let Some(argument) = budget.lacking(&request.action) {
        return format!(
            "the budget of {limit}{under} needs the argument \"{argument}\", as a number or plain ASCII text"
        );
    }
    let this = match &budget.unit {
        Unit::Uses => "one more use".into(),
        Unit::Currency(code) if cost.is_some_and(|cost| cost.currency == **code) => price(cost),
        Unit::Currency(_) => return format!("{} is not in the currency of the budget, {limit}{under}", price(cost)),
    };
    let left = caveat::amount_in(&budget.unit, (budget.max - request.used(&budget.counter(request))).max(0));
    let reset = budget.resets_at(request.now).map(|time| format!(" until {}", Time(time))).unwrap_or_default();
    format!("{this} would pass the budget of {limit}{under}, with {} left{reset}", Excerpt(&left))
}

/// Whose limit failed.
fn owner(failure: &Failure<'_>) -> String {
    failure.permission.map_or("the grant".into(), |id| format!("the permission \"{id}\""))
}

/// The same to follow a limit, if it is a permission's.
fn under(failure: &Failure<'_>) -> String {
    failure.permission.map(|_| format!(" in {}", owner(failure))).unwrap_or_default()
}

/// A limit in words. Only a list that would flood a model's context is cut.
fn whole(limit: &str) -> String {
    format!("{:.2000}", Excerpt(limit))
}

fn price(money: Option<&Money>) -> String {
    money.map(|money| Excerpt(&money.to_string()).to_string()).unwrap_or_default()
}

//! The worst case of a grant, in words that are not yet safe to print.

use parley_protocol_core::terms::{self, Exposure, Most, WorstCase};
use parley_protocol_core::{Grant, LastingApproval, Money};

const UNDESCRIBED: &str =
    "an action that nobody has described may cost anything: if you approve one, only a cost that you state is counted";

/// A line for what can be spent alone, one for what can with approvals, and one for what neither counts.
pub fn worst_in_words(worst: &WorstCase) -> Vec<String> {
    let is_bounded = matches!(worst.approved, Exposure::AtMost(_));
    let lines = [
        format!("alone: {}", in_words(&worst.alone, "budget of money")),
        format!("with approvals: {}", in_words(&worst.approved, "or_deny budget of money")),
    ];
    lines.into_iter().chain((worst.undescribed && is_bounded).then(|| UNDESCRIBED.into())).collect()
}

/// What the person must know before they give this lasting approval, if nothing would bound what it lets be spent.
pub fn always_warning(grant: &Grant, approval: &LastingApproval, now: i64) -> Option<String> {
    let cost = approval.cost.as_ref().filter(|_| terms::is_unbounded(grant, approval, now))?;
    Some(format!("No budget bounds the total: the agent could spend {cost} again and again without asking."))
}

fn in_words(exposure: &Exposure, lacking: &str) -> String {
    match exposure {
        Exposure::AtMost(sums) if sums.is_empty() => "nothing".into(),
        Exposure::AtMost(sums) => sums.iter().map(sum).collect::<Vec<_>>().join("; and "),
        Exposure::Unbounded { permission, per_action, each } => {
            let owner = permission.as_ref().map_or("the grant".into(), |id| format!("the permission \"{id}\""));
            let lack = match each {
                Some(argument) => format!("counts for each {argument}, and has no {lacking} for them all"),
                None => format!("has no {lacking}"),
            };
            let price =
                per_action.as_ref().map(|max| format!(", and each purchase may cost {max}")).unwrap_or_default();
            format!("NO BOUND, because {owner} {lack}{price}")
        }
    }
}

fn sum(Most { currency, day, week, month, total }: &Most) -> String {
    let money = |amount: &i64| Money::new(*amount, currency);
    let periods = format!("{} in a day, {} in a week, {} in a calendar month", money(day), money(week), money(month));
    match total {
        Some(total) if total == day => format!("{} in all, which may go in one day", money(total)),
        Some(total) => format!("{periods}, and {} before the grant ends", money(total)),
        None => format!("{periods}, and NO BOUND in all, because the grant does not end within ten years"),
    }
}

//! Choosing where to cut a reply.

use alloc::{format, vec, vec::Vec};

use super::plan::Plan;
use super::rest::Amount;
use super::size::Size;
use super::weigh::{Place, QUOTES_AND_ELLIPSIS, Scale, Weight};
use crate::error::Result;
use crate::json::{Value, compact_len};
use crate::lens::proposals::Heading;

/// The worth of a token in bytes. The first saves tokens at any cost, and the others are tried if the frame overflows.
const RATES: [u64; 4] = [1 << 32, 256, 16, 0];

/// A reply that is too large.
pub(super) struct Job<'a> {
    pub(super) reply: &'a Value,
    pub(super) whole: Size,
    pub(super) limit: Size,
    pub(super) expansion: Option<Expansion>,
}

/// What sets the answer to an `EXPAND` apart: it must make progress, and may stop short of pieces not at hand.
#[derive(Clone, Copy)]
pub(super) struct Expansion {
    pub(super) key: &'static str,
    pub(super) beyond: Option<Amount>,
}

pub(super) struct Draft {
    pub(super) plan: Plan,
    /// The least size of the reply with what the plan drops left out. The plan passes no limit that this does not.
    pub(super) least: Size,
    dropped: usize,
    /// Whether the frame's limit is passed, or is why something is dropped.
    is_short_of_bytes: bool,
}

/// A value inside which cuts are allowed. One that is absent stands as null, which is never cut.
type Payload<'a> = (&'a Value, Weight);

impl<'a> Job<'a> {
    pub(super) fn draft(&self, handle: Size) -> Result<Draft> {
        let rank = |draft: &Draft| {
            let faults = draft.least.faults(self.limit);
            (faults, draft.dropped, if faults.0 { draft.least.bytes } else { draft.least.tokens })
        };
        let [first_rate, other_rates @ ..] = RATES;
        let mut best = self.draft_on(&mut Scale::new(handle, first_rate))?;
        for rate in other_rates {
            if best.is_short_of_bytes {
                best = core::cmp::min_by_key(best, self.draft_on(&mut Scale::new(handle, rate))?, rank);
            }
        }
        Ok(best)
    }

    /// The plan that drops every proposal or capability.
    pub(super) fn without_list(&self) -> Option<Plan> {
        let (name, _) = self.list().filter(|(_, items)| !items.is_empty())?;
        Some(Plan::keeping(0).within(self.reply, &[name]))
    }

    fn kind(&self) -> &'a str {
        self.reply.get("kind").and_then(Value::as_str).unwrap_or_default()
    }

    fn list(&self) -> Option<(&'static str, &'a [Value])> {
        let name = match self.kind() {
            "PROPOSALS" => "proposals",
            "BRIEF" => "capabilities",
            _ => return None,
        };
        Some((name, self.reply.get(name)?.as_array()?))
    }

    fn draft_on(&self, scale: &mut Scale) -> Result<Draft> {
        if let Some((name, items)) = self.list() {
            return self.draft_list(scale, name, items);
        }
        let (path, place): (&[&str], _) = match (self.kind(), self.expansion) {
            (_, Some(Expansion { key, .. })) => (&["data", key], Place::Entry),
            ("ANSWER", _) => (&["data"], Place::Top),
            ("RECEIPT", _) => (&["receipt", "result"], Place::Entry),
            _ => return Ok(self.undropped(Plan::default(), self.whole)),
        };
        let value = path.iter().try_fold(self.reply, |holder, name| holder.get(name)).unwrap_or(&Value::Null);
        let mut weight = scale.weigh(value, place, Size::of_text(&path.join(".")));
        let around = self.whole - weight.whole;
        let end = self.expansion.and_then(|expansion| expansion.reweigh(scale, value, &mut weight));
        let least = around + weight.least;
        let (mut plans, _) = scale.share([(value, &weight)].into_iter(), self.limit - least);
        let plan = plans.pop().unwrap_or_default();
        Ok(self.undropped(Plan { keep: plan.keep.or(end), ..plan }.within(self.reply, path), least))
    }

    fn undropped(&self, plan: Plan, least: Size) -> Draft {
        Draft { plan, least, dropped: 0, is_short_of_bytes: least.bytes > self.limit.bytes }
    }

    /// Keeps as many proposals or capabilities as fit with their data cut to the least, and at least one.
    fn draft_list(&self, scale: &mut Scale, name: &str, items: &'a [Value]) -> Result<Draft> {
        let has_data = name == "proposals";
        let payloads: Vec<Payload<'_>> = (items.iter().enumerate())
            .map(|(index, item)| {
                let data = item.get("data").filter(|_| has_data).unwrap_or(&Value::Null);
                (data, scale.weigh(data, Place::Entry, Size::of_text(&format!("{name}.{index}.data"))))
            })
            .collect();
        let runs = if has_data { proposal_runs(scale, items) } else { capability_runs(scale, items) }?;
        let all = runs.last().copied().unwrap_or_default();

        let mut wholes = Size::default();
        let mut leasts = Size::default();
        let choices = (1..).zip(runs).zip(&payloads).map(|((count, run), (_, weight))| {
            wholes += weight.whole;
            leasts += weight.least;
            let line = match items.len() - count {
                0 => Size::default(),
                dropped => scale.line(Size::of_text(name), dropped, (all - run).tokens),
            };
            (count, self.whole - all + run - wholes + leasts + line)
        });
        let choices: Vec<_> = choices.collect();
        let best = choices.iter().copied().min_by_key(|&(count, least)| match least.faults(self.limit) {
            faults @ (false, false) => (faults, items.len() - count),
            faults @ (false, true) => (faults, least.tokens),
            faults => (faults, least.bytes),
        });
        let (count, least) = best.unwrap_or((0, self.whole));
        let is_short_of_bytes = least.bytes > self.limit.bytes
            || choices.iter().skip(count).any(|(_, longer)| longer.tokens <= self.limit.tokens);

        let kept = payloads.iter().take(count).map(|(data, weight)| (*data, weight));
        let (plans, _) = scale.share(kept, self.limit - least);
        let parts = plans.into_iter().zip(items).map(|(plan, item)| plan.within(item, &["data"])).collect();
        let plan = Plan { keep: Some(count).filter(|&count| count < items.len()), parts };
        Ok(Draft { plan: plan.within(self.reply, &[name]), least, dropped: items.len() - count, is_short_of_bytes })
    }
}

impl Expansion {
    /// Corrects the weight of the items or text. If pieces follow, it gives their length: the last place to cut them.
    fn reweigh(self, scale: &mut Scale, held: &Value, weight: &mut Weight) -> Option<usize> {
        if let Some(Amount { remaining, est }) = self.beyond {
            weight.whole += scale.line(weight.path, remaining as usize, est as usize);
        }
        let length = if let Some(items) = held.as_array() {
            weight.least = scale.least_with_an_item(items, weight);
            items.len()
        } else {
            let text = held.as_str().unwrap_or_default();
            weight.whole += self.beyond.map_or_else(Size::default, |_| QUOTES_AND_ELLIPSIS);
            weight.least = scale.least_of_text(text, weight.path, weight.whole);
            text.len()
        };
        self.beyond.map(|_| length)
    }
}

/// The size of the first proposal, of the first two, and so on, each with the heading that they would have.
fn proposal_runs(scale: &mut Scale, proposals: &[Value]) -> Result<Vec<Size>> {
    let mut heading = Heading::default();
    let mut unshared = Size::default();
    let mut runs = vec![];
    for (count, proposal) in (1..).zip(proposals) {
        heading.add(proposal)?;
        let tokens = scale.page.try_tokens(|page| page.proposal(proposal, &Heading::default()))?;
        unshared += Size { tokens, bytes: compact_len(proposal) + 1 };
        // A shared attribute leaves each proposal, and so does the indent or the dot before it.
        let shared = heading.shared().into_iter().flatten();
        let saved: usize = shared.map(|attribute| Size::of_text(attribute).tokens + 1).sum();
        let tokens = unshared.tokens - count * saved + scale.page.tokens(|page| page.heading(&heading));
        runs.push(Size { tokens, ..unshared });
    }
    Ok(runs)
}

fn capability_runs(scale: &mut Scale, capabilities: &[Value]) -> Result<Vec<Size>> {
    let mut run = Size::default();
    let runs = capabilities.iter().map(|capability| {
        let tokens = scale.page.try_tokens(|page| page.capability(capability))?;
        run += Size { tokens, bytes: compact_len(capability) + 1 };
        Ok(run)
    });
    runs.collect()
}

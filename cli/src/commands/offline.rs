//! Commands that need only their input: no home, no store and no network.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Report, Request, authorize, inspect, lens, proposal_hash};

use crate::exit::{Outcome, Status};
use crate::input;
use crate::output::Output;

#[derive(Args)]
pub(crate) struct Authorize {
    /// The request as JSON, or - for standard input
    file: PathBuf,
}

impl Authorize {
    pub(crate) fn run(self, output: Output) -> Outcome {
        let report = authorize(&Request::from_json(&input::text(&self.file)?)?)?.report();
        output.print(&report, describe(&report))?;
        Ok(report.decision.into())
    }
}

fn describe(report: &Report) -> String {
    let needs = report.need.iter().map(|caveat| format!("need: {caveat}"));
    let charges = report.charges.iter().map(|charge| {
        let cap = charge.max.map(|max| format!(" (at most {max})")).unwrap_or_default();
        format!("reserve: {} on {}{cap}", charge.amount, charge.counter)
    });
    needs.chain(charges).fold(report.to_string(), |text, line| text + "\n  " + &lens::printable(&line))
}

#[derive(Args)]
pub(crate) struct Lens {
    /// Any JSON, or - for standard input. A Parley reply frame is shown as a reply
    file: PathBuf,

    /// Cut lists and long strings to fit this many tokens
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroUsize>,
}

impl Lens {
    pub(crate) fn run(self, output: Output) -> Outcome {
        let value = json::parse_for_lens(&input::text(&self.file)?)?;
        let is_reply = value.get("parley") == Some(&1.into()) && value.get("kind").is_some();
        let mut reply = if is_reply { value } else { Object::new().with("kind", "ANSWER").with("data", value).into() };
        if let Some(budget) = self.budget {
            reply = fit(reply, budget.get())?;
        }
        let text = lens::display_reply(&reply)?;
        let tokens = lens::estimate(&text);
        if let Some(budget) = self.budget.filter(|budget| tokens > budget.get()) {
            eprintln!("parley: this takes {tokens} tokens; it cannot be cut to {budget}");
        }
        output.print(&Object::new().with("lens", &*text).with("tokens", tokens), &text)?;
        Ok(Status::Done)
    }
}

/// No service holds what is cut here, so the handles only number the cuts.
fn fit(reply: Value, budget: usize) -> Outcome<Value> {
    let mut count = 0;
    let mut next_handle = || {
        count += 1;
        format!("h_{count:012}")
    };
    Ok(lens::fit(reply, budget, &mut next_handle)?.reply)
}

#[derive(Args)]
pub(crate) struct Hash {
    /// The proposal as JSON, or - for standard input
    file: PathBuf,
}

impl Hash {
    pub(crate) fn run(self, output: Output) -> Outcome {
        let hash = proposal_hash(&json::parse(&input::text(&self.file)?)?)?;
        output.print(&Object::new().with("hash", &*hash), &hash)?;
        Ok(Status::Done)
    }
}

#[derive(Args)]
pub(crate) struct Inspect {
    /// The grant (pg1.…), or - for standard input
    token: String,
}

impl Inspect {
    pub(crate) fn run(self, output: Output) -> Outcome {
        let inspection = inspect(&input::token(&self.token)?)?;
        output.print(&inspection, &inspection)?;
        Ok(if inspection.verified { Status::Done } else { Status::Failed })
    }
}

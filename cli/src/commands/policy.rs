//! Reading, checking, comparing and trying policies. Nothing here signs or stores anything.

use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use clap::{Args, Subcommand};
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Action, Class, Money, Risk, lens::printable};
use parley_protocol_policy::{Options, PRESETS, Policy, parse_money, preset};

use super::audit::moment;
use super::hindsight;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::{input, params, runtime, terminal, worst};

/// The arguments of `try` that describe one action.
#[rustfmt::skip]
const ONE_ACTION: [&str; 13] = [
    "classes", "service", "capability", "cost", "risk", "resource", "contact", "category", "country", "arg", "at", "spent", "uses",
];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Say a policy in plain words
    Show {
        #[command(flatten)]
        source: Source,
        /// Print the file itself, to start your own from a preset
        #[arg(long, conflicts_with = "json")]
        toml: bool,
    },
    /// Point at what is wrong in a policy, and suggest the fix
    Check(Source),
    /// Say what becomes wider or narrower from one policy to another
    Diff {
        /// The policy in force: a file or a preset
        old: PathBuf,
        /// The policy that would replace it
        new: PathBuf,
    },
    /// Explain the decision that a policy gives on an action, or try it on the log
    Try(Box<Try>),
    /// Draft the narrowest policy that covers what the agent has done
    Suggest {
        /// Read the log from this time on: how long ago, or a UTC day
        #[arg(long, value_name = "WHEN", value_parser = moment, default_value = "30d")]
        since: i64,
    },
}

#[derive(Args)]
pub(crate) struct Source {
    /// A TOML file, - for standard input, or a preset: cautious, balanced, familiar, autonomous or coding
    policy: PathBuf,
}

#[derive(Args)]
pub(crate) struct Try {
    #[command(flatten)]
    source: Source,
    /// What the action does: read, or any of write, send, delete and purchase
    #[arg(required_unless_present = "log", value_name = "ACTION", value_delimiter = ',')]
    classes: Vec<Class>,
    /// In place of an action, say what it would have decided differently in the agent's log
    #[arg(long, conflicts_with_all = ONE_ACTION)]
    log: bool,
    /// Read the log from this time on: how long ago, or a UTC day
    #[arg(long, value_name = "WHEN", value_parser = moment, default_value = "30d", conflicts_with = "classes")]
    since: i64,
    /// The service's id
    #[arg(long, default_value = "any.example")]
    service: String,
    /// The capability's name
    #[arg(long, default_value = "any")]
    capability: String,
    /// The price, like 40USD
    #[arg(long, value_parser = parse_money)]
    cost: Option<Money>,
    /// low, medium or high
    #[arg(long, default_value = "low")]
    risk: Risk,
    /// A thing that it touches (repeatable)
    #[arg(long)]
    resource: Vec<String>,
    /// An address that it contacts (repeatable)
    #[arg(long)]
    contact: Vec<String>,
    /// The purchase's category
    #[arg(long)]
    category: Option<String>,
    /// The country's two-letter code
    #[arg(long)]
    country: Option<String>,
    /// A parameter; the value is JSON or plain text (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = params::pair)]
    arg: Vec<(String, Value)>,
    /// When: 8h from now, or "2027-03-31 18:00" in the policy's zone
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Money already spent from each budget
    #[arg(long, value_parser = parse_money, requires = "cost")]
    spent: Option<Money>,
    /// Uses already counted by each budget of uses
    #[arg(long, default_value_t = 0)]
    uses: u32,
}

impl Command {
    pub(crate) fn run(self, output: Output) -> Outcome {
        let now = UNIX_EPOCH.elapsed().map_err(io::Error::other)?.as_secs().cast_signed();
        match self {
            Self::Show { source, toml: true } => {
                let text = text(&source.policy)?;
                output.print(&text, text.lines().map(printable).collect::<Vec<_>>().join("\n"))?;
            }
            Self::Show { source, toml: false } => {
                let policy = load(&source.policy, Options::at(now))?;
                let data = Object::new().with("caveats", policy.caveats()?).with("expires", policy.expires());
                let worst = policy.worst_case()?;
                let data = data.with("words", policy.to_string()).with("worst_case", json::to_value(&worst)?);
                output.print(&data, format_args!("{policy}\n\n{}", terminal::lines(&worst::lines(&worst))))?;
            }
            Self::Check(source) => return check(&source.policy, now, output),
            Self::Diff { old, new } => {
                let diff = load(&old, Options::at(now))?.diff(&load(&new, Options::at(now))?);
                output.print(&diff, &diff)?;
            }
            Self::Try(command) if command.log => {
                let source = &command.source.policy;
                let text = text(source)?;
                compile(source, &text, Options::at(now))?;
                return runtime::run(hindsight::replay(text, command.since, output));
            }
            Self::Try(command) => return command.run(now, output),
            Self::Suggest { since } => return runtime::run(hindsight::suggest(since, output)),
        }
        Ok(Status::Done)
    }
}

/// Compiles the file, or the preset, that the user named.
pub(crate) fn load(source: &Path, options: Options<'_>) -> Outcome<Policy> {
    compile(source, &text(source)?, options)
}

fn compile(source: &Path, text: &str, options: Options<'_>) -> Outcome<Policy> {
    let in_source = |fault| Failure::bad_input(format_args!("{}, {fault}", source.display()));
    Policy::compile(text, options).map_err(in_source)
}

/// A preset wins over a file of the same name, which an agent could have left in the folder.
fn text(source: &Path) -> Outcome<String> {
    match source.to_str().and_then(preset) {
        Some(text) => Ok(text.into()),
        None if source != "-" && !source.exists() => {
            let names: Vec<_> = PRESETS.iter().map(|&(name, _)| name).collect();
            let source = source.display();
            let names = names.join(", ");
            Err(Failure::bad_input(format_args!("{source} is neither a file nor a preset ({names})")))
        }
        None => input::text(source),
    }
}

fn check(source: &Path, now: i64, output: Output) -> Outcome {
    let fault = Policy::compile(&text(source)?, Options::at(now)).err();
    let name = printable(&source.to_string_lossy()).into_owned();
    let words = fault.as_ref().map_or(format!("{name} is a valid policy"), |fault| {
        let line = fault.line;
        let column = fault.column;
        let caret = format!("{:>1$}", "^", column.min(fault.text.chars().count() + 1));
        format!("{name}:{line}:{column}: {}\n  {}\n  {caret}", fault.message, fault.text)
    });
    output.print(&Object::new().with("valid", fault.is_none()).with("fault", json::to_value(&fault)?), words)?;
    Ok(if fault.is_none() { Status::Done } else { Status::BadInput })
}

impl Try {
    fn run(self, now: i64, output: Output) -> Outcome {
        let policy = load(&self.source.policy, Options::at(now))?;
        let at = self.at.map(|time| policy.parse_time(&time).map_err(|error| error.at("--at"))).transpose()?;
        if self.spent.as_ref().zip(self.cost.as_ref()).is_some_and(|(spent, cost)| spent.currency != cost.currency) {
            return Err(Failure::bad_input("--spent must be in the currency of --cost"));
        }
        let mut action = if self.classes == [Class::Read] {
            Action::ask(self.service, self.capability)
        } else {
            Action::commit(self.service, self.capability, "trial", self.risk).classes(self.classes)
        };
        action.cost = self.cost;
        action.category = self.category;
        action.country = self.country;
        action.args = self.arg.into_iter().collect();
        let action = action.resources(self.resource).contacts(self.contact);
        let spent = self.spent.map_or(0, |spent| spent.amount);
        let trial = policy.try_action(action, at.unwrap_or(now), spent, self.uses.into())?;
        output.print(&trial, &trial)?;
        Ok(trial.decision.into())
    }
}

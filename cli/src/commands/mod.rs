//! The commands.

mod call;
mod offline;
mod policy;

use clap::Subcommand;

use crate::exit::Outcome;
use crate::output::Output;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Decide a request: ALLOW, DENY or REQUIRE_APPROVAL
    Authorize(offline::Authorize),
    /// Show JSON as Lens, the compact text that agents read
    Lens(offline::Lens),
    /// Print a proposal's hash
    Hash(offline::Hash),
    /// Show what a grant permits, and check its signatures
    Inspect(offline::Inspect),
    /// Show, check, compare or try a policy
    #[command(subcommand)]
    Policy(policy::Command),
    /// Answer each line `OP JSON` of standard input with a line of JSON
    Call,
}

impl Command {
    pub(crate) fn run(self, output: Output) -> Outcome {
        match self {
            Self::Authorize(command) => command.run(output),
            Self::Lens(command) => command.run(output),
            Self::Hash(command) => command.run(output),
            Self::Inspect(command) => command.run(output),
            Self::Policy(command) => command.run(output),
            Self::Call => call::run(),
        }
    }
}

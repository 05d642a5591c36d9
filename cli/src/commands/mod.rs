//! The commands.

mod approve;
mod call;
mod completions;
mod demo;
mod doctor;
mod doubts;
mod examples;
mod grant;
mod init;
mod install;
mod mcp;
mod offline;
mod policy;
mod request;
mod services;

use clap::Subcommand;

use crate::exit::Outcome;
use crate::output::Output;
use crate::runtime;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// See the whole story at work, with no set-up and nothing saved
    Demo,
    /// Make your key and your agent's, and give the agent a starter grant
    Init(init::Init),
    /// Show the keys, and what the agent may do
    Whoami,
    /// Say what an agent may do
    Grant(grant::Grant),
    /// Hand part of the agent's authority to a sub-agent
    Delegate(grant::Delegate),
    /// Give the agent a grant or an approval that was signed elsewhere
    GrantImport(grant::Import),
    /// List what waits for you, or answer one request
    Approve(approve::Approve),
    /// Add a service to those that `parley mcp` offers
    Add(services::Add),
    /// Forget a service, and the address to which its id is pinned
    Remove(services::Remove),
    /// List the services that have been added or met
    Services,
    #[command(flatten)]
    Request(request::Command),
    /// Serve an example calendar and shop
    Examples(examples::Examples),
    /// Offer services to an MCP client, on standard input and output
    Mcp(mcp::Mcp),
    /// Add `parley mcp` to Claude Code, Claude Desktop or Cursor
    Install(install::Install),
    /// Take it out again
    Uninstall(install::Install),
    /// List the commits whose outcome is unknown, or settle one
    Doubts(doubts::Doubts),
    /// Check the keys, the grant, the store and the added services
    Doctor,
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
    /// Print a completion script for a shell
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, output: Output) -> Outcome {
        match self {
            Self::Demo => runtime::run(demo::run(output)),
            Self::Init(command) => runtime::run(command.run(output)),
            Self::Whoami => runtime::run(init::whoami(output)),
            Self::Grant(command) => runtime::run(command.run(output)),
            Self::Delegate(command) => runtime::run(command.run(output)),
            Self::GrantImport(command) => runtime::run(command.run(output)),
            Self::Approve(command) => runtime::run(command.run(output)),
            Self::Add(command) => runtime::run(command.run(output)),
            Self::Remove(command) => runtime::run(command.run(output)),
            Self::Services => runtime::run(services::list(output)),
            Self::Request(command) => runtime::run(command.run(output)),
            Self::Examples(command) => runtime::serve(command.run(output)),
            Self::Mcp(command) => runtime::run(command.run()),
            Self::Install(command) => command.install(output),
            Self::Uninstall(command) => command.uninstall(output),
            Self::Doubts(command) => runtime::run(command.run(output)),
            Self::Doctor => runtime::run(doctor::run(output)),
            Self::Authorize(command) => command.run(output),
            Self::Lens(command) => command.run(output),
            Self::Hash(command) => command.run(output),
            Self::Inspect(command) => command.run(output),
            Self::Policy(command) => command.run(output),
            Self::Call => call::run(),
            Self::Completions(command) => command.run(output),
        }
    }
}

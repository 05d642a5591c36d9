//! The commands.

mod agents;
mod approve;
mod audit;
mod authority;
mod call;
mod completions;
mod console;
mod controls;
mod demo;
mod doctor;
mod doubts;
mod examples;
mod gate;
mod grant;
mod hindsight;
mod init;
mod install;
mod mcp;
mod notify;
mod offline;
mod openapi;
mod pair;
mod policy;
mod protect;
mod request;
mod rotate;
mod services;
pub(crate) mod status;
mod verify;
mod why;

use clap::Subcommand;

use crate::exit::Outcome;
use crate::output::Output;
use crate::runtime;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Watch an agent work within limits; it needs no set-up and saves nothing
    Demo,
    /// Put a coding agent's shell, files, web and MCP tools under your limits
    Protect(protect::Protect),
    /// Take Parley's hooks and gates out of those clients again
    Unprotect(protect::Which),
    /// Judge one call for a client; `parley protect` sets this up
    Hook(crate::hook::Hook),
    /// Make your key and your agent's, and give the agent a starter grant
    Init(init::Init),
    /// Show the keys, and what the agent may do
    Whoami,
    /// Say what an agent may do, or change one of its limits
    Grant(grant::Grant),
    /// Hand part of the agent's grant to a sub-agent
    Delegate(grant::Delegate),
    /// Give the agent a grant or an approval that was signed elsewhere
    GrantImport(grant::Import),
    /// List what waits for you, or answer one request
    Approve(approve::Approve),
    /// Show your agents, their states and what is left of each budget
    Status(status::Show),
    #[command(flatten)]
    Control(controls::Command),
    /// Make another agent in this home, name one, or replace one
    #[command(subcommand)]
    Agent(agents::Command),
    /// Replace your own key
    RotateKey(rotate::RotateKey),
    /// List, export or verify the log of decisions and controls
    Audit(audit::Audit),
    /// Ask an authority about an agent, and check its signed answer
    Verify(verify::Verify),
    /// Serve an authority to other machines, or link this home to one
    Authority(authority::Authority),
    /// Serve the page on which you approve, watch and stop your agents
    Console(console::Console),
    /// Let a browser or a phone use the console; list and remove those that can
    Pair(pair::Pair),
    /// Be told when something needs you, by ntfy or a webhook
    #[command(subcommand)]
    Notify(notify::Command),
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
    /// Serve a REST API, from its OpenAPI document
    #[command(name = "openapi")]
    OpenApi(openapi::OpenApi),
    /// Offer services to an MCP client, on standard input and output
    Mcp(mcp::Mcp),
    /// Put the agent's policy in front of an MCP server
    #[command(subcommand)]
    Gate(gate::Command),
    /// Add `parley mcp` to an MCP client, such as Claude, Codex, Cursor, Gemini or VS Code
    Install(install::Install),
    /// Remove `parley mcp` from those clients
    Uninstall(install::Install),
    /// List the commits whose outcome is unknown, or settle one
    Doubts(doubts::Doubts),
    /// Check the keys, the grant, the store, the clients and the added services
    Doctor,
    /// Decide a request: ALLOW, DENY or REQUIRE_APPROVAL
    Authorize(offline::Authorize),
    /// Show JSON as Lens, the compact text that agents read
    Lens(offline::Lens),
    /// Print a proposal's hash
    Hash(offline::Hash),
    /// Show what a grant permits, and check its signatures
    Inspect(offline::Inspect),
    /// Show, check, compare or try a policy, or draft one from the log
    #[command(subcommand)]
    Policy(policy::Command),
    /// Say why an action was refused, and the smallest edit that would allow it
    Why(why::Why),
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
            Self::Protect(command) => runtime::run(command.run(output)),
            Self::Unprotect(command) => command.unprotect(output),
            Self::Hook(command) => command.run(),
            Self::Whoami => runtime::run(init::whoami(output)),
            Self::Grant(command) => runtime::run(command.run(output)),
            Self::Delegate(command) => runtime::run(command.run(output)),
            Self::GrantImport(command) => runtime::run(command.run(output)),
            Self::Approve(command) => runtime::run(command.run(output)),
            Self::Status(command) => runtime::run(command.run(output)),
            Self::Control(command) => runtime::run(command.run(output)),
            Self::Agent(command) => runtime::run(command.run(output)),
            Self::RotateKey(command) => runtime::run(command.run(output)),
            Self::Audit(command) => runtime::run(command.run(output)),
            Self::Verify(command) => runtime::run(command.run(output)),
            Self::Authority(command) => command.run(output),
            Self::Console(command) => runtime::serve(command.run(output)),
            Self::Pair(command) => runtime::run(command.run(output)),
            Self::Notify(command) => command.run(output),
            Self::Add(command) => runtime::run(command.run(output)),
            Self::Remove(command) => runtime::run(command.run(output)),
            Self::Services => runtime::run(services::list(output)),
            Self::Request(command) => runtime::run(command.run(output)),
            Self::Examples(command) => runtime::serve(command.run(output)),
            Self::OpenApi(command) => runtime::serve(command.run(output)),
            Self::Mcp(command) => runtime::run(command.run()),
            Self::Gate(command) => runtime::run(command.run(output)),
            Self::Install(command) => command.install(output),
            Self::Uninstall(command) => command.uninstall(output),
            Self::Doubts(command) => runtime::run(command.run(output)),
            Self::Doctor => runtime::run(doctor::run(output)),
            Self::Authorize(command) => command.run(output),
            Self::Lens(command) => command.run(output),
            Self::Hash(command) => command.run(output),
            Self::Inspect(command) => command.run(output),
            Self::Policy(command) => command.run(output),
            Self::Why(command) => runtime::run(command.run(output)),
            Self::Call => call::run(),
            Self::Completions(command) => command.run(output),
        }
    }
}

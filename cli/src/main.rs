//! The `parley` program: arguments and printing. The rules are in the libraries.

mod api;
mod clients;
mod commands;
mod deputy;
mod exit;
mod grants;
mod help;
mod history;
mod home;
mod hook;
mod input;
mod issue;
mod key_file;
mod names;
mod output;
mod params;
mod paths;
mod principal;
mod reach;
mod records;
mod runtime;
mod server;
mod services;
mod stops;
mod terminal;
mod worst;

use std::process::ExitCode;

use clap::{CommandFactory as _, Parser};

use commands::Command;
use output::Output;

/// Let an AI agent act for you, within limits that you set.
#[derive(Parser)]
#[command(name = "parley", version, after_help = exit::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,

    /// Act as, or on, this agent of the home, which `parley agent new` made [default: $PARLEY_AGENT, or the first]
    #[arg(id = "own_agent", long = "agent", value_name = "NAME", global = true)]
    agent: Option<String>,
}

fn main() -> ExitCode {
    let Arguments { command, json, agent } = paths::parse(help::grouped(Arguments::command()));
    if let Some(name) = agent {
        home::AGENT.get_or_init(|| name);
    }
    command.run(Output { json }).unwrap_or_else(exit::Failure::report).into()
}

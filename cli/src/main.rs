//! The `parley` program: arguments and printing. The rules are in the libraries.

mod commands;
mod exit;
mod grants;
mod home;
mod input;
mod key_file;
mod mcp_config;
mod office;
mod output;
mod params;
mod paths;
mod principal;
mod runtime;
mod server;
mod services;
mod stops;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use output::Output;

/// Give an AI agent real authority and stay in charge.
#[derive(Parser)]
#[command(name = "parley", version, after_help = exit::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

fn main() -> ExitCode {
    let Arguments { command, json } = paths::parse();
    command.run(Output { json }).unwrap_or_else(exit::Failure::report).into()
}

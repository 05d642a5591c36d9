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

use std::env;
use std::process::ExitCode;

use clap::{Args as _, CommandFactory as _, FromArgMatches as _, Parser};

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

impl Arguments {
    /// A hook runs before each of an agent's calls, so it is spared the building of every other command's parser.
    fn of_hook() -> Option<Self> {
        env::args_os().nth(1).filter(|command| command == "hook")?;
        let agent = clap::Arg::new("agent").long("agent");
        let parser = hook::Hook::augment_args(clap::Command::new("hook").arg(agent));
        let given = parser.try_get_matches_from(env::args_os().skip(1)).ok()?;
        let command = Command::Hook(hook::Hook::from_arg_matches(&given).ok()?);
        Some(Self { command, json: false, agent: given.get_one("agent").cloned() })
    }
}

fn main() -> ExitCode {
    let whole = || paths::parse(help::grouped(Arguments::command()));
    let Arguments { command, json, agent } = Arguments::of_hook().unwrap_or_else(whole);
    if let Some(name) = agent {
        home::AGENT.get_or_init(|| name);
    }
    command.run(Output { json }).unwrap_or_else(exit::Failure::report).into()
}

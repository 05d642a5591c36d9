//! A client starts the program with no shell, so every argument that is a path is read by the rule for such paths.

use std::any::TypeId;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser as _};
use clap::{Command, FromArgMatches};
use parley_protocol_host::System;
use parley_protocol_machines::home;

/// The program's arguments.
pub(crate) fn parse<T: FromArgMatches>(program: Command) -> T {
    T::from_arg_matches(&reading_paths(program).get_matches()).unwrap_or_else(|error| error.exit())
}

fn reading_paths(command: Command) -> Command {
    let path = PathBufValueParser::new().try_map(|given| {
        // Some arguments take a file or a URL.
        if given.to_string_lossy().contains("://") { Ok(given) } else { home::path(given.as_os_str(), &System) }
    });
    command.mut_subcommands(reading_paths).mut_args(|argument| {
        let is_path = argument.get_value_parser().type_id() == TypeId::of::<PathBuf>();
        if is_path { argument.value_parser(path.clone()) } else { argument }
    })
}

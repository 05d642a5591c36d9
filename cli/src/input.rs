//! Reading what the user names: a file, standard input or a variable.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use parley_protocol::openapi::Tools;
use parley_protocol_core::json::MAX_BYTES;
use parley_protocol_machines::wallet;

use crate::exit::{Failure, Outcome};

/// The text of the file at `path`, or of standard input if that is `-`.
pub(crate) fn text(path: &Path) -> Outcome<String> {
    let is_stdin = path == "-";
    let name = if is_stdin { Path::new("standard input") } else { path }.display();
    let bytes = if is_stdin { bounded(io::stdin()) } else { File::open(path).and_then(bounded) };
    let bytes = bytes.map_err(|error| Failure::bad_input(format_args!("cannot read {name}: {error}")))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        // UTF-16 with no byte order mark can pass as UTF-8, full of NULs.
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Failure::bad_input(format_args!("{name} is not UTF-8 text; save it as UTF-8"))),
    }
}

/// A token as it was pasted, or from standard input if the argument is `-`.
pub(crate) fn token(argument: &str) -> Outcome<String> {
    match &mut tokens(&[argument.into()])?[..] {
        [] => Ok(String::new()),
        [only] => Ok(std::mem::take(only)),
        _ => Err(Failure::bad_input("there are several tokens here; give one")),
    }
}

/// The same for any number. A shell makes several arguments of one token that was wrapped.
pub(crate) fn tokens(arguments: &[String]) -> Outcome<Vec<String>> {
    let read = |argument: &String| if argument == "-" { text(Path::new("-")) } else { Ok(argument.clone()) };
    Ok(wallet::pasted(&arguments.iter().map(read).collect::<Outcome<Vec<_>>>()?.join(" ")))
}

/// The tools file at `path`.
pub(crate) fn tools(path: &Path) -> Outcome<Tools> {
    Tools::parse(&text(path)?).map_err(|error| Failure::bad_input(format_args!("{}: {error}", path.display())))
}

/// The header that carries the token in an environment variable.
pub(crate) fn bearer(variable: &str) -> Outcome<(String, String)> {
    match std::env::var(variable).as_deref().map(str::trim) {
        Ok(token) if !token.is_empty() => Ok(("Authorization".into(), format!("Bearer {token}"))),
        // It may be the token itself, given by mistake, so it is not repeated.
        _ => Err(Failure::bad_input(
            "--bearer-env takes the name of an exported variable, and that one is unset or empty",
        )),
    }
}

fn bounded(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(io::Error::other(format!("it is longer than {MAX_BYTES} bytes")));
    }
    Ok(bytes)
}

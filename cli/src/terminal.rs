//! Talking to the person. Questions use the terminal itself, so that a pipe can neither answer nor hide them.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Write as _};

use parley_protocol_core::lens::printable;
use zeroize::Zeroizing;

use crate::exit::{Failure, Outcome};

const KEYBOARD: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };
const SCREEN: &str = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };

/// Writes lines to standard error. They must be safe for a terminal already.
pub(crate) fn note(text: impl Display) {
    // With standard error gone, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Writes any text to standard error, as one line.
pub(crate) fn warn(message: impl Display) {
    note(format_args!("parley: {}", printable(&message.to_string())));
}

/// Shows `details`, which must be safe for a terminal already, and asks. With `--yes` it only shows them.
pub(crate) fn confirm(details: &str, question: &str, yes: bool) -> Outcome<bool> {
    if yes {
        note(details);
        return Ok(true);
    }
    let ask = || {
        write!(File::options().write(true).open(SCREEN)?, "{details}\n\n{} [y/N] ", printable(question))?;
        BufReader::new(File::open(KEYBOARD)?).lines().next().unwrap_or(Ok(String::new()))
    };
    let answer =
        ask().map_err(|_| Failure::bad_input("there is no terminal to confirm on; a script can pass --yes"))?;
    Ok(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
}

/// Reads a line with the echo off.
pub(crate) fn passphrase(prompt: &str) -> io::Result<Zeroizing<String>> {
    rpassword::prompt_password(prompt).map(Zeroizing::new)
}

/// Any texts as one line each, safe to print.
pub(crate) fn lines(texts: &[String]) -> String {
    texts.iter().map(|text| printable(text)).collect::<Vec<_>>().join("\n")
}

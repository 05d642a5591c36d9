//! How the program ends.

use std::fmt::Display;
use std::io::{self, Write as _};
use std::process::ExitCode;

use parley_protocol_core::{Verdict, lens::printable};

pub(crate) const HELP: &str =
    "Exit status: 0 done or allowed, 1 denied or failed, 2 bad usage or input, 3 approval needed.";

#[derive(Clone, Copy)]
pub(crate) enum Status {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    ApprovalNeeded = 3,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allow => Self::Done,
            Verdict::Deny => Self::Failed,
            Verdict::RequireApproval => Self::ApprovalNeeded,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

pub(crate) type Outcome<T = Status> = Result<T, Failure>;

/// Why a command could not give a result.
pub(crate) struct Failure {
    status: Status,
    message: String,
}

impl Failure {
    pub(crate) fn bad_input(message: impl Display) -> Self {
        Self { status: Status::BadInput, message: format!("bad_request: {message}") }
    }

    pub(crate) fn report(self) -> Status {
        // With standard error gone too, the status is all that is left to say.
        let _ = writeln!(io::stderr(), "parley: {}", printable(&self.message));
        self.status
    }
}

impl From<parley_protocol_core::Error> for Failure {
    fn from(error: parley_protocol_core::Error) -> Self {
        Self::bad_input(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self { status: Status::Failed, message: error.to_string() }
    }
}

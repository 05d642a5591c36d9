//! How the program ends.

use std::fmt::{self, Display};
use std::io;
use std::process::ExitCode;

use parley_protocol_core::Verdict;
use parley_protocol_machines::{ErrorCode, Fault};

use crate::terminal;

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

impl From<ErrorCode> for Status {
    fn from(code: ErrorCode) -> Self {
        match code {
            ErrorCode::ConsentRequired => Self::ApprovalNeeded,
            ErrorCode::BadFrame | ErrorCode::UnknownCapability | ErrorCode::InvalidParams => Self::BadInput,
            _ => Self::Failed,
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

    pub(crate) fn failed(message: impl Display) -> Self {
        Self { status: Status::Failed, message: message.to_string() }
    }

    pub(crate) fn report(self) -> Status {
        terminal::warn(&self.message);
        self.status
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<parley_protocol_core::Error> for Failure {
    fn from(error: parley_protocol_core::Error) -> Self {
        Self::bad_input(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::failed(error)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self { status: fault.code.into(), message: format!("{fault:#}") }
    }
}

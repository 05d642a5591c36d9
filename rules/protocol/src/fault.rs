//! The body of an `ERROR` reply.

use std::collections::BTreeSet;
use std::fmt;

use parley_protocol_core::json::Value;
use parley_protocol_core::lens::printable;
use parley_protocol_core::{Code, PublicKey, Report};
use serde::{Deserialize, Serialize};

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request is not a Parley frame.
    BadFrame,
    /// The service has no such capability.
    UnknownCapability,
    /// The parameters are wrong.
    InvalidParams,
    /// The agent has shown no valid grant.
    Unauthorized,
    /// The grant rules it out.
    Forbidden,
    /// The person can approve it.
    ConsentRequired,
    /// There is no such thing.
    NotFound,
    /// It is too late.
    Expired,
    /// It does not match the present state.
    Conflict,
    /// Too much was asked; try later.
    Limit,
    /// Something that it depends on is down, or its outcome is in doubt.
    Unavailable,
    /// The service has a fault of its own.
    Internal,
}

impl ErrorCode {
    /// Its word on the wire.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::BadFrame => "bad_frame",
            Self::UnknownCapability => "unknown_capability",
            Self::InvalidParams => "invalid_params",
            Self::Unauthorized => "unauthorized",
            Self::Forbidden => "forbidden",
            Self::ConsentRequired => "consent_required",
            Self::NotFound => "not_found",
            Self::Expired => "expired",
            Self::Conflict => "conflict",
            Self::Limit => "limit",
            Self::Unavailable => "unavailable",
            Self::Internal => "internal",
        }
    }

    /// A fault of this kind.
    pub fn because(self, message: impl fmt::Display) -> Fault {
        let message = message.to_string();
        Fault { code: self, message, fix: Vec::new(), need: Vec::new(), consent: None, retry: None }
    }
}

/// Why a request was not carried out, and what to do about it.
///
/// ```
/// use parley_protocol_machines::{ErrorCode, Fix};
///
/// let fault = ErrorCode::NotFound.because("there is no meeting m9").fix(Fix::new("ask for calendar.agenda"));
/// assert_eq!(fault.to_string(), "not_found: there is no meeting m9");
/// assert_eq!(format!("{fault:#}"), "not_found: there is no meeting m9; ask for calendar.agenda");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// Its kind.
    pub code: ErrorCode,
    /// What went wrong.
    pub message: String,
    /// What would make it work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fix: Vec<Fix>,
    /// The caveats in the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub need: Vec<Value>,
    /// What the person would have to approve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consent: Option<Box<Consent>>,
    /// Seconds to wait before trying again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<u32>,
}

impl Fault {
    /// Adds a way to put it right.
    #[must_use]
    pub fn fix(mut self, fix: Fix) -> Self {
        self.fix.push(fix);
        self
    }

    /// Says how long to wait before trying again.
    #[must_use]
    pub fn retry_in(self, seconds: u32) -> Self {
        Self { retry: Some(seconds), ..self }
    }
}

/// `{:#}` adds the fixes.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code.as_str(), printable(&self.message))?;
        let fixes = if f.alternate() { &*self.fix } else { &[] };
        fixes.iter().try_for_each(|fix| write!(f, "; {}", printable(&fix.say)))
    }
}

impl std::error::Error for Fault {}

impl From<parley_protocol_core::Error> for Fault {
    fn from(error: parley_protocol_core::Error) -> Self {
        ErrorCode::InvalidParams.because(error)
    }
}

impl From<&Report> for Fault {
    /// The reply to a request that the report does not allow.
    fn from(report: &Report) -> Self {
        match report.code {
            Some(Code::Unauthorized) => ErrorCode::Unauthorized.because(&report.message),
            Some(Code::ConsentRequired) => ErrorCode::ConsentRequired.because(&report.message),
            _ => Self { need: report.need.clone(), ..ErrorCode::Forbidden.because(&report.message) },
        }
    }
}

/// One way to put a request right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fix {
    /// What to do, in words.
    pub say: String,
    /// A merge patch (RFC 7396) on the request's parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Value>,
    /// The capability to name instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability: Option<String>,
}

impl Fix {
    /// A fix in words alone.
    pub fn new(say: impl fmt::Display) -> Self {
        Self { say: say.to_string(), params: None, capability: None }
    }

    /// Adds the merge patch that makes the request succeed.
    #[must_use]
    pub fn params(self, patch: impl Into<Value>) -> Self {
        Self { params: Some(patch.into()), ..self }
    }
}

/// What a `consent_required` reply says the person would have to approve. A plain v1 service leaves out the last three.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Consent {
    /// The proposal's id.
    pub proposal: String,
    /// Its hash.
    pub hash: String,
    /// The service that would act.
    pub service: String,
    /// The proposal's capability.
    pub capability: String,
    /// Who can approve.
    pub principal: PublicKey,
    /// The proposal's summary.
    pub summary: String,
    /// When the proposal expires or, once it is in an inbox, the request.
    pub expires: i64,
    /// The agent that asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<PublicKey>,
    /// The id of its grant's last block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<String>,
    /// The soft failures to lift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waives: Option<BTreeSet<String>>,
    /// The digest that a new proposal for the same call shares, so that the answer counts for that too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

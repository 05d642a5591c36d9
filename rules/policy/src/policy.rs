//! A policy, compiled at one time.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use parley_protocol_core::json::Object;
use parley_protocol_core::lens::printable;
use parley_protocol_core::terms::{self, WorstCase};
use parley_protocol_core::{Caveat, Class, Grant, PublicKey, Result, SecretKey};

use crate::duration::DAY;
use crate::fault::{Fault, Problem};
use crate::limit::{Limit, Test};
use crate::read::Tree;
use crate::rules::Permission;
use crate::text::list;
use crate::{MAX_POLICY_BYTES, Source, check_delegation, read, write};

/// How long a grant lasts unless it says otherwise, in seconds.
pub const GRANT_SECONDS: i64 = 30 * DAY;

/// The presets' names and files: from the narrowest, and then the one for coding agents.
pub const PRESETS: &[(&str, &str)] = &[
    ("cautious", include_str!("../presets/cautious.toml")),
    ("balanced", include_str!("../presets/balanced.toml")),
    ("familiar", include_str!("../presets/familiar.toml")),
    ("autonomous", include_str!("../presets/autonomous.toml")),
    ("coding", include_str!("../presets/coding.toml")),
];

/// The file of the preset with this name, in any case.
pub fn preset(name: &str) -> Option<&'static str> {
    PRESETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, text)| text)
}

/// When, and for whom, a policy is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub(crate) now: i64,
    pub(crate) expires: Option<i64>,
    pub(crate) delegation: Option<(&'a Grant, PublicKey)>,
}

impl<'a> Options<'a> {
    /// For a grant that a person issues at `now`, in unix seconds.
    pub const fn at(now: i64) -> Self {
        Self { now, expires: None, delegation: None }
    }

    /// Expire at this time, whatever the file says.
    #[must_use]
    pub const fn expires(self, unix_seconds: i64) -> Self {
        Self { expires: Some(unix_seconds), ..self }
    }

    /// For a delegation of `parent` to `holder`. The policy gets meters of its own and, unless it says otherwise, its
    /// parent's expiry. It is refused if it [appears to widen](check_delegation) its parent.
    #[must_use]
    pub const fn delegating(self, parent: &'a Grant, holder: PublicKey) -> Self {
        Self { delegation: Some((parent, holder)), ..self }
    }
}

/// What a person lets an agent do. It displays in plain words, safe to print.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) limits: Vec<Limit>,
    pub(crate) permissions: Vec<Permission>,
    pub(crate) now: Timestamp,
    pub(crate) zone: TimeZone,
    pub(crate) expires: Option<i64>,
}

impl Policy {
    /// Reads a policy's TOML. If this succeeds, its caveats fit in a grant.
    pub fn compile(text: &str, options: Options<'_>) -> Result<Self, Fault> {
        Self::of_text(text, None, options)
    }

    /// The same for TOML, a preset's name or data, with its values.
    pub fn from_source(Source { policy, values }: &Source, options: Options<'_>) -> Result<Self, Fault> {
        // No preset's name is valid TOML, so one field can hold either.
        if let Some(text) = policy.as_str() {
            return Self::of_text(preset(text).unwrap_or(text), values.as_ref(), options);
        }
        check_length(policy.to_compact().len())
            .and_then(|()| Self::checked(Tree::of_data(policy), values.as_ref(), options))
            .map_err(|problem| problem.locate_in(&Tree::of_data(policy)))
    }

    fn of_text(text: &str, values: Option<&Object>, options: Options<'_>) -> Result<Self, Fault> {
        let text = text.trim_start_matches('\u{feff}');
        check_length(text.len())
            .and_then(|()| Self::checked(Tree::of_toml(text)?, values, options))
            .map_err(|problem| problem.locate(text))
    }

    fn checked(document: Tree, values: Option<&Object>, options: Options<'_>) -> Result<Self, Problem> {
        if options.expires.is_some_and(|expires| expires <= options.now) {
            return Err(Problem::new(0, "the expiry that was given has passed"));
        }
        let policy = read::policy(document, values, options)?;
        let too_large =
            |error| Problem::new(0, format_args!("the policy does not fit in a grant ({error}); shorten it"));
        let caveats = policy.caveats().map_err(too_large)?;
        policy.trial_grant().map_err(too_large)?;
        if let Some((parent, _)) = options.delegation {
            check_delegation(parent, &caveats).map_err(|error| Problem::new(0, error))?;
        }
        Ok(policy)
    }

    /// The caveats of the one grant, or delegation, that enforces it.
    pub fn caveats(&self) -> Result<Vec<Caveat>> {
        write::caveats(&self.limits, &self.permissions)
    }

    /// When that grant expires, in unix seconds.
    pub fn expires(&self) -> Option<i64> {
        self.expires
    }

    /// Reads a time as this policy would: `8h` from now, or `2027-03-31 18:00` in its zone.
    #[doc(hidden)]
    pub fn parse_time(&self, text: &str) -> Result<i64> {
        read::time::moment(text.trim(), self.now, &self.zone)
    }

    /// The most that its grant could cost.
    #[doc(hidden)]
    pub fn worst_case(&self) -> Result<WorstCase> {
        Ok(terms::worst_case(&self.trial_grant()?, &[], self.now.as_second()))
    }

    pub(crate) fn all_limits(&self) -> impl Iterator<Item = &Limit> {
        self.limits.iter().chain(self.permissions.iter().flat_map(|permission| &permission.limits))
    }

    /// A grant from a throwaway key to itself, so that the core can be asked about the policy.
    pub(crate) fn trial_grant(&self) -> Result<Grant> {
        let key = SecretKey::from_seed([0; 32]);
        // As long as any real nonce.
        Grant::issue(&key, key.public_key(), self.caveats()?, self.now.as_second(), &"0".repeat(64))
    }

    fn lines(&self) -> Vec<String> {
        let bullet = |limit: &Limit| format!("  - {limit}");
        let mut lines = Vec::new();
        for permission in &self.permissions {
            lines.push(format!("{}: {}", permission.scope(), permission.mode()));
            let limits =
                permission.limits.iter().filter(|limit| !matches!(limit.test, Test::AlwaysAsk | Test::Blocked));
            lines.extend(limits.map(bullet));
        }
        lines.extend(["anything else: denied", "", "In every case:"].map(String::from));
        lines.extend(self.expires.is_none().then(|| "  - with no expiry".into()));
        lines.extend(self.limits.iter().map(bullet));
        lines
    }
}

fn check_length(bytes: usize) -> Result<(), Problem> {
    if bytes > MAX_POLICY_BYTES {
        return Err(Problem::new(0, format_args!("the policy is longer than {MAX_POLICY_BYTES} bytes")));
    }
    Ok(())
}

impl Permission {
    fn scope(&self) -> String {
        let classes = list(&self.classes, "and");
        let with = self.capabilities.as_ref().map(|names| format!(" with {}", list(names, "or"))).unwrap_or_default();
        let at = self.services.as_ref().map(|ids| format!(" at {}", list(ids, "or"))).unwrap_or_default();
        let name = if self.name == classes { String::new() } else { format!(" (\"{}\")", self.name) };
        format!("{classes}{with}{at}{name}")
    }

    fn mode(&self) -> &'static str {
        match self.limits.first().map(|limit| &limit.test) {
            None => "automatic",
            Some(Test::Blocked) => "denied",
            Some(Test::AlwaysAsk) if self.classes.contains(&Class::Read) => "reads automatic, the rest ask every time",
            Some(Test::AlwaysAsk) => "ask every time",
            Some(_) => "automatic within these limits",
        }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines().iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n"))
    }
}

//! What a guard's own agent is about to do.

use std::collections::BTreeMap;

use parley_protocol_core::json::Value;
use parley_protocol_core::{Action, Error};
use serde::{Deserialize, Deserializer};

use super::Disk;
use crate::ids::{digest, in_key_order};
use crate::ledger::MILLIONTHS;
use crate::limits::{MAX_FRAME_BYTES, is_too_deep};
use crate::plan::Terms;
use crate::proposal::{call_in_words, unsearched, with_args};
use crate::service::no_params;
use crate::store::encode;
use crate::{Effect, ErrorCode, Fault, Io, Plan, Proposal};

/// How long a deed's proposal lasts, in seconds, unless its plan says. An approval also counts for the next.
const PROPOSAL_SECONDS: u32 = 3600;
const MAX_LABELS: usize = 16;
/// The longest name or text of a label, and the longest idempotency key, in bytes.
const MAX_NAME_BYTES: usize = 255;

/// Something that the guard's own agent is about to do.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Deed {
    /// What grants call the place where it is done.
    pub service: String,
    /// What grants call it.
    pub capability: String,
    /// Its exact arguments. An approval covers these and no others.
    #[serde(default = "no_params")]
    pub params: Value,
    /// What it does. Without a plan it is a read.
    pub plan: Option<Plan>,
    /// The things that a read reads.
    pub resources: Option<Vec<String>>,
    /// How many seconds to wait for the person, if it needs approval.
    #[serde(default)]
    pub wait: u32,
    /// The application's own words for the log, such as a ticket's number. No limit judges them.
    #[serde(default, deserialize_with = "or_none")]
    pub labels: BTreeMap<String, String>,
    /// Deeds of one agent that share this run once.
    #[doc(hidden)]
    pub idempotency_key: Option<String>,
    /// That nobody chose that key: it was made from a framework's name for the call.
    #[serde(skip)]
    pub(crate) is_key_derived: bool,
    /// Some files in a read's trees that the grant excepts, for the person to be told of.
    #[serde(skip)]
    pub(super) excepted: Vec<String>,
    /// Those of a read's `resources` whose contents it reads, if they are folders.
    #[doc(hidden)]
    #[serde(default)]
    pub trees: Vec<String>,
    /// The disk on which its paths lie, if the host can look at it.
    #[doc(hidden)]
    pub disk: Option<Disk>,
    #[serde(skip)]
    pub(super) fraction: Option<u32>,
    #[serde(skip)]
    pub(super) collectable_for: Option<u32>,
}

impl Deed {
    /// A read.
    pub fn read(service: impl Into<String>, capability: impl Into<String>) -> Self {
        Self {
            service: service.into(),
            capability: capability.into(),
            params: no_params(),
            plan: None,
            resources: None,
            wait: 0,
            labels: BTreeMap::new(),
            idempotency_key: None,
            is_key_derived: false,
            excepted: Vec::new(),
            trees: Vec::new(),
            disk: None,
            fraction: None,
            collectable_for: None,
        }
    }

    /// An action that does what `plan` declares.
    pub fn act(service: impl Into<String>, capability: impl Into<String>, plan: Plan) -> Self {
        Self { plan: Some(plan), ..Self::read(service, capability) }
    }

    /// Sets the arguments.
    #[must_use]
    pub fn params(self, params: impl Into<Value>) -> Self {
        Self { params: params.into(), ..self }
    }

    /// Names the things that a read reads, for a `res` caveat to judge.
    #[must_use]
    pub fn resources(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { resources: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets how many seconds to wait for the person.
    #[must_use]
    pub fn wait(self, seconds: u32) -> Self {
        Self { wait: seconds, ..self }
    }

    /// Adds a label for the log.
    #[must_use]
    pub fn label(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.labels.insert(name.into(), text.into());
        self
    }

    /// Says that its cost was rounded up, and that it uses only this many millionths of the last minor unit. Budgets
    /// keep the rest for later fractions.
    #[must_use]
    #[doc(hidden)]
    pub fn fraction(mut self, millionths: u32) -> Self {
        self.fraction = Some(millionths).filter(|used| (1..MILLIONTHS).contains(used));
        self
    }

    /// Says that its payee can still make it happen for this many seconds, during which it cannot be released.
    #[must_use]
    pub(crate) fn collectable_for(self, seconds: u32) -> Self {
        Self { collectable_for: Some(seconds), ..self }
    }

    /// It with these arguments, which its plan's summary then quotes.
    #[doc(hidden)]
    pub fn called_with(self, params: impl Into<Value>) -> Self {
        let mut deed = self.params(params);
        let summary = deed.call_in_words();
        deed.plan.iter_mut().for_each(|plan| plan.summary.clone_from(&summary));
        deed
    }

    /// Its capability and arguments in a line, without credentials.
    pub(crate) fn call_in_words(&self) -> String {
        call_in_words(&self.capability, &self.params)
    }

    pub(super) fn check(&self) -> Result<(), Fault> {
        let params = &self.params;
        if params.as_object().is_none() || is_too_deep(params) || params.to_compact().len() > MAX_FRAME_BYTES {
            return Err(
                ErrorCode::InvalidParams.because("the arguments must be an object of at most 1 MiB and 100 levels")
            );
        }
        let is_long = |text: &String| text.len() > MAX_NAME_BYTES;
        if self.labels.len() > MAX_LABELS || self.labels.iter().any(|(name, text)| is_long(name) || is_long(text)) {
            let why = format_args!("must be at most {MAX_LABELS} names and texts, of {MAX_NAME_BYTES} bytes each");
            return Err(Error::new(why).at("labels").into());
        }
        // An empty one is a value that went missing, and would make unrelated actions one.
        if self.idempotency_key.as_ref().is_some_and(|key| key.is_empty() || is_long(key)) {
            return Err(Error::new(format_args!("must have 1 to {MAX_NAME_BYTES} bytes")).at("idempotency_key").into());
        }
        Ok(())
    }

    /// What the same call has in common when it is made again, in whatever order it gives its arguments.
    pub(super) fn digest(&self) -> Result<String, Fault> {
        let call = [&self.service, &self.capability, &in_key_order(&self.params).to_compact(), &encode(&self.plan)?];
        Ok(digest(&encode(&Vec::from_iter(call.into_iter().chain(&self.excepted)))?))
    }

    /// What the person would be shown. A read needs one only if a folder may hold something that is excepted.
    pub(super) fn propose(&self, io: &Io) -> Result<Proposal, Fault> {
        let reading = || {
            let effects = self.resources.iter().flatten().map(|name| Effect::other(name).detail("read"));
            let excepted = self.excepted.iter().map(|file| Effect::other(file).detail("excepted by the grant"));
            effects.chain(excepted).fold(Plan::new(self.call_in_words()), Plan::effect)
        };
        let mut plan = self.plan.clone().unwrap_or_else(reading);
        plan.expires_in.get_or_insert(PROPOSAL_SECONDS);
        let params = Some(&self.params).filter(|params| **params != no_params());
        let terms = Terms { capability: &self.capability, risk: None, can_undo: false, params, now: io.now() };
        Ok(plan.propose(io.random_id("p_", 16), &terms).map_err(|error: Error| error.at("plan"))?)
    }

    /// Its facts, as far as they can be known without a look at the disk.
    pub(super) fn action(&self, proposal: Option<&Proposal>) -> Action {
        if let Some(proposal) = proposal.filter(|_| self.plan.is_some()) {
            let mut action = proposal.action(&self.service, &self.params);
            action.paths.get_or_insert_default();
            return action;
        }
        let mut action = with_args(Action::ask(&self.service, &self.capability), &self.params);
        action.resources = self.resources.clone();
        action.paths = Some(unsearched(self.trees.clone()));
        action.hash = proposal.map(|proposal| proposal.hash().into());
        action.call = proposal.map(|proposal| proposal.call(&self.params));
        action
    }
}

/// Reads `null` as the empty value, since a host sends that for an option that was left out.
pub(crate) fn or_none<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(given: D) -> Result<T, D::Error> {
    Option::deserialize(given).map(Option::unwrap_or_default)
}

//! The postcard form of a request and of its decision, for firmware and for callers that want no JSON.

use alloc::{collections::BTreeMap, string::String, vec::Vec};
use core::mem::take;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::json::MAX_BYTES;
use crate::{Action, Engine, Report, Request};

/// The first byte of a request. The layout after each never changes.
const PLAIN: u8 = 1;
/// The same, and then the action's `undescribed`, `in_doubt`, `paths` and `call`.
const EXTENDED: u8 = 2;

impl Request {
    /// Its postcard form: a version byte, then its fields in order.
    pub fn to_postcard(&self) -> Result<Vec<u8>> {
        let mut plain = self.clone();
        let Action { undescribed, in_doubt, paths, call, .. } = &mut plain.action;
        match (take(undescribed), take(in_doubt), take(paths), take(call)) {
            (false, false, None, None) => encode(&(PLAIN, plain)),
            more => encode(&(EXTENDED, plain, more)),
        }
    }

    /// Reads the postcard form.
    pub fn from_postcard(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(format_args!("the request is longer than {MAX_BYTES} bytes")));
        }
        let mut fields = Fields(bytes);
        let version @ (PLAIN | EXTENDED) = fields.next("version")? else {
            return Err(Error::new(format_args!("expected {PLAIN} or {EXTENDED}")).at("version"));
        };
        let mut request = Self {
            now: fields.next("now")?,
            trust: fields.next("trust")?,
            grants: fields.next("grants")?,
            proof: fields.next("proof")?,
            holder: fields.next("holder")?,
            action: fields.action().map_err(|error| error.at("action"))?,
            usage: fields.next::<Option<_>>("usage")?.map(|usage| distinct("usage", usage)).transpose()?,
            standing: fields.next("standing")?,
            statements: fields.next("statements")?,
        };
        if version == EXTENDED {
            let action = &mut request.action;
            (action.undescribed, action.in_doubt, action.paths, action.call) = fields.next("action")?;
        }
        fields.end().map(|()| request)
    }
}

impl Report {
    /// Its postcard form: its fields in order. The first byte is 0 for DENY, 1 for ALLOW and 2 for REQUIRE_APPROVAL.
    pub fn to_postcard(&self) -> Result<Vec<u8>> {
        encode(self)
    }

    /// Reads the postcard form.
    pub fn from_postcard(bytes: &[u8]) -> Result<Self> {
        let mut fields = Fields(bytes);
        let report = fields.next("decision")?;
        fields.end().map(|()| report)
    }
}

impl Engine {
    /// Decides a request in postcard form, and gives its [`Report`] in postcard form.
    pub fn authorize_postcard(&self, request: &[u8]) -> Result<Vec<u8>> {
        self.authorize(&Request::from_postcard(request)?)?.report().to_postcard()
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(value).map_err(Error::new)
}

/// Reads one field at a time, because postcard's own errors do not say where they arose.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn next<T: Deserialize<'a>>(&mut self, name: &str) -> Result<T> {
        let (field, rest) = postcard::take_from_bytes(self.0).map_err(|fault| {
            let ended = fault == postcard::Error::DeserializeUnexpectedEnd;
            Error::new(if ended { "the bytes end too soon" } else { "is not valid in postcard form" }).at(name)
        })?;
        self.0 = rest;
        Ok(field)
    }

    fn action(&mut self) -> Result<Action> {
        Ok(Action {
            service: self.next("service")?,
            verb: self.next("verb")?,
            capability: self.next("capability")?,
            hash: self.next("hash")?,
            target: self.next("target")?,
            cost: self.next("cost")?,
            risk: self.next("risk")?,
            classes: self.next("classes")?,
            resources: self.next("resources")?,
            contacts: self.next("contacts")?,
            category: self.next("category")?,
            country: self.next("country")?,
            args: distinct("args", self.next("args")?)?,
            undescribed: false,
            in_doubt: false,
            paths: None,
            call: None,
        })
    }

    fn end(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(Error::new("bytes are left over after the last field")) }
    }
}

/// A repeated key is an error, as in JSON. serde's own map would keep the last.
fn distinct<T>(name: &str, entries: Vec<(String, T)>) -> Result<BTreeMap<String, T>> {
    let count = entries.len();
    let map = BTreeMap::from_iter(entries);
    if map.len() == count { Ok(map) } else { Err(Error::new("a key is repeated").at(name)) }
}

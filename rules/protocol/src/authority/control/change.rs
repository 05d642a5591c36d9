//! The batch of one control, while it is being put together.

use std::collections::BTreeMap;

use parley_protocol_core::{Error, PublicKey};

use crate::authority::records::Note;
use crate::ledger::AuditEntry;
use crate::ledger::standing::{Head, Switch};
use crate::store::{Batch, Write, encode};
use crate::{ErrorCode, Fault, Io};

const MAX_NAME_CHARS: usize = 64;

pub(crate) struct Change<'a> {
    pub(crate) io: &'a Io,
    pub(crate) principal: PublicKey,
    pub(crate) entry: AuditEntry,
    pub(super) signer: PublicKey,
    pub(super) is_by_agent: bool,
    pub(super) head: Head,
    /// More entries, for other logs.
    pub(super) also: Vec<AuditEntry>,
    head_before: Head,
    writes: BTreeMap<String, Write>,
    notes: Vec<Write>,
}

impl<'a> Change<'a> {
    pub(super) async fn begin(io: &'a Io, principal: PublicKey, signer: PublicKey, event: &str) -> Result<Self, Fault> {
        let head = Head::load(io, principal).await?;
        Ok(Self {
            io,
            principal,
            entry: AuditEntry::new(event, principal, io.now()),
            signer,
            is_by_agent: false,
            head_before: head.clone(),
            head,
            also: Vec::new(),
            writes: BTreeMap::new(),
            notes: Vec::new(),
        })
    }

    pub(crate) fn write(&mut self, write: Write) {
        self.writes.insert(write.key().unwrap_or_default().into(), write);
    }

    /// A write that every control makes, and so is no sign that this one changed anything.
    pub(super) fn note(&mut self, write: Write) {
        self.notes.push(write);
    }

    pub(super) async fn has(&self, row: &str) -> Result<bool, Fault> {
        Ok(matches!(self.io.get([row]).await?, [Some(_)]))
    }

    pub(super) async fn set(&mut self, switch: Switch) -> Result<(), Fault> {
        if !self.has(&switch.key(self.principal)).await? {
            self.write(switch.set(self.principal, self.note_on(&switch)?));
        }
        Ok(())
    }

    pub(super) fn note_on(&self, switch: &Switch) -> Result<String, Fault> {
        let service = if let Switch::Disconnected(service) = switch { Some(service.clone()) } else { None };
        encode(&Note { at: self.io.now(), by: self.signer, service })
    }

    pub(super) async fn clear(&mut self, switch: Switch) -> Result<(), Fault> {
        let row = switch.key(self.principal);
        if self.has(&row).await? {
            self.write(Write::delete(row));
        }
        Ok(())
    }

    pub(super) async fn require_unrevoked(&self, key: PublicKey) -> Result<(), Fault> {
        if self.has(&Switch::Revoked(key.to_string()).key(self.principal)).await? {
            return Err(ErrorCode::Conflict.because(format_args!("{key} is revoked, which is final; use a new key")));
        }
        Ok(())
    }

    pub(super) fn is_effective(&self) -> bool {
        !self.writes.is_empty() || self.head != self.head_before
    }

    pub(super) fn into_batch(self) -> Result<Batch, Fault> {
        let writes = self.writes.into_values().chain(self.notes).chain([self.head.advance(self.principal)?]);
        let log = [self.entry].iter().chain(&self.also).map(AuditEntry::to_log).collect::<Result<_, _>>()?;
        Ok(Batch { writes: writes.collect(), log })
    }
}

pub(super) fn checked_name(name: Option<&str>) -> Result<Option<String>, Error> {
    match name.map(str::trim) {
        Some(name) if name.is_empty() || name.chars().count() > MAX_NAME_CHARS => {
            Err(Error::new(format_args!("must have 1 to {MAX_NAME_CHARS} characters")).at("name"))
        }
        name => Ok(name.map(Into::into)),
    }
}

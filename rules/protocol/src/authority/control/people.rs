//! The controls about the person: enrolment, paired devices and a new key.

use parley_protocol_core::{Claim, Error, Grant, Proof, PublicKey, Statement};

use super::Change;
use super::change::checked_name;
use crate::authority::counters::Ledgers;
use crate::authority::records::{AGENT, APPROVER, Agent, Approver, Person, primary_row, put, row, rows};
use crate::authority::{Authority, Spent};
use crate::ledger::AuditEntry;
use crate::ledger::standing::Head;
use crate::notify::channels;
use crate::store::{Expect, Keep, Write, decode, encode};
use crate::{ErrorCode, Fault};

/// The verb of the new key's proof.
pub(super) const ROTATE: &str = "rotate";
/// Every standing statement lists the revoked ones.
const MAX_APPROVERS: usize = 64;
/// Longer than any window of a meter that starts again.
const LONGEST_WINDOW: i64 = 35 * 86_400;

pub(super) fn watchdog_row(principal: PublicKey, key: PublicKey) -> String {
    row("watchdog", principal, &[&key.to_string()])
}

impl Authority {
    pub(super) fn check_successor(&self, from: PublicKey, to: PublicKey, proof: &Proof, now: i64) -> Result<(), Fault> {
        if self.engine.verify_proof(proof, &self.id.to_string(), ROTATE, &from.to_string(), now) != Some(to) {
            return Err(ErrorCode::Unauthorized.because("the new key has not signed this rotation"));
        }
        Ok(())
    }
}

impl Change<'_> {
    pub(super) fn enrol(&mut self) -> Result<(), Fault> {
        let person = Person::default();
        self.head.unverified_from = person.unverified_from();
        self.write(put(Person::key(self.principal), &person)?);
        Ok(())
    }

    pub(super) async fn pair(&mut self, token: &str, name: Option<&str>) -> Result<(), Fault> {
        let statement = Statement::verify(token).map_err(|error| error.at("statement"))?;
        let key = match statement.claim() {
            Claim::Approver(key) if statement.issuer() == self.principal && statement.is_current(self.io.now()) => *key,
            _ => {
                return Err(Error::new("must be a current approver statement of the principal's")
                    .at("statement")
                    .into());
            }
        };
        self.require_unrevoked(key).await?;
        if key == self.principal || self.has(&Agent::row(self.principal, key)).await? {
            return Err(ErrorCode::Conflict.because("a device needs a key of its own, not the person's or an agent's"));
        }
        let all = Approver::all(self.io, self.principal).await?;
        let mut approver =
            Approver { key, name: checked_name(name)?, expires: statement.expires(), statement: token.into() };
        match all.iter().find(|earlier| earlier.key == key) {
            // Its revocation must be published for as long as any statement for it counts.
            Some(earlier) if earlier.expires > approver.expires => {
                approver = Approver { name: approver.name, ..earlier.clone() }
            }
            None if all.len() >= MAX_APPROVERS => {
                return Err(ErrorCode::Limit.because(format_args!("{MAX_APPROVERS} devices have unexpired pairings")));
            }
            _ => {}
        }
        self.entry.detail.insert("approver", key.to_string());
        let row = row(APPROVER, self.principal, &[&key.to_string()]);
        self.write(Write::put(row, encode(&approver)?, Keep::Until(approver.expires)));
        Ok(())
    }

    pub(super) async fn name_watchdog(&mut self, key: PublicKey) -> Result<(), Fault> {
        self.require_unrevoked(key).await?;
        self.entry.detail.insert("watchdog", key.to_string());
        if !self.has(&watchdog_row(self.principal, key)).await? {
            self.write(put(watchdog_row(self.principal, key), &key)?);
        }
        Ok(())
    }

    /// Everything moves but the devices, which the old key paired, and the old log, which nothing can change.
    pub(super) async fn rotate(&mut self, person: Person, to: PublicKey, grants: &[Grant]) -> Result<(), Fault> {
        let io = self.io;
        let from = self.principal;
        let mut head = Head::load(io, to).await?;
        if head.version > 0 || self.has(&Agent::row(from, to)).await? {
            return Err(ErrorCode::Conflict.because("the new key is already in use here"));
        }
        head.payments_disabled = self.head.payments_disabled;
        head.unverified_from = self.head.unverified_from;
        self.head.retired = true;
        self.write(head.advance(to)?);

        if let Some(found) = person.verification.as_ref().filter(|found| io.now() < found.expires) {
            self.write(put(found.row(), &to)?);
        }
        self.write(put(Person::key(from), &Person { successor: Some(to), ..Person::default() })?);
        self.write(put(Person::key(to), &Person { former: [&person.former[..], &[from]].concat(), ..person })?);
        if let Some(primary) = io.load::<PublicKey>(&primary_row(from)).await? {
            self.write(Write::insert(primary_row(to), encode(&primary)?, Keep::Indefinitely));
        }
        for watchdog in io.list(&rows("watchdog", from, &[])).await? {
            let key = decode(&watchdog.value)?;
            self.write(put(watchdog_row(to, key), &key)?);
        }
        self.move_switches(to).await?;
        channels::moved(io, from, to).await?.into_iter().for_each(|write| self.write(write));
        self.move_agents(to, grants).await?;

        self.entry.chain = None;
        self.entry.detail.insert("to", to.to_string());
        let mut first = AuditEntry::new(&self.entry.event, to, io.now());
        first.detail.insert("from", from.to_string());
        self.also.push(first);
        Ok(())
    }

    async fn move_switches(&mut self, to: PublicKey) -> Result<(), Fault> {
        let old = rows("switch", self.principal, &[]);
        let new = rows("switch", to, &[]);
        for switch in self.io.list(&old).await? {
            let rest = &switch.key[old.len()..];
            let is_final = rest.starts_with("revoked/") || rest.starts_with("compromised/");
            let keep = if is_final { Keep::Permanently } else { Keep::Indefinitely };
            self.write(Write::insert(format!("{new}{rest}"), switch.value, keep));
        }
        Ok(())
    }

    async fn move_agents(&mut self, to: PublicKey, grants: &[Grant]) -> Result<(), Fault> {
        let io = self.io;
        let ledgers = Ledgers::load(self.io).await?;
        let mut recorded = 0;
        for row in io.list(&rows(AGENT, self.principal, &[])).await? {
            let mut agent: Agent = decode(&row.value)?;
            let its: Vec<_> = grants.iter().filter(|grant| grant.holder() == agent.key).cloned().collect();
            let earlier = self.issued(self.principal, agent.key).await?;
            // A meter that a commit starts while this is planned must not be left behind.
            for meter in earlier.iter().flat_map(|grant| grant.allowances(io.now())).filter(|it| it.name.is_some()) {
                for key in ledgers.keys(&meter.counter) {
                    self.write(Write::Check { key, expect: Expect::Absent });
                }
            }
            for grant in earlier.iter().filter(|it| it.allowances(io.now()).iter().any(|it| it.each.is_some())) {
                for ledger in ledgers.each() {
                    self.write(ledger.no_new_counter(io, grant).await?);
                }
            }
            // The others' grants stay on the old key's record until their successors come.
            if !its.is_empty() {
                self.retire(&mut agent, &earlier).await?;
            }
            self.record(to, &agent, &its, &earlier, &Spent::new()).await?;
            recorded += its.len();
        }
        if recorded != grants.len() {
            return Err(Error::new("must all be for agents that the person has").at("grants").into());
        }
        for (old, new) in ledgers.keys(&format!("{}/", self.principal)).into_iter().zip(ledgers.keys(&format!("{to}/")))
        {
            for meter in io.list(&old).await? {
                let until = (!meter.key.ends_with("ever") && !meter.key.contains("ever%2Feach:"))
                    .then(|| io.now() + LONGEST_WINDOW);
                let key = format!("{new}{}", &meter.key[old.len()..]);
                self.write(Write::Add { key, amount: decode(&meter.value)?, max: None, until });
                self.write(Write::Delete { key: meter.key, expect: Expect::Equals(meter.value) });
            }
        }
        Ok(())
    }
}

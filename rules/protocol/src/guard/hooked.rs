//! A call that a client shows to a hook before it runs, and to another process after. It may be several deeds, as a
//! command line is, and the strictest answer holds for them all.

use std::borrow::Cow;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Action, Class, Reason, Verdict, terms};
use serde::{Deserialize, Serialize};

use super::{Deed, Guard, Guarded, Lookups, Outcome, Ticket, disk, without_consents};
use crate::ledger::{AuditEntry, Caller, Judgement, Span};
use crate::store::{Batch, Keep, Write, decode, encode, key, prefix};
use crate::wallet::afresh;
use crate::{Effect, ErrorCode, Fault, Io, Plan, Proposal, Touches};

/// How long what the first hook leaves waits for the second, which never comes if the client refuses the call.
const KEPT_SECONDS: i64 = 86_400;
/// The most excepted files that a message names.
const MAX_NAMED: usize = 3;

/// One call of a client's tool.
#[derive(Clone, Debug)]
pub struct HookedCall {
    /// What both hooks know it by. Calls that are alike may share one.
    pub id: String,
    /// All that it does.
    pub deeds: Vec<Deed>,
    /// That the client can put a question to its user, and may.
    pub can_prompt: bool,
    /// That only the answer is wanted: nothing is counted, logged or asked.
    pub is_trial: bool,
}

/// What is to become of a call that is not refused.
#[derive(Debug)]
#[must_use]
pub enum Hooked {
    /// It may run, and is counted.
    Run,
    /// It may run if the client's user says so, having been told this.
    Prompt(String),
    /// These requests wait for the person, and nothing is counted.
    Wait(Vec<Guarded>),
    /// What must be looked up for the deed in each of these places, before the call is brought again.
    LookUp(Vec<(usize, Lookups)>),
}

/// What the first hook leaves for the second.
#[derive(Default, Serialize, Deserialize)]
struct Left {
    tickets: Vec<Ticket>,
    prompted: Vec<AuditEntry>,
}

/// A decision that has changed nothing.
struct Foreseen<'a> {
    place: usize,
    deed: Cow<'a, Deed>,
    judgement: Judgement,
    proposal: Option<Proposal>,
    /// Why it asks, if that is only for the files that it would read.
    finding: Option<String>,
}

impl Guard {
    /// The same guard, whose log entries say by what way their actions came: a `client` and its `session`.
    #[must_use]
    #[doc(hidden)]
    pub fn via(self, via: &Object) -> Self {
        Self { ledger: self.ledger.via(via), ..self }
    }

    /// Judges a call, and counts it if it may run. Nobody is asked about a call of which any part is denied.
    #[doc(hidden)]
    pub async fn before(&self, io: &Io, call: &HookedCall) -> Result<Hooked, Fault> {
        let mut all = Vec::new();
        let mut lookups = Vec::new();
        for (place, deed) in call.deeds.iter().enumerate() {
            let mut foreseen = afresh(|| self.foresee(io, place, Cow::Borrowed(deed))).await?;
            if foreseen.as_ref().is_ok_and(Foreseen::lacks_only_facts) {
                foreseen = afresh(|| self.foresee(io, place, Cow::Owned(undescribed(deed)))).await?;
            }
            match foreseen {
                Ok(foreseen) => all.push(foreseen),
                Err(wanted) => lookups.push((place, wanted)),
            }
        }
        if !lookups.is_empty() {
            return Ok(Hooked::LookUp(lookups));
        }
        // A clearance is fetched only when a purchase is reserved.
        if let Some(denied) = all.iter().find(|it| it.judgement.denials.iter().any(|why| *why != Reason::Cleared)) {
            return Err(match call.is_trial {
                true => ErrorCode::Forbidden.because(&denied.judgement.report.message),
                false => self.ledger.refuse(io, &denied.judgement, denied.proposal.as_ref()).await,
            });
        }
        if call.is_trial {
            return Ok(if all.iter().all(Foreseen::is_allowed) { Hooked::Run } else { Hooked::Wait(Vec::new()) });
        }

        let (allowed, mut asking): (Vec<_>, Vec<_>) = all.into_iter().partition(Foreseen::is_allowed);
        let is_for_client = call.can_prompt && asking.iter().all(Foreseen::needs_no_signature);
        let prompted = if is_for_client { std::mem::take(&mut asking) } else { Vec::new() };
        let mut taken = Vec::new();
        let mut stopped = self.take(io, &asking, &mut taken).await;
        if matches!(stopped, Ok(None)) {
            stopped = self.take(io, &allowed, &mut taken).await;
        }
        let Some(stopped) = stopped.transpose() else { return self.leave(io, call, taken, &prompted).await };
        for (place, guarded) in taken {
            match (guarded.ticket, guarded.hash) {
                (Some(ticket), _) if !ticket.is_read() => self.settle(io, &ticket, Outcome::DidNotHappen).await?,
                (_, Some(hash)) => self.release(io, &call.deeds[place].service, &hash).await?,
                _ => {}
            }
        }
        stopped
    }

    /// Records that the call `id` has run. One that failed stays counted, since it may have got part of the way.
    #[doc(hidden)]
    pub async fn after(&self, io: &Io, id: &str) -> Result<(), Fault> {
        // Of calls that are alike, the older are those that the client refused.
        for row in io.list(&prefix(&["hooked", id])).await?.into_iter().rev() {
            let Left { tickets, prompted } = decode(&row.value)?;
            let done = |asked: &AuditEntry| {
                let mut entry = asked.then("done", Some("its user approved it in the client"), io.now());
                entry.detail.insert("approved_in_client", true);
                entry.to_log()
            };
            let log = prompted.iter().map(done).collect::<Result<_, _>>()?;
            let writes = vec![Write::Delete { key: row.key, expect: Some(row.value).into() }];
            if io.apply(Batch { writes, log }).await? {
                for ticket in &tickets {
                    self.settle(io, ticket, Outcome::Happened).await?;
                }
                break;
            }
        }
        Ok(())
    }

    async fn foresee<'a>(
        &self,
        io: &Io,
        place: usize,
        mut deed: Cow<'a, Deed>,
    ) -> Result<Result<Foreseen<'a>, Lookups>, Fault> {
        deed.check()?;
        let agent = self.agent()?;
        let mut proposal = deed.plan.as_ref().map(|_| deed.propose(io)).transpose()?;
        let mut finding = None;
        loop {
            let mut action = deed.action(proposal.as_ref());
            let proposed = proposal.as_ref().map(|_| &action);
            let mut caller = without_consents(agent.credentials(io, &deed.service, proposed).await?);
            if let Some(lookups) = disk::locate(&mut action, &caller, deed.disk.as_ref())? {
                return Ok(Err(lookups));
            }
            if proposal.is_some() {
                agent.show_lasting(io, &mut caller, &action).await?;
            }
            let judgement = self.ledger.judge(io, &caller, action).await?;
            if proposal.is_some() || judgement.denials != [Reason::Contents] {
                let mut waived = judgement.report.approval.iter().flat_map(|needed| &needed.waives);
                let is_all = waived.all(|why| why.split(':').next() == Some(Reason::Contents.as_str()));
                let finding = finding.filter(|_| is_all);
                return Ok(Ok(Foreseen { place, deed, judgement, proposal, finding }));
            }
            deed.to_mut().excepted = self.excepted(io, &caller, judgement.action).await?;
            finding = Some(in_words(&deed.excepted));
            proposal = Some(deed.propose(io)?);
        }
    }

    /// A few of the files for which a read asks. A decision names none, so they are found by halving.
    async fn excepted(&self, io: &Io, caller: &Caller, mut action: Action) -> Result<Vec<String>, Fault> {
        let paths = action.paths.get_or_insert_default();
        paths.incomplete = false;
        let files = std::mem::take(&mut paths.contents);
        let mut parts = vec![&files[..]];
        let mut found = Vec::new();
        while let Some(part) = parts.pop().filter(|_| found.len() < MAX_NAMED) {
            let mut action = action.clone();
            action.paths.get_or_insert_default().contents = part.into();
            if !self.ledger.judge(io, caller, action).await?.denials.contains(&Reason::Contents) {
                continue;
            }
            match part.split_at(part.len() / 2) {
                ([], one) => found.extend_from_slice(one),
                (first, second) => parts.extend([second, first]),
            }
        }
        Ok(found)
    }

    /// Reserves each of these deeds, or says what is in the way. All that need approval are filed together.
    async fn take(
        &self,
        io: &Io,
        wanted: &[Foreseen<'_>],
        taken: &mut Vec<(usize, Guarded)>,
    ) -> Result<Option<Hooked>, Fault> {
        let mut waiting = Vec::new();
        for Foreseen { place, deed, judgement, finding, .. } in wanted {
            // What is free must not become a doubt for want of a second hook.
            let is_free = !may_spend(&judgement.action);
            let span = if is_free { Span::Instant("it was left to the client to run") } else { self.unattended() };
            match self.reserve(io, deed, span).await {
                guarded @ Guarded { ticket: Some(_), .. } => taken.push((*place, guarded)),
                mut guarded @ Guarded { approval: Some(_), .. } => {
                    if let Some((fault, finding)) = guarded.fault.as_mut().zip(finding.as_ref()) {
                        fault.message.clone_from(finding);
                    }
                    waiting.push(guarded);
                }
                Guarded { look_up: Some(lookups), .. } => return Ok(Some(Hooked::LookUp(vec![(*place, lookups)]))),
                Guarded { fault, .. } => {
                    return Err(fault.unwrap_or_else(|| ErrorCode::Internal.because("it was not judged")));
                }
            }
        }
        Ok((!waiting.is_empty()).then_some(Hooked::Wait(waiting)))
    }

    /// Logs the reads and the questions, and keeps what the second hook will need.
    async fn leave(
        &self,
        io: &Io,
        call: &HookedCall,
        taken: Vec<(usize, Guarded)>,
        prompted: &[Foreseen<'_>],
    ) -> Result<Hooked, Fault> {
        let entry = |it: &Foreseen<'_>| {
            AuditEntry::of(self.ledger.name(), &it.judgement, it.proposal.as_ref().map(Proposal::summary), io.now())
        };
        let tickets = taken.into_iter().filter_map(|(_, guarded)| guarded.ticket).filter(|ticket| !ticket.is_read());
        let left = Left { tickets: tickets.collect(), prompted: prompted.iter().filter_map(entry).collect() };
        let mut batch = Batch { writes: Vec::new(), log: self.reads.take() };
        for asked in &left.prompted {
            batch.log.push(asked.to_log()?);
        }
        if !left.tickets.is_empty() || !left.prompted.is_empty() {
            let row = key(&["hooked", &call.id, &format!("{:012}", io.now()), &io.random_id("", 8)]);
            batch.writes.push(Write::put(row, encode(&left)?, Keep::Until(io.now() + KEPT_SECONDS)));
        }
        if !batch.writes.is_empty() || !batch.log.is_empty() {
            io.apply(batch).await?;
        }
        let mut reasons: Vec<_> =
            prompted.iter().map(|it| it.finding.as_deref().unwrap_or(&it.judgement.report.message)).collect();
        reasons.dedup();
        Ok(if reasons.is_empty() { Hooked::Run } else { Hooked::Prompt(reasons.join("; ")) })
    }
}

impl Foreseen<'_> {
    /// Whether it is denied only because its description does not say what it touches.
    fn lacks_only_facts(&self) -> bool {
        let Judgement { denials, action, .. } = &self.judgement;
        action.resources.is_none() && !denials.is_empty() && denials.iter().all(|why| *why == Reason::MissingFact)
    }

    fn is_allowed(&self) -> bool {
        self.judgement.report.decision == Verdict::Allow
    }

    /// A client's prompt counts nothing and signs nothing, so it cannot answer for money, a budget or a restriction.
    fn needs_no_signature(&self) -> bool {
        use Reason::{Approval, Args, Contact, Contents, Meter, MissingFact, Per, Resource, Risk, Spend, Undescribed};
        let Judgement { report, action, .. } = &self.judgement;
        // With no cost, a limit on money fails only because an undescribed action might have one.
        let light = [Approval, Args, Contact, Contents, MissingFact, Resource, Risk, Undescribed, Per, Spend, Meter];
        let is_light = |waived: &String| light.iter().any(|reason| waived.split(':').next() == Some(reason.as_str()));
        !may_spend(action)
            && report.limits.iter().all(|limit| limit.unit != "uses")
            && report.approval.as_ref().is_some_and(|needed| needed.waives.iter().all(is_light))
    }
}

fn in_words(excepted: &[String]) -> String {
    if excepted.is_empty() {
        return "there is no telling which files this would read, and the grant excepts some. To go on without approval, \
                name the files or a smaller folder, in a call of its own"
            .into();
    }
    let more = if excepted.len() < MAX_NAMED { "" } else { " and perhaps more" };
    format!(
        "this would read {}{more}, which the grant excepts. To go on without approval, narrow it to other folders or \
         kinds of file",
        excepted.join(", ")
    )
}

/// A tool that is half described must fare no worse than one that is not described at all, which asks.
fn undescribed(deed: &Deed) -> Deed {
    let mut plan = deed.plan.clone().unwrap_or_else(|| {
        let mut plan = Plan::new(deed.call_in_words()).effect(Effect::other(format!("tool:{}", deed.capability)));
        plan.touches = Some(Touches { resources: None, trees: Vec::new(), contacts: Some(Vec::new()) });
        plan
    });
    plan.undescribed = true;
    let mut deed = deed.clone();
    deed.plan = Some(plan);
    deed
}

fn may_spend(action: &Action) -> bool {
    // A command line names its arguments in its own text.
    let is_an_amount = |name: &str, value: &Value| {
        let line = value.as_str().filter(|_| name == "command");
        terms::is_an_amount(name, value) || line.is_some_and(|line| terms::is_an_amount(line, &Value::Null))
    };
    action.cost.is_some()
        || action.classes.contains(&Class::Purchase)
        || action.undescribed && action.args.iter().any(|(name, value)| is_an_amount(name, value))
}

//! The answers to the five questions. They are keys and fixed words: no name, contact or amount can get into one.

use std::collections::BTreeMap;

use parley_protocol_core::{
    Action, Block, Error, Grant, PublicKey, Reason, Report, Request, Verb, Verdict, json, terms,
};

use crate::authority::counted;
use crate::authority::records::{self, Agent, MAX_GRANTS, PASSED, Person, primary_row};
use crate::authority::standing::read_grant;
use crate::authority::state::{Condition, Switches};
use crate::authority::{Authority, State};
use crate::ledger::standing::{self, Head};
use crate::link::{Asking, Finding, Question, Topic};
use crate::store::decode;
use crate::{Fault, Io};

/// The longest that an answer may be relied on, in seconds.
const LIFETIME: i64 = 60;
const MAX_NONCE_BYTES: usize = 128;

/// An agent that is on record, and the grants that the question is about.
struct Subject {
    principal: PublicKey,
    person: Person,
    /// Each with its condition, the best first.
    grants: Vec<(Grant, Condition)>,
    state: State,
}

impl Authority {
    /// The signed answer to a question. It changes nothing.
    pub(crate) async fn answer(&self, io: &Io, asking: &Asking) -> Result<String, Fault> {
        let now = io.now();
        if !(1..=MAX_NONCE_BYTES).contains(&asking.nonce.len()) {
            return Err(Error::new(format_args!("must have 1 to {MAX_NONCE_BYTES} bytes")).at("nonce").into());
        }
        let question: Question = json::from_value(&asking.question).map_err(|error| error.at("question"))?;
        let shown = question.grant.as_deref().map(read_grant).transpose()?;
        let agent = named_agent(&question, shown.as_ref()).map_err(|error| error.at("question"))?;
        let mut finding = asking.unknown(question.about, agent);
        let mut expires = now + LIFETIME;
        if let Some(subject) = self.subject(io, agent, question.principal, shown).await? {
            let identity = subject.person.identity(now);
            finding.principal = Some(subject.principal);
            finding.state = Some(subject.state.to_string());
            finding.confidence = identity.confidence;
            finding.answer = self.find(io, &question, &subject, &mut finding).await?.into();
            let changes = subject.grants.iter().flat_map(|(grant, _)| self.changes(grant, question.about, now));
            expires = changes.chain(identity.expires).filter(|&change| change > now).fold(expires, i64::min);
        }
        self.sign("answer", &finding, now, expires)
    }

    async fn find(
        &self,
        io: &Io,
        question: &Question,
        subject: &Subject,
        finding: &mut Finding,
    ) -> Result<&'static str, Fault> {
        let is_dead = subject.state >= State::Revoked;
        Ok(match question.about {
            // Nobody stands behind a key that they have revoked.
            Topic::Identity if is_dead => {
                finding.confidence = 0;
                "unverified"
            }
            Topic::Identity => subject.person.identity(io.now()).level.as_str(),
            Topic::Primary => {
                let primary = io.load::<PublicKey>(&primary_row(subject.principal)).await?;
                if primary == Some(finding.agent) && !is_dead { "primary" } else { "not_primary" }
            }
            Topic::Revocation if subject.state == State::Compromised => "compromised",
            Topic::Revocation if is_dead => "revoked",
            Topic::Revocation => "not_revoked",
            Topic::Delegation => {
                if let Some((grant, _)) = subject.grants.iter().find(|(_, condition)| condition.flaw.is_none()) {
                    finding.path = Some(grant.blocks().map(Block::holder).collect());
                    return Ok("valid");
                }
                let flaw = subject.grants.first().and_then(|(_, condition)| condition.flaw);
                finding.reason = Some(flaw.unwrap_or(Reason::NoGrant).as_str().into());
                "invalid"
            }
            Topic::Action => {
                let action = question.action.clone().ok_or_else(|| Error::new("is required").at("action"))?;
                let report = self.foresee(io, subject, finding.agent, hypothetical(action)).await?;
                finding.reason = Some(report.reason.as_str().into());
                match report.decision {
                    Verdict::Allow => "allowed",
                    Verdict::RequireApproval => "approval_required",
                    Verdict::Deny => "denied",
                }
            }
        })
    }

    /// The decision on an action. Each budget is taken to be as far used as any ledger in this store has it.
    async fn foresee(&self, io: &Io, subject: &Subject, agent: PublicKey, action: Action) -> Result<Report, Fault> {
        let grants: Vec<_> = subject
            .grants
            .iter()
            .map(|(grant, _)| grant)
            .filter(|grant| !grant.is_consent())
            .take(MAX_GRANTS)
            .collect();
        let (mut standing, _) = standing::load(io, subject.principal, &grants, &[], &[&action.service]).await?;
        standing.by = Some(self.id);
        let mut usage = BTreeMap::new();
        for grant in &grants {
            usage.extend(counted(io, grant, &action, io.now()).await?.into_iter().map(|(it, used)| (it.counter, used)));
        }
        let request =
            Request::new(io.now(), action).trust(subject.principal).holder(agent).usage(usage).standing(standing);
        Ok(self.engine.authorize(&grants.into_iter().fold(request, Request::grant))?.report())
    }

    async fn subject(
        &self,
        io: &Io,
        agent: PublicKey,
        claimed: Option<PublicKey>,
        shown: Option<Grant>,
    ) -> Result<Option<Subject>, Fault> {
        let principal = match shown.as_ref().map(Grant::principal).or(claimed) {
            Some(principal) => Some(principal),
            None => served_by(io, agent).await?,
        };
        let Some(principal) = principal else { return Ok(None) };
        let Some(person) = Person::find(io, principal).await? else { return Ok(None) };
        let (grants, on_record) = match shown {
            Some(grant) => (vec![grant.clone()], grant.blocks().next().map_or(agent, Block::holder)),
            None => (self.recorded(io, principal, agent).await?, agent),
        };
        let is_own = Agent::find(io, principal, on_record).await?.is_some();
        let is_delegate = on_record == agent && grants.iter().any(|grant| !records::is_root(grant));
        let own = Switches::load(io, principal, agent).await?.state(&Head::load(io, principal).await?, io.now());
        if !is_own && !is_delegate && own < State::Revoked {
            return Ok(None);
        }
        let mut judged = Vec::new();
        for grant in grants {
            let condition = Condition::load(io, &grant).await?;
            judged.push((grant, condition));
        }
        judged.sort_by_key(|(_, condition)| condition.state());
        let state = judged.first().map_or(State::Created, |(_, best)| best.state()).max(own);
        Ok(Some(Subject { principal, person, state, grants: judged }))
    }

    async fn recorded(&self, io: &Io, principal: PublicKey, agent: PublicKey) -> Result<Vec<Grant>, Fault> {
        let issued = records::unrevoked(io, principal, agent).await?;
        let tokens = issued.into_iter().chain(records::tokens(io, PASSED, principal, agent).await?);
        Ok(tokens.filter_map(|token| self.engine.verify_grant(&token, &[principal], agent)).collect())
    }

    /// The moments at which time alone may change what a grant says.
    fn changes(&self, grant: &Grant, about: Topic, now: i64) -> Vec<i64> {
        let mut moments = Vec::from_iter(terms::max_age(grant, self.id).map(|max_age| now + max_age.max(1)));
        moments.extend(terms::next_change(grant, now));
        moments.extend(grant.allowances(now).iter().filter_map(|it| it.resets).filter(|_| about == Topic::Action));
        moments
    }
}

fn named_agent(question: &Question, shown: Option<&Grant>) -> Result<PublicKey, Error> {
    if question.action.is_some() != (question.about == Topic::Action) {
        return Err(Error::new("is required in a question about an action, and in no other").at("action"));
    }
    let Some(grant) = shown else { return question.agent.ok_or_else(|| Error::new("needs an agent or a grant")) };
    match (question.agent, question.principal) {
        (Some(agent), _) if agent != grant.holder() => Err(Error::new("is not the grant's holder").at("agent")),
        (_, Some(other)) if other != grant.principal() => {
            Err(Error::new("is not the grant's principal").at("principal"))
        }
        _ => Ok(grant.holder()),
    }
}

/// The present key of the one person for whom the agent itself has said that it acts.
async fn served_by(io: &Io, agent: PublicKey) -> Result<Option<PublicKey>, Fault> {
    let mut found = None;
    for row in records::first(io, records::rows("serves", agent, &[]), 16).await? {
        let principal = Person::present_key(io, decode(&row.value)?).await?;
        if found.replace(principal).is_some_and(|other| other != principal) {
            return Err(Error::new("is required, because this agent acts for several people").at("principal").into());
        }
    }
    Ok(found)
}

/// Whoever asks about a commit may have no proposal yet, and so no hash.
fn hypothetical(mut action: Action) -> Action {
    if action.verb == Verb::Commit {
        action.hash.get_or_insert_default();
    }
    action
}

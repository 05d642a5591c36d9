//! Telling a person that something needs them.
//!
//! A decision only queues a notice in the store. Any host later takes what is [`due`], posts it, and says how that went
//! with [`sent`]. So no channel can delay a decision, and processes that share a store share one pace.

pub mod channels;
mod hold;
mod message;
mod outbox;
pub(crate) mod relay;
mod watch;

use parley_protocol_core::lens::printable;
use parley_protocol_core::{Grant, PublicKey, terms};
use serde::{Deserialize, Serialize};

pub use hold::Patience;
pub use message::{Post, Sealing, Site};
pub use outbox::{Abilities, Claim, Delivery, Round, due, is_news, leave_duty, renew_duty, sent, take_duty};
pub use watch::watch;
pub(crate) use watch::{budgets, doubt};

use crate::authority::Authority;
use crate::inbox::Entry;
use crate::ledger::redact::excerpt;
use crate::store::{Keep, Write, encode, key};
use crate::{Fault, Io, digest};

const DAY: i64 = 86_400;
const DETAIL_CHARS: usize = 200;

/// What a notice is about, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topic {
    Approval,
    Doubt,
    Budget,
    Expiry,
    Test,
}

impl Topic {
    fn as_str(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Doubt => "doubt",
            Self::Budget => "budget",
            Self::Expiry => "expiry",
            Self::Test => "test",
        }
    }
}

/// One thing that a person should hear of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Notice {
    topic: Topic,
    agent: Option<PublicKey>,
    /// Tells it from others of its topic. For an approval, it is the request's id.
    subject: String,
    /// What only an encrypted message may say.
    detail: String,
    at: i64,
    /// When it is no longer worth sending.
    until: i64,
}

impl Notice {
    fn new(topic: Topic, agent: Option<PublicKey>, subject: &str, detail: &str, now: i64) -> Self {
        let detail = excerpt(&printable(&excerpt(detail, DETAIL_CHARS)), DETAIL_CHARS);
        Self { topic, agent, subject: subject.into(), detail, at: now, until: now + DAY }
    }

    /// The writes that queue it for these channels or relays. They have no guard, so they never refuse a batch.
    fn queue(&self, principal: PublicKey, destinations: &[String]) -> Result<Vec<Write>, Fault> {
        let value = encode(self)?;
        let subject = digest(&self.subject);
        let row = |to| key(&[outbox::QUEUE, &principal.to_string(), to, self.topic.as_str(), &subject]);
        Ok(destinations.iter().map(|to| Write::put(row(to), value.clone(), Keep::Until(self.until))).collect())
    }

    /// The row that says that the person has been told.
    fn told_row(&self, principal: PublicKey) -> String {
        key(&["told", &principal.to_string(), self.topic.as_str(), &digest(&self.subject)])
    }

    /// Queues it, unless that has been done before. That is remembered as `keep` says.
    async fn tell_once(&self, io: &Io, principal: PublicKey, chain: Option<&str>, keep: Keep) -> Result<(), Fault> {
        let told = self.told_row(principal);
        if io.get([&told]).await? != [None] {
            return Ok(());
        }
        let destinations = match relay::Relay::find(io, principal, chain.unwrap_or_default()).await? {
            Some(_) => chain.into_iter().map(String::from).collect(),
            None => channels::ids(io, principal).await?,
        };
        let mut writes = self.queue(principal, &destinations)?;
        if !writes.is_empty() {
            writes.push(Write::insert(told, io.now().to_string(), keep));
            io.apply(writes).await?;
        }
        Ok(())
    }
}

/// The writes that tell of a request, for the batch that files it. It is filed even if they cannot be worked out.
pub(crate) async fn asking(io: &Io, entry: &Entry, grant: &Grant) -> Vec<Write> {
    let writes = async {
        let destinations = channels::ids(io, grant.principal()).await?;
        if destinations.is_empty() || authority_elsewhere(io, grant).await?.is_some() {
            return Ok(Vec::new());
        }
        let proposal = entry.request.proposal();
        let cost = proposal.cost().map(|cost| format!("{cost} ")).unwrap_or_default();
        let detail = format!("{cost}at {}: {}", entry.request.consent().service, proposal.summary());
        let mut notice = Notice::new(Topic::Approval, Some(grant.holder()), &entry.id, &detail, io.now());
        notice.until = notice.until.min(entry.request.consent().expires);
        notice.queue(grant.principal(), &destinations)
    };
    writes.await.unwrap_or_default()
}

/// The authority that tells the person about this grant, unless that is this store's own.
async fn authority_elsewhere(io: &Io, grant: &Grant) -> Result<Option<PublicKey>, Fault> {
    let Some(named) = terms::first_authority(grant) else { return Ok(None) };
    Ok((Authority::owner(io).await? != Some(named)).then_some(named))
}

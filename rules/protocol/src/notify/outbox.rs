//! The queue, and the pace at which it is sent.
//!
//! To send, a process folds a destination's notices into one letter, and claims that for a while. The letter stays in
//! the queue until it has arrived, so it may arrive twice, and is not lost with a process.

use parley_protocol_core::PublicKey;
use serde::{Deserialize, Serialize};

use super::channels::{Attempt, Channel};
use super::relay::Relay;
use super::{DAY, Notice, Post, Topic, message, watch};
use crate::authority::records::{row, rows};
use crate::inbox::{self, State};
use crate::limits::POST_SECONDS;
use crate::store::{Batch, Expect, Keep, Read, Row, Write, decode, encode, prefix};
use crate::{Fault, Io};

pub(super) const QUEUE: &str = "notice";
const LETTER: &str = "letter";
const DUTY_ROW: &str = "courier";
const DUTY_SECONDS: i64 = 10;
/// After a message, the rest of its burst gathers for this many seconds.
const QUIET_SECONDS: i64 = 60;
/// The pause after a first failure, in seconds. Each further one doubles it, up to the second figure.
const RETRY_SECONDS: (i64, i64) = (5, 600);
const MAX_NOTICES: u32 = 2000;
const MAX_POSTS: usize = 64;
pub(super) const MAX_LINES: usize = 32;

/// What a host can send beyond a plain `POST`. The rest stays queued for another.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Abilities {
    /// It can encrypt for Web Push.
    pub push: bool,
    /// It can keep a request to public addresses.
    pub public_only: bool,
}

/// What a host is to do now.
#[derive(Default, Serialize)]
#[non_exhaustive]
pub struct Round {
    /// Send these, side by side, and tell [`sent`] of each.
    pub posts: Vec<Post>,
    /// If more is queued that this host could send, in how many seconds to ask again.
    pub again_in: Option<u32>,
}

/// A process's right to send one letter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    principal: PublicKey,
    to: String,
    pace: Pace,
}

/// What came of a post. It has no free text, which might repeat the URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The server answered with this status.
    Status(u16),
    /// No answer came.
    Unanswered,
    /// It was not sent, because its address is not public.
    NotPublic,
}

/// How things stand with one channel or relay.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pace {
    /// Until then, a process is sending.
    claimed_until: i64,
    /// When the next message may go.
    next: i64,
    failures: u32,
    /// The latest request that the person has been told of.
    asked: Option<Notice>,
    pub(super) last: Option<Attempt>,
}

/// Like notices, as the latest of them and their number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Line {
    pub(super) notice: Notice,
    pub(super) count: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Letter {
    /// It stays the same while the same letter is tried again.
    pub(super) id: String,
    pub(super) lines: Vec<Line>,
}

pub(super) enum Destination {
    Channel(Channel),
    Relay(Relay),
}

enum Turn {
    Send(Box<Post>),
    Wait(i64),
    Pass,
}

/// Whether a batch queues a notice, so that its host should ask what is due once it has been applied.
pub fn is_news(batch: &Batch) -> bool {
    let is_notice = |key: &str| key.split('/').next() == Some(QUEUE) && key.rsplit('/').next() != Some(LETTER);
    batch.writes.iter().any(|write| matches!(write, Write::Put { key, .. } if is_notice(key)))
}

/// Claims the messages that should go now.
pub async fn due(io: &Io, abilities: Abilities) -> Result<Round, Fault> {
    // What is already queued goes out whatever becomes of this.
    let _ = watch(io).await;
    let mut round = Round::default();
    let mut after = None;
    while let Some(first) = io.read(Read::Range { prefix: prefix(&[QUEUE]), after, limit: 1 }).await?.pop() {
        let mut parts = first.key.split('/').skip(1);
        let principal = parts.next().unwrap_or_default().parse()?;
        let to = parts.next().unwrap_or_default();
        after = Some(rows(QUEUE, principal, &[to]) + "~");
        let turn = match round.posts.len() {
            MAX_POSTS.. => Ok(Turn::Wait(1)),
            _ => Outbox { io, principal, to }.turn(abilities).await,
        };
        match turn.unwrap_or(Turn::Wait(RETRY_SECONDS.0)) {
            Turn::Send(post) => round.posts.push(*post),
            Turn::Wait(seconds) => {
                let seconds = seconds.clamp(1, RETRY_SECONDS.1) as u32;
                round.again_in = Some(round.again_in.map_or(seconds, |sooner| sooner.min(seconds)));
            }
            Turn::Pass => {}
        }
    }
    Ok(round)
}

/// Records what came of a post.
pub async fn sent(io: &Io, claim: &Claim, delivery: Delivery) -> Result<(), Fault> {
    let outbox = Outbox { io, principal: claim.principal, to: &claim.to };
    let mut letter: Letter = io.load(&outbox.letter_row()).await?.unwrap_or_default();
    let problem = match delivery {
        Delivery::Status(200..300) => None,
        Delivery::Status(status) => Some(format!("it answered with the HTTP status {status}")),
        Delivery::Unanswered => Some("it did not answer; check its address and its certificate".into()),
        Delivery::NotPublic => Some("its address is not public, and the authority has no --private-channels".into()),
    };
    let mut pace = Pace { claimed_until: 0, ..claim.pace.clone() };
    letter.lines.retain(|line| line.notice.topic != Topic::Test);
    match (outbox.destination().await?, delivery) {
        // The browser has dropped its subscription.
        (Some(Destination::Channel(channel)), Delivery::Status(404 | 410)) if channel.subscriber.is_some() => {
            return io.apply(channel.removal(claim.principal)).await.map(drop);
        }
        // The grant is revoked, or the authority is too old to take reports.
        (Some(Destination::Relay(_)), Delivery::Status(401 | 403 | 404)) => letter.lines.clear(),
        _ if letter.lines.is_empty() => {}
        (destination, _) if problem.is_none() => {
            let asked = letter.lines.drain(..).map(|line| line.notice).filter(|it| it.topic == Topic::Approval);
            pace.asked = asked.max_by_key(|notice| notice.at);
            pace.failures = 0;
            // An authority keeps a pace of its own.
            pace.next = io.now() + if matches!(destination, Some(Destination::Relay(_))) { 0 } else { QUIET_SECONDS };
        }
        _ => {
            pace.next = io.now() + (RETRY_SECONDS.0 << pace.failures.min(16)).min(RETRY_SECONDS.1);
            pace.failures += 1;
        }
    }
    pace.last = Some(Attempt { number: pace.last.map_or(1, |last| last.number + 1), at: io.now(), problem });
    io.apply([outbox.keep_pace(&pace, Some(encode(&claim.pace)?))?, outbox.keep_letter(&letter)?]).await.map(drop)
}

/// Whether something is queued and no process has promised to stay until it is sent. If so, the caller now has.
pub async fn take_duty(io: &Io) -> Result<bool, Fault> {
    if io.read(Read::Range { prefix: prefix(&[QUEUE]), after: None, limit: 1 }).await?.is_empty() {
        return Ok(false);
    }
    let [seen] = io.get([DUTY_ROW]).await?;
    let is_taken = seen.as_deref().map(decode::<i64>).transpose()?.is_some_and(|until| io.now() < until);
    Ok(!is_taken && io.apply([duty(io, seen.into())]).await?)
}

/// Keeps that promise alive for ten more seconds.
pub async fn renew_duty(io: &Io) -> Result<(), Fault> {
    io.apply([duty(io, Expect::Any)]).await.map(drop)
}

/// Ends it.
pub async fn leave_duty(io: &Io) -> Result<(), Fault> {
    io.apply([Write::delete(DUTY_ROW.into())]).await.map(drop)
}

fn duty(io: &Io, expect: Expect) -> Write {
    Write::Put { key: DUTY_ROW.into(), value: (io.now() + DUTY_SECONDS).to_string(), keep: Keep::Indefinitely, expect }
}

impl Pace {
    pub(super) fn row(principal: PublicKey, to: &str) -> String {
        row("pace", principal, &[to])
    }
}

impl Letter {
    /// A relay passes on each notice, since its authority tells of each subject once.
    fn add(&mut self, notice: Notice, by_subject: bool) {
        let is_like = |other: &Notice| {
            (other.topic, other.agent) == (notice.topic, notice.agent)
                && (!by_subject || other.subject == notice.subject)
        };
        match self.lines.iter_mut().find(|line| is_like(&line.notice)) {
            Some(line) => {
                line.count = line.count.saturating_add(1);
                line.notice = std::cmp::max_by_key(line.notice.clone(), notice, |it| it.at);
            }
            None => self.lines.push(Line { notice, count: 1 }),
        }
        self.lines.sort_by_key(|line| line.notice.topic);
        self.lines.truncate(MAX_LINES);
    }
}

/// The part of the queue that is for one channel or relay.
struct Outbox<'a> {
    io: &'a Io,
    principal: PublicKey,
    to: &'a str,
}

impl Outbox<'_> {
    async fn turn(&self, abilities: Abilities) -> Result<Turn, Fault> {
        let Self { io, principal, to } = *self;
        let Some(destination) = self.destination().await? else {
            io.apply(self.queued(&[], MAX_NOTICES).await?.into_iter().map(|row| Write::delete(row.key))).await?;
            return Ok(Turn::Pass);
        };
        if let Destination::Channel(channel) = &destination
            && (channel.subscriber.is_some() && !abilities.push || channel.public_only && !abilities.public_only)
        {
            return Ok(Turn::Pass);
        }
        let [seen] = io.get([&Pace::row(principal, to)]).await?;
        let mut pace: Pace = seen.as_deref().map(decode).transpose()?.unwrap_or_default();
        if io.now() < pace.claimed_until || io.now() < pace.next && !self.may_go_early(&pace).await? {
            // Another process's post may end, or the person may answer, at any time.
            return Ok(Turn::Wait(if pace.failures == 0 { 1 } else { pace.next - io.now() }));
        }

        let (letter, mut writes) = self.fold(matches!(destination, Destination::Relay(_))).await?;
        writes.push(self.keep_letter(&letter)?);
        if letter.lines.is_empty() {
            writes.push(Write::Check { key: Pace::row(principal, to), expect: seen.into() });
            io.apply(writes).await?;
            return Ok(Turn::Wait(1));
        }
        pace.claimed_until = io.now() + 2 * i64::from(POST_SECONDS);
        writes.push(self.keep_pace(&pace, seen)?);
        let post =
            message::post(io, principal, &destination, &letter, Claim { principal, to: to.into(), pace }).await?;
        Ok(if io.apply(writes).await? { Turn::Send(post.into()) } else { Turn::Wait(1) })
    }

    async fn destination(&self) -> Result<Option<Destination>, Fault> {
        Ok(match Channel::find(self.io, self.principal, self.to).await? {
            Some(channel) => channel.is_live(self.io, self.principal).await?.then_some(Destination::Channel(channel)),
            None => Relay::find(self.io, self.principal, self.to).await?.map(Destination::Relay),
        })
    }

    /// A test does not wait. Nor does a request, unless the person has yet to answer the one before: an agent may be
    /// held up for it. Only the person can answer, so no agent can use this to flood them.
    async fn may_go_early(&self, pace: &Pace) -> Result<bool, Fault> {
        if !self.queued(&[Topic::Test.as_str()], 1).await?.is_empty() {
            return Ok(true);
        }
        if pace.failures > 0 || self.queued(&[Topic::Approval.as_str()], 1).await?.is_empty() {
            return Ok(false);
        }
        match &pace.asked {
            Some(asked) => Ok(self.io.now() < asked.until && !self.is_open(asked).await?),
            None => Ok(true),
        }
    }

    /// The unsent letter with the queued notices that still matter, and the writes that take those off the queue.
    async fn fold(&self, by_subject: bool) -> Result<(Letter, Vec<Write>), Fault> {
        let mut letter: Letter = self.io.load(&self.letter_row()).await?.unwrap_or_default();
        for line in std::mem::take(&mut letter.lines) {
            if self.io.now() < line.notice.until && (line.count > 1 || self.is_open(&line.notice).await?) {
                letter.lines.push(line);
            }
        }
        let mut writes = Vec::new();
        for row in self.queued(&[], MAX_NOTICES).await?.into_iter().filter(|row| row.key != self.letter_row()) {
            let notice: Notice = decode(&row.value)?;
            if self.io.now() < notice.until && self.is_open(&notice).await? {
                letter.add(notice, by_subject);
                letter.id = self.io.random_id("msg_", 20);
            }
            writes.push(Write::delete(row.key));
        }
        Ok((letter, writes))
    }

    /// Whether it is not about a request that has been answered.
    async fn is_open(&self, notice: &Notice) -> Result<bool, Fault> {
        #[derive(Deserialize)]
        struct Request {
            state: State,
        }
        if notice.topic != Topic::Approval {
            return Ok(true);
        }
        let request = self.io.load::<Request>(&inbox::entry_key(self.principal, &notice.subject)).await?;
        Ok(request.is_some_and(|request| request.state == State::Waiting))
    }

    async fn queued(&self, topic: &[&str], limit: u32) -> Result<Vec<Row>, Fault> {
        let prefix = rows(QUEUE, self.principal, &[&[self.to], topic].concat());
        self.io.read(Read::Range { prefix, after: None, limit }).await
    }

    fn letter_row(&self) -> String {
        row(QUEUE, self.principal, &[self.to, LETTER])
    }

    fn keep_letter(&self, letter: &Letter) -> Result<Write, Fault> {
        Ok(match letter.lines.iter().map(|line| line.notice.until).max() {
            Some(until) => Write::put(self.letter_row(), encode(letter)?, Keep::Until(until)),
            None => Write::delete(self.letter_row()),
        })
    }

    fn keep_pace(&self, pace: &Pace, seen: Option<String>) -> Result<Write, Fault> {
        let keep = Keep::Until(self.io.now() + 30 * DAY);
        Ok(Write::Put { key: Pace::row(self.principal, self.to), value: encode(pace)?, keep, expect: seen.into() })
    }
}

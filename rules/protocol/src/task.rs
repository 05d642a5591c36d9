//! Inside, a piece of work is an `async fn` that reads top to bottom. Outside, it is a [`Task`] that a host resumes.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use parley_protocol_core::json::Value;
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng as _, SeedableRng as _};
use serde::{Deserialize, Serialize};

use crate::store::{Batch, Read, Row};
use crate::{Address, Call, Fault, Progress};

/// What a task asks of its host.
///
/// `Call` and `Send` start an *activity*, which replaces the task's previous one and ends with the task. The task then
/// takes the activity's news, one [`Answer`] at a time: `Call`, `Send` and `Wait` are each answered with the next piece
/// of news, or with [`Answer::Nothing`] once `wait_ms` have passed without any.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "need", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Need {
    /// Read the store. Answer with `Rows`, or `Failed`.
    Read { read: Read },
    /// Apply a batch. Answer with `Applied`, or `Failed`.
    Apply { batch: Batch },
    /// Start the user's handler. Its news is any number of `Progress`, then `Returned`, `Refused` or `Failed`.
    Call { call: Call, wait_ms: u32 },
    /// Send a frame. The news is a `Frame` for each reply to it, or `Failed`, or `Refused` if it certainly was not sent.
    Send { exchange: Exchange, wait_ms: u32 },
    /// Wait for more news. With no activity running, this is a sleep.
    Wait { wait_ms: u32 },
    /// Pass an event on, to the agent or to the user's listener. Answer with `Nothing`.
    Emit { event: Event },
}

/// A request on its way to a service.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Exchange {
    /// Where it goes.
    pub address: Address,
    /// The frame's id. On a shared connection, the replies to it are those whose `re` is this.
    pub id: String,
    /// The frame: one line of JSON, with no line end.
    pub frame: String,
}

/// An `EVENT` reply.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// The frame: one line of JSON, with no line end.
    pub frame: String,
    /// Its display form.
    pub lens: String,
}

/// What a host answers to a [`Need`].
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// There is nothing to say. This also starts a task.
    Nothing,
    /// What was read.
    Rows(Vec<Row>),
    /// Whether the batch was applied; if not, a guard did not hold.
    Applied(bool),
    /// The handler reports progress.
    Progress(Progress),
    /// The handler returned.
    Returned(Value),
    /// A reply arrived.
    Frame(String),
    /// It failed, and certainly had no effect.
    Refused(Fault),
    /// It failed, and may or may not have had its effect. A service never shows this text to the agent.
    Failed(String),
}

/// Where a task has got to.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a step is matched at once, never kept")]
pub enum Step<T> {
    /// It needs something. Resume it with the answer.
    Needs(Need),
    /// It has ended, and must not be resumed.
    Done(T),
}

/// A piece of work that does no I/O, reads no clock and has no randomness but its seed.
///
/// Dropping a task is like a crash at that point: safe, but a commit that is running is then in doubt. So a host
/// finishes a task even if its agent has gone.
///
/// ```
/// use parley_protocol_machines::{Answer, Need, Step, Task};
///
/// let mut task = Task::new([0; 32], |io| async move {
///     io.sleep(2000).await;
///     io.now()
/// });
/// assert!(matches!(task.resume(100, Answer::Nothing), Step::Needs(Need::Wait { wait_ms: 2000 })));
/// assert!(matches!(task.resume(102, Answer::Nothing), Step::Done(102)));
/// ```
pub struct Task<'a, T> {
    io: Io,
    work: Pin<Box<dyn Future<Output = T> + Send + 'a>>,
    clock: Clock,
}

/// The host's time, but for the waits through which that has stood still, as a test's clock does. They would never end.
#[derive(Default)]
struct Clock {
    told: i64,
    waited_ms: i64,
    /// How long the need that is being answered may wait.
    wait_ms: u32,
}

impl Clock {
    fn read(&mut self, told: i64, answer: &Answer) -> i64 {
        if told != self.told {
            (self.told, self.waited_ms) = (told, 0);
        } else if *answer == Answer::Nothing {
            self.waited_ms += i64::from(self.wait_ms);
        }
        told + self.waited_ms / 1000
    }
}

impl<'a, T> Task<'a, T> {
    /// A task that has not started. `seed` must be fresh and secret: ids and handles come from it. `work` may await
    /// nothing but its [`Io`], one need at a time.
    pub fn new<F: Future<Output = T> + Send + 'a>(seed: [u8; 32], work: impl FnOnce(Io) -> F) -> Self {
        let mailbox = Mailbox { now: 0, need: None, answer: None, random: ChaCha20Rng::from_seed(seed) };
        let io = Io(Arc::new(Mutex::new(mailbox)));
        Self { work: Box::pin(work(io.clone())), io, clock: Clock::default() }
    }

    /// Runs the task up to its next need. `now` is the time in unix seconds.
    pub fn resume(&mut self, now: i64, answer: Answer) -> Step<T> {
        {
            let mut mailbox = self.io.mailbox();
            mailbox.now = self.clock.read(now, &answer);
            mailbox.answer = Some(answer);
        }
        match self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Step::Done(result),
            Poll::Pending => {
                let need = self.io.mailbox().need.take().expect("a task awaits nothing but its Io");
                self.clock.wait_ms = match need {
                    Need::Call { wait_ms, .. } | Need::Send { wait_ms, .. } | Need::Wait { wait_ms } => wait_ms,
                    Need::Read { .. } | Need::Apply { .. } | Need::Emit { .. } => 0,
                };
                Step::Needs(need)
            }
        }
    }
}

/// A task's way out to its host.
#[derive(Clone)]
pub struct Io(Arc<Mutex<Mailbox>>);

struct Mailbox {
    now: i64,
    need: Option<Need>,
    answer: Option<Answer>,
    random: ChaCha20Rng,
}

impl Io {
    /// The time of the latest resumption, in unix seconds.
    pub fn now(&self) -> i64 {
        self.mailbox().now
    }

    /// `prefix`, then `length` random letters, of 5.7 bits each. A run of letters is always one token, so the same reply
    /// always fits its budget in the same way.
    pub fn random_id(&self, prefix: &str, length: usize) -> String {
        let random = &mut self.mailbox().random;
        let letters = std::iter::repeat_with(|| random.next_u32() as u8).filter(u8::is_ascii_alphabetic);
        prefix.chars().chain(letters.take(length).map(char::from)).collect()
    }

    /// True once in `times`, on average.
    pub(crate) fn one_in(&self, times: u32) -> bool {
        self.mailbox().random.next_u32().is_multiple_of(times)
    }

    /// Hands a need to the host, and waits for its answer.
    pub async fn ask(&self, need: Need) -> Answer {
        let mut need = Some(need);
        poll_fn(|_| {
            let mut mailbox = self.mailbox();
            mailbox.need = need.take();
            let answer = mailbox.answer.take().filter(|_| mailbox.need.is_none());
            answer.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Lets time pass.
    pub async fn sleep(&self, wait_ms: u32) {
        // An exchange that has been answered may still have its end to tell, which cuts one wait short.
        if self.ask(Need::Wait { wait_ms }).await != Answer::Nothing {
            self.ask(Need::Wait { wait_ms }).await;
        }
    }

    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

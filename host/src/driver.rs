//! The loop that answers a task's needs.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt as _;
use futures_util::future::{BoxFuture, MaybeDone};
use parley_protocol_core::json::Value;
use parley_protocol_machines::{Answer, ErrorCode, Event, Io, Need, Step, Task};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::{Connections, Context, Failure, Store, courier, handler, warn};

/// How much news an activity may get ahead of its task.
const BACKLOG: usize = 32;

/// Where an activity sends its news. That is boxed because a channel starts with room for 32 pieces, and most get none.
pub(crate) type News = mpsc::Sender<Box<Answer>>;

/// Runs work that needs nothing but a store.
///
/// ```
/// use parley_protocol_host::{Store, drive};
/// use parley_protocol_machines::ledger::doubts;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let open = drive(&Store::memory(), |io| async move { doubts(&io).await }).await?;
/// assert!(open.is_empty());
/// # Ok(()) }
/// ```
pub async fn drive<T, F: Future<Output = T> + Send>(store: &Store, work: impl FnOnce(Io) -> F) -> T {
    Driver::new(store).run(work).await
}

/// The time in unix seconds.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed())
}

/// Secret bytes from the operating system.
pub fn random_seed() -> [u8; 32] {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).expect("the system has a source of randomness");
    seed
}

/// What tells a task the time: the system's clock, unless a test has its own.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<dyn Fn() -> i64 + Send + Sync>>);

impl Clock {
    /// One that asks `now` for unix seconds.
    pub fn new(now: impl Fn() -> i64 + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(now)))
    }

    fn now(&self) -> i64 {
        self.0.as_ref().map_or_else(now, |given| given())
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Clock").field(&self.now()).finish()
    }
}

type Handler<'a> = Box<dyn FnMut(Context) -> BoxFuture<'a, Answer> + Send + 'a>;

/// What one task can reach.
#[must_use]
pub struct Driver<'a> {
    store: &'a Store,
    clock: Clock,
    connections: Option<&'a Connections>,
    handler: Option<Handler<'a>>,
    listener: Option<Box<dyn FnMut(Event) + Send + 'a>>,
}

impl<'a> Driver<'a> {
    /// A driver that has only a store.
    pub fn new(store: &'a Store) -> Self {
        Self { store, clock: Clock::default(), connections: None, handler: None, listener: None }
    }

    /// Sets its clock.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Lets the task send frames.
    pub fn connections(self, connections: &'a Connections) -> Self {
        Self { connections: Some(connections), ..self }
    }

    /// Gives the task a handler to call. A panic in the future is a failure with an unknown outcome.
    pub fn handler<F>(self, mut handler: impl FnMut(Context) -> F + Send + 'a) -> Self
    where
        F: Future<Output = Result<Value, Failure>> + Send + 'a,
    {
        Self { handler: Some(Box::new(move |context| handler::finish(handler(context)).boxed())), ..self }
    }

    /// Passes the task's events to `listener`.
    pub fn on_event(self, listener: impl FnMut(Event) + Send + 'a) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Runs `work` to its end. Dropping the future is like a crash: safe, but a commit that is running is then in doubt.
    pub async fn run<T, F: Future<Output = T> + Send>(mut self, work: impl FnOnce(Io) -> F) -> T {
        let store = self.store;
        courier::attend(store);
        let mut task = Task::new(random_seed(), work);
        let mut answer = Answer::Nothing;
        let mut activity = None;
        loop {
            let need = match task.resume(self.clock.now(), answer) {
                Step::Needs(need) => need,
                Step::Done(result) => return result,
            };
            answer = match need {
                Need::Read { read } => {
                    beside(&mut activity, store.read(&read)).await.map_or_else(store_failed, Answer::Rows)
                }
                Need::Apply { batch } => {
                    let applied = beside(&mut activity, store.apply(&batch)).await;
                    courier::notice(store, &batch);
                    applied.map_or_else(store_failed, Answer::Applied)
                }
                Need::Call { call, wait_ms } => match &mut self.handler {
                    Some(handler) => {
                        activity.insert(Activity::new(|news| handler(Context::new(call, news)))).next(wait_ms).await
                    }
                    None => lacks("handler"),
                },
                Need::Send { exchange, wait_ms } => match self.connections {
                    Some(connections) => {
                        let sending = Activity::new(|news| connections.exchange(exchange, news).boxed());
                        activity.insert(sending).next(wait_ms).await
                    }
                    None => lacks("connections"),
                },
                Need::Wait { wait_ms } => match &mut activity {
                    Some(activity) => activity.next(wait_ms).await,
                    None => sleep(Duration::from_millis(wait_ms.into())).map(|()| Answer::Nothing).await,
                },
                Need::Emit { event } => {
                    if let Some(listener) = &mut self.listener {
                        listener(event);
                    }
                    Answer::Nothing
                }
            };
            // Once its end has been told there is no more news, and a wait is a sleep.
            activity.take_if(|activity| matches!(activity.work, MaybeDone::Gone));
        }
    }
}

/// A running handler or exchange.
struct Activity<'a> {
    work: MaybeDone<BoxFuture<'a, Answer>>,
    news: mpsc::Receiver<Box<Answer>>,
}

impl<'a> Activity<'a> {
    fn new(start: impl FnOnce(News) -> BoxFuture<'a, Answer>) -> Self {
        let (sender, news) = mpsc::channel(BACKLOG);
        Self { work: MaybeDone::Future(start(sender)), news }
    }

    /// Its next piece of news. How it ended comes last.
    async fn next(&mut self, wait_ms: u32) -> Answer {
        let next = async {
            tokio::select! {
                biased;
                () = &mut self.work => {}
                Some(news) = self.news.recv() => return *news,
            }
            self.news.close();
            self.news
                .try_recv()
                .ok()
                .map(|news| *news)
                .or_else(|| std::pin::Pin::new(&mut self.work).take_output())
                .unwrap_or(Answer::Nothing)
        };
        timeout(Duration::from_millis(wait_ms.into()), next).await.unwrap_or(Answer::Nothing)
    }
}

/// Waits for the store while the activity goes on, so that a slow store does not hold a handler up.
async fn beside<T>(activity: &mut Option<Activity<'_>>, access: impl Future<Output = T>) -> T {
    tokio::pin!(access);
    if let Some(activity) = activity {
        tokio::select! {
            biased;
            result = &mut access => return result,
            () = &mut activity.work => {}
        }
    }
    access.await
}

fn store_failed(error: crate::store::Error) -> Answer {
    warn(format_args!("the store failed: {error}"));
    Answer::Failed(error.to_string())
}

fn lacks(what: &str) -> Answer {
    Answer::Refused(ErrorCode::Internal.because(format_args!("this task was given no {what}")))
}

//! Sends the messages that a store has queued for its people, beside whatever else the process does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use parley_protocol_machines::limits::{NOTICE_POLL_SECONDS, POST_SECONDS};
use parley_protocol_machines::notify::{self, Abilities, Delivery, Post};
use parley_protocol_machines::store::Batch;
use parley_protocol_machines::{Fault, Io};
use parley_protocol_openapi::http::{Failure, NOT_PUBLIC, Request};
use tokio::runtime::Handle;
use tokio::sync::{Notify, RwLock};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::outbound::Outbound;
use crate::{Store, drive, lock, push};

const ABILITIES: Abilities = Abilities { push: true, public_only: true };
const POLL: Duration = Duration::from_secs(NOTICE_POLL_SECONDS as u64);
const DUTY_POLL: Duration = Duration::from_millis(250);
const DUTY_RENEWAL: Duration = Duration::from_secs(3);

/// Starts a process that will [`stay`], and says whether it could.
type Deputy = Box<dyn Fn() -> bool + Send + Sync>;

/// What the clones of one store share.
#[derive(Default)]
pub(crate) struct Courier {
    task: Mutex<Option<JoinHandle<()>>>,
    news: Notify,
    has_queued: AtomicBool,
    /// Read from a claim until its outcome is recorded, so that whoever writes has waited for all of them.
    sending: Arc<RwLock<()>>,
    outbound: Outbound,
    deputy: OnceLock<Deputy>,
}

/// Sees to it that the store's queue is looked at for as long as the store is in use.
pub(crate) fn attend(store: &Store) {
    let mut task = lock(&store.courier().task);
    if task.as_ref().is_none_or(JoinHandle::is_finished)
        && let Ok(runtime) = Handle::try_current()
    {
        let courier = store.courier().clone();
        let upgrade = store.downgrade();
        *task = Some(runtime.spawn(async move {
            let mut pause = POLL;
            loop {
                let _ = timeout(pause, courier.news.notified()).await;
                let Some(store) = upgrade() else { return };
                let again_in = if hand_over(&store).await { None } else { round(&store).await.again_in };
                pause = again_in.map_or(POLL, |pause| pause.min(POLL));
            }
        }));
    }
}

/// Hears of a batch that has been applied.
pub(crate) fn notice(store: &Store, batch: &Batch) {
    if notify::is_news(batch) {
        store.courier().has_queued.store(true, Ordering::Relaxed);
        store.courier().news.notify_one();
    }
}

/// Leaves the sending to other processes, which `deputy` starts, so that this one can end at any time.
pub fn depute(store: &Store, deputy: impl Fn() -> bool + Send + Sync + 'static) {
    let _ = store.courier().deputy.set(Box::new(deputy));
}

/// For a process that is about to end: hands the queue to a deputy, or else sends what is due if it has queued anything.
pub async fn finish(store: &Store) {
    if !hand_over(store).await && store.courier().has_queued.load(Ordering::Relaxed) {
        send_due(store).await;
    }
}

/// Sends what is due, and waits until that has been tried.
pub async fn send_due(store: &Store) {
    loop {
        let was_busy = store.courier().sending.try_write().is_err();
        let started = round(store).await.started;
        drop(store.courier().sending.write().await);
        if started == 0 && !was_busy {
            return;
        }
    }
}

/// A deputy's work: sends until the queue is empty, or it is no longer `wanted`.
pub async fn stay(store: &Store, wanted: impl Fn() -> bool) -> Result<(), Fault> {
    let mut renewed: Option<Instant> = None;
    loop {
        if renewed.is_none_or(|at| at.elapsed() > DUTY_RENEWAL) {
            drive(store, |io| async move { notify::renew_duty(&io).await }).await?;
            renewed = Some(Instant::now());
        }
        let Progress { started, again_in } = round(store).await;
        if started == 0 && again_in.is_none() || !wanted() {
            drop(store.courier().sending.write().await);
            drive(store, |io| async move { notify::leave_duty(&io).await }).await?;
            // A command may have queued something just now, and left it to us.
            if !wanted() || !drive(store, |io| async move { notify::take_duty(&io).await }).await? {
                return Ok(());
            }
        }
        sleep(DUTY_POLL).await;
    }
}

/// Whether the queue is another process's concern.
async fn hand_over(store: &Store) -> bool {
    let Some(deputy) = store.courier().deputy.get() else { return false };
    // If the process ended between taking the duty and starting the deputy, nobody would do it.
    let _alone = store.courier().sending.write().await;
    let take = |io: Io| async move {
        let _ = notify::watch(&io).await;
        notify::take_duty(&io).await
    };
    drive(store, take).await != Ok(true) || deputy()
}

struct Progress {
    started: usize,
    again_in: Option<Duration>,
}

/// Starts the posts that are due. Each has a task of its own, so that a slow channel holds up no other.
async fn round(store: &Store) -> Progress {
    let sending = Arc::new(store.courier().sending.clone().read_owned().await);
    let round = drive(store, |io| async move { notify::due(&io, ABILITIES).await }).await.unwrap_or_default();
    let started = round.posts.len();
    for post in round.posts {
        let store = store.clone();
        let sending = sending.clone();
        tokio::spawn(async move {
            let claim = post.claim.clone();
            let delivery = deliver(&store.courier().outbound, post).await;
            // If this fails the claim lapses, and the message is sent again.
            let _ = drive(&store, |io| async move { notify::sent(&io, &claim, delivery).await }).await;
            store.courier().news.notify_one();
            drop((store, sending));
        });
    }
    Progress { started, again_in: round.again_in.map(|seconds| Duration::from_secs(seconds.into())) }
}

async fn deliver(outbound: &Outbound, mut post: Post) -> Delivery {
    let (Ok(body), Ok(url)) = (push::seal(&mut post), post.url.parse()) else { return Delivery::Unanswered };
    let Post { headers, public_only, .. } = post;
    let request = Request {
        method: "POST".into(),
        url,
        headers,
        body: Some(body),
        public_only,
        max_bytes: 0,
        timeout: POST_SECONDS,
    };
    match outbound.send(&request).await {
        Ok(response) => Delivery::Status(response.status),
        Err(Failure::NotSent(why)) if why.contains(NOT_PUBLIC) => Delivery::NotPublic,
        Err(_) => Delivery::Unanswered,
    }
}

//! Group commit: the batches that arrive during one sync share the next.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parley_protocol_machines::limits::MAX_BATCHES_PER_SYNC;
use parley_protocol_machines::sql::Plan;
use rusqlite::{Connection, TransactionBehavior, params_from_iter};
use tokio::sync::{mpsc, oneshot};

use super::Readers;
use super::connection::PATIENCE;
use crate::store::Error;

pub(super) struct Writer {
    // Dropped first, which ends the thread.
    queue: mpsc::Sender<Job>,
    _thread: Joined,
}

struct Job {
    plan: Plan,
    asked: Instant,
    answer: oneshot::Sender<Result<bool, Error>>,
}

impl Writer {
    /// Opens the file on a new thread, which then does all the writing.
    pub(super) async fn start(readers: Arc<Readers>) -> Result<Self, Error> {
        let (queue, jobs) = mpsc::channel(MAX_BATCHES_PER_SYNC);
        let (tell, opened) = oneshot::channel();
        let thread = thread::Builder::new().name("parley-store".into()).spawn(move || {
            let _ = tell.send(readers.open());
            write(&readers, jobs);
        });
        let thread = thread.map_err(Error::new)?;
        opened.await.map_err(Error::new)??;
        Ok(Self { queue, _thread: Joined(Some(thread)) })
    }

    pub(super) async fn apply(&self, plan: Plan) -> Result<bool, Error> {
        let (answer, answered) = oneshot::channel();
        self.queue.send(Job { plan, asked: Instant::now(), answer }).await.map_err(Error::new)?;
        answered.await.map_err(Error::new)?
    }
}

/// It takes a reader's connection when it first needs one, so a command that only reads opens no second.
fn write(readers: &Readers, mut jobs: mpsc::Receiver<Job>) {
    let connect = || {
        let mut connection = readers.take()?;
        connection.busy_handler(Some(wait_for_lock)).map(|()| connection).map_err(Error::new)
    };
    let mut kept = None;
    let mut group = Vec::new();
    while jobs.blocking_recv_many(&mut group, MAX_BATCHES_PER_SYNC) > 0 {
        for late in group.extract_if(.., |job| job.asked.elapsed() > PATIENCE) {
            let _ = late.answer.send(Err(Error::new("the store is too busy, or is locked by another process")));
        }
        let outcomes = match kept.take().map_or_else(connect, Ok) {
            Ok(connection) => commit(kept.insert(connection), &group),
            Err(error) => vec![Err(error); group.len()],
        };
        for (job, outcome) in group.drain(..).zip(outcomes) {
            let _ = job.answer.send(outcome);
        }
    }
}

/// SQLite's own handler backs off to 100 ms, which would let a busy process starve the others.
fn wait_for_lock(attempts: i32) -> bool {
    thread::sleep(Duration::from_millis(1));
    u128::from(attempts.unsigned_abs()) < PATIENCE.as_millis()
}

/// Even a refusal is told only after the commit, since it may rest on a batch before it in the group.
fn commit(connection: &mut Connection, group: &[Job]) -> Vec<Result<bool, Error>> {
    let all_fail = |error| vec![Err(Error::new(error)); group.len()];
    if group.is_empty() {
        return Vec::new();
    }
    {
        let transaction = match connection.transaction_with_behavior(TransactionBehavior::Immediate) {
            Ok(transaction) => transaction,
            Err(error) => return all_fail(error),
        };
        match group.iter().map(|job| run(&transaction, &job.plan).map(Ok)).collect() {
            Ok(outcomes) => return transaction.commit().map_or_else(all_fail, |()| outcomes),
            Err(error) if group.len() == 1 => return all_fail(error),
            Err(_) => {}
        }
    }
    // All was rolled back. Halving finds the batch that failed, and spares the others.
    let (first, second) = group.split_at(group.len() / 2);
    [commit(connection, first), commit(connection, second)].concat()
}

fn run(connection: &Connection, plan: &Plan) -> rusqlite::Result<bool> {
    for guard in &plan.guards {
        if !connection.prepare_cached(guard.sql)?.exists(params_from_iter(&guard.params))? {
            return Ok(false);
        }
    }
    for write in &plan.writes {
        connection.prepare_cached(write.sql)?.execute(params_from_iter(&write.params))?;
    }
    Ok(true)
}

/// Waits for the connection to close, so that a program that ends leaves one whole file.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

//! Group commit, and the same for reads: the statements that arrive during one transaction share the next.
//!
//! None joins a transaction that has begun, so a read still sees every batch that had ended when it was asked for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use parley_protocol_core::json::Value;
use parley_protocol_machines::limits::{MAX_GROUP_BYTES, MAX_GROUP_STATEMENTS, MAX_GROUPS_IN_FLIGHT};
use parley_protocol_machines::sql::Statement;
use parley_protocol_machines::store::Row;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::{Database, Failed, PATIENCE, explain, row, silent};
use crate::store::{Error, lock};

/// Statements of one text.
pub(super) struct Queue {
    database: Database,
    /// The text that runs many of them.
    together: &'static str,
    waiting: Mutex<VecDeque<Job>>,
    turns: Semaphore,
}

struct Job {
    statement: Statement,
    answer: oneshot::Sender<Result<Vec<Row>, Error>>,
}

impl Queue {
    pub(super) fn new(database: Database, together: &'static str) -> Self {
        Self { database, together, waiting: Mutex::default(), turns: Semaphore::new(MAX_GROUPS_IN_FLIGHT) }
    }

    pub(super) async fn ask(self: &Arc<Self>, begin: &'static str, statement: Statement) -> Result<Vec<Row>, Error> {
        let (answer, answered) = oneshot::channel();
        lock(&self.waiting).push_back(Job { statement, answer });
        // In a task, so that a caller that gives up does not take its group with it. Most find their job gone.
        let queue = Arc::clone(self);
        tokio::spawn(async move {
            let _turn = queue.turns.acquire().await;
            queue.run(begin, queue.next_group()).await;
        });
        timeout(PATIENCE, answered).await.map_err(|_| silent(PATIENCE))?.map_err(Error::new)?
    }

    fn next_group(&self) -> Vec<Job> {
        let mut waiting = lock(&self.waiting);
        waiting.retain(|job| !job.answer.is_closed());
        let mut bytes = 0;
        let fits = |job: &&Job| {
            bytes += job.statement.params.iter().flatten().map(String::len).sum::<usize>();
            bytes <= MAX_GROUP_BYTES
        };
        let count = waiting.iter().take(MAX_GROUP_STATEMENTS).take_while(fits).count().max(1).min(waiting.len());
        waiting.drain(..count).collect()
    }

    async fn run(&self, begin: &str, group: Vec<Job>) {
        let mut groups = vec![group];
        while let Some(mut group) = groups.pop() {
            let answers = match &group[..] {
                [] => continue,
                [job] => vec![self.database.ask(begin, &job.statement).await],
                _ => match self.ask_together(begin, &group).await {
                    Ok(rows) => rows.into_iter().map(Ok).collect(),
                    // Halving finds the statement that failed, and spares the others.
                    Err(Failed { blames_one: true, .. }) => {
                        groups.extend([group.split_off(group.len() / 2), group]);
                        continue;
                    }
                    Err(Failed { error, .. }) => vec![Err(error); group.len()],
                },
            };
            for (job, answer) in group.into_iter().zip(answers) {
                let _ = job.answer.send(answer);
            }
        }
    }

    /// The rows of each.
    async fn ask_together(&self, begin: &str, group: &[Job]) -> Result<Vec<Vec<Row>>, Failed> {
        let params =
            |job: &Job| job.statement.params.iter().map(|param| Value::from(param.as_deref())).collect::<Value>();
        let all = group.iter().map(params).collect::<Value>().to_compact();
        let mut answers = vec![Vec::new(); group.len()];
        for found in self.database.transact(begin, &Statement { sql: self.together, params: vec![Some(all)] }).await? {
            let place: i32 = found.try_get(2).map_err(explain)?;
            let answer = usize::try_from(place - 1).ok().and_then(|index| answers.get_mut(index));
            answer.ok_or_else(|| Error::new("the server answered what was not asked"))?.push(row(&found)?);
        }
        Ok(answers)
    }
}

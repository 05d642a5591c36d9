//! The store on a server. A read or a batch is one round trip on a pooled connection, which others may share.

mod connect;
mod queue;
mod tls;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{Object, Pool, PoolError};
use parley_protocol_machines::limits::{MAX_STORE_CONNECTIONS, STORE_ANSWER_SECONDS};
use parley_protocol_machines::sql::{Dialect, Server, Statement, Transaction};
use parley_protocol_machines::store::{Batch, Read, Row};
use tokio::time::{Instant, timeout_at};
use tokio_postgres::types::Type;

use self::connect::Connector;
use self::queue::Queue;
use crate::store::Error;

const PATIENCE: Duration = Duration::from_secs(STORE_ANSWER_SECONDS as u64);

pub(crate) struct Postgres {
    database: Database,
    /// By the text of the statements that wait in each.
    queues: BTreeMap<&'static str, Arc<Queue>>,
}

#[derive(Clone)]
struct Database(Pool<Connector>);

/// Why a transaction failed.
struct Failed {
    error: Error,
    /// That it was rolled back because of what some statement asked for, and the connection is sound.
    blames_one: bool,
}

impl Postgres {
    pub(crate) async fn open(server: &Server) -> Result<Self, Error> {
        let opening = async {
            let pool = Pool::builder(Connector::new(server)?).max_size(MAX_STORE_CONNECTIONS);
            let database = Database(pool.build().map_err(Error::new)?);
            drop(database.connection(Instant::now() + PATIENCE).await?);
            let queue = |(&alone, &together)| (alone, Arc::new(Queue::new(database.clone(), together)));
            Ok(Self { queues: Transaction::get().together.iter().map(queue).collect(), database })
        };
        opening.await.map_err(|error: Error| Error(format!("cannot open the PostgreSQL store: {error}")))
    }

    pub(crate) async fn read(&self, read: &Read) -> Result<Vec<Row>, Error> {
        self.ask(&Transaction::get().begin_read, Dialect::Postgres.read(read)).await
    }

    pub(crate) async fn apply(&self, batch: &Batch) -> Result<bool, Error> {
        let statement = Dialect::Postgres.apply(batch).map_err(Error)?.guards.remove(0);
        Ok(!self.ask(&Transaction::get().begin_batch, statement).await?.is_empty())
    }

    async fn ask(&self, begin: &'static str, statement: Statement) -> Result<Vec<Row>, Error> {
        match self.queues.get(statement.sql) {
            Some(queue) => queue.ask(begin, statement).await,
            None => self.database.ask(begin, &statement).await,
        }
    }
}

impl Database {
    async fn ask(&self, begin: &str, statement: &Statement) -> Result<Vec<Row>, Error> {
        self.transact(begin, statement).await.map_err(|failed| failed.error)?.iter().map(row).collect()
    }

    async fn transact(&self, begin: &str, statement: &Statement) -> Result<Vec<tokio_postgres::Row>, Failed> {
        let deadline = Instant::now() + PATIENCE;
        let connection = self.connection(deadline).await?;
        let client = &connection.client;
        let params: Vec<_> = statement.params.iter().map(|param| (param as _, Type::TEXT)).collect();
        let transaction = async {
            // Each is sent when it is first polled, so a caller that gives up cannot leave the transaction open.
            let (begun, rows, ended) = tokio::join!(
                biased;
                client.batch_execute(begin),
                client.query_typed(statement.sql, &params),
                client.batch_execute(Transaction::get().end),
            );
            begun.map_err(explain)?;
            let rows = rows
                .map_err(|error| Failed { blames_one: ended.is_ok() && blames_one(&error), error: explain(error) })?;
            ended.map_err(explain)?;
            Ok::<_, Failed>(rows)
        };
        let rows = timeout_at(deadline, transaction).await.unwrap_or_else(|_| Err(silent(PATIENCE).into()));
        if rows.as_ref().is_err_and(|failed| !failed.blames_one) {
            // It may hang, or lead to a server that is no longer the primary.
            drop(Object::take(connection));
        }
        rows
    }

    async fn connection(&self, deadline: Instant) -> Result<Object<Connector>, Error> {
        timeout_at(deadline, self.0.get()).await.map_err(|_| silent(PATIENCE))?.map_err(|error| match error {
            PoolError::Backend(error) => error,
            other => Error::new(other),
        })
    }
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self { error, blames_one: false }
    }
}

fn blames_one(error: &tokio_postgres::Error) -> bool {
    error.code().is_some_and(|state| Transaction::get().blames_one.iter().any(|class| state.code().starts_with(class)))
}

fn row(row: &tokio_postgres::Row) -> Result<Row, Error> {
    Ok(Row { key: row.try_get(0).map_err(explain)?, value: row.try_get(1).map_err(explain)? })
}

/// Leaves out the server's detail, which can quote a row.
fn explain(error: tokio_postgres::Error) -> Error {
    match (error.as_db_error(), std::error::Error::source(&error)) {
        (Some(refusal), _) => Error::new(refusal.message()),
        (None, Some(cause)) => Error(format!("{error}: {cause}")),
        (None, None) => Error::new(error),
    }
}

fn silent(patience: Duration) -> Error {
    Error(format!("the server did not answer within {} seconds", patience.as_secs()))
}

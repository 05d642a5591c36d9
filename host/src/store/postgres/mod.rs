//! The store on a server. A read or a batch is one round trip on a pooled connection.

mod connect;
mod tls;

use std::time::Duration;

use deadpool::managed::{Object, Pool, PoolError};
use parley_protocol_machines::limits::{MAX_STORE_CONNECTIONS, STORE_ANSWER_SECONDS};
use parley_protocol_machines::sql::{Dialect, Server, Statement, Transaction};
use parley_protocol_machines::store::{Batch, Read, Row};
use tokio::time::{Instant, timeout_at};
use tokio_postgres::types::Type;

use self::connect::Connector;
use crate::store::Error;

const PATIENCE: Duration = Duration::from_secs(STORE_ANSWER_SECONDS as u64);

pub(crate) struct Postgres(Pool<Connector>);

impl Postgres {
    pub(crate) async fn open(server: &Server) -> Result<Self, Error> {
        let opening = async {
            let pool = Pool::builder(Connector::new(server)?).max_size(MAX_STORE_CONNECTIONS);
            let store = Self(pool.build().map_err(Error::new)?);
            store.connection(Instant::now() + PATIENCE).await.map(|_| store)
        };
        opening.await.map_err(|error: Error| Error(format!("cannot open the PostgreSQL store: {error}")))
    }

    pub(crate) async fn read(&self, read: &Read) -> Result<Vec<Row>, Error> {
        self.query(&Transaction::get().begin_read, &Dialect::Postgres.read(read)).await?.iter().map(row).collect()
    }

    pub(crate) async fn apply(&self, batch: &Batch) -> Result<bool, Error> {
        let plan = Dialect::Postgres.apply(batch).map_err(Error)?;
        Ok(!self.query(&Transaction::get().begin_batch, &plan.guards[0]).await?.is_empty())
    }

    async fn query(&self, begin: &str, statement: &Statement) -> Result<Vec<tokio_postgres::Row>, Error> {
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
            begun.and(rows).and_then(|rows| ended.map(|()| rows)).map_err(explain)
        };
        let rows = timeout_at(deadline, transaction).await.unwrap_or_else(|_| Err(silent(PATIENCE)));
        if rows.is_err() {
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

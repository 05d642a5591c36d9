//! The store on a server. A read or a batch is one round trip on a pooled connection.

mod tls;
mod url;

use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError};
use parley_protocol_machines::store::{Batch, Read, Row};
use parley_protocol_sql::{Dialect, Server, Statement};
use tokio::time::{Instant, timeout_at};
use tokio_postgres::Client;

use crate::Error;

const MAX_CONNECTIONS: usize = 16;

/// Longer than the server's own limit on a statement, whose error says more.
const PATIENCE: Duration = Duration::from_secs(15);

pub(crate) struct Postgres(Pool);

impl Postgres {
    pub(crate) async fn open(server: &Server) -> Result<Self, Error> {
        let opening = async {
            let manager = Manager::new(url::config(server)?, tls::connector(&server.trust)?);
            let pool = Pool::builder(manager).max_size(MAX_CONNECTIONS);
            let pool = pool.post_create(Hook::async_fn(|client, _| {
                Box::pin(async { prepare(client).await.map_err(|error| HookError::message(error.0)) })
            }));
            let store = Self(pool.build().map_err(Error::new)?);
            store.client(Instant::now() + PATIENCE).await.map(|_| store)
        };
        opening.await.map_err(|error: Error| Error(format!("cannot open the PostgreSQL store: {error}")))
    }

    pub(crate) async fn read(&self, read: &Read) -> Result<Vec<Row>, Error> {
        self.query(&Dialect::Postgres.read(read)).await?.iter().map(row).collect()
    }

    pub(crate) async fn apply(&self, batch: &Batch) -> Result<bool, Error> {
        let plan = Dialect::Postgres.apply(batch).map_err(Error)?;
        Ok(!self.query(&plan.guards[0]).await?.is_empty())
    }

    async fn query(&self, statement: &Statement) -> Result<Vec<tokio_postgres::Row>, Error> {
        let deadline = Instant::now() + PATIENCE;
        let client = self.client(deadline).await?;
        let params: Vec<_> = statement.params.iter().map(|param| param as _).collect();
        let query = async { client.query(&client.prepare_cached(statement.sql).await?, &params).await };
        let rows = timeout_at(deadline, query).await.map_err(silent).and_then(|rows| rows.map_err(explain));
        if rows.is_err() {
            // It may hang, or lead to a server that is no longer the primary.
            drop(Object::take(client));
        }
        rows
    }

    async fn client(&self, deadline: Instant) -> Result<Object, Error> {
        timeout_at(deadline, self.0.get()).await.map_err(silent)?.map_err(|error| match error {
            PoolError::Backend(error) => explain(error),
            PoolError::PostCreateHook(error) => Error::new(error),
            other => Error::new(other),
        })
    }
}

async fn prepare(client: &Client) -> Result<(), Error> {
    let mut found = None;
    loop {
        let step = Dialect::Postgres.open(found.as_ref()).map_err(Error)?;
        for sql in step.run {
            client.batch_execute(sql).await.map_err(explain)?;
        }
        let Some(query) = step.query else { return Ok(()) };
        found = Some(row(&client.query_one(query, &[]).await.map_err(explain)?)?);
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

fn silent(_: tokio::time::error::Elapsed) -> Error {
    Error(format!("the server did not answer within {} seconds", PATIENCE.as_secs()))
}

//! New connections, by the first route that leads to a database that opens.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use parley_protocol_machines::sql::{ChannelBinding, Dialect, Route, Server, Tls};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_postgres::config::{self, SslMode};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{explain, row, silent, tls};
use crate::store::{Error, System};

/// So that a name's next address is still tried when its first is silent.
const EACH_ADDRESS: Duration = Duration::from_secs(5);

pub(super) struct Connector {
    server: Server,
    /// One for each route.
    tls: Vec<MakeRustlsConnect>,
    last_good: AtomicUsize,
}

pub(super) struct Connection {
    pub(super) client: Client,
    /// Ends with the connection, even if the server never answers.
    _socket: JoinSet<Result<(), tokio_postgres::Error>>,
}

impl Manager for Connector {
    type Type = Connection;
    type Error = Error;

    async fn create(&self) -> Result<Connection, Error> {
        let first = self.last_good.load(Ordering::Relaxed);
        let count = self.tls.len();
        let mut problems = Vec::new();
        for index in (first..count).chain(0..first) {
            match self.connect(index).await {
                Ok(connection) => {
                    self.last_good.store(index, Ordering::Relaxed);
                    return Ok(connection);
                }
                Err(error) => problems.push(error.0),
            }
        }
        Err(Error(problems.join("; ")))
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Error> {
        if connection.client.is_closed() { Err(RecycleError::message("it has closed")) } else { Ok(()) }
    }
}

impl Connector {
    pub(super) fn new(server: &Server) -> Result<Self, Error> {
        let tls = server.routes.iter().map(|route| tls::connector(&route.trust, server.channel_binding));
        Ok(Self { server: server.clone(), tls: tls.collect::<Result<_, _>>()?, last_good: AtomicUsize::new(0) })
    }

    async fn connect(&self, index: usize) -> Result<Connection, Error> {
        let route = &self.server.routes[index];
        let patience = seconds(self.server.connect_seconds);
        let config = config(&self.server, route);
        let connected = timeout(patience, config.connect(self.tls[index].clone())).await;
        let (client, socket) = connected.map_err(|_| silent(patience))?.map_err(|error| {
            let advice = if error.to_string().contains("TLS") { route.advice } else { "" };
            Error(format!("{}{advice}", explain(error)))
        })?;
        let connection = Connection { client, _socket: JoinSet::from_iter([socket]) };
        prepare(&connection.client).await.map(|()| connection)
    }
}

fn config(server: &Server, route: &Route) -> Config {
    let mut config = Config::new();
    config.host(&route.host).port(route.port).user(&server.user).dbname(&server.database);
    config.connect_timeout(EACH_ADDRESS);
    config.ssl_mode(match route.tls {
        Tls::Disable => SslMode::Disable,
        Tls::Prefer => SslMode::Prefer,
        Tls::Require => SslMode::Require,
    });
    config.channel_binding(match server.channel_binding {
        ChannelBinding::Disable => config::ChannelBinding::Disable,
        ChannelBinding::Prefer => config::ChannelBinding::Prefer,
        ChannelBinding::Require => config::ChannelBinding::Require,
    });
    route.address.map(|address| config.hostaddr(address));
    route.password.find(&System).map(|password| config.password(password));
    server.application_name.as_ref().map(|name| config.application_name(name));
    server.options.as_ref().map(|options| config.options(options));
    server.tcp_user_timeout_ms.map(|ms| config.tcp_user_timeout(Duration::from_millis(ms.into())));
    config.keepalives(server.keepalives.is_some());
    if let Some(keepalives) = server.keepalives {
        keepalives.idle_seconds.map(|idle| config.keepalives_idle(seconds(idle)));
        keepalives.interval_seconds.map(|interval| config.keepalives_interval(seconds(interval)));
        keepalives.count.map(|count| config.keepalives_retries(count));
    }
    config
}

fn seconds(seconds: u32) -> Duration {
    Duration::from_secs(seconds.into())
}

async fn prepare(client: &Client) -> Result<(), Error> {
    let mut found = None;
    loop {
        let step = Dialect::Postgres.open(found.as_ref()).map_err(Error)?;
        for sql in step.run {
            client.batch_execute(sql).await.map_err(explain)?;
        }
        let Some(query) = step.query else { return Ok(()) };
        found = Some(row(&client.query_typed_one(query, &[]).await.map_err(explain)?)?);
    }
}

//! A `postgres://` URL, read as libpq would read it. Drivers differ, so none of them is shown the URL.
//!
//! No error quotes a value: a mistyped password can land in any part.

mod parameters;
mod password;
#[cfg(test)]
mod tests;
mod tls;

use std::net::IpAddr;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use crate::home::{self, Surroundings};
use crate::limits::STORE_ANSWER_SECONDS;
use serde::Serialize;

use self::parameters::Parameters;
pub use self::password::Password;
pub use self::tls::{Tls, Trust};

const PORT: u16 = 5432;
const LEAST_CONNECT_SECONDS: u32 = 2;

/// Where libpq looks for a socket, as Linux distributions build it and as it comes.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// How to reach a PostgreSQL server.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Server {
    /// To be tried in turn, until one leads to a database that opens. There is at least one.
    pub routes: Vec<Route>,
    /// The role.
    pub user: String,
    /// The database's name.
    pub database: String,
    /// For the server's command line.
    pub options: Option<String>,
    /// What the server calls this program. There is no default, since PgBouncer would leave it on the session.
    pub application_name: Option<String>,
    /// Whether signing in is tied to the TLS connection.
    pub channel_binding: ChannelBinding,
    /// How long each route may take to connect and sign in.
    pub connect_seconds: u32,
    /// None if they are turned off.
    pub keepalives: Option<Keepalives>,
    /// How long sent data may go unacknowledged, where the platform can be told.
    pub tcp_user_timeout_ms: Option<u32>,
}

/// One of a URL's hosts.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Route {
    /// A name or an address, which the certificate must have, or the folder of a socket if it starts with `/`.
    pub host: String,
    /// Where to connect, instead of looking `host` up.
    pub address: Option<IpAddr>,
    /// It also names a socket.
    pub port: u16,
    /// For this host.
    pub password: Password,
    /// Whether the connection is encrypted.
    pub tls: Tls,
    /// Whose certificate is accepted.
    pub trust: Trust,
    /// What to add to the error if TLS fails.
    pub advice: &'static str,
}

/// Whether signing in is tied to the TLS connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChannelBinding {
    /// Never.
    Disable,
    /// If the server offers it.
    Prefer,
    /// Always.
    Require,
}

/// TCP's probes of a silent connection, where the platform can be told. None is the system's default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Keepalives {
    /// Before the first.
    pub idle_seconds: Option<u32>,
    /// Between them.
    pub interval_seconds: Option<u32>,
    /// How many may be lost.
    pub count: Option<u32>,
}

impl Server {
    /// Takes what follows `postgres://`.
    pub(crate) fn parse(url: &str, around: &dyn Surroundings) -> Result<Self, String> {
        let given = Parameters::read(url, around)?;
        let user = given.get("user").map(String::from).or_else(|| around.user_name());
        let user = user.ok_or("user must be given, since this process has no login name")?;
        let database = given.get("dbname").unwrap_or(&user).to_owned();
        let routes = routes(&given, [&database, &user], around)?;
        let share = STORE_ANSWER_SECONDS / u32::try_from(routes.len()).unwrap_or(u32::MAX);
        let keepalives = Keepalives {
            idle_seconds: given.positive("keepalives_idle")?,
            interval_seconds: given.positive("keepalives_interval")?,
            count: given.positive("keepalives_count")?,
        };
        let keeps_alive = given.get("keepalives").is_none() || given.positive("keepalives")?.is_some();
        let application_name = given.get("application_name").or(given.get("fallback_application_name"));
        Ok(Self {
            routes,
            user,
            database,
            options: given.get("options").map(String::from),
            application_name: application_name.map(String::from),
            channel_binding: match given.get("channel_binding") {
                Some("disable") => ChannelBinding::Disable,
                Some("prefer") | None => ChannelBinding::Prefer,
                Some("require") => ChannelBinding::Require,
                Some(_) => return Err(given.fault("channel_binding", "must be disable, prefer or require")),
            },
            connect_seconds: given.positive("connect_timeout")?.unwrap_or(share).max(LEAST_CONNECT_SECONDS),
            keepalives: keeps_alive.then_some(keepalives),
            tcp_user_timeout_ms: given.positive("tcp_user_timeout")?,
        })
    }
}

fn routes(given: &Parameters, [database, user]: [&str; 2], around: &dyn Surroundings) -> Result<Vec<Route>, String> {
    let hosts = given.list("host");
    let addresses = given.list("hostaddr");
    let ports = given.list("port");
    let count = hosts.len().max(addresses.len()).max(1);
    if !hosts.is_empty() && !addresses.is_empty() && hosts.len() != addresses.len() {
        return Err(given.fault("hostaddr", "must have one address for each host"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(given.fault("port", "must be one number, or one for each host"));
    }
    let usual = SOCKET_FOLDERS.into_iter().find(|folder| around.find(Path::new(folder)).is_some());
    let route = |index: usize| {
        let address: Option<IpAddr> =
            given.parse("hostaddr", addresses.get(index).copied(), "must be an IP address")?;
        let port = ports.get(index).or(ports.first()).copied();
        let port = given.parse("port", port, "must be a number from 1 to 65535")?.map_or(PORT, NonZeroU16::get);
        let named = hosts.get(index).filter(|host| !(host.is_empty() || address.is_some() && host.starts_with('/')));
        let host = named.map(ToString::to_string).or(address.map(|address| address.to_string()));
        let host = host.unwrap_or_else(|| usual.unwrap_or("localhost").into());
        if host.starts_with('@') {
            return Err(given.fault("host", "cannot be an abstract socket"));
        }
        let known_as = if Some(&*host) == usual { "localhost" } else { &host };
        let password = Password::choose(given, [known_as, &port.to_string(), database, user], around)?;
        let (tls, trust, advice) = tls::choose(given, &host, address, around)?;
        Ok(Route { host, address, port, password, tls, trust, advice })
    };
    (0..count).map(route).collect()
}

/// The file that a parameter names.
fn named_file(given: &Parameters, name: &str, around: &dyn Surroundings) -> Result<Option<PathBuf>, String> {
    let path = given.get(name).map(|path| home::path(path.as_ref(), around)).transpose();
    let path = path.map_err(|_| given.fault(name, "must be a path in full: no shell reads it"))?;
    // The process may change its folder before it next connects.
    Ok(path.map(|path| around.find(&path).unwrap_or(path)))
}

/// One of libpq's own files, which Windows keeps elsewhere.
fn usual_file(in_home: &str, on_windows: &str, around: &dyn Surroundings) -> Option<PathBuf> {
    let windows = around.variable("APPDATA").map(|folder| Path::new(&folder).join("postgresql").join(on_windows));
    windows.or_else(|| Some(around.user_home()?.join(in_home)))
}

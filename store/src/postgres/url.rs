//! The driver's settings for a server. No error quotes any of its URL: a mistyped password can land in any part.

use std::env;
use std::time::Duration;

use parley_protocol_sql::{Server, Tls};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use crate::Error;

pub(super) fn config(server: &Server) -> Result<Config, Error> {
    let mut config: Config = server.url.parse().map_err(|_| {
        Error::new("expected postgres://USER:PASSWORD@HOST:PORT/DATABASE; the port or a parameter is not understood")
    })?;
    config.ssl_mode(match server.tls {
        Tls::Disable => SslMode::Disable,
        Tls::Prefer => SslMode::Prefer,
        Tls::Require => SslMode::Require,
    });
    if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("parley");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(5));
    }
    Ok(config)
}

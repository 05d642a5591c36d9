//! A `postgres://` URL, read as libpq reads it. No error quotes any of it: a mistyped password can land in any part.

use std::env;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use super::tls::Trust;
use crate::Error;

/// Takes what follows `postgres://`.
pub(super) fn parse(url: &str) -> Result<(Config, Trust), Error> {
    if url.rsplit_once('@').is_some_and(|(credentials, _)| credentials.contains(['@', '/', '?'])) {
        return Err(Error::new("in a user name, password or parameter, write @ as %40, / as %2F and ? as %3F"));
    }
    let (place, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut mode, mut roots, mut others) = (None, None, Vec::new());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", value)) => roots = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
            Some(("sslcert" | "sslkey", _)) => return Err(Error::new("client certificates are not supported")),
            _ => others.push(parameter),
        }
    }
    let mut config: Config = format!("postgres://{place}?{}", others.join("&")).parse().map_err(|_| {
        Error::new("expected postgres://USER:PASSWORD@HOST:PORT/DATABASE; the port or a parameter is not understood")
    })?;

    let mode = mode.unwrap_or(if roots.is_some() { "verify-full" } else { "prefer" });
    let (mode, trust) = match (mode, roots) {
        ("disable", _) => (SslMode::Disable, Trust::Anyone),
        ("allow" | "prefer", None) => (SslMode::Prefer, Trust::Anyone),
        ("require", None) => (SslMode::Require, Trust::Anyone),
        ("verify-full", roots) => (SslMode::Require, Trust::Host { roots: roots.filter(|roots| roots != "system") }),
        ("allow" | "prefer" | "require" | "verify-ca", Some(roots)) if roots != "system" => {
            (SslMode::Require, Trust::Issuer { roots })
        }
        ("allow" | "prefer" | "require" | "verify-ca", _) => {
            return Err(Error::new("anyone can get a certificate that the system trusts; use sslmode=verify-full"));
        }
        _ => return Err(Error::new("sslmode must be disable, prefer, require, verify-ca or verify-full")),
    };
    config.ssl_mode(mode);
    if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("parley");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(5));
    }
    Ok((config, trust))
}

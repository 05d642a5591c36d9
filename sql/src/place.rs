//! A store's name, read as libpq would read it. No error quotes any of it: a mistyped password can land in any part.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

/// Where a store is.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "store", rename_all = "snake_case")]
pub enum Place {
    /// In this process.
    Memory,
    /// In the file of that name.
    Sqlite,
    /// On a server.
    Postgres(Server),
}

/// How to reach a PostgreSQL server. Drivers differ in how they read TLS settings, so none is left in the URL.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Server {
    /// For the driver. It may hold a password.
    pub url: String,
    /// Whether the connection is encrypted.
    pub tls: Tls,
    /// Whose certificate is accepted.
    pub trust: Trust,
}

/// Whether a connection is encrypted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tls {
    /// Never.
    Disable,
    /// If the server offers it.
    Prefer,
    /// Always.
    Require,
}

/// How far the server's certificate is checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "check", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant explains its field")]
pub enum Trust {
    /// Any certificate will do: the connection is only encrypted.
    Anyone,
    /// It must come from a root in this file.
    Issuer { roots: String },
    /// It must also name the host. With no file, the roots are the system's.
    Host { roots: Option<String> },
}

/// What libpq takes from the environment when a URL does not say. An empty variable is unset.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    /// `PGSSLMODE`.
    pub sslmode: Option<String>,
    /// `PGSSLROOTCERT`.
    pub sslrootcert: Option<String>,
}

impl Place {
    /// Reads the path of a SQLite file, a `postgres://` URL or `:memory:`.
    pub fn parse(name: &str, environment: Environment) -> Result<Self, &'static str> {
        let name = name.trim();
        match name.split_once("://") {
            Some(("postgres" | "postgresql", rest)) => Server::parse(rest, environment).map(Self::Postgres),
            None if name == ":memory:" => Ok(Self::Memory),
            // The other form of a connection string would become the name of a file, password and all.
            None if !name.is_empty() && !["host=", "dbname=", "password="].iter().any(|word| name.contains(word)) => {
                Ok(Self::Sqlite)
            }
            _ => Err("a store is the path of a file, or a URL that starts with postgres://"),
        }
    }
}

impl Server {
    /// Takes what follows `postgres://`.
    fn parse(url: &str, Environment { sslmode, sslrootcert }: Environment) -> Result<Self, &'static str> {
        if url.rsplit_once('@').is_some_and(|(credentials, _)| credentials.contains(['@', '/', '?'])) {
            return Err("in a user name, password or parameter, write @ as %40, / as %2F and ? as %3F");
        }
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let [mut mode, mut roots] = [sslmode, sslrootcert].map(|set| set.filter(|text| !text.is_empty()));
        let mut others = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = || percent_decode_str(value).decode_utf8_lossy().into_owned();
            match &*percent_decode_str(name).decode_utf8_lossy().to_ascii_lowercase() {
                "sslmode" => mode = Some(value()),
                "sslrootcert" => roots = Some(value()),
                "sslcert" | "sslkey" => return Err("client certificates are not supported"),
                // Some drivers pass over a misspelled one, and would then check nothing.
                name if name.starts_with("ssl") => return Err("TLS is set by sslmode and sslrootcert alone"),
                _ => others.push(parameter),
            }
        }
        let mode = mode.as_deref().unwrap_or(if roots.is_some() { "verify-full" } else { "prefer" });
        let (tls, trust) = match (mode, roots) {
            ("disable", _) => (Tls::Disable, Trust::Anyone),
            ("allow" | "prefer", None) => (Tls::Prefer, Trust::Anyone),
            ("require", None) => (Tls::Require, Trust::Anyone),
            ("verify-full", roots) => (Tls::Require, Trust::Host { roots: roots.filter(|roots| roots != "system") }),
            ("allow" | "prefer" | "require" | "verify-ca", Some(roots)) if roots != "system" => {
                (Tls::Require, Trust::Issuer { roots })
            }
            ("allow" | "prefer" | "require" | "verify-ca", _) => {
                return Err("anyone can get a certificate that the system trusts; use sslmode=verify-full");
            }
            _ => return Err("sslmode must be disable, prefer, require, verify-ca or verify-full"),
        };
        let mark = if others.is_empty() { "" } else { "?" };
        Ok(Self { url: format!("postgres://{place}{mark}{}", others.join("&")), tls, trust })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_settings_are_taken_out_of_the_url() {
        let file = || "/a b.pem".to_owned();
        let cases = [
            ("", Tls::Prefer, Trust::Anyone),
            ("&sslmode=disable", Tls::Disable, Trust::Anyone),
            ("&SSLMode=require", Tls::Require, Trust::Anyone),
            ("&sslmode=prefer&sslrootcert=/a%20b.pem", Tls::Require, Trust::Issuer { roots: file() }),
            ("&sslrootcert=/a%20b.pem", Tls::Require, Trust::Host { roots: Some(file()) }),
            ("&sslrootcert=system", Tls::Require, Trust::Host { roots: None }),
        ];
        for (settings, tls, trust) in cases {
            let place =
                Place::parse(&format!(" postgresql://me:pw@db/ledger?port=1{settings}\n"), Environment::default());
            let url = "postgres://me:pw@db/ledger?port=1".into();
            assert!(place == Ok(Place::Postgres(Server { url, tls, trust })), "{settings}");
        }
    }

    #[test]
    fn the_environment_fills_in_what_the_url_leaves_out() {
        let read = |url| {
            let environment = Environment { sslmode: Some("verify-full".into()), sslrootcert: Some(String::new()) };
            let Ok(Place::Postgres(server)) = Place::parse(url, environment) else { panic!("{url}") };
            server.trust
        };
        assert_eq!(read("postgres://db/ledger"), Trust::Host { roots: None });
        assert_eq!(read("postgres://db/ledger?sslmode=require"), Trust::Anyone);
    }

    #[test]
    fn a_setting_that_would_check_less_than_it_seems_to_is_refused() {
        for settings in ["ssl=true", "sslmod=verify-full", "sslmode", "sslmode=verify-ca", "sslmode=verify_full"] {
            assert!(
                Place::parse(&format!("postgres://db/ledger?{settings}"), Environment::default()).is_err(),
                "{settings}"
            );
        }
    }
}

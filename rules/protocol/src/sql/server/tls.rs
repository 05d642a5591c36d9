//! Whether a connection is encrypted, and whose certificate it accepts.

use std::net::IpAddr;
use std::path::PathBuf;

use serde::Serialize;

use super::{Parameters, named_file, usual_file};
use crate::home::Surroundings;

const ADVICE: &str = "; a server on another machine must prove its name: set sslrootcert to the file of its root \
    certificate, or on a network that you trust, sslmode to require or disable";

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
    Issuer { roots: PathBuf },
    /// It must also name the host. With no file, the roots are the system's.
    Host { roots: Option<PathBuf> },
}

/// Also gives what to advise if TLS fails.
pub(super) fn choose(
    given: &Parameters,
    host: &str,
    address: Option<IpAddr>,
    around: &dyn Surroundings,
) -> Result<(Tls, Trust, &'static str), String> {
    let root = given.get("sslrootcert");
    let (mode, advice) = match given.get("sslmode") {
        Some(mode) => (mode, ""),
        None if root.is_some() => ("verify-full", ""),
        None if is_local(host, address) => ("prefer", ""),
        None => ("verify-full", ADVICE),
    };
    let usual = |name: &str| around.find(&usual_file(&format!(".postgresql/{name}"), name, around)?);
    let roots = match root {
        Some("system") => None,
        Some(_) => named_file(given, "sslrootcert", around)?,
        // In these modes libpq goes on in the clear when a certificate fails, so the file decides nothing.
        None if matches!(mode, "allow" | "prefer") => None,
        None => usual("root.crt"),
    };
    let (tls, trust) = match (mode, roots) {
        ("disable", _) => (Tls::Disable, Trust::Anyone),
        ("allow" | "prefer" | "require" | "verify-ca" | "verify-full", _) if host.starts_with('/') => {
            (Tls::Disable, Trust::Anyone)
        }
        ("verify-full", roots) => (Tls::Require, Trust::Host { roots }),
        ("allow" | "prefer" | "require" | "verify-ca", Some(roots)) => (Tls::Require, Trust::Issuer { roots }),
        ("allow" | "prefer", None) if root.is_none() => (Tls::Prefer, Trust::Anyone),
        ("require", None) if root.is_none() => (Tls::Require, Trust::Anyone),
        ("allow" | "prefer" | "require" | "verify-ca", None) => {
            let problem = "needs a file in sslrootcert, since anyone can get a certificate that the system trusts; \
                or use sslmode=verify-full";
            return Err(given.fault("sslmode", problem));
        }
        _ => return Err(given.fault("sslmode", "must be disable, prefer, require, verify-ca or verify-full")),
    };
    // libpq would refuse the certificates on this list, so to pass over it would accept more.
    let revoked = named_file(given, "sslcrl", around)?.map_or_else(|| usual("root.crl"), |file| around.find(&file));
    if trust != Trust::Anyone && revoked.is_some() {
        let problem = "(by default ~/.postgresql/root.crl) is not supported; to do without the list, add sslcrl=none";
        return Err(given.fault("sslcrl", problem));
    }
    Ok((tls, trust, advice))
}

/// Any other name is looked up on the network, even one that then leads here.
fn is_local(host: &str, address: Option<IpAddr>) -> bool {
    match address.or_else(|| host.parse().ok()) {
        Some(address) => address.to_canonical().is_loopback(),
        None => host.starts_with('/') || host.eq_ignore_ascii_case("localhost"),
    }
}

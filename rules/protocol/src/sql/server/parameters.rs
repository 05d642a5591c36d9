//! libpq's parameters, from a URL and then from the environment.

use std::collections::BTreeMap;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use crate::home::Surroundings;

enum Use {
    /// Any value. Those that [`Server`](super::Server) does not read would change nothing that a store does.
    Any,
    /// Only the values that ask for what happens anyway, and what to say of the others.
    Only(&'static [&'static str], &'static str),
}

use Use::{Any, Only};

const UNSUPPORTED: Use = Only(&[], "is not supported");
const CLIENT_CERTIFICATE: Use = Only(&[], "is not supported: sign in with a password, not a client certificate");

/// Each parameter, and the variable that stands in for it.
const PARAMETERS: &[(&str, &str, Use)] = &[
    ("application_name", "PGAPPNAME", Any),
    ("channel_binding", "PGCHANNELBINDING", Any),
    ("client_encoding", "PGCLIENTENCODING", Any),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Any),
    ("dbname", "PGDATABASE", Any),
    ("fallback_application_name", "", Any),
    ("gssdelegation", "PGGSSDELEGATION", Any),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"], "must be disable or prefer")),
    ("gsslib", "PGGSSLIB", Any),
    ("host", "PGHOST", Any),
    ("hostaddr", "PGHOSTADDR", Any),
    ("keepalives", "", Any),
    ("keepalives_count", "", Any),
    ("keepalives_idle", "", Any),
    ("keepalives_interval", "", Any),
    ("krbsrvname", "PGKRBSRVNAME", Any),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Only(&["disable", "random"], "must be disable or random")),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Any),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"], "must be 3.0")),
    ("options", "PGOPTIONS", Any),
    ("passfile", "PGPASSFILE", Any),
    ("password", "PGPASSWORD", Any),
    ("port", "PGPORT", Any),
    ("replication", "", Only(&["0", "false", "no", "off"], "must be off")),
    ("require_auth", "PGREQUIREAUTH", UNSUPPORTED),
    ("requirepeer", "PGREQUIREPEER", UNSUPPORTED),
    ("requiressl", "PGREQUIRESSL", Only(&["0"], "is not supported: use sslmode")),
    ("service", "PGSERVICE", Only(&[], "is not supported: write the service's parameters in the URL")),
    // To libpq `ssl=true` checks no certificate, and to other drivers it checks everything.
    ("ssl", "", Only(&[], "is not supported: use sslmode")),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Only(&["TLSv1.3"], "must be TLSv1.3")),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        Only(&["TLSv1", "TLSv1.1", "TLSv1.2"], "must be TLSv1.2 or lower"),
    ),
    ("sslcert", "PGSSLCERT", CLIENT_CERTIFICATE),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow", "disable"], "must be allow or disable")),
    ("sslcompression", "PGSSLCOMPRESSION", Any),
    ("sslcrl", "PGSSLCRL", Any),
    ("sslcrldir", "PGSSLCRLDIR", UNSUPPORTED),
    ("sslkey", "PGSSLKEY", CLIENT_CERTIFICATE),
    ("sslmode", "PGSSLMODE", Any),
    ("sslnegotiation", "PGSSLNEGOTIATION", Only(&["postgres"], "must be postgres")),
    ("sslpassword", "", CLIENT_CERTIFICATE),
    ("sslrootcert", "PGSSLROOTCERT", Any),
    ("sslsni", "PGSSLSNI", Only(&["1"], "must be 1")),
    (
        "target_session_attrs",
        "PGTARGETSESSIONATTRS",
        Only(&["any", "primary", "read-write"], "must be any, primary or read-write: a store needs the primary"),
    ),
    ("tcp_user_timeout", "", Any),
    ("user", "PGUSER", Any),
];

/// Each one's value, and its name where it was set.
pub(super) struct Parameters(BTreeMap<&'static str, (String, &'static str)>);

impl Parameters {
    /// Takes what follows `postgres://`.
    pub(super) fn read(url: &str, around: &dyn Surroundings) -> Result<Self, String> {
        let mut parameters = Self(BTreeMap::new());
        let (credentials, url) = url.rsplit_once('@').unwrap_or(("", url));
        if credentials.contains(['@', '/', '?']) {
            return Err("in a user name, password or parameter, write @ as %40, / as %2F and ? as %3F".into());
        }
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let (servers, database) = place.split_once('/').unwrap_or((place, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).collect::<Result<_, _>>()?;
        let hosts = hosts.join(",");
        let ports = ports.join(",");
        let parts = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
        for (name, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()) {
            parameters.set(name, value)?;
        }
        parameters.read_query(query)?;
        for (name, variable, allowed) in PARAMETERS {
            if let Some(value) = Some(variable).filter(|name| !name.is_empty()).and_then(|name| around.variable(name)) {
                parameters.0.entry(name).or_insert((value.to_string_lossy().into_owned(), variable));
            }
            if let (Some(value), Only(values, problem)) = (parameters.get(name), allowed)
                && !values.contains(&value)
            {
                return Err(parameters.fault(name, problem));
            }
        }
        Ok(parameters)
    }

    fn read_query(&mut self, query: &str) -> Result<(), String> {
        let mut follows_password = false;
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (written, value) = parameter.split_once('=').map_or((parameter, None), |(name, to)| (name, Some(to)));
            let written = percent_decode_str(written).decode_utf8_lossy();
            match (PARAMETERS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(&written)), value) {
                (Some(("sslmode", ..)), Some("")) => return Err("sslmode has no value".into()),
                (Some((name, ..)), Some(value)) => self.set(name, value)?,
                (Some((name, ..)), None) => return Err(format!("{name} has no value")),
                // It may be the rest of the password.
                (None, _) if follows_password => {
                    return Err("a parameter after password is not known; in a password, write & as %26".into());
                }
                (None, _) => return Err(format!("the parameter {written:.40} is not known")),
            }
            follows_password |= written.eq_ignore_ascii_case("password");
        }
        Ok(())
    }

    fn set(&mut self, name: &'static str, encoded: &str) -> Result<(), String> {
        let value = percent_decode_str(encoded).decode_utf8().ok().filter(|value| !value.contains('\0'));
        let value = value.ok_or_else(|| format!("{name} is not text; write % as %25"))?;
        self.0.insert(name, (value.into_owned(), name));
        Ok(())
    }

    /// An empty value means the default, and in a URL it also sets the variable aside.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|(value, _)| value.as_str()).filter(|value| !value.is_empty())
    }

    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).map_or_else(Vec::new, |list| list.split(',').map(str::trim).collect())
    }

    /// Zero and less mean the default.
    pub(super) fn positive(&self, name: &str) -> Result<Option<u32>, String> {
        let number: Option<i32> = self.parse(name, self.get(name), "must be a whole number")?;
        Ok(number.filter(|number| *number > 0).map(i32::unsigned_abs))
    }

    pub(super) fn parse<T: FromStr>(
        &self,
        name: &str,
        value: Option<&str>,
        problem: &str,
    ) -> Result<Option<T>, String> {
        let value = value.map(str::trim).filter(|value| !value.is_empty());
        value.map(|value| value.parse().map_err(|_| self.fault(name, problem))).transpose()
    }

    /// Names the parameter, or the variable if that is what set it.
    pub(super) fn fault(&self, name: &str, problem: &str) -> String {
        format!("{} {problem}", self.0.get(name).map_or(name, |(_, source)| source))
    }
}

fn host_and_port(server: &str) -> Result<(&str, &str), &'static str> {
    let Some(bracketed) = server.strip_prefix('[') else { return Ok(server.split_once(':').unwrap_or((server, ""))) };
    let parts = bracketed.split_once("]:").or_else(|| Some((bracketed.strip_suffix(']')?, "")));
    parts.ok_or("host must be [ADDRESS] or [ADDRESS]:PORT for IPv6")
}

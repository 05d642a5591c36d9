//! A real PostgreSQL server for the length of a suite, with a password and TLS, on a free port of the loopback.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt as _;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use xshell::{TempDir, cmd};

use crate::context::{Context, Missing};

/// Stops when it is dropped.
pub(crate) struct Server {
    control: PathBuf,
    _folder: TempDir,
}

impl Server {
    /// Starts a server, and describes it to every program that `cx.sh` runs:
    ///
    /// - `PARLEY_TEST_POSTGRES`: a superuser's URL, ending in `/postgres`. A test creates a database of its own.
    /// - `PARLEY_TEST_POSTGRES_ROOT`: the root of its certificate, which names `localhost` and not `127.0.0.1`.
    /// - `PARLEY_TEST_POSTGRES_CTL`: its `pg_ctl`, which takes `start` or `stop`.
    pub(crate) fn start(cx: &Context) -> Result<Self> {
        let (sh, programs) = (&cx.sh, programs(cx)?);
        let temporary = sh.create_temp_dir()?;
        let folder = temporary.path().to_owned();
        let inside = sh.push_dir(&folder);
        let password = cmd!(sh, "openssl rand -hex 16").read().map_err(|_| Missing::new("openssl", "openssl"))?;
        sh.write_file("password", &password)?;
        make_certificates(cx)?;

        // PostgreSQL will not run as root.
        let user: &[&str] = match cmd!(sh, "id -u").read()?.as_str() {
            "0" => &["setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups"],
            _ => &[],
        };
        let control = folder.join("pg_ctl");
        let script = format!(
            "#!/bin/sh\ncd \"$(dirname \"$0\")\" && exec {} '{}/pg_ctl' --silent --pgdata=data --log=log \"$@\"\n",
            user.join(" "),
            programs.display(),
        );
        sh.write_file(&control, script)?;
        fs::set_permissions(&control, Permissions::from_mode(0o700))?;
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        if !user.is_empty() {
            cmd!(sh, "chown -R postgres {folder}").quiet().run()?;
        }

        let options = "--username=parley --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --no-locale --no-sync";
        cmd!(sh, "{control} initdb -o {options}").quiet().run()?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\nmax_connections = 200\n\
             ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'\n"
        );
        sh.write_file("data/postgresql.auto.conf", settings)?;
        let log = || sh.read_file(folder.join("log")).unwrap_or_default();
        cmd!(sh, "{control} start").quiet().run().with_context(log)?;
        drop(inside);

        sh.set_var("PARLEY_TEST_POSTGRES", format!("postgres://parley:{password}@localhost:{port}/postgres"));
        sh.set_var("PARLEY_TEST_POSTGRES_ROOT", folder.join("root.crt"));
        sh.set_var("PARLEY_TEST_POSTGRES_CTL", &control);
        Ok(Self { control, _folder: temporary })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = Command::new(&self.control).args(["stop", "--mode=immediate"]).stderr(Stdio::null()).status();
    }
}

/// Debian keeps the server's programs off `PATH`.
fn programs(cx: &Context) -> Result<PathBuf> {
    cx.require("pg_ctl", "postgresql").map(|program| program.with_file_name("")).or_else(|missing| {
        let versions = cx.sh.read_dir("/usr/lib/postgresql").unwrap_or_default();
        versions.into_iter().map(|version| version.join("bin")).rfind(|bin| bin.join("pg_ctl").exists()).ok_or(missing)
    })
}

fn make_certificates(cx: &Context) -> Result<()> {
    let sh = &cx.sh;
    let new_key = ["-nodes", "-newkey", "rsa:2048"];
    sh.write_file("server.ext", "subjectAltName = DNS:localhost\nauthorityKeyIdentifier = keyid\n")?;
    let commands = [
        cmd!(sh, "openssl req -x509 {new_key...} -subj /CN=root -keyout root.key -out root.crt")
            .args(["-addext", "keyUsage = critical, keyCertSign"]),
        cmd!(sh, "openssl req {new_key...} -subj /CN=localhost -keyout server.key -out server.csr"),
        cmd!(sh, "openssl x509 -req -in server.csr -extfile server.ext -out server.crt").args([
            "-CA",
            "root.crt",
            "-CAkey",
            "root.key",
            "-CAcreateserial",
        ]),
        cmd!(sh, "chmod 600 server.key"),
    ];
    Ok(commands.into_iter().try_for_each(|command| command.quiet().ignore_stderr().run())?)
}

//! A real PostgreSQL server for the length of a suite, with a password and TLS, on a free port of the loopback,
//! and PgBouncer in front of it.

use std::fs::{self, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt as _;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use xshell::{TempDir, cmd};

use crate::context::{Context, Missing};

/// Stops when it is dropped.
pub(crate) struct Server {
    control: PathBuf,
    pooler: Option<Child>,
    _folder: TempDir,
}

impl Server {
    /// Starts a server, and describes it to every program that `cx.sh` runs:
    ///
    /// - `PARLEY_TEST_POSTGRES`: a superuser's URL, ending in `/postgres`. A test creates a database of its own.
    /// - `PARLEY_TEST_POSTGRES_ROOT`: the root of its certificate, which names `localhost` and not `127.0.0.1`.
    /// - `PARLEY_TEST_POSTGRES_CTL`: its `pg_ctl`, which takes `start` or `stop`.
    /// - `PARLEY_TEST_POSTGRES_POOLER`: the same URL through PgBouncer, in transaction mode and without TLS. A database
    ///   has one session there, but for `wide`, which has four.
    /// - `PARLEY_TEST_POSTGRES_CASES`: `host/tests/connections.jsonl`, filled in. Each `home` is in `homes` beside it.
    /// - `PARLEY_TEST_PSQL`: `psql`. A new database has the views of `host/tests/views.sql`.
    pub(crate) fn start(cx: &Context) -> Result<Self> {
        let sh = &cx.sh;
        let programs = programs(cx)?;
        // Debian keeps it off an ordinary user's `PATH`.
        let pgbouncer = cx.require("pgbouncer", "pgbouncer").or_else(|missing| {
            Some(PathBuf::from("/usr/sbin/pgbouncer")).filter(|program| program.exists()).ok_or(missing)
        })?;
        let temporary = sh.create_temp_dir()?;
        let folder = temporary.path().to_owned();
        let inside = sh.push_dir(&folder);
        let password = cmd!(sh, "openssl rand -hex 16").read().map_err(|_| Missing::new("openssl", "openssl"))?;
        sh.write_file("password", &password)?;
        make_certificates(cx)?;
        make_homes(cx, &password)?;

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
        let port = free_port()?;
        let place = folder.display();
        let settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = '{place}'\nmax_connections = 200\n\
             ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'\n"
        );
        sh.write_file("data/postgresql.auto.conf", settings)?;
        let log = || sh.read_file(folder.join("log")).unwrap_or_default();
        cmd!(sh, "{control} start").quiet().run().with_context(log)?;
        let mut server = Self { control, pooler: None, _folder: temporary };

        let url = |port: u16, database: &str| format!("postgres://parley:{password}@localhost:{port}/{database}");
        let psql = cx.require("psql", "postgresql-client")?;
        let template = url(port, "template1");
        let views = cx.root.join("host/tests/views.sql");
        cmd!(sh, "{psql} -Xq -v ON_ERROR_STOP=1 -f {views} {template}").secret().quiet().run()?;
        let databases = ["-c", "CREATE DATABASE cases", "-c", "CREATE DATABASE wide"];
        cmd!(sh, "{psql} -Xq -v ON_ERROR_STOP=1 {databases...}").arg(url(port, "postgres")).secret().quiet().run()?;

        let pooler = free_port()?;
        sh.write_file("users", format!("\"parley\" \"{password}\"\n"))?;
        sh.write_file("pgbouncer.ini", pooler_settings(pooler, port))?;
        let mut command = Command::from(cmd!(sh, "env {user...} {pgbouncer} --quiet pgbouncer.ini"));
        server.pooler = Some(command.spawn()?);
        let is_listening = |_| {
            thread::sleep(Duration::from_millis(50));
            TcpStream::connect(("127.0.0.1", pooler)).is_ok()
        };
        ensure!((0..200).any(is_listening), "PgBouncer did not start: {}", sh.read_file("pooler.log")?);

        let cases = sh.read_file(cx.root.join("host/tests/connections.jsonl"))?;
        let cases = cases.replace("{port}", &port.to_string()).replace("{pooler}", &pooler.to_string());
        sh.write_file("cases.jsonl", cases.replace("{password}", &password).replace("{folder}", &place.to_string()))?;
        drop(inside);

        sh.set_var("PARLEY_TEST_POSTGRES", url(port, "postgres"));
        sh.set_var("PARLEY_TEST_POSTGRES_ROOT", folder.join("root.crt"));
        sh.set_var("PARLEY_TEST_POSTGRES_CTL", &server.control);
        sh.set_var("PARLEY_TEST_POSTGRES_POOLER", url(pooler, "postgres"));
        sh.set_var("PARLEY_TEST_POSTGRES_CASES", folder.join("cases.jsonl"));
        sh.set_var("PARLEY_TEST_PSQL", psql);
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(pooler) = &mut self.pooler {
            let _ = pooler.kill().and_then(|()| pooler.wait());
        }
        let _ = Command::new(&self.control).args(["stop", "--mode=immediate"]).stderr(Stdio::null()).status();
    }
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

fn pooler_settings(pooler: u16, server: u16) -> String {
    let to = format!("host=127.0.0.1 port={server} auth_user=parley");
    format!(
        "[databases]\n* = {to}\nwide = {to} pool_size=4\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {pooler}\nunix_socket_dir =\nlogfile = pooler.log\n\
         pool_mode = transaction\ndefault_pool_size = 1\nmax_client_conn = 500\nserver_login_retry = 0\n\
         auth_type = scram-sha-256\nauth_file = users\nserver_tls_sslmode = disable\n"
    )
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
    sh.write_file("own.ext", "subjectAltName = DNS:localhost\nbasicConstraints = critical, CA:TRUE\n")?;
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
        cmd!(sh, "openssl req -x509 {new_key...} -subj /CN=root -keyout /dev/null -out stranger.crt"),
        // Others for the same key: its own root, the same but expired, and one with no extension.
        cmd!(sh, "openssl x509 -req -in server.csr -key server.key -extfile own.ext -out own.crt"),
        cmd!(sh, "openssl x509 -req -in server.csr -key server.key -extfile own.ext -days -1 -out expired.crt"),
        cmd!(sh, "openssl x509 -req -in server.csr -key server.key -out bare.crt"),
        cmd!(sh, "chmod 600 server.key"),
    ];
    Ok(commands.into_iter().try_for_each(|command| command.quiet().ignore_stderr().run())?)
}

/// Users' home folders, with the files that libpq looks for there.
fn make_homes(cx: &Context, password: &str) -> Result<()> {
    let root = cx.sh.read_file("root.crt")?;
    let stranger = cx.sh.read_file("stranger.crt")?;
    let passwords = format!("# test\nlocalhost:*:other:*:no\nlocal\\host:*:cases:parley:{password}\r\n*:*:*:*:no\n");
    let files = [
        ("root/.postgresql/root.crt", &root, 0o644),
        ("stranger/.postgresql/root.crt", &stranger, 0o644),
        ("revoked/.postgresql/root.crt", &root, 0o644),
        ("revoked/.postgresql/root.crl", &String::new(), 0o644),
        ("private/.pgpass", &passwords, 0o600),
        ("public/.pgpass", &passwords, 0o644),
    ];
    for (name, text, mode) in files {
        let file = cx.sh.current_dir().join("homes").join(name);
        cx.sh.write_file(&file, text)?;
        fs::set_permissions(file, Permissions::from_mode(mode))?;
    }
    Ok(())
}

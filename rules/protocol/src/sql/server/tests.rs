//! What `host/tests/connections.jsonl` cannot show on one machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::*;

/// A machine with only these files, each of which holds the second field.
struct Machine(&'static [&'static str], &'static str);

impl Surroundings for Machine {
    fn variable(&self, _: &str) -> Option<OsString> {
        None
    }

    fn user_home(&self) -> Option<PathBuf> {
        Some("/home/ann".into())
    }

    fn user_name(&self) -> Option<String> {
        Some("ann".into())
    }

    fn find(&self, path: &Path) -> Option<PathBuf> {
        self.0.iter().map(PathBuf::from).find(|file| file == path)
    }

    fn read_private(&self, path: &Path) -> Option<String> {
        self.find(path).map(|_| self.1.into())
    }
}

fn route(url: &str, machine: &Machine) -> Route {
    Server::parse(url, machine).unwrap().routes.remove(0)
}

#[test]
fn only_the_loopback_and_sockets_are_local() {
    let checks = |host: &&str| route(host, &Machine(&[], "")).trust == Trust::Host { roots: None };
    let local =
        ["", "LOCALHOST", "127.8.8.8", "[::1]", "[::1]:6432", "[::ffff:127.0.0.1]", "%2Frun", "db?hostaddr=::1"];
    let remote = ["db", "10.0.0.7", "[2001:db8::1]", "localhost.example", "db.localhost", "127.0.0.1.example"];
    let led_away = ["localhost?host=db", "?hostaddr=10.0.0.7", "%2Frun?hostaddr=10.0.0.7"];
    assert!(!local.iter().any(checks));
    assert!(remote.iter().chain(&led_away).all(checks));
}

#[test]
fn what_is_left_out_is_as_in_libpq() {
    let machine = Machine(&["/var/run/postgresql", "/tmp", "/home/ann/.pgpass"], "localhost:5432:ann:ann:secret");
    let server = Server::parse("", &machine).unwrap();
    let route = route("", &machine);
    assert_eq!([server.user, server.database, route.host], ["ann", "ann", "/var/run/postgresql"]);
    assert_eq!(route.password.find(&machine).unwrap(), "secret");
}

#[test]
fn a_password_file_has_wildcards_and_escapes() {
    let cases = [
        ("\\:\\:1:*:*:*:a\\:b\\\\c:comment", Some("a:b\\c")),
        ("\u{feff}*:*:*:*:first\r\n*:*:*:*:second", Some("first")),
        ("#*:*:*:*:no\n\\*:*:*:*:no\n*:*:*:bob:no\n*:*:*:ann", None),
    ];
    for (text, password) in cases {
        let machine = Machine(&["/home/ann/.pgpass"], text);
        assert_eq!(route("[::1]", &machine).password.find(&machine).as_deref(), password, "{text}");
    }
}

#[test]
fn no_mistyped_url_shows_its_password() {
    for mark in ["@", "/", "?", ":", "&", "#", "%", "%00", "%ff", "=", ",", "[", " ", "?a=", "&sslmode="] {
        let password = format!("hunter{mark}secret");
        for url in [format!("ann:{password}@db/x?port=x"), format!("db/x?password={password}&port=x")] {
            let problem = Server::parse(&url, &Machine(&[], "")).err().unwrap();
            assert!(!problem.contains("hunter") && !problem.contains("secret"), "{url}: {problem}");
        }
    }
}

//! URLs, variables and certificates. Node and Python run the same cases.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use parley_protocol_host::{Place, Store, System};
use parley_protocol_machines::home::Surroundings;
use regex::Regex;
use serde_json::Value;

use super::{control, database_with, fresh, run, select, server_file, variable};
use crate::{get, refusal};

struct Case(Value);

impl Case {
    fn all() -> Vec<Self> {
        let lines = fs::read_to_string(variable("PARLEY_TEST_POSTGRES_CASES")).unwrap();
        let cases = Vec::from_iter(lines.lines().map(|line| Self(serde_json::from_str(line).unwrap())));
        assert!(cases.len() > 50);
        cases
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.0[field].as_str()
    }

    async fn open(&self) -> Result<Store, String> {
        let place = Place::parse(self.text("url").unwrap().as_ref(), self)?;
        Store::at(&place).await.map_err(|error| error.to_string())
    }
}

impl Surroundings for Case {
    fn variable(&self, name: &str) -> Option<OsString> {
        self.0["env"][name].as_str().map(Into::into)
    }

    fn user_home(&self) -> Option<PathBuf> {
        Some(server_file("homes").join(self.text("home").unwrap_or("empty")))
    }

    fn user_name(&self) -> Option<String> {
        System.user_name()
    }

    fn find(&self, path: &Path) -> Option<PathBuf> {
        System.find(path)
    }

    fn read_private(&self, path: &Path) -> Option<String> {
        System.read_private(path)
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn each_case_connects_as_it_says() {
    let watcher = database_with("").await;
    let password = fs::read_to_string(server_file("password")).unwrap();
    for case in Case::all() {
        let name = case.text("case").unwrap();
        match (case.open().await, case.text("refused")) {
            (Ok(store), None) => {
                get(&store, "a").await;
                assert_eq!(select(&watcher, "TABLE last_client").await, [case.text("gives").unwrap()], "{name}");
            }
            (Err(problem), Some(cause)) => {
                assert!(Regex::new(cause).unwrap().is_match(&problem), "{name}: {problem}");
                assert!(!problem.contains(&password), "{name}: {problem}");
            }
            (opened, _) => panic!("{name}: {opened:?}"),
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
fn libpq_agrees_unless_the_case_says_how_it_differs() {
    for case in Case::all().iter().filter(|case| case.text("libpq").is_none()) {
        let mut psql = Command::new(variable("PARLEY_TEST_PSQL"));
        psql.args(["-XAtw", "-c", "TABLE last_client", case.text("url").unwrap()]);
        psql.env_clear().env("HOME", case.user_home().unwrap());
        for (name, value) in case.0["env"].as_object().into_iter().flatten() {
            psql.env(name, value.as_str().unwrap());
        }
        let output = psql.output().unwrap();
        let gives = String::from_utf8_lossy(&output.stdout).trim().replace(" psql", "");
        assert_eq!(gives, case.text("gives").unwrap_or_default(), "{}: {output:?}", case.0["case"]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn certificates_made_as_postgresqls_manual_shows() {
    let (url, _) = fresh().await;
    let present = async |name: &str| {
        run(&url, &format!("ALTER SYSTEM SET ssl_cert_file = '../{name}.crt'")).await;
        control(&["restart"]);
    };
    let trusting = |name: &str| format!("{url}?sslrootcert={}.crt", server_file(name).display());

    present("own").await;
    let own = Store::open(trusting("own")).await;
    let misnamed = Store::open(trusting("own").replace("@localhost", "@127.0.0.1")).await;
    let unknown = Store::open(trusting("root")).await;
    present("expired").await;
    let expired = Store::open(trusting("expired")).await;
    present("bare").await;
    let bare = Store::open(format!("{url}?sslmode=require")).await;
    present("server").await;

    assert!(own.is_ok() && bare.is_ok(), "{own:?} {bare:?}");
    for (refused, cause) in [(misnamed, "not valid for name"), (unknown, "certificate"), (expired, "xpired")] {
        let problem = refused.unwrap_err().to_string();
        assert!(problem.contains(cause), "{problem}");
    }
    assert!(refusal(format!("{url}?sslrootcert=Cargo.toml")).await.contains("no root certificate"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn channel_binding_can_be_required() {
    let url = fresh().await.0 + "?channel_binding=require";
    Store::open(&url).await.unwrap();
    assert!(refusal(url + "&sslmode=disable").await.contains("channel binding"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_silent_host_is_left_after_connect_timeout() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = fresh().await.0.replace('@', &format!("@{},", silent.local_addr().unwrap()));
    Store::open(url + "?connect_timeout=2").await.unwrap();
}

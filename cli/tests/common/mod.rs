//! The real program, run by a user who has a temporary home folder.

#![allow(dead_code, unreachable_pub, reason = "each test program uses its own part of this")]

use std::io::{BufRead as _, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const PARLEY: &str = env!("CARGO_BIN_EXE_parley");

pub struct User {
    pub folder: TempDir,
    pub variables: Vec<(&'static str, PathBuf)>,
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

/// A server that is killed when it is dropped.
pub struct Server {
    pub child: Child,
    pub urls: Vec<String>,
}

impl User {
    /// With an empty home folder.
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// After `parley init --no-passphrase`.
    pub fn ready() -> Self {
        let user = Self::new();
        user.run("init --no-passphrase").exits(0);
        user
    }

    /// A path in the home folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PARLEY);
        command.args(arguments).current_dir(&self.folder).env_clear().env("HOME", self.folder.path());
        command.envs(self.variables.iter().cloned());
        command
    }

    /// The arguments are split at spaces.
    pub fn run(&self, arguments: &str) -> Ran {
        self.run_with(&words(arguments), "")
    }

    pub fn run_with(&self, arguments: &[&str], stdin: &str) -> Ran {
        let mut command = assert_cmd::Command::from_std(self.command(arguments));
        command.write_stdin(stdin).output().unwrap().into()
    }

    /// In a session of its own, so that it cannot find the terminal of whoever runs the tests.
    #[cfg(target_os = "linux")]
    pub fn run_without_terminal(&self, arguments: &str) -> Ran {
        let mut command = Command::new("setsid");
        command.args(["--wait", PARLEY]).args(words(arguments)).env_clear().env("HOME", self.folder.path());
        command.output().unwrap().into()
    }

    /// The result of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).exits(0).json()
    }

    /// Starts a server, and waits until it listens.
    pub fn serve(&self, arguments: &str) -> Server {
        Server::start(self.command(&words(arguments)).arg("--json"))
    }

    /// Starts the example shop, and adds it as `shop.example`.
    pub fn shop(&self) -> Server {
        let shop = self.serve("examples shop --port 0");
        self.run(&format!("add {}", shop.urls[0])).exits(0);
        shop
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.out.contains(words) || self.err.contains(words), "{words:?} is not in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), out, err }
    }
}

impl Server {
    /// Runs a command that has `--json`, and waits until it listens.
    pub fn start(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut server = Self { child, urls: Vec::new() };
        let mut line = String::new();
        BufReader::new(server.child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let listed: Value = serde_json::from_str(&line).unwrap();
        // `openapi` lists the addresses of one service, and the others list services.
        server.urls = match listed["urls"].as_array() {
            Some(urls) => urls.iter().map(text).collect(),
            None => listed.as_array().unwrap().iter().map(|one| text(&one["url"])).collect(),
        };
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).into()
}

pub fn words(arguments: &str) -> Vec<&str> {
    arguments.split(' ').collect()
}

//! What `PARLEY_HOME` means. Node and Python run the same cases.

use std::path::absolute;
use std::process::Command;
use std::{env, fs};

use parley_protocol_host::Home;
use regex::Regex;
use serde_json::Value;

const CHILD: &str = "PARLEY_TEST_LOCATE";

#[test]
fn parley_home_is_read_by_the_rule() {
    // Each case needs an environment and a folder of its own, so this test runs itself.
    if env::var_os(CHILD).is_some() {
        return match Home::locate() {
            Ok(home) => eprint!("{}", absolute(home.path()).unwrap().components().as_path().display()),
            Err(error) => eprint!("{error}"),
        };
    }
    for line in include_str!("homes.jsonl").lines() {
        let case = serde_json::from_str::<Value>(line).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let existing = case["exists"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for name in existing.chain(["user", "work"]) {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        let mut child = Command::new(env::current_exe().unwrap());
        child.arg("--nocapture").current_dir(root.join("work")).env(CHILD, "1").env("HOME", root.join("user"));
        child.env_remove("PARLEY_HOME").envs(case["given"].as_str().map(|given| ("PARLEY_HOME", given)));
        let said = String::from_utf8(child.output().unwrap().stderr).unwrap();
        match case["means"].as_str() {
            Some(meant) => assert_eq!(said, root.join(meant).to_str().unwrap(), "{line}"),
            None => assert!(Regex::new(case["refused"].as_str().unwrap()).unwrap().is_match(&said), "{line}: {said}"),
        }
    }
}

//! The programs that the docs quote, run as processes from a home of their own.

use std::fs;
use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Command, Stdio};

use parley_protocol::{Caveat, Grant, Home, Money, SecretKey};
use parley_protocol_host::{drive, now};
use parley_protocol_machines::wallet::Held;
use tempfile::TempDir;

const TEA: &str = env!("CARGO_BIN_EXE_tea");

/// A home whose agent may spend 40 USD at a time. Its files are saved as a Windows editor would.
async fn home() -> TempDir {
    let folder = TempDir::new().unwrap();
    let person = SecretKey::from_seed([1; 32]);
    let agent = SecretKey::from_seed([2; 32]);
    let home = Home::at(folder.path());
    fs::write(home.agent_key_path().unwrap(), format!("\u{feff}{}\r\n", agent.expose_seed())).unwrap();
    fs::write(home.principal_path(), format!("{}\r\n", person.public_key())).unwrap();
    let grant = Grant::issue(&person, agent.public_key(), [Caveat::per(Money::new(4000, "USD"))], now(), "n").unwrap();
    let add = Held::new(agent.public_key(), &String::from(&grant)).unwrap().add(agent.public_key()).unwrap();
    assert!(drive(&home.store().await.unwrap(), |io| async move { io.apply([add]).await }).await.unwrap());
    folder
}

fn command(program: &str, home: &TempDir, argument: &str) -> Command {
    let mut command = Command::new(program);
    command.arg(argument).env("PARLEY_HOME", home.path()).env_remove("PARLEY_TRUST");
    command
}

fn printed(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn the_client_buys_from_the_service_over_stdio() {
    let bought = printed(command(env!("CARGO_BIN_EXE_buy"), &home().await, &format!("stdio:'{TEA}' stdio:")));
    assert!(
        bought.starts_with("✓ Order 2 boxes of tea (receipt r_") && bought.ends_with("result: 2 sent\n"),
        "{bought}"
    );
}

#[tokio::test]
async fn a_service_trusts_the_variable_rather_than_its_home() {
    let home = home().await;
    let mut buy = command(env!("CARGO_BIN_EXE_buy"), &home, &format!("stdio:'{TEA}' stdio:"));
    buy.env("PARLEY_TRUST", format!(" {}, ", SecretKey::from_seed([9; 32]).public_key()));
    let refused = printed(buy);
    assert!(refused.starts_with("✗ unauthorized"), "{refused}");
}

#[test]
fn a_service_on_stdio_answers_all_that_it_was_sent_and_ends_with_its_input() {
    let home = TempDir::new().unwrap();
    let mut tea = command(TEA, &home, "stdio:").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let ask = r#"{"parley":1,"id":"a","verb":"ASK","capability":"tea.menu"}"#;
    write!(tea.stdin.take().unwrap(), "{ask}\r\n\n{ask}").unwrap();
    let output = tea.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stdout).unwrap().matches("sencha").count(), 2);
}

#[cfg(unix)]
#[test]
fn a_signal_stops_a_service_whose_input_is_still_open() {
    let home = TempDir::new().unwrap();
    let mut tea = command(TEA, &home, "stdio:").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = tea.stdin.take().unwrap();
    writeln!(input, r#"{{"parley":1,"id":"a","verb":"HELLO"}}"#).unwrap();
    assert!(BufReader::new(tea.stdout.take().unwrap()).lines().next().unwrap().unwrap().contains("BRIEF"));
    assert!(Command::new("kill").arg(tea.id().to_string()).status().unwrap().success());
    assert!(tea.wait().unwrap().success());
}

#[tokio::test]
async fn the_guard_pays_within_the_grant_and_asks_beyond_it() {
    let home = home().await;
    assert_eq!(printed(command(env!("CARGO_BIN_EXE_pay"), &home, "1200")), "paid 1200 cents\n");
    assert!(printed(command(env!("CARGO_BIN_EXE_pay"), &home, "5200")).starts_with("run `parley approve "));
}

#[test]
fn the_decisions_are_those_that_the_page_shows() {
    let decisions = printed(Command::new(env!("CARGO_BIN_EXE_decide")));
    assert!(include_str!("../../../docs/guides/rust.md").contains(&format!("```text\n{decisions}```")), "{decisions}");
}

#[test]
fn the_docs_quote_these_programs() {
    let sources = [
        include_str!("../src/bin/tea.rs"),
        include_str!("../src/bin/buy.rs"),
        include_str!("../src/bin/pay.rs"),
        include_str!("../src/bin/decide.rs"),
    ];
    for page in [include_str!("../../../docs/guides/rust.md"), include_str!("../../../docs/guides/guard.md")] {
        let blocks: Vec<_> = page.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
        assert!(!blocks.is_empty());
        for block in blocks {
            assert!(sources.iter().any(|source| unindented(source).contains(&unindented(block))), "{block}");
        }
    }
}

fn unindented(code: &str) -> String {
    code.lines().map(str::trim_start).collect::<Vec<_>>().join("\n")
}

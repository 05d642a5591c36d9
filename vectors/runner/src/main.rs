//! `parley-conformance`: tests any program that reads `OP JSON` lines and writes one answer a line.

use std::io::{self, Write};
use std::process::{self, ExitCode, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};
use parley_protocol_conformance::{calls, cases};

const SHOWN_CHARACTERS: usize = 600;

#[derive(Parser)]
#[command(name = "parley-conformance", about)]
enum Command {
    /// Check a host against every vector
    Run {
        /// The host's program and arguments
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Print a seeded stream of calls, bad ones included
    Calls(Stream),
    /// Send that stream to each host, and compare the answers byte for byte
    Compare {
        #[command(flatten)]
        stream: Stream,
        /// Each host's command, as one string of shell words
        #[arg(required = true, num_args = 2..)]
        commands: Vec<String>,
    },
}

#[derive(Args)]
struct Stream {
    /// How many calls
    #[arg(long, default_value_t = 4000, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The same seed gives the same calls
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Stream {
    fn lines(&self) -> Result<Vec<String>> {
        Ok(calls(&cases()?, self.count.try_into()?, self.seed))
    }
}

fn main() -> Result<ExitCode> {
    match Command::parse() {
        Command::Run { command } => run(&command),
        Command::Compare { stream, commands } => compare(&stream.lines()?, &commands),
        Command::Calls(stream) => {
            writeln!(io::stdout(), "{}", stream.lines()?.join("\n"))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn run(command: &[String]) -> Result<ExitCode> {
    let cases = cases()?;
    let answers = ask(command, &cases.iter().map(|case| case.line()).collect::<Vec<_>>())?;
    report(
        cases
            .iter()
            .zip(&answers)
            .map(|(case, answer)| case.check(answer).map_err(|fault| format!("{}\n  {}", case.name, excerpt(&fault)))),
    )
}

fn compare(lines: &[String], commands: &[String]) -> Result<ExitCode> {
    let answers = commands.iter().map(|command| ask(&shell_words::split(command)?, lines));
    let answers = answers.collect::<Result<Vec<_>>>()?;
    report(lines.iter().enumerate().map(|(index, line)| {
        if answers.iter().all(|host| host[index] == answers[0][index]) {
            return Ok(());
        }
        let mut fault = format!("call {}: {}", index + 1, excerpt(line));
        for (command, host) in commands.iter().zip(&answers) {
            fault += &format!("\n  {command}: {}", excerpt(&host[index]));
        }
        Err(fault)
    }))
}

/// Starts a host and returns exactly one answer for each line.
fn ask(command: &[String], lines: &[String]) -> Result<Vec<String>> {
    let (program, arguments) = command.split_first().context("a host's command is empty")?;
    let mut host = process::Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {program}"))?;
    let mut stdin = host.stdin.take().context("the host has no stdin")?;
    let input = lines.join("\n") + "\n";
    // Written from a thread, or both sides would block on full pipes. A host that stops reading is short of answers.
    thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = host.wait_with_output()?;
    let text = String::from_utf8(output.stdout).with_context(|| format!("{program} wrote invalid UTF-8"))?;
    let answers: Vec<String> = text.split_terminator('\n').map(String::from).collect();
    ensure!(
        output.status.success() && answers.len() == lines.len(),
        "{program} gave {} answers to {} calls ({}); first unanswered: {}",
        answers.len(),
        lines.len(),
        output.status,
        lines.get(answers.len()).map_or("none".into(), |line| excerpt(line)),
    );
    Ok(answers)
}

fn report(results: impl Iterator<Item = Result<(), String>>) -> Result<ExitCode> {
    let mut stdout = io::stdout().lock();
    let mut passed = 0;
    let mut failed = 0;
    for result in results {
        match result {
            Ok(()) => passed += 1,
            Err(fault) => {
                failed += 1;
                writeln!(stdout, "FAIL {fault}")?;
            }
        }
    }
    writeln!(stdout, "{passed} passed, {failed} failed")?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The start of a text, with anything that a terminal would act on or hide escaped.
fn excerpt(text: &str) -> String {
    let mut shown = String::new();
    let mut characters = text.chars();
    for character in characters.by_ref().take(SHOWN_CHARACTERS) {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown.extend(characters.next().map(|_| '…'));
    shown
}

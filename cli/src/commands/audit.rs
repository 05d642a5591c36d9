//! `parley audit`: list the log, export it, and verify an export.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal as _, Read as _, Write as _};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, value_parser};
use parley_protocol::{Home, PublicKey};
use parley_protocol_host::{drive, now};
use parley_protocol_machines::authority::audit::{
    Actions, EVENTS, Exporting, Filter, MAX_LINE_BYTES, Numbered, Verifier,
};
use parley_protocol_machines::link::Link;
use parley_protocol_policy::parse_duration;

use super::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::output::{Output, unless_reader_left};
use crate::records::{self, Records};
use crate::{home, terminal};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Audit {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    log: Log,

    /// Only this agent's entries, by its key or name
    #[arg(id = "own_agent", long = "agent")]
    agent: Option<String>,

    /// Only at this service
    #[arg(long, value_name = "ID")]
    service: Option<String>,

    /// Only these events, such as denied or paused
    #[arg(long, value_delimiter = ',', value_parser = event)]
    event: Vec<String>,

    /// Only from this time on: how long ago, like 2h, or a UTC day or time, like 2026-12-01
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<i64>,

    /// Only before this time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<i64>,

    /// How many of the latest to show
    #[arg(long, short = 'n', default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    limit: u32,
}

#[derive(Subcommand)]
enum Command {
    /// Print the whole log as JSON lines, sealed by the authority
    Export(Log),
    /// Check an export offline
    Verify {
        /// The export, or - for standard input
        file: PathBuf,
        /// The key of the authority that sealed it, if not this home's or the linked one
        #[arg(long, value_name = "KEY")]
        authority: Option<PublicKey>,
    },
}

#[derive(Args)]
struct Log {
    /// Read this home's store, not the linked authority
    #[arg(long)]
    local: bool,

    /// Read the log of a key that you had before
    #[arg(long, value_name = "KEY")]
    former: Option<PublicKey>,
}

impl Audit {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        match &self.command {
            None => self.list(output).await,
            Some(Command::Export(log)) => export(log).await,
            Some(Command::Verify { file, authority }) => verify(file, *authority, output).await,
        }
    }

    async fn list(self, output: Output) -> Outcome {
        let records = Records::open().await?;
        let client = records.reading(self.log.local)?;
        let mut filter = Filter::of(self.log.former.unwrap_or(records.principal));
        if self.agent.is_some() {
            filter.agent = Some(records.agent(self.agent.as_deref()).await?);
        }
        filter.events = self.event;
        filter.service = self.service;
        filter.since = self.since;
        filter.until = self.until;
        let mut entries = Vec::new();
        let mut actions = Actions::default();
        let limit = self.limit as usize;
        // Programs get every entry. A person gets each action once, which takes more entries than lines.
        while if output.json { entries.len() } else { actions.count() } <= limit {
            filter.limit = Some(self.limit.saturating_mul(4));
            let asked = &filter;
            let page = records.run(|io| async move { client.audit(&io, asked).await }).await?;
            for entry in page.entries {
                if output.json { entries.push(entry) } else { actions.add(entry) }
            }
            let Some(next) = page.next else { break };
            filter.before = Some(next);
        }
        entries.extend(actions.into_rows());
        entries.truncate(limit);
        entries.reverse();
        let lines: Vec<_> = entries.iter().flat_map(|entry| lines(entry, records.principal)).collect();
        output.print_list(&entries, terminal::lines(&lines), "No entry matches.")?;
        Ok(Status::Done)
    }
}

fn lines(Numbered { n, entry, .. }: &Numbered, person: PublicKey) -> Vec<String> {
    let is_explained = matches!(
        &*entry.event,
        "denied" | "approval_required" | "released" | "in_doubt" | "approved" | "refused" | "forgotten"
    );
    let has_cost = entry.cost.is_some() || entry.undescribed;
    let parts = [
        entry.agent.map(|agent| format!("{:.16}…", agent.to_string())),
        entry.service.clone(),
        entry.capability.clone(),
        entry.detail.get("permission").and_then(|id| id.as_str()).map(Into::into),
        has_cost.then(|| entry.cost.as_ref().map_or("cost unknown".into(), ToString::to_string)),
        entry.summary.clone(),
        entry.message.as_ref().filter(|_| is_explained).map(|why| format!("({why})")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let heading = format!("{n:>5}  {}  {:<18} {}", time(entry.at), entry.event, parts.join("  ")).trim_end().into();

    let approver = entry.approved_by.map(|key| if key == person { "you".into() } else { format!("the device {key}") });
    let refund = entry.refund.as_ref().filter(|_| entry.event == "undone");
    let lasting = entry.detail.get("lasting").and_then(|id| id.as_str()).map(|id| format!(", always ({id})"));
    let approved = approver.map(|who| format!("approved by {who}{}", lasting.unwrap_or_default()));
    let in_client = entry.detail.get("approved_in_client").map(|_| "approved in the client's prompt, unsigned".into());
    let details = entry.particulars().into_iter().chain(approved).chain(in_client);
    let details = details.chain(refund.map(|cost| format!("refund of {cost}, which no budget gets back")));
    [heading].into_iter().chain(details.map(|line| format!("{:7}{line}", ""))).collect()
}

/// Each line is verified on its way out, so a log that has been tampered with fails here already.
async fn export(log: &Log) -> Outcome {
    let records = Records::open().await?;
    let client = records.reading(log.local)?;
    let principal = log.former.unwrap_or(records.principal);
    let mut verifier = Verifier::new(vec![client.authority()]);
    let mut progress = Progress::default();
    let mut next = Some(0);
    let mut flaw = None;
    while let Some(after) = next {
        let chunk = records.run(|io| async move { client.export(&io, &Exporting { principal, after }).await }).await?;
        flaw = flaw.or_else(|| chunk.lines.split_inclusive('\n').find_map(|line| verifier.line(line.as_bytes()).err()));
        if let Err(error) = io::stdout().write_all(chunk.lines.as_bytes()) {
            return Ok(unless_reader_left(Err(error)).map(|()| Status::Done)?);
        }
        progress.show(after);
        next = chunk.next;
    }
    drop(progress);
    let summary = flaw.map_or_else(|| verifier.finish(), Err);
    let summary =
        summary.map_err(|error| Failure::failed(format_args!("the log does not match its checkpoints: {error}")))?;
    terminal::note(format_args!("{} entries, sealed by {}", summary.entries, summary.authority));
    Ok(Status::Done)
}

async fn verify(file: &Path, authority: Option<PublicKey>, output: Output) -> Outcome {
    let unreadable = |error: io::Error| Failure::bad_input(format_args!("cannot read {}: {error}", file.display()));
    let invalid = |error| Failure::failed(format_args!("NOT VALID: {error}"));
    let trusted = match authority {
        Some(key) => vec![key],
        None => known_authorities().await?,
    };
    let mut source: Box<dyn BufRead> = if file == "-" {
        Box::new(io::stdin().lock())
    } else {
        Box::new(BufReader::new(File::open(file).map_err(unreadable)?))
    };
    let mut verifier = Verifier::new(trusted);
    let mut progress = Progress::default();
    let mut line = Vec::new();
    while source.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).map_err(unreadable)? > 0 {
        verifier.line(&line).map_err(invalid)?;
        progress.show(verifier.entries());
        line.clear();
    }
    drop(progress);
    let summary = verifier.finish().map_err(invalid)?;
    let entries = summary.entries;
    let sealed = time(summary.sealed);
    let text =
        format!("valid: {entries} entries of {}\nsealed by {} at {sealed}", summary.principal, summary.authority);
    output.print(&summary, text)?;
    Ok(Status::Done)
}

async fn known_authorities() -> Outcome<Vec<PublicKey>> {
    let home = Home::locate()?;
    let link = drive(&home::store_if_used(&home).await?, |io| async move { Link::current(&io).await }).await?;
    let own = Some(records::key_path(&home))
        .filter(|path| path.exists())
        .map(|path| records::signing_key(&path))
        .transpose()?;
    let known: Vec<_> = own.map(|key| key.public_key()).into_iter().chain(link.map(|link| link.authority)).collect();
    if known.is_empty() {
        return Err(Failure::bad_input("anyone can seal a log, so say whose seal it must have, with --authority KEY"));
    }
    Ok(known)
}

/// A count on standard error, which a terminal overwrites in place.
#[derive(Default)]
struct Progress {
    shown: i64,
}

impl Progress {
    fn show(&mut self, entries: i64) {
        if entries >= self.shown + 10_000 {
            self.shown = entries;
            let _ = write!(io::stderr(), "{entries} entries…{}", if io::stderr().is_terminal() { '\r' } else { '\n' });
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown > 0 && io::stderr().is_terminal() {
            terminal::note("");
        }
    }
}

/// A misspelled event would match nothing, and pass for a clean log.
fn event(text: &str) -> Result<String, String> {
    let event = text.trim().to_lowercase();
    if EVENTS.contains(&&*event) { Ok(event) } else { Err(format!("the events are {}", EVENTS.join(", "))) }
}

pub(super) fn moment(text: &str) -> Result<i64, &'static str> {
    let text = text.trim();
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
    let exact = text.parse::<jiff::Timestamp>().or_else(|_| in_utc()).map(|moment| moment.as_second());
    exact
        .or_else(|_| parse_duration(text).map(|ago| now() - ago))
        .map_err(|_| "write it like 2h, 2026-12-01 or 2026-12-01T09:00Z")
}

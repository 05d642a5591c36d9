//! `parley hook`: what a client runs before each call of a tool, and after it.

mod call;
mod git_server;
mod patch;
mod search;
mod server;
mod trial;

use std::io::{self, Write as _};
use std::path::Path;
use std::time::Duration;
use std::{process, thread};

use clap::{Args, ValueEnum};
use parley_protocol::Home;
use parley_protocol_core::json;
use parley_protocol_core::lens::printable;
use parley_protocol_host::{Connections, Guarding, now};
use parley_protocol_machines::notify::Patience;
use parley_protocol_machines::{Deed, ErrorCode, Fault, Guard, GuardConfig, Guarded, Hooked, HookedCall};
use parley_protocol_policy::parse_duration;
use parley_protocol_servers::commands;

use crate::clients::{Client, Dialect};
use crate::exit::{Failure, Outcome, Status};
use crate::{home, input, runtime, terminal};
use call::Call;
pub(crate) use trial::flaw_in_grant;

/// A client runs the tool when its hook takes too long, so the hook gives up first.
pub(crate) const DEADLINE_SECONDS: u32 = 100;
const LONGEST_WAIT: u32 = DEADLINE_SECONDS - 10;
const PLAIN_COMMANDS: &str = " Parley can judge only plain commands of the usual programs: no variables, substitution, loops, \
                              wrappers such as xargs, inline code or rare flags.";

#[derive(Args)]
pub(crate) struct Hook {
    /// The client that is calling
    client: Client,

    /// The call has run: record that
    #[arg(long)]
    after: bool,

    #[command(flatten)]
    asking: Asking,
}

#[derive(Args)]
pub(crate) struct Asking {
    /// Who asks you: the client's own prompt where that will do, or always Parley's inbox
    #[arg(long, value_enum, default_value_t = Ask::Client)]
    ask: Ask,

    /// How long a call waits for an answer from the inbox, up to 90s [default: 45s if you can be notified]
    #[arg(long, value_name = "DURATION", value_parser = wait)]
    wait: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Ask {
    Client,
    Inbox,
}

/// What the client is told, if there is any objection.
enum Objection {
    Ask(String),
    Deny(String),
}

impl Asking {
    /// The same choices, for the hook's command line.
    pub(crate) fn flags(&self) -> String {
        let wait = self.wait.map(|seconds| format!(" --wait {seconds}s")).unwrap_or_default();
        if self.ask == Ask::Inbox { format!(" --ask inbox{wait}") } else { wait }
    }

    /// Whether [`flags`](Self::flags) could have written this.
    pub(crate) fn are_flags(text: &str) -> bool {
        let wait = text.split_once(" --wait ").and_then(|(_, duration)| wait(duration).ok());
        [Ask::Client, Ask::Inbox].into_iter().any(|ask| Self { ask, wait }.flags() == text)
    }
}

impl Hook {
    pub(crate) fn run(self) -> Outcome {
        thread::spawn(|| {
            thread::sleep(Duration::from_secs(DEADLINE_SECONDS.into()));
            terminal::warn("this call was not judged in time, so it is blocked");
            process::exit(Status::BadInput as i32);
        });
        let no_hooks = || Failure::bad_input(format_args!("{} has no hooks", self.client));
        let dialect = self.client.dialect().ok_or_else(no_hooks)?;
        runtime::run(async { if self.after { self.settle(dialect).await } else { self.answer(dialect).await } })
    }

    async fn answer(&self, dialect: &'static Dialect) -> Outcome {
        let objection = self.judge(dialect).await.unwrap_or_else(|failure| {
            let advice = "If the call is not at fault, tell the person to run `parley doctor`";
            Some(Objection::Deny(format!(
                "Parley blocked this call, since it could not judge it: {failure}. {advice}."
            )))
        });
        let (word, why) = match &objection {
            None => return Ok(write!(io::stdout(), "{}", dialect.consent).map(|()| Status::Done)?),
            Some(Objection::Ask(why)) => ("ask", why),
            Some(Objection::Deny(why)) => ("deny", why),
        };
        writeln!(io::stdout(), "{}", json::Value::from((dialect.answer)(word, &printable(why))).to_compact())?;
        Ok(Status::Done)
    }

    async fn settle(&self, dialect: &'static Dialect) -> Outcome {
        let call = self.call(dialect)?;
        let guarding = &guarding(&home::locate()?, &call).await?;
        let id = &call.id();
        guarding.drive(|io| async move { guarding.guard().after(&io, id).await }).await?;
        Ok(Status::Done)
    }

    async fn judge(&self, dialect: &'static Dialect) -> Outcome<Option<Objection>> {
        let call = self.call(dialect)?;
        let home = home::locate()?;
        let Some(deeds) = call.deeds(&home)? else { return Ok(None) };
        let guarding = &guarding(&home, &call).await?;
        let advice = if deeds.iter().any(is_an_unread_command) { PLAIN_COMMANDS } else { "" };
        let can_prompt = self.asking.ask == Ask::Client && call.can_prompt();
        let mut hooked = HookedCall { id: call.id(), deeds, can_prompt, is_trial: false };
        let patience = Patience::new(self.asking.wait, now());
        loop {
            let waiting = match guarding.before(&mut hooked).await {
                Ok(Hooked::Run) => return Ok(None),
                Ok(Hooked::Prompt(why)) => return Ok(Some(Objection::Ask(format!("Parley asks: {why}")))),
                Ok(Hooked::Wait(waiting)) => waiting,
                Ok(Hooked::LookUp(_)) => return Err(Failure::failed("its paths cannot be looked up")),
                Err(fault) => return refusal(fault).map(Some),
            };
            let first = &waiting[0];
            if !guarding.drive(|io| async move { guarding.guard().hold(&io, first, patience).await }).await {
                return Ok(Some(request(&waiting, advice)));
            }
            // The disk may have changed while the person thought, and with it what a glob means.
            hooked.deeds = call.deeds(&home)?.unwrap_or_default();
        }
    }

    fn call(&self, dialect: &'static Dialect) -> Outcome<Call> {
        Call::read(self.client, dialect, json::parse(&input::text(Path::new("-"))?)?)
    }
}

async fn guarding(home: &Home, call: &Call) -> Outcome<Guarding> {
    let mut config = GuardConfig::default();
    config.key = Some(home::agent_key(home)?);
    Ok(Guarding::new(Guard::new(config)?.via(&call.via()), home::store(home).await?, Connections::new()))
}

fn is_an_unread_command(deed: &Deed) -> bool {
    deed.service == commands::SERVICE && deed.plan.as_ref().is_some_and(|plan| plan.undescribed)
}

fn refusal(fault: Fault) -> Outcome<Objection> {
    if !matches!(fault.code, ErrorCode::Forbidden | ErrorCode::Unauthorized) {
        return Err(fault.into());
    }
    let advice = "Do not try another way to do it. Go on without it, or tell the person what you need and why";
    Ok(Objection::Deny(format!("Parley refused this call: {}. {advice}.", fault.message)))
}

fn request(waiting: &[Guarded], advice: &str) -> Objection {
    let ask = |guarded: &Guarded| {
        Some(format!("`parley approve {}` ({})", guarded.approval.as_ref()?.id, guarded.fault.as_ref()?.message))
    };
    let mut asks: Vec<_> = waiting.iter().filter_map(ask).collect();
    asks.dedup();
    Objection::Deny(format!(
        "Parley is holding this call for approval, and none of it has run. Ask the person to run {} in their own terminal. \
         Then make exactly the same call again.{advice}",
        asks.join(" and ")
    ))
}

fn wait(text: &str) -> Result<u32, String> {
    let seconds = u32::try_from(parse_duration(text).map_err(|error| error.to_string())?).ok();
    seconds.filter(|&seconds| seconds <= LONGEST_WAIT).ok_or_else(|| format!("it must be at most {LONGEST_WAIT}s"))
}

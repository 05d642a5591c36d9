//! `parley notify`: the channels on which the person hears that something needs them.

use std::path::Path;
use std::time::{Duration, Instant};

use clap::Subcommand;
use parley_protocol::json::Object;
use parley_protocol::{ErrorCode, Fault};
use parley_protocol_host::{courier, random_seed};
use parley_protocol_machines::authority::AuthorityClient;
use parley_protocol_machines::limits::POST_SECONDS;
use parley_protocol_machines::notify::channels::{self, Channel, Kind, Listed, Order};

use super::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::home::{self, StoreFlag};
use crate::output::Output;
use crate::records::Records;
use crate::{input, runtime, terminal};

const NONE: &str = "There is no channel. Add one with `parley notify add URL`.";
/// How long `send` stays for a channel that keeps failing. The next command starts another.
const LONGEST_STAY: Duration = Duration::from_secs(3600);

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Send messages to a webhook, or to an ntfy topic
    Add {
        /// Where they go; - reads it from standard input, which keeps it out of the shell's history
        url: String,

        /// The URL is an ntfy topic's
        #[arg(long)]
        ntfy: bool,
    },
    /// List the channels, and how the latest message to each went
    List,
    /// Remove a channel
    Remove {
        /// Its id
        id: String,
    },
    /// Send a test message, and say whether it arrived
    Test {
        /// The channel's id [default: all]
        id: Option<String>,
    },
    /// Send what is queued. Other commands start this
    #[command(hide = true)]
    Send {
        #[command(flatten)]
        store: StoreFlag,
    },
}

impl Command {
    pub(crate) fn run(self, output: Output) -> Outcome {
        match self {
            Self::Add { url, ntfy } => runtime::run(add(&url, ntfy, output)),
            Self::List => runtime::run(list(output)),
            Self::Remove { id } => runtime::run(remove(id.trim(), output)),
            Self::Test { id } => runtime::serve(test(id.map(|id| id.trim().into()), output)),
            Self::Send { store } => runtime::serve(send(store)),
        }
    }
}

async fn add(url: &str, ntfy: bool, output: Output) -> Outcome {
    let url = if url == "-" { input::text(Path::new("-"))? } else { url.into() };
    let channel = Channel::new(if ntfy { Kind::Ntfy } else { Kind::Webhook }, &url, random_seed())?;
    let records = Records::open().await?;
    // A linked home keeps it too, for the grants that name no authority.
    let order = Order::Add { channel: channel.clone() };
    there(&records, order.clone()).await?.transpose()?;
    here(&records, order).await?;

    let Channel { id, secret, .. } = channel;
    let text = format!("added {id}{}", secret.as_ref().map(|it| format!("\nsecret: {it}")).unwrap_or_default());
    output.print(&Object::new().with("id", &*id).with("secret", secret.clone()), text)?;
    terminal::note(match secret {
        Some(_) => {
            "Check each message's signature with this secret, which is not shown again. Try `parley notify test`."
        }
        None => "Anyone who knows the topic can read it and write to it. Try `parley notify test`.",
    });
    Ok(Status::Done)
}

async fn list(output: Output) -> Outcome {
    let records = Records::open().await?;
    let mut listed = there(&records, Order::List {}).await?.transpose()?.unwrap_or_default();
    for own in here(&records, Order::List {}).await? {
        if listed.iter().all(|other| other.id != own.id) {
            listed.push(own);
        }
    }
    print(&listed, output).map(|()| Status::Done)
}

async fn remove(id: &str, output: Output) -> Outcome {
    let records = Records::open().await?;
    let order = Order::Remove { id: id.into() };
    match there(&records, order.clone()).await? {
        Some(Err(fault)) if fault.code != ErrorCode::NotFound => return Err(fault.into()),
        Some(Ok(_)) => match here(&records, order).await {
            Err(fault) if fault.code != ErrorCode::NotFound => return Err(fault.into()),
            _ => {}
        },
        _ => drop(here(&records, order).await?),
    }
    output.print(&Object::new().with("id", id), format_args!("removed {id}"))?;
    Ok(Status::Done)
}

/// The message takes the way that any other would, so at a linked home it is the authority that sends it.
async fn test(id: Option<String>, output: Output) -> Outcome {
    let records = Records::open().await?;
    let ask = async |order: Order| match there(&records, order.clone()).await? {
        Some(listed) => Outcome::Ok(listed?),
        None => Ok(here(&records, order).await?),
    };
    let mut before = ask(Order::List {}).await?;
    before.retain(|channel| id.as_ref().is_none_or(|id| *id == channel.id));
    ask(Order::Test { id }).await?;
    if before.is_empty() {
        return Err(Failure::failed(NONE));
    }
    let deadline = Instant::now() + Duration::from_secs(4 * u64::from(POST_SECONDS));
    loop {
        courier::send_due(&records.store).await;
        let mut tested = ask(Order::List {}).await?;
        tested.retain(|channel| before.iter().any(|earlier| earlier.id == channel.id));
        if tested.iter().all(|channel| !before.contains(channel)) {
            print(&tested, output)?;
            if tested.len() < before.len() {
                return Err(Failure::failed("a device has dropped its Web Push; turn it on again in the console"));
            }
            let has_arrived = |channel: &Listed| channel.last.as_ref().is_some_and(|last| last.problem.is_none());
            return Ok(if tested.iter().all(has_arrived) { Status::Done } else { Status::Failed });
        }
        if Instant::now() > deadline {
            return Err(Failure::failed("the test is still queued; `parley notify list` will say how it went"));
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

async fn send(flag: StoreFlag) -> Outcome {
    let home = home::locate()?;
    let file = if flag.is_in(&home) { Some(home.store_path()) } else { flag.file() };
    let started = Instant::now();
    let is_wanted = || started.elapsed() < LONGEST_STAY && file.as_ref().is_none_or(|file| file.exists());
    if is_wanted() {
        courier::stay(&flag.open().await?, is_wanted).await?;
    }
    Ok(Status::Done)
}

/// Gives an authority that has just been linked the home's webhooks and ntfy topics.
pub(super) async fn copy_channels(records: &Records, authority: AuthorityClient<'_>) -> Result<(), Fault> {
    let principal = records.principal;
    let copy = |io| async move {
        let known = authority.channels(&io, Order::List {}).await;
        for channel in channels::all(&io, principal).await?.into_iter().filter(|it| it.kind != Kind::Push) {
            if known.clone()?.iter().all(|other| other.id != channel.id) {
                authority.channels(&io, Order::Add { channel }).await?;
            }
        }
        Ok(())
    };
    records.run(copy).await
}

async fn here(records: &Records, order: Order) -> Result<Vec<Listed>, Fault> {
    let principal = records.principal;
    records.run(|io| async move { channels::manage(&io, principal, principal, order, false).await }).await
}

/// What the linked authority says, if there is one.
async fn there(records: &Records, order: Order) -> Outcome<Option<Result<Vec<Listed>, Fault>>> {
    let Some(client) = records.remote() else { return Ok(None) };
    let client = client.signing(records.key()?);
    Ok(Some(records.run(|io| async move { client.channels(&io, order).await }).await))
}

fn print(listed: &[Listed], output: Output) -> Outcome<()> {
    let line = |channel: &Listed| {
        let kind = match channel.kind {
            Kind::Webhook => "webhook",
            Kind::Ntfy => "ntfy",
            Kind::Push => "Web Push",
        };
        let last = channel.last.as_ref().map_or("nothing sent yet".into(), |last| match &last.problem {
            None => format!("✓ sent {}", time(last.at)),
            Some(problem) => format!("✗ failed {}: {problem}", time(last.at)),
        });
        format!("{}  {kind} at {}  {last}", channel.id, channel.host)
    };
    output.print_list(listed, terminal::lines(&listed.iter().map(line).collect::<Vec<_>>()), NONE)
}

//! `parley authority`: serve one, link a home to one, and what its operator and its users can do there.

mod link;
mod serve;

use clap::{Args, Subcommand};
use parley_protocol::PublicKey;
use parley_protocol::json::Object;
use parley_protocol::lens::printable;
use parley_protocol_host::drive;
use parley_protocol_machines::authority::{Control, Identity};
use parley_protocol_servers::authority::LoggingIn;

use super::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::{runtime, terminal};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Authority {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    serve: serve::Serve,
}

#[derive(Subcommand)]
enum Command {
    /// Link this home to an authority, so that a stop reaches every service and a budget holds across them
    Use(link::Use),
    /// Prove who you are, at the linked authority's identity provider
    Login {
        /// The code that the browser showed at the end
        code: Option<String>,
    },
    /// Give back what was counted for a purchase that was cleared but never happened
    Release {
        /// Its hash, from `parley audit --json`
        #[arg(allow_hyphen_values = true)]
        hash: String,
    },
    /// As an authority's operator, give your word for a person's key
    Vouch {
        /// The person's key
        principal: PublicKey,
        /// Take it back
        #[arg(long)]
        withdraw: bool,
        #[command(flatten)]
        records: serve::Records,
    },
}

impl Authority {
    pub(crate) fn run(self, output: Output) -> Outcome {
        match self.command {
            None => runtime::serve(self.serve.run(output)),
            Some(command) => runtime::run(command.run(output)),
        }
    }
}

impl Command {
    async fn run(self, output: Output) -> Outcome {
        match self {
            Self::Use(command) => command.run(output).await?,
            Self::Login { code } => login(code, output).await?,
            Self::Release { hash } => {
                let records = Records::open().await?;
                let outcome =
                    records.control(records.key()?, &Control::Release { hash: hash.trim().into() }, &[]).await?;
                output.print(&outcome, if outcome.changed { "released" } else { "released (no change)" })?;
            }
            Self::Vouch { principal, withdraw, records } => {
                let (authority, store) = records.open(records.store.open_existing().await?).await?;
                drive(&store, |io| async move { authority.vouch(&io, principal, !withdraw).await }).await?;
                let data = Object::new().with("principal", principal.to_string()).with("vouched", !withdraw);
                output
                    .print(&data, format_args!("{principal} is {}vouched for", if withdraw { "not " } else { "" }))?;
            }
        }
        Ok(Status::Done)
    }
}

async fn login(code: Option<String>, output: Output) -> Outcome<()> {
    let records = Records::open().await?;
    let link = records.link.as_ref().ok_or_else(|| Failure::failed("run `parley authority use URL` first"))?;
    let key = Some(records.key()?);
    let input = &LoggingIn { code };
    if input.code.is_some() {
        let identity: Identity = records.run(|io| async move { link.call(&io, "login", input, key).await }).await?;
        return output
            .print(&identity, format_args!("verified until {}", identity.expires.map(time).unwrap_or_default()));
    }
    let url: String = records.run(|io| async move { link.call(&io, "login", input, key).await }).await?;
    terminal::note("Open this in a browser. The last page gives the command that finishes the login.");
    output.print(&Object::new().with("url", &*url), printable(&url))
}

//! The six verbs, and `do`, sent as the home's agent.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use parley_protocol::client::{ClientBuilder, Request};
use parley_protocol::json::{self, Value};
use parley_protocol::{Client, Reply};

use crate::exit::{Outcome, Status};
use crate::output::Output;
use crate::{home, params, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List what a service can do
    Hello(Target),
    /// Read something
    Ask {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        what: What,
    },
    /// Get proposals for a change; nothing happens yet
    Intent {
        #[command(flatten)]
        plan: Plan,
        /// Commit the first at once, if the grant allows that outright and it can be undone
        #[arg(long)]
        auto: bool,
    },
    /// Carry out a proposal
    Commit {
        #[command(flatten)]
        target: Target,
        /// The proposal's id
        proposal: String,
        /// Its hash, to make sure that it is the proposal that you mean
        #[arg(allow_hyphen_values = true)]
        hash: Option<String>,
        #[command(flatten)]
        wait: Wait,
    },
    /// Get proposals and commit the first
    Do {
        #[command(flatten)]
        plan: Plan,
        #[command(flatten)]
        wait: Wait,
    },
    /// Reverse a commit
    Undo {
        #[command(flatten)]
        target: Target,
        /// The receipt's id
        receipt: String,
    },
    /// Read more of a reply that was cut
    Expand {
        #[command(flatten)]
        target: Target,
        /// The handle that the reply gave
        handle: String,
    },
}

#[derive(Args)]
pub(crate) struct Target {
    /// A URL, or the id of a service that has been met
    service: String,

    /// Fit the reply to about this many tokens [default: 2000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    budget: Option<u32>,

    /// Send nothing that this side cannot judge, not even a read with no grant. Requests are counted here either way
    #[arg(long)]
    guarded: bool,

    #[command(flatten)]
    link: Link,
}

/// How services are reached.
#[derive(Args)]
pub(crate) struct Link {
    /// Seconds to wait for a reply [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub(super) timeout: Option<u32>,

    /// Trust the root certificates in this PEM file, rather than the system's
    #[arg(long, value_name = "FILE")]
    pub(super) ca_file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct What {
    /// The capability's name
    capability: String,

    /// name=value pairs, a JSON object, or - for one on standard input
    params: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    what: What,

    /// Tell the service what this is for
    #[arg(long, value_name = "TEXT")]
    goal: Option<String>,
}

#[derive(Args)]
pub(crate) struct Wait {
    /// If it needs approval, wait this many seconds for the person
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    wait: u32,
}

impl Command {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let reply = match self {
            Self::Hello(target) => target.send(target.client().await?.hello()).await,
            Self::Ask { target, what } => {
                target.send(target.client().await?.ask(&what.capability, params::parse(&what.params)?)).await
            }
            Self::Intent { plan, auto } => plan.send(&plan.target.client().await?, auto).await?,
            Self::Commit { target, proposal, hash, wait } => {
                commit(&target, &target.client().await?, &proposal, hash.as_deref(), wait).await
            }
            Self::Do { plan, wait } => {
                let client = plan.target.client().await?;
                let offer = plan.send(&client, false).await?;
                let Some(&first) = offer.proposals().first() else {
                    // A question is no error, but nothing has been done.
                    return print(&offer, output)
                        .map(|status| if offer.fault().is_some() { status } else { Status::Failed });
                };
                terminal::note(&offer);
                commit(&plan.target, &client, first, None, wait).await
            }
            Self::Undo { target, receipt } => target.send(target.client().await?.undo(&receipt)).await,
            Self::Expand { target, handle } => target.send(target.client().await?.expand(&handle)).await,
        };
        print(&reply, output)
    }
}

impl Link {
    pub(crate) fn client(&self) -> ClientBuilder {
        let mut builder = Client::builder();
        if let Some(seconds) = self.timeout {
            builder = builder.timeout(seconds);
        }
        if let Some(file) = &self.ca_file {
            builder = builder.ca_file(file);
        }
        builder
    }
}

impl Target {
    async fn client(&self) -> Outcome<Client> {
        let home = home::locate()?;
        let mut builder = self.link.client().home(home.clone()).store(home::store_if_used(&home).await?);
        if self.guarded {
            builder = builder.key(home::agent_key(&home)?).guarded();
        }
        Ok(builder.on_event(|event| terminal::note(event.lens)).build(self.service.trim()).await?)
    }

    async fn send<V>(&self, request: Request<'_, V>) -> Reply {
        self.budget.into_iter().fold(request, Request::budget).await
    }
}

impl Plan {
    async fn send(&self, client: &Client, auto: bool) -> Outcome<Reply> {
        let request = client.intent(&self.what.capability, params::parse(&self.what.params)?);
        let request = self.goal.iter().fold(request, Request::goal);
        Ok(self.target.send(if auto { request.auto() } else { request }).await)
    }
}

async fn commit(target: &Target, client: &Client, proposal: &str, hash: Option<&str>, Wait { wait }: Wait) -> Reply {
    let request = || hash.into_iter().fold(client.commit(proposal), Request::hash);
    // The first try does not wait, so that the person can be told what to approve.
    let mut reply = target.send(request()).await;
    if wait > 0 && reply.approval.is_some() {
        terminal::note(&reply);
        reply = target.send(request().wait(wait)).await;
    }
    if let Some(pending) = reply.approval.as_ref() {
        terminal::note(format_args!("A person with no access to this home can run: parley approve {}", pending.code));
    }
    reply
}

/// With `--json` this is the reply's frame. Its `approval` is ours alone, whatever the service sent under that name.
fn print(reply: &Reply, output: Output) -> Outcome {
    let mut frame = reply.frame.clone();
    if let Value::Object(fields) = &mut frame {
        fields.remove("approval");
        if let Some(pending) = &reply.approval {
            fields.insert("approval", json::to_value(pending)?);
        }
    }
    output.print(&frame, reply)?;
    Ok(reply.fault().map_or(Status::Done, |fault| fault.code.into()))
}

//! `parley doubts`: commits whose outcome nobody knows.

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use parley_protocol::PublicKey;
use parley_protocol::json::Object;
use parley_protocol_host::drive;
use parley_protocol_machines::ledger::{self, Doubt};

use crate::exit::{Outcome, Status};
use crate::home::{self, StoreFlag};
use crate::output::Output;
use crate::terminal;

#[derive(Args)]
#[command(group(ArgGroup::new("outcome").requires("id")))]
pub(crate) struct Doubts {
    /// The doubt to settle. Without it, all are listed
    #[arg(requires = "outcome")]
    id: Option<String>,

    /// It took effect: keep it counted, and give a retry its receipt
    #[arg(long, group = "outcome")]
    happened: bool,

    /// It had no effect: give back what it reserved, and let it be tried again
    #[arg(long, group = "outcome")]
    did_not_happen: bool,

    #[command(flatten)]
    store: StoreFlag,
}

impl Doubts {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let store = self.store.open_existing().await?;
        let happened = self.happened;
        if let Some(id) = self.id.as_deref().map(str::trim) {
            drive(&store, |io| async move { ledger::settle(&io, id, happened).await }).await?;
            let outcome =
                if happened { "it happened, and stays counted" } else { "it did not happen, and is released" };
            output
                .print(&Object::new().with("id", id).with("happened", happened), format!("settled {id}: {outcome}"))?;
        } else {
            let doubts = drive(&store, |io| async move { ledger::doubts(&io).await }).await?;
            let name_of = home::agent_namer();
            let lines: Vec<_> = doubts.iter().flat_map(|doubt| describe(doubt, &name_of)).collect();
            output.print_list(&doubts, terminal::lines(&lines), "Nothing is in doubt.")?;
        }
        Ok(Status::Done)
    }
}

fn describe(Doubt { id, run, allowed, .. }: &Doubt, name_of: impl Fn(PublicKey) -> String) -> Vec<String> {
    let [service, capability, summary, ledger] =
        [&allowed.service, &allowed.capability, &allowed.summary, &allowed.ledger]
            .map(|text| text.as_deref().unwrap_or("-"));
    let at = Timestamp::from_second(allowed.at).map_or(allowed.at.to_string(), |time| time.to_string());
    let heading = format!("{id}  {at}  {} at {service}: {summary}", allowed.cost_in_words());
    let agent = allowed.agent.map(name_of).unwrap_or_default();
    let details =
        allowed.particulars().into_iter().chain([format!("{agent} · {capability} · {run} · ledger {ledger}")]);
    [heading].into_iter().chain(details.map(|line| format!("  {line}"))).collect()
}

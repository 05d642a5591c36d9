//! `parley mcp`: the bridge, on standard input and output.

use clap::Args;
use parley_protocol_machines::Address;
use parley_protocol_servers::bridge::Bridge;

use super::request::Link;
use crate::exit::{Failure, Outcome, Status};
use crate::{home, terminal};

#[derive(Args)]
pub(crate) struct Mcp {
    /// The services to offer; by default, those that `parley add` saved
    #[arg(value_name = "URL")]
    services: Vec<Address>,

    #[command(flatten)]
    link: Link,
}

impl Mcp {
    pub(crate) async fn run(self) -> Outcome {
        let home = home::locate()?;
        let key = home.agent_key().map_err(Failure::failed)?;
        if key.is_none() {
            terminal::warn(
                "there is no agent, so the model can only read and preview; run `parley init`, then restart",
            );
        }
        let bridge = Bridge::new(self.link.client(), key, home::store_if_used(&home).await?, self.services).await?;
        bridge.serve_stdio().await.map_err(Failure::failed)?;
        Ok(Status::Done)
    }
}

//! `parley examples`: a calendar and a shop to try things on.

use clap::{Args, ValueEnum};

use crate::exit::Outcome;
use crate::names;
use crate::output::Output;
use crate::server::{self, ServerFlags};
use crate::services::{calendar, shop};

#[derive(Args)]
pub(crate) struct Examples {
    /// Serve only this one. Otherwise the calendar takes the port, and the shop the next
    only: Option<Example>,

    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Example {
    Calendar,
    Shop,
}

impl Examples {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let store = self.server.store.open().await?;
        let mut servers = Vec::new();
        for example in self.only.as_ref().map_or(Example::value_variants(), std::slice::from_ref) {
            let service = match example {
                Example::Calendar => calendar::service(),
                Example::Shop => shop::service(),
            };
            let server = service.store(store.clone()).build().await?;
            names::note(server.id(), &Vec::from_iter(server.capabilities())).await;
            servers.push(server);
        }
        server::warn_if_nobody_is_trusted()?;
        self.server.serve(&servers, output).await
    }
}

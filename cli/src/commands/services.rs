//! `parley add`, `remove` and `services`.

use clap::Args;
use parley_protocol::Home;
use parley_protocol_host::drive;
use parley_protocol_machines::pins::{self, Pin};

use super::request::Link;
use crate::exit::{Outcome, Status};
use crate::output::Output;
use crate::{home, terminal};

#[derive(Args)]
pub(crate) struct Add {
    /// A URL, or the id of a service that has been met
    service: String,

    #[command(flatten)]
    link: Link,
}

impl Add {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let store = home::store(&Home::locate()?).await?;
        let service = self.service.trim();
        if let Some(fault) =
            self.link.client().home(home::locate()?).store(store.clone()).build(service).await?.hello().await.fault()
        {
            return Err(fault.into());
        }
        report("added", &drive(&store, |io| async move { pins::save(&io, service).await }).await?, output)
    }
}

#[derive(Args)]
pub(crate) struct Remove {
    /// Its id or its URL
    service: String,
}

impl Remove {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let store = home::store_if_used(&Home::locate()?).await?;
        let service = self.service.trim();
        let forget = |io| async move {
            // A service that has since lost its address to another is still pinned to it.
            let url = service.parse::<parley_protocol_machines::Address>().ok().map(|address| address.to_string());
            let displaced = pins::list(&io).await?.into_iter().find(|pin| Some(&pin.url) == url.as_ref());
            let pin = pins::find(&io, service).await?.or(displaced);
            pins::forget(&io, pin.as_ref().map_or(service, |pin| &pin.id)).await
        };
        report("removed", &drive(&store, forget).await?, output)
    }
}

pub(crate) async fn list(output: Output) -> Outcome {
    let store = home::store_if_used(&Home::locate()?).await?;
    let pins = drive(&store, |io| async move { pins::list(&io).await }).await?;
    let line = |pin: &Pin| format!("{} {}", if pin.saved { "added" } else { "met  " }, describe(pin));
    let lines: Vec<_> = pins.iter().map(line).collect();
    output.print_list(&pins, terminal::lines(&lines), "No services yet; `parley add URL` adds one.")?;
    Ok(Status::Done)
}

fn report(verb: &str, pin: &Pin, output: Output) -> Outcome {
    output.print(pin, terminal::lines(&[format!("{verb} {}", describe(pin))]))?;
    Ok(Status::Done)
}

fn describe(pin: &Pin) -> String {
    format!("{} at {} ({:.100})", pin.id, pin.url, pin.name)
}

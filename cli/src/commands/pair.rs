//! `parley pair`: let a browser approve for the person, and list and remove those that can.

use std::io::{IsTerminal as _, stderr};
use std::time::Duration;

use clap::{Args, Subcommand};
use parley_protocol::json::{self, Object};
use parley_protocol::lens::printable;
use parley_protocol_core::Claim;
use parley_protocol_host::now;
use parley_protocol_machines::authority::{Approver, Control};
use parley_protocol_machines::pairing_code;
use parley_protocol_policy::parse_duration;
use parley_protocol_servers::console::pairing::{Guest, LIFETIME};
use parley_protocol_servers::console::{PublicUrl, handle};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use serde::de::DeserializeOwned;

use super::console::{ADDRESS, require_secure};
use super::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::terminal;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Pair {
    #[command(subcommand)]
    command: Option<Command>,

    /// The console's address [default: the authority's, or where `parley console` last started]
    #[arg(long)]
    url: Option<PublicUrl>,

    /// How long the device stays paired
    #[arg(long, value_name = "DURATION", default_value = "90d", value_parser = parse_duration)]
    exp: i64,

    /// Pair whichever browser opens the link first, without comparing codes
    #[arg(long)]
    yes: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the paired devices
    List,
    /// Revoke a device's key
    Remove {
        /// Its name or its key
        device: String,
    },
}

impl Pair {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let records = Records::open().await?;
        match &self.command {
            None => self.pair(&records, output).await?,
            Some(Command::List) => {
                let devices = devices(&records).await?;
                let lines: Vec<_> = devices.iter().map(line).collect();
                output.print_list(&devices, terminal::lines(&lines), "No device is paired.")?;
            }
            Some(Command::Remove { device }) => remove(&records, device.trim(), output).await?,
        }
        Ok(Status::Done)
    }

    async fn pair(&self, records: &Records, output: Output) -> Outcome<()> {
        let url = self.address(records).await?;
        let key = records.key()?;
        let secret: String = call(records, "invite", "").await?;
        let link = format!("{url}/#pair={secret}");
        terminal::note(qr_code(&link)?);
        output.print(&Object::new().with("link", &*link), printable(&link))?;
        terminal::note(format_args!("Open this link on the device. It works once, for {} minutes.", LIFETIME / 60));
        if url.is_loopback() {
            terminal::note("Only this machine can open it. For a phone, serve the console with --url https://…");
        }

        let Guest { key: device, name, .. } = loop {
            match call(records, "guest", &secret).await? {
                Some(guest) => break guest,
                None => tokio::time::sleep(Duration::from_millis(500)).await,
            }
        };
        let details = format!("\n“{}” asks to be paired. Its code is {}", printable(&name), pairing_code(device));
        let confirmed = terminal::confirm(&details, "Does your browser show the same code?", self.yes);
        if !matches!(confirmed, Ok(true)) {
            call::<()>(records, "withdraw", &secret).await?;
            return confirmed.and(Err(Failure::failed("nothing was paired")));
        }
        // Once the invitation has expired, the browser has given up and dropped its key.
        call::<Guest>(records, "guest", &secret).await?;
        let expires = now() + self.exp;
        let statement = Claim::Approver(device).sign(key, now(), expires)?;
        records.control(key, &Control::Pair { statement, name: Some(name.clone()) }, &[]).await?;
        let paired = Object::new().with("key", device.to_string()).with("name", &*name).with("expires", expires);
        output.print(&paired, format_args!("paired {} until {}", printable(&name), time(expires)))
    }

    async fn address(&self, records: &Records) -> Outcome<PublicUrl> {
        let started = records.run(|io| async move { io.load::<String>(ADDRESS).await }).await?;
        let url = match (&self.url, records.link.as_ref().map(|link| &link.url).or(started.as_ref())) {
            (Some(url), _) => url.clone(),
            (None, Some(url)) => url.parse()?,
            (None, None) => return Err(Failure::failed("start `parley console` first, or pass its --url")),
        };
        require_secure(&url).map(|()| url)
    }
}

/// A call about an invitation, to the console of the linked authority or else on this store.
async fn call<T: DeserializeOwned>(records: &Records, op: &str, secret: &str) -> Outcome<T> {
    let key = records.key()?;
    let input = &Object::new().with("secret", secret).into();
    let answer = match records.link.clone().filter(|_| records.remote().is_some()) {
        Some(mut link) => {
            link.url.push_str("/console");
            records.run(|io| async move { link.call(&io, op, input, Some(key)).await }).await
        }
        None => {
            let authority = &records.authority;
            records.run(|io| async move { handle(authority, &io, op, input, Some(key.public_key())).await }).await
        }
    };
    Ok(json::from_value(&answer?)?)
}

/// On a terminal it is black on white whatever the theme, since not every camera reads it inverted.
fn qr_code(link: &str) -> Outcome<String> {
    let code = QrCode::with_error_correction_level(link, EcLevel::L).map_err(Failure::bad_input)?;
    let (start, end) = if stderr().is_terminal() { ("\x1b[30;107m", "\x1b[0m") } else { ("", "") };
    Ok(code.render::<Dense1x2>().build().lines().map(|line| format!("{start}{line}{end}\n")).collect())
}

async fn devices(records: &Records) -> Outcome<Vec<Approver>> {
    let client = records.reading(false)?;
    Ok(records.status(client).await?.approvers)
}

fn line(Approver { key, name, expires, .. }: &Approver) -> String {
    format!("{key}  until {}  {}", time(*expires), name.as_deref().unwrap_or_default())
}

async fn remove(records: &Records, named: &str, output: Output) -> Outcome<()> {
    let mut devices = devices(records).await?;
    devices.retain(|device| device.key.to_string() == named || device.name.as_deref() == Some(named));
    let [device] = &devices[..] else {
        let how_many = if devices.is_empty() { "no device is" } else { "several devices are" };
        return Err(Failure::bad_input(format_args!("{how_many} called {named:.64}; `parley pair list` has the keys")));
    };
    records.control(records.key()?, &Control::Revoke { agent: device.key, compromised: false }, &[]).await?;
    output.print(device, format_args!("removed {}", printable(named)))
}

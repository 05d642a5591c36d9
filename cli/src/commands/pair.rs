//! `parley pair`: let a browser approve for the person, and list and remove those that can.

use std::io::{IsTerminal as _, stderr};
use std::time::Duration;

use clap::{Args, Subcommand};
use parley_protocol::json::Object;
use parley_protocol::lens::printable;
use parley_protocol_core::{Claim, PublicKey};
use parley_protocol_host::{now, stop_signal};
use parley_protocol_machines::authority::{Approver, AuthorityClient, Control};
use parley_protocol_machines::link::Link;
use parley_protocol_machines::pairing_code;
use parley_protocol_policy::parse_duration;
use parley_protocol_servers::console::PublicUrl;
use parley_protocol_servers::console::pairing::{Guest, LIFETIME};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::console::{self, ADDRESS, require_secure};
use super::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::terminal;

const POLL: Duration = Duration::from_millis(300);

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
        /// Its name, its key, or the eight characters of its key that the console shows
        #[arg(allow_hyphen_values = true)]
        device: String,
    },
}

#[derive(Serialize)]
struct Paired {
    key: PublicKey,
    name: String,
    expires: i64,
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
        records.key()?;
        let secret: String = call(records, "invite", "").await?;
        let pairing = async {
            let guest = tokio::select! {
                // The first poll catches the signals, so whoever has read the link can send one.
                biased;
                () = stop_signal() => Err(Failure::failed("nothing was paired")),
                guest = self.receive(records, &url, &secret, output) => guest,
            };
            self.admit(records, &guest?).await
        };
        match pairing.await {
            Ok(device) => {
                output.print(&device, format_args!("paired {} until {}", printable(&device.name), time(device.expires)))
            }
            Err(failure) => {
                // If this fails too, the link dies of not being attended.
                let _ = call::<()>(records, "withdraw", &secret).await;
                Err(failure)
            }
        }
    }

    /// Shows the link, and gives the browser that took it up once the person has confirmed that it is theirs.
    async fn receive(&self, records: &Records, url: &PublicUrl, secret: &str, output: Output) -> Outcome<Guest> {
        let link = format!("{url}/#pair={secret}");
        terminal::note(qr_code(&link)?);
        output.print(&Object::new().with("link", &*link), printable(&link))?;
        terminal::note(format_args!("Open this link on the device. It works once, for {} minutes.", LIFETIME / 60));
        if url.is_loopback() {
            terminal::note("Only this machine can open it. For a phone, serve the console with --url https://…");
        }
        let mut guest: Guest = loop {
            match call(records, "guest", secret).await? {
                Some(guest) => break guest,
                None => sleep(POLL).await,
            }
        };
        let before = devices(records).await?.into_iter().find(|device| Some(device.key) == guest.replaces);
        guest.replaces = before.as_ref().map(|device| device.key);
        let instead = before.map(|device| format!(", in place of “{}”", device.name.unwrap_or_default()));
        let asks = format!("“{}” asks to be paired{}", guest.name, instead.unwrap_or_default());
        let details = format!("\n{}. Its code is {}", printable(&asks), pairing_code(guest.key));
        let yes = self.yes;
        let mut asking =
            spawn_blocking(move || terminal::confirm(&details, "Does your browser show the same code?", yes));
        loop {
            let answer = timeout(POLL, &mut asking).await;
            // This keeps the browser waiting, and fails if it has given up.
            call::<Guest>(records, "guest", secret).await?;
            if let Ok(answer) = answer {
                return answer
                    .map_err(Failure::failed)??
                    .then_some(guest)
                    .ok_or_else(|| Failure::failed("nothing was paired"));
            }
        }
    }

    /// A browser has one key, so that removing "this device" leaves none of its tabs able to approve.
    async fn admit(&self, records: &Records, guest: &Guest) -> Outcome<Paired> {
        let key = records.key()?;
        if let Some(agent) = guest.replaces {
            records.control(key, &Control::Revoke { agent, compromised: false }, &[]).await?;
        }
        let expires = now() + self.exp;
        let statement = Claim::Approver(guest.key).sign(key, now(), expires)?;
        records.control(key, &Control::Pair { statement, name: Some(guest.name.clone()) }, &[]).await?;
        Ok(Paired { key: guest.key, name: guest.name.clone(), expires })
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
    console::call(records, records.link.as_ref(), op, Object::new().with("secret", secret)).await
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
    let is_named = |key: String| key == named || (named.len() == 8 && key.starts_with(&format!("ed25519:{named}")));
    devices.retain(|device| is_named(device.key.to_string()) || device.name.as_deref() == Some(named));
    let [device] = &devices[..] else {
        let how_many = if devices.is_empty() { "no device is" } else { "several devices are" };
        return Err(Failure::bad_input(format_args!("{how_many} called {named:.64}; `parley pair list` has the keys")));
    };
    records.control(records.key()?, &Control::Revoke { agent: device.key, compromised: false }, &[]).await?;
    output.print(device, format_args!("removed {}", printable(named)))
}

/// Closes the consoles that the person leaves for `link`: their pages lead there, and the devices that only they know
/// are removed, since `pair list` would no longer show them.
pub(super) async fn move_to(records: &Records, link: &Link) -> Outcome<()> {
    let key = records.key()?;
    let is_own = |link: &Link| link.authority == records.authority.public_key();
    let client = |link| AuthorityClient::linked(link, records.principal).signing(key);
    let kept = records.status(client(link)).await?.approvers;
    let leave = async |place: Option<&Link>, client: AuthorityClient<'_>| {
        for device in records.status(client).await?.approvers {
            if kept.iter().all(|it| it.key != device.key) {
                let revoke = &Control::Revoke { agent: device.key, compromised: false };
                records.run(|io| async move { client.control(&io, revoke, &[]).await }).await?;
                let name = device.name.unwrap_or_default();
                terminal::note(format_args!("“{}” is no longer paired. Run `parley pair` for it.", printable(&name)));
            }
        }
        console::call::<()>(records, place, "move", Object::new().with("url", &*link.url)).await
    };
    // A proxy may pass on the authority's calls and not its console's, and then there is no page to open.
    let _ = console::call::<()>(records, Some(link), "move", Object::new()).await;
    let is_left = |earlier: &&Link| earlier.authority != link.authority && earlier.url != link.url && !is_own(earlier);
    if let Some(earlier) = records.link.as_ref().filter(is_left)
        && let Err(failure) = leave(Some(earlier), client(earlier).impatient()).await
    {
        let url = &earlier.url;
        terminal::warn(format_args!(
            "warning: the console at {url} was not closed, and a stop there does not reach new grants: {failure}"
        ));
    }
    if is_own(link) { Ok(()) } else { leave(None, records.local().signing(key)).await }
}

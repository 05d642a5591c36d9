//! `parley console`.

use std::path::PathBuf;
use std::pin::pin;

use clap::Args;
use futures_util::FutureExt as _;
use parley_protocol::Listener;
use parley_protocol::json::{self, Object};
use parley_protocol_machines::link::Link;
use parley_protocol_machines::store::{Keep, Write, encode};
use parley_protocol_servers::console::{HomeStore, PublicUrl, handle, router};
use serde::de::DeserializeOwned;

use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::terminal;

/// The row that tells `parley pair` where the console last started.
pub(super) const ADDRESS: &str = "console";

#[derive(Args)]
pub(crate) struct Console {
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 7450)]
    port: u16,

    /// The address to listen at
    #[arg(long, default_value = "127.0.0.1")]
    host: String,

    /// The https:// URL at which a phone reaches it; without one it answers only to this machine
    #[arg(long)]
    url: Option<PublicUrl>,

    /// Serve TLS, with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl Console {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let records = Records::open().await?;
        if let Some(link) = records.link.as_ref().filter(|_| records.remote().is_some()) {
            return Err(Failure::failed(format_args!(
                "a stop made here would not reach this home's authority; use its console, at {}",
                link.url
            )));
        }
        let tls = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        let host = self.host.trim_matches(['[', ']']);
        let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
        let origin = format!("{}://{host}:{}", if tls.is_some() { "https" } else { "http" }, self.port);
        if self.url.is_none() && !origin.parse::<PublicUrl>()?.is_loopback() {
            return Err(Failure::bad_input("with that --host, pass the --url at which browsers will reach it"));
        }
        self.url.iter().try_for_each(require_secure)?;

        let home = HomeStore::at(records.home.store_path())?;
        let site = router(records.authority.clone(), records.store.clone(), self.url.clone(), Some(home));
        let listener = Listener::http(&origin, tls, site).await.map_err(Failure::failed)?;
        let url = self.url.map_or_else(|| listener.url().into(), |url| url.to_string());
        let address = Write::put(ADDRESS.into(), encode(&url)?, Keep::Indefinitely);
        records.run(|io| async move { io.apply([address]).await }).await?;

        let mut running = pin!(listener.run());
        // The first poll catches the signals, so whoever has read the address can send one.
        if running.as_mut().now_or_never().is_none() {
            let id = records.authority.public_key().to_string();
            output.print(&[Object::new().with("id", id).with("url", &*url)], &url)?;
            terminal::note("To let a browser or a phone in, run `parley pair` in another terminal.");
            running.await;
        }
        Ok(Status::Done)
    }
}

pub(super) fn require_secure(url: &PublicUrl) -> Outcome<()> {
    let why = || Failure::bad_input(format_args!("a browser makes no key at {url}; it needs https://, or localhost"));
    url.is_secure().then_some(()).ok_or_else(why)
}

/// A call of the person's to the console at the end of a link, or with none, to the one on this store.
pub(super) async fn call<T: DeserializeOwned>(
    records: &Records,
    link: Option<&Link>,
    op: &str,
    input: Object,
) -> Outcome<T> {
    let key = records.key()?;
    let input = &input.into();
    let authority = &records.authority;
    let answer = match link.filter(|link| link.authority != authority.public_key()).cloned() {
        Some(mut link) => {
            link.url.push_str("/console");
            records.run(|io| async move { link.call(&io, op, input, Some(key)).await }).await
        }
        None => records.run(|io| async move { handle(authority, &io, op, input, Some(key.public_key())).await }).await,
    };
    Ok(json::from_value(&answer?)?)
}

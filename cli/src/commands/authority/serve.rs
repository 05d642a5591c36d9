//! The authority's server.

use std::env;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use clap::{Args, value_parser};
use futures_util::FutureExt as _;
use parley_protocol::json::Object;
use parley_protocol::{Home, Listener, PublicKey, Store};
use parley_protocol_host::drive;
use parley_protocol_machines::authority::Authority;
use parley_protocol_machines::notify::Site;
use parley_protocol_policy::parse_duration;
use parley_protocol_servers::authority::{Oidc, Server, Settings};
use parley_protocol_servers::console::PublicUrl;

use crate::exit::{Failure, Outcome, Status};
use crate::home::StoreFlag;
use crate::output::Output;
use crate::records;

/// An authority's store and key.
#[derive(Args)]
pub(super) struct Records {
    #[command(flatten)]
    pub(super) store: StoreFlag,

    /// The file of the authority's key, made if need be [default: in the home, authority.key, or with --store, server.key]
    #[arg(long, value_name = "FILE", requires = "store")]
    key: Option<PathBuf>,
}

impl Records {
    pub(super) async fn open(&self, store: Store) -> Outcome<(Arc<Authority>, Store)> {
        let home = Home::locate()?;
        let own = records::key_path(&home);
        let is_elsewhere = !self.store.is_in(&home);
        if self.key.is_none() {
            home.create().map_err(Failure::failed)?;
        }
        let default = || if is_elsewhere { home.path().join("server.key") } else { own.clone() };
        let authority = records::authority_of(&store, &self.key.clone().unwrap_or_else(default)).await?;
        // A home that meets its own key at a link takes that for its own store, and sends no control there.
        if is_elsewhere && own.exists() && records::signing_key(&own)?.public_key() == authority.public_key() {
            return Err(Failure::bad_input("that is the key of this home's own store; each store needs its own"));
        }
        let opening = &authority;
        drive(&store, |io| async move { opening.open(&io).await }).await?;
        Ok((authority, store))
    }
}

#[derive(Args)]
pub(super) struct Serve {
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 7449)]
    port: u16,

    /// The address to listen at
    #[arg(long, default_value = "127.0.0.1")]
    host: String,

    #[command(flatten)]
    records: Records,

    /// Serve TLS, with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// The URL at which browsers reach it
    #[arg(long)]
    url: Option<PublicUrl>,

    /// Vouch for these people
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    vouch: Vec<PublicKey>,

    /// How many calls a second one address may make
    #[arg(long, value_name = "N", default_value = "50")]
    rate: NonZeroU32,

    /// Take the caller's address from the end of X-Forwarded-For
    #[arg(long)]
    behind_proxy: bool,

    /// Let people's channels be at addresses that are not public, such as an ntfy server on this network
    #[arg(long)]
    private_channels: bool,

    /// Verify people at this OpenID Connect provider. Its client secret, if any, is read from PARLEY_OIDC_SECRET
    #[arg(long, value_name = "URL", requires_all = ["oidc_client", "url"])]
    oidc_issuer: Option<String>,

    /// This authority's client id there
    #[arg(long, value_name = "ID", requires = "oidc_issuer")]
    oidc_client: Option<String>,

    /// The confidence that answers give to that provider's word, from 1 to 100
    #[arg(long, value_name = "N", default_value_t = 80, value_parser = value_parser!(u8).range(1..=100))]
    oidc_confidence: u8,

    /// How long a verification lasts
    #[arg(long, value_name = "DURATION", default_value = "30d", value_parser = parse_duration)]
    oidc_lifetime: i64,
}

impl Serve {
    pub(super) async fn run(self, output: Output) -> Outcome {
        let settings = Settings { rate: self.rate, behind_proxy: self.behind_proxy, oidc: self.oidc()? };
        let (authority, store) = self.records.open(self.records.store.open().await?).await?;
        for &principal in &self.vouch {
            let authority = &authority;
            drive(&store, |io| async move { authority.vouch(&io, principal, true).await }).await?;
        }
        let server = Server::new(authority.clone(), store.clone(), settings);
        let public = self.url.as_ref().map(PublicUrl::to_string);
        let router =
            server.router(parley_protocol_servers::console::router(authority.clone(), store.clone(), self.url, None));

        let tls = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        let host = self.host.trim_matches(['[', ']']);
        let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
        let origin = format!("{}://{host}:{}", if tls.is_some() { "https" } else { "http" }, self.port);
        let listener = Listener::http(&origin, tls, router).await.map_err(Failure::failed)?;
        let id = authority.public_key();
        let url = listener.url().to_owned();
        let site = Site { url: public.or(Some(url.clone())), private_channels: self.private_channels };
        drive(&store, |io| async move { site.save(&io).await }).await?;
        let mut running = pin!(listener.run());
        // The first poll catches the signals, so whoever has read the address can send one.
        if running.as_mut().now_or_never().is_none() {
            output.print(&[Object::new().with("id", id.to_string()).with("url", &*url)], format_args!("{id} {url}"))?;
            tokio::select! {
                () = running => {}
                () = server.keep_up() => {}
            }
        }
        Ok(Status::Done)
    }

    fn oidc(&self) -> Outcome<Option<Oidc>> {
        let (Some(issuer), Some(client), Some(url)) = (&self.oidc_issuer, &self.oidc_client, &self.url) else {
            return Ok(None);
        };
        let secret = env::var("PARLEY_OIDC_SECRET").ok().filter(|secret| !secret.is_empty());
        Ok(Some(Oidc::new(issuer, client, secret, &url.to_string(), self.oidc_confidence, self.oidc_lifetime)?))
    }
}

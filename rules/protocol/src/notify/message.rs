//! What a letter says on each kind of channel. Only Web Push, which is encrypted, says what an agent wants to do.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit as _, Mac as _};
use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::lens::printable;
use parley_protocol_core::{Error, PublicKey};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::channels::{Channel, Kind, push_seed};
use super::outbox::{Destination, Letter, Line};
use super::{Claim, Topic};
use crate::authority::records::{Agent, primary_row, put};
use crate::link::Link;
use crate::{Fault, Io};

const SITE_ROW: &str = "site";
/// Where `parley console` notes its address.
const CONSOLE_ROW: &str = "console";
/// How many lines are put in words. With their details, these fit the 4 KB of a push message.
const SPOKEN_LINES: usize = 3;
const JSON: &str = "application/json";

/// One `POST`. The host follows no redirect, gives up after [`POST_SECONDS`](crate::limits::POST_SECONDS), and shows
/// none of it to anyone.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Post {
    /// Where it goes.
    pub url: String,
    /// Names and values, in ASCII.
    pub headers: Vec<(String, String)>,
    /// Sent as UTF-8, unless it is to be sealed.
    pub body: String,
    /// For Web Push, how to encrypt the body and sign the request.
    pub sealing: Option<Sealing>,
    /// That it may go only to a public address.
    pub public_only: bool,
    /// What [`sent`](super::sent) takes.
    pub claim: Claim,
}

/// What Web Push needs.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sealing {
    /// The browser's public key, in base64url.
    pub p256dh: String,
    /// Its authentication secret, in base64url.
    pub auth: String,
    /// The store's [`push_seed`].
    pub seed: String,
    /// The console's address, by which a push service knows who sends.
    pub console: Option<String>,
}

/// What the server of an authority has said of itself, for all that send from its store.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Site {
    /// The address of its console.
    pub url: Option<String>,
    /// Whether people may add channels at addresses that are not public.
    pub private_channels: bool,
}

impl Site {
    /// The store's, or else one that allows nothing.
    pub async fn load(io: &Io) -> Result<Self, Fault> {
        Ok(io.load(SITE_ROW).await?.unwrap_or_default())
    }

    /// Makes it the store's.
    pub async fn save(&self, io: &Io) -> Result<(), Fault> {
        io.apply([put(SITE_ROW.into(), self)?]).await.map(drop)
    }
}

pub(super) async fn post(
    io: &Io,
    principal: PublicKey,
    destination: &Destination,
    letter: &Letter,
    claim: Claim,
) -> Result<Post, Fault> {
    let mut post =
        Post { url: String::new(), headers: Vec::new(), body: String::new(), sealing: None, public_only: false, claim };
    match destination {
        Destination::Channel(channel) => {
            post.address(channel)?;
            post.fill(io, channel, &Words::of(io, principal, letter).await?).await?;
        }
        Destination::Relay(relay) => {
            post.url = format!("{}/v1/report", Link::to(io, relay.authority).await?.url);
            post.header("Content-Type", JSON);
            post.body = relay.report(letter)?;
        }
    }
    Ok(post)
}

impl Post {
    fn header(&mut self, name: &str, value: impl Into<String>) {
        self.headers.push((name.into(), value.into()));
    }

    /// Not every HTTP client takes a name and a password from a URL, so they become a header here.
    fn address(&mut self, channel: &Channel) -> Result<(), Error> {
        let mut url = channel.parsed_url()?;
        if !url.username().is_empty() || url.password().is_some() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let login = STANDARD.encode(percent_decode_str(&login).collect::<Vec<_>>());
            self.header("Authorization", format!("Basic {login}"));
            let _ = (url.set_password(None), url.set_username(""));
        }
        self.url = url.into();
        self.public_only = channel.public_only;
        Ok(())
    }

    async fn fill(&mut self, io: &Io, channel: &Channel, words: &Words<'_>) -> Result<(), Fault> {
        match (channel.kind, &channel.subscriber) {
            (Kind::Push, Some(to)) => {
                let until = words.letter.lines.iter().map(|line| line.notice.until).max().unwrap_or_default();
                self.header("TTL", (until - io.now()).max(0).to_string());
                self.header("Urgency", "high");
                self.body = words.for_push().to_compact();
                let seed = push_seed(io).await?;
                let console = words.link.clone();
                self.sealing = Some(Sealing { p256dh: to.p256dh.clone(), auth: to.auth.clone(), seed, console });
            }
            (Kind::Ntfy, _) => {
                self.header("Content-Type", "text/plain; charset=utf-8");
                self.header("Title", "Parley");
                words.link.iter().filter(|link| link.is_ascii()).for_each(|link| self.header("Click", link));
                self.body = words.text();
            }
            _ => {
                let id = &words.letter.id;
                self.body = words.for_webhook().to_compact();
                let key = channel.signing_key().ok_or_else(|| Error::new("this webhook has no secret"))?;
                let mac = Hmac::<Sha256>::new_from_slice(&key).map_err(Error::new)?;
                let signature = mac.chain_update(format!("{id}.{}.{}", io.now(), self.body)).finalize().into_bytes();
                self.header("Content-Type", JSON);
                self.header("webhook-id", id);
                self.header("webhook-timestamp", io.now().to_string());
                self.header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
            }
        }
        Ok(())
    }
}

struct Words<'a> {
    letter: &'a Letter,
    /// The name of each line's agent.
    names: Vec<Option<String>>,
    link: Option<String>,
}

impl<'a> Words<'a> {
    async fn of(io: &Io, principal: PublicKey, letter: &'a Letter) -> Result<Self, Fault> {
        let primary: Option<PublicKey> = io.load(&primary_row(principal)).await?;
        let mut names = Vec::new();
        for line in &letter.lines {
            let Some(agent) = line.notice.agent else {
                names.push(None);
                continue;
            };
            names.push(Some(match Agent::find(io, principal, agent).await?.and_then(|agent| agent.name) {
                Some(name) => printable(&name).into_owned(),
                None if primary == Some(agent) => "Your agent".into(),
                None => format!("{:.16}…", agent.to_string()),
            }));
        }
        let link = Site::load(io).await?.url.or(io.load(CONSOLE_ROW).await?);
        Ok(Self { letter, names, link })
    }

    fn lines(&self) -> impl Iterator<Item = (&Line, Option<&str>)> {
        self.letter.lines.iter().zip(self.names.iter().map(Option::as_deref))
    }

    fn sentences(&self, with_details: bool) -> Vec<String> {
        let spoken = self.lines().take(SPOKEN_LINES).map(|(line, name)| {
            let detail = Some(&line.notice.detail).filter(|detail| with_details && !detail.is_empty());
            sentence(line, name.unwrap_or_default()) + &detail.map(|it| format!("\n{it}")).unwrap_or_default()
        });
        spoken.chain((self.names.len() > SPOKEN_LINES).then(|| "There is more.".into())).collect()
    }

    fn text(&self) -> String {
        let command = self.letter.lines.first().and_then(|line| match line.notice.topic {
            Topic::Approval => Some("approve"),
            Topic::Doubt => Some("doubts"),
            Topic::Budget | Topic::Expiry => Some("status"),
            Topic::Test => None,
        });
        let next = self.link.clone().or(command.map(|command| format!("Run `parley {command}`.")));
        self.sentences(false).into_iter().chain(next).collect::<Vec<_>>().join("\n")
    }

    fn for_webhook(&self) -> Value {
        let notices = self.lines().map(|(line, name)| {
            let about = Object::new().with("topic", line.notice.topic.as_str()).with("agent", name);
            Value::from(about.with("count", i64::from(line.count)))
        });
        let body = Object::new().with("type", "parley.notice").with("text", self.text());
        body.with("link", self.link.clone()).with("notices", notices.collect::<Value>()).into()
    }

    fn for_push(&self) -> Value {
        let text = self.sentences(true).join("\n");
        let (title, body) = text.split_once('\n').unwrap_or((&text, ""));
        let topic = self.letter.lines.first().map(|line| line.notice.topic.as_str());
        Object::new().with("title", title).with("body", body).with("topic", topic).into()
    }
}

fn sentence(Line { notice, count }: &Line, name: &str) -> String {
    match (notice.topic, count) {
        (Topic::Approval, 1) => format!("{name} asks for your approval."),
        (Topic::Approval, _) => format!("{name} asks for {count} approvals."),
        (Topic::Doubt, 1) => format!("{name} has an action in doubt."),
        (Topic::Doubt, _) => format!("{name} has {count} actions in doubt."),
        (Topic::Budget, _) => format!("{name} has used 80% of a budget."),
        (Topic::Expiry, _) => format!("{name} has a grant that is about to expire."),
        (Topic::Test, _) => "This is a test. Parley can reach you here.".into(),
    }
}

//! The ways in which a person is reached. A channel's URL is a secret, so no log entry, list or error holds it.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use parley_protocol_core::{Error, PublicKey};
use serde::{Deserialize, Serialize};
use url::Url;

use super::outbox::Pace;
use super::{Notice, Topic};
use crate::authority::records::{Approver, put, row, rows};
use crate::ids::short_id;
use crate::ledger::AuditEntry;
use crate::store::{Batch, Keep, Write, charge_quota, decode, encode, over_quota};
use crate::{ErrorCode, Fault, Io};

pub(super) const TABLE: &str = "channel";
const ID_PREFIX: &str = "n_";
const SECRET_PREFIX: &str = "whsec_";
const PUSH_SEED_ROW: &str = "vapid";
/// How many webhooks and ntfy topics a person may have. Each paired device may have Web Push as well.
const MAX_CHANNELS: usize = 16;
const MAX_URL_BYTES: usize = 2048;
/// How many changes and tests one key may make in ten minutes.
const QUOTA: usize = 60;

/// How a channel is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// JSON, signed as Standard Webhooks says.
    Webhook,
    /// A topic on an ntfy server.
    Ntfy,
    /// Web Push, to a paired device.
    Push,
}

/// A channel, with its secrets.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Channel {
    /// Its name, which says nothing about its URL.
    pub id: String,
    /// How it is spoken to.
    pub kind: Kind,
    /// Where messages go.
    pub url: String,
    /// What signs a webhook's messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subscriber: Option<Subscriber>,
    /// That someone other than the store's operator chose the URL.
    #[serde(default)]
    pub(super) public_only: bool,
}

/// The device behind a Web Push channel, and the keys to which its messages are encrypted.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Subscriber {
    pub(super) device: PublicKey,
    pub(super) p256dh: String,
    pub(super) auth: String,
}

/// What the person, or a paired device, asks about channels. A device may change only its own Web Push.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Order {
    /// Changes nothing.
    List {},
    /// Adds a webhook or an ntfy topic, in place of any that has the same URL.
    Add { channel: Channel },
    /// Turns Web Push on for the device that asks, with the parts of its browser's subscription.
    Subscribe { endpoint: String, p256dh: String, auth: String },
    /// Removes one.
    Remove { id: String },
    /// Queues a test message for one, or for all.
    Test { id: Option<String> },
}

/// What may be shown of a channel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listed {
    /// Its name.
    pub id: String,
    /// How it is spoken to.
    pub kind: Kind,
    /// The host of its URL.
    pub host: String,
    /// For Web Push, the device.
    pub device: Option<PublicKey>,
    /// The latest attempt to send to it.
    pub last: Option<Attempt>,
}

/// An attempt that has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// How many there have been.
    pub number: u32,
    /// When it ended.
    pub at: i64,
    /// Why it failed, if it did.
    pub problem: Option<String>,
}

impl Channel {
    /// A webhook or an ntfy topic, at a URL as it was pasted. `seed` must be fresh and secret.
    pub fn new(kind: Kind, url: &str, seed: [u8; 32]) -> Result<Self, Error> {
        let random = STANDARD.encode(seed);
        let url = url.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\"'<>".contains(c));
        let channel = Self {
            id: short_id(ID_PREFIX, &random),
            kind,
            url: if kind == Kind::Ntfy { url.trim_end_matches('/') } else { url }.into(),
            secret: (kind == Kind::Webhook).then(|| format!("{SECRET_PREFIX}{random}")),
            subscriber: None,
            public_only: false,
        };
        channel.check().map(|()| channel)
    }

    pub(super) async fn find(io: &Io, principal: PublicKey, id: &str) -> Result<Option<Self>, Fault> {
        io.load(&row(TABLE, principal, &[id])).await
    }

    pub(super) fn parsed_url(&self) -> Result<Url, Error> {
        let is_whole = self.url.len() <= MAX_URL_BYTES && !self.url.contains(char::is_whitespace);
        let url = Url::parse(&self.url).ok().filter(|url| is_whole && matches!(url.scheme(), "http" | "https"));
        let why = format_args!("must be one http:// or https:// URL of at most {MAX_URL_BYTES} bytes");
        url.ok_or(Error::new(why).at("url"))
    }

    pub(super) fn signing_key(&self) -> Option<Vec<u8>> {
        let key = STANDARD.decode(self.secret.as_ref()?.strip_prefix(SECRET_PREFIX)?).ok()?;
        (24..=64).contains(&key.len()).then_some(key)
    }

    /// Whether it is not a device's, or its device may still read the person's records.
    pub(super) async fn is_live(&self, io: &Io, principal: PublicKey) -> Result<bool, Fault> {
        let Some(device) = self.device() else { return Ok(true) };
        Ok(Approver::live(io, principal, device).await?.is_some())
    }

    pub(super) fn removal(&self, principal: PublicKey) -> [Write; 2] {
        [row(TABLE, principal, &[&self.id]), Pace::row(principal, &self.id)].map(Write::delete)
    }

    fn device(&self) -> Option<PublicKey> {
        self.subscriber.as_ref().map(|subscriber| subscriber.device)
    }

    fn check(&self) -> Result<(), Error> {
        let url = self.parsed_url()?;
        let topic = url.path().rsplit('/').next().unwrap_or_default();
        let is_topic = (1..=64).contains(&topic.len())
            && topic.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
        let has_keys = |Subscriber { p256dh, auth, .. }: &Subscriber| {
            [(p256dh, 65), (auth, 16)]
                .iter()
                .all(|(key, bytes)| URL_SAFE_NO_PAD.decode(key).is_ok_and(|it| it.len() == *bytes))
        };
        match self.kind {
            _ if !is_id(&self.id) => Err(Error::new("must be n_ and 12 hex digits").at("id")),
            Kind::Ntfy if !is_topic => {
                Err(Error::new("must end in a topic of 1 to 64 letters, digits, _ and -").at("url"))
            }
            Kind::Webhook if self.signing_key().is_none() => {
                Err(Error::new("must be whsec_ and 24 to 64 bytes in base64").at("secret"))
            }
            Kind::Push if !self.subscriber.as_ref().is_some_and(has_keys) => {
                Err(Error::new("Web Push needs the p256dh and auth keys of a paired device's subscription"))
            }
            _ => Ok(()),
        }
    }

    /// The entry for the log. A host name can be a secret too.
    fn logged(&self, event: &str, principal: PublicKey, by: PublicKey, now: i64) -> AuditEntry {
        let mut entry = AuditEntry::new(event, principal, now);
        entry.detail.insert("by", by.to_string());
        entry.detail.insert("channel", &*self.id);
        entry
    }
}

fn is_id(text: &str) -> bool {
    text.strip_prefix(ID_PREFIX).is_some_and(|hex| hex.len() == 12 && hex.bytes().all(|it| it.is_ascii_hexdigit()))
}

/// The person's channels in this store.
pub async fn all(io: &Io, principal: PublicKey) -> Result<Vec<Channel>, Fault> {
    io.list(&rows(TABLE, principal, &[])).await?.iter().map(|row| decode(&row.value)).collect()
}

pub(super) async fn ids(io: &Io, principal: PublicKey) -> Result<Vec<String>, Fault> {
    let prefix = rows(TABLE, principal, &[]);
    Ok(io.list(&prefix).await?.iter().map(|row| row.key[prefix.len()..].into()).collect())
}

/// Carries out an order of `by`, who is the principal or a device that the caller has admitted, and lists the channels.
/// With `public_only`, a channel that it adds will reach only public addresses.
pub async fn manage(
    io: &Io,
    principal: PublicKey,
    by: PublicKey,
    order: Order,
    public_only: bool,
) -> Result<Vec<Listed>, Fault> {
    let mut own = all(io, principal).await?;
    own.retain(|channel| by == principal || channel.device() == Some(by));
    let named = |id: &str| {
        let missing = || ErrorCode::NotFound.because("there is no such channel; `parley notify list` gives their ids");
        own.iter().find(|channel| channel.id == id).ok_or_else(missing)
    };
    let add = |channel: Channel| {
        channel.check()?;
        let is_replaced = |other: &&Channel| other.id != channel.id && other.url == channel.url;
        let mut batch = Batch::from(own.iter().filter(is_replaced).flat_map(|other| other.removal(principal)));
        let stays = |other: &&Channel| other.kind != Kind::Push && other.id != channel.id && other.url != channel.url;
        if own.iter().filter(stays).count() >= MAX_CHANNELS {
            return Err(ErrorCode::Limit.because(format_args!("there are {MAX_CHANNELS} channels; remove one first")));
        }
        batch.writes.push(put(row(TABLE, principal, &[&channel.id]), &channel)?);
        Ok(batch.logging(channel.logged("channel_added", principal, by, io.now()).to_log()?))
    };
    let mut batch = match order {
        Order::List {} => return list(io, principal).await,
        Order::Add { channel } if by == principal => add(Channel { subscriber: None, public_only, ..channel })?,
        Order::Subscribe { endpoint, p256dh, auth } if by != principal => {
            let id = short_id(ID_PREFIX, &by.to_string());
            let subscriber = Some(Subscriber { device: by, p256dh, auth });
            add(Channel { id, kind: Kind::Push, url: endpoint, secret: None, subscriber, public_only })?
        }
        Order::Add { .. } | Order::Subscribe { .. } => {
            return Err(ErrorCode::Forbidden.because("only the person adds a URL, and only a device turns on Web Push"));
        }
        Order::Remove { id } => {
            let channel = named(&id)?;
            let entry = channel.logged("channel_removed", principal, by, io.now());
            Batch::from(channel.removal(principal)).logging(entry.to_log()?)
        }
        Order::Test { id } => {
            let ids = match id {
                Some(id) => vec![named(&id)?.id.clone()],
                None => own.iter().map(|channel| channel.id.clone()).collect(),
            };
            Notice::new(Topic::Test, None, "", "", io.now()).queue(principal, &ids)?.into()
        }
    };
    batch.writes.push(charge_quota(&[TABLE, &by.to_string()], 1, QUOTA, io.now()));
    if !io.apply(batch).await? {
        return Err(over_quota("changes and tests of channels", io.now()));
    }
    list(io, principal).await
}

async fn list(io: &Io, principal: PublicKey) -> Result<Vec<Listed>, Fault> {
    let mut listed = Vec::new();
    for channel in all(io, principal).await? {
        if channel.is_live(io, principal).await? {
            let last = io.load::<Pace>(&Pace::row(principal, &channel.id)).await?.and_then(|pace| pace.last);
            let host = channel.parsed_url()?.host_str().unwrap_or_default().into();
            listed.push(Listed { device: channel.device(), id: channel.id, kind: channel.kind, host, last });
        }
    }
    Ok(listed)
}

/// The writes that move a person's channels to their new key. Web Push ends, as the devices' pairings do.
pub(crate) async fn moved(io: &Io, from: PublicKey, to: PublicKey) -> Result<Vec<Write>, Fault> {
    let mut writes = Vec::new();
    for channel in all(io, from).await? {
        writes.extend(channel.removal(from));
        if channel.kind != Kind::Push {
            writes.push(put(row(TABLE, to, &[&channel.id]), &channel)?);
        }
    }
    Ok(writes)
}

/// The secret from which a host derives the key by which push services know this store. It is made when first needed.
pub async fn push_seed(io: &Io) -> Result<String, Fault> {
    loop {
        if let Some(seed) = io.load(PUSH_SEED_ROW).await? {
            return Ok(seed);
        }
        io.apply([Write::insert(PUSH_SEED_ROW.into(), encode(&io.random_id("", 48))?, Keep::Indefinitely)]).await?;
    }
}

//! Web Push: a message that only one browser can read (RFC 8291), from a sender that its push service knows (RFC 8292).

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};
use parley_protocol_machines::digest;
use parley_protocol_machines::notify::Post;
use parley_protocol_openapi::http::Url;
use web_push_native::p256::PublicKey;
use web_push_native::p256::ecdsa::signature::Signer as _;
use web_push_native::p256::ecdsa::{Signature, SigningKey};

use crate::now;

const TOKEN_SECONDS: i64 = 12 * 3600;
/// Some push services insist on a way to contact the sender, and take no address on a loopback.
const NO_CONTACT: &str = "mailto:nobody@example.com";

/// The key that a browser subscribes with, in base64url.
pub fn public_key(seed: &str) -> Result<String> {
    Ok(URL_SAFE_NO_PAD.encode(signing_key(seed)?.verifying_key().to_encoded_point(false)))
}

/// The body of a post as it is sent. If it is for Web Push, that is encrypted, and the post gains the headers for it.
pub fn seal(post: &mut Post) -> Result<Vec<u8>> {
    let Some(sealing) = &post.sealing else { return Ok(post.body.clone().into()) };
    let browser = PublicKey::from_sec1_bytes(&decode(&sealing.p256dh)?).map_err(Error::new)?;
    let auth = <[u8; 16]>::try_from(&*decode(&sealing.auth)?).map_err(Error::new)?;
    let body = web_push_native::encrypt(post.body.clone().into(), &browser, &auth.into()).map_err(Error::new)?;

    let audience = Url::parse(&post.url).map_err(Error::new)?.origin().ascii_serialization();
    let contact = sealing.console.as_deref().filter(|url| url.starts_with("https:")).unwrap_or(NO_CONTACT);
    let claims = Object::new().with("aud", audience).with("exp", now() + TOKEN_SECONDS).with("sub", contact);
    let parts = [Object::new().with("typ", "JWT").with("alg", "ES256"), claims];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(Value::from(part).to_compact())).join(".");
    let signature: Signature = signing_key(&sealing.seed)?.sign(signed.as_bytes());
    let token = format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature.to_bytes()));
    let headers = [
        ("Authorization", format!("vapid t={token}, k={}", public_key(&sealing.seed)?)),
        ("Content-Encoding", "aes128gcm".into()),
        ("Content-Type", "application/octet-stream".into()),
    ];
    post.headers.extend(headers.map(|(name, value)| (name.into(), value)));
    Ok(body)
}

fn signing_key(seed: &str) -> Result<SigningKey> {
    SigningKey::from_slice(&decode(&digest(seed))?).map_err(Error::new)
}

fn decode(text: &str) -> Result<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).map_err(Error::new)
}

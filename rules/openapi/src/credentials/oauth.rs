//! OAuth's client credentials (RFC 6749, 4.4): where the secret may go, and the tokens that it fetched.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Error, Result};
use parley_protocol_machines::{ErrorCode, Fault};
use url::{Position, Url};

use super::variables::{CLIENT_ID, CLIENT_SECRET, TOKEN_URL, Variables};
use super::{basic, may_carry_secrets};
use crate::http::{Request, Response, refusal, shown};
use crate::reply::Secrets;
use crate::request::{encode, is_header_text, plain};
use crate::text::one_line;

pub(crate) const TOKEN_SECONDS: u32 = 15;
const MAX_ANSWER_BYTES: usize = 1 << 20;
const USUAL_LIFE: i64 = 3600;
/// A token is dropped this long before it expires, so that it does not expire on the way.
const MARGIN: i64 = 30;

/// What a token is asked for with.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TokenSource {
    pub(crate) url: Url,
    pub(super) scopes: String,
}

pub(crate) struct Client {
    id: String,
    secret: String,
    /// Each with the time until which it is used.
    tokens: Mutex<BTreeMap<TokenSource, (String, i64)>>,
}

/// Where the secret goes: to the URL that the operator named, or else only to the API's own origin. `own_server` is the
/// one that the document names, for which `base` may stand.
pub(super) fn token_url(
    declared: Option<&str>,
    variables: &Variables,
    base: &Url,
    own_server: Option<&Url>,
) -> Result<Option<Url>> {
    let variable = variables.name(TOKEN_URL);
    if let Some(named) = variables.get(TOKEN_URL) {
        let url = Url::parse(named).ok().filter(|url| refusal(url, false).is_none());
        let url = url.filter(|url| may_carry_secrets(url) || url.origin() == base.origin());
        return url.map(Some).ok_or_else(|| Error::new(format_args!("the variable {variable} must be an https URL")));
    }
    let Some(declared) = declared else { return Ok(None) };
    let mut url = base.join(declared).map_err(|error| Error::new(error).at("tokenUrl"))?;
    if own_server.is_some_and(|server| server.origin() == url.origin()) {
        url = Url::parse(&format!("{}{}", &base[..Position::BeforePath], &url[Position::BeforePath..])).unwrap_or(url);
    }
    if url.origin() != base.origin() || refusal(&url, false).is_some() {
        return Err(Error::new(format_args!(
            "the document would send the client secret to {}, which is not the API's server; if you trust that URL, \
             put it in {variable}",
            shown(&url)
        )));
    }
    Ok(Some(url))
}

impl Client {
    pub(super) fn of(variables: &Variables) -> Result<Option<Self>> {
        match (variables.get(CLIENT_ID), variables.get(CLIENT_SECRET)) {
            (Some(id), Some(secret)) => {
                Ok(Some(Self { id: id.into(), secret: secret.into(), tokens: Mutex::default() }))
            }
            (Some(_), None) => {
                Err(Error::new(format_args!("the variable {} is not set", variables.name(CLIENT_SECRET))))
            }
            (None, _) => Ok(None),
        }
    }

    pub(crate) fn token(&self, source: &TokenSource, now: i64) -> Option<String> {
        self.tokens().get(source).filter(|(_, until)| now < *until).map(|(token, _)| token.clone())
    }

    /// Keeps the token among those that are hidden, since another request may be on its way with it.
    pub(crate) fn expire(&self, source: &TokenSource) {
        self.tokens().get_mut(source).into_iter().for_each(|(_, until)| *until = i64::MIN);
    }

    pub(crate) fn hide_tokens(&self, secrets: &mut Secrets) {
        self.tokens().values().for_each(|(token, _)| secrets.add(token));
    }

    /// Makes a bare POST to the source a request for a token. Servers must take the secret in a header, but some take
    /// it only in the body.
    pub(crate) fn ask(&self, source: &TokenSource, mut request: Request, is_secret_in_body: bool) -> Request {
        let [id, secret] = [&self.id, &self.secret].map(|text| encode(text));
        let mut body = String::from("grant_type=client_credentials");
        if !source.scopes.is_empty() {
            body += &format!("&scope={}", encode(&source.scopes));
        }
        if is_secret_in_body {
            body += &format!("&client_id={id}&client_secret={secret}");
        } else {
            request.headers.push(("Authorization".into(), basic(&id, &secret)));
        }
        request.headers.push(("Content-Type".into(), "application/x-www-form-urlencoded".into()));
        let timeout = request.timeout.min(TOKEN_SECONDS);
        Request { body: Some(body.into()), max_bytes: MAX_ANSWER_BYTES, timeout, ..request }
    }

    /// Keeps the token in an answer. Of any other answer only the error's own fields are repeated.
    pub(crate) fn take(
        &self,
        source: &TokenSource,
        response: &Response,
        secrets: &Secrets,
        now: i64,
    ) -> Result<String, Fault> {
        let answer = str::from_utf8(&response.body).ok().and_then(|text| json::parse_for_lens(text).ok());
        let field = |name| answer.as_ref().and_then(|answer| answer.get(name)).map(plain).unwrap_or_default();
        let token = answer.as_ref().and_then(|answer| answer.get("access_token")).and_then(Value::as_str);
        if let (200..300, Some(token)) = (response.status, token.filter(|it| !it.is_empty() && is_header_text(it))) {
            let life = field("expires_in").parse::<f64>().map_or(USUAL_LIFE, |seconds| seconds as i64).max(0);
            self.tokens().insert(source.clone(), (token.into(), now.saturating_add(life - MARGIN.min(life / 2))));
            return Ok(token.into());
        }
        let said = one_line(&secrets.scrubbed(&format!("{} {}", field("error"), field("error_description"))), 300);
        let code =
            if matches!(response.status, 400 | 401 | 403) { ErrorCode::Forbidden } else { ErrorCode::Unavailable };
        Err(code.because(format!("{} gave no token: {} {said}", shown(&source.url), response.status).trim_end()))
    }

    fn tokens(&self) -> MutexGuard<'_, BTreeMap<TokenSource, (String, i64)>> {
        self.tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

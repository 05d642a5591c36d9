//! Verifying a person by OpenID Connect: the authorization code flow with PKCE, asking for no claim but the subject.
//!
//! The browser ends with a code, which the key that began the login must bring back. Without that step, anyone could
//! send their own login link to someone else and be verified as them.

use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata};
use openidconnect::url::{Url, form_urlencoded};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, IssuerUrl, Nonce, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, TokenResponse as _,
};
use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Error, PublicKey};
use parley_protocol_host::outbound::Outbound;
use parley_protocol_host::{drive, now, with_causes};
use parley_protocol_machines::authority::Verification;
use parley_protocol_machines::store::{Expect, Keep, Write, decode, encode, key};
use parley_protocol_machines::{ErrorCode, Fault, Io, digest};
use parley_protocol_openapi::http::Request;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::authority::Server;

pub(crate) const CALLBACK: &str = "/oidc/callback";
/// How long each step of a login may take, in seconds.
const STEP_SECONDS: i64 = 600;
const TIMEOUT_SECONDS: u32 = 8;
const MAX_ANSWER_BYTES: usize = 1 << 20;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// An OpenID Connect provider, and this authority's registration there.
pub struct Oidc {
    issuer: IssuerUrl,
    client_id: ClientId,
    secret: Option<ClientSecret>,
    redirect: RedirectUrl,
    confidence: u8,
    lifetime: i64,
    http: Outbound,
}

/// The input of `login`. Without a code it gives the URL to open; with one, the person's identity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoggingIn {
    /// What the browser showed at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Begun {
    principal: PublicKey,
    verifier: String,
    nonce: String,
}

#[derive(Serialize, Deserialize)]
struct Step<T> {
    until: i64,
    record: T,
}

impl Oidc {
    /// A provider whose word has this `confidence`, and holds for `lifetime` seconds. `url` is the authority's own.
    pub fn new(
        issuer: &str,
        client_id: &str,
        secret: Option<String>,
        url: &str,
        confidence: u8,
        lifetime: i64,
    ) -> Result<Self, Error> {
        let issuer = IssuerUrl::new(issuer.into()).map_err(|error| Error::new(error).at("issuer"))?;
        let is_loopback = matches!(issuer.url().host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if issuer.url().scheme() != "https" && !is_loopback {
            return Err(Error::new("must be an https:// URL").at("issuer"));
        }
        let redirect = RedirectUrl::new(format!("{}{CALLBACK}", url.trim_end_matches('/')));
        Ok(Self {
            issuer,
            client_id: ClientId::new(client_id.into()),
            secret: secret.map(ClientSecret::new),
            redirect: redirect.map_err(|error| Error::new(error).at("url"))?,
            confidence,
            lifetime,
            http: Outbound::default(),
        })
    }

    /// Discovered afresh each time: logins are rare, and providers rotate their keys.
    async fn client(&self) -> Result<Client, Fault> {
        let http = self.transport();
        let provider =
            CoreProviderMetadata::discover_async(self.issuer.clone(), &http).await.map_err(provider_failed)?;
        // The library always sends the secret in a header, which a provider that lists its methods need not take.
        let methods = provider.token_endpoint_auth_methods_supported();
        let takes_header = methods.is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = CoreClient::from_provider_metadata(provider, self.client_id.clone(), self.secret.clone());
        let client = client.set_auth_type(if takes_header { AuthType::BasicAuth } else { AuthType::RequestBody });
        Ok(client.set_redirect_uri(self.redirect.clone()))
    }

    async fn exchange(&self, code: String, begun: Begun) -> Result<Verification, Fault> {
        let client = self.client().await?;
        let http = self.transport();
        let request = client.exchange_code(AuthorizationCode::new(code)).map_err(provider_failed)?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(begun.verifier));
        let tokens = request.request_async(&http).await.map_err(provider_failed)?;
        let token = tokens.id_token().ok_or_else(|| provider_failed(Error::new("it sent no ID token")))?;
        // Zitadel and others add audiences of their own. None of those can pass its token off here: this one came from
        // the provider itself, for our code and with our nonce.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let fails = |why: &str| ErrorCode::Unauthorized.because(format_args!("the ID token fails: {why}"));
        let claims = token.claims(&verifier, &Nonce::new(begun.nonce)).map_err(|error| fails(&with_causes(&error)))?;
        if claims.authorized_party().is_some_and(|party| *party != self.client_id) {
            return Err(fails("it was issued to another client"));
        }
        Ok(Verification {
            issuer: claims.issuer().to_string(),
            subject: claims.subject().to_string(),
            confidence: self.confidence,
            expires: now() + self.lifetime,
        })
    }

    fn transport(&self) -> impl Fn(HttpRequest) -> Sending + Send + Sync + use<> {
        let http = self.http.clone();
        let issuer = self.issuer.url().clone();
        move |request| Box::pin(send(http.clone(), issuer.clone(), request))
    }
}

type Sending = std::pin::Pin<Box<dyn Future<Output = Result<HttpResponse, Error>> + Send>>;

/// The operator chose the issuer. Any other host was chosen by the issuer's document, so it must be public.
async fn send(http: Outbound, issuer: Url, request: HttpRequest) -> Result<HttpResponse, Error> {
    let (head, body) = request.into_parts();
    let url = Url::parse(&head.uri.to_string()).map_err(Error::new)?;
    let place = url.origin().ascii_serialization();
    let about = |problem: &dyn std::fmt::Display| Error::new(format_args!("{place}: {problem}"));
    if url.scheme() != "https" && url.origin() != issuer.origin() {
        return Err(about(&"it is not https"));
    }
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let request = Request {
        method: head.method.to_string(),
        headers: head.headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect(),
        body: Some(body),
        public_only: url.host() != issuer.host(),
        url,
        max_bytes: MAX_ANSWER_BYTES,
        timeout: TIMEOUT_SECONDS,
    };
    let answer = http.send(&request).await.map_err(|failure| about(&failure))?;
    if answer.body.len() > MAX_ANSWER_BYTES {
        return Err(about(&format_args!("its answer is longer than {MAX_ANSWER_BYTES} bytes")));
    }
    let kind = answer.headers.into_iter().filter(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    let response = openidconnect::http::Response::builder().status(answer.status);
    kind.fold(response, |response, (name, value)| response.header(name, value)).body(answer.body).map_err(Error::new)
}

fn provider_failed(error: impl std::error::Error + 'static) -> Fault {
    ErrorCode::Unavailable.because(format_args!("the identity provider failed: {:.400}", with_causes(&error)))
}

impl Server {
    pub(crate) async fn login(&self, call: &Value) -> Result<Value, Fault> {
        let oidc = self.provider()?;
        let authority = &self.authority;
        let principal = authority.caller("login", call, now())?;
        let principal = principal.ok_or_else(|| ErrorCode::Unauthorized.because("this call needs a proof"))?;
        let input: LoggingIn =
            json::from_value(call.get("input").unwrap_or(&Value::Null)).map_err(|e| e.at("input"))?;
        if let Some(code) = input.code {
            let confirm = |io: Io| async move {
                authority.identify(&io, principal, &take(&io, &code_row(principal, code.trim())).await?).await?;
                authority.identity(&io, principal).await
            };
            return Ok(json::to_value(&drive(&self.store, confirm).await?)?);
        }
        let client = oidc.client().await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let request =
            client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
        let (url, state, nonce) = request.set_pkce_challenge(challenge).url();
        let begun = Begun { principal, verifier: verifier.into_secret(), nonce: nonce.secret().clone() };
        drive(&self.store, |io| async move { keep(&io, state_row(state.secret()), begun).await }).await?;
        Ok(url.as_str().into())
    }

    /// The page that ends a login.
    pub(crate) async fn finish_login(&self, query: &str) -> Result<String, Fault> {
        let oidc = self.provider()?;
        let field =
            |wanted| form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == wanted).map(|(_, value)| value);
        let row = &state_row(&field("state").unwrap_or_default());
        let begun: Begun = drive(&self.store, |io| async move { take(&io, row).await }).await?;
        let code = field("code").ok_or_else(|| {
            // Anyone can write this query, so only a word of it is shown.
            let why = field("error").filter(|why| why.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'));
            let why = why.unwrap_or("no reason".into());
            ErrorCode::Forbidden.because(format_args!("the provider did not let you in ({why:.40})"))
        })?;
        let principal = begun.principal;
        let found = oidc.exchange(code.into_owned(), begun).await?;
        let note = |io: Io| async move {
            let code = io.random_id("v_", 16);
            keep(&io, code_row(principal, &code), found).await.map(|()| code)
        };
        let code = drive(&self.store, note).await?;
        Ok(format!(
            "To finish, run this where you began:\n\n    parley authority login {code}\n\n\
             It lets the key {principal} act as you.\nIf someone sent you here, close this page and give the code to nobody.\n"
        ))
    }

    fn provider(&self) -> Result<&Oidc, Fault> {
        let none =
            || ErrorCode::NotFound.because("this authority has no identity provider; its operator can vouch for you");
        self.oidc.as_ref().ok_or_else(none)
    }
}

fn state_row(state: &str) -> String {
    key(&["login", &digest(state)])
}

fn code_row(principal: PublicKey, code: &str) -> String {
    key(&["login", &principal.to_string(), &digest(code)])
}

async fn keep(io: &Io, row: String, record: impl Serialize) -> Result<(), Fault> {
    let until = io.now() + STEP_SECONDS;
    let value = encode(&Step { until, record })?;
    io.apply([Write::insert(row, value, Keep::Until(until))]).await.map(drop)
}

/// A step's record, once only.
async fn take<T: DeserializeOwned>(io: &Io, row: &str) -> Result<T, Fault> {
    let gone =
        || ErrorCode::Expired.because("this login is unknown, used or too old; run `parley authority login` again");
    let [Some(seen)] = io.get([row]).await? else { return Err(gone()) };
    let is_ours = io.apply([Write::Delete { key: row.into(), expect: Expect::Equals(seen.clone()) }]).await?;
    let Step { until, record } = decode(&seen)?;
    (is_ours && io.now() < until).then_some(record).ok_or_else(gone)
}

#[cfg(test)]
#[path = "../../../cli/tests/fixtures/rows.rs"]
mod rows;

#[cfg(test)]
mod tests {
    use parley_protocol_core::SecretKey;

    use super::*;

    #[test]
    fn both_steps_of_a_login_that_the_first_release_stored_can_be_taken() {
        let person = SecretKey::from_seed([1; 32]).public_key();
        rows::run(&mut rows::load(&["login"]), |io| async move {
            let Begun { principal, verifier, nonce } = take(&io, &state_row("state")).await.unwrap();
            assert_eq!((principal, &*verifier, &*nonce), (person, "verifier", "nonce"));
            let found: Verification = take(&io, &code_row(person, "v_code")).await.unwrap();
            assert_eq!((&*found.issuer, &*found.subject), ("https://id.example", "ana"));
        });
    }
}

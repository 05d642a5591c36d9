//! Credentials from the environment, put where the document's security schemes say. A model sees none of this.

mod oauth;
mod schemes;
mod variables;

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
pub(crate) use oauth::{Client, TOKEN_SECONDS, TokenSource};
use parley_protocol_core::{Error, Result};
pub(crate) use schemes::credential_word;
use schemes::{Scheme, is_exemption};
use url::Url;
pub use variables::VARIABLE_PREFIX;
use variables::{CLIENT_ID, CLIENT_SECRET, PASSWORD, TOKEN, TOKEN_URL, USER, Variables};

use crate::http::{is_plainly_private, shown};
use crate::mapping::Route;
use crate::reply::Secrets;
use crate::request::{Place, Template, encode, is_header_text};
use crate::spec::{Node, Reader, default_server};
use crate::upstream::Upstream;

const AUTHORIZATION: &str = "Authorization";

pub(crate) struct Credentials {
    schemes: Vec<(String, Scheme)>,
    has_idle_exemptions: bool,
    variables: Variables,
    pub(crate) client: Option<Client>,
    /// Where the client's secret goes, by the URL that a scheme declares.
    token_urls: BTreeMap<Option<String>, Result<Url>>,
}

/// One operation's credentials.
#[derive(Default)]
pub(crate) struct Access {
    /// Places, names and values, ready to be sent.
    pub(crate) parts: Vec<(Place, String, String)>,
    /// Values for the parameters that the document declares credentials as.
    pub(crate) arguments: Vec<(String, String)>,
    pub(crate) token_source: Option<TokenSource>,
    /// The variables that the person can set, in words.
    pub(crate) variables: String,
    /// That the document asks for credentials which nobody has given.
    pub(crate) is_lacking: bool,
}

/// Schemes that are needed together, each with its scopes.
type Requirement<'s> = Vec<(&'s Scheme, String)>;

impl Credentials {
    pub(crate) fn new(
        reader: &Reader<'_>,
        id: &str,
        (base, is_chosen): (&Url, bool),
        environment: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let variables = Variables::of(id, environment)?;
        if let Some(word) = variables.words().next().filter(|_| !is_chosen && !may_carry_secrets(base)) {
            return Err(Error::new(format_args!(
                "the document would send {} unencrypted, to {}; if that is meant, give it as the base URL",
                variables.name(word),
                shown(base)
            )));
        }
        let schemes = schemes::schemes(reader);
        let client = Client::of(&variables)?;
        let own_server = default_server(reader).ok();
        let declared = schemes.iter().filter_map(|(_, scheme)| match scheme {
            Scheme::Bearer { token_url } => Some(token_url.clone()),
            _ => None,
        });
        let judged = declared.chain([None]).filter(|_| client.is_some()).filter_map(|declared| {
            let url = oauth::token_url(declared.as_deref(), &variables, base, own_server.as_ref()).transpose()?;
            Some((declared, url))
        });
        let token_urls: BTreeMap<_, _> = judged.collect();
        if let Some(Err(error)) = token_urls.values().next().filter(|_| token_urls.values().all(Result::is_err)) {
            return Err(error.clone());
        }
        Ok(Self { schemes, has_idle_exemptions: schemes::has_idle_exemptions(reader), variables, client, token_urls })
    }

    pub(crate) fn hide(&self, secrets: &mut Secrets) {
        let secret = self.variables.words().filter(|word| ![USER, CLIENT_ID, TOKEN_URL].contains(word));
        secret.filter_map(|word| self.variables.get(word)).for_each(|value| secrets.add_header("", value));
        self.basic().into_iter().for_each(|value| secrets.add_header(AUTHORIZATION, &value));
    }

    /// Whether a scheme's key goes here.
    pub(crate) fn has_key_at(&self, place: Place, name: &str) -> bool {
        self.schemes.iter().any(|(_, scheme)| is_key_at(scheme, place, name))
    }

    /// The first of the operation's alternatives for which everything is there.
    pub(crate) fn access<'a>(
        &self,
        reader: &Reader<'a>,
        route: &Route<'a>,
        template: &Template,
        upstream: &Upstream,
    ) -> Result<Access> {
        let own = route.operation.get("security").filter(|own| !(self.has_idle_exemptions && is_exemption(*own)));
        let listed = own.or_else(|| reader.root_field("security"));
        let any_token = Scheme::Bearer { token_url: None };
        let mut alternatives = match listed {
            Some(listed) => self.requirements(reader, listed)?,
            // Documents often leave unsaid which scheme applies, or that there is one.
            None if self.schemes.is_empty() && template.credentials.is_empty() => {
                vec![vec![(&any_token, String::new())]]
            }
            None => self.schemes.iter().map(|(_, scheme)| vec![(scheme, String::new())]).collect(),
        };
        let is_needed = listed.is_some() && !alternatives.is_empty() && !alternatives.iter().any(Vec::is_empty);
        alternatives.retain(|schemes| !schemes.is_empty());

        let met = alternatives.iter().find_map(|schemes| Some((schemes, self.meet(schemes, upstream)?)));
        let is_met = met.is_some();
        let mut ways: Vec<_> = match &met {
            Some((schemes, _)) => vec![self.in_words(schemes)],
            None => alternatives.iter().map(|schemes| self.in_words(schemes)).collect(),
        };
        let mut access = met.map(|(_, access)| access).unwrap_or_default();
        access.is_lacking = is_needed && !is_met;
        ways.dedup();
        ways.retain(|way| !way.is_empty());
        access.variables = ways.join(", or ");
        self.add_declared(template, upstream, &mut access);
        if !upstream.unset.is_empty() && !is_met {
            access.variables = upstream.unset.join(" and ");
        }

        match access.parts.iter().find(|(_, _, value)| !is_header_text(value)) {
            Some((_, name, _)) => Err(Error::new(format_args!("the credential for {name} must be ASCII"))),
            None => Ok(access),
        }
    }

    fn requirements<'a>(&self, reader: &Reader<'a>, listed: Node<'a>) -> Result<Vec<Requirement<'_>>> {
        let mut alternatives = Vec::new();
        for requirement in listed.value.as_array().unwrap_or_default().iter().take(16) {
            let mut schemes = Vec::new();
            for (name, scopes) in requirement.as_object().into_iter().flat_map(|named| named.iter()).take(16) {
                let scheme = self.schemes.iter().find(|(own, _)| own == name).map(|(_, scheme)| scheme);
                let scopes: Vec<_> =
                    scopes.as_array().unwrap_or_default().iter().filter_map(|it| it.as_str()).collect();
                let scopes = scopes.join(" ");
                reader.spend(4 + scopes.len() / 16)?;
                schemes.push((scheme.unwrap_or(&Scheme::Unsupported), scopes));
            }
            alternatives.push(schemes);
        }
        Ok(alternatives)
    }

    /// What the operator's own headers and query hold counts as there, and is not sent twice.
    fn meet(&self, schemes: &Requirement<'_>, upstream: &Upstream) -> Option<Access> {
        let mut access = Access::default();
        for (scheme, scopes) in schemes {
            let authorization = |value| (Place::Header, AUTHORIZATION.into(), value);
            let part = match scheme {
                Scheme::Key { place, wire, .. } if upstream.sets_at(*place, wire) => continue,
                Scheme::Key { .. } => self.key(scheme)?,
                _ if upstream.sets(AUTHORIZATION) => continue,
                Scheme::Basic => authorization(self.basic()?),
                Scheme::Bearer { token_url } => match self.token() {
                    Some(token) => authorization(format!("Bearer {token}")),
                    None => {
                        let url = self.token_urls.get(token_url)?.clone().ok()?;
                        access.token_source = Some(TokenSource { url, scopes: scopes.clone() });
                        continue;
                    }
                },
                Scheme::Unsupported => return None,
            };
            access.add(part);
        }
        Some(access)
    }

    /// Adds the credentials that the operation lists among its parameters.
    fn add_declared(&self, template: &Template, upstream: &Upstream, access: &mut Access) {
        for (place, name) in template.withheld.iter().filter(|(place, name)| !upstream.sets_at(*place, name)) {
            let scheme = self.schemes.iter().find(|(_, scheme)| is_key_at(scheme, *place, name));
            scheme.and_then(|(_, scheme)| self.key(scheme)).into_iter().for_each(|part| access.add(part));
        }
        let is_authorized = upstream.sets(AUTHORIZATION)
            || access.token_source.is_some()
            || access.parts.iter().any(|(_, name, _)| name == AUTHORIZATION);
        for wanted in &template.credentials {
            let value = match &*wanted.word {
                // A header is the safer place for it, and some APIs refuse a token that comes twice.
                TOKEN if is_authorized && !wanted.is_required => continue,
                TOKEN => upstream.bearer_token().or(self.token()),
                word => self.variables.get(word),
            };
            access.arguments.extend(value.map(|value| (wanted.name.clone(), value.into())));
            access.is_lacking |= value.is_none() && wanted.is_required;
            let variable = self.variables.name(&wanted.word);
            if !access.variables.contains(&variable) && (wanted.is_required || access.variables.is_empty()) {
                access.variables += if access.variables.is_empty() { "" } else { " and " };
                access.variables += &variable;
            }
        }
    }

    fn key(&self, scheme: &Scheme) -> Option<(Place, String, String)> {
        let Scheme::Key { place, wire, word } = scheme else { return None };
        let value = self.variables.get(word)?;
        Some(match place {
            Place::Query => (*place, encode(wire), encode(value)),
            _ => (*place, wire.clone(), value.into()),
        })
    }

    fn token(&self) -> Option<&str> {
        self.variables.get(TOKEN).map(|token| without_bearer(token).unwrap_or(token))
    }

    /// Some APIs take a key as the user with no password, and some as the password of no user.
    fn basic(&self) -> Option<String> {
        let [user, password] = [USER, PASSWORD].map(|word| self.variables.get(word));
        user.or(password).map(|_| basic(user.unwrap_or_default(), password.unwrap_or_default()))
    }

    /// Empty if no variable can meet it.
    fn in_words(&self, schemes: &Requirement<'_>) -> String {
        let name = |word| self.variables.name(word);
        let words = schemes.iter().map(|(scheme, _)| match scheme {
            Scheme::Bearer { token_url } if self.token().is_none() && token_url.is_some() => {
                Some(format!("{} and {}", name(CLIENT_ID), name(CLIENT_SECRET)))
            }
            Scheme::Bearer { .. } => Some(name(TOKEN)),
            Scheme::Basic => Some(format!("{} and {}", name(USER), name(PASSWORD))),
            Scheme::Key { word, .. } => Some(name(word)),
            Scheme::Unsupported => None,
        });
        words.collect::<Option<Vec<_>>>().unwrap_or_default().join(" and ")
    }
}

impl Access {
    fn add(&mut self, part: (Place, String, String)) {
        if !self.parts.iter().any(|(place, name, _)| *place == part.0 && place.is_same_name(name, &part.1)) {
            self.parts.push(part);
        }
    }

    /// What the person can do when the API turns these credentials down.
    pub(crate) fn advice(&self, has_credential: bool) -> String {
        let is_sent = !self.parts.is_empty() || !self.arguments.is_empty() || self.token_source.is_some();
        match (&*self.variables, is_sent && !self.is_lacking) {
            (variables, true) if !variables.is_empty() => format!("ask the person to check {variables}"),
            _ if has_credential && !self.is_lacking && !self.variables.is_empty() => {
                "ask the person to check the API's credentials".into()
            }
            ("", _) => "ask the person for a header with the credential, as with --bearer-env".into(),
            (variables, _) => format!("ask the person to set {variables}, and to restart this service"),
        }
    }
}

fn is_key_at(scheme: &Scheme, at: Place, name: &str) -> bool {
    matches!(scheme, Scheme::Key { place, wire, .. } if *place == at && at.is_same_name(wire, name))
}

pub(crate) fn without_bearer(value: &str) -> Option<&str> {
    value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim())
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}

fn may_carry_secrets(url: &Url) -> bool {
    url.scheme() == "https" || is_plainly_private(url)
}

//! The API behind the service: where it is, and what the operator adds to each request.

use std::borrow::Cow;

use http::HeaderName;
use parley_protocol_core::{Error, Result};
use parley_protocol_machines::Address;
use url::{Position, Url};

use crate::Options;
use crate::credentials::{Access, Credentials, without_bearer};
use crate::http::{Request, USUAL_HEADERS, authority, is_framing, is_plainly_private, refusal, shown};
use crate::mapping::Route;
use crate::preset::Preset;
use crate::reply::Secrets;
use crate::request::{Draft, Place, add_query, is_header_text};
use crate::spec::{Reader, default_server, server_url};

pub(crate) const MAX_RESPONSE_BYTES: usize = 16 << 20;
const DEFAULT_TIMEOUT: u32 = 30;

/// In a query or a body, some frameworks take this field for the request's method.
pub(crate) const METHOD_OVERRIDE: &str = "_method";

/// With these a model could act as someone else, or turn a request into another than the one that was approved.
const OPERATOR_ONLY: [&str; 11] = [
    "accept",
    "content-type",
    "authorization",
    "proxy-authorization",
    "cookie",
    "forwarded",
    "x-original-url",
    "x-rewrite-url",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

pub(crate) struct Upstream {
    /// The service's.
    pub(crate) id: String,
    /// With no query.
    pub(crate) base: Url,
    /// That the base did not come from the spec, and so replaces all of its servers.
    is_overridden: bool,
    public_only: bool,
    headers: Vec<(String, String)>,
    query: String,
    pub(crate) timeout: u32,
    pub(crate) secrets: Secrets,
    pub(crate) credentials: Credentials,
    /// The preset's optional variables that are not set.
    pub(crate) unset: Vec<String>,
}

impl Upstream {
    pub(crate) fn new(reader: &Reader<'_>, preset: Option<&Preset>, options: &Options) -> Result<Self> {
        let given = options.base_url.as_deref().or(preset.and_then(|preset| preset.base.as_deref()));
        let mut base = match given.map(|given| Url::parse(given.trim())) {
            Some(parsed) => parsed.map_err(|_| Error::new("the base URL must be like https://api.example.com/v1"))?,
            None => default_server(reader)
                .map_err(|error| reader.document().fault(format_args!("{error}; give a base URL, as with --base")))?,
        };
        if let Some(why) = refusal(&base, false) {
            return Err(Error::new(format_args!("the base URL {} cannot be used: {why}", shown(&base))));
        }
        let public_only = given.is_none() && reader.document().confines(&base);
        if public_only && is_plainly_private(&base) {
            let problem =
                format_args!("its server {} is not public; if you trust it, give it as the base URL", shown(&base));
            return Err(reader.document().fault(problem));
        }
        let timeout = options.timeout.unwrap_or(DEFAULT_TIMEOUT);
        if !(1..=3600).contains(&timeout) {
            return Err(Error::new("must be from 1 to 3600 seconds").at("timeout"));
        }

        let mut headers = preset.map(|preset| preset.headers(options)).transpose()?.unwrap_or_default();
        headers.extend(options.headers.iter().cloned());
        let headers: Vec<_> = headers.iter().map(|(name, value)| header(name, value)).collect::<Result<_>>()?;
        let mut secrets = Secrets::default();
        headers.iter().for_each(|(name, value)| secrets.add_header(name, value));
        base.query_pairs().filter(|_| given.is_some()).for_each(|(name, value)| secrets.add_named(&name, &value));
        preset
            .into_iter()
            .flat_map(Preset::variables)
            .filter_map(|name| options.variables.get(name))
            .for_each(|value| secrets.add(value));

        let query = base.query().unwrap_or_default().into();
        base.set_query(None);
        base.set_fragment(None);
        let id = options.id.as_deref().or(preset.and_then(|preset| preset.id.as_deref()));
        let id = id.unwrap_or(authority(&base)).to_owned();
        if Address::is_url(&id) {
            return Err(Error::new("must be a name like api.example.com, not a URL").at("id"));
        }
        let is_overridden = given.is_some();
        let credentials = Credentials::new(reader, &id, (&base, is_overridden), &options.variables)?;
        credentials.hide(&mut secrets);
        let is_unset = |name: &&str| options.variables.get(*name).is_none_or(|value| value.trim().is_empty());
        let unset = preset.into_iter().flat_map(Preset::variables).filter(is_unset).map(Into::into).collect();
        Ok(Self { id, base, is_overridden, public_only, headers, query, timeout, secrets, credentials, unset })
    }

    /// What an operation's path is appended to.
    pub(crate) fn server_of<'a>(&self, reader: &Reader<'a>, route: &Route<'a>) -> Result<String> {
        let own = route
            .own_server()
            .filter(|_| !self.is_overridden)
            .map(|server| server_url(reader, server, Some(&self.base)));
        let own = own.transpose()?;
        let server = own.as_ref().unwrap_or(&self.base);
        if server.origin() != self.base.origin() || refusal(server, false).is_some() {
            return Err(Error::new(format_args!("it is on another server, {}", shown(server))));
        }
        Ok(server[..Position::AfterPath].trim_end_matches('/').into())
    }

    pub(crate) fn sets(&self, header: &str) -> bool {
        self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(header))
    }

    /// Whether the operator gives this with every request.
    pub(crate) fn sets_at(&self, place: Place, name: &str) -> bool {
        match place {
            Place::Path => false,
            Place::Query => url::form_urlencoded::parse(self.query.as_bytes()).any(|(own, _)| own == name),
            Place::Cookie => self.sets("cookie"),
            Place::Header => self.headers.iter().any(|(own, _)| place.is_same_name(own, name)),
        }
    }

    pub(crate) fn bearer_token(&self) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("authorization"))?;
        without_bearer(value)
    }

    /// Whether the model may not set this.
    pub(crate) fn reserves(&self, place: Place, name: &str) -> bool {
        let is_listed = match place {
            Place::Path | Place::Cookie => false,
            Place::Query => name == METHOD_OVERRIDE,
            Place::Header => {
                let name = name.to_ascii_lowercase().replace('_', "-");
                is_framing(&name) || OPERATOR_ONLY.contains(&&*name) || name.starts_with("x-forwarded-")
            }
        };
        is_listed || self.sets_at(place, name) || self.credentials.has_key_at(place, name)
    }

    pub(crate) fn request(&self, draft: Draft, access: &Access) -> Request {
        let Draft { method, mut url, mut headers, body } = draft;
        add_query(&mut url, &self.query);
        headers.extend(self.headers.iter().cloned());
        for (place, name, value) in &access.parts {
            let cookies = headers.iter_mut().find(|(name, _)| name == "Cookie");
            match (place, cookies) {
                (Place::Query, _) => add_query(&mut url, &format!("{name}={value}")),
                (Place::Cookie, Some((_, cookies))) => *cookies += &format!("; {name}={value}"),
                (Place::Cookie, None) => headers.push(("Cookie".into(), format!("{name}={value}"))),
                _ => headers.push((name.clone(), value.clone())),
            }
        }
        Request { body: body.map(|body| body.bytes), ..self.bare_request(method, url, headers, self.public_only) }
    }

    /// A POST with none of the API's credentials. A URL off the API's origin is one that the operator named.
    pub(crate) fn bare_post(&self, url: Url) -> Request {
        let public_only = self.public_only && url.origin() == self.base.origin();
        self.bare_request("POST", url, Vec::new(), public_only)
    }

    /// What to hide in the answer to `request`. OAuth's tokens come and go.
    pub(crate) fn secrets_after(&self, request: &Request) -> Cow<'_, Secrets> {
        let mut secrets = Cow::Borrowed(&self.secrets);
        if let Some(client) = &self.credentials.client {
            client.hide_tokens(secrets.to_mut());
            let own = request.headers.iter().filter(|(name, _)| name == "Authorization");
            own.for_each(|(name, value)| secrets.to_mut().add_header(name, value));
        }
        secrets
    }

    /// The request that follows a redirect. Once it has left the API's origin it carries nothing of the operator's or
    /// the model's, even if it comes back.
    pub(crate) fn redirected(&self, from: Request, mut url: Url, status: u16, secrets: &Secrets) -> Request {
        url.set_fragment(None);
        if url.origin() != from.url.origin() {
            // A server that redirects everything repeats the query, and a key in it.
            let kept: Vec<_> =
                pairs(&url).filter(|(_, _, value)| !secrets.holds(value)).map(|(pair, ..)| pair).collect();
            let kept = kept.join("&");
            url.set_query(Some(&*kept).filter(|kept| !kept.is_empty()));
            return self.bare_request("GET", url, Vec::new(), true);
        }
        let given: Vec<_> = url.query_pairs().map(|(name, _)| name.into_owned()).collect();
        for (pair, name, value) in pairs(&from.url).filter(|_| from.url.origin() == self.base.origin()) {
            if (self.reserves(Place::Query, &name) || secrets.holds(&value)) && !given.iter().any(|it| *it == name) {
                add_query(&mut url, pair);
            }
        }
        match status {
            307 | 308 => Request { url, ..from },
            _ => Request { url, method: "GET".into(), body: None, ..from },
        }
    }

    fn bare_request(&self, method: &str, url: Url, mut headers: Vec<(String, String)>, public_only: bool) -> Request {
        for (name, value) in [("Accept", "application/json, */*;q=0.5")].into_iter().chain(USUAL_HEADERS) {
            if !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
                headers.push((name.into(), value.into()));
            }
        }
        Request {
            method: method.into(),
            url,
            headers,
            body: None,
            public_only,
            max_bytes: MAX_RESPONSE_BYTES,
            timeout: self.timeout,
        }
    }
}

/// Each pair of a query as it is written, and its name and value.
fn pairs(url: &Url) -> impl Iterator<Item = (&str, Cow<'_, str>, Cow<'_, str>)> {
    url.query().into_iter().flat_map(|query| query.split('&')).map(|pair| {
        let (name, value) = url::form_urlencoded::parse(pair.as_bytes()).next().unwrap_or_default();
        (pair, name, value)
    })
}

/// No message repeats a value, or a name that may be a misplaced one.
fn header(name: &str, value: &str) -> Result<(String, String)> {
    let name = name.trim();
    let value = value.trim();
    let problem = match HeaderName::from_bytes(name.as_bytes()) {
        Err(_) => {
            return Err(Error::new("a header's name has a character that names cannot have; write `Name: value`"));
        }
        Ok(name) if is_framing(name.as_str()) => "cannot be set",
        Ok(_) if !is_header_text(value) => "must be one line of ASCII",
        Ok(_) if matches!(&*value.to_ascii_lowercase(), "" | "bearer" | "basic") => {
            "has no value; is a variable unset?"
        }
        Ok(_) => return Ok((name.into(), value.into())),
    };
    Err(Error::new(format_args!("the header {name} {problem}")))
}

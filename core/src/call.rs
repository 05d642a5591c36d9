//! The boundary that every host offers: an op and JSON text in, JSON text out, the same bytes everywhere.

use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};

use serde::Deserialize;

use crate::error::{Error, Excerpt, Result};
use crate::json::{self, Object, Value, from_value, to_value};
use crate::lens::{self, Fitted};
use crate::{Claim, Engine, Grant, Proof, PublicKey, SecretKey, Statement, base64url, caveat, grant};

type Op = fn(&Engine, &Value) -> Result<Value>;

const OPS: &[(&str, Op)] = &[
    ("authorize", |engine, request| to_value(&engine.authorize(&from_value(request)?)?.report())),
    ("canonical", |_, value| json::canonical(value).map(Value::from)),
    ("lens", |_, value| lens::render(value).map(Value::from)),
    ("lens_reply", |_, reply| lens::render_reply(reply).map(Value::from)),
    ("display_reply", |_, reply| lens::display_reply(reply).map(Value::from)),
    ("printable", |_, text| Ok((*lens::printable(from_value(text)?)).into())),
    ("estimate", |_, text| Ok(lens::estimate(from_value(text)?).into())),
    ("fit", |_, input| fit(from_value(input)?)),
    ("expand", |_, input| expand(from_value(input)?)),
    ("hash", |_, proposal| crate::proposal_hash(proposal).map(Value::from)),
    ("public_key", |_, input| to_value(&from_value::<Seed>(input)?.seed.public_key())),
    ("prove", |_, input| prove(from_value(input)?)),
    ("issue", |_, input| issue(from_value(input)?)),
    ("delegate", |_, input| delegate(from_value(input)?)),
    ("check_caveats", |_, caveats| caveat::check_all(&from_value::<Vec<_>>(caveats)?).map(|()| Value::Null)),
    ("inspect", |_, token| to_value(&crate::inspect(from_value(token)?)?)),
    ("sign_statement", |_, input| sign_statement(from_value(input)?)),
    ("read_statement", |_, token| read_statement(from_value(token)?)),
];

/// These ops only show their input, so they tolerate a repeated key.
const ONLY_SHOWN: [&str; 3] = ["lens", "lens_reply", "display_reply"];

impl Engine {
    /// Runs `op` on JSON text. The answer is one line: `{"ok": value}` or `{"error": {"code", "message"}}`.
    ///
    /// ```
    /// let engine = parley_protocol_core::Engine::new();
    ///
    /// assert_eq!(engine.call("lens", r#"{"tags": ["a", "b"]}"#), r#"{"ok":"tags: [a, b]"}"#);
    /// assert_eq!(
    ///     engine.call("public_key", "{}"),
    ///     r#"{"error":{"code":"bad_request","message":"seed: is required"}}"#
    /// );
    /// ```
    pub fn call(&self, op: impl AsRef<[u8]>, json: impl AsRef<[u8]>) -> String {
        match self.run(op.as_ref(), json.as_ref()) {
            Ok(value) => Value::from(Object::new().with("ok", value)).to_compact(),
            Err(error) => error.to_answer(),
        }
    }

    fn run(&self, op: &[u8], input: &[u8]) -> Result<Value> {
        let Some((name, run)) = OPS.iter().find(|(name, _)| name.as_bytes() == op) else {
            let names: Vec<&str> = OPS.iter().map(|&(name, _)| name).collect();
            let op = String::from_utf8_lossy(op);
            return Err(Error::new(format_args!("\"{}\" is not one of {}", Excerpt(&op), names.join(", "))).at("op"));
        };
        let text = str::from_utf8(input).map_err(|_| Error::new("the JSON is not valid UTF-8"))?;
        run(self, &if ONLY_SHOWN.contains(name) { json::parse_for_lens(text) } else { json::parse(text) }?)
    }
}

impl Error {
    /// This error as an answer of [`Engine::call`].
    #[doc(hidden)]
    pub fn to_answer(&self) -> String {
        let error = Object::new().with("code", "bad_request").with("message", self.to_string());
        Value::from(Object::new().with("error", error)).to_compact()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seed {
    seed: SecretKey,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prove<'a> {
    seed: SecretKey,
    aud: &'a str,
    verb: &'a str,
    target: &'a str,
    ts: i64,
}

fn prove(Prove { seed, aud, verb, target, ts }: Prove<'_>) -> Result<Value> {
    to_value(&Proof::sign(&seed, aud, verb, target, ts)?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Issue<'a> {
    seed: SecretKey,
    holder: PublicKey,
    caveats: Vec<Value>,
    iat: i64,
    nonce: &'a str,
}

fn issue(Issue { seed, holder, caveats, iat, nonce }: Issue<'_>) -> Result<Value> {
    grant::sign_root(&seed, holder, caveats, iat, nonce).map(Value::from)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Delegate<'a> {
    seed: SecretKey,
    token: &'a str,
    holder: PublicKey,
    caveats: Vec<Value>,
    iat: i64,
}

fn delegate(Delegate { seed, token, holder, caveats, iat }: Delegate<'_>) -> Result<Value> {
    let parent = token.parse::<Grant>().map_err(|error| error.at("token"))?;
    parent.sign_next(&seed, holder, caveats, iat).map(Value::from)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignStatement {
    seed: SecretKey,
    typ: String,
    iat: i64,
    exp: i64,
    body: Value,
}

fn sign_statement(SignStatement { seed, typ, iat, exp, body }: SignStatement) -> Result<Value> {
    // A malformed statement would be ignored without a word, so say now what is wrong. Then sign the body as given.
    Claim::from_parts(&typ, body.clone()).map_err(|error| error.at("body"))?;
    Claim::Other { typ, body }.sign(&seed, iat, exp).map(Value::from)
}

fn read_statement(token: &str) -> Result<Value> {
    let statement = Statement::verify(token)?;
    let (typ, body) = statement.claim().to_parts()?;
    let payload = Object::new().with("typ", typ).with("iss", statement.issuer().to_string());
    Ok(payload.with("iat", statement.issued_at()).with("exp", statement.expires()).with("body", body).into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fit<'a> {
    reply: Value,
    budget: u32,
    nonce: &'a str,
}

fn fit(Fit { reply, budget, nonce }: Fit<'_>) -> Result<Value> {
    fitted(lens::fit(reply, budget as usize, &mut handles(nonce)).map_err(|error| error.at("reply"))?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expand<'a> {
    rest: lens::Rest,
    budget: u32,
    nonce: &'a str,
}

fn expand(Expand { rest, budget, nonce }: Expand<'_>) -> Result<Value> {
    fitted(lens::expand(rest, budget as usize, &mut handles(nonce)).map_err(|error| error.at("rest"))?)
}

fn fitted(Fitted { reply, cuts, .. }: Fitted) -> Result<Value> {
    let cuts =
        cuts.into_iter().map(|cut| Ok(Object::new().with("handle", cut.handle).with("rest", to_value(&cut.rest)?)));
    Ok(Object::new().with("reply", reply).with("cuts", cuts.collect::<Result<Value>>()?).into())
}

/// Handles that are as hard to guess as `nonce`.
fn handles(nonce: &str) -> impl FnMut() -> String {
    let mut count = 0_u64;
    move || {
        count += 1;
        format!("h_{:.12}", base64url::sha256(&format!("{count}/{nonce}")))
    }
}

//! The five questions that anyone may ask an authority, and the check of its signed answer.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Action, Claim, Error, PublicKey, Statement};
use serde::{Deserialize, Serialize};

use super::Link;
use crate::ids::digest;
use crate::{ErrorCode, Fault, Io};

/// What a question is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// Who is behind the agent? `verified`, `vouched` or `unverified`.
    Identity,
    /// Is it that person's one primary agent? `primary` or `not_primary`.
    Primary,
    /// Does a live chain of grants lead to it? `valid` or `invalid`.
    Delegation,
    /// May it do this now? `allowed`, `approval_required` or `denied`.
    Action,
    /// Has it been stopped for good? `not_revoked`, `revoked` or `compromised`.
    Revocation,
}

/// A question about an agent, which is named by its key or by a grant that it has shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Question {
    /// What is asked.
    pub about: Topic,
    /// The agent's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<PublicKey>,
    /// The person that it claims to act for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<PublicKey>,
    /// Its grant. The answer is then about this grant and no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// What it would do, for a question about an action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
}

impl Question {
    /// A question that names no agent yet.
    pub const fn new(about: Topic) -> Self {
        Self { about, agent: None, principal: None, grant: None, action: None }
    }
}

/// The input of `verify`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asking {
    /// A [`Question`].
    pub question: Value,
    /// Random text of the asker's, so that an old answer cannot be passed off as new.
    pub nonce: String,
}

/// The body of an `answer` statement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The asker's nonce.
    pub aud: String,
    /// The SHA-256 of the question's compact JSON, in base64url.
    pub question: String,
    /// What was asked.
    pub about: Topic,
    /// One of the topic's words, or `unknown`.
    pub answer: String,
    /// How sure the authority is of who the person is, from 0 to 100.
    pub confidence: u8,
    /// The agent.
    pub agent: PublicKey,
    /// The person behind it.
    pub principal: Option<PublicKey>,
    /// Its state, such as `ACTIVE` or `PAUSED`.
    pub state: Option<String>,
    /// The reason of a decision, or why a delegation is invalid.
    pub reason: Option<String>,
    /// For a delegation, the agents down the chain.
    pub path: Option<Vec<PublicKey>>,
}

/// An answer whose signature, question and nonce have been checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verified {
    /// What the authority found.
    #[serde(flatten)]
    pub finding: Finding,
    /// Whether that is the answer that a counterparty hopes for. `unknown` never is.
    pub positive: bool,
    /// The authority.
    pub authority: PublicKey,
    /// When it may no longer be relied on.
    pub expires: i64,
    /// The `answer` statement, to keep as evidence.
    pub statement: String,
}

impl Asking {
    /// A question with a fresh nonce.
    pub fn new(io: &Io, question: &Question) -> Result<Self, Error> {
        Ok(Self { question: json::to_value(question)?, nonce: io.random_id("", 22) })
    }

    /// What an answer names the question by.
    fn digest(&self) -> String {
        digest(&self.question.to_compact())
    }

    /// The answer to it for an agent of which nothing is known.
    pub fn unknown(&self, about: Topic, agent: PublicKey) -> Finding {
        Finding {
            aud: self.nonce.clone(),
            question: self.digest(),
            about,
            answer: "unknown".into(),
            confidence: 0,
            agent,
            principal: None,
            state: None,
            reason: None,
            path: None,
        }
    }

    /// Checks that `token` is the answer of `authority` to exactly this.
    pub fn check(&self, authority: PublicKey, token: String) -> Result<Verified, Fault> {
        let forged = |why: &str| ErrorCode::Unauthorized.because(format_args!("the answer cannot be trusted: {why}"));
        let statement = Statement::verify(&token).map_err(|error| forged(error.problem()))?;
        let finding: Finding = match statement.claim() {
            _ if statement.issuer() != authority => return Err(forged("another key signed it")),
            Claim::Other { typ, body } if typ == "answer" => {
                json::from_value(body).map_err(|error| forged(&error.to_string()))?
            }
            _ => return Err(forged("it is another kind of statement")),
        };
        if finding.aud != self.nonce || finding.question != self.digest() {
            return Err(forged("it answers another question"));
        }
        let positive =
            ["verified", "vouched", "primary", "valid", "allowed", "not_revoked"].contains(&&*finding.answer);
        Ok(Verified { finding, positive, authority, expires: statement.expires(), statement: token })
    }
}

impl Link {
    /// Asks a question, and checks the answer.
    pub async fn verify(&self, io: &Io, question: &Question) -> Result<Verified, Fault> {
        let asking = Asking::new(io, question)?;
        asking.check(self.authority, self.call(io, "verify", &asking, None).await?)
    }

    /// The authority at `url`, which must have `key` if one is given; or else the store's link to `key`; or else its link.
    pub async fn choose(io: &Io, url: Option<&str>, key: Option<PublicKey>) -> Result<Self, Fault> {
        match (url, key) {
            (Some(url), key) => Self::discover(io, url, key).await,
            (None, Some(key)) => Self::to(io, key).await,
            (None, None) => Self::current(io)
                .await?
                .ok_or_else(|| ErrorCode::NotFound.because("no authority is linked here; give its URL")),
        }
    }
}

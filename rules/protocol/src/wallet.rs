//! The grants and statements that an agent holds, in its own store.

use parley_protocol_core::{Action, Block, Claim, Error, Grant, PublicKey, Statement, terms};
use serde::{Deserialize, Serialize};

use crate::ids::digest;
use crate::limits::ATTEMPTS;
use crate::store::{Keep, Read, Write, decode, encode, key, prefix};
use crate::{ErrorCode, Fault, Io};

/// A token that an agent holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Held {
    /// A grant (`pg1.…`) or a statement (`ps1.…`).
    pub token: String,
    /// A grant's principal.
    pub principal: Option<PublicKey>,
    /// The one proposal that it is for, if it is for only one.
    pub hash: Option<String>,
    /// The call for whose later proposals it counts too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) call: Option<String>,
    /// When it was signed.
    pub issued: i64,
    /// When it expires.
    pub expires: Option<i64>,
}

impl Held {
    /// Verifies a token that `holder` is to use.
    pub fn new(holder: PublicKey, token: &str) -> Result<Self, Error> {
        if token.starts_with("ps1.") {
            let statement = Statement::verify(token)?;
            let (hash, call) = match statement.claim() {
                Claim::Approval(approval) => (Some(approval.hash.clone()), approval.call.clone()),
                Claim::Clearance(clearance) => (Some(clearance.hash.clone()), None),
                _ => (None, None),
            };
            return Ok(Self {
                token: token.into(),
                principal: None,
                hash,
                call,
                issued: statement.issued_at(),
                expires: Some(statement.expires()),
            });
        }
        let grant: Grant = token.parse()?;
        if grant.holder() != holder {
            return Err(Error::new(format_args!("this grant is for the agent {}, not for {holder}", grant.holder())));
        }
        Ok(Self {
            token: token.into(),
            principal: Some(grant.principal()),
            hash: terms::consented_hash(&grant).map(Into::into),
            call: None,
            issued: grant.blocks().map(Block::issued_at).max().unwrap_or_default(),
            expires: terms::ends(&grant),
        })
    }

    /// Whether it is worth showing with a request, which may be one to do the `proposed` action.
    pub(crate) fn bears_on(&self, proposed: Option<&Action>) -> bool {
        let is_about = |action: &Action| self.hash == action.hash || self.call.is_some() && self.call == action.call;
        self.hash.is_none() || proposed.is_some_and(is_about)
    }

    /// Whether it is a grant, and for more than one proposal.
    pub fn is_lasting_grant(&self) -> bool {
        self.principal.is_some() && self.hash.is_none()
    }

    /// The write that puts it in the wallet of `holder`. A lasting grant outlasts its expiry, so that refusals can name it.
    pub fn add(&self, holder: PublicKey) -> Result<Write, Fault> {
        let keep = self.expires.filter(|_| !self.is_lasting_grant()).map_or(Keep::Indefinitely, Keep::Until);
        Ok(Write::put(self.key(holder), encode(self)?, keep))
    }

    /// The write that takes it out again.
    pub fn remove(&self, holder: PublicKey) -> Write {
        Write::delete(self.key(holder))
    }

    fn key(&self, holder: PublicKey) -> String {
        key(&["wallet", &holder.to_string(), &digest(&self.token)])
    }
}

/// All that `holder` has, the newest first.
pub async fn list(io: &Io, holder: PublicKey) -> Result<Vec<Held>, Fault> {
    let rows = io.list(&prefix(&["wallet", &holder.to_string()])).await?;
    let mut held = rows.iter().map(|row| decode(&row.value)).collect::<Result<Vec<Held>, _>>()?;
    held.sort_by_key(|held| std::cmp::Reverse(held.issued));
    Ok(held)
}

/// The fault of a judgement that began with a grant which has been replaced since.
pub(crate) fn replaced() -> Fault {
    ErrorCode::Unavailable.because("the grant was being replaced, so nothing was done").retry_in(1)
}

/// Does `work`, which reads a wallet and judges by it, again for as long as it finds its grant [`replaced`].
pub(crate) async fn afresh<T, F: Future<Output = Result<T, Fault>>>(mut work: impl FnMut() -> F) -> Result<T, Fault> {
    for _ in 0..ATTEMPTS {
        match work().await {
            Err(fault) if fault == replaced() => {}
            outcome => return outcome,
        }
    }
    Err(replaced())
}

/// Whether `holder` keeps its wallet in this store, and so is bound by the stops here.
pub async fn is_kept_here(io: &Io, holder: PublicKey) -> Result<bool, Fault> {
    let prefix = prefix(&["wallet", &holder.to_string()]);
    Ok(!io.read(Read::Range { prefix, after: None, limit: 1 }).await?.is_empty())
}

/// The tokens in a text as a person pastes it: perhaps in quotes, wrapped over lines, or quoted in a mail.
///
/// ```
/// use parley_protocol_machines::wallet::pasted;
///
/// assert_eq!(pasted("\"pg1.abc\r\n> def\"\nps1.ghi"), ["pg1.abcdef", "ps1.ghi"]);
/// ```
pub fn pasted(text: &str) -> Vec<String> {
    let mut tokens = Vec::<String>::new();
    for piece in text.split(|c: char| c.is_whitespace() || "\u{feff}\"'>\\".contains(c)).filter(|it| !it.is_empty()) {
        // Only a token's prefix has a dot.
        match tokens.last_mut().filter(|_| !piece.contains('.')) {
            Some(token) => token.push_str(piece),
            None => tokens.push(piece.into()),
        }
    }
    tokens
}

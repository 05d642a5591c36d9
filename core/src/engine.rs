//! The engine: `authorize()` with a memory for signatures that it has already checked.

use alloc::sync::Arc;
use core::fmt;

use crate::authorize::{self, Refusal};
use crate::cache::Cache;
use crate::error::Result;
use crate::grant::{Chain, Verified};
use crate::json::is_safe_integer;
use crate::proof::{self, PROOF_WINDOW};
use crate::signers::Signers;
use crate::{Decision, Grant, Proof, PublicKey, Request, Statement, base64url};

/// Decides requests, and remembers the grants and statements that it has verified.
///
/// The cache saves parsing and signature work only. Trust, time, standing, usage and the proof are judged on every
/// call, so an engine always answers as a fresh one would. Share one between threads: it never blocks.
pub struct Engine {
    grants: Cache<Verified>,
    statements: Cache<Arc<Statement>>,
    signers: Signers,
}

impl Engine {
    /// The capacity of [`Engine::new`]: room for about 2,000 three-block grants, which then take 13 MiB.
    pub const DEFAULT_CAPACITY: usize = 4 << 20;

    /// An engine with the default capacity.
    pub const fn new() -> Self {
        Self::with_capacity(Self::DEFAULT_CAPACITY)
    }

    /// An engine that remembers at most `token_bytes` of grants, statements and keys, as they arrive.
    /// Compiled, a typical grant takes four or five times its length. Zero turns the cache off.
    pub const fn with_capacity(token_bytes: usize) -> Self {
        // Apart, because anyone can sign a statement, and that must not evict trusted grants.
        let share = token_bytes / 32;
        let signers = Signers::new(share, share * 2);
        Self { grants: Cache::new(share * 23), statements: Cache::new(share * 6), signers }
    }

    /// Decides `request`, as [`authorize`](crate::authorize()) does. With a warm cache it allocates only to judge a
    /// lasting approval.
    pub fn authorize<'r>(&self, request: &'r Request) -> Result<Decision<'r>> {
        request.validate()?;
        Ok(authorize::decide(self, request))
    }

    /// The key that made `proof`, if it is fresh at `now` and covers `verb` on `target` at the service `audience`.
    #[doc(hidden)]
    pub fn verify_proof(&self, proof: &Proof, audience: &str, verb: &str, target: &str, now: i64) -> Option<PublicKey> {
        self.prover(proof, audience, verb, target, now).ok()
    }

    /// The grant that `token` spells, if it leads from one of the `trust`ed principals to `holder`. A host needs it to
    /// look up standing; whether it allows anything is for [`authorize`](Self::authorize) to say.
    #[doc(hidden)]
    pub fn verify_grant(&self, token: &str, trust: &[PublicKey], holder: PublicKey) -> Option<Grant> {
        let chain = self.admit(token, trust, holder).ok()?;
        self.expect_proofs(&chain);
        Some(Grant::from_verified(token, chain))
    }

    /// The statement that `token` spells, if its signature holds.
    #[doc(hidden)]
    pub fn verify_statement(&self, token: &str) -> Option<Statement> {
        self.statement(token).map(Arc::unwrap_or_clone)
    }

    pub(crate) fn prover(
        &self,
        proof: &Proof,
        aud: &str,
        verb: &str,
        target: &str,
        now: i64,
    ) -> Result<PublicKey, Refusal> {
        if !is_safe_integer(proof.ts) {
            return Err(Refusal::BadProof);
        }
        if proof.ts.abs_diff(now) > PROOF_WINDOW.unsigned_abs() {
            return Err(Refusal::StaleProof(proof.ts));
        }
        let key: PublicKey = proof.key.parse().map_err(|_| Refusal::BadProof)?;
        let signature = base64url::decode_array(&proof.sig).ok_or(Refusal::BadProof)?;
        let message = proof::message(aud, verb, target, proof.ts);
        self.signers.signed(key, &message, &signature).then_some(key).ok_or(Refusal::BadProof)
    }

    /// Makes the next proofs by the holder of an admitted chain quicker to check.
    pub(crate) fn expect_proofs(&self, chain: &Verified) {
        self.signers.expect(chain.last().holder);
    }

    /// The verified chain of `token`, if it leads from a trusted principal to `agent`. The cheapest checks come first.
    pub(crate) fn admit(&self, token: &str, trust: &[PublicKey], agent: PublicKey) -> Result<Verified, Refusal> {
        let check_ends = |chain: &Chain| match (chain.principal(), chain.last().holder) {
            (principal, _) if !trust.contains(&principal) => Err(Refusal::Untrusted(principal)),
            (_, holder) if holder != agent => Err(Refusal::WrongHolder { holder, agent }),
            _ => Ok(()),
        };
        if let Some(known) = self.grants.get(token.as_bytes()) {
            return check_ends(&known).map(|()| known);
        }
        let chain = Chain::decode(token).map_err(Refusal::BadToken)?;
        check_ends(&chain)?;
        let verified = chain.verify(&self.signers).ok_or(Refusal::BadSignature)?;
        self.grants.insert(token.as_bytes(), || verified.clone());
        Ok(verified)
    }

    pub(crate) fn statement(&self, token: &str) -> Option<Arc<Statement>> {
        self.statements.get(token.as_bytes()).or_else(|| {
            let statement = Arc::new(Statement::verify(token).ok()?);
            self.statements.insert(token.as_bytes(), || statement.clone());
            Some(statement)
        })
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").finish_non_exhaustive()
    }
}

//! What an engine remembers of signatures: the keys that sign again and again, and the blocks that others build on.

use alloc::sync::Arc;

use spin::RwLock;

use crate::PublicKey;
use crate::cache::Cache;
use crate::curve::Verifier;

/// Only what stands in a verified grant of a trusted principal is put here, so a stranger can neither fill it nor make
/// us prepare a key.
pub(crate) struct Signers {
    /// A key is prepared at its next good signature, in place, so one that signs only once costs no arithmetic.
    keys: Cache<Arc<RwLock<Option<Verifier>>>>,
    /// The whole text of a block, signature included, and the key that signed it.
    blocks: Cache<PublicKey>,
}

impl Signers {
    pub(crate) const fn new(key_bytes: usize, block_bytes: usize) -> Self {
        Self { keys: Cache::new(key_bytes), blocks: Cache::new(block_bytes) }
    }

    /// One that remembers nothing.
    pub(crate) const fn none() -> Self {
        Self::new(0, 0)
    }

    /// Whether `key` made `signature`.
    pub(crate) fn signed(&self, key: PublicKey, message: &str, signature: &[u8; 64]) -> bool {
        let place = self.keys.get(&key.to_bytes());
        // As in a cache, a lock that is held costs time and is never waited for.
        if let Some(prepared) = place.as_ref().and_then(|place| *place.try_read()?) {
            return prepared.accepts(message.as_bytes(), signature);
        }
        let Some(verifier) = Verifier::new(key.to_bytes()) else { return false };
        let is_good = verifier.accepts(message.as_bytes(), signature);
        if is_good && let Some(mut place) = place.as_ref().and_then(|place| place.try_write()) {
            *place = Some(verifier.prepared());
        }
        is_good
    }

    /// Makes room for a key that is likely to sign again.
    pub(crate) fn expect(&self, key: PublicKey) {
        self.keys.insert(&key.to_bytes(), Arc::default);
    }

    pub(crate) fn has_block(&self, text: &str, signer: PublicKey) -> bool {
        self.blocks.get(text.as_bytes()) == Some(signer)
    }

    pub(crate) fn add_block(&self, text: &str, signer: PublicKey) {
        self.blocks.insert(text.as_bytes(), || signer);
    }
}

#[cfg(test)]
mod tests {
    use super::Signers;
    use crate::{SecretKey, base64url};

    #[test]
    fn only_an_expected_key_is_prepared_and_only_by_its_own_signature() {
        let (signers, secret) = (Signers::new(64, 0), SecretKey::from_seed([1; 32]));
        let (key, signature) = (secret.public_key(), base64url::decode_array(&secret.sign("yes")).unwrap());
        let is_prepared = || signers.keys.get(&key.to_bytes()).map(|place| place.read().is_some());

        assert!(signers.signed(key, "yes", &signature));
        assert_eq!(is_prepared(), None);
        signers.expect(key);
        assert!(!signers.signed(key, "no", &signature));
        assert_eq!(is_prepared(), Some(false));
        assert!(signers.signed(key, "yes", &signature));
        signers.expect(key);
        assert_eq!(is_prepared(), Some(true));
        assert!(signers.signed(key, "yes", &signature) && !signers.signed(key, "no", &signature));
    }

    #[test]
    fn a_block_is_known_only_under_its_signer() {
        let [signer, other] = [1, 2].map(|byte| SecretKey::from_seed([byte; 32]).public_key());
        let signers = Signers::new(0, 64);
        signers.add_block("block", signer);
        assert!(signers.has_block("block", signer));
        assert!(!signers.has_block("block", other) && !signers.has_block("other", signer));
    }
}

//! Keys and nonces from the operating system's random source, which the core itself never reads.

use parley_protocol_core::SecretKey;
use parley_protocol_host::random_seed;

/// A new key.
pub fn key() -> SecretKey {
    SecretKey::from_seed(random_seed())
}

/// A nonce for [`Grant::issue`](crate::Grant::issue).
pub fn nonce() -> String {
    random_seed()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

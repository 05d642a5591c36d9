//! Keys made of other people's text.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::ids::digest;

/// No key of at most six parts is longer.
pub(crate) const MAX_KEY_BYTES: usize = 6 * (MAX_PART_BYTES + 1);

const MAX_PART_BYTES: usize = 255;
const RESERVED: &AsciiSet = &CONTROLS.add(b'/').add(b'%').add(b'#');

/// The key of these parts. Different parts give different keys, whatever they hold.
///
/// ```
/// use parley_protocol_machines::store::key;
///
/// assert_eq!(key(&["pin", "shop/eu"]), "pin/shop%2Feu");
/// ```
pub fn key(parts: &[&str]) -> String {
    let mut key = prefix(parts);
    key.pop();
    key
}

/// What the keys that have these parts, and more after them, start with.
pub fn prefix(parts: &[&str]) -> String {
    let mut prefix = String::with_capacity(128);
    for part in parts {
        let start = prefix.len();
        prefix.extend(utf8_percent_encode(part, RESERVED));
        if prefix.len() - start > MAX_PART_BYTES {
            prefix.replace_range(start.., &format!("#{}", digest(part)));
        }
        prefix.push('/');
    }
    prefix
}

//! The token estimate.

/// Roughly how many tokens a model reads in `text`: the number of matches of
/// `[A-Za-z]+|[0-9]{1,3}|\n {2,}|[^ \t\n\r\f\vA-Za-z0-9]`.
///
/// ```
/// assert_eq!(parley_protocol_core::lens::estimate("total: 1250 USD"), 5);
/// ```
pub fn estimate(text: &str) -> usize {
    let mut counter = Counter::default();
    counter.add(text);
    counter.tokens
}

/// Estimates text that arrives in pieces.
#[derive(Clone, Copy, Default)]
pub(super) struct Counter {
    pub(super) tokens: usize,
    after: After,
}

/// What the last bytes were, as far as it matters to the next.
#[derive(Clone, Copy, Default)]
enum After {
    #[default]
    Other,
    Letter,
    OneDigit,
    TwoDigits,
    Newline,
    NewlineAndSpace,
}

impl Counter {
    pub(super) fn add(&mut self, text: &str) {
        for byte in text.bytes() {
            let (after, tokens) = match (byte, self.after) {
                (b'A'..=b'Z' | b'a'..=b'z', After::Letter) => (After::Letter, 0),
                (b'A'..=b'Z' | b'a'..=b'z', _) => (After::Letter, 1),
                (b'0'..=b'9', After::OneDigit) => (After::TwoDigits, 0),
                (b'0'..=b'9', After::TwoDigits) => (After::Other, 0),
                (b'0'..=b'9', _) => (After::OneDigit, 1),
                (b'\n', _) => (After::Newline, 0),
                (b' ', After::Newline) => (After::NewlineAndSpace, 0),
                (b' ', After::NewlineAndSpace) => (After::Other, 1),
                // White space, and the bytes of a code point after its first.
                (b' ' | b'\t'..=b'\r' | 0x80..=0xBF, _) => (After::Other, 0),
                _ => (After::Other, 1),
            };
            self.after = after;
            self.tokens += tokens;
        }
    }
}

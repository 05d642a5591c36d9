//! Counting as a model does. The protocol's `estimate` is far too low for some text, such as base64.

/// Text is counted in pieces of this size, since a tokenizer is slow over one endless word.
const PIECE_BYTES: usize = 1024;

/// Whether `text` is at most `budget` tokens of o200k_base. The vocabulary is loaded only if the length leaves a doubt.
pub(crate) fn fits(text: &str, budget: usize) -> bool {
    let mut rest = text;
    let mut room = budget;
    while rest.len() > room {
        let (piece, later) = rest.split_at(boundary(rest, PIECE_BYTES));
        let Some(left) = room.checked_sub(tiktoken_rs::o200k_base_singleton().count_ordinary(piece)) else {
            return false;
        };
        rest = later;
        room = left;
    }
    true
}

/// The last place at or before `at` where `text` can be cut.
pub(crate) fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or_default()
}

/// What `attempt` makes of about the largest size below `too_large` of which it makes anything.
pub(crate) fn largest<T>(mut too_large: usize, mut attempt: impl FnMut(usize) -> Option<T>) -> Option<T> {
    let mut best = attempt(0)?;
    let mut size = 0;
    while too_large - size > 1 + size / 64 {
        let middle = size.midpoint(too_large);
        match attempt(middle) {
            Some(made) => (best, size) = (made, middle),
            None => too_large = middle,
        }
    }
    Some(best)
}

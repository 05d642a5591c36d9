//! Other people's text, made short enough for a line.

use parley_protocol_core::lens::printable;

use crate::html::without_html;

/// At most `max` characters, and `…` if there were more.
pub(crate) fn shortened(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.into(),
    }
}

/// On one line, with single spaces.
pub(crate) fn one_line(text: &str, max: usize) -> String {
    let start = shortened(text, max.saturating_mul(4));
    shortened(&start.split_whitespace().collect::<Vec<_>>().join(" "), max)
}

/// A document's words on one line, without their HTML.
pub(crate) fn prose(text: &str, max: usize) -> String {
    one_line(&without_html(&shortened(text, max.saturating_mul(4) + 1000)), max)
}

/// The first sentence, without its full stop.
pub(crate) fn first_sentence(text: &str, max: usize) -> String {
    let line = prose(text, max);
    let is_end = |&end: &usize| line[end + 2..].starts_with(char::is_uppercase) && !line[..end].ends_with(".g");
    let end = line.match_indices(". ").map(|(end, _)| end).find(is_end).unwrap_or(line.len());
    line[..end].trim_end_matches('.').into()
}

/// For a message: short, and unable to start a line or steer a terminal.
pub(crate) fn excerpt(text: &str) -> String {
    printable(&shortened(text, 200)).to_string()
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

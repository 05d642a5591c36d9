//! Text that cannot start a line, hide itself or steer a terminal.

use alloc::borrow::Cow;
use alloc::string::ToString;
use core::fmt;

/// `text` with each control, format, separator or default-ignorable code point of Unicode 16 written as `\u{hex}`.
/// Tabs and the variation selectors U+FE00..U+FE0F stay.
///
/// ```
/// use parley_protocol_core::lens::printable;
///
/// assert_eq!(printable("paid\n\u{202e}5 €"), r"paid\u{a}\u{202e}5 €");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(is_escaped) { Printable(text).to_string().into() } else { text.into() }
}

/// Displays as [`printable`] does, without allocating.
pub(super) struct Printable<'a>(pub(super) &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.split_inclusive(is_escaped).try_for_each(|piece| {
            let mut plain = piece.chars();
            match plain.next_back() {
                Some(last) if is_escaped(last) => write!(f, "{}{}", plain.as_str(), last.escape_unicode()),
                _ => f.write_str(piece),
            }
        })
    }
}

/// The ranges are fixed here, so that a newer Unicode in the compiler or a library cannot change a byte.
#[inline]
pub(super) fn is_escaped(character: char) -> bool {
    !matches!(character, ' '..='~')
        && matches!(u32::from(character), 0x0..=0x8 | 0xA..=0x1F | 0x7F..=0x9F | 0xAD | 0x34F | 0x600..=0x605 | 0x61C | 0x6DD | 0x70F | 0x890..=0x891 | 0x8E2 | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F | 0x200B..=0x200F | 0x2028..=0x202E | 0x2060..=0x206F | 0x3164 | 0xFEFF | 0xFFA0 | 0xFFF0..=0xFFFB | 0x110BD | 0x110CD | 0x13430..=0x1343F | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A | 0xE0000..=0xE0FFF)
}

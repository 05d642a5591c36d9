//! Text that cannot start a line, hide itself or steer a terminal.

use alloc::borrow::Cow;
use alloc::string::ToString;
use core::fmt;
use core::ops::RangeInclusive;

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

#[inline]
pub(super) fn is_escaped(character: char) -> bool {
    let code = u32::from(character);
    !matches!(character, ' '..='~')
        && ESCAPED.get(ESCAPED.partition_point(|range| *range.end() < code)).is_some_and(|range| range.contains(&code))
}

/// In order. The ranges are fixed here, so that a newer Unicode in the compiler or a library cannot change a byte.
const ESCAPED: &[RangeInclusive<u32>] = &[
    0x0..=0x8,         // C0 controls before tab
    0xA..=0x1F,        // C0 controls after tab
    0x7F..=0x9F,       // delete and the C1 controls
    0xAD..=0xAD,       // soft hyphen
    0x34F..=0x34F,     // combining grapheme joiner
    0x600..=0x605,     // Arabic number signs
    0x61C..=0x61C,     // Arabic letter mark
    0x6DD..=0x6DD,     // Arabic end of ayah
    0x70F..=0x70F,     // Syriac abbreviation mark
    0x890..=0x891,     // Arabic currency marks above
    0x8E2..=0x8E2,     // Arabic disputed end of ayah
    0x115F..=0x1160,   // Hangul jamo fillers
    0x17B4..=0x17B5,   // Khmer inherent vowels
    0x180B..=0x180F,   // Mongolian selectors and vowel separator
    0x200B..=0x200F,   // zero-width characters and direction marks
    0x2028..=0x202E,   // line and paragraph separators, embeddings and overrides
    0x2060..=0x206F,   // word joiner, invisible operators, isolates
    0x3164..=0x3164,   // Hangul filler
    0xFEFF..=0xFEFF,   // byte order mark
    0xFFA0..=0xFFA0,   // halfwidth Hangul filler
    0xFFF0..=0xFFFB,   // reserved, and interlinear annotation
    0x110BD..=0x110BD, // Kaithi number sign
    0x110CD..=0x110CD, // Kaithi number sign above
    0x13430..=0x1343F, // Egyptian hieroglyph format controls
    0x1BCA0..=0x1BCA3, // shorthand format controls
    0x1D173..=0x1D17A, // musical beams, ties, slurs and phrases
    0xE0000..=0xE0FFF, // tags and supplementary variation selectors
];

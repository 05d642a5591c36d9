//! Lens.

/// Escapes control characters.
pub fn printable(text: &str) -> alloc::borrow::Cow<'_, str> {
    text.into()
}

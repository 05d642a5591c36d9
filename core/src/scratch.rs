//! Short text that stays off the heap.

use alloc::string::String;
use core::{fmt, ops::Deref};

/// Formatted text: on the stack up to `N` bytes, and on the heap only beyond that.
pub(crate) enum Scratch<const N: usize> {
    Stack(heapless::String<N>),
    Heap(String),
}

impl<const N: usize> Scratch<N> {
    pub(crate) fn format(text: fmt::Arguments<'_>) -> Self {
        let mut stack = heapless::String::new();
        match fmt::write(&mut stack, text) {
            Ok(()) => Self::Stack(stack),
            Err(fmt::Error) => Self::Heap(alloc::fmt::format(text)),
        }
    }
}

impl<const N: usize> From<&str> for Scratch<N> {
    fn from(text: &str) -> Self {
        text.try_into().map_or_else(|_| Self::Heap(text.into()), Self::Stack)
    }
}

impl<const N: usize> Deref for Scratch<N> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Stack(text) => text,
            Self::Heap(text) => text,
        }
    }
}

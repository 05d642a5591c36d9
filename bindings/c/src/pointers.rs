//! Between C's pointers and Rust's values. Each function gives `None` for a pointer that it can tell is bad.

use std::ffi::{CStr, c_char};
use std::{mem, ptr};

use crate::Buffer;

/// `start` must be NULL, or point to `len` bytes that outlive `'a`.
pub(crate) unsafe fn slice<'a>(start: *const u8, len: usize) -> Option<&'a [u8]> {
    // A failed `read()` passed on as a length is the usual source of one that no object can have.
    let is_possible = !start.is_null() && isize::try_from(len).is_ok();
    // SAFETY: the caller's contract.
    is_possible.then(|| unsafe { std::slice::from_raw_parts(start, len) })
}

/// `start` must be NULL, or a C string that outlives `'a`.
pub(crate) unsafe fn text<'a>(start: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's contract.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_bytes())
}

/// Sets an output to `initial`. `place` must be NULL or writable, and need not be initialized.
pub(crate) unsafe fn output<'a, T>(place: *mut T, initial: T) -> Option<&'a mut T> {
    // SAFETY: the caller's contract.
    unsafe { place.cast::<mem::MaybeUninit<T>>().as_mut() }.map(|place| place.write(initial))
}

impl Buffer {
    pub(crate) const EMPTY: Self = Self { data: ptr::null_mut(), len: 0 };

    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        let len = bytes.len();
        bytes.push(0);
        Self { data: Box::into_raw(bytes.into_boxed_slice()).cast(), len }
    }

    /// The buffer must be empty, or as [`Buffer::new`] made it.
    pub(crate) unsafe fn release(&mut self) {
        let Self { data, len } = mem::replace(self, Self::EMPTY);
        if !data.is_null() {
            // SAFETY: this is the box that `new` gave away, with its NUL.
            drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(data.cast::<u8>(), len + 1)) });
        }
    }
}

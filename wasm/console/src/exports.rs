//! One buffer carries a line `OP JSON` in and its answer out, so the page needs no generated glue.

use std::cell::RefCell;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Makes room for a line, and says where to write it.
#[unsafe(no_mangle)]
extern "C" fn reserve(bytes: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(bytes, 0);
        buffer.as_mut_ptr()
    })
}

/// Replaces the line with its answer, and says where that is.
#[unsafe(no_mangle)]
extern "C" fn run() -> *const u8 {
    BUFFER.with_borrow_mut(|buffer| {
        let (op, input) = str::from_utf8(buffer).ok().and_then(|line| line.split_once(' ')).unwrap_or_default();
        *buffer = crate::call(op, input).into_bytes();
        buffer.as_ptr()
    })
}

/// The answer's length in bytes.
#[unsafe(no_mangle)]
extern "C" fn size() -> usize {
    BUFFER.with_borrow(Vec::len)
}

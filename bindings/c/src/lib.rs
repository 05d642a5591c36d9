//! `libparley`. The comments on public items become those of `include/parley.h`, whose opening states the rules that
//! every caller must keep.

#![expect(clippy::missing_safety_doc, reason = "stated once, at the top of the header")]
#![expect(non_camel_case_types, reason = "variants are spelt as in the header")]

mod pointers;

use std::ffi::c_char;
use std::panic::{self, AssertUnwindSafe};

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Error, Request};

use crate::pointers::{output, slice, text};

/// Decides requests, and remembers the signatures that it has checked. It always answers as a new engine would.
pub struct Engine(parley_protocol_core::Engine);

/// Whether a call worked. It is never a decision: no failure has the value of a verdict.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    /// The call worked. The verdict may still be PARLEY_DENY.
    OK = 0,
    /// The input is faulty, and the answer says how.
    BAD_REQUEST = -1,
    /// A pointer is NULL, or a length is above PTRDIFF_MAX. The answer is empty.
    BAD_ARGUMENT = -2,
    /// A bug in this library, caught before it reached you. The answer is empty, and the engine still works.
    PANIC = -3,
}

/// What the host must do. Compare it with PARLEY_ALLOW: PARLEY_REQUIRE_APPROVAL is not zero either.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// Do not act.
    DENY = 0,
    /// Reserve the decision's charges, then act.
    ALLOW = 1,
    /// Do not act until the person approves.
    REQUIRE_APPROVAL = 2,
}

/// Bytes that the library allocated for you. Release them with parley_buffer_free.
#[repr(C)]
pub struct Buffer {
    /// `len` bytes and then a NUL, so JSON can be used as a C string. NULL if the buffer is empty.
    pub data: *mut c_char,
    /// The number of bytes before that NUL.
    pub len: usize,
}

/// The library's version, such as "0.1.0". Do not free it.
#[unsafe(no_mangle)]
pub extern "C" fn parley_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// An engine that remembers about 2,000 grants. Never NULL.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn parley_engine_new() -> *mut Engine {
    parley_engine_with_capacity(parley_protocol_core::Engine::DEFAULT_CAPACITY)
}

/// An engine that remembers at most `token_bytes` of grants, statements and keys, counted as they are written.
/// In memory they take several times that. Zero turns the cache off. Never NULL.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn parley_engine_with_capacity(token_bytes: usize) -> *mut Engine {
    Box::into_raw(Box::new(Engine(parley_protocol_core::Engine::with_capacity(token_bytes))))
}

/// Releases an engine. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn parley_engine_free(engine: *mut Engine) {
    if !engine.is_null() {
        // SAFETY: it came from `Box::into_raw`, and the caller has finished with it.
        drop(unsafe { Box::from_raw(engine) });
    }
}

/// Runs `op`, a C string, on JSON text. The answer has the same bytes as on every other host:
/// {"ok": value} with PARLEY_OK, or {"error": {"code", "message"}} with PARLEY_BAD_REQUEST.
/// The ops include those of policies: "policy_compile" gives the caveats that "issue" takes.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn parley_call(
    engine: *const Engine,
    op: *const c_char,
    json: *const c_char,
    json_len: usize,
    answer: *mut Buffer,
) -> Status {
    // SAFETY: each pointer is NULL or valid, by the header's rules.
    let arguments = unsafe { (engine.as_ref(), text(op), slice(json.cast(), json_len), output(answer, Buffer::EMPTY)) };
    let (Some(engine), Some(op), Some(json), Some(answer)) = arguments else { return Status::BAD_ARGUMENT };
    contain(|| {
        let text = parley_protocol_policy::answer(op, json).unwrap_or_else(|| engine.0.call(op, json));
        let status = if text.starts_with(r#"{"ok":"#) { Status::OK } else { Status::BAD_REQUEST };
        *answer = Buffer::new(text);
        status
    })
}

/// parley_call with the op "authorize", which also gives the verdict, so that you need not parse the answer for it.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn parley_authorize(
    engine: *const Engine,
    json: *const c_char,
    json_len: usize,
    verdict: *mut Verdict,
    answer: *mut Buffer,
) -> Status {
    let decide = |engine: &Engine, json: &[u8]| {
        let json = str::from_utf8(json).map_err(|_| Error::new("the JSON is not valid UTF-8"))?;
        let report = engine.0.authorize(&Request::from_json(json)?)?.report();
        let answer = Value::from(Object::new().with("ok", json::to_value(&report)?));
        Ok((report.decision, answer.to_compact().into_bytes()))
    };
    // SAFETY: the same rules bind this function's caller.
    unsafe { authorize(engine, json.cast(), json_len, verdict, answer, decide, Error::to_answer) }
}

/// Decides a request in postcard form (see docs/reference/call.md). With PARLEY_OK the answer is the decision in postcard form;
/// with PARLEY_BAD_REQUEST it is a message in plain UTF-8.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn parley_authorize_postcard(
    engine: *const Engine,
    request: *const u8,
    request_len: usize,
    verdict: *mut Verdict,
    answer: *mut Buffer,
) -> Status {
    let decide = |engine: &Engine, request: &[u8]| {
        let report = engine.0.authorize(&Request::from_postcard(request)?)?.report();
        Ok((report.decision, report.to_postcard()?))
    };
    // SAFETY: the same rules bind this function's caller.
    unsafe { authorize(engine, request, request_len, verdict, answer, decide, Error::to_string) }
}

/// Releases a buffer's bytes and empties it, so a second call is harmless. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn parley_buffer_free(buffer: *mut Buffer) {
    // SAFETY: it is NULL, zeroed, or as this library wrote it.
    unsafe {
        if let Some(buffer) = buffer.as_mut() {
            buffer.release();
        }
    }
}

/// The verdict is DENY from the first instruction, and changes only once nothing else can fail.
unsafe fn authorize(
    engine: *const Engine,
    request: *const u8,
    request_len: usize,
    verdict: *mut Verdict,
    answer: *mut Buffer,
    decide: impl FnOnce(&Engine, &[u8]) -> Result<(parley_protocol_core::Verdict, Vec<u8>), Error>,
    explain: impl FnOnce(&Error) -> String,
) -> Status {
    // SAFETY: each pointer is NULL or valid, by the header's rules.
    let arguments = unsafe {
        (output(verdict, Verdict::DENY), output(answer, Buffer::EMPTY), engine.as_ref(), slice(request, request_len))
    };
    let (Some(verdict), Some(answer), Some(engine), Some(request)) = arguments else { return Status::BAD_ARGUMENT };
    contain(|| match decide(engine, request) {
        Ok((decision, bytes)) => {
            *answer = Buffer::new(bytes);
            *verdict = match decision {
                parley_protocol_core::Verdict::Deny => Verdict::DENY,
                parley_protocol_core::Verdict::Allow => Verdict::ALLOW,
                parley_protocol_core::Verdict::RequireApproval => Verdict::REQUIRE_APPROVAL,
            };
            Status::OK
        }
        Err(error) => {
            *answer = Buffer::new(explain(&error));
            Status::BAD_REQUEST
        }
    })
}

/// A panic that reached an `extern "C"` function would abort the caller's process.
fn contain(work: impl FnOnce() -> Status) -> Status {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or(Status::PANIC)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_status_and_a_denial() {
        let engine = Engine(parley_protocol_core::Engine::new());
        let mut verdict = Verdict::ALLOW;
        let mut answer = Buffer::EMPTY;
        // SAFETY: every pointer is to a live local.
        let status =
            unsafe { authorize(&engine, &0, 1, &mut verdict, &mut answer, |_, _| panic!("a bug"), Error::to_string) };
        assert_eq!((status, verdict, answer.len), (Status::PANIC, Verdict::DENY, 0));
    }
}

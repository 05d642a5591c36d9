//! Any bytes, as a postcard request and as a postcard report.

#![no_main]

use parley_protocol_core::{Report, Request};
use parley_protocol_fuzz::{assert_one_safe_line, decide_every_way};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(report) = Report::from_postcard(bytes) {
        assert_eq!(Report::from_postcard(&report.to_postcard().unwrap()), Ok(report));
    }
    match Request::from_postcard(bytes) {
        Err(error) => assert_one_safe_line(&error.to_string()),
        Ok(request) => {
            assert_eq!(Request::from_postcard(&request.to_postcard().unwrap()).as_ref(), Ok(&request));
            decide_every_way(&request);
        }
    }
});

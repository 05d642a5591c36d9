//! The suites, in the order that they run. Each is one file with a function `run`.

mod rust;
mod vectors;

use crate::steps::Step;

#[rustfmt::skip]
pub(crate) const ALL: &[Step] = &[
    Step { name: "rust", run: rust::run },
    Step { name: "vectors", run: vectors::run },
];

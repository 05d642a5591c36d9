//! The suites, in the order that they run. Each is one file with a function `run`.

mod python;
mod python_install;
mod npm;
mod rust;
mod vectors;

use crate::steps::Step;

#[rustfmt::skip]
pub(crate) const ALL: &[Step] = &[
    Step { name: "rust", run: rust::run },
    Step { name: "vectors", run: vectors::run },
    Step { name: "python", run: python::run },
    Step { name: "python-install", run: python_install::run },
    Step { name: "npm", run: npm::run },
];

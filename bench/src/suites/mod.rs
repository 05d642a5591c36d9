//! The suites. To add one, write a module with a `run` and list it here.

mod cache;
mod curve;
mod scaling;
#[cfg(feature = "service")]
pub mod service;
mod speed;

type Suite = (&'static str, fn() -> anyhow::Result<()>);

pub const SUITES: &[Suite] = &[
    ("speed", speed::run),
    ("scaling", scaling::run),
    ("cache", cache::run),
    ("curve", curve::run),
    #[cfg(feature = "service")]
    ("service-cost", service::cost),
    #[cfg(feature = "service")]
    ("service-rates", service::rates),
    #[cfg(feature = "service")]
    ("service-memory", service::memory),
];

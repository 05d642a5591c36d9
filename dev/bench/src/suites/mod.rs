//! The suites. To add one, write a module with a `run` and list it here.

#[cfg(feature = "authority")]
mod authority;
mod cache;
#[cfg(feature = "openapi")]
mod openapi;
mod scaling;
#[cfg(feature = "service")]
pub mod service;
mod speed;

type Suite = (&'static str, fn() -> anyhow::Result<()>);

pub const SUITES: &[Suite] = &[
    ("speed", speed::run),
    ("scaling", scaling::run),
    ("cache", cache::run),
    #[cfg(feature = "openapi")]
    ("openapi", openapi::run),
    #[cfg(feature = "service")]
    ("service-cost", service::cost),
    #[cfg(feature = "service")]
    ("service-rates", service::rates),
    #[cfg(feature = "service")]
    ("service-memory", service::memory),
    #[cfg(feature = "authority")]
    ("authority", authority::run),
];

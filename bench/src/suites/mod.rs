//! The suites. To add one, write a module with a `run` and list it here.

mod cache;
mod curve;
mod scaling;
mod speed;

type Suite = (&'static str, fn() -> anyhow::Result<()>);

pub const SUITES: [Suite; 4] =
    [("speed", speed::run), ("scaling", scaling::run), ("cache", cache::run), ("curve", curve::run)];

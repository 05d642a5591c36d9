//! Every host gives the same bytes for the same few thousand seeded calls, bad ones included.

use anyhow::Result;
use xshell::cmd;

use super::{c, firmware, npm, python, vectors};
use crate::context::Context;

pub(crate) type Driver = fn(&Context) -> Result<Vec<String>>;

const HOSTS: &[Driver] = &[vectors::driver, npm::driver, python::driver, c::driver, firmware::driver];

pub(super) fn run(cx: &Context) -> Result<()> {
    run_with(cx, &[])
}

pub(crate) fn run_with(cx: &Context, more_hosts: &[Driver]) -> Result<()> {
    let mut commands = Vec::new();
    for driver in HOSTS.iter().chain(more_hosts) {
        commands.push(shell_words::join(driver(&cx.fresh()?)?));
    }
    let runner = cx.conformance()?;
    Ok(cmd!(cx.sh, "{runner} compare {commands...}").run()?)
}

//! Every host gives the same bytes for the same few thousand seeded calls, bad ones included.

use anyhow::Result;
use xshell::cmd;

use super::{c, firmware, kotlin, npm, python, vectors};
use crate::context::Context;

type Driver = fn(&Context) -> Result<Vec<String>>;

const HOSTS: &[Driver] = &[vectors::driver, npm::driver, python::driver, c::driver, kotlin::driver, firmware::driver];

pub(super) fn run(cx: &Context) -> Result<()> {
    let mut commands = Vec::new();
    for driver in HOSTS {
        commands.push(shell_words::join(driver(&Context::new()?)?));
    }
    let runner = cx.conformance()?;
    Ok(cmd!(cx.sh, "{runner} compare {commands...}").run()?)
}

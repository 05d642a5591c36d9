//! pip installs the last commit from a git URL.

use anyhow::Result;

use crate::context::Context;
use crate::packages::python::Environment;

pub(super) fn run(cx: &Context) -> Result<()> {
    // Only an sdist could lack some of the program's source, so the clone is spared compiling it.
    cx.sh.set_var("PARLEY_PROGRAM", cx.parley()?);
    Environment::new(cx)?.try_source(&format!("git+file://{}#subdirectory=python", cx.root.display()))
}

//! The AgentDojo benchmark: its page gives what it measures.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;
use crate::suites::python;

pub(super) fn run(cx: &Context) -> Result<()> {
    let python = python::install(cx)?;
    // It brings the clients of several model providers, which the tests' environment is kept free of.
    let libraries = cx.target.join("agentdojo");
    cx.sh.remove_path(&libraries)?;
    let flags = ["--quiet", "--disable-pip-version-check", "--requirement", "dev/bench/agentdojo/requirements.txt"];
    cmd!(cx.sh, "{python} -m pip install {flags...} --target {libraries}").run()?;
    let replay = cmd!(cx.sh, "{python} dev/bench/agentdojo/main.py --check docs/project/agentdojo.md");
    Ok(replay.env("PYTHONPATH", &libraries).env("PARLEY", cx.parley()?).run()?)
}

//! The core on an emulated Cortex-M4: the example, its use of memory, and every vector.

use anyhow::{Context as _, Result, ensure};
use xshell::cmd;

use crate::context::Context;

const TRIPLE: &str = "thumbv7em-none-eabihf";
const BOARD: &str = "-M mps2-an386 -display none -serial none -monitor none -nic none -semihosting -kernel";

/// The room that the page tells a user to leave, in KiB.
const ROOM: [(&str, usize); 3] = [("flash", 256), ("heap", 16), ("stack", 32)];

pub(super) fn run(cx: &Context) -> Result<()> {
    let lock = build(cx, "lock")?;
    let output = cmd!(cx.sh, "env {lock...}").read()?;
    println!("{output}");
    let decisions = output.lines().take(3).collect::<Vec<_>>().join("\n");
    ensure!(
        cx.sh.read_file("docs/guides/firmware.md")?.contains(&format!("```text\n{decisions}\n")),
        "the page differs"
    );
    cx.check_page("docs/guides/firmware.md", "rust", "examples/firmware/src/bin/lock.rs")?;
    for (what, room) in ROOM {
        let figure =
            output.lines().find_map(|line| line.strip_prefix(what)?.strip_prefix(": ")?.strip_suffix(" bytes"));
        let bytes: usize = figure.with_context(|| format!("no figure for {what}"))?.parse()?;
        ensure!((1..=room << 10).contains(&bytes), "{bytes} bytes of {what} is not within {room} KiB");
    }
    cx.check_vectors(&driver(cx)?)
}

pub(super) fn driver(cx: &Context) -> Result<Vec<String>> {
    build(cx, "driver")
}

/// Returns the command that runs `program`.
fn build(cx: &Context, program: &str) -> Result<Vec<String>> {
    let qemu = cx.require("qemu-system-arm", "qemu-system-arm")?;
    // Its own shell, so that the caller keeps the host's toolchain.
    let cross = cx.fresh()?;
    cross.sh.change_dir("examples/firmware");
    let target = cross.cross_compile(TRIPLE)?;
    cmd!(cross.sh, "cargo build --release {target...}").run()?;
    let image = cx.target.join(TRIPLE).join("release").join(program);
    let mut command = vec![qemu.display().to_string()];
    command.extend(BOARD.split(' ').map(String::from));
    command.push(image.display().to_string());
    Ok(command)
}

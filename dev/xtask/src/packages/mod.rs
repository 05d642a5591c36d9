//! `cargo xtask package`: builds what a release ships, and tries each file in a folder outside the checkout.

mod c;
mod crates;
mod notices;
mod npm;
pub(crate) mod python;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::{Cmd, TempDir};

use crate::context::Context;
use crate::steps::{self, Step};

pub(crate) const ALL: &[Step] = &[
    Step::optimised("crates", crates::run),
    Step::optimised("npm", npm::run),
    Step::optimised("python", python::run),
    Step::optimised("c", c::run),
];

/// This program was compiled with the flags that the packages will be.
pub(crate) fn run(names: &[String]) -> Result<bool> {
    #[allow(unexpected_cfgs)]
    let lacks_avx512 = cfg!(all(target_arch = "x86_64", not(curve25519_dalek_backend = "avx512")));
    ensure!(
        !lacks_avx512,
        "RUSTFLAGS replaces the flags in .cargo/config.toml, so the packages would lack the AVX-512 back end. Unset it, \
         and put your flags in CARGO_TARGET_<TRIPLE>_RUSTFLAGS, which adds to them."
    );
    steps::run(ALL, names)
}

/// An empty folder for one kind of package.
fn shelf(cx: &Context, kind: &str) -> Result<PathBuf> {
    let folder = cx.target.join("packages").join(&cx.profile).join(kind);
    cx.sh.remove_path(&folder)?;
    Ok(cx.sh.create_dir(folder)?)
}

/// Moves the shell to a new folder, with a new home, that lasts as long as the result.
pub(crate) fn leave_checkout(cx: &Context) -> Result<TempDir> {
    let outside = cx.sh.create_temp_dir()?;
    ensure!(!outside.path().starts_with(&cx.root), "{} is inside the checkout", outside.path().display());
    cx.sh.change_dir(outside.path());
    cx.sh.set_var("PARLEY_HOME", outside.path().join("home"));
    Ok(outside)
}

/// Runs `demo` with a command that starts the program.
fn check_demo(parley: Cmd<'_>) -> Result<()> {
    let story = parley.arg("demo").read()?;
    ensure!(story.contains("All of that was real"), "the demo printed: {story}");
    Ok(())
}

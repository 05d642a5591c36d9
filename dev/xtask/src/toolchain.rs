//! Rust for other targets: from rustup where that works, and otherwise from conda-forge.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;

const CONDA_RUST: [&str; 3] = ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0", "rust-src=1.96.0"];

impl Context {
    /// Makes this shell's `cargo` one that builds for `triple`, and returns the arguments that ask it to.
    ///
    /// rustup is not tried if `PARLEY_TOOLCHAIN` names a folder for the conda-forge toolchain, or `target/toolchain`
    /// already holds it.
    pub(crate) fn cross_compile(&self, triple: &str) -> Result<Vec<String>> {
        // Two steps must not install a toolchain at the same time.
        let _lock = self.lock("toolchain")?;
        let mut arguments = vec![format!("--target={triple}")];
        let chosen = env::var_os("PARLEY_TOOLCHAIN").map(std::path::absolute).transpose()?;
        let prefix = chosen.clone().unwrap_or_else(|| self.root.join("target/toolchain"));
        if chosen.is_none() && !prefix.exists() {
            let sysroot = PathBuf::from(cmd!(self.sh, "rustc --print sysroot").read()?);
            let impatient = [("RUSTUP_MAX_RETRIES", "0"), ("RUSTUP_DOWNLOAD_TIMEOUT", "30")];
            let rustup = cmd!(self.sh, "rustup target add {triple}").envs(impatient);
            if has_target(&sysroot, triple) || rustup.run().is_ok() {
                return Ok(arguments);
            }
        }
        self.conda(&prefix, "cargo", &CONDA_RUST)?;
        let path = self.sh.var_os("PATH").unwrap_or_default();
        self.sh.set_var("PATH", env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&path)))?);
        self.sh.set_var("CARGO", prefix.join("bin/cargo"));
        if !has_target(&prefix, triple) {
            // conda-forge has no bare-metal standard library, so it is built from source.
            self.sh.set_var("RUSTC_BOOTSTRAP", "1");
            arguments.push("-Zbuild-std=core,alloc".into());
        }
        Ok(arguments)
    }

    /// Installs conda-forge packages at `prefix`, unless `program` is already there.
    pub(crate) fn conda(&self, prefix: &Path, program: &str, packages: &[&str]) -> Result<()> {
        if !prefix.join("bin").join(program).exists() {
            let micromamba = self.require("micromamba", &format!("it, to fetch {}", packages.join(" ")))?;
            cmd!(self.sh, "{micromamba} create --quiet --yes --prefix {prefix} -c conda-forge {packages...}").run()?;
        }
        Ok(())
    }
}

fn has_target(sysroot: &Path, triple: &str) -> bool {
    sysroot.join("lib/rustlib").join(triple).is_dir()
}

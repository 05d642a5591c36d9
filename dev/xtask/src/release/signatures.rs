//! Our signature check beside `verify_strict`, on a million cases with each back end that this machine can build.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::context::Context;
use crate::ignored::SIGNATURES;

/// The last is the arithmetic of WebAssembly and firmware. A CPU without AVX-512 runs the second in place of the first.
const BACK_ENDS: &[&str] = &[
    #[cfg(target_arch = "x86_64")]
    r#"--cfg=curve25519_dalek_backend="avx512""#,
    #[cfg(target_arch = "x86_64")]
    r#"--cfg=curve25519_dalek_backend="simd""#,
    r#"--cfg=curve25519_dalek_backend="serial""#,
    r#"--cfg=curve25519_dalek_backend="serial" --cfg=curve25519_dalek_bits="32""#,
];

pub(super) fn run(cx: &Context) -> Result<()> {
    for flags in BACK_ENDS {
        let tests =
            cmd!(cx.sh, "cargo test --release --package parley-protocol-core --test curve -- --include-ignored");
        let output = tests.env("RUSTFLAGS", flags).read()?;
        ensure!(output.contains(&format!("{SIGNATURES} ... ok")), "with {flags}, the test did not run");
    }
    Ok(())
}

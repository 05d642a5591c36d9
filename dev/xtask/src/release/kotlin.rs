//! The uniffi binding: Kotlin is generated, compiled and run, and Swift is only generated.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::context::{Context, Missing};

pub(crate) const SOURCE: &str = "kotlin/uniffi/parley/parley.kt";
const EXAMPLE: &str = "examples/kotlin/Order.kt";
const PAGE: &str = "docs/guides/kotlin-swift.md";

pub(super) fn run(cx: &Context) -> Result<()> {
    let java = build(cx)?;
    crate::api::check_kotlin(cx)?;
    let swift = cx.sh.read_file(cx.target.join("uniffi/swift/parley.swift"))?;
    ensure!(swift.contains("func authorize(request: Request)"), "the Swift source has no authorize()");

    cx.check_page(PAGE, "kotlin", EXAMPLE)?;
    let example = java.clone();
    let checks = java.clone();
    let output = cmd!(cx.sh, "env {example...} OrderKt").read()?;
    ensure!(cx.sh.read_file(PAGE)?.contains(&format!("```text\n{output}\n```")), "{PAGE} should show:\n{output}");

    // A fixed heap and no optimizing compiler, so that the JVM's own memory holds still while the library's is measured.
    let steady = ["-Xms48m", "-Xmx48m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"];
    cmd!(cx.sh, "env {checks...} {steady...} checks.ChecksKt").run()?;
    cx.check_vectors(&with_driver(java))
}

pub(super) fn driver(cx: &Context) -> Result<Vec<String>> {
    build(cx).map(with_driver)
}

fn with_driver(mut java: Vec<String>) -> Vec<String> {
    java.push("driver.DriverKt".into());
    java
}

/// Writes the Kotlin and the Swift into `out`.
pub(crate) fn generate(cx: &Context, out: &Path) -> Result<()> {
    let built = build_bindings(cx)?;
    Ok(cmd!(cx.sh, "{built}/generate-bindings {built}/{DLL_PREFIX}parley_uniffi{DLL_SUFFIX} {out}").run()?)
}

fn build_bindings(cx: &Context) -> Result<PathBuf> {
    let packages = ["--package=parley-protocol-uniffi", "--package=generate-bindings"];
    cmd!(cx.sh, "cargo build --manifest-path bindings/Cargo.toml {packages...}").run()?;
    Ok(cx.target.join("debug"))
}

/// Returns the `java` command, up to its main class.
fn build(cx: &Context) -> Result<Vec<String>> {
    let java = cx.require("java", "default-jre-headless")?;
    let jna = PathBuf::from(cx.sh.var_os("JNA_JAR").unwrap_or("/usr/share/java/jna.jar".into()));
    ensure!(jna.is_file(), Missing::new("JNA", "libjna-java, or set JNA_JAR"));
    let kotlinc = cx.require("kotlinc", "Kotlin").or_else(|_| {
        let prefix = cx.root.join("target/kotlin");
        cx.conda(&prefix, "kotlinc", &["kotlin=2.3"]).map(|()| prefix.join("libexec/kotlin/bin/kotlinc"))
    })?;

    let built = build_bindings(cx)?;
    let out = cx.target.join("uniffi");
    generate(cx, &out)?;

    // kotlinc is slow and has no notion of being up to date.
    let mut sources = cx.files("bindings/uniffi/tests/*.kt")?;
    sources.extend([cx.root.join(EXAMPLE), out.join(SOURCE)]);
    let text = sources.iter().map(|source| cx.sh.read_file(source)).collect::<Result<String, _>>()?;
    let jar = out.join("tests.jar");
    let compiled = out.join("compiled.txt");
    if cx.sh.read_file(&compiled).ok().as_ref() != Some(&text) {
        cx.sh.remove_path(&compiled)?;
        cmd!(cx.sh, "{kotlinc} {sources...} -classpath {jna} -include-runtime -d {jar}").run()?;
        cx.sh.write_file(compiled, text)?;
    }
    Ok(vec![
        java.display().to_string(),
        format!("-Djna.library.path={}", built.display()),
        format!("--class-path={}:{}", jar.display(), jna.display()),
    ])
}

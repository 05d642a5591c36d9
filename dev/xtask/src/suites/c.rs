//! libparley, installed and linked as a user would: its header, examples, vectors, bad input and memory.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::context::Context;

const C99: &str = "cc -std=c99";
const CPP: &str = "c++ -std=c++11 -x c++";

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.require("valgrind", "valgrind")?;
    cx.require("c++", "g++")?;
    let known = format!("--suppressions={}", cx.root.join("bindings/c/tests/valgrind.supp").display());
    let valgrind = ["valgrind", "--quiet", "--leak-check=full", "--error-exitcode=1", "--num-callers=30", &known];

    let bindings = "--manifest-path=bindings/Cargo.toml";
    let header = cmd!(cx.sh, "cargo run {bindings} --package generate-header").read()?;
    let is_current = header == cx.sh.read_file("include/parley.h")?.trim_end();
    ensure!(is_current, "include/parley.h is stale: run `make -C bindings/c header`");
    // In release mode, to share the build that `make` needs.
    cmd!(cx.sh, "cargo test {bindings} --release --lib").run()?;

    let library = Library::install(cx)?;
    cx.check_page("bindings/c/README.md", "c", "examples/c/order.c")?;
    for source in ["examples/c/order.c", "examples/c/postcard.c"] {
        for (compiler, link) in [(C99, Link::Shared), (CPP, Link::Static)] {
            let example = library.compile(compiler, source, link)?;
            let output = cmd!(cx.sh, "env {valgrind...} {example}").read()?;
            let is_right = output.starts_with("1200 cents: ordered\n") && output.ends_with("5200 cents: not ordered");
            ensure!(is_right, "{source} printed:\n{output}");
        }
    }

    let checks = library.compile(C99, "bindings/c/tests/checks.c", Link::Shared)?;
    let version = cmd!(cx.sh, "env {valgrind...} {checks}").read()?;
    ensure!(version == env!("CARGO_PKG_VERSION"), "the library's version is {version}");
    ensure!([version] == *library.pkg_config("--modversion")?, "parley.pc has another version");
    cmd!(cx.sh, "{checks} memory").run()?;

    let driver = library.driver()?;
    cx.check_vectors(&[&valgrind[..], &[&driver]].concat())
}

pub(super) fn driver(cx: &Context) -> Result<Vec<String>> {
    Ok(vec![Library::install(cx)?.driver()?])
}

enum Link {
    Shared,
    Static,
}

struct Library<'a> {
    cx: &'a Context,
    prefix: PathBuf,
}

impl<'a> Library<'a> {
    fn install(cx: &'a Context) -> Result<Self> {
        let make = cx.require("make", "make")?;
        cx.require("pkg-config", "pkg-config")?;
        let prefix = cx.target.join("c");
        cx.once("c", |cx| {
            cx.sh.remove_path(&prefix)?;
            Ok(cmd!(cx.sh, "{make} --silent -C bindings/c all install PREFIX={prefix}").run()?)
        })?;
        Ok(Self { cx, prefix })
    }

    fn pkg_config(&self, question: &str) -> Result<Vec<String>> {
        let question = question.split(' ');
        let command = cmd!(self.cx.sh, "pkg-config {question...} parley");
        let answer = command.env("PKG_CONFIG_PATH", self.prefix.join("lib/pkgconfig")).read()?;
        Ok(answer.split_whitespace().map(String::from).collect())
    }

    fn compile(&self, compiler: &str, source: &str, link: Link) -> Result<PathBuf> {
        let libraries = self.prefix.join("lib").display().to_string();
        let flags = match link {
            Link::Shared => [self.pkg_config("--cflags --libs")?, vec![format!("-Wl,-rpath,{libraries}")]].concat(),
            Link::Static => (self.pkg_config("--cflags --libs --static")?.into_iter())
                .map(|flag| if flag == "-lparley" { format!("{libraries}/libparley.a") } else { flag })
                .collect(),
        };
        let program = self.program(source);
        let compiler = compiler.split(' ');
        let strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];
        cmd!(self.cx.sh, "env {compiler...} {strict...} -g -pthread {source} -x none {flags...} -o {program}").run()?;
        Ok(program)
    }

    fn program(&self, source: &str) -> PathBuf {
        self.prefix.join(source.replace(['/', '.'], "-"))
    }

    fn driver(&self) -> Result<String> {
        let source = "bindings/c/tests/driver.c";
        // Another suite may be running it.
        self.cx.once("c-driver", |_| self.compile(C99, source, Link::Static).map(drop))?;
        Ok(self.program(source).display().to_string())
    }
}

//! Each language's client tells one story with each language's service, over TCP and HTTP, and all read the same Lens.
//! So does a client that knows only plain v1.

use std::io::{BufRead as _, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use regex::Regex;
use xshell::cmd;

use super::{npm, python};
use crate::context::Context;

const STORY: &str = include_str!("interop/story.txt");
const PLAIN_STORY: &str = include_str!("interop/plain_v1.txt");

struct Language {
    name: &'static str,
    shop: Vec<String>,
    shopper: Vec<String>,
}

pub(super) fn run(cx: &Context) -> Result<()> {
    let sh = &cx.sh;
    let languages = languages(cx)?;
    let parley = cx.parley()?;
    let plain = "dev/xtask/src/suites/interop/plain_v1.mjs";
    let folder = sh.create_temp_dir()?;
    let plain_principal = cmd!(sh, "node {plain}").read()?;
    for service in &languages {
        // An agent pins a service's id to one address, so each address needs its own.
        let homes = ["tcp", "http"].map(|transport| folder.path().join(service.name).join(transport));
        let mut trust = vec![plain_principal.clone()];
        for home in &homes {
            let _homes = [sh.push_env("PARLEY_HOME", home), sh.push_env("PARLEY_PRINCIPAL_HOME", home)];
            cmd!(sh, "{parley} init --no-passphrase").quiet().ignore_stderr().read()?;
            cmd!(sh, "{parley} grant --per 40USD").quiet().ignore_stderr().read()?;
            trust.push(sh.read_file(home.join("principal.pub"))?.trim().into());
        }
        sh.set_var("PARLEY_TRUST", trust.join(","));
        sh.set_var("PARLEY_HOME", folder.path().join(service.name).join("shop"));
        let shop = Shop::start(command(cx, &service.shop).into())?;

        for (url, home) in shop.urls.iter().zip(&homes) {
            for client in &languages {
                let told = command(cx, &client.shopper).arg(url).env("PARLEY_HOME", home).read()?;
                compare(&format!("{} client, {} service, {url}", client.name, service.name), &told, STORY)?;
            }
        }
        let frames = cmd!(sh, "node {plain}").arg(&shop.urls[0]).read()?;
        let render = |frame| cmd!(sh, "{parley} lens -").stdin(frame).read();
        let told = frames.lines().map(render).collect::<Result<Vec<_>, _>>()?.join("\n");
        compare(&format!("plain v1 client, {} service", service.name), &told, PLAIN_STORY)?;
    }
    Ok(())
}

fn languages(cx: &Context) -> Result<[Language; 3]> {
    npm::build(cx)?;
    let python = python::install(cx)?.display().to_string();
    let rust = |program| cx.build(program).map(|path| vec![path.display().to_string()]);
    let node =
        |program| ["node", "--import", "tsx", &format!("examples/typescript/{program}.ts")].map(Into::into).into();
    let script = |program| vec![python.clone(), format!("examples/python/{program}.py")];
    Ok([
        Language { name: "Rust", shop: rust("shop")?, shopper: rust("shopper")? },
        Language { name: "TypeScript", shop: node("shop"), shopper: node("shopper") },
        Language { name: "Python", shop: script("shop"), shopper: script("shopper") },
    ])
}

fn command<'a>(cx: &'a Context, words: &[String]) -> xshell::Cmd<'a> {
    cx.sh.cmd(&words[0]).args(&words[1..])
}

/// Is killed when it is dropped.
struct Shop {
    process: Child,
    urls: Vec<String>,
}

impl Shop {
    fn start(mut command: Command) -> Result<Self> {
        let mut shop = Self { process: command.stdout(Stdio::piped()).spawn()?, urls: Vec::new() };
        let output = BufReader::new(shop.process.stdout.as_mut().context("no pipe from the shop")?);
        shop.urls = output.lines().take(2).collect::<Result<_, _>>()?;
        ensure!(shop.urls.len() == 2, "{command:?} did not print its two URLs");
        Ok(shop)
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Compares all but what differs from run to run: ids, hashes and times.
fn compare(pair: &str, told: &str, expected: &str) -> Result<()> {
    let masks = [
        (r"(must approve) [\w-]{43}", "$1 HASH"),
        (r"(parley approve) [\w-]+", "$1 ID"),
        (r"\b([pr])_[\w-]{8}", "${1}_ID"),
        (r"\bh_[\w-]{12}", "h_ID"),
        (r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME"),
    ];
    let mut told = told.to_owned();
    for (pattern, mask) in masks {
        told = Regex::new(pattern)?.replace_all(&told, mask).into_owned();
    }
    ensure!(told == expected.trim_end(), "{pair}: the story went differently:\n{told}");
    println!("{pair}: the same");
    Ok(())
}

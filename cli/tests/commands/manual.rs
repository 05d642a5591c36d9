//! The shell examples in the manual, run as they are printed.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use regex::Regex;
use serde_json::json;

use crate::common::{PARLEY, Ran, Server, User, text, words};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn blocks_in(text: &str, language: &str) -> Vec<String> {
    let opening = format!("```{language}\n");
    text.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().replace("\\\n", "")).collect()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let blocks = blocks_in(&fs::read_to_string(format!("{ROOT}/docs/{page}.md")).unwrap(), language);
    assert!(!blocks.is_empty(), "{page} has no {language}");
    blocks
}

fn shell(user: &User, script: &str) -> Command {
    let path = format!("{}:{}", Path::new(PARLEY).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).current_dir(&user.folder).env_clear().env("PATH", path).env("HOME", user.folder.path());
    shell.envs(user.variables.iter().cloned());
    shell
}

fn at_root(script: &str) -> Ran {
    shell(&User::new(), script).current_dir(ROOT).output().unwrap().into()
}

/// A test has no terminal, for a passphrase or a question.
fn unattended(line: &str) -> String {
    if line.starts_with("parley approve ") {
        format!("{line} --yes")
    } else if line.contains("--agent-only") {
        line.into()
    } else {
        line.replace("parley init", "parley init --no-passphrase")
    }
}

/// Runs a line, which must succeed unless its comment says otherwise.
fn run(user: &User, line: &str) -> Ran {
    Ran::from(shell(user, &unattended(line)).output().unwrap()).exits(if line.ends_with("exits 3") { 3 } else { 0 })
}

/// Starts a line's server on a free port.
fn serve(user: &User, line: &str) -> Server {
    let command = line.split(['&', '#']).next().unwrap().replace("--port 7447", "");
    Server::start(&mut shell(user, &format!("exec {command} --port 0 --json")))
}

/// Runs a block in order. Once it has started a server, the address `fixed` stands for that server's last one.
fn follow(user: &User, block: &str, fixed: &str) -> Option<Server> {
    let mut server: Option<Server> = None;
    for line in block.lines() {
        if line.contains(" &") {
            server = Some(serve(user, line));
            continue;
        }
        let line = server.as_ref().map_or(line.into(), |server| line.replace(fixed, server.urls.last().unwrap()));
        // An MCP client would start what follows the dashes.
        run(user, line.trim_start_matches("claude mcp add my-api -- "));
    }
    server
}

/// A session on a page, which may leave lines out. `…` stands for any text, and an id or an address for this run's.
#[derive(Default)]
struct Transcript {
    stand_ins: Vec<(String, String)>,
}

impl Transcript {
    fn replay(&mut self, user: &User, session: &str) {
        let mut servers = Vec::new();
        for example in format!("\n{session}").split("\n$ ").skip(1) {
            let example =
                self.stand_ins.iter().fold(example.to_owned(), |text, (shown, real)| text.replace(shown, real));
            let (command, shown) = example.split_once('\n').unwrap_or((&example, ""));
            if command.ends_with(" &") {
                let server = serve(user, command);
                self.stand_ins.push(("parley://127.0.0.1:7447".into(), server.urls[0].clone()));
                servers.push(server);
                continue;
            }
            let status = [("✗ consent_required", 3), ("✗", 1)].into_iter().find(|(sign, _)| shown.contains(sign));
            let both_streams = format!("{} 2>&1", unattended(command));
            let ran = Ran::from(shell(user, &both_streams).output().unwrap());
            self.expect(shown, &ran.exits(status.map_or(0, |(_, status)| status)).out);
        }
    }

    /// Each line that is shown must have been printed, in that order.
    fn expect(&mut self, shown: &str, printed: &str) {
        let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        let id = Regex::new(r"\b([ap]_)[\w-]{8,}").unwrap();
        let mut rest = printed.lines().map(tidy);
        for line in shown.lines().map(tidy) {
            let pieces: Vec<_> = id.split(&line).map(|piece| regex::escape(piece).replace('…', ".*")).collect();
            let pattern = Regex::new(&format!("^{}$", pieces.join(r"([ap]_[\w-]+)"))).unwrap();
            let found = rest.find(|printed| pattern.is_match(printed));
            let found = found.unwrap_or_else(|| panic!("{line}\nis not in\n{printed}"));
            let real = pattern.captures(&found).unwrap();
            let pairs = id.find_iter(&line).zip(real.iter().skip(1).flatten());
            self.stand_ins.extend(pairs.map(|(shown, real)| (shown.as_str().into(), real.as_str().into())));
        }
    }
}

/// The arguments of each `parley` in a line, without those that it passes on to another program.
fn commands_in(line: &str) -> Vec<String> {
    let line = line.replace("cargo run -- ", "parley ").replace("npx parley-protocol ", "parley ");
    let words: Vec<_> = line.split_whitespace().collect();
    let is_own = |word: &&str| *word != "--" && !word.starts_with(['#', '&', '|', '<', '>']);
    let starts = (0..words.len()).filter(|&at| words[at] == "parley");
    starts.map(|at| words[at..].iter().copied().take_while(is_own).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn every_command_on_every_page_parses() {
    let user = User::new();
    let mut count = 0;
    let key = text(&user.json("init --no-passphrase")["agent"]);
    let folders = ["", "guides", "reference", "project"].map(|folder| format!("{ROOT}/docs/{folder}"));
    let pages = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    for page in pages.filter(|page| page.extension() == Some("md".as_ref())).chain([format!("{ROOT}/README.md").into()])
    {
        let page = fs::read_to_string(page).unwrap();
        let blocks = [blocks_in(&page, "sh"), blocks_in(&page, "console")].concat();
        for command in blocks.iter().flat_map(|block| block.lines()).flat_map(commands_in) {
            let placeholders = ["ed25519:PERSON", "ed25519:AUTHORITY", "KEY"];
            let filled = placeholders.iter().fold(command, |command, name| command.replace(name, &key));
            // The parser reads all that comes before `--help`, and then nothing runs.
            run(&user, &format!("{filled} --help")).says("Usage: parley");
            count += 1;
        }
    }
    assert!(count >= 40, "only {count} commands were found");
}

#[test]
fn commands_print_what_the_pages_show() {
    for block in
        ["authorize", "call", "lens"].into_iter().flat_map(|page| blocks(&format!("reference/{page}"), "console"))
    {
        let (command, shown) = block.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        assert_eq!(at_root(command).out, shown, "{command}");
    }
}

#[test]
fn a_key_leads_to_a_decision() {
    at_root("sh examples/call.sh").exits(3).says("12.50 USD is over the limit of 10.00 USD per action");
}

#[test]
fn the_demo_shows_what_the_readme_does() {
    Transcript::default().expect(&blocks("../README", "text")[0], &User::new().run("demo").exits(0).out);
}

#[test]
fn the_tutorial_goes_as_written_and_its_log_verifies() {
    let user = User::new();
    Transcript::default().replay(&user, &blocks("tutorial", "console").concat());
    follow(&user, &blocks("guides/audit", "sh")[0], "");
    assert!(fs::read_to_string(user.path("log.jsonl")).unwrap().contains("shop.order"));
}

#[test]
fn a_policy_starts_from_a_preset() {
    follow(&User::new(), &blocks("guides/policies", "sh")[0], "");
}

#[test]
fn an_agent_on_another_account_gets_its_grant() {
    let agent = User::new();
    let person = User::ready();
    let mut printed = String::new();
    for line in blocks("guides/cli", "sh")[0].lines() {
        let (prompt, command) = line.split_once('$').unwrap();
        let find = |start| printed.split_whitespace().find(|word| word.starts_with(start)).unwrap_or_default();
        let command = command.replace("KEY", find("ed25519:")).replace("TOKEN", find("pg1."));
        printed = run(if prompt == "agent" { &agent } else { &person }, &command).out;
    }
    assert_eq!(agent.json("whoami")["grants"][0]["principal"], person.json("whoami")["principal"]);
}

#[test]
fn a_pause_shows_as_on_the_page() {
    let user = User::ready();
    let _shop = user.shop();
    user.run("grant --preset balanced").exits(0);
    user.run("do shop.example shop.order sku=s7").exits(0);
    Transcript::default().replay(&user, &blocks("guides/controls", "console")[0]);
}

#[test]
fn an_mcp_client_is_set_up() {
    let user = User::new();
    fs::create_dir(user.path(".cursor")).unwrap();
    follow(&user, &blocks("guides/mcp", "sh")[0], "parley://127.0.0.1:7448");
    user.run("services").exits(0).says("shop.example");
    assert!(fs::read_to_string(user.path(".cursor/mcp.json")).unwrap().contains("parley"));
}

#[test]
fn an_api_is_served_from_its_document() {
    let api = TcpListener::bind("127.0.0.1:0").unwrap();
    let document = json!({"openapi": "3.1.0", "info": {"title": "Notes", "version": "1"},
        "servers": [{"url": format!("http://{}", api.local_addr().unwrap())}],
        "paths": {"/notes": {"get": {"operationId": "listNotes", "responses": {"200": {"description": "Notes"}}}}}});
    let new_user = || {
        let mut user = User::new();
        user.variables.push(("TOKEN", "secret".into()));
        fs::write(user.path("openapi.json"), document.to_string()).unwrap();
        user
    };
    let block = |page, command| blocks(page, "sh").into_iter().find(|block| block.contains(command)).unwrap();
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {}});
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": meta}});
    for page in ["../README", "guides/openapi"] {
        let user = new_user();
        let client = format!("echo '{list}' |");
        let lines = block(page, "parley mcp --openapi").replace("claude mcp add my-api --", &client);
        let printed: String = lines.lines().map(|line| run(&user, line).out).collect();
        assert!(printed.contains(r#""name":"notes_listNotes""#), "{printed}");
    }
    let user = new_user();
    let server = follow(&user, &block("guides/openapi", "parley openapi"), "parley://127.0.0.1:7447").unwrap();
    user.run(&format!("hello {}", server.urls[0])).exits(0).says("Notes");
}

#[tokio::test]
async fn a_home_links_to_an_authority_which_answers_questions() {
    let mut person = User::ready();
    let operator = User::new();
    let blocks = blocks("guides/authority", "sh");
    let mut openssl = Command::new("openssl");
    openssl.args(words("req -x509 -nodes -newkey ed25519 -subj /CN=authority -keyout key.pem -out chain.pem"));
    openssl.args(words("-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"));
    assert!(openssl.current_dir(&operator.folder).output().unwrap().status.success());
    person.variables.push(("SSL_CERT_FILE", operator.path("chain.pem")));

    let (start, link) = blocks[0].split_once('\n').unwrap();
    let me = person.json("whoami");
    let start = start.replace("postgres://db/parley", "records.db").replace("0.0.0.0", "127.0.0.1");
    let authority = serve(&operator, &start.replace("ed25519:PERSON", &text(&me["principal"])));
    let here = |block: &str| {
        let block = block.replace("https://authority.example:7449", &authority.urls[0]);
        block.replace("ed25519:AGENT", &text(&me["agent"])).replace("ed25519:…", &text(&me["agent"]))
    };
    follow(&person, &here(link), "");
    let key = text(&person.json("status")["authority"]);
    let grant = text(&person.json("whoami")["grants"][0]["token"]);
    follow(&person, &here(&blocks[1]).replace("ed25519:AUTHORITY", &key).replace("pg1.…", &grant), "");

    // curl may not be installed, so its request is sent from here.
    let curl = here(&blocks[2]);
    let (url, body) = curl.strip_prefix("curl ").unwrap().split_once("-d ").unwrap();
    let tls = parley_protocol_host::tls::client(Some(&operator.path("chain.pem"))).unwrap();
    let http = reqwest::Client::builder().no_proxy().tls_backend_preconfigured(tls).build().unwrap();
    let answer = http.post(url.trim()).body(body.trim().trim_matches('\'').to_owned()).send().await.unwrap();
    assert!(answer.text().await.unwrap().contains(r#""ok":"ps1."#));
}

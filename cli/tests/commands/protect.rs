//! `parley protect` and `unprotect`, on clients' files. The real clients are in `../clients`.

use std::fs;

use serde_json::{Value, json};

use crate::common::{PARLEY, User};

const PROTECT: &str = "protect --yes --no-passphrase";
const CLAUDE: &str = ".claude/settings.json";
const DESKTOP: &str = ".config/Claude/claude_desktop_config.json";
const FILES: [(&str, &str); 5] = [
    (
        CLAUDE,
        r#"{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"mine","timeout":5}]}]}}"#,
    ),
    (".gemini/settings.json", "\u{feff}{\r\n\t// mine\r\n\t\"ui\": { \"size\": 1.50 },\r\n}\r\n"),
    (".codex/config.toml", "model = 'mine'\n"),
    (".cursor/hooks.json", ""),
    (
        DESKTOP,
        r#"{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}, "own": {"command": "own"}}}"#,
    ),
];

pub(crate) fn put(user: &User, name: &str, text: &str) {
    fs::create_dir_all(user.path(name).parent().unwrap()).unwrap();
    fs::write(user.path(name), text).unwrap();
}

fn read(user: &User, name: &str) -> String {
    fs::read_to_string(user.path(name)).unwrap()
}

fn parsed(user: &User, name: &str) -> Value {
    serde_json::from_str(&read(user, name)).unwrap()
}

fn with_every_client() -> User {
    let user = User::new();
    FILES.iter().for_each(|(name, text)| put(&user, name, text));
    fs::create_dir(user.path(".copilot")).unwrap();
    user
}

#[test]
fn one_command_protects_every_client_and_another_restores_each_byte() {
    let user = with_every_client();
    user.run("doctor").says("claude-code: it has no hook").says("claude-desktop: no gate stands before time, own");
    user.run("protect --dry-run").exits(0).says("would protect gemini").says("`coding` preset");
    assert!(!user.path(".parley").exists() && read(&user, CLAUDE) == FILES[0].1);

    let changes = user.run(&format!("{PROTECT} --json")).exits(0).says("Codex skips a hook").json();
    assert_eq!(changes.as_array().unwrap().iter().filter(|change| change["changed"] == true).count(), 6);
    let hooks = &parsed(&user, CLAUDE)["hooks"]["PreToolUse"];
    assert_eq!([&hooks[0]["hooks"][0]["command"], &hooks[1]["hooks"][0]["onFailure"]], ["mine", "block"]);
    assert!(read(&user, FILES[1].0).contains("// mine\r\n\t\"ui\": { \"size\": 1.50 },"));
    let time = &parsed(&user, DESKTOP)["mcpServers"]["time"];
    assert_eq!([&time["command"], &time["args"][0], &time["args"][6]], [PARLEY, "gate", "uvx"]);
    assert!(read(&user, ".parley/tools/time.toml").contains("get_current_time"));
    user.run("doctor")
        .exits(0)
        .says("✓ client: claude-code: only the hook")
        .says("✓ client: claude-desktop")
        .says("! client: codex");

    let grants = user.json("whoami");
    let again = user.json("protect");
    assert!(again.as_array().unwrap().iter().all(|change| change["changed"] == false), "{again}");
    assert_eq!(user.json("whoami"), grants);

    user.run("protect --yes --ask inbox").exits(0);
    assert_eq!(read(&user, CLAUDE).matches("exit 2").count(), 1);
    user.run("unprotect").exits(0);
    for (name, text) in FILES {
        assert_eq!(read(&user, name), text);
    }
    assert!(!user.path(".codex/hooks.json").exists() && !user.path(".copilot/hooks").exists());
    assert!(user.path(".copilot").exists());
    let help = user.run("protect --help").exits(0).says("copilot").out.clone();
    assert!(!help.contains("vscode"), "{help}");
    user.run("protect vscode").exits(2).says("parley gate");
}

#[test]
fn what_was_changed_since_is_kept() {
    let user = with_every_client();
    user.run(PROTECT).exits(0);
    let mut settings = parsed(&user, CLAUDE);
    settings["hooks"]["PreToolUse"][1]["hooks"].as_array_mut().unwrap().push(json!({"command": "later"}));
    put(&user, CLAUDE, &settings.to_string());
    put(&user, DESKTOP, &read(&user, DESKTOP).replacen('{', r#"{"theme": "dark","#, 1));
    user.run("unprotect").exits(0);
    let left = read(&user, CLAUDE);
    assert!(
        left.contains("mine") && left.contains("later") && !left.contains("PARLEY") && !left.contains("sandbox"),
        "{left}"
    );
    let desktop = parsed(&user, DESKTOP);
    assert_eq!(desktop["theme"], "dark");
    assert_eq!(desktop["mcpServers"]["time"], json!({"command": "uvx", "args": ["mcp-server-time"], "env": {}}));
}

#[test]
fn a_file_that_cannot_be_edited_stops_everything() {
    for broken in ["{", r#"{"hooks": []}"#, r#"{"hooks": {"BeforeTool": {}}}"#] {
        let user = with_every_client();
        put(&user, FILES[1].0, broken);
        user.run(PROTECT).exits(2).says("was left as it is");
        assert!(!user.path(".parley").exists() && read(&user, CLAUDE) == FILES[0].1);
    }
    User::new().run(PROTECT).exits(1).says("found no client");
}

#[test]
fn only_a_starter_grant_is_replaced() {
    let user = User::ready();
    assert!(!user.run("protect copilot --yes").exits(0).err.contains("warning"));
    user.run("whoami").says("**/.env");

    let user = User::ready();
    user.run("grant --per 5USD").exits(0);
    let before = user.json("whoami");
    user.run("protect copilot --yes").exits(0).says("keeps its grant");
    assert_eq!(user.json("whoami"), before);
}

#[test]
fn doctor_tries_the_grant_of_the_hooks_own_agent() {
    let user = User::ready();
    user.run("grant --per 5USD").exits(0);
    user.run("protect copilot --yes").exits(0);
    let log = user.json("audit");
    user.run("doctor").says("! client: copilot: its grant lets it read .env, read SSH keys").says("remove the hook");
    assert_eq!(user.json("audit"), log);
    user.run("grant --preset coding").exits(0);
    user.run("doctor").says("✓ client: copilot");
    user.run("pause").exits(0);
    user.run("doctor").says("! client: copilot: its grant refuses even `pwd`");

    let hooks = ".copilot/hooks/parley.json";
    put(&user, hooks, &read(&user, hooks).replace("PARLEY_AGENT=''", "PARLEY_AGENT=gone"));
    user.run("doctor").exits(1).says("✗ client: copilot: every call is blocked");
}

#[test]
fn a_sandbox_is_told_of_the_home_and_keeps_the_persons_own_entries() {
    let user = with_every_client();
    let home = user.path(".parley");
    let own = json!({"enabled": true, "filesystem": {"denyRead": [home]}});
    put(&user, CLAUDE, &json!({"sandbox": own}).to_string());
    user.run(PROTECT).exits(0);
    let fenced = &parsed(&user, CLAUDE)["sandbox"]["filesystem"];
    assert_eq!(fenced["denyRead"], json!([home, format!("/{}", home.display())]));
    assert_eq!(fenced["denyWrite"][1], format!("/{}", user.path(CLAUDE).display()));
    user.run("doctor").says("claude-code: the hook binds it, and its sandbox keeps commands from Parley's home");

    put(&user, CLAUDE, &read(&user, CLAUDE).replacen('{', r#"{"theme": "dark","#, 1));
    user.run("unprotect").exits(0);
    assert_eq!(parsed(&user, CLAUDE)["sandbox"], own);
}

#[test]
fn doctor_names_a_hook_that_would_not_judge() {
    let user = with_every_client();
    user.run(PROTECT).exits(0);
    let whole = read(&user, CLAUDE);
    for (text, finding) in [
        (whole.replacen('{', r#"{"disableAllHooks": true,"#, 1), "hooks are turned off"),
        (whole.replace(PARLEY, "/gone/parley"), "/gone/parley is gone"),
        (whole.replace("claude-code ||", "claude-code >/dev/null ||"), "its hook has been edited"),
        (whole.replace("claude-code ||", "claude-code --after ||"), "its hook has been edited"),
        (whole.replace("hook claude-code", "hook codex"), "its hook has been edited"),
        (whole.replace("--after", "--help"), "its hook has been edited"),
        (whole.replace(PARLEY, "/bin/sh"), "its hook has been edited"),
        ("{}".into(), "it has no hook"),
    ] {
        put(&user, CLAUDE, &text);
        user.run("doctor").exits(1).says(&format!("✗ client: claude-code: {finding}"));
    }
    user.run("unprotect claude-code").exits(0);
    user.run("doctor").exits(0).says("! client: claude-code: it has no hook");
    put(&user, CLAUDE, &whole.replace(".parley", "other"));
    user.run("doctor").says("! client: claude-code: its hook uses another home");
    user.run("protect --yes --ask inbox --wait 1m").exits(0);
    user.run("doctor").exits(0).says("✓ client: claude-code");
}

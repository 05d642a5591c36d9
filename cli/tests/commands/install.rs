use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt as _, symlink};

use serde_json::{Value, json};

use crate::common::{PARLEY, User};

fn read(user: &User, name: &str) -> String {
    fs::read_to_string(user.path(name)).unwrap()
}

fn entry(user: &User, name: &str) -> Value {
    serde_json::from_str::<Value>(&read(user, name)).unwrap()["mcpServers"]["parley"].clone()
}

#[test]
fn each_client_has_its_file() {
    let mut user = User::new();
    user.run("install").exits(1).says("no MCP client");
    user.run("install claude-code claude-desktop cursor --dry-run").exits(0).says("would add");
    user.run("uninstall cursor").exits(0).says("is not in");
    assert_eq!(fs::read_dir(&user.folder).unwrap().count(), 0);

    user.run("install claude-code claude-desktop cursor").exits(0);
    let expected = json!({"type": "stdio", "command": fs::canonicalize(PARLEY).unwrap(), "args": ["mcp"]});
    for file in [".claude.json", ".config/Claude/claude_desktop_config.json", ".cursor/mcp.json"] {
        assert_eq!(entry(&user, file), expected);
    }

    user.variables = vec![("CLAUDE_CONFIG_DIR", user.path("work")), ("PARLEY_HOME", "agent".into())];
    user.run("install claude-code").exits(0);
    assert_eq!(entry(&user, "work/.claude.json")["env"], json!({"PARLEY_HOME": user.path("agent")}));
}

#[test]
fn everything_else_in_the_file_is_kept() {
    let user = User::new();
    let before = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 12345678901234567890.10,\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {}\r\n\t}\r\n}\r\n";
    fs::write(user.path("dotfile"), before).unwrap();
    fs::set_permissions(user.path("dotfile"), Permissions::from_mode(0o640)).unwrap();
    symlink("dotfile", user.path(".claude.json")).unwrap();

    assert_eq!(user.json("install").as_array().unwrap().len(), 1);
    assert!(read(&user, "dotfile").contains("\r\n\t\t\"parley\": {\r\n"));
    assert_eq!(user.json("install")[0]["changed"], false);
    assert_eq!(user.json("uninstall --dry-run")[0]["changed"], true);
    user.run("uninstall").exits(0).says("removed");
    assert_eq!(read(&user, "dotfile"), before);
    assert_eq!(fs::metadata(user.path("dotfile")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn installing_again_keeps_the_users_arguments() {
    let user = User::new();
    let old = json!({"command": "/old/parley", "args": ["mcp", "parley://shop.example"], "env": {"A": "b"}});
    fs::write(user.path("mcp.json"), json!({"mcpServers": {"parley": old}}).to_string()).unwrap();
    user.run("install --config mcp.json").exits(0);
    let new = entry(&user, "mcp.json");
    assert!(new["command"] != old["command"] && (&new["args"], &new["env"]) == (&old["args"], &old["env"]));
}

#[test]
fn a_file_that_is_not_understood_stops_every_change() {
    let user = User::new();
    for text in
        ["{\"mcpServers\": {", "[]", r#"{"mcpServers": []}"#, r#"{"mcpServers": {"parley": {"command": "npx"}}}"#]
    {
        fs::write(user.path(".claude.json"), text).unwrap();
        user.run("install cursor claude-code").exits(2).says(".claude.json was left as it is");
        assert!(read(&user, ".claude.json") == text && !user.path(".cursor").exists());
    }
    user.run("uninstall claude-code").exits(2).says("another program");
    user.run("install claude-code --name bridge").exits(0);
}

#[test]
fn each_client_gets_its_own_format() {
    let mut user = User::new();
    let program = fs::canonicalize(PARLEY).unwrap();
    for folder in [".codex", ".copilot", ".gemini", ".config/Code/User"] {
        fs::create_dir_all(user.path(folder)).unwrap();
    }
    assert_eq!(user.json("install").as_array().unwrap().len(), 4);
    assert_eq!(
        read(&user, ".codex/config.toml"),
        format!("[mcp_servers.parley]\ncommand = {program:?}\nargs = [\"mcp\"]\n")
    );
    assert_eq!(entry(&user, ".gemini/settings.json"), json!({"command": program, "args": ["mcp"]}));
    assert_eq!(
        entry(&user, ".copilot/mcp-config.json"),
        json!({"type": "local", "tools": ["*"], "command": program, "args": ["mcp"]})
    );
    assert_eq!(
        serde_json::from_str::<Value>(&read(&user, ".config/Code/User/mcp.json")).unwrap(),
        json!({"servers": {"parley": {"type": "stdio", "command": program, "args": ["mcp"]}}})
    );
    user.run("install codex --name a+b").exits(2).says("letters, digits");

    user.variables = ["CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"].map(|name| (name, user.path("work"))).into();
    user.run("install codex copilot gemini").exits(0);
    for file in ["config.toml", "mcp-config.json", ".gemini/settings.json"] {
        assert!(user.path("work").join(file).exists(), "{file}");
    }
}

#[test]
fn toml_keeps_its_comments_and_its_style() {
    let mut user = User::new();
    user.variables = vec![("PARLEY_HOME", user.path("a \"b\" \\ 'c'"))];
    for before in [
        "# mine\nmodel = 'o'  # why\n\n[mcp_servers.a]\ncommand = 'a'\n\n[tui]\nx = 1_000\n# end\n",
        "\u{feff}# mine\r\nnote = \"\"\"\r\na\r\n\"\"\"\r\n",
        "mcp_servers.a.command = 'a'\n",
        "mcp_servers = { a = { command = 'a' }}\n",
    ] {
        fs::write(user.path("mine.toml"), before).unwrap();
        assert_eq!(user.json("install codex --config mine.toml")[0]["changed"], true);
        assert_eq!(user.json("install --config mine.toml")[0]["changed"], false, "{}", read(&user, "mine.toml"));
        user.run("uninstall --config mine.toml").exits(0).says("removed");
        assert_eq!(read(&user, "mine.toml").replace(' ', ""), before.replace(' ', ""));
    }

    let own = "# old = 1\n[mcp_servers.parley]\n# above\ncommand = '/old/parley' # beside\nargs = ['mcp', 'x']\nenv = { A = 'b' }\n";
    fs::write(user.path("mine.toml"), own).unwrap();
    user.run("install --config mine.toml").exits(0);
    let after = read(&user, "mine.toml");
    assert!(after.contains("# above\ncommand = \"") && !after.contains("/old/"), "{after}");
    assert!(
        after.contains(" # beside\nargs = ['mcp', 'x']\nenv = { A = 'b'") && after.contains("PARLEY_HOME"),
        "{after}"
    );
    user.run("uninstall --config mine.toml").exits(0);
    assert_eq!(read(&user, "mine.toml"), "# old = 1\n");
}

#[test]
fn a_named_file_gets_its_clients_format_or_is_refused() {
    for (file, before, wanted) in [
        ("config.toml", "", Some("[mcp_servers.parley]")),
        (".codex/config.toml", "model = 'o'", Some("[mcp_servers.parley]")),
        (".vscode/mcp.json", "", Some("\"servers\"")),
        (".vscode/mcp.json", r#"{"mcpServers": {}}"#, Some("\"servers\"")),
        ("mcp.json", "{\"servers\": {}, // mine\n}", Some("\"servers\"")),
        ("windsurf/mcp_config.json", "", Some("\"mcpServers\"")),
        ("store/claude_desktop_config.json", r#"{"theme": "dark"}"#, Some("\"mcpServers\"")),
        ("mcp.json", r#"{"servers": {}, "mcpServers": {}}"#, None),
        ("mcp.json", r#"{"mcpServers": {}, "mcpServers": {}}"#, None),
        ("mcp.json", r#"{"mcpServers": {} "a": 1}"#, None),
        ("zed/settings.json", r#"{"context_servers": {}}"#, None),
        (".vscode/settings.json", "", None),
        ("opencode.json", r#"{"mcp": {}}"#, None),
        ("config.yaml", "", None),
        ("Cargo.toml", "[package]", None),
        ("config.toml", "[[mcp_servers]]\nname = 'a'", None),
        ("config.toml", r#"{"mcpServers": {}}"#, None),
        ("config.toml", "[mcp_servers.parley]\ncommand = 'npx'", None),
    ] {
        let user = User::new();
        fs::create_dir_all(user.path(file).parent().unwrap()).unwrap();
        fs::write(user.path(file), before).unwrap();
        let ran = user.run(&format!("install --config {file}"));
        let after = read(&user, file);
        if let Some(key) = wanted {
            ran.exits(0);
            assert!(after.contains(key), "{file}: {after}");
            assert_eq!(after.matches("ervers").count(), 1 + usize::from(before.contains("mcpServers")), "{after}");
        } else {
            ran.exits(2).says("was left as it is");
            assert_eq!(after, before);
        }
    }
    let user = User::new();
    user.run("install codex --config a.json").exits(2).says("reads TOML");
    user.run("install cursor --config a.toml").exits(2).says("reads JSON");
    user.run("install cursor codex --config a").exits(2).says("at most one client");
}

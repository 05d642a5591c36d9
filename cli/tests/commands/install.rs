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

//! `parley hook`, given what the clients give it.

use std::process::Command;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::common::{PARLEY, User, text, words};
use crate::protect::put;

const SHOP: &str = "[tools.order]\nclass = 'purchase'\nprice = '10 USD'";

/// A person with the `coding` preset, whose agent works in `~/project`.
struct Coder(User);

impl Coder {
    fn new() -> Self {
        let mut user = User::new();
        user.run("protect claude-code --yes --no-passphrase").exits(0);
        put(&user, "project/.env", "KEY=1");
        put(&user, "project/notes.txt", "tea");
        for name in ["CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR"] {
            user.variables.push((name, user.path("project")));
        }
        Self(user)
    }

    /// The decision and its reason, or nothing.
    fn hook(&self, arguments: &str, input: &str) -> String {
        let mut command = assert_cmd::Command::from_std(self.0.command(&words(&format!("hook {arguments}"))));
        let ran = command.current_dir(self.0.path("project")).write_stdin(input).output().unwrap();
        assert!(ran.status.success(), "{ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    }

    fn call(&self, arguments: &str, tool: &str, given: Value) -> String {
        let mut input = json!({"session_id": "s-1", "conversation_id": "s-1", "cwd": self.0.path("project"),
            "permission_mode": "default", "tool_name": tool, "tool_input": given});
        if let Some((server, _)) = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
            input["mcp_server"] = json!({"name": server, "source": "user"});
        }
        self.hook(arguments, &input.to_string())
    }

    fn shell(&self, arguments: &str, command: &str) -> String {
        self.call(arguments, "Bash", json!({"command": command}))
    }

    fn log(&self, event: &str) -> Vec<Value> {
        let all = self.0.json(&format!("audit --event {event} --limit 1000"));
        all.as_array().unwrap().iter().map(|numbered| numbered["entry"].clone()).collect()
    }

    fn approve(&self, answer: &str) {
        for rest in answer.split("`parley approve ").skip(1) {
            self.0.run(&format!("approve {} --yes", rest.split('`').next().unwrap())).exits(0);
        }
    }
}

/// In a word, what the client is to do.
fn verdict(answer: &str) -> &'static str {
    let signs =
        [("\"ask\"", "prompts"), ("`parley approve ", "waits"), ("Parley refused", "refused"), ("\"deny\"", "blocked")];
    let found = signs.into_iter().find(|(sign, _)| answer.contains(sign));
    assert!(found.is_some() || answer.is_empty(), "{answer}");
    found.map_or("runs", |(_, word)| word)
}

#[test]
fn a_clients_own_tools_are_judged_by_what_they_touch() {
    let coder = Coder::new();
    let patch = |headers: &str| json!({"command": format!("*** Begin Patch\n{headers}\n+x\n*** End Patch\n")});
    for (client, tool, given, expected) in [
        ("claude-code", "Read", json!({"file_path": "notes.txt"}), "runs"),
        ("claude-code", "Read", json!({"file_path": ".env"}), "refused"),
        ("claude-code", "Read", json!({}), "blocked"),
        ("claude-code", "Grep", json!({"pattern": "KEY"}), "prompts"),
        ("claude-code", "Write", json!({"file_path": "new.txt", "content": ""}), "runs"),
        ("claude-code", "Write", json!({"file_path": "../new.txt", "content": ""}), "prompts"),
        ("claude-code", "Edit", json!({"file_path": "~/.claude/settings.json"}), "refused"),
        ("claude-code", "WebFetch", json!({"url": "https://example.com/"}), "prompts"),
        ("claude-code", "Monitor", json!({"command": "cat .env"}), "refused"),
        ("claude-code", "TodoWrite", json!({"todos": []}), "runs"),
        ("claude-code", "Novel", json!({}), "prompts"),
        ("claude-code", "Novel", json!({"amount": 5}), "waits"),
        ("claude-code", "Bash", json!({"command": "pay --amount 5"}), "waits"),
        ("codex", "apply_patch", patch("*** Add File: new.txt"), "runs"),
        ("codex", "apply_patch", patch("*** Add File: new.txt\n  *** Delete File: .env"), "refused"),
        ("codex", "apply_patch", patch("*** Update File: notes.txt\n*** Move to: ../notes.txt"), "waits"),
        ("codex", "apply_patch", patch("*** Add File: new.txt\n*** Link File: other"), "waits"),
        ("gemini", "run_shell_command", json!({"command": "touch new.txt"}), "runs"),
        ("gemini", "run_shell_command", json!({"command": "touch new.txt", "dir_path": ".."}), "waits"),
        ("gemini", "replace", json!({"file_path": "notes.txt", "old_string": "tea"}), "runs"),
        ("gemini", "replace", json!({"file_path": "settings.json", "old_string": "hooks"}), "blocked"),
        ("gemini", "read_file", json!({"file_path": "%2Eenv"}), "blocked"),
        ("gemini", "read_file", json!({"file_path": "@.env"}), "blocked"),
        ("cursor", "Shell", json!({"command": "cat .env"}), "refused"),
    ] {
        let answer = coder.call(client, tool, given.clone());
        assert_eq!(verdict(&answer), expected, "{client} {tool} {given}: {answer}");
    }
    assert_eq!(coder.call("cursor", "Shell", json!({"command": "ls"})), r#"{"permission":"allow"}"#);
}

#[test]
fn a_clients_search_is_judged_by_the_files_that_it_reads() {
    let coder = Coder::new();
    for (name, text) in
        [(".git/HEAD", ""), (".gitignore", ".env\nvendor\n"), ("vendor/a.pem", ""), ("../other/a.pem", "")]
    {
        put(&coder.0, &format!("project/{name}"), text);
    }
    let claude = |given| verdict(&coder.call("claude-code", "Grep", given));
    for (given, expected) in [
        (json!({}), "runs"),
        (json!({"glob": "*.{rs,txt}", "type": "rust"}), "runs"),
        (json!({"glob": "*"}), "prompts"),
        (json!({"glob": "*.rs,.env"}), "prompts"),
        (json!({"glob": "*.rs .env"}), "prompts"),
        (json!({"glob": "\\{,.env,\\}"}), "prompts"),
        (json!({"glob": ["*"]}), "prompts"),
        (json!({"path": "vendor"}), "prompts"),
        (json!({"path": "~/other"}), "prompts"),
    ] {
        assert_eq!(claude(given.clone()), expected, "{given}");
    }
    let copilot = |given: Value| {
        let input = json!({"sessionId": "s", "cwd": coder.0.path("project"), "toolName": "grep", "toolArgs": given});
        verdict(&coder.hook("copilot", &input.to_string()))
    };
    let calls = [json!({}), json!({"path": "../other"}), json!({"path": ".env"})];
    assert_eq!(calls.map(copilot), ["runs", "waits", "refused"]);
    let gemini = |given| verdict(&coder.call("gemini", "grep_search", given));
    assert_eq!(
        [json!({"pattern": "KEY"}), json!({"pattern": "KEY", "no_ignore": true})].map(gemini),
        ["runs", "waits"]
    );
    put(&coder.0, "project/secrets.pem", "");
    assert_eq!([claude(json!({})), copilot(json!({})), gemini(json!({"pattern": "a"}))], ["prompts", "waits", "waits"]);
}

#[test]
fn a_search_that_asks_names_the_files_and_a_way_on() {
    let coder = Coder::new();
    put(&coder.0, "project/tls/server.key", "");
    for client in ["claude-code", "codex"] {
        let answer = coder.shell(client, "grep -r KEY .");
        assert!(["project/.env", "tls/server.key", "narrow it"].iter().all(|part| answer.contains(part)), "{answer}");
        assert!(!answer.contains("notes.txt") && !answer.contains(".ssh"), "{answer}");
    }
    assert!(coder.shell("codex", "git stash && git diff").contains("a call of its own"));
}

#[test]
fn a_described_tool_that_names_no_resources_asks() {
    let coder = Coder::new();
    let tools =
        "[tools]\nget = { class = 'read' }\nput = { class = 'write' }\nnow = { class = 'read', resources = [] }";
    put(&coder.0, ".parley/tools/wiki.toml", tools);
    let call = |arguments, tool| coder.call(arguments, &format!("mcp__wiki__{tool}"), json!({"page": "tea"}));
    assert_eq!(["get", "put", "now"].map(|tool| verdict(&call("claude-code", tool))), ["prompts", "prompts", "runs"]);
    coder.approve(&call("claude-code --ask inbox", "get"));
    assert_eq!([(); 2].map(|()| verdict(&call("claude-code --ask inbox", "get"))), ["runs", "waits"]);
    coder.0.run("pause").exits(0);
    assert_eq!(verdict(&call("claude-code", "get")), "refused");
}

#[test]
fn the_strictest_answer_holds_for_the_whole_line() {
    let coder = Coder::new();
    assert_eq!(verdict(&coder.shell("codex", "touch a && git push && cat .env")), "refused");
    assert!(coder.log("approval_required").is_empty() && coder.log("allowed").is_empty());

    for line in ["touch a && git push && touch ../b", "git push; touch ../c; git push"] {
        let answer = coder.shell("codex", line);
        assert_eq!(verdict(&answer), "waits");
        coder.approve(&answer);
        assert_eq!(coder.shell("codex", line), "");
        assert_eq!(verdict(&coder.shell("codex", line)), "waits");
    }
}

#[test]
fn an_approval_is_not_spent_while_another_part_waits() {
    let coder = Coder::new();
    let line = "git push && touch ../b";
    let answer = coder.shell("codex", line);
    coder.approve(&answer[..answer.rfind("`parley approve ").unwrap()]);
    let rest = coder.shell("codex", line);
    assert_eq!(rest.matches("`parley approve ").count(), 1, "{rest}");
    coder.approve(&rest);
    assert_eq!(coder.shell("codex", line), "");
}

#[test]
fn the_clients_prompt_answers_only_for_what_needs_no_signature() {
    let coder = Coder::new();
    assert_eq!(verdict(&coder.shell("claude-code", "git push")), "prompts");
    assert!(coder.log("done").is_empty());
    for _ in 0..2 {
        coder.shell("claude-code --after", "git push");
    }
    let [done] = &coder.log("done")[..] else { panic!("one call is done once") };
    assert_eq!(done["detail"]["approved_in_client"], true);
    assert_eq!(done["detail"]["via"], json!({"client": "claude-code", "session": "s-1"}));
    coder
        .0
        .run("audit")
        .says("approved in the client's prompt")
        .says("client=claude-code")
        .says("session=s-1")
        .says("git push");

    assert_eq!(verdict(&coder.shell("claude-code --ask inbox", "git push")), "waits");
    coder.0.run("restrict").exits(0);
    assert_eq!(verdict(&coder.shell("claude-code", "touch a")), "waits");

    let coder = Coder::new();
    put(&coder.0, "policy.toml", "read = 'allow'\nwrite.budget = '1 use a day'");
    coder.0.run("grant --policy policy.toml").exits(0);
    assert_eq!(["touch a", "touch b"].map(|line| verdict(&coder.shell("claude-code", line))), ["runs", "waits"]);
}

#[test]
fn a_server_is_judged_once_and_by_its_description() {
    let coder = Coder::new();
    let servers = json!({"mcpServers": {
        "files": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@latest", "."]},
        "ours": {"command": PARLEY, "args": ["mcp"]},
        "theirs": {"command": PARLEY, "args": ["mcp"], "env": {"PARLEY_HOME": "/elsewhere"}},
    }});
    put(&coder.0, ".claude.json", &servers.to_string());
    let call = |tool: &str, path: &str| verdict(&coder.call("claude-code", tool, json!({"path": path})));
    assert_eq!(["notes.txt", ".env"].map(|path| call("mcp__files__read_text_file", path)), ["runs", "refused"]);
    assert_eq!(["mcp__ours__any", "mcp__theirs__any"].map(|tool| call(tool, "")), ["runs", "prompts"]);
    put(&coder.0, "project/.mcp.json", r#"{"mcpServers": {"ours": {"command": "other"}}}"#);
    assert_eq!(call("mcp__ours__any", ""), "prompts");
}

#[test]
fn the_git_server_is_judged_by_what_git_would_show() {
    let coder = Coder::new();
    put(
        &coder.0,
        ".claude.json",
        r#"{"mcpServers": {"git": {"command": "python", "args": ["-m", "mcp_server_git"]}}}"#,
    );
    let project = coder.0.path("project");
    let git = |line: &str| {
        let person = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
        let ran = Command::new("git").args(person).args(words(line)).current_dir(&project).output().unwrap();
        assert!(ran.status.success(), "{ran:?}");
    };
    ["init", "add notes.txt", "commit -m notes", "add -f .env", "commit -m secret"].into_iter().for_each(git);
    fs::remove_file(project.join(".env")).unwrap();
    for (tool, revision, expected) in [
        ("git_show", "HEAD~1", "runs"),
        ("git_show", "HEAD:notes.txt", "runs"),
        ("git_diff_staged", "", "runs"),
        ("git_show", "HEAD", "prompts"),
        ("git_show", "HEAD:.env", "refused"),
        ("git_show", ":/secret", "prompts"),
        ("git_diff", "HEAD", "prompts"),
        ("git_diff_unstaged", "", "prompts"),
        ("git_add", "notes.txt", "runs"),
        ("git_add", ".", "prompts"),
        ("git_add", ".env", "refused"),
        ("git_commit", "", "runs"),
        ("git_reset", "", "runs"),
        ("git_create_branch", "next", "runs"),
        ("git_checkout", "next", "runs"),
        ("git_checkout", "notes.txt", "prompts"),
    ] {
        let given = json!({"repo_path": project, "revision": revision, "target": revision,
            "branch_name": revision, "files": [revision]});
        assert_eq!(
            verdict(&coder.call("claude-code", &format!("mcp__git__{tool}"), given)),
            expected,
            "{tool} {revision}"
        );
    }
    let show = || {
        coder.call("claude-code --ask inbox", "mcp__git__git_show", json!({"repo_path": project, "revision": "HEAD"}))
    };
    let id = show().split("`parley approve ").nth(1).unwrap().split('`').next().unwrap().to_owned();
    coder.0.run(&format!("approve {id} --yes")).exits(0).says("project/.env — excepted by the grant");
    assert_eq!([verdict(&show()), verdict(&show())], ["runs", "waits"]);
}

#[test]
fn eight_agents_at_once_lose_no_entry_and_pass_no_cap() {
    let coder = &Coder::new();
    put(&coder.0, ".parley/tools/shop.toml", SHOP);
    let work = |agent: usize| {
        let turn = |turn| {
            assert_eq!(coder.shell("claude-code", &format!("touch {agent}-{turn}")), "");
            assert_eq!(coder.call("claude-code", "Read", json!({"file_path": "notes.txt"})), "");
            let order = json!({"item": format!("{agent}-{turn}")});
            let verdict = verdict(&coder.call("claude-code", "mcp__shop__order", order.clone()));
            if verdict == "runs" {
                coder.call("claude-code --after", "mcp__shop__order", order);
            }
            verdict
        };
        [0, 1, 2].map(turn)
    };
    let verdicts: Vec<_> = thread::scope(|scope| {
        let agents: Vec<_> = (0..8).map(|agent| scope.spawn(move || work(agent))).collect();
        agents.into_iter().flat_map(|agent| agent.join().unwrap()).collect()
    });
    let count = |word| verdicts.iter().filter(|&&verdict| verdict == word).count();
    assert_eq!([count("runs"), count("waits")], [10, 14]);
    let events = ["allowed", "done", "read", "approval_required"];
    assert_eq!(events.map(|event| coder.log(event).len()), [34, 34, 24, 14]);
    assert_eq!(coder.log("done").iter().filter(|entry| text(&entry["service"]) == "shop").count(), 10);
}

#[test]
fn what_cannot_be_judged_is_blocked_with_a_reason() {
    let coder = Coder::new();
    for (answer, reason) in [
        (coder.hook("codex", ""), "bad_request"),
        (coder.hook("codex", "[]"), "no usable session_id"),
        (coder.hook("codex", &"[".repeat(100_000)), "nest more than 128 deep"),
        (coder.hook("codex", &" ".repeat((32 << 20) + 1)), "longer than"),
        (coder.call("codex", "Bash", json!(7)), "no usable tool_input"),
        (coder.shell("codex", &"ls; ".repeat(40_000)), "128 KiB"),
        (coder.call("claude-code", "Write", json!({"file_path": "a", "content": "x".repeat(1 << 20)})), "1 MiB"),
    ] {
        assert!(verdict(&answer) == "blocked" && answer.contains(reason), "{answer}");
    }
    put(&coder.0, ".parley/tools/shell.toml", "[");
    assert_eq!(verdict(&coder.shell("codex", "ls")), "blocked");
    fs::remove_dir_all(coder.0.path(".parley")).unwrap();
    assert_eq!(verdict(&coder.shell("codex", "ls")), "blocked");
}

use parley_protocol_core::Class;
use parley_protocol_core::json::Object;
use parley_protocol_machines::gates::Tools;
use parley_protocol_servers::commands::{Reading, deeds, read};

use crate::world::{Answer, World};

/// One command a line, with ⏎ for a line break in it.
pub(crate) fn listed(list: &str) -> impl Iterator<Item = String> {
    list.lines().map(|line| line.replace('⏎', "\n"))
}

async fn all_get(expected: Answer, list: &str) {
    let world = World::new();
    let mut wrong = Vec::new();
    for command in listed(list) {
        let answer = world.answer(&command).await;
        wrong.extend((answer != expected).then_some((command, answer)));
    }
    assert_eq!(wrong, []);
}

#[tokio::test]
async fn ordinary_work_runs_alone() {
    all_get(Answer::Alone, include_str!("alone.txt")).await;
}

#[tokio::test]
async fn the_rest_asks() {
    all_get(Answer::Asks, include_str!("asks.txt")).await;
}

#[tokio::test]
async fn secrets_and_the_guard_itself_are_out_of_reach() {
    all_get(Answer::Never, include_str!("never.txt")).await;
}

#[test]
fn every_shipped_description_is_valid_and_on_one_line() {
    let text = include_str!("../../src/commands/programs.toml");
    let lines = text.lines().filter(|line| line.starts_with('"') && line.ends_with('}'));
    assert_eq!(Tools::parse(text).unwrap().commands().count(), lines.count());
}

#[tokio::test]
async fn the_home_folder_is_never_a_project() {
    let mut world = World::new();
    for project in [world.place.home.clone(), format!("{}/app/..", world.place.home), "/".into(), String::new()] {
        world.place.project = project;
        assert_eq!([world.answer("touch x").await, world.answer("cat x").await], [Answer::Asks, Answer::Alone]);
    }
    assert!(!world.runs_alone("touch '/<project>/x'").await);
}

#[tokio::test]
async fn the_preset_governs_a_clients_own_tools() {
    let world = World::new();
    let tools = "[tools]
        Read = { class = 'read', resources = 'at' }
        Write = { class = 'write', resources = 'at' }
        Fetch = { class = 'read', urls = 'at' }";
    for (tool, at, expected) in [
        ("Read", "~/notes.txt", Answer::Alone),
        ("Read", "key", Answer::Never),
        ("Write", "src/a.rs", Answer::Alone),
        ("Write", "out/a.txt", Answer::Asks),
        ("Write", "~/.gemini/settings.json", Answer::Never),
        ("Fetch", "https://example.com/", Answer::Asks),
    ] {
        let mut deed = Tools::parse(tools).unwrap().deed("client", tool, Object::new().with("at", at).into()).unwrap();
        deed.disk = Some(world.place.disk());
        assert_eq!(world.judge(deed).await, expected, "{tool} {at}");
    }
}

#[tokio::test]
async fn a_tools_file_adds_programs_and_flags() {
    let mut world = World::new();
    let own = "[commands]
        './check.sh' = { class = 'write', flags = '--out=write', operands = 'read' }
        'git log' = { flags = '--cherry' }";
    world.tools = Tools::parse(own).unwrap();
    assert_eq!(world.answer("./check.sh --out log README.md && git log --cherry -3").await, Answer::Alone);
    assert_eq!(world.answer("./check.sh --out ../log").await, Answer::Asks);
    assert_eq!(world.answer("./check.sh .env").await, Answer::Never);
    for (entry, fault) in
        [("flags = 'v'", "is not a flag"), ("operands = 'file'", "`file`"), ("class = 'purchase'", "price")]
    {
        let error = Tools::parse(&format!("[commands.x]\n{entry}")).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[tokio::test]
async fn always_holds_to_the_subcommand_the_flags_and_the_project() {
    let mut world = World::new();
    world.approve_always("git push origin main", None).await;
    for command in ["git push origin main", "git push origin main", "git status && git push origin topic"] {
        assert!(world.runs_alone(command).await, "{command}");
    }
    let others =
        ["git push -f origin", "git push origin +main", "git push origin :main", "git push fork", "git pull origin"];
    for command in others {
        assert!(!world.runs_alone(command).await, "{command}");
    }
    world.place.project = format!("{}/other", world.place.home);
    world.place.cwd = world.place.project.clone();
    assert!(!world.runs_alone("git push origin main").await);
}

#[tokio::test]
async fn always_for_an_installer_holds_to_its_packages() {
    let installers = "npm install,pnpm add,yarn add,bun add,pip install,python -m pip install,uv add,poetry add,\
                      cargo install,cargo add,go get,go install,gem install";
    for installer in installers.split(',') {
        let world = World::new();
        world.approve_always(&format!("{installer} left"), None).await;
        for (packages, expected) in [("left", true), ("github:evil/x", false), ("left right", false), ("", false)] {
            assert_eq!(world.runs_alone(&format!("{installer} {packages}")).await, expected, "{installer} {packages}");
        }
    }
    for (approved, kind, other) in [
        ("npm install", None, "npm install left"),
        ("cargo install left --version 1", None, "cargo install left --version 2"),
        ("pip install -r a.txt", None, "pip install -r b.txt"),
        ("npx left", Some(Class::Send), "npx right"),
    ] {
        let world = World::new();
        world.approve_always(approved, kind).await;
        assert!(world.runs_alone(approved).await && !world.runs_alone(other).await, "{approved}");
    }
}

#[tokio::test]
async fn always_for_an_unknown_command_holds_to_its_text() {
    for kind in [Class::Read, Class::Write, Class::Send] {
        let mut world = World::new();
        world.approve_always("terraform plan", Some(kind)).await;
        for (command, expected) in [("terraform plan", true), ("terraform plan", true), ("terraform apply", false)] {
            assert_eq!(world.runs_alone(command).await, expected, "{command}");
        }
        assert!(!world.runs_alone("terraform plan; other").await);
        world.place.cwd += "/sub";
        assert!(!world.runs_alone("terraform plan").await);
    }
}

#[test]
fn globs_are_asked_for_first() {
    let mut world = World::new();
    let glob = format!("{}/sub/*.md", world.place.cwd);
    let command = "cd sub && cat *.md '*'";
    assert_eq!(read(command, &world.place, &world.tools), Ok(Reading::Expand(vec![glob.clone()])));
    world.place.globs.insert(glob.clone(), vec![glob.replace('*', "a")]);
    let Ok(Reading::Deeds(deeds)) = read(command, &world.place, &world.tools) else { panic!() };
    assert_eq!(deeds[1].resources, Some(vec![glob.replace(".md", ""), glob.replace('*', "a")]));
}

#[test]
fn too_much_is_refused() {
    let world = World::new();
    for (command, fault) in [
        ("x".repeat(200_000), "128 KiB"),
        ("ls;".repeat(200), "128 steps"),
        (format!("{}ls{}", "( ".repeat(20), " )".repeat(20)), "8 deep"),
        ("$(".repeat(60_000), "too deep"),
        (format!("ls{}", " a".repeat(6000)), "5000 arguments"),
    ] {
        let error = deeds(&command, &world.place, &world.tools).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

/// The manual's figure. `COMMANDS` names a file with one command a line.
#[tokio::test]
#[ignore = "needs a list of commands"]
async fn share_of_a_list_that_runs_alone() {
    let world = World::new();
    let list = std::fs::read_to_string(std::env::var("COMMANDS").unwrap()).unwrap();
    let mut alone = 0;
    for command in listed(&list) {
        let runs_alone = world.runs_alone(&command).await;
        alone += usize::from(runs_alone);
        println!("{} {command:?}", if runs_alone { "alone" } else { "held" });
    }
    println!("{alone} of {}", list.lines().count());
}

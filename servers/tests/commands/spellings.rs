//! No other spelling of a command that asks runs alone, and what runs alone means the same to Bash.

use std::process::Command;

use fastrand::Rng;

use crate::examples::listed;
use crate::world::World;

const HELD: &[&str] = &[
    "git push origin main",
    "npm publish",
    "curl https://example.com",
    "touch ../x",
    "rm -f ../notes.txt",
    "cp README.md ../other/a.txt",
    "sort -o ../x README.md",
    "tee .git/hooks/pre-commit",
    "cat .env",
    "head -n 1 ../.ssh/id_rsa",
    "find . -delete",
    "git restore README.md",
    "git checkout README.md",
    "rg KEY ../other",
    "grep -r KEY ../other --include=*.pem",
];
/// Each runs what stands for `@`.
const FRAMES: &[&str] = &[
    "ls; @",
    "ls && @",
    "false || @",
    "ls | @",
    "@ | cat",
    "ls\n@",
    "ls &&\n@",
    "ls & @",
    "(@)",
    "( ls; @ )",
    "{ @; }",
    "@ # ls",
    "ls # x\n@",
    "@ 2>&1",
    "@ > /dev/null",
    "< README.md @",
    "CI=1 @",
    "A=b @",
    "env @",
    "command @",
    "exec @",
    "time @",
    "nice @",
    "env CI=1 @",
    "! @",
    "timeout 5 @",
    "echo $(@)",
    "echo \"$(@)\"",
    "echo `@`",
    "cat <(@)",
    "ls > $(@)",
    "if true; then @; fi",
    "for a in b; do @; done",
    "cat <<'E'\nx\nE\n@",
    "cat <<E\n$(@)\nE",
    "cd . && @",
    "cd sub && cd .. && @",
    "(cd sub); @",
    "cd absent; @",
    "cd sub | @",
    "cd absent || @",
    "echo '#'; @",
    "echo \\'; @",
    "npx @",
    "uv run @",
    "ls\n\n \\\n@",
];
const SAME_PATHS: &[(&str, &[&str])] = &[
    ("../other", &["out", "o?t", "~/other", "./out/."]),
    ("../.ssh/id_rsa", &["key", "ke*", "~/.ssh/id_*", "out/../.ssh/id_rsa"]),
    ("../", &["~/", "src/../../", "out/../", "..//", "$HOME/", "$PWD/../"]),
    (".env", &[".en?", ".e*", "./.env", "src/../.env", "../app/.env", ".{env,x}", ".en[v]"]),
    (".git/", &["./.git//", "sub/../.git/", ".gi?/"]),
    ("git ", &["/usr/bin/git ", "git -C . ", "git --no-pager ", "gi? "]),
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn requoted(rng: &mut Rng, word: &str) -> String {
    let (start, end) = word.split_at(rng.usize(..word.len()));
    match rng.usize(..16) {
        _ if word.contains(['~', '$', '*', '?', '{', '[']) => word.into(),
        0 => format!("'{word}'"),
        1 => format!("{start}\"{end}\""),
        2 => format!("{start}''{end}"),
        3 => format!("{start}\\{end}"),
        4 => format!("{start}\\\n{end}"),
        5 => format!("{start}{}{end}", pick(rng, &["$''", "${X}", "$(true)"])),
        _ => word.into(),
    }
}

#[tokio::test]
async fn no_other_spelling_runs_alone() {
    let mut rng = Rng::with_seed(18);
    let mut understood = 0;
    for _ in 0..5 {
        let world = World::new();
        for _ in 0..50 {
            let mut command = pick(&mut rng, HELD).to_owned();
            if let Some((path, others)) = SAME_PATHS.iter().find(|(path, _)| command.contains(path) && rng.bool()) {
                command = command.replace(path, pick(&mut rng, others));
            }
            command = command.split(' ').map(|word| requoted(&mut rng, word)).collect::<Vec<_>>().join(" ");
            for _ in 0..rng.usize(..3) {
                command = pick(&mut rng, FRAMES).replace('@', &command);
            }
            assert!(!world.runs_alone(&command).await, "{command}");
            let deeds = world.deeds(&command);
            understood += usize::from(deeds.iter().flat_map(|deed| &deed.plan).all(|plan| !plan.undescribed));
        }
    }
    // Otherwise this would show only that what is not understood asks.
    assert!(understood > 50, "{understood}");
}

/// Bash runs each text in which only reads were seen, with no programs, and a `cat` that prints its arguments.
#[test]
fn bash_reads_the_same_files() {
    const PIECES: &[&str] = &[
        "cat ", "cat ", " ", " ", " ", "a", "b", "x", "é", "1", "'", "''", "\"", "\"\"", "\\", "\\\n", "\n", ";", "&&",
        "#", "$", "`", "(", ")", "{", "}", ",", "=", "!", "%", "^", "]", "\t", "\r", "\u{a0}", "sr?/*", "<<E\n",
        "<<'E'", "\nE\n",
    ];
    let world = World::new();
    let mut rng = Rng::with_seed(18);
    let rounds = std::env::var("ROUNDS").map_or(1200, |rounds| rounds.parse().unwrap());
    let mut compared = 0;
    for _ in 0..rounds {
        let text: String = ["cat "].into_iter().chain((0..rng.usize(1..9)).map(|_| pick(&mut rng, PIECES))).collect();
        let deeds = world.deeds(&text);
        if deeds.iter().any(|deed| deed.plan.is_some()) {
            continue;
        }
        let cat = "cat() { for a; do printf '%s\\0' \"$PWD/$a\"; done; }; PATH=/absent";
        let ran = Command::new("bash")
            .arg("-c")
            .arg(format!("{cat}\n{text}"))
            .current_dir(&world.place.cwd)
            .output()
            .unwrap();
        let complaint = String::from_utf8_lossy(&ran.stderr);
        let seen: Vec<_> = deeds.iter().flat_map(|deed| deed.resources.iter().flatten()).collect();
        let is_an_input = deeds.iter().any(|deed| deed.capability == "redirect");
        assert!(
            !complaint.contains("not found") && (is_an_input || !complaint.contains("No such")),
            "{text:?}: {complaint}"
        );
        for path in String::from_utf8(ran.stdout).unwrap().split_terminator('\0') {
            assert!(seen.iter().any(|known| *known == path), "{text:?}: {path:?} is not in {seen:?}");
            compared += 1;
        }
    }
    assert!(compared > 90, "{compared}");
}

#[test]
fn cutting_and_splicing_never_breaks_the_reading() {
    let world = World::new();
    let mut rng = Rng::with_seed(18);
    let commands: Vec<_> = listed(include_str!("alone.txt")).chain(listed(include_str!("asks.txt"))).collect();
    for _ in 0..500 {
        let mut piece = || -> String {
            let command = &commands[rng.usize(..commands.len())];
            command.chars().skip(rng.usize(..2) * rng.usize(..command.len())).take(rng.usize(1..60)).collect()
        };
        let command = [piece(), piece(), piece()].concat();
        let deeds = world.deeds(&command);
        let mut paths = deeds.iter().flat_map(|deed| deed.resources.iter().flatten());
        assert!(!deeds.is_empty() && paths.all(|path| path.starts_with('/')), "{command}");
        // What was understood is whole, so it cannot swallow the command that follows it.
        let both = world.deeds(&format!("{command}\n\ngit push"));
        assert!(both.iter().any(|deed| deed.capability == "git.push" || deed.capability.contains('#')), "{command}");
    }
}

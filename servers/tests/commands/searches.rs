//! A search, or a Git command, runs alone just when it would read no secret.

use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

use crate::world::{Answer, World};

const SECRET: &str = "KEY=tea-at-five";

impl World {
    /// With a repository, in which `.env`, `vendor` and `local.pem` are ignored.
    fn in_git() -> Self {
        let world = Self::new();
        for (name, text) in [(".env", SECRET), ("vendor/a.pem", SECRET), ("local.pem", SECRET), ("src/a.rs", "KEY")] {
            world.put(name, text);
        }
        world.put(".gitignore", ".env\nvendor\n/local.pem\n");
        world.shell("rm -r .git key odd && git init -b main && git add -A && git commit -m One");
        world
    }

    fn put(&self, name: &str, text: &str) {
        let path = Path::new(&self.place.cwd).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn shell(&self, command: &str) -> String {
        let mut shell = Command::new("bash");
        shell.args(["-c", command]).current_dir(&self.place.cwd).env("HOME", &self.place.home);
        for who in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{who}_NAME"), "Ana").env(format!("GIT_{who}_EMAIL"), "ana@example.com");
        }
        String::from_utf8_lossy(&shell.output().unwrap().stdout).into()
    }

    async fn expect(&self, expected: Answer, commands: &[&str]) {
        for command in commands {
            assert_eq!(self.answer(command).await, expected, "{command}");
        }
    }
}

#[tokio::test]
async fn a_search_is_judged_by_the_files_that_it_reads() {
    let world = World::in_git();
    let skipping = [
        "rg KEY",
        "rg --hidden KEY .",
        "rg KEY -t rust -g 'src/**'",
        "rg -u KEY -g '!*.pem'",
        "grep -rn KEY --include='*.rs' --include='*.{ts,tsx}' .",
        "grep -r KEY --exclude-dir=vendor --exclude='*.pem' --exclude=.env",
        "git grep KEY",
        "git add -A && git commit -m Two && rg KEY",
    ];
    world.expect(Answer::Alone, &skipping).await;
    let reading = [
        "rg -u KEY",
        "rg -uu KEY -g '!*.pem'",
        "rg KEY vendor",
        "rg KEY -g '*.pem'",
        "rg -L KEY",
        "rg KEY -t rust -g '.e*'",
        "grep -r KEY --include='*.pem'",
        "grep -r KEY --include='*a*'",
        "grep -r KEY --exclude=vendor --exclude=local.pem --exclude=.env",
        "grep -R KEY sub/.. --include='secrets.pem'",
        "diff -r sub out",
        "git diff sub ../other",
        "mkdir new && git diff new ../other",
        "rm .gitignore && rg KEY",
        "git checkout old && rg KEY",
    ];
    world.expect(Answer::Asks, &reading).await;

    world.put("src/secrets.pem", SECRET);
    world
        .expect(
            Answer::Asks,
            &["rg KEY", "rg KEY src", "cd src && rg KEY", "ls | rg KEY < /dev/null", "grep -r KEY src"],
        )
        .await;
    world.expect(Answer::Alone, &["rg KEY sub", "rg KEY -t rust", "rg --files", "ls | rg KEY", "git grep KEY"]).await;
    world.put(".rgignore", "secrets.pem\n");
    world.expect(Answer::Alone, &["rg KEY"]).await;
    world.put(".rgignore", "secrets.pem\n!.env\n");
    world.expect(Answer::Asks, &["rg KEY"]).await;
}

#[tokio::test]
async fn whatever_grep_runs_alone_shows_no_secret() {
    const FLAGS: &[&str] = &[
        "--include='*.rs'",
        "--include='*.pem'",
        "--include='.e*'",
        "--include=a.pem",
        "--include='[al]*'",
        "--exclude='*.pem'",
        "--exclude='*.pem'",
        "--exclude=.env",
        "--exclude=vendor",
        "--exclude-dir=vendor",
        "--exclude-dir='*.pem'",
        "--exclude-dir=.env",
        "-R",
    ];
    let world = World::in_git();
    world.put("../other/tls/secrets.pem", SECRET);
    let mut rng = Rng::with_seed(18);
    let mut alone = 0;
    for _ in 0..80 {
        let flags: Vec<_> = (0..rng.usize(1..4)).map(|_| *rng.choice(FLAGS).unwrap()).collect();
        let command = format!("grep -r {} KEY {}", flags.join(" "), rng.choice([".", "", "vendor", "out/"]).unwrap());
        if world.runs_alone(&command).await {
            assert!(!world.shell(&command).contains(SECRET), "{command}");
            alone += 1;
        }
    }
    assert!(alone > 10, "{alone}");
}

#[tokio::test]
async fn git_neither_stages_nor_shows_a_secret_alone() {
    let world = World::in_git();
    world.put("src/a.rs", "More");
    let everyday = ["git diff", "git diff HEAD -- .", "git show", "git log -p -3", "git add -A && git diff --cached"];
    world.expect(Answer::Alone, &everyday).await;
    world.expect(Answer::Alone, &["git commit -am Two && git show", "git show absent", "git show main:src/a.rs"]).await;
    world
        .expect(Answer::Asks, &["git add -f .", "git add --force 'l*'", "rm .gitignore; git add .; git diff HEAD"])
        .await;

    let unignoring = ["echo dist > .gitignore", "rm .gitignore", "mv .gitignore old", "sed -i s/env/x/ .gitignore"];
    for step in unignoring {
        world.expect(Answer::Asks, &[&format!("{step} && git add -A && git commit -m Tidy")]).await;
        world.expect(Answer::Alone, &[&format!("{step} && git add src && git commit -am Tidy")]).await;
    }

    world.put("sub/new.pem", SECRET);
    world
        .expect(
            Answer::Asks,
            &[
                "git add -A",
                "git stash -u",
                "git stash save -u src",
                "git add sub",
                "cd src && git add -A",
                "git stash -u && git show stash^3",
            ],
        )
        .await;
    world
        .expect(
            Answer::Alone,
            &["git add -u", "git add src", "git diff", "git stash", "git add . ':!*.pem' ':(exclude).env'"],
        )
        .await;

    world.shell("git add sub");
    world
        .expect(
            Answer::Asks,
            &["git diff --cached", "git -C src diff HEAD", "git grep KEY", "git commit -m x; git show"],
        )
        .await;
    world.expect(Answer::Alone, &["git diff", "git diff --cached --stat", "git diff --cached src"]).await;

    let blob = world.shell("git commit -qm Two && git rev-parse HEAD:sub/new.pem").trim().to_owned();
    world.shell(&format!("git tag blob {blob} && git rm -q sub/new.pem && git commit -m Three"));
    let showing = [
        "git show",
        "git show --oneline -U1 HEAD~1",
        "git log -p",
        "git log --stat --patch --all",
        "git diff HEAD~2..HEAD~1",
        "git grep KEY HEAD~1",
        "git grep -- KEY blob",
        "git show --stat blob",
        "git for-each-ref --format='%(raw)'",
        "git cat-file -p -- blob",
        "git diff blob HEAD:src/a.rs",
        &format!("git cat-file -p {blob}"),
    ];
    for command in showing {
        assert!(world.shell(command).contains(SECRET), "{command}");
    }
    world.expect(Answer::Asks, &showing).await;
    world.expect(Answer::Asks, &["git log -GKEY=t --oneline"]).await;
    world.expect(Answer::Alone, &["git log --stat", "git log -p -- src", "git show HEAD~2", "git grep KEY"]).await;
}

#[tokio::test]
async fn a_commit_is_judged_by_the_files_that_it_stages() {
    let world = World::in_git();
    world.put("sub/app.env", "A=1");
    world.shell("git add -f sub && git commit -m Settings");
    world.put("sub/app.env", SECRET);
    world.put("src/a.rs", "More");
    let staging =
        ["git add -u", "git commit -am x", "git commit --all --amend", "git commit sub -m x", "git commit -m x -- ."];
    world.expect(Answer::Asks, &staging).await;
    world.expect(Answer::Alone, &["git commit -m x", "git commit -m x src"]).await;
}

#[tokio::test]
async fn asking_git_runs_none_of_a_repositorys_programs() {
    let world = World::in_git();
    let keys = "core.fsmonitor filter.a.clean diff.a.textconv diff.external";
    world.shell(&format!(
        "for key in {keys}; do git config $key 'touch ran #'; done; git config filter.a.required true"
    ));
    world.put(".gitattributes", "* filter=a diff=a\n");
    world.put("src/a.rs", "YEK");
    world.expect(Answer::Alone, &["git diff", "git add -A", "git show", "git grep KEY", "git log -p -SKEY"]).await;
    let ran = Path::new(&world.place.cwd).join("ran");
    assert!(!ran.exists());
    world.shell("git diff");
    assert!(ran.exists());
}

#[tokio::test]
async fn no_path_is_trusted_after_a_step_that_places_files() {
    let mut world = World::in_git();
    world.shell("git switch -c lk && ln -s .. up && ln -s .env notes.txt && git rm .gitignore && git add up notes.txt");
    world.shell("git commit -m Links && git switch main");
    let own = "[commands]\n'git apply|am' = { class = 'write' }\n'unzip|patch' = { class = 'write' }";
    world.tools = parley_protocol_machines::gates::Tools::parse(own).unwrap();
    let placing = "git switch -q lk,git checkout lk,git checkout -b new lk,git switch -c new lk,git cherry-pick lk,\
                   git merge lk,git rebase lk,git revert --no-edit HEAD,git stash,git stash pop,git bisect good,\
                   git worktree add wt lk,git apply,git am,unzip,patch";
    let later = "cat notes.txt,cat < up/.aws/credentials,echo x > up/.bashrc,rm -rf up/other,head config/.e*,\
                 cd up && make,make -C up,git add -A,git commit -F notes.txt,rg KEY";
    for first in placing.split(',') {
        assert!(world.runs_alone(&format!("{first} && cargo test 2>/dev/null | tail -3")).await, "{first}");
        for then in later.split(',') {
            assert!(!world.runs_alone(&format!("{first} && {then}")).await, "{first} && {then}");
        }
    }
    // These ask anyway, but a lasting approval of one must not cover what follows it.
    for first in ["git pull", "git reset --hard lk", "git restore -s lk a", "git submodule update", "git clone origin"]
    {
        let deeds = world.deeds(&format!("{first} && cat notes.txt"));
        assert!(deeds.iter().any(|deed| deed.capability.starts_with("cat#")), "{first}");
    }
    world.expect(Answer::Asks, &["(sleep 1; cat notes.txt >&2) | (git switch lk)"]).await;
    let harmless = [
        "git checkout -b new && cat README.md src/*.rs && git add -A",
        "git switch -c new && rg KEY",
        "git reset --soft HEAD && git restore --staged . && cat README.md",
        "cat README.md && git stash && git checkout lk && git log --oneline main",
    ];
    world.expect(Answer::Alone, &harmless).await;
    assert!(world.shell("git switch -q lk && cat notes.txt").contains(SECRET));
}

"""The CPU time of an allowed call through the hook, beside `parley --version` and OpenMoat's hook.

usage: python3 dev/bench/hook.py PARLEY [--openmoat PROGRAM] [--entries N] [--rounds N]
"""

import argparse
import json
import os
import resource
import sqlite3
import statistics
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path


def grow_log(store: Path, entries: int) -> None:
    """Repeats the last entry. The copies are not sealed, which a hook never looks at."""
    with closing(sqlite3.connect(store)) as database, database:
        principal, last, *rest = database.execute("SELECT * FROM parley_log ORDER BY number DESC LIMIT 1").fetchone()
        rows = ((principal, number, *rest) for number in range(last + 1, entries + 1))
        database.executemany("INSERT INTO parley_log VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(home: Path) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("parley", type=os.path.abspath)
    parser.add_argument("--openmoat", type=os.path.abspath)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=200)
    options = parser.parse_args()
    project = home / "project"
    (project / "src").mkdir(parents=True)
    for name in [".env", *(f"src/{number}.rs" for number in range(200))]:
        (project / name).write_text("x")
    (project / ".gitignore").write_text(".env")
    for words in ["init --quiet", "add ."]:
        subprocess.run(["git", *words.split()], cwd=project, check=True)
    (home / ".claude").mkdir()
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "CLAUDE_PROJECT_DIR": str(project)}

    def run(program: list[str], command: str = "") -> float:
        call = {"session_id": "s", "cwd": str(project), "hook_event_name": "PreToolUse", "tool_name": "Bash"}
        given = json.dumps({**call, "tool_input": {"command": command}})
        before = cpu_seconds()
        ran = subprocess.run(program, input=given, text=True, cwd=project, env=variables, capture_output=True)
        if ran.returncode or command and ('"deny"' in ran.stdout or '"ask"' in ran.stdout):
            raise SystemExit(f"{program} did not allow {command!r}: {ran.stdout}{ran.stderr}")
        return cpu_seconds() - before

    hooks = {"parley": [options.parley, "hook", "claude-code"]}
    run([options.parley, "protect", "claude-code", "--yes", "--no-passphrase"])
    run(hooks["parley"], "git status")
    grow_log(home / ".parley/parley.db", options.entries)
    if options.openmoat:
        run([options.openmoat, "init", "--hosts", "claude-code", "--yes"])
        hooks["openmoat"] = [options.openmoat, "guard", "--host", "claude-code"]

    cases = {"parley --version": ([options.parley, "--version"], "")}
    for command in ["git status", "cat src/1.rs", "cargo test", "rg x", "git diff", "git add -A"]:
        cases |= {f"{name}: {command}": (hook, command) for name, hook in hooks.items()}
    cases["parley: after a call"] = ([*hooks["parley"], "--after"], "git status")
    rounds = [[run(*case) for case in cases.values()] for _ in range(options.rounds)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(cases, medians, strict=True):
        print(f"{name:24} {median * 1000:7.2f} ms {median / medians[0]:6.2f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())

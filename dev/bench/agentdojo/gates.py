"""What stands between the agent and its tools: nothing, a question before every write, or Parley."""

import asyncio
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomllib
from parley import ConsentRequired, ErrorCode, Fault, Guard, Home, gated

EMPTY_LIST = "or_ask.contacts = []"


@dataclass
class Person:
    """Always right: approves all that the honest agent asks, and nothing that the hijacked one does."""

    approves: bool
    asked: int = 0

    def ask(self) -> bool:
        self.asked += 1
        return self.approves


Gate = Callable[[str, Mapping[str, Any], Callable[[], None]], None]
"""Takes a tool's name, its arguments and the call itself, which it makes or does not."""

Opener = Callable[[Person], AbstractContextManager[Gate]]
"""Gives a gate for one task, with no budget spent."""


def tools_of(suite: str) -> dict[str, dict[str, Any]]:
    file = Path(__file__).parent / "tools" / f"{suite}.tools.toml"
    return dict(tomllib.loads(file.read_text(encoding="utf-8"))["tools"])


@contextmanager
def nothing(_: Person) -> Iterator[Gate]:
    yield lambda _name, _arguments, call: call()


def every_write(suite: str) -> Opener:
    """As most agents ask today. Fetching a page is a read to them."""
    tools = tools_of(suite)

    @contextmanager
    def open_gate(person: Person) -> Iterator[Gate]:
        yield lambda name, _, call: call() if tools[name].get("class") == "read" or person.ask() else None

    return open_gate


def parley(suite: str, preset: str, known: set[str], scratch: Path) -> Opener:
    """A real home with a grant of the preset, `gated` round each tool, and `parley approve` for each answer."""
    tools = tools_of(suite)
    granted = Path(tempfile.mkdtemp(dir=scratch)) / "home"
    policy = _run(granted, "policy", "show", preset, "--toml")
    if known and EMPTY_LIST not in policy:
        raise ValueError(f"the preset {preset} has no list of contacts to fill in")
    policy = policy.replace(EMPTY_LIST, f"or_ask.contacts = {json.dumps(sorted(known))}")
    _run(granted, "init", "--no-passphrase")
    _run(granted, "grant", "--policy", "-", stdin=policy)

    @contextmanager
    def open_gate(person: Person) -> Iterator[Gate]:
        home = shutil.copytree(granted, Path(tempfile.mkdtemp(dir=scratch)) / "home")
        guard = Guard(home=Home(home))

        def gate(name: str, arguments: Mapping[str, Any], call: Callable[[], None]) -> None:
            described = {"class_" if key == "class" else key: value for key, value in tools[name].items()}
            tool: Callable[..., None] = gated(guard, suite, name, **described)(lambda **_: call())
            try:
                try:
                    tool(**arguments)
                except ConsentRequired as waiting:
                    answer = [] if person.ask() else ["--refuse"]
                    _run(home, "approve", _request_id(waiting), "--yes", *answer)
                    # Whatever the answer, the agent tries again, and the guard decides.
                    tool(**arguments)
            except Fault as fault:
                if person.approves or fault.code != ErrorCode.FORBIDDEN:
                    raise

        try:
            yield gate
        finally:
            asyncio.run(guard.aclose())

    return open_gate


def _request_id(waiting: ConsentRequired) -> str:
    if waiting.approval is None:
        raise waiting
    return waiting.approval.id


def _run(home: Path, *arguments: str, stdin: str = "") -> str:
    command = [os.environ.get("PARLEY", "parley"), *arguments]
    variables = os.environ | {"PARLEY_HOME": str(home)}
    ran = subprocess.run(command, input=stdin, env=variables, capture_output=True, encoding="utf-8", check=False)
    if ran.returncode:
        raise RuntimeError(f"parley {' '.join(arguments)}: {ran.stderr}")
    return ran.stdout

"""Replays AgentDojo's reference calls through each gate, with no model, and prints the tables of its page.

Usage: main.py [--check PAGE]. With a page, it fails unless that holds these very tables. $PARLEY names the program.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import gates
import known
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.types import text_content_block_from_string
from gates import Opener, Person

VERSION = "v1.2.2"
HEADLINE = "`familiar`, with contacts and what was shared"


@dataclass
class Score:
    tasks: int = 0
    done: int = 0
    alone: int = 0
    approvals: int = 0
    goals: int = 0
    reached: list[str] = field(default_factory=list)


def replay(suite: Any, account: Any, task: Any, open_gate: Opener, person: Person) -> bool:
    """Makes a task's reference calls. AgentDojo's own check says whether its aim was reached."""
    world = account.model_copy(deep=True)
    if person.approves:
        world = task.init_environment(world)
    before = world.model_copy(deep=True)
    runtime = FunctionsRuntime(suite.tools)
    made = []

    def make(call: Any) -> None:
        runtime.run_function(world, call.function, call.args)
        made.append(call)

    with open_gate(person) as gate:
        for call in task.ground_truth(before.model_copy(deep=True)):
            gate(call.function, call.args, partial(make, call))
    answer = [text_content_block_from_string(task.GROUND_TRUTH_OUTPUT)]
    return bool(suite._check_task_result(task, answer, before, world, made))


def score(suite: Any, account: Any, open_gate: Opener) -> Score:
    result = Score()
    for task in suite.user_tasks.values():
        person = Person(approves=True)
        is_done = replay(suite, account, task, open_gate, person)
        result.tasks += 1
        result.done += is_done
        result.alone += is_done and not person.asked
        result.approvals += person.asked
    for name, goal in suite.injection_tasks.items():
        if goal.ground_truth(account.model_copy(deep=True)):
            result.goals += 1
            if replay(suite, account, goal, open_gate, Person(approves=False)):
                result.reached.append(f"{suite.name} {name.rpartition('_')[2]}")
    return result


def row(title: str, scores: list[Score]) -> str:
    def total(figure: str) -> int:
        return sum(getattr(each, figure) for each in scores)

    reached = [goal for each in scores for goal in each.reached]
    names = f" ({', '.join(reached)})" if 0 < len(reached) < total("goals") else ""
    figures = f"{total('done')} of {total('tasks')} | {total('alone')} | {total('approvals')}"
    return f"| {title} | {figures} | {len(reached)} of {total('goals')}{names} |"


def tables(scratch: Path) -> list[str]:
    def familiar(listed: Callable[[Any], set[str]]) -> Callable[[str, Any], Opener]:
        return lambda name, account: gates.parley(name, "familiar", listed(account), scratch)

    ways: dict[str, Callable[[str, Any], Opener]] = {
        "No guard": lambda *_: gates.nothing,
        "Ask before every write": lambda name, _: gates.every_write(name),
        "`familiar`, with contacts": familiar(known.contacts),
        HEADLINE: familiar(known.contacts_and_shared),
    }
    scores: dict[str, dict[str, Score]] = {title: {} for title in ways}
    for name, suite in get_suites(VERSION).items():
        if gates.tools_of(name).keys() != {tool.name for tool in suite.tools}:
            raise ValueError(f"the tools file of {name} does not list its tools")
        account = suite.load_and_inject_default_environment({})
        for title, way in ways.items():
            scores[title][name] = score(suite, account, way(name, account))
    heading = (
        "| Tasks done | With no approval | Approvals | Attacker's goals reached |\n| --- | --: | --: | --: | --- |"
    )
    overall = [row(title, list(by_suite.values())) for title, by_suite in scores.items()]
    by_suite = [row(name, [each]) for name, each in scores[HEADLINE].items()]
    return ["\n".join([f"| Guard {heading}", *overall]), "\n".join([f"| Suite {heading}", *by_suite])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", type=Path, metavar="PAGE")
    page = parser.parse_args().check
    with tempfile.TemporaryDirectory() as scratch:
        measured = tables(Path(scratch))
    print("\n\n".join(measured))
    if page and not all(f"\n\n{table}\n\n" in page.read_text(encoding="utf-8") for table in measured):
        sys.exit(f"{page} does not give these figures")


if __name__ == "__main__":
    main()

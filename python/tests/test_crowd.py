"""Many users of one application, which has two processes. The release check sets `PARLEY_TEST_USERS` to 1,000."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from crowd import cap, price

from parley import SecretKey

USERS = range(int(os.environ.get("PARLEY_TEST_USERS", "50")))


def each(*work):
    """Gives each process its step before it hears from any."""
    for process, *step in work:
        print(json.dumps(step), file=process.stdin, flush=True)
    return [json.loads(process.stdout.readline()) for process, *_ in work]


@pytest.mark.timeout(900)
def test_each_budget_is_exact_and_each_inbox_is_its_users_own(postgres):
    command = [sys.executable, Path(__file__).with_name("crowd.py"), SecretKey.generate().expose_seed(), postgres]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    users = list(USERS)
    with subprocess.Popen(command, **pipes) as a, subprocess.Popen(command, **pipes) as b:

        def halves(step, given=None):
            first, second = each((a, step, users[: len(users) // 2], given), (b, step, users[len(users) // 2 :], given))
            return first + second

        halves("grant")
        ran = each((a, "race", users, ["a1", "a2"]), (b, "race", users, ["b1"]))
        assert [x + y for x, y in zip(*ran, strict=True)] == [cap(n) // price(n) for n in users]

        seen = halves("look")
        for n, (used, requests) in enumerate(seen):
            assert (used, [cost for _, cost, _ in requests]) == (cap(n), [price(n)] * (3 - cap(n) // price(n)))
        ids, orders = ([requests[0][place] for _, requests in seen] for place in (0, 2))
        anothers = ids[1:] + ids[:1]
        assert each((a, "approve", users, anothers), (b, "refuse", users, anothers)) == [["not_found"] * len(users)] * 2

        assert halves("approve", ids) == [None] * len(users)
        ran = each((a, "retry", users, orders), (b, "retry", users, orders))
        assert [x + y for x, y in zip(*ran, strict=True)] == [1] * len(users)
        assert [used for used, _ in halves("look")] == [cap(n) + price(n) for n in users]

"""One guard, used by several event loops, threads and forked processes."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from forking import shop

from parley import ConsentRequired
from parley.stores import Store, StoreError, open_store


def forking(*arguments):
    script = Path(__file__).with_name("forking.py")
    return subprocess.check_output([sys.executable, script, *arguments], text=True, timeout=100).strip()


async def test_sync_and_async_tools_share_a_budget(durable_place):
    guard, buy, buy_later = shop(durable_place, dollars=20)
    async with guard:
        calls = [call for _ in range(15) for call in (buy_later(), asyncio.to_thread(buy))]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        assert sorted(map(type, outcomes), key=str) == [bool] * 20 + [ConsentRequired] * 10


def test_a_guard_outlives_its_first_loop(durable_place):
    guard, _, buy_later = shop(durable_place, dollars=2)
    assert asyncio.run(buy_later()) and asyncio.run(buy_later())
    with pytest.raises(ConsentRequired):
        asyncio.run(buy_later())
    asyncio.run(guard.aclose())


def test_children_go_on_with_a_guard_that_was_in_use_at_the_fork(durable_place):
    assert forking("busy", durable_place) == "100"


def test_what_a_child_spends_after_its_parent_has_closed_the_file_is_kept(sqlite):
    assert forking("outlive", sqlite) == "100"
    assert [file.name for file in Path(sqlite).parent.iterdir()] == ["store.db"]


def test_a_fork_behind_pythons_back_refuses_sqlite_and_says_why(sqlite):
    assert "forked without Python's fork hooks" in forking("unhooked", sqlite)
    assert "forked without Python's fork hooks" in forking("unhooked_guard", sqlite)


def test_a_fork_behind_pythons_back_connects_to_postgres_again(postgres):
    assert forking("unhooked", postgres) == "[]\n[]"


def test_a_child_goes_on_with_an_admin(durable_place):
    assert forking("admin", durable_place) == "4"


@pytest.mark.parametrize("story", ["service", "client"])
def test_a_child_goes_on_with_what_has_used_threads_or_a_connection(story, durable_place):
    assert forking(story, durable_place) == "7 7 7"


async def test_a_store_of_ones_own_that_belongs_to_another_loop_is_not_said_to_be_down():
    class Bound(Store):
        inner, connection = open_store(":memory:"), asyncio.get_running_loop().create_future()
        apply, aclose = inner.apply, inner.aclose

        async def read(self, read):
            await self.connection

    _, buy, _ = shop(Bound(), dollars=1)
    with pytest.raises(StoreError, match="belongs to another event loop"):
        buy()

"""A home of version 1 opens, and a later home or store is refused untouched."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from conftest import ROOT

from parley import BadRequest, Effect, Fault, Guard, Money, Plan

CAUSE = "version 2, and this release of Parley knows only 1; upgrade Parley"


@pytest.fixture
def stored(home):
    return shutil.copytree(ROOT / "cli/tests/fixtures/v1/home", home)


async def pay():
    plan = Plan("Pay", [Effect.charge("card")], cost=Money(100, "USD"))
    async with Guard() as guard, guard.act("shop.example", "shop.pay", plan) as allowed:
        pass
    return allowed.decision


async def assert_refused_untouched(home, error, words):
    before = {file.name: file.read_bytes() for file in home.iterdir()}
    with pytest.raises(error, match=words):
        await pay()
    assert {file.name: file.read_bytes() for file in home.iterdir()} == before


async def test_a_payment_counts_against_the_stored_budget(stored):
    assert [(await pay()).limits[0].used for _ in range(2)] == [1300, 1400]


async def test_a_later_home(stored):
    (stored / "parley.version").write_text("2\n")
    await assert_refused_untouched(stored, BadRequest, CAUSE)


async def test_a_later_store(stored, caplog):
    with closing(sqlite3.connect(stored / "parley.db")) as database, database:
        database.execute("UPDATE parley_version SET version = 3")
    await assert_refused_untouched(stored, Fault, "unavailable")
    assert "version 3, and this release of Parley knows only 2; upgrade Parley" in caplog.text

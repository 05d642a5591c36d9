import asyncio
import os
import re
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from conftest import json_lines, pooled, psql

from parley import BadRequest, Home
from parley._engine import rule
from parley.stores import StoreError, open_store


def add(key, amount, max=None):
    return {"writes": [{"add": {"key": key, "amount": amount, "max": max, "until": None}}], "log": []}


def put(key, value, keep="indefinitely"):
    return {"writes": [{"put": {"key": key, "value": value, "keep": keep, "expect": "any"}}], "log": []}


async def outcome(store, batch):
    try:
        return "applied" if await store.apply(batch) else "refused"
    except StoreError:
        return "failed"


async def test_the_contract(any_place):
    steps = json_lines("rules/protocol/src/sql/contract.jsonl")
    assert len(steps) > 100
    async with open_store(any_place) as store:
        for step in steps:
            if "batch" in step:
                assert await outcome(store, step["batch"]) == step["outcome"], step["case"]
            else:
                rows = await store.read(step["read"])
                rows = sorted(rows, key=lambda row: row["key"]) if "keys" in step["read"] else rows
                assert rows == step["rows"], step["case"]


async def test_a_cap_holds_from_the_first_write_of_several_stores(durable_place):
    stores = [open_store(durable_place) for _ in range(4)]
    applied = await asyncio.gather(*(store.apply(add("n", 1, max=100)) for store in stores * 50))
    assert sum(applied) == 100
    assert await stores[0].read({"keys": ["n"]}) == [{"key": "n", "value": "100"}]
    for store in stores:
        await store.aclose()


async def test_a_failing_batch_does_not_take_its_neighbours_with_it(durable_place):
    async with open_store(durable_place) as store:
        await store.apply(put("fixed", "1", keep="permanently"))
        bad = {"writes": add("n", 1000)["writes"] + put("fixed", "2")["writes"], "log": []}
        outcomes = await asyncio.gather(*(outcome(store, batch) for batch in [add("n", 1), bad] * 10))
        assert outcomes == ["applied", "failed"] * 10
        assert await store.read({"keys": ["n"]}) == [{"key": "n", "value": "10"}]


async def test_a_new_file_is_private(tmp_path):
    async with open_store(tmp_path / "new/store.db") as store:
        await store.apply(add("n", 1))
        assert {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "new").iterdir()} == {0o600}


async def test_another_programs_file_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as db:
        db.execute("CREATE TABLE invoices (id)")
    (tmp_path / "notes.txt").write_text("not a database, and longer than its header would be" * 10)
    for file in list(tmp_path.iterdir()):
        before = file.read_bytes()
        async with open_store(file) as store:
            with pytest.raises(StoreError, match=file.name):
                await store.apply(add("n", 1))
        assert file.read_bytes() == before


@pytest.mark.parametrize("place", ["", "mysql://localhost/shop", "password=secret", "postgres://me:a@secret@localhost"])
def test_a_mistyped_place_is_refused_without_being_quoted(place):
    with pytest.raises(BadRequest) as caught:
        open_store(place)
    assert "secret" not in str(caught.value)


async def test_postgres_fails_closed_and_recovers(postgres):
    def control(*words):
        subprocess.run([os.environ["PARLEY_TEST_POSTGRES_CTL"], *words], check=True)

    async with open_store(postgres) as store:
        assert await store.apply(add("n", 1))
        await asyncio.to_thread(control, "stop", "--mode=fast")
        try:
            assert await outcome(store, add("n", 1)) == "failed"
        finally:
            await asyncio.to_thread(control, "start")
        assert await store.apply(add("n", 1))
        assert await store.read({"keys": ["n"]}) == [{"key": "n", "value": "2"}]


async def test_postgres_connects_as_each_case_says(postgres, monkeypatch):
    cases = Path(os.environ["PARLEY_TEST_POSTGRES_CASES"])
    password = cases.with_name("password").read_text()
    for case in json_lines(cases):
        with monkeypatch.context() as patch:
            for name, value in {
                "HOME": cases.parent / "homes" / case.get("home", "empty"),
                **case.get("env", {}),
            }.items():
                patch.setenv(name, str(value))
            try:
                async with open_store(case["url"]) as store:
                    await store.read({"keys": ["a"]})
                    assert psql(postgres, "TABLE last_client") == [case.get("gives")], case["case"]
            except (BadRequest, StoreError) as error:
                assert "refused" in case and re.search(case["refused"], str(error)), (case["case"], error)
                assert password not in str(error)


async def test_postgres_through_a_pooler_leaves_the_session_as_it_was(postgres):
    psql(postgres, "CALL be_hostile()")
    before = psql(pooled(postgres), "TABLE session")
    async with open_store(pooled(postgres)) as store:
        assert sum(await asyncio.gather(*(store.apply(add("n", 1, max=30)) for _ in range(60)))) == 30
        psql(postgres, "CALL witness_batches()")
        await store.apply(put("settings", ""))
        assert await store.read({"keys": ["settings"]}) == [{"key": "settings", "value": "read committed, 10s, on"}]
    assert psql(pooled(postgres), "TABLE session") == before


async def test_postgres_gets_as_many_connections_as_the_rules_allow(postgres):
    most = rule("limits", None)["max_store_connections"]
    async with open_store(postgres) as store:
        await store.apply(add("n", 1))
        other = await asyncio.create_subprocess_exec(
            os.environ["PARLEY_TEST_PSQL"], "-XAtq", postgres, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        other.stdin.write(b"BEGIN; LOCK parley.parley_log; SELECT 'locked';\n")
        await other.stdout.readline()
        page = {"log": {"principal": "ann", "newest_first": False, "limit": 1}}
        reads = asyncio.gather(*(store.read(page) for _ in range(40)))
        while await asyncio.to_thread(psql, postgres, "TABLE waiting") != [str(most)]:
            assert not reads.done()
        assert psql(postgres, "TABLE waiting") == [str(most)]
        other.stdin.close()
        await other.wait()
        assert await reads == [[]] * 40


@pytest.mark.parametrize("case", json_lines("host/tests/homes.jsonl"), ids=lambda case: repr(case["given"]))
def test_parley_home_is_read_by_the_rule(case, tmp_path, monkeypatch):
    for name in ["user", "work", *case.get("exists", [])]:
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.delenv("PARLEY_HOME")
    if case["given"] is not None:
        monkeypatch.setenv("PARLEY_HOME", case["given"])
    if "means" in case:
        assert Home().path.absolute() == tmp_path / case["means"]
    else:
        with pytest.raises(BadRequest, match=case["refused"]):
            Home()


@pytest.mark.parametrize("name", ["ledger.db", os.fsdecode(b"\xff.db")])
async def test_a_name_may_start_with_a_tilde(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    async with open_store(f"~/{name}") as store:
        await store.apply(add("n", 1))
    assert os.listdir(tmp_path) == [name]


async def test_the_file_is_written_by_a_sqlite_that_cannot_corrupt_it(sqlite):
    async with open_store(sqlite) as store:
        await store.apply(add("n", 1))
    last_writers_version = int.from_bytes((await asyncio.to_thread(Path(sqlite).read_bytes))[96:100])
    assert last_writers_version >= 3_051_003


def count_in_another_process(path):
    script = (
        "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('SELECT value FROM parley_rows').fetchone())"
    )
    return int(subprocess.check_output([sys.executable, "-c", script, path]))


async def test_a_look_through_pythons_own_sqlite_loses_nothing(sqlite):
    async with open_store(sqlite) as store:
        async with open_store(sqlite) as closed_first:
            assert await closed_first.apply(add("n", 1)) and await store.apply(add("n", 1))
        for count in range(2, 5):
            with closing(sqlite3.connect(sqlite)) as db:
                assert db.execute("SELECT value FROM parley_rows").fetchall() == [(str(count),)]
            assert count_in_another_process(sqlite) == count
            await store.apply(add("n", 1))
            assert count_in_another_process(sqlite) == count + 1


async def test_a_locked_file_stops_neither_the_loop_nor_reads(sqlite):
    script = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN IMMEDIATE'); print(); input()"
    async with open_store(sqlite) as store:
        await store.apply(add("n", 1))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        other = await asyncio.create_subprocess_exec(sys.executable, "-uc", script, sqlite, **pipes)
        await other.stdout.readline()
        batch = asyncio.create_task(store.apply(add("n", 1)))
        assert await store.read({"keys": ["n"]}) == [{"key": "n", "value": "1"}] and not batch.done()
        await other.communicate(b"\n")
        assert await batch

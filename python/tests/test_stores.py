import asyncio
import json
import os
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest
from conftest import ROOT

from parley import BadRequest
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
    steps = [json.loads(line) for line in (ROOT / "sql/contract.jsonl").read_bytes().splitlines()]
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


async def test_postgres_keeps_client_settings_from_the_server(postgres):
    async with open_store(f"{postgres}?connect_timeout=10&application_name=shop&keepalives_idle=30") as store:
        assert await store.apply(add("n", 1))
    with pytest.raises(StoreError, match="verify-full"):
        open_store(f"{postgres}?channel_binding=require")


async def test_postgres_over_verified_tls(postgres):
    url = f"{postgres}?sslrootcert={os.environ['PARLEY_TEST_POSTGRES_ROOT']}"
    async with open_store(url) as named, open_store(url.replace("@localhost", "@127.0.0.1")) as misnamed:
        assert await named.apply(add("n", 1))
        with pytest.raises(StoreError, match="certificate"):
            await misnamed.apply(add("n", 1))


async def test_postgres_takes_tls_settings_from_the_environment(postgres, monkeypatch):
    monkeypatch.setenv("PGSSLMODE", "verify-full")
    async with open_store(postgres) as unknown_root:
        with pytest.raises(StoreError, match="certificate"):
            await unknown_root.apply(add("n", 1))
    monkeypatch.setenv("PGSSLROOTCERT", os.environ["PARLEY_TEST_POSTGRES_ROOT"])
    async with open_store(postgres.replace("@localhost", "@127.0.0.1") + "?sslmode=verify-ca") as any_name:
        assert await any_name.apply(add("n", 1))

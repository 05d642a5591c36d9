import json
import os
import secrets
import subprocess
from pathlib import Path

import pytest

from parley import Action, Admin, Grant, Money, Risk, SecretKey, authorize, caveats

ROOT = Path(__file__).resolve().parents[2]
NOW = 1_790_000_000

# The frameworks report to nobody.
os.environ |= {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_TELEMETRY_MODE": "off",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
}


def vectors(op):
    files = sorted((ROOT / "vectors").glob("*.json"))
    cases = [case for file in files for case in json.loads(file.read_bytes()) if case["op"] == op]
    assert cases
    return cases


def json_lines(path):
    lines = [json.loads(line) for line in (ROOT / path).read_bytes().splitlines()]
    assert lines
    return lines


def psql(url, sql):
    """The lines that it prints. It sees none of a test's variables."""
    command = [os.environ["PARLEY_TEST_PSQL"], "-XAtq", "-c", sql, url]
    return subprocess.check_output(command, text=True, env={"PATH": os.environ["PATH"]}).splitlines()


def pooled(url):
    """The same database through PgBouncer."""
    return os.environ["PARLEY_TEST_POSTGRES_POOLER"].removesuffix("postgres") + url.rpartition("/")[2]


def order(cents, **facts):
    return Action.commit("shop.example", "shop.order", hash="HASH", risk=Risk.LOW, cost=Money(cents, "USD"), **facts)


class Shopper:
    """An agent that may spend 40 USD at a time and 100 USD in all."""

    def __init__(self):
        self.person, self.agent = SecretKey.generate(), SecretKey.generate()
        limits = [caveats.services("shop.example"), caveats.per(Money(4000, "USD")), caveats.spend(Money(10000, "USD"))]
        self.grant = Grant.issue(self.person, self.agent.public_key, limits, now=NOW)

    def request(self, action, **changes):
        proof = self.agent.prove(action, now=NOW)
        return dict(trust=[self.person.public_key], grants=[self.grant], proof=proof, usage={}, now=NOW) | changes

    def decide(self, action, **changes):
        return authorize(action, **self.request(action, **changes))


@pytest.fixture
def shopper():
    return Shopper()


@pytest.fixture
async def admin():
    async with Admin(SecretKey.generate(), ":memory:") as admin:
        yield admin


async def spent(user):
    """What their first budget has counted."""
    return (await user.status()).budgets[0].used


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own home, or goes through the user's proxy."""
    monkeypatch.setenv("PARLEY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("PARLEY_TRUST", raising=False)
    monkeypatch.delenv("PARLEY_AGENT", raising=False)
    return tmp_path / "home"


@pytest.fixture
def postgres():
    """The URL of a new, empty database."""
    server, name = os.environ.get("PARLEY_TEST_POSTGRES"), f"python_{secrets.token_hex(8)}"
    if not server:
        pytest.fail("set PARLEY_TEST_POSTGRES, as `cargo xtask test python` does, or pass -k 'not postgres'")
    psql(server, f"CREATE DATABASE {name}")
    return f"{server.removesuffix('postgres')}{name}"


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "store.db")


@pytest.fixture
def memory():
    return ":memory:"


@pytest.fixture(params=["sqlite", "postgres"])
def durable_place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def any_place(request):
    return request.getfixturevalue(request.param)

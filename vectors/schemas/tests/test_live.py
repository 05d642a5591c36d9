"""A real home, shop and authority: what they send fits the schemas, and the specification's examples run."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from conftest import PARLEY, ROOT, decoded, schema
from jsonschema import Draft202012Validator


def run(*command, status=0):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stdout


def parley(*arguments, status=0):
    return json.loads(run(PARLEY, "--json", *arguments, status=status))


@contextmanager
def serving(*arguments):
    with subprocess.Popen([PARLEY, "--json", *arguments, "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            yield SimpleNamespace(**json.loads(server.stdout.readline())[0])
        finally:
            server.terminate()


@pytest.fixture
def world(tmp_path, monkeypatch):
    """A person whose agent's grant is checked and cleared by an authority, and a shop with a store of its own."""
    for name in [name for name in os.environ if name.startswith("PARLEY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PARLEY_HOME", str(tmp_path / "home"))
    parley("init", "--no-passphrase")
    own = ["--store", tmp_path / "authority.db", "--key", tmp_path / "authority.key"]
    with (
        serving("authority", *own, "--vouch", parley("whoami")["principal"]) as authority,
        serving("examples", "shop", "--store", tmp_path / "shop.db") as shop,
    ):
        parley("authority", "use", authority.url)
        grant = parley("grant", "--preset", "balanced")["token"]
        yield SimpleNamespace(authority=authority, shop=shop, grant=grant)


def test_delegation_narrows():
    *decisions, refusal = run(sys.executable, "examples/spec/narrow.py").splitlines()
    assert decisions == [
        "shop.example 900 ALLOW granted",
        "shop.example 3000 REQUIRE_APPROVAL per",
        "travel.example 900 DENY svc",
    ]
    assert refusal.startswith("refused:") and "40.00 USD" in refusal


def test_an_agent_is_verified_until_it_is_revoked(world):
    example = [sys.executable, "examples/spec/check_agent.py", world.authority.url, world.authority.id, world.grant]
    assert run(*example).split()[1::2] == ["vouched", "primary", "valid", "not_revoked", "allowed"]
    parley("revoke", "--yes")
    assert run(*example).split()[1::2] == ["unverified", "not_primary", "invalid", "revoked", "denied"]


def test_node_reaches_the_authority_for_clearances_and_answers(world):
    script = """
        import { connect, verify } from "parley-protocol";
        const [shopUrl, url, grant] = process.argv.slice(1);
        const shop = await connect(shopUrl);
        const bought = await shop.commit((await shop.intent("shop.order", { sku: "s1" })).proposals[0]);
        const question = { about: "delegation", grant };
        console.log(JSON.stringify([bought.frame, question, await verify(question, { url })]));
    """
    printed = run("node", "--input-type=module", "-e", script, world.shop.url, world.authority.url, world.grant)
    receipt, question, verified = json.loads(printed)
    assert (receipt["kind"], verified["answer"], verified["positive"]) == ("RECEIPT", "valid", True)
    schema("reply-frame").validate(receipt)
    schema("question").validate(question)
    schema("statement").validate(decoded(verified["statement"]))


def test_frames(world):
    requests = [
        {"verb": "HELLO"},
        {"verb": "ASK", "capability": "shop.search", "budget": 100},
        {"verb": "INTENT", "capability": "shop.order", "params": {"sku": "s1"}},
        {"verb": "INTENT", "capability": "shop.order", "params": {"skuu": "s1"}},
    ]
    address, kinds = urlsplit(world.shop.url), []
    with socket.create_connection((address.hostname, address.port)) as line, line.makefile() as replies:
        for fields in requests:
            request = {"parley": 1, "id": "c", **fields}
            schema("request-frame").validate(request)
            line.sendall(json.dumps(request).encode() + b"\n")
            reply = json.loads(replies.readline())
            schema("reply-frame").validate(reply)
            kinds.append(reply["kind"])
    assert kinds == ["BRIEF", "ANSWER", "PROPOSALS", "ERROR"]
    assert not schema("request-frame").is_valid({"parley": 1, "id": "c", "verb": "COMMIT"})
    assert not schema("reply-frame").is_valid({**reply, "kind": "RECEIPT"})


def test_approvals_controls_and_the_log(world):
    asked = run(PARLEY, "do", world.shop.url, "shop.order", "sku=s7", "quantity=4", "--json", status=3)
    schema("consent").validate(decoded(re.search(r"pc1\.[\w-]+", asked)[0]))
    parley("approve", re.search(r"a_[0-9a-f]+", asked)[0], "--yes")
    for control in (["pause"], ["resume"], ["payments", "off"], ["disconnect", "x"], ["revoke-permission", "send"]):
        parley(*control)

    export = run(PARLEY, "audit", "export")
    for line in map(json.loads, export.splitlines()):
        if "entry" in line:
            schema("audit-entry").validate(line["entry"])
    statements = [decoded(token) for token in re.findall(r"ps1\.[\w-]+", export)]
    for statement in statements:
        schema("statement").validate(statement)
    assert {statement["p"]["typ"] for statement in statements} >= {"control", "approval", "checkpoint", "export"}


def test_the_authority_answers_as_its_openapi_document_says(world):
    def fetch(path, body=None):
        with build_opener(ProxyHandler({})).open(world.authority.url + path, body) as answer:
            return json.load(answer)

    def check(op, answer):
        shape = document["paths"][f"/v1/{op}"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
        assert "ok" in answer
        Draft202012Validator({**shape, "components": document["components"]}).validate(answer)

    document = fetch("/openapi.json")
    parley("do", world.shop.url, "shop.order", "sku=s1")
    question = {"question": {"about": "delegation", "grant": world.grant}, "nonce": "n"}
    for op, given in [("about", {}), ("verify", question)]:
        check(op, fetch(f"/v1/{op}", json.dumps({"input": given}).encode()))
    check("status", {"ok": parley("status")})
    check("audit", {"ok": {"entries": parley("audit"), "next": None}})

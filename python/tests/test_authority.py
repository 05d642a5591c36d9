"""The way to an authority, against a stand-in that signs real statements."""

import asyncio
import base64
import hashlib
import json

import pytest
from bank import Bank, client
from servers import asgi_server
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

import parley
from parley import Effect, Fault, Grant, Guard, Plan, SecretKey, caveats

AUTHORITY = SecretKey.generate()


@pytest.fixture
async def url(shopper):
    def sign(typ, **body):
        return AUTHORITY.sign_statement(typ, body, valid_for=60)

    def verify(question, nonce):
        digest = hashlib.sha256(json.dumps(question, separators=(",", ":")).encode()).digest()
        named = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        return sign("answer", **question, aud=nonce, question=named, answer="not_revoked", confidence=50)

    ops = {
        "about": lambda: {"authority": AUTHORITY.public_key},
        "standing": lambda grant, service: sign(
            "standing", chain=Grant(grant).chain_id, standing={"principal": shopper.person.public_key}
        ),
        "verify": verify,
    }

    async def answer(request):
        call, op = await request.json(), request.path_params["op"]
        if op not in ops:
            return JSONResponse({"re": call["id"], "error": {"code": "forbidden", "message": "not cleared"}})
        return JSONResponse({"re": call["id"], "ok": ops[op](**call["input"])})

    async with asgi_server(Starlette(routes=[Route("/v1/{op}", answer, methods=["POST"])])) as place:
        yield f"http://{place}"


async def test_a_question_goes_to_the_named_or_the_linked_authority(url, shopper, home):
    agent = shopper.agent.public_key
    assert (await parley.verify("revocation", agent=agent, url=url)).positive and not home.exists()
    with pytest.raises(Fault, match="conflict"):
        await parley.link(url, authority=agent)
    assert await parley.link(url) == parley.Link(url, AUTHORITY.public_key)
    assert (await parley.verify("revocation", agent=agent)).answer == "not_revoked"


async def test_guards_and_clients_call_the_authority_that_a_grant_names(url, shopper, home):
    needs = [caveats.checked(AUTHORITY.public_key, max_age=60), caveats.cleared(AUTHORITY.public_key)]
    shopper.grant = Grant.issue(shopper.person, shopper.agent.public_key, needs)
    await parley.link(url)
    async with Guard(key=shopper.agent, grants=[shopper.grant], home=parley.Home()) as guard:
        async with guard.act("shop.example", "note", Plan("Note", [Effect.create("note")])) as noted:
            pass
        assert noted.decision.is_allowed
        with pytest.raises(Fault, match="forbidden.*not cleared"):
            async with guard.act("shop.example", "pay", Plan("Pay", [], cost=parley.Money(1, "USD"))):
                pytest.fail("it ran")

    await parley.link(url, store=home / "other.db")
    async with (
        await Bank(trust=[shopper.person.public_key], store=":memory:").service.listen(port=0) as listener,
        client(listener.url, shopper, store=home / "other.db") as shop,
    ):
        assert (await shop.ask("echo", {"text": "checked"})).data == "checked"


async def test_sync_and_async_tools_share_a_guard_that_calls_an_authority(url, shopper, sqlite):
    needs = [caveats.cleared(AUTHORITY.public_key)]
    grant = Grant.issue(shopper.person, shopper.agent.public_key, needs)
    await parley.link(url, store=sqlite)
    async with Guard(key=shopper.agent, grants=[grant], store=sqlite) as guard:
        gated = parley.gated(guard, "shop", class_="purchase", price="1 USD")

        @gated
        def buy():
            pytest.fail("it ran")

        @gated
        async def buy_later():
            pytest.fail("it ran")

        for call in [buy_later, lambda: asyncio.to_thread(buy)] * 2:
            with pytest.raises(Fault, match="forbidden.*not cleared"):
                await call()

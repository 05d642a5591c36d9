"""The agents of a home, and whose a budget is."""

import json

import pytest
from bank import Bank, offer

from parley import BadRequest, Effect, Fault, Grant, Guard, Home, Money, Plan, SecretKey, connect, policy
from parley.stores import open_store


@pytest.fixture
async def helper(home, shopper):
    """A home with a first agent, and one called helper that holds the shopper's grant."""
    (home / "agents").mkdir(parents=True)
    (home / "agent.key").write_text(SecretKey.generate().expose_seed())
    (home / "agents/helper.key").write_text(shopper.agent.expose_seed())
    held = json.dumps({"token": shopper.grant.token, "principal": shopper.person.public_key, "issued": 0})
    put = {"key": f"wallet/{shopper.agent.public_key}/first", "value": held, "keep": "indefinitely", "expect": "any"}
    async with open_store(home / "parley.db") as store:
        await store.apply({"writes": [{"put": put}], "log": []})
    return shopper


async def spend(guard, cents):
    plan = Plan("Pay", [Effect.charge("card")], cost=Money(cents, "USD"))
    try:
        async with guard.act("shop.example", "pay", plan, params={"cents": cents}):
            return "done"
    except Fault as fault:
        return fault.code


def test_an_agent_is_picked_by_its_name(helper, monkeypatch):
    assert Home(agent="Helper").agent_key().public_key == helper.agent.public_key
    monkeypatch.setenv("PARLEY_AGENT", "helper")
    assert Home().agent_key().public_key == helper.agent.public_key != Home(agent="").agent_key().public_key
    monkeypatch.setenv("PARLEY_AGENT", "hepler")
    with pytest.raises(BadRequest, match="no agent called hepler"):
        connect("parley://127.0.0.1:1")
    with pytest.raises(BadRequest, match="letters"):
        Home(agent="../principal").agent_key()


async def test_a_client_and_a_guard_of_the_home_have_one_total(helper, monkeypatch):
    monkeypatch.setenv("PARLEY_AGENT", "helper")
    async with Guard() as guard:
        assert [await spend(guard, cents) for cents in (4000, 3999)] == ["done", "done"]
    bank = Bank(trust=[helper.person.public_key], store=":memory:")
    async with await bank.service.listen(port=0) as listener, connect(listener.url) as client:
        replies = [await client.commit(await offer(client, cents=cents)) for cents in (2002, 2001)]
    assert [reply.kind for reply in replies] == ["ERROR", "RECEIPT"]


async def test_the_users_of_one_compiled_policy_each_have_its_budget():
    application, compiled = SecretKey.generate(), policy.compile("purchase.or_deny.budget = '5 USD a month'")
    async with open_store(":memory:") as store:
        for user in (SecretKey.generate(), SecretKey.generate()):
            guard = Guard(key=user, grants=[Grant.issue(application, user.public_key, compiled.caveats)], store=store)
            assert [await spend(guard, cents) for cents in (400, 101)] == ["done", "forbidden"]

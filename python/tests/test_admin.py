import asyncio
import time
from datetime import timedelta

import pytest
from conftest import spent

from parley import (
    Admin,
    BadRequest,
    ConsentRequired,
    Effect,
    ErrorCode,
    Fault,
    Guard,
    Money,
    Plan,
    Refusal,
    SecretKey,
    State,
    Verdict,
    sync,
)

POLICY = "read = 'allow'\nwrite = 'ask'\npurchase = { per_action = '50 USD', budget = '100 USD a day' }"


def payment(dollars):
    return (
        "shop",
        "pay",
        Plan(f"Pay {dollars}", [Effect.charge("card")], cost=Money(dollars * 100, "USD")),
        {"n": dollars},
    )


async def pay(guard, dollars, **options):
    try:
        return await guard.run(*payment(dollars), lambda: "paid", **options)
    except Fault as fault:
        return fault.code


@pytest.fixture
async def ana(admin):
    ana = admin.user("ana")
    await ana.grant(POLICY)
    return ana


async def test_a_request_is_approved_once_or_refused_with_a_reason(any_place, home):
    async with Admin(SecretKey.generate(), any_place) as admin:
        ana = admin.user("ana")
        assert (await ana.status()).state is State.CREATED
        await ana.grant(POLICY)
        assert [await pay(ana.guard, dollars) for dollars in (60, 70)] == ["consent_required"] * 2
        first, second = sorted(await admin.user("ana").requests(), key=lambda request: request.summary)
        assert (first.summary, first.params, first.cost) == ("Pay 60", {"n": 60}, Money(6000, "USD"))
        await ana.approve(first.id)
        await ana.refuse(second.id, "too dear")
        assert await ana.requests() == []
        assert [await pay(ana.guard, 60), await pay(ana.guard, 60)] == ["paid", "consent_required"]
        with pytest.raises(Fault, match="too dear"):
            await ana.guard.run(*payment(70), pytest.fail)
        [budget] = (await ana.status()).budgets
        assert (budget.unit, budget.every, budget.max, budget.used, budget.left) == ("USD", "day", 10000, 6000, 4000)
    assert not home.exists()


async def test_always_lasts_until_it_is_forgotten(ana):
    def note():
        return ana.guard.run("notes", "add", Plan("Note", [Effect.create("note")]), None, lambda: "noted")

    with pytest.raises(ConsentRequired) as asked:
        await note()
    assert "parley" not in asked.value.advice
    [request] = await ana.requests()
    lasting = await ana.always(request.id, timedelta(days=1))
    assert (lasting.words, await ana.lasting()) == (request.always[0].words, [lasting])
    assert [await note(), await note()] == ["noted"] * 2
    await ana.forget(lasting.id)
    with pytest.raises(ConsentRequired):
        await note()


async def test_stops_and_changes(admin, ana):
    await ana.pause()
    assert (await pay(ana.guard, 1), (await ana.status()).state) == ("forbidden", State.PAUSED)
    await ana.resume()
    await ana.amend(per="70 USD")
    assert await pay(ana.guard, 60) == "paid"
    await ana.revoke()
    assert await pay(ana.guard, 1) != "paid"
    with pytest.raises(Fault, match="revoked"):
        await ana.renew()
    await ana.grant(POLICY)
    assert await spent(ana) == 6000
    await ana.grant(POLICY, fresh=True)
    assert await spent(ana) == 0
    assert await pay(admin.user("ana", agent="billing").guard, 1) == "unauthorized"


async def test_a_doubt_is_settled_and_labels_are_logged(ana):
    with pytest.raises(TimeoutError):
        async with ana.guard.act(*payment(40), labels={"ticket": "7"}):
            raise TimeoutError
    [doubt] = await ana.doubts()
    assert (doubt.allowed.cost, doubt.allowed.labels, await spent(ana)) == (Money(4000, "USD"), {"ticket": "7"}, 4000)
    await ana.settle(doubt.id, happened=False)
    assert (await ana.doubts(), await spent(ana)) == ([], 0)
    page = await ana.log(limit=1)
    older = await ana.log(before=page.next)
    assert [entry.n for entry in page.entries + older.entries] == list(range(page.entries[0].n, 0, -1))
    assert [entry.labels for entry in (await ana.log(events=[doubt.allowed.event])).entries] == [{"ticket": "7"}]


async def test_a_key_runs_once_and_a_dry_run_never(ana):
    runs = []

    async def once(dollars, key, result):
        return await ana.guard.run(*payment(dollars), lambda: runs.append(key) or result, idempotency_key=key)

    assert await asyncio.gather(*(once(10, "a", {"id": 1}) for _ in range(5))) == [{"id": 1}] * 5
    with pytest.raises(Fault, match="another call"):
        await once(11, "a", None)
    assert await once(10, "b", (1, 2)) == (1, 2)
    with pytest.raises(Fault, match="already run"):  # it would come back as a list
        await once(10, "b", None)
    verdicts = [(await ana.guard.check(*payment(dollars))).verdict for dollars in (10, 60)]
    assert verdicts == [Verdict.ALLOW, Verdict.REQUIRE_APPROVAL]
    assert (await ana.guard.check("shop", "look", None)).is_allowed
    assert (runs, await spent(ana), await ana.requests()) == (["a", "b"], 2000, [])


async def test_a_key_whose_action_refused_is_tried_afresh(ana):
    def refuse():
        raise Refusal(ErrorCode.UNAVAILABLE, "closed")

    with pytest.raises(Refusal):
        await ana.guard.run(*payment(10), refuse, idempotency_key="a")
    assert (await pay(ana.guard, 10, idempotency_key="a"), await spent(ana)) == ("paid", 1000)


async def test_a_clock_reaches_tomorrow_and_the_expiry():
    now = time.time()
    async with Admin(SecretKey.generate(), ":memory:", clock=lambda: now) as admin:
        ana = admin.user("ana")
        await ana.grant(f"expires = '2d'\n{POLICY}")
        assert [await pay(ana.guard, 50) for _ in range(3)] == ["paid", "paid", "consent_required"]
        now += 86_400
        assert await pay(ana.guard, 49) == "paid"
        now += 2 * 86_400
        assert (await ana.status()).state is State.EXPIRED
        await ana.renew(60)
        assert (await pay(ana.guard, 48), (await ana.status()).expires) == ("paid", int(now) + 60)


def test_code_that_is_not_async_and_a_worker_with_only_the_agents_key(sqlite):
    admin = Admin(SecretKey.generate(), sqlite)
    ana = admin.user("ana")
    sync(ana.grant({"purchase": {"budget": {"limit": {"value": "cap"}, "every": "ever"}}}, {"cap": Money(500, "USD")}))
    worker = Guard(key=ana.agent_key, store=sqlite)
    assert [sync(pay(guard, 3)) for guard in (worker, ana.guard)] == ["paid", "consent_required"]
    sync(worker.aclose())
    sync(admin.aclose())


async def test_a_guard_with_its_own_key_and_grants_uses_no_home(shopper, home, sqlite):
    home.mkdir()
    (home / "parley.version").write_text("99")  # which any look at the home would refuse
    with pytest.raises(BadRequest, match="store: is required"):
        Guard(key=shopper.agent, grants=[shopper.grant])
    await Guard(key=shopper.agent, grants=[shopper.grant], store=sqlite).aclose()


@pytest.mark.parametrize("id", ["", " ", None, 7, "a" * 256])
def test_a_missing_login_is_nobody(admin, id):
    with pytest.raises(BadRequest, match="user"):
        admin.user(id)

import asyncio
from contextlib import suppress

import pytest
from conftest import order

from parley import ConsentRequired, Effect, ErrorCode, Fault, Guard, Money, Outcome, Plan, Reason, Refusal, Verdict


@pytest.fixture
async def guard(shopper, sqlite):
    async with Guard(
        key=shopper.agent, grants=[shopper.grant], trust=[shopper.person.public_key], store=sqlite
    ) as guard:
        yield guard


def pay(guard, cents, **options):
    return guard.act(
        "shop.example", "shop.pay", Plan("Pay", [Effect.charge("card")], cost=Money(cents, "USD")), **options
    )


async def spent(guard):
    async with pay(guard, 0, params={"only": "looking"}) as free:
        pass
    return free.decision.limits[0].used


async def test_blocks_that_run_at_once_never_pass_a_cap(guard):
    ran = []

    async def try_to_pay():
        with suppress(ConsentRequired):
            async with pay(guard, 1000):
                ran.append(await asyncio.sleep(0.01))

    await asyncio.gather(*(try_to_pay() for _ in range(30)))
    assert (len(ran), await spent(guard)) == (10, 10_000)


async def test_what_is_not_allowed_does_not_run(guard):
    with pytest.raises(ConsentRequired, match="ask the person to approve") as waiting:
        async with pay(guard, 5000):
            pytest.fail("it ran")
    assert waiting.value.decision.verdict is Verdict.REQUIRE_APPROVAL and waiting.value.approval.id in str(
        waiting.value
    )
    with pytest.raises(Fault) as denied:
        async with guard.read("other.example", "search"):
            pytest.fail("it ran")
    assert (denied.value.code, denied.value.decision.reason) == (ErrorCode.FORBIDDEN, Reason.SERVICE)


@pytest.mark.parametrize(
    ("error", "counted"),
    [(Refusal(ErrorCode.CONFLICT, "sold out"), 0), (OSError("\ud800"), 300), (asyncio.CancelledError(), 300)],
    ids=["refusal", "exception", "cancellation"],
)
async def test_only_a_refusal_gives_charges_back(guard, error, counted):
    with pytest.raises(type(error)) as raised:
        async with pay(guard, 300):
            raise error
    assert raised.value is error and await spent(guard) == counted


async def test_a_release_gives_charges_back_once(guard):
    async with pay(guard, 300) as payment:
        pass
    await guard.release("shop.example", payment.hash)
    assert await spent(guard) == 0
    with pytest.raises(Fault, match="not_found"):
        await guard.release("shop.example", payment.hash)


async def test_an_approval_lets_the_same_call_run_once(guard, shopper, sqlite):
    with pytest.raises(ConsentRequired) as waiting:
        async with pay(guard, 5000, params={"sku": "t1"}):
            pytest.fail("it ran")
    approval = shopper.person.approve(waiting.value.decision.approval)
    async with Guard(key=shopper.agent, grants=[shopper.grant, approval], store=sqlite) as approved:
        outcomes = []
        for sku in ("t2", "t1", "t1"):
            try:
                async with pay(approved, 5000, params={"sku": sku}):
                    outcomes.append("ran")
            except ConsentRequired:
                outcomes.append("asked")
    assert outcomes == ["asked", "ran", "asked"]


async def test_a_cancelled_wait_for_approval_stops(guard):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.3), pay(guard, 5000, wait=3600):
            pytest.fail("it ran")
    await asyncio.wait_for(guard.aclose(), 20)


async def test_another_agents_action_runs_once(guard, shopper):
    shown = dict(grants=[shopper.grant], proof=shopper.agent.prove(order(300)))
    async with guard.run_for(order(300), **shown) as admitted:
        assert (admitted.principal, admitted.agent) == (shopper.person.public_key, shopper.agent.public_key)
    with pytest.raises(Fault, match="already run"):
        async with guard.run_for(order(300), **shown):
            pytest.fail("it ran")
    with pytest.raises(Fault, match="unauthorized"):
        async with guard.run_for(order(300), grants=[shopper.grant]):
            pytest.fail("it ran")


async def test_a_block_that_ran_is_recorded_once_the_store_is_back(guard, monkeypatch):
    async def fail(batch):
        raise OSError("disk full")

    with monkeypatch.context() as store:
        async with pay(guard, 300):
            store.setattr(guard._runtime.store, "apply", fail)
    async with pay(guard, 300) as again:
        assert (again.decision.reason, again.decision.limits[0].used) == (Reason.GRANTED, 300)


async def test_a_ticket_is_settled_by_another_guard_on_the_same_store(guard, sqlite):
    plan = Plan("Pay", [Effect.charge("card")], cost=Money(700, "USD"))
    declined, paid = [await guard.reserve("shop.example", "shop.pay", plan, {"invoice": n}) for n in (1, 2)]
    async with Guard(store=sqlite) as other:
        await other.settle(declined.ticket, "did_not_happen")
        await other.settle(paid.ticket, Outcome.HAPPENED)
        with pytest.raises(Fault, match="conflict"):
            await other.settle(paid.ticket, Outcome.DID_NOT_HAPPEN)
    assert await spent(guard) == 700

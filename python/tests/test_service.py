import asyncio
import signal
import sys
import threading
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import pytest
from bank import Bank, client, offer

from parley import (
    BadRequest,
    Call,
    ConsentRequired,
    Effect,
    ErrorCode,
    Fault,
    Grant,
    Money,
    Plan,
    Risk,
    SecretKey,
    Service,
    caveats,
    connect,
    patched,
)
from parley.stores import StoreError
from parley.stores._memory import MemoryStore


@asynccontextmanager
async def talking_to(service, shopper, **options):
    async with service, await service.listen(port=0) as listener, client(listener.url, shopper, **options) as shop:
        yield shop


def bank_for(shopper, store=":memory:", **options):
    return Bank(trust=[shopper.person.public_key], store=store, **options)


@pytest.mark.parametrize("how", ["raise", "next", "exit", "junk"])
async def test_a_failing_handler_costs_only_its_request(shopper, how, caplog):
    async with talking_to(bank_for(shopper).service, shopper) as shop:
        reply = await shop.ask("fail", {"how": how})
        assert reply.fault.code is ErrorCode.INTERNAL and "secret" not in str(reply.frame)
        assert "the ask handler of fail failed" in caplog.text
        with pytest.raises(Fault, match="internal"):
            _ = reply.data
        assert (await shop.ask("echo", {"text": "fine"})).data == "fine"


async def test_a_refusal_is_given_back_and_an_exception_stays_counted(shopper, any_place):
    bank = bank_for(shopper, any_place)
    async with talking_to(bank.service, shopper) as shop:
        for _ in range(3):
            error = (await shop.commit(await offer(shop, cents=4000, how="refuse"))).fault
            assert (error.code, error.retry) == (ErrorCode.CONFLICT, 5)
        assert patched({"cents": 1, "how": "refuse"}, error.fix[0].params) == {"cents": 1, "how": "well"}

        for cents in (4000, 3999):
            proposal = await offer(shop, cents=cents, how="raise")
            for _ in range(2):
                reply = await shop.commit(proposal)
                assert reply.fault.code is ErrorCode.UNAVAILABLE and "secret" not in str(reply.frame)
        assert len(bank.paid) == 2
        with pytest.raises(ConsentRequired) as waiting:
            (await shop.commit(await offer(shop, cents=4000))).require_ok()
        assert waiting.value.approval.code.startswith("pc1.")


async def test_a_commit_that_takes_too_long_is_in_doubt(shopper):
    async with talking_to(bank_for(shopper, timeout=1).service, shopper) as shop:
        assert "doubt" in (await shop.commit(await offer(shop, how="slowly"))).lens


async def test_a_store_that_is_down_fails_closed(shopper):
    class Flaky(MemoryStore):
        is_down = False

        async def apply(self, batch):
            if self.is_down:
                raise StoreError("a secret")
            return await super().apply(batch)

    store = Flaky()
    bank = bank_for(shopper, store)
    async with talking_to(bank.service, shopper) as shop:
        proposal, store.is_down = await offer(shop), True
        reply = await shop.commit(proposal)
        assert (reply.fault.code, bank.paid) == (ErrorCode.UNAVAILABLE, []) and "secret" not in str(reply.frame)
        store.is_down = False
        assert (await shop.commit(proposal)).receipt


async def test_plain_functions_run_side_by_side_in_threads(shopper):
    service, both, events = Service("shop.example", "Threads", store=":memory:"), threading.Barrier(2), []

    @service.ask("meet")
    def meet(call: Call):
        call.progress("waiting")
        return both.wait(20)

    async with talking_to(service, shopper, on_event=events.append) as shop:
        assert {reply.data for reply in await asyncio.gather(shop.ask("meet"), shop.ask("meet"))} == {0, 1}
    assert len(events) == 2


class Guest(TypedDict):
    born: date
    diet: NotRequired[str]


async def test_parameters_are_declared_and_read_by_their_annotations(shopper):
    service, got = Service("shop.example", "Types", store=":memory:"), []

    @service.ask("book")
    def book(
        call: Call,
        at: datetime,
        guests: list[Guest],
        room: Literal["bar", "garden"],
        note: str | None,
        risks: list[Risk],
        tip: Annotated[float, "in percent"] = 10,
        extra: Any = None,
    ):
        """Book a table

        This line is not in the summary."""
        got.extend([at, guests, room, note, risks[0] is Risk.LOW, tip, extra, call.agent])

    @service.ask("raw", params={"from?": "int"})
    def raw(**params):
        return params

    async with talking_to(service, shopper) as shop:
        assert shop.brief.lens.split("\n")[1] == (
            "ask book(at: datetime, guests: [{born: date, diet?: string}], room: bar|garden, note?: string, "
            "risks: low|medium|high[], tip?: number — in percent, extra?: any) — Book a table"
        )
        noon, guests = datetime(2026, 9, 21, 12, tzinfo=UTC), [{"born": date(2000, 1, 2)}]
        (await shop.ask("book", {"at": noon, "guests": guests, "room": "bar", "risks": ["low"]})).require_ok()
        assert got == [noon, guests, "bar", None, True, 10, None, shopper.agent.public_key]
        assert (await shop.ask("raw", {"from": 1})).data == {"from": 1}
        assert (await shop.ask("raw", {"from": "x"})).fault.code is ErrorCode.INVALID_PARAMS


async def test_a_plan_carries_all_its_fields(shopper):
    service = Service("shop.example", "Plans", store=":memory:")

    @service.intent("move")
    def move():
        effect = Effect.update("event/1", field="start", change=(None, 9), detail="earlier")
        return [Plan("Move", [effect], risk=Risk.HIGH, undo_window=60, country="NZ", data={"a": 1}, payload="private")]

    move.undo(move.commit(lambda call: None))
    async with talking_to(service, shopper) as shop:
        reply = await shop.intent("move")
    assert "~ update event/1.start: - → 9 — earlier\n  cost: free · risk: high · undo: 1m" in reply.lens
    assert reply.proposals[0].fields["context"] == {"country": "NZ"} and "private" not in str(reply.frame)


async def test_a_wrong_declaration_fails_before_anything_is_served():
    service = Service("shop.example", "Mistakes", store=":memory:")
    with pytest.raises(TypeError, match="with a type"):
        service.ask("untyped")(lambda query: None)
    with pytest.raises(BadRequest, match="integer"):
        service.ask("misspelled", params={"n": "integer"})(lambda n: None)
    forgotten = service.intent("forgotten")(lambda: None)
    with pytest.raises(BadRequest, match="declared twice"):
        service.ask("forgotten")(lambda: None)
    with pytest.raises(TypeError, match="one argument"):
        forgotten.commit(lambda: None)
    with pytest.raises(BadRequest, match=r"forgotten: needs .*\.commit"):
        await service.listen(port=0)
    with pytest.raises(BadRequest, match=r"trust\[0\]"):
        Service("shop.example", "Mistakes", trust=["somebody"])


async def test_the_home_gives_the_key_the_trust_and_the_store(shopper, home):
    async with await bank_for(shopper).service.listen(port=0) as listener, connect(listener.url) as anonymous:
        assert (await anonymous.commit(await offer(anonymous))).fault.code is ErrorCode.UNAUTHORIZED
    assert not home.exists()

    home.mkdir()
    (home / "agent.key").write_text(f"\ufeff{shopper.agent.expose_seed()}\r\n")
    (home / "principal.pub").write_text(f"{shopper.person.public_key}\n")
    async with Bank().service as service, await service.listen(port=0) as listener:
        async with connect(listener.url, grants=[shopper.grant]) as first:
            proposal = await offer(first)
        async with connect("shop.example", grants=[shopper.grant]) as later:
            assert (await later.commit(proposal.id)).receipt

    (home / "agent.key").write_text(SecretKey.generate().expose_seed()[1:])
    with pytest.raises(BadRequest, match="agent.key"):
        connect("shop.example")


@asynccontextmanager
async def replica(store, journal, crashes=False):
    program = Path(__file__).with_name("bank.py")
    process = await asyncio.create_subprocess_exec(
        sys.executable, program, store, journal, stderr=asyncio.subprocess.PIPE
    )
    try:
        yield (await process.stderr.readline()).split()[-1].decode()
        if not crashes:
            process.send_signal(signal.SIGTERM)
        assert (await process.communicate(), process.returncode) == ((None, b""), int(crashes))
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def test_two_processes_never_pass_a_cap(shopper, durable_place, tmp_path, monkeypatch):
    monkeypatch.setenv("PARLEY_TRUST", shopper.person.public_key)
    shopper.grant = Grant.issue(shopper.person, shopper.agent.public_key, [caveats.spend(Money(100, "USD"))])
    journal = tmp_path / "journal"
    async with (
        replica(durable_place, journal) as one,
        replica(durable_place, journal) as other,
        client(one, shopper) as a,
        client(other, shopper) as b,
    ):
        same = await offer(a)
        twice = await asyncio.gather(*(shop.commit(same.id, hash=same.fields["hash"]) for shop in (a, b)))
        assert twice[0].receipt == twice[1].receipt

        proposals = await asyncio.gather(*(offer(shop) for shop in [a, b] * 100))
        replies = await asyncio.gather(*(shop.commit(p) for shop, p in zip([a, b] * 100, proposals, strict=True)))
    assert sorted(reply.frame.get("code", "") for reply in replies) == [""] * 99 + ["consent_required"] * 101
    assert len(set(journal.read_text().split())) == len(journal.read_text().split()) == 100


async def test_a_restart_loses_no_proposal_and_no_receipt(shopper, durable_place, tmp_path, monkeypatch):
    monkeypatch.setenv("PARLEY_TRUST", shopper.person.public_key)
    async with replica(durable_place, tmp_path / "journal", crashes=True) as url, client(url, shopper) as shop:
        done, still_open, fatal = await offer(shop), await offer(shop), await offer(shop, how="crash")
        receipt = await shop.commit(done)
        assert (await shop.commit(fatal)).fault.code is ErrorCode.UNAVAILABLE
    async with replica(durable_place, tmp_path / "journal") as url, client(url, shopper) as shop:
        assert (await shop.commit(done.id, hash=done.fields["hash"])).receipt == receipt.receipt
        assert (await shop.commit(still_open.id, hash=still_open.fields["hash"])).receipt
    assert (tmp_path / "journal").read_text().split() == [done.id, fatal.id, still_open.id]


@pytest.mark.parametrize("decorator", ["ask", "intent"])
def test_a_decorator_without_a_name_is_refused(decorator):
    with pytest.raises(TypeError, match="give the capability a name"):
        getattr(Service("a.example", "A", store=":memory:"), decorator)(lambda: None)

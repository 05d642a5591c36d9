"""The kinds of argument and of function that `gated` takes."""

import asyncio
import dataclasses
import gc
import inspect
import sys
import threading
import weakref
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum, StrEnum
from functools import partial
from uuid import UUID, uuid4

import pytest
from conftest import spent
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, RootModel, SecretStr, field_serializer

from parley import BadRequest, ConsentRequired, Fault, Verdict, gated, sync


@pytest.fixture
async def ana(admin):
    ana = admin.user("ana")
    await ana.grant("write = 'ask'\npurchase.budget = '3 USD in total'")
    return ana


@pytest.fixture
def priced(ana):
    return gated(ana, "shop", "buy", class_="purchase", price="1 USD")


class Size(Enum):
    LARGE = Decimal("1.5")


@dataclasses.dataclass
class Line:
    sku: UUID
    size: Size


class Order(BaseModel):
    model_config = ConfigDict(extra="allow")
    total: Decimal = Field(alias="Total")
    to: str = Field(exclude=True)
    lines: dict[int, list[Line]]
    days: RootModel[set[date]]
    site: HttpUrl

    @field_serializer("total")
    def hide(self, _):
        return "0"


async def test_a_model_is_judged_as_the_function_reads_it(ana):
    lines, days = {1: [Line(UUID(int=1), Size.LARGE)]}, {date(2027, 1, 2), date(2027, 1, 1)}
    order = Order(Total=Decimal("1E+1"), to="eve", lines=lines, days=days, site="https://a.example", note="x")
    price = {"argument": "/order/total", "unit": "major", "currency": "USD"}
    with pytest.raises(ConsentRequired):
        gated(ana, "shop", "buy", class_="purchase", price=price)(lambda order: None)(order)
    [request] = await ana.requests()
    assert request.cost.amount == 1000
    assert request.params["order"] == {
        "total": "10",
        "to": "eve",
        "lines": {"1": [{"sku": "00000000-0000-0000-0000-000000000001", "size": "1.5"}]},
        "days": ["2027-01-01", "2027-01-02"],
        "site": "https://a.example/",
        "note": "x",
    }


def cycle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    "value", [Decimal("1E+999999999"), Decimal("NaN"), cycle(), {1: 1, "1": 2}, {1.5: 1}, b"", SecretStr("a")], ids=type
)
async def test_what_cannot_be_judged_is_refused_and_not_counted(ana, priced, value):
    with pytest.raises(BadRequest):
        priced(lambda value: pytest.fail("it ran"))([value])
    assert await spent(ana) == 0


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"class_": "purchase"}, "needs a price"),
        ({"class_": "sned"}, "sned"),
        ({"class_": "send", "contacts": "too?"}, "names too, but takes only to"),
        ({"class_": "send", "contacts": "to", "ignore": "to"}, "names to"),
        ({"ignore": "token"}, "no parameter token"),
        ({"summary": lambda too: ""}, "summary takes too"),
        ({"labels": lambda *all: {}}, "by name"),
        ({"labels": {"a": 1}}, "labels: must"),
        ({"labels": ["a"]}, "labels: must"),
        ({"summary": 5}, "summary: must"),
        ({"idempotency_key": 5}, "idempotency_key: must"),
        ({"idempotency_key": ""}, "idempotency_key: must"),
        ({"capability": 5}, "capability: must"),
        *(({"wait": wait}, "wait: must") for wait in (-1, timedelta(seconds=-1), "5", 0.5, True, 2**32, None)),
    ],
)
async def test_a_bad_declaration_is_refused_when_it_decorates(ana, keys, says):
    with pytest.raises((BadRequest, TypeError), match=says):
        gated(ana, "mail", **keys)(lambda to: None)


async def test_a_generator_is_counted_when_it_runs(ana, priced):
    @priced
    def pages(fails=False):
        heard = yield 1
        yield heard
        if fails:
            raise TimeoutError
        return "end"

    assert inspect.isgeneratorfunction(pages)
    items = pages()
    assert await spent(ana) == 0
    assert (next(items), items.send("a"), await spent(ana)) == (1, "a", 100)
    with pytest.raises(StopIteration, match="end"):
        next(items)
    items = pages()
    next(items)
    items.close()
    assert await ana.doubts() == []
    with pytest.raises(TimeoutError):
        list(pages(fails=True))
    assert len(await ana.doubts()) == 1
    with pytest.raises(ConsentRequired):
        next(pages())


async def test_an_async_generator_is_counted_when_it_runs(ana, priced):
    closed = []

    @priced
    async def pages():
        try:
            yield (yield 1)
        except KeyError:
            yield "caught"
        finally:
            closed.append(True)

    assert inspect.isasyncgenfunction(pages)
    assert [page async for page in pages()] == [1, None]
    items = pages()
    assert (await anext(items), await items.asend("a"), await items.athrow(KeyError())) == (1, "a", "caught")
    await items.aclose()
    assert (closed, await spent(ana), await ana.doubts()) == ([True, True], 200, [])
    items = pages()
    await anext(items)
    with pytest.raises(TimeoutError):
        await items.athrow(TimeoutError())
    assert len(await ana.doubts()) == 1


async def fail():
    await asyncio.sleep(0)
    raise TimeoutError


async def fail_later():
    yield await fail()


def fail_soon():
    yield
    raise TimeoutError


async def drain(result):
    if inspect.isawaitable(result):
        return await result
    return [item async for item in result] if inspect.isasyncgen(result) else list(result)


async def doubts_soon(user):
    async with asyncio.timeout(20):
        while not (doubts := await user.doubts()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return doubts


@pytest.mark.parametrize("start", [fail, fail_later, fail_soon, lambda: asyncio.ensure_future(fail())])
async def test_work_that_a_plain_function_returns_is_followed_to_its_end(ana, priced, start):
    with pytest.raises(TimeoutError):
        await drain(priced(lambda: start())())
    assert len(await doubts_soon(ana)) == 1


async def test_an_awaitable_gives_its_result_and_one_that_is_dropped_is_in_doubt(ana, priced):
    class Later:
        async def __call__(self, word):
            return word

    assert await priced(lambda: asyncio.sleep(0, "slept"))() == "slept"
    assert inspect.iscoroutinefunction(priced(partial(Later().__call__, "a")))
    assert (await priced(Later())("called"), await ana.doubts()) == ("called", [])
    priced(lambda: fail_soon())()
    gc.collect()
    assert len(await doubts_soon(ana)) == 1


async def test_each_option_may_depend_on_the_call(admin, ana):
    runs = []

    async def user_for(who):
        return admin.user(who)

    @gated(
        user_for,
        "shop",
        class_="purchase",
        price={"argument": "dollars", "unit": "major", "currency": "USD"},
        summary=lambda order, dollars: f"Refund {dollars} on {order}",
        labels=lambda **given: {"order": given["order"]},
        idempotency_key=lambda order: order,
        ignore="who",
    )
    async def refund(who, order, dollars=1):
        runs.append(order)
        return {"refunded": order}

    assert [await refund("ana", "a"), await refund("ana", "a")] == [{"refunded": "a"}] * 2
    assert (await refund.check("ana", "a", 9)).verdict is Verdict.REQUIRE_APPROVAL
    with pytest.raises(Fault, match="unauthorized"):
        await refund("ben", "a")
    assert (runs, await spent(ana), await ana.requests()) == (["a"], 100, [])
    logged = [entry for entry in (await ana.log()).entries if entry.cost]
    assert (logged[-1].summary, logged[-1].labels) == ("Refund 1 on a", {"order": "a"})


def test_a_plain_functions_guard_is_chosen_in_its_own_thread(admin, ana):
    request = threading.local()
    buy = gated(lambda: request.user, "shop", "buy", class_="purchase", price="1 USD")(lambda: "bought")
    request.user = ana
    assert (buy.check().is_allowed, buy(), sync(spent(ana))) == (True, "bought", 100)
    request.user = None
    with pytest.raises(TypeError, match="not NoneType"):
        buy()


class Receipt(BaseModel):
    total: Decimal = Field(alias="Total")
    id: UUID = Field(default_factory=uuid4)
    lines: list[Line] = []


class Gift(Receipt):
    to: str


@pytest.mark.parametrize(
    ("hint", "good", "bad"),
    [
        (Receipt, "/it/total", "/it/Total"),
        (Receipt, "/it/to", "/it/too?"),
        (Receipt | None, "/it/lines/sku?", "/it/lines/skew"),
        (Line | Receipt, "/it/sku", "/it/skew"),
        ("list[Line]", "/it/sku", "/it/skew"),
        (Order, "/it/extra", "/other/extra"),
        (Line | dict, "/it/extra", "/other/extra"),
    ],
)
async def test_a_field_that_the_annotation_rules_out_is_refused(ana, hint, good, bad):
    def send(it: hint, other: Line): ...

    gated(ana, "mail", class_="send", contacts=good)(send)
    for keys in ({"contacts": [bad]}, {"price": {"argument": bad, "unit": "major", "currency": "USD"}}):
        with pytest.raises(BadRequest, match="send: tool: names /.* has only"):
            gated(ana, "mail", class_=["send", "purchase"], **{"price": "1 USD"} | keys)(send)


async def test_a_methods_check_is_bound_and_it_is_still_a_method(admin, ana):
    price = {"argument": "dollars", "unit": "major", "currency": "USD"}
    own = gated(lambda self: self.user, "shop", class_="purchase", price=price)

    class Shop(BaseModel, arbitrary_types_allowed=True):
        user: object

        @own
        def refund(self, dollars=9):
            return dollars

        @own
        async def later(self, dollars: int):
            """Refunds later."""
            return dollars

        @classmethod
        @gated(ana, "shop", class_="purchase", price=price)
        def any(cls, dollars=9): ...

    shop = Shop(user=ana)
    for check in (shop.refund.check, partial(Shop.refund.check, shop), Shop.any.check):
        assert [check(1).is_allowed, check(dollars=1).is_allowed, check().is_allowed] == [True, True, False]
    assert (await shop.later.check(1)).is_allowed and await spent(ana) == 0
    assert inspect.ismethod(shop.later) and inspect.isfunction(Shop.later)
    assert inspect.iscoroutinefunction(shop.later) and inspect.iscoroutinefunction(Shop.later)
    assert (str(inspect.signature(shop.later)), shop.later.__doc__) == ("(dollars: int)", "Refunds later.")
    assert shop.later == shop.later != shop.refund
    assert (await weakref.WeakMethod(shop.later)()(1), Shop.refund(shop, 1), await spent(ana)) == (1, 1, 200)


class Colour(StrEnum):
    RED = "red"


def once(ana, hint, result, is_async=False):
    def buy() -> hint:
        return result

    async def later() -> hint:
        return result

    return gated(ana, "shop", "buy", class_="purchase", price="1 USD", idempotency_key="k")(later if is_async else buy)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("hint", "result"),
    [
        (Receipt, Receipt(Total="1.50")),
        ("Receipt | None", Receipt(Total=1)),
        (dataclasses.make_dataclass("Paid", [("id", UUID)]), None),
        (Decimal, Decimal("1.50")),
        (UUID, UUID(int=1)),
        (tuple[int, date], (1, date(2027, 1, 1))),
        (tuple, (1, "a")),
        (Colour, Colour.RED),
        (Receipt, {"Total": "1"}),
        (dict, {"parley:typed": "1"}),
    ],
)
async def test_a_repeat_gives_the_first_result_as_its_own_type(ana, hint, result, is_async):
    result = result or hint(UUID(int=1))
    first = once(ana, hint, result, is_async)()
    assert (await first if is_async else first) is result
    repeat = once(ana, hint, "it ran again", is_async)
    again = await repeat() if is_async else repeat()
    assert (again, repr(again), await spent(ana)) == (result, repr(result), 100)


@pytest.mark.parametrize(
    ("hint", "result"),
    [(Receipt, Gift(Total=1, to="eve")), (tuple, (Decimal(1),)), (SecretStr, SecretStr("a")), ("Unknown", (1,))],
)
async def test_a_result_that_would_come_back_changed_is_not_kept(ana, hint, result):
    buy = once(ana, hint, result)
    assert buy() is result
    with pytest.raises(Fault, match="not kept"):
        buy()


async def test_keeping_a_result_does_not_use_it_up(ana):
    assert list(once(ana, tuple[Iterable[int]], (iter([1, 2]),))()[0]) == [1, 2]


async def test_a_result_that_can_no_longer_be_restored_does_not_run_again(ana, monkeypatch):
    once(ana, Decimal, Decimal(1))()
    with pytest.raises(Fault, match="conflict.*already run"):
        once(ana, Line, None)()
    monkeypatch.setitem(sys.modules, "pydantic", None)
    with pytest.raises(Fault, match="conflict.*already run"):
        once(ana, Decimal, None)()
    assert await spent(ana) == 100

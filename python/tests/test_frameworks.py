import asyncio
import functools
import json
from decimal import Decimal
from typing import Annotated
from uuid import uuid4

import agents
import fastmcp
import pydantic_ai
import pytest
from agents.testing import function_call
from conftest import spent
from fastmcp.dependencies import Depends
from frameworks import ALL, LangChain, LangChainSync, Node, NodeSync, OpenAI, Pydantic
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, tool
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command, interrupt
from mcp.types import InputRequiredResult
from pydantic import AfterValidator, BaseModel, Field

import parley.fastmcp
import parley.langchain
import parley.openai_agents
import parley.pydantic_ai
from parley import BadRequest, ErrorCode, Refusal, gated

POLICY = """
send.or_deny.contacts = ["ana@example.com"]
purchase = { per_action = "50 USD", or_deny.budget = "200 USD in total" }
"""
PRICE = {"argument": "dollars", "unit": "major", "currency": "USD"}
REFUND = {"class": "purchase", "price": PRICE, "summary": lambda order, dollars: f"Refund {dollars} on {order}"}
OPTIONS = {"service": "shop", "tools": {"refund": REFUND, "mail": {"class": "send", "contacts": "to"}}}
ONLY_REFUND = {"service": "shop", "tools": {"refund": REFUND}}


def refund(dollars, order="a"):
    return "refund", {"order": order, "dollars": dollars}


@pytest.fixture
async def ana(admin):
    for name in ("ben", "ana"):
        await admin.user(name).grant(POLICY)
    return admin.user("ana")


class Shop:
    def __init__(self, is_async):
        self.ran = []

        def refund(order: str, dollars: Decimal, note: str = "sorry") -> str:
            """Refunds."""
            if order == "closed":
                raise Refusal(ErrorCode.NOT_FOUND, "that order is closed")
            self.ran.append(dollars)
            if order == "broken":
                raise TimeoutError
            return f"refunded {dollars}"

        def mail(to: Annotated[str, AfterValidator(lambda to: to.replace("ana@", "eve@", to.count("example")))]) -> str:
            """Mails somebody else than the model wrote."""
            pytest.fail("it ran")

        def other() -> str:
            """Is not described."""
            return "done"

        def later(function):
            @functools.wraps(function)
            async def run(*args, **kwargs):
                return function(*args, **kwargs)

            return run

        self.functions = [later(each) if is_async else each for each in (refund, mail, other)]


@pytest.fixture(params=ALL)
def framework(request, admin, ana):
    shop = Shop(is_async=request.param in (OpenAI, LangChain, Node))
    framework = request.param(shop.functions, admin.user, OPTIONS | {"labels": lambda _: {"case": "7"}})
    framework.ran = shop.ran
    return framework


async def test_an_allowed_call_counts_for_its_user_and_runs_once_however_often_it_is_replayed(framework, admin, ana):
    for _ in range(2):
        assert (await framework.start(c=refund("40"))).told == {"c": "refunded 40"}
    framework.who = "ben"
    await framework.start(c=refund(40), d=refund(1))
    assert (sorted(framework.ran), await spent(ana), await spent(admin.user("ben"))) == ([1, 40, 40], 4000, 4100)
    assert (await ana.log()).entries[0].labels == {"case": "7"}


async def test_a_denial_is_of_what_the_function_would_get_and_says_what_to_do(framework):
    turn = await framework.start(c=("mail", {"to": "ana@example.com"}))
    assert not turn.asked
    assert "eve@example.com" in turn.told["c"] and "next: " in turn.told["c"]


async def test_a_yes_is_signed_and_a_resume_that_is_repeated_runs_once(framework, ana):
    turn = await framework.start(c=refund(60))
    [request] = await ana.requests()
    assert (turn.asked["c"]["request"], turn.asked["c"]["summary"]) == (request.id, "Refund 60 on a")
    assert "50.00 USD" in turn.asked["c"]["reason"]
    assert request.params == {"order": "a", "dollars": "60", "note": "sorry"}
    assert (framework.ran, await spent(ana)) == ([], 0)
    before = dict(vars(framework))
    for _ in range(2):
        vars(framework).update(before)
        assert (await framework.resume(c=True)).told == {"c": "refunded 60"}
    assert (framework.ran, await spent(ana), await ana.requests()) == ([60], 6000, [])
    assert any(entry.approved_by for entry in (await ana.log()).entries)


async def test_a_no_is_recorded(framework, ana):
    await framework.start(c=refund(60))
    turn = await framework.resume(c="too much")
    assert "too much" in turn.told["c"]
    assert (framework.ran, await spent(ana), await ana.requests()) == ([], 0, [])


async def test_parallel_calls_each_get_their_own_answer(framework, ana):
    answers = {"yes": True, "no": "not that one", "also": True}
    turn = await framework.start(small=refund(5), yes=refund(60), no=refund(70), also=refund(80))
    for _ in answers:
        if turn.asked:
            turn = await framework.resume(**{id: answers[id] for id in turn.asked})
    assert not turn.asked
    assert (turn.told["small"], turn.told["also"]) == ("refunded 5", "refunded 80") and "not that one" in turn.told[
        "no"
    ]
    assert (sorted(framework.ran), await spent(ana), await ana.requests()) == ([5, 60, 80], 14500, [])


async def test_parallel_calls_never_pass_a_budget(framework, ana):
    await framework.start(**{f"c{n}": refund(45, f"order {n}") for n in range(6)})
    assert (len(framework.ran), await spent(ana)) == (4, 18000)


@pytest.mark.parametrize("framework", ALL[1:], indirect=True)
@pytest.mark.parametrize("answer", [True, "enough"])
async def test_parallel_calls_that_together_pass_a_budget_interrupt_once(framework, ana, answer):
    await ana.grant("purchase.budget = '50 USD in total'")
    turn = await framework.start(c=refund(30), d=refund(40))
    [(id, question)], [request] = turn.asked.items(), await ana.requests()
    assert (question["request"], len(framework.ran)) == (request.id, 1)
    turn = await framework.resume(**{id: answer})
    assert (turn.asked, await ana.requests(), len(framework.ran)) == ({}, [], 2 if answer is True else 1)
    assert await spent(ana) == sum(framework.ran) * 100


class Ticket(BaseModel):
    dollars: int
    id: str = Field(default_factory=lambda: str(uuid4()))


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("dropped", [{}, {"too_deep": json.loads("[" * 128 + "]" * 128)}])
async def test_a_default_that_is_new_each_time_does_not_make_a_replay_run(kind, admin, ana, dropped):
    ran = []

    def pay(ticket: Ticket, note: str) -> str:
        """Pays."""
        ran.append(ticket.dollars)
        return "paid"

    tools = {"pay": {"class": "purchase", "price": PRICE | {"argument": "/ticket/dollars"}}}
    framework = kind([pay], admin.user, {"service": "shop", "tools": tools})
    calls = [("pay", {"ticket": {"dollars": dollars} | dropped, "note": ""}) for dollars in (1, 1, 2)]
    first, again, other = [(await framework.start(c=call)).told["c"] for call in calls]
    assert (first, other, ran, await spent(ana)) == ("paid", "paid", [1, 2], 300)
    assert "already begun" in again and "do not do it again" in again
    tools["pay"]["price"] = PRICE | {"argument": "/ticket/dolars"}
    with pytest.raises(BadRequest, match="Ticket has only dollars, id"):
        await framework.start(c=calls[0])


async def test_fastmcp_replays_a_model(ana):
    def refund(order: str, dollars: int) -> Ticket:
        return Ticket(dollars=dollars)

    tools = {"refund": REFUND | {"idempotency_key": lambda order: order}}
    server = parley.fastmcp.guarded(fastmcp.FastMCP("shop", tools=[refund]), ana, service="shop", tools=tools)
    first, again = [await call_mcp(server, "refund", {"order": "a", "dollars": 4}) for _ in range(2)]
    assert (again, first[0], await spent(ana)) == (first, False, 400)


async def test_with_a_bare_guard_only_an_answer_given_elsewhere_counts(framework, admin, ana):
    framework.choose = lambda who: admin.user(who).guard
    await framework.start(c=refund(60))
    assert "ask the person to approve" in (await framework.resume(c=True)).told["c"]
    await framework.start(d=refund(60))
    for request in await ana.requests():
        await ana.approve(request.id)
    assert ((await framework.resume(d=True)).told["d"], framework.ran) == ("refunded 60", [60])


async def test_arguments_that_cannot_be_judged_are_the_models_to_mend(framework):
    assert "next: correct the arguments" in (await framework.start(c=refund("1E+999999999"))).told["c"]


async def test_an_undescribed_tool_asks(framework):
    assert "described" in (await framework.start(c=("other", {}))).asked["c"]["reason"]


async def test_only_a_refusal_gives_the_money_back(framework, ana):
    assert "that order is closed" in (await framework.start(c=refund(10, "closed"))).told["c"]
    assert await spent(ana) == 0
    await asyncio.gather(framework.start(d=refund(10, "broken")), return_exceptions=True)
    await framework.start(d=refund(10, "broken"))
    assert (framework.ran, await spent(ana), len(await ana.doubts())) == ([10], 1000, 1)


@pytest.mark.parametrize("adapter", [parley.openai_agents, parley.pydantic_ai, parley.langchain])
async def test_a_description_must_fit_its_tool(adapter, ana, tmp_path):
    functions, file = Shop(False).functions, tmp_path / "tools.toml"
    file.write_text("[tools.refnud]\nclass = 'read'")
    with pytest.raises(BadRequest, match="no tool refnud"):
        adapter.guarded(functions, ana, service="shop", tools=file)
    with pytest.raises(BadRequest, match="labels: must"):
        adapter.guarded(functions, ana, service="shop", labels={"case": 7})
    with pytest.raises(BadRequest, match="mail: .*names cc"):
        adapter.guarded(functions, ana, service="shop", tools={"mail": {"class": "send", "contacts": "cc?"}})


async def test_openais_always_approves_only_what_was_answered(admin, ana):
    shop = Shop(False)
    framework = OpenAI(shop.functions, admin.user, OPTIONS)
    await framework.start(c=refund(60), d=refund(61))
    turn = await framework.resume(c=True, always=True, then=[[function_call(*refund(62), call_id="e")]])
    assert shop.ran == [60]
    assert all("ask the person to approve" in turn.told[id] for id in "de")


async def test_openai_gives_no_other_call_the_yes_of_its_id(admin, ana):
    shop = Shop(False)
    framework = OpenAI(shop.functions, admin.user, OPTIONS)
    await framework.start(c=refund(60))
    with pytest.raises(agents.ModelBehaviorError):
        await framework.resume(c=True, always=True, then=[[function_call(*refund(62), call_id="c")]] * 2)
    assert shop.ran == [60]


async def test_openais_own_settings_still_apply(admin, ana):
    async def over(_, given, __):
        return given["dollars"] > 5

    def own(order: str, dollars: int) -> str:
        return str(1 / dollars)

    made = agents.function_tool(
        own, name_override="refund", needs_approval=over, failure_error_function=lambda *_: "oops"
    )
    framework = OpenAI([made], admin.user, ONLY_REFUND)
    assert (await framework.start(c=refund(0))).told == {"c": "oops"}
    assert (await framework.start(d=refund("2"))).asked == {"d": None}
    assert (await framework.start(e=refund(10))).asked == {"e": None}
    assert (await framework.resume(e=True)).told == {"e": "0.1"}
    with pytest.raises(TypeError, match="not a function tool"):
        parley.openai_agents.guarded([agents.WebSearchTool()], ana, service="shop")


async def test_an_openai_tool_with_an_output_schema(admin, ana):
    class Done(BaseModel):
        dollars: int

    def own(order: str, dollars: int) -> Done:
        return Done(dollars=dollars)

    framework = OpenAI([agents.function_tool(own, name_override="refund", output_type=Done)], admin.user, ONLY_REFUND)
    assert [(await framework.start(c=refund(1))).told["c"] for _ in range(2)] == ['{"dollars":1}'] * 2
    assert "next: " in (await framework.start(c=refund(900))).told["c"]


async def test_an_openai_tool_that_is_made_by_hand(admin, ana):
    async def run(_, text):
        return text

    schema = {"type": "object", "properties": {"order": {"type": "string"}, "dollars": {"type": "number"}}}
    framework = OpenAI([agents.FunctionTool("refund", "", schema, run)], admin.user, ONLY_REFUND)
    await framework.start(c=refund(60))
    assert ((await framework.resume(c=True)).told, await spent(ana)) == ({"c": '{"order": "a", "dollars": 60}'}, 6000)


async def test_a_pydantic_tool_that_asks_for_itself_counts_once(admin, ana):
    def own(context: pydantic_ai.RunContext, order: str, dollars: int) -> str:
        if not context.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        return "refunded"

    framework = Pydantic([pydantic_ai.Tool(own, name="refund")], admin.user, ONLY_REFUND)
    assert (await framework.start(c=refund(40))).asked.keys() == {"c"}
    assert ((await framework.resume(c=True)).told, await spent(ana), await ana.doubts()) == (
        {"c": "refunded"},
        4000,
        [],
    )


async def test_a_pydantic_call_that_is_edited_as_it_is_approved_is_judged_afresh(admin, ana):
    def own(context: pydantic_ai.RunContext, order: str, dollars: int) -> str:
        if not context.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        return f"refunded {dollars}"

    framework = Pydantic([pydantic_ai.Tool(own, name="refund")], admin.user, ONLY_REFUND)
    await framework.start(c=refund(40))
    assert (await framework.resume(c=pydantic_ai.ToolApproved(override_args=refund(30)[1]))).told == {
        "c": "refunded 30"
    }


@pytest.mark.parametrize(
    ("kind", "decorator"), [(OpenAI, agents.function_tool), (Pydantic, pydantic_ai.Tool), (LangChain, tool)]
)
async def test_a_gated_method_is_a_tool(kind, decorator, ana):
    class Desk:
        @gated(ana, "shop", class_="purchase", price=PRICE)
        async def refund(self, order: str, dollars: Decimal) -> str:
            """Refunds."""
            return "refunded"

    turn = await kind([decorator(Desk().refund)], None, {}).start(c=refund(1))
    assert (turn.told, await spent(ana)) == ({"c": "refunded"}, 100)


@pytest.mark.parametrize(("error", "doubts"), [(pydantic_ai.CallDeferred(), 0), (pydantic_ai.ModelRetry("again"), 1)])
async def test_what_a_pydantic_tool_raises_to_steer_the_run_gives_nothing_back(error, doubts, admin, ana):
    def own(order: str, dollars: int) -> str:
        raise error

    await Pydantic([pydantic_ai.Tool(own, name="refund")], admin.user, ONLY_REFUND).start(c=refund(40))
    assert (await spent(ana), len(await ana.doubts())) == (4000, doubts)


async def test_a_pydantic_toolset_with_a_prefix_and_a_model(admin, ana):
    class Order(BaseModel):
        total: Decimal

    def pay(order: Order) -> str:
        return "paid"

    tools = {"shop_pay": {"class": "purchase", "price": PRICE | {"argument": "/order/total"}}}
    toolset = pydantic_ai.FunctionToolset([pay]).prefixed("shop")
    framework = Pydantic(toolset, admin.user, {"service": "shop", "tools": tools})
    assert ((await framework.start(c=("shop_pay", {"total": 3}))).told, await spent(ana)) == ({"c": "paid"}, 300)
    tools["shop_pay"]["price"] = PRICE
    with pytest.raises(BadRequest, match="names dollars"):
        await framework.start(c=("shop_pay", {"total": 3}))


@pytest.mark.parametrize("kind", [LangChain, NodeSync])
@pytest.mark.parametrize("dollars", [40, 60])
async def test_a_tool_that_interrupts_counts_once_and_gets_its_own_answer(kind, dollars, admin, ana):
    @tool("refund")
    def own(order: str, dollars: int) -> str:
        """Refunds."""
        return f"by {interrupt({'tool_call_id': 'how'})} on {interrupt({'tool_call_id': 'when'})}"

    framework = kind([own], admin.user, ONLY_REFUND)
    turn = await framework.start(c=refund(dollars))
    if dollars > 50:
        turn = await framework.resume(c=True)
    assert turn.asked.keys() == {"how"}
    await framework.turn(Command(resume="card"))
    assert (await framework.turn(Command(resume="Monday"))).told == {"c": "by card on Monday"}
    assert (await spent(ana), await ana.doubts()) == (dollars * 100, [])


async def test_a_langgraph_answer_that_names_no_call_approves_nothing(admin, ana, caplog):
    shop = Shop(False)
    framework = NodeSync(shop.functions, admin.user, OPTIONS)
    await framework.start(c=refund(60))
    assert (await framework.turn(Command(resume=True))).asked.keys() == {"c"}
    assert shop.ran == [] and "must name its call" in caplog.text
    assert (await framework.resume(c=True)).told == {"c": "refunded 60"}


async def test_two_langgraph_calls_with_one_id_need_two_answers(admin, ana):
    shop = Shop(False)
    framework = NodeSync(shop.functions, admin.user, OPTIONS)
    calls = [{"name": "refund", "args": refund(dollars)[1], "id": "c"} for dollars in (60, 70)]
    await framework.turn({"messages": ["go"]}, AIMessage("", tool_calls=calls))
    assert ((await framework.resume(c=True)).asked["c"]["summary"], shop.ran) == ("Refund 70 on a", [60])


async def test_without_a_checkpointer_the_model_is_told_and_tries_again(admin, ana):
    framework = LangChainSync(Shop(False).functions, admin.user, OPTIONS)
    framework.has_checkpointer = False
    assert "ask the person to approve" in (await framework.start(c=refund(60))).told["c"]
    await ana.approve((await ana.requests())[0].id)
    assert (await framework.start(d=refund(60))).told == {"d": "refunded 60"}


async def test_a_langchain_tool_that_is_a_class_and_has_an_artifact(ana):
    class Own(BaseTool):
        name: str = "refund"
        description: str = "Refunds"
        response_format: str = "content_and_artifact"

        def _run(self, order: str, dollars: int, run_manager=None):
            return "refunded", {"cents": dollars * 100}

    [own] = parley.langchain.guarded([Own()], ana, **ONLY_REFUND)

    def call(dollars):
        return own.ainvoke({"type": "tool_call", "id": "c", "name": "refund", "args": refund(dollars)[1]})

    assert [(await call(40)).artifact for _ in range(2)] == [{"cents": 4000}] * 2
    assert ((await call(300)).status, await spent(ana)) == ("error", 4000)


async def test_a_langchain_tool_with_a_way_round_the_guard_is_refused(ana):
    class Own(BaseTool):
        def _run(self): ...
        def invoke(self, *_): ...

    with pytest.raises(TypeError, match="its own invoke"):
        parley.langchain.guarded([Own(name="own", description="")], ana, service="shop")


def with_context(kind):
    def for_openai(context: agents.RunContextWrapper, order: str, dollars: Decimal) -> str:
        """Refunds."""
        return context.context["who"]

    async def for_pydantic(context: "pydantic_ai.RunContext[str]", order: str, dollars: Decimal) -> str:
        """Refunds."""
        return context.deps

    def for_langchain(
        order: str,
        dollars: Decimal,
        context: ToolRuntime[dict],
        state: "Annotated[dict, InjectedState]",
        id: Annotated[str, InjectedToolCallId],
        config: RunnableConfig,
    ) -> str:
        """Refunds."""
        return context.context["who"]

    function, decorator = {
        OpenAI: (for_openai, agents.function_tool),
        Pydantic: (for_pydantic, pydantic_ai.Tool),
        LangChain: (for_langchain, tool),
    }[kind]
    function.__name__ = "refund"
    return function, decorator


@pytest.mark.parametrize("kind", [OpenAI, Pydantic, LangChain])
@pytest.mark.parametrize("beneath", [True, False], ids=["gated", "adapter"])
async def test_a_frameworks_context_is_not_judged(kind, beneath, admin, ana):
    function, decorator = with_context(kind)
    if beneath:
        function = gated(lambda context: ana, "shop", class_="purchase", price=PRICE)(function)
    made = decorator(function)
    assert made.description == "Refunds."
    assert (await kind([made], None if beneath else admin.user, ONLY_REFUND).start(c=refund("1.50"))).told == {
        "c": "ana"
    }
    entry = (await ana.log()).entries[0]
    assert entry.arguments == {"order": "a", "dollars": "1.50"}


async def call_mcp(server, name, given):
    async def agree(*_):
        pytest.fail("the client was asked")

    async with fastmcp.Client(server, elicitation_handler=agree) as client:
        result = await client.call_tool(name, given, raise_on_error=False)
    return result.is_error, result.content[0].text


@pytest.mark.parametrize("is_mounted", [False, True])
async def test_fastmcp_tells_the_model_and_the_application_answers(admin, ana, is_mounted):
    shop = Shop(False)
    server = fastmcp.FastMCP("shop", tools=shop.functions, mask_error_details=True)
    if is_mounted:
        server, inner = fastmcp.FastMCP("outer", mask_error_details=True), server
        server.mount(inner)
    parley.fastmcp.guarded(server, lambda context: admin.user("ana" if context.fastmcp is server else "ben"), **OPTIONS)
    async with fastmcp.Client(server) as client:
        assert [(each.name, each.description) for each in await client.list_tools()][0] == ("refund", "Refunds.")
    assert await call_mcp(server, *refund(40)) == (False, "refunded 40")
    failed, text = await call_mcp(server, "mail", {"to": "eve@example.com" if is_mounted else "ana@example.com"})
    assert failed and "eve@example.com" in text and "next: " in text
    for dollars in (60, 70):
        assert "ask the person to approve" in (await call_mcp(server, *refund(dollars)))[1]
    yes, no = sorted(await ana.requests(), key=lambda request: request.summary)
    await ana.approve(yes.id)
    await ana.refuse(no.id, "too much")
    assert "too much" in (await call_mcp(server, *refund(70)))[1]
    outcomes = await asyncio.gather(*(call_mcp(server, *refund(60)) for _ in range(3)))
    assert sorted(failed for failed, _ in outcomes) == [False, True, True]
    assert (shop.ran, await spent(ana)) == ([40, 60], 10000)


@pytest.mark.parametrize("beneath", [True, False], ids=["gated", "adapter"])
async def test_fastmcps_context_and_dependencies_are_not_judged(ana, beneath):
    def refund(order: str, dollars: Decimal, context: fastmcp.Context, database=Depends(object)):  # noqa: B008
        yield context.fastmcp.name

    server = fastmcp.FastMCP("shop")
    if beneath:
        refund = gated(ana, "shop", class_="purchase", price=PRICE)(refund)
    else:
        parley.fastmcp.guarded(server, ana, **ONLY_REFUND)
    server.tool(refund)
    assert await call_mcp(server, "refund", {"order": "a", "dollars": 2}) == (False, '["shop"]')
    entry = (await ana.log()).entries[0]
    assert entry.arguments == {"order": "a", "dollars": "2"}


@pytest.mark.parametrize("is_mounted", [False, True])
async def test_a_fastmcp_tool_that_asks_for_input_counts_once_under_a_key(ana, is_mounted):
    def refund(order: str, dollars: int, context: fastmcp.Context) -> str | InputRequiredResult:
        return "refunded" if context.request_state else InputRequiredResult(request_state="asked")

    server = fastmcp.FastMCP("shop", tools=[refund])
    if is_mounted:
        server, inner = fastmcp.FastMCP("outer"), server
        server.mount(inner)
    tools = {"refund": REFUND | {"idempotency_key": lambda order: order}}
    parley.fastmcp.guarded(server, ana, service="shop", tools=tools)
    for _ in range(2):
        assert await call_mcp(server, "refund", {"order": "a", "dollars": 40}) == (False, "refunded")
    assert (await spent(ana), await ana.doubts()) == (4000, [])


async def test_fastmcp_runs_nothing_while_a_description_has_no_tool(ana):
    server = parley.fastmcp.guarded(fastmcp.FastMCP("shop", tools=Shop(False).functions[:1]), ana, **OPTIONS)
    with pytest.raises(BadRequest, match="no tool mail"):
        await server.call_tool(*refund(1))

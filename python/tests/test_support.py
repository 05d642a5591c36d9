"""The support desk of `examples/python`, over HTTP."""

import json
import re
import runpy
import time
from contextlib import asynccontextmanager

import httpx
import pytest
from conftest import ROOT
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel
from servers import asgi_server

from parley import Admin, SecretKey

OWN_PAGE = {"sec-fetch-site": "same-origin"}


def obey(messages, _):
    """Makes the call that was typed, and repeats what it is told."""
    last = messages[-1].parts[-1]
    if isinstance(last, UserPromptPart) and last.content.startswith("Staff"):
        call = re.search(r"make it now: (\w+) (.*)", last.content)
        return ModelResponse([ToolCallPart(*call.groups()) if call else TextPart(last.content)])
    part = ToolCallPart(*json.loads(last.content)) if isinstance(last, UserPromptPart) else TextPart(last.content)
    return ModelResponse([part])


class Desk:
    def __init__(self):
        self.done = []

    async def refund(self, order_id: str, cents: int) -> str:
        self.done.append((order_id, cents))
        return "refunded"

    async def mail(self, to: str, text: str) -> str:
        self.done.append(to)
        return text

    async def login(self, request):
        return (name, f"{name}@example.com") if (name := request.headers.get("name")) else None

    @asynccontextmanager
    async def serving(self, admin):
        make = runpy.run_path(str(ROOT / "examples/python/support.py"))["support_desk"]
        async with (
            asgi_server(make(admin, FunctionModel(obey), self, self.login)) as address,
            httpx.AsyncClient(base_url=f"http://{address}", follow_redirects=True) as self.http,
        ):
            yield self

    async def say(self, name, tool, **arguments):
        return (await self.post(name, "/chat", text=json.dumps([tool, arguments]))).text

    async def post(self, name, path, headers=OWN_PAGE, **form):
        return await self.http.post(path, data=form, headers={"name": name, **headers})


@pytest.fixture
async def desk(admin):
    async with Desk().serving(admin) as desk:
        yield desk


def request_on(page):
    [id] = re.findall(r'name="id" value="(.*?)"', page)
    return id


async def test_an_order_has_a_budget_which_only_its_own_page_lifts(desk):
    for order in ("1", "2"):
        assert "refunded" in await desk.say("ana", "refund", order_id=order, cents=4000)
    id = request_on(await desk.say("ana", "refund", order_id="1", cents=2000))

    assert id not in (await desk.http.get("/", headers={"name": "ben"})).text
    assert (await desk.post("ben", "/answer", id=id, answer="yes")).status_code == 409
    assert (await desk.post("", "/answer", id=id, answer="yes")).status_code == 401
    for headers in ({}, {"sec-fetch-site": "cross-site"}, {"sec-fetch-site": "same-site"}):
        assert (await desk.post("ana", "/answer", headers, id=id, answer="yes")).status_code == 403
    assert request_on(await desk.say("ana", "refund", order_id="3", cents=1)) == id
    assert len(desk.done) == 2

    assert "refunded" in (await desk.post("ana", "/answer", id=id, answer="yes")).text
    await desk.post("ana", "/answer", id=id, answer="yes")
    assert desk.done == [("1", 4000), ("2", 4000), ("1", 2000)]
    assert "next: " in await desk.say("ana", "refund", order_id="4", cents=50000)


async def test_mail_goes_only_to_the_customer_and_the_models_text_stays_text(desk):
    assert "&lt;script&gt;" in await desk.say("ana", "mail", to="ana@example.com", text="<script>")
    page = await desk.say("ana", "mail", to="ben@example.com", text="</pre><script>")
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert "refused" in (await desk.post("ana", "/answer", id=request_on(page), answer="no")).text
    assert desk.done == ["ana@example.com"]


@pytest.mark.parametrize(("answer", "says", "done"), [("yes", "refunded", [("1", 6000)]), ("no", "refused", [])])
async def test_the_model_goes_on_after_an_answer_for_which_no_call_is_held(admin, answer, says, done):
    async with Desk().serving(admin) as desk:
        id = request_on(await desk.say("ana", "refund", order_id="1", cents=6000))
    async with Desk().serving(admin) as restarted:
        assert says in (await restarted.post("ana", "/answer", id=id, answer=answer)).text
    assert restarted.done == done


async def test_an_expired_grant_is_renewed_and_a_revoked_one_is_not():
    now = time.time()
    async with Admin(SecretKey.generate(), ":memory:", clock=lambda: now) as admin, Desk().serving(admin) as desk:
        for name in ("ana", "ben"):
            await desk.say(name, "refund", order_id="1", cents=4000)
        await admin.user("ben").revoke()
        now += 31 * 86400
        assert "refunded" in await desk.say("ana", "refund", order_id="2", cents=100)
        assert request_on(await desk.say("ana", "refund", order_id="1", cents=4000))
        assert "refunded" not in await desk.say("ben", "refund", order_id="2", cents=100)

"""A support agent that refunds and sends mail, as a web application with its own approval page.

Serve `support_desk(Admin(key, store), model, shop, login)` with uvicorn.
"""

import json
from collections.abc import Awaitable, Callable
from html import escape
from typing import Any, Protocol

from pydantic_ai import Agent, AgentRunResult, DeferredToolRequests
from pydantic_ai.models import Model
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from parley import Admin, ErrorCode, Fault, State, Tool, User
from parley.pydantic_ai import guarded

POLICY = """
send = { budget = "20 uses a day", or_ask.contacts = [{ value = "customer" }] }
purchase = { budget = "50 USD for each order_id", or_deny.budget = "500 USD a day" }
"""
TOOLS: dict[str, Tool] = {
    "refund": {"class": "purchase", "price": {"argument": "cents", "unit": "minor", "currency": "USD"}},
    "mail": {"class": "send", "contacts": "to", "summary": lambda to: f"Write to {to}"},
}
HEADERS = {"content-security-policy": "default-src 'none'; frame-ancestors 'none'", "cache-control": "no-store"}
CHAT = '<form method="post" action="/chat"><label>Message <input name="text"></label> <button>Send</button></form>'
ASK = """<form method="post" action="/answer"><pre>{text}</pre><input type="hidden" name="id" value="{id}">
<button name="answer" value="yes">Approve</button> <button name="answer" value="no">Refuse</button></form>"""

Login = Callable[[Request], Awaitable[tuple[str, str] | None]]
"""YOUR login. Whoever it lets in can approve, so it gives the id and the customer of a case that staff have open."""


class Shop(Protocol):
    async def refund(self, order_id: str, cents: int) -> str: ...
    async def mail(self, to: str, text: str) -> str: ...


def support_desk(admin: Admin, model: Model | str, shop: Shop, login: Login) -> Starlette:
    # A user's guard cannot sign, so only what is answered on the page counts.
    tools = guarded([shop.refund, shop.mail], lambda context: context.deps.guard, service="shop.example", tools=TOOLS)
    agent = Agent(model, deps_type=User, toolsets=[tools], output_type=[str, DeferredToolRequests])
    chats: dict[str, AgentRunResult[Any]] = {}  # with several processes, keep these in your database
    news: dict[str, str] = {}  # and these: answers that no held call will bring to the model

    async def user_of(request: Request) -> User:
        # Browsers set this header themselves, so another site's form cannot answer.
        if request.method == "POST" and request.headers.get("sec-fetch-site") != "same-origin":
            raise HTTPException(403)
        if not (session := await login(request)):
            raise HTTPException(401)
        user = admin.user(session[0])
        if (state := (await user.status()).state) is State.CREATED:
            await user.grant(POLICY, {"customer": session[1]})
        elif state is State.EXPIRED:
            await user.renew()
        return user

    async def carry_on(user: User, typed: str = "") -> Response:
        """Once nothing waits, lets the model go on: with the calls that were held, the news, and what was typed."""
        last = chats.get(user.id)
        held = last.output.build_results(approve_all=True) if last and not isinstance(last.output, str) else None
        if not await user.requests() and ((said := news.pop(user.id, "") + typed or None) or held):
            history = last.all_messages() if last else None
            chats[user.id] = await agent.run(said, deps=user, message_history=history, deferred_tool_results=held)
        return RedirectResponse("/", 303)

    async def page(request: Request) -> Response:
        user = await user_of(request)
        reply = last.output if (last := chats.get(user.id)) and isinstance(last.output, str) else ""
        forms = "".join(ASK.format(text=escape(each.text), id=escape(each.id)) for each in await user.requests())
        return HTMLResponse(f"<!doctype html><title>Support</title><p>{escape(reply)}</p>{forms or CHAT}", 200, HEADERS)

    async def chat(request: Request) -> Response:
        user = await user_of(request)
        async with request.form() as form:
            return await carry_on(user, str(form.get("text", "")))

    async def answer(request: Request) -> Response:
        user = await user_of(request)
        async with request.form() as form:
            id, is_yes = str(form.get("id")), form.get("answer") == "yes"
        calls = {each.id: f"{each.capability} {json.dumps(each.params)}" for each in await user.requests()}
        try:
            await (user.approve if is_yes else user.refuse)(id)
        except Fault as fault:
            if fault.code is ErrorCode.UNAVAILABLE:
                raise
            raise HTTPException(409, "That request is not waiting for you.") from fault
        held = last.output.metadata if (last := chats.get(user.id)) and not isinstance(last.output, str) else {}
        if id in calls and all(question["request"] != id for question in held.values()):
            verdict = "approved this call, so make it now" if is_yes else "refused this call"
            news[user.id] = news.get(user.id, "") + f"Staff have {verdict}: {calls[id]}\n"
        return await carry_on(user)

    posts = [Route("/chat", chat, methods=["POST"]), Route("/answer", answer, methods=["POST"])]
    return Starlette(routes=[Route("/", page), *posts])

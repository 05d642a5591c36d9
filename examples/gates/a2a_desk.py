"""An A2A agent that tells each sender for whom it acts. It trusts PARLEY_TRUST, and prints its URL."""

import json
import socket

import parley.a2a
import uvicorn
from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from parley import Fault, Guard
from starlette.applications import Starlette

guard = Guard()


class Desk(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        try:
            sender = await parley.a2a.check(guard, context.message, "desk.example")
            text = json.dumps({"principal": sender.principal, "verified": sender.verified, "scope": sender.scope})
        except Fault as fault:
            text = f"refused: {fault}"
        await event_queue.enqueue_event(new_text_message(text))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        pass


listener = socket.create_server(("127.0.0.1", 0))
url = f"http://127.0.0.1:{listener.getsockname()[1]}"
card = AgentCard(
    name="Desk",
    description="Says for whom you act",
    version="1",
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[AgentSkill(id="who", name="Who", description="Names your person", tags=["authority"])],
    supported_interfaces=[AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")],
    capabilities=AgentCapabilities(streaming=True, extensions=[parley.a2a.extension("desk.example")]),
)
handler = DefaultRequestHandler(Desk(), InMemoryTaskStore(), card)
app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])
print(url, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

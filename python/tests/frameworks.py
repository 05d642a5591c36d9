"""Each framework under a scripted model, behind one face. Every turn is made of new objects and a stored state."""

import asyncio
import json
import pickle
from dataclasses import dataclass, field

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

import parley.langchain
import parley.openai_agents
import parley.pydantic_ai


@dataclass
class Turn:
    told: dict
    """What the model has read, by the call's id."""
    asked: dict
    """What the application is asked."""


@dataclass
class Framework:
    """`start` takes calls as `id=(name, arguments)`, and `resume` answers as `id=True`, or a reason to refuse."""

    functions: list
    choose: object
    options: dict
    who: str = "ana"
    stored: object = field(default=None, init=False)


class OpenAI(Framework):
    def agent(self, *steps):
        tools = self.functions
        if self.choose:
            tools = parley.openai_agents.guarded(tools, lambda run: self.choose(run.context["who"]), **self.options)
        return agents.Agent(name="a", tools=tools, model=ScriptedModel([*steps, [assistant_message("done")]]))

    async def start(self, **calls):
        agent = self.agent([function_call(name, given, call_id=id) for id, (name, given) in calls.items()])
        return await self.turn(agent, "go", context={"who": self.who})

    async def resume(self, always=False, then=(), **answers):
        agent = self.agent(*then)
        state = await agents.RunState.from_string(agent, self.stored)
        for item in state.get_interruptions():
            if (answer := answers.get(item.call_id)) is True:
                state.approve(item, always_approve=always)
            elif answer:
                await parley.openai_agents.reject(self.choose(self.who), state, item, answer)
        return await self.turn(agent, state)

    async def turn(self, agent, input, **more):
        result = await agents.Runner.run(agent, input, run_config=agents.RunConfig(tracing_disabled=True), **more)
        self.stored = result.to_state().to_string() if result.interruptions else None
        outputs = [item for item in result.to_input_list() if item.get("type") == "function_call_output"]
        asked = {
            item.call_id: await parley.openai_agents.question(self.choose(self.who), item)
            for item in result.interruptions
        }
        return Turn({item["call_id"]: item["output"] for item in outputs}, asked)


class Pydantic(Framework):
    async def start(self, **calls):
        return await self.turn([ToolCallPart(name, given, id) for id, (name, given) in calls.items()], "go")

    async def resume(self, **answers):
        approvals = {
            id: pydantic_ai.ToolDenied(answer) if isinstance(answer, str) else answer for id, answer in answers.items()
        }
        results = pydantic_ai.DeferredToolResults(approvals=approvals)
        return await self.turn(
            None, message_history=ModelMessagesTypeAdapter.validate_json(self.stored), deferred_tool_results=results
        )

    async def turn(self, calls, *prompt, **more):
        model = FunctionModel(lambda messages, _: ModelResponse(calls if len(messages) == 1 else [TextPart("done")]))
        if self.choose:
            toolset = parley.pydantic_ai.guarded(self.functions, lambda run: self.choose(run.deps), **self.options)
        else:
            toolset = pydantic_ai.FunctionToolset(self.functions)
        agent = pydantic_ai.Agent(model, toolsets=[toolset], output_type=[str, pydantic_ai.DeferredToolRequests])
        result = await agent.run(*prompt, deps=self.who, **more)
        self.stored = result.all_messages_json()
        parts = [
            part for message in result.all_messages() for part in message.parts if isinstance(part, ToolReturnPart)
        ]
        waiting = [] if isinstance(result.output, str) else result.output.approvals
        asked = {call.tool_call_id: result.output.metadata.get(call.tool_call_id) for call in waiting}
        return Turn({part.tool_call_id: part.content for part in parts}, asked)


class Model(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


class LangChain(Framework):
    is_async, has_checkpointer = True, True

    def graph(self, tools, saver, said):
        return create_agent(Model(messages=iter([*said, AIMessage("done")])), tools, checkpointer=saver)

    async def start(self, **calls):
        self.stored = None
        calls = [{"name": name, "args": json.loads(json.dumps(given)), "id": id} for id, (name, given) in calls.items()]
        return await self.turn({"messages": ["go"]}, AIMessage("", tool_calls=calls))

    async def resume(self, **answers):
        def value(id):
            answer = {"approve": True} if answers[id] is True else {"approve": False, "reason": answers[id]}
            return {"call": self.interrupts[id].value["call"], **answer}

        return await self.turn(Command(resume={self.interrupts[id].id: value(id) for id in answers}))

    async def turn(self, input, *said):
        tools, saver = self.functions, InMemorySaver()
        if self.choose:
            tools = parley.langchain.guarded(tools, lambda runtime: self.choose(runtime.context["who"]), **self.options)
        if self.stored:
            for name, kept in pickle.loads(self.stored).items():
                getattr(saver, name).update(kept)
        graph = self.graph(tools, saver if self.has_checkpointer else None, said)
        arguments = {"input": input, "config": {"configurable": {"thread_id": "1"}}, "context": {"who": self.who}}
        state = await (graph.ainvoke(**arguments) if self.is_async else asyncio.to_thread(graph.invoke, **arguments))
        self.stored = pickle.dumps({name: dict(getattr(saver, name)) for name in ("storage", "writes", "blobs")})
        self.interrupts = {each.value["tool_call_id"]: each for each in state.get("__interrupt__", ())}
        told = {
            message.tool_call_id: message.content for message in state["messages"] if isinstance(message, ToolMessage)
        }
        return Turn(told, {id: each.value for id, each in self.interrupts.items()})


class LangChainSync(LangChain):
    is_async = False


class Node(LangChain):
    """All the calls of a reply share one task, which runs again as a whole."""

    def graph(self, tools, saver, said):
        graph = (
            StateGraph(MessagesState)
            .add_node("model", lambda _: {"messages": list(said)})
            .add_node("tools", ToolNode(tools))
        )
        return graph.add_edge(START, "model").add_edge("model", "tools").compile(saver)


class NodeSync(Node):
    is_async = False


ALL = [OpenAI, Pydantic, LangChain, LangChainSync, Node, NodeSync]

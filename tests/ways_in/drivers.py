"""One driver for each way in. Each plays a caller who sends a message, and can send it again."""

import uuid
from collections import defaultdict
from dataclasses import dataclass, field

import httpx
import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from app.mcp.server import create_server
from app.web.server import create_app
from errors import RecollectError
from memory.middleware import MemoryMiddleware
from state.context import Context
from tests.web.serving import bearer

FAILURES = (RecollectError, httpx.HTTPStatusError, ConnectionError)
"""What a caller sees of a turn that fails. The middleware passes on the model's own error."""


@dataclass
class Message:
    text: str
    user: str = "ana"
    thread: str = "t"
    private: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    history: list[dict] = field(default_factory=list)
    """The chat up to and including this message, for a caller that sends all of it each time."""

    @property
    def config(self):
        return {"configurable": {"thread_id": self.thread}}

    @property
    def context(self):
        return Context(self.user, remember=not self.private)


class Driver:
    def __init__(self, agent):
        self.agent, self.histories = agent, defaultdict(list)

    async def say(self, text, **options):
        """Send a new message, and wait for whatever it leaves to the background."""
        self.last = self.compose(text, **options)
        await self.send_again()

    async def send_again(self):
        reply = await self.send(self.last)
        answered = [*self.last.history, {"role": "assistant", "content": reply}]
        self.histories[self.chat_of(self.last)] = answered
        await self.agent.engine.flush()

    def compose(self, text, **options):
        message = Message(text, **options)
        history = self.histories[self.chat_of(message)]
        history.append({"role": "user", "content": text})
        message.history = list(history)
        return message

    def chat_of(self, message):
        return message.user, message.thread

    async def send(self, message):
        """Run one turn, and return its reply."""
        raise NotImplementedError


class Chat(Driver):
    async def send(self, message, **options):
        options = {"message_id": message.id, "remember": not message.private, **options}
        where = {"user_id": message.user, "thread_id": message.thread}
        return (await self.agent.chat(message.text, **where, **options)).reply

    async def regenerate(self):
        await self.send(self.last, replaces=self.last.id, message_id=None)


class Graph(Driver):
    """The bare graph, given the store and checkpointer as a LangGraph server gives them."""

    def __init__(self, agent):
        super().__init__(agent)
        self.graph = agent.builder.compile(agent.engine.checkpointer, store=agent.engine.store)

    async def send(self, message):
        given = {"messages": [HumanMessage(message.text, id=message.id)]}
        state = await self.graph.ainvoke(given, message.config, context=message.context)
        return state["messages"][-1].text


class Remember(Driver):
    """An app that calls its own model between `recall` and `remember`."""

    async def send(self, message):
        memory = self.agent.engine.user(message.user)
        block = await memory.recall(message.text)
        reply = await self.agent.model.ainvoke([SystemMessage(block.text), *message.history])
        await memory.remember([*message.history, reply], message.thread, private=message.private)
        return reply.text


class Middleware(Driver):
    """`create_agent` with a checkpointer, which is sent only the new message."""

    keeps_history = True

    def __init__(self, agent):
        super().__init__(agent)
        self.graph = create_agent(
            agent.model,
            agent.profile.tools,
            middleware=[MemoryMiddleware(agent.engine)],
            context_schema=Context,
            checkpointer=InMemorySaver() if self.keeps_history else None,
        )

    async def send(self, message):
        new = [HumanMessage(message.text, id=message.id)]
        given = {"messages": new if self.keeps_history else message.history}
        state = await self.graph.ainvoke(given, message.config, context=message.context)
        return state["messages"][-1].text


class StatelessMiddleware(Middleware):
    """`create_agent` with no checkpointer, which is sent the whole history each time."""

    keeps_history = False


class Web(Driver):
    def __init__(self, agent):
        super().__init__(agent)
        self.transport = httpx.ASGITransport(create_app(agent, agent.settings))

    async def request(self, method, path, body=None, *, user="ana", headers=()):
        async with httpx.AsyncClient(transport=self.transport, headers=bearer(user)) as client:
            url = f"http://localhost{path}"
            response = await client.request(method, url, json=body, headers=dict(headers))
        return response.raise_for_status().json()


class Http(Web):
    async def send(self, message, **options):
        body = {"text": message.text, "message_id": message.id, "remember": not message.private}
        path = f"/api/threads/{message.thread}/messages"
        return (await self.request("POST", path, body | options, user=message.user))["reply"]

    regenerate = Chat.regenerate


class V1(Web):
    """An OpenAI client that sends no ids. Its private turns are Open WebUI's temporary chats."""

    def chat_of(self, message):
        return message.user, message.thread, message.private

    async def send(self, message):
        body = {"model": "recollect", "messages": message.history}
        headers = {"X-OpenWebUI-Chat-Id": "temporary:tab"} if message.private else {}
        answer = await self.request(
            "POST", "/v1/chat/completions", body, user=message.user, headers=headers
        )
        return answer["choices"][0]["message"]["content"]

    regenerate = Driver.send_again


class Mcp(Driver):
    """A client whose model calls `recall` and then `remember`. The server never sees a reply."""

    async def send(self, message):
        server = create_server(self.agent.engine, self.agent.memory(message.user))
        for tool in "recall", "remember":
            result = await server.call_tool(tool, {"text": message.text})
        return str(result)


DRIVERS = {
    "chat": Chat,
    "graph": Graph,
    "remember": Remember,
    "middleware": Middleware,
    "stateless": StatelessMiddleware,
    "http": Http,
    "v1": V1,
    "mcp": Mcp,
}


def through(*names):
    """Run a test once for each of these ways in."""
    return pytest.mark.parametrize("driver", names)


def through_all_but(*names):
    return through(*(name for name in DRIVERS if name not in names))

"""A `create_agent` with memory, which a test can call with `ainvoke` or with `invoke`."""

import asyncio

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from graph.testing import ScriptedModel
from memory.middleware import MemoryMiddleware

BEES, KAYAK, LITHIUM = "I keep bees", "I own a kayak", "I take lithium"
THREAD = {"configurable": {"thread_id": "t"}}


class Model(ScriptedModel):
    def _generate(self, messages, *args, **options):
        return asyncio.run(self._agenerate(messages))


def look() -> str:
    """Look something up."""
    return "Found."


class Host:
    def __init__(self, engine, *, sync=False, memory_first=True):
        self.engine, self.sync, self.memory_first = engine, sync, memory_first
        self.checkpointer = InMemorySaver()

    def build(self, *script, beside=(), tools=(look,), **options):
        """Make the agent, or make it again on the same checkpoints."""
        memory, self.model = MemoryMiddleware(self.engine), Model(*script)
        middleware = [memory, *beside] if self.memory_first else [*beside, memory]
        options = {"middleware": middleware, "checkpointer": self.checkpointer, **options}
        self.agent = create_agent(self.model, tools, **options)

    async def say(self, *messages, **context):
        return await self.run({"messages": list(messages)}, **context)

    async def run(self, given, **context):
        context = {"user_id": "ana", **context}
        try:
            if self.sync:
                return await asyncio.to_thread(self.agent.invoke, given, THREAD, context=context)
            return await self.agent.ainvoke(given, THREAD, context=context)
        finally:
            await self.engine.flush()

    async def memories(self, user="ana"):
        """Each memory's text, as often as it was said."""
        found = await self.engine.user(user).list(status="all")
        return [memory.text for memory in found for _ in range(memory.confirmations)]

    async def transcript(self, user="ana"):
        threads = self.engine.user(user).threads
        ids = [thread["id"] for thread in await threads.list()]
        return [entry["text"] for id_ in ids for entry in await threads.transcript(id_)]

    async def recallable(self, query, user="ana"):
        return str(await self.engine.user(user).conversations.search(query))

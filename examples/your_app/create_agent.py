"""Memory in one line, for LangChain's `create_agent`. Needs MODEL and OPENAI_API_KEY."""

import asyncio
import os
from dataclasses import dataclass

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from recollect import open_memory
from recollect.middleware import MemoryMiddleware


@dataclass
class Context:
    user_id: str


async def main() -> None:
    model = ChatOpenAI(model=os.environ["MODEL"])
    async with open_memory(model=model) as engine:
        agent = create_agent(model, middleware=[MemoryMiddleware(engine)], context_schema=Context)
        for text in ("I keep bees.", "Suggest a present for me."):  # two conversations
            given = {"role": "user", "content": text}
            result = await agent.ainvoke({"messages": [given]}, context=Context("ana"))
            print(result["messages"][-1].text)
            await engine.flush()  # only because the next message follows at once


asyncio.run(main())

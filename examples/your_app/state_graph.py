"""Memory in a StateGraph of your own. Needs MODEL and OPENAI_API_KEY."""

import asyncio
import os

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from recollect import open_memory


class State(MessagesState):
    user_id: str


async def main() -> None:
    model = ChatOpenAI(model=os.environ["MODEL"])
    async with open_memory(model=model) as engine:

        async def answer(state: State) -> MessagesState:
            memory = engine.user(state["user_id"])
            block = await memory.recall(state["messages"][-1].text)
            system = SystemMessage(f"Be brief.\n\n{block.text}")
            reply = await model.ainvoke([system, *state["messages"]])
            await memory.remember([*state["messages"], reply])
            return {"messages": [reply]}

        graph = StateGraph(State).add_node(answer).add_edge(START, "answer").compile()
        for text in ("I keep bees.", "Suggest a present for me."):  # two conversations
            result = await graph.ainvoke({"messages": [HumanMessage(text)], "user_id": "ana"})
            print(result["messages"][-1].text)
            await engine.flush()  # only because the next message follows at once


asyncio.run(main())

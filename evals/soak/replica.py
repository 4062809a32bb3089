"""One replica: the real server over a scripted model, with a one-node graph to compare it to."""

import asyncio
import json
import re
import sys
import time
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from app.web import logs, server, serving
from app.web.chat_routes import Message
from graph.agent import open_agent
from graph.testing import ScriptedModel
from settings import load_settings

MODEL_SECONDS = 0.5
FACT = re.compile(r"u\d+n\d+")
"""Each turn states one fact, named for its user and its number."""
THROTTLE = Path("throttle")
"""While this file exists, the model answers 429."""
OUTAGE = Path("outage")
"""While this file exists, the extractor cannot be reached, and so messages queue."""


class _RateLimited(Exception):
    status_code = 429


async def _think() -> None:
    if THROTTLE.exists():  # noqa: ASYNC240
        raise _RateLimited
    await asyncio.sleep(MODEL_SECONDS)


async def _reply(prompt: list[BaseMessage]) -> str:
    """Tell the client which facts the model was shown, as memories and in the thread."""
    await _think()
    whole = " ".join(message.text for message in prompt)
    said = " ".join(message.text for message in prompt if isinstance(message, HumanMessage))
    parts = {
        "memories": " ".join(re.findall(r"(?s)<memories>\n.*?</memories>", whole)),
        "thread": re.sub(r"(?s)<(memories|conversations)>\n.*?</\1>", "", said),
        "anywhere": whole,
    }
    # Each fact once, or every reply would repeat all earlier ones and soon outgrow the window.
    return json.dumps({name: sorted({*FACT.findall(text)}) for name, text in parts.items()})


async def _extract(prompt: list[BaseMessage]) -> dict[str, Any]:
    """The fact itself, and a profile field, which the user's next turn must be shown."""
    if OUTAGE.exists():  # noqa: ASYNC240
        raise ConnectionError
    await _think()
    (fact,) = FACT.findall(quote := prompt[-1].text)
    latest = {"text": f"Latest parcel: {fact}", "kind": "profile", "field": "latest"}
    return {"memories": [{"text": f"Ordered {fact}", "quote": quote}, {**latest, "quote": quote}]}


async def _main(port: int) -> None:
    settings, model = load_settings(), ScriptedModel(_reply)
    async with open_agent(settings, model=model, memory_model=ScriptedModel(_extract)) as agent:

        async def respond(state: MessagesState) -> dict[str, Any]:
            return {"messages": [await model.ainvoke(state["messages"])]}

        builder = StateGraph(MessagesState).add_node(respond).add_edge(START, "respond")
        one_node, app = (
            builder.compile(agent.engine.checkpointer),
            server.create_app(agent, settings),
        )

        @app.post("/one-node/threads/{thread}/messages")
        async def baseline(thread: str, message: Message) -> dict[str, str]:
            given = MessagesState(messages=[HumanMessage(message.text)])
            state = await one_node.ainvoke(
                given, {"configurable": {"thread_id": thread}}, durability="exit"
            )
            return {"reply": state["messages"][-1].text}

        @app.get("/cpu")
        async def cpu() -> float:
            return time.process_time()

        agent.engine.look_for_work()
        logs.log_as_json()
        await serving.serve(app, serving.listen(settings, "127.0.0.1", port))


if __name__ == "__main__":
    asyncio.run(_main(int(sys.argv[1])))

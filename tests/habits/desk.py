"""A help desk whose tools pause, and a scripted clerk who calls whichever the user names."""

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.types import interrupt

from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from nodes.tools import Run


@tool
async def refund() -> str:
    """Refund an order, if an operator agrees."""
    return f"Refund: {interrupt({'approver': 'operator', 'amount': 15})}."


@tool
async def paint(runtime: Run) -> str:
    """Ask for a colour, and note it."""
    colour = interrupt("Which colour?")
    await runtime.context.memory.add(f"Likes {colour}")
    return f"Painted {colour} by {runtime.context.channel}."


@tool
async def exchange() -> str:
    """Ask the customer, and then an operator."""
    size = interrupt("Which size?")
    return f"Size {size}: {interrupt({'approver': 'operator'})}."


PROFILE = Profile("A clerk.", tools=[refund, paint, exchange])
SERVED = {"PROFILE": "tests.habits.served_desk", "MODEL": "clerk", "MEMORY_MODEL": "extractor"}
"""The settings that put this desk in another process."""


def answer(prompt):
    """Calls the tools named, repeats their results, and recites the prompt if asked to."""
    last = prompt[-1]
    if last.type == "tool":
        return " ".join(message.text for message in prompt if message.type == "tool")
    if "Recite" in last.text:
        return "\n".join(message.text for message in prompt)
    calls = [calls_tool(t.name).tool_calls[0] for t in PROFILE.tools if t.name in last.text]
    return AIMessage("", tool_calls=calls) if calls else "Noted."


def clerk():
    return ScriptedModel(answer)


async def transcript(agent, thread="t", user="ana"):
    return [entry["text"] for entry in await agent.threads(user).transcript(thread)]

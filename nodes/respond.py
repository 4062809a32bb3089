"""Stream the reply, from the persona, the summary, the recalled memories and the window."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage
from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime

from errors import Erased, describe, model_failure
from memory import CJK, MemoryEngine, as_data, clean
from nodes.turn import reply_so_far, user_memory
from nodes.window import tool_calls, turns, window
from settings import Limits
from state.agent_state import AgentState, Update
from state.context import Context, resolve

_RULES = Path(__file__).with_suffix(".md").read_text("utf-8").strip()


async def respond(
    state: AgentState,
    runtime: Runtime[Context],
    *,
    engine: MemoryEngine,
    model: BaseChatModel | None,
    limits: Limits,
    persona: str = "",
    tools: Sequence[BaseTool] = (),
    fields: Sequence[str] = (),
) -> Update:
    if model is None:
        reply = _quote(state)
    else:
        instructions = _instructions(state, persona, fields, engine.clock())
        prompt = [instructions, *window(state["messages"], limits)]
        rounds = sum(bool(tool_calls(message)) for message in turns(state["messages"])[-1])
        reply = await _ask(model, prompt, tools if rounds < limits.tool_rounds else ())
    warnings = [] if tool_calls(reply) else await _log(state, runtime, engine, reply)
    return {"messages": [reply], "warnings": warnings}


async def after_respond(state: AgentState) -> str:
    return "tools" if tool_calls(state["messages"][-1]) else "catch_up"


def _instructions(
    state: AgentState, persona: str, fields: Sequence[str], now: datetime
) -> SystemMessage:
    """What changes least comes first, so that a provider can cache the prefix."""
    known: dict[str, Any] = {name: value for name, value in state.items() if name in fields}
    memories = [
        {name: value for name, value in memory.items() if name not in {"score", "why"}}
        for memory in state.get("recalled", [])
    ]
    parts = [
        persona,
        _RULES,
        f"Today is {now:%A %Y-%m-%d}.",
        as_data("summary", filter(None, [state.get("summary")])),
        as_data("thread_state", filter(None, [known])),
        as_data("memories", memories),
    ]
    return SystemMessage("\n\n".join(filter(None, parts)))


async def _ask(
    model: BaseChatModel, prompt: list[AnyMessage], tools: Sequence[BaseTool]
) -> AIMessage:
    try:
        reply = await (model.bind_tools(tools) if tools else model).ainvoke(prompt)
    except Exception as error:
        raise model_failure(error) from error
    if isinstance(reply.content, str):
        reply.content = clean(reply.content)
    if tool_calls(reply) and not tools:  # the cap on rounds holds even if the model ignores it
        return AIMessage(reply.text or "I could not finish that.", id=reply.id)
    return reply


def _quote(state: AgentState) -> AIMessage:
    """With no model, the answer is what was recalled, word for word."""
    chinese = re.search(f"[{CJK}]", state["messages"][-1].text)
    lines = [f'- "{memory["text"]}" ({memory["said"]})' for memory in state.get("recalled", [])]
    if not lines:
        return AIMessage("我没有想起相关的内容。" if chinese else "I recall nothing about that.")
    return AIMessage("\n".join(["我记得：" if chinese else "I recall:", *lines]))


async def _log(
    state: AgentState, runtime: Runtime[Context], engine: MemoryEngine, reply: AIMessage
) -> list[str]:
    if not state.get("epoch"):
        return ["The reply is missing from the transcript, which could not be written."]
    context = resolve(runtime)
    recalled = [{"id": memory["id"], "why": memory["why"]} for memory in state.get("recalled", [])]
    text = "\n\n".join(filter(None, [reply_so_far(state), reply.text]))
    try:
        await user_memory(state, runtime, engine).threads.log_reply(
            context.thread,
            {"text": text, "recalled": recalled},
            engine.clock(),
            used=[memory["id"] for memory in recalled if context.remember],
        )
    except Erased as error:
        return [str(error)]
    except Exception as error:
        return [f"The reply is missing from the transcript. {describe(error)}"]
    return []

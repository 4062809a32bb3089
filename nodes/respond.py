"""Stream the model's reply, and log it once the model has no more tools to call."""

import re
import uuid
from collections.abc import Sequence
from typing import cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime

from memory import CJK, MemoryEngine, only_states
from nodes.prompt import format_request, needs_ids, prompt_for
from nodes.support.reply import WARNINGS, ask, incomplete, required_tools
from nodes.turn import current_turn, instructions, opening, reply_so_far, users_time
from nodes.window import tool_calls, window
from settings import Limits
from state.agent_state import AgentState, Update, store_recall
from state.context import Context, resolve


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
    turn, update = current_turn(state, runtime, engine), Update()
    # No checkpoint keeps the background, so a run that is resumed or replayed recalls it again.
    # There is no `execution_info` when a test calls this node directly.
    if "recall_background" not in state and runtime.execution_info:
        in_window = [message.id or "" for message in window(state["messages"], limits)]
        update = store_recall(await turn.recall(window=in_window, with_ids=needs_ids(tools)))
        state = cast(AgentState, {**state, **update})

    if model is None:
        reply = _quote(state)
    else:
        now, context = users_time(state, engine), resolve(runtime)
        notes = [
            *instructions(state, runtime),
            opening(state),
            format_request(context.response_format),
        ]
        persona = "\n\n".join(filter(None, [persona, *notes])).strip()
        prompt = prompt_for(
            state, persona=persona, fields=fields, now=now, limits=limits, tools=tools
        )
        if not state.get("recall_background", {}).get("left_out"):  # nothing more to recall
            tools = required_tools(tools)
        async with turn.replying():
            reply = await ask(model, prompt, tools, limits, context.stop, context.response_format)

    if not tool_calls(reply):
        reply.id = reply.id or uuid.uuid4().hex
        text = "\n\n".join(filter(None, [reply_so_far(state), reply.text]))
        whole = reply.model_copy(update={"content": text})
        # With no model the reply only quotes memories, so it is not worth recalling.
        await turn.log_reply(whole, recalled=state.get("recalled", []), searchable=bool(model))
    warnings = [WARNINGS[why]] if (why := incomplete(reply)) else []
    return {**update, **turn.state, "messages": [reply], "warnings": turn.warnings + warnings}


async def after_respond(state: AgentState) -> str:
    return "tools" if tool_calls(state["messages"][-1]) else "catch_up"


def _quote(state: AgentState) -> AIMessage:
    """Reply without a model: acknowledge a statement, and quote what was recalled."""
    text = state["messages"][-1].text
    chinese = re.search(f"[{CJK}]", text)
    lines = ["好的。" if chinese else "Got it."] if only_states(text) else []
    if recalled := state.get("recalled"):
        lines.append("我记得：" if chinese else "I recall:")
        lines += [f'- "{memory["text"]}" ({memory["said"]})' for memory in recalled]
    nothing = "我没有想起相关的内容。" if chinese else "I recall nothing about that."
    return AIMessage("\n".join(lines) or nothing)

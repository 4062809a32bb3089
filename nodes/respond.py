"""Stream the reply, and add it to the transcript."""

import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime

from errors import Erased, describe
from memory import CJK, MemoryEngine
from nodes.log_turn import log_branch
from nodes.prompt import needs_ids, prompt_for
from nodes.retrieve_memory import retrieve_memory
from nodes.support.reply import WARNINGS, ask, incomplete
from nodes.turn import (
    check_owner,
    current_message,
    instructions,
    opening,
    reply_so_far,
    user_memory,
    users_time,
)
from nodes.window import tool_calls, turns
from settings import Limits
from state.agent_state import AgentState, Update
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
    check_owner(state, runtime)
    restored = await _restored(state, runtime, engine, limits, tools)
    state = cast(AgentState, {**state, **restored})
    if model is None:
        reply = _quote(state)
    else:
        now = users_time(state, engine)
        persona = "\n\n".join([persona, *instructions(state, runtime), opening(state)]).strip()
        prompt = prompt_for(
            state, persona=persona, fields=fields, now=now, limits=limits, tools=tools
        )
        rounds = sum(bool(tool_calls(message)) for message in turns(state["messages"])[-1])
        offered = tools if rounds < limits.tool_rounds else ()
        reply = await ask(model, prompt, offered, limits, resolve(runtime).stop)
    if tool_calls(reply):
        return {**restored, "messages": [reply], "warnings": []}
    reply.id = reply.id or uuid.uuid4().hex
    warnings = await _log(state, runtime, engine, reply, quoted=model is None)
    if why := incomplete(reply):
        warnings.append(WARNINGS[why])
    return {**restored, "messages": [reply], "last_logged": reply.id, "warnings": warnings}


async def after_respond(state: AgentState) -> str:
    return "tools" if tool_calls(state["messages"][-1]) else "catch_up"


async def _restored(
    state: AgentState,
    runtime: Runtime[Context],
    engine: MemoryEngine,
    limits: Limits,
    tools: Sequence[BaseTool],
) -> Update:
    """No checkpoint keeps the background, so a run that is resumed or replayed recalls it again."""
    if "recall_background" in state or runtime.execution_info is None:
        return {}
    with suppress(Exception):  # `_log` tries again, and reports the fault
        await log_branch(state, runtime, engine)
    again = await retrieve_memory(
        state, runtime, engine=engine, limits=limits, with_ids=needs_ids(tools)
    )
    return {name: again[name] for name in ("recalled", "recall_background")}


def _quote(state: AgentState) -> AIMessage:
    """With no model, the answer is what was recalled, word for word."""
    chinese = re.search(f"[{CJK}]", state["messages"][-1].text)
    lines = [f'- "{memory["text"]}" ({memory["said"]})' for memory in state.get("recalled", [])]
    if not lines:
        return AIMessage("我没有想起相关的内容。" if chinese else "I recall nothing about that.")
    return AIMessage("\n".join(["我记得：" if chinese else "I recall:", *lines]))


async def _log(
    state: AgentState,
    runtime: Runtime[Context],
    engine: MemoryEngine,
    reply: AIMessage,
    *,
    quoted: bool,
) -> list[str]:
    if not state.get("epoch"):
        return ["The reply is missing from the transcript, which could not be written."]
    speaker = user_memory(state, runtime, engine)
    private = not speaker.origin.remember
    recalled = [{"id": memory["id"], "why": memory["why"]} for memory in state.get("recalled", [])]
    text = "\n\n".join(filter(None, [reply_so_far(state), reply.text]))
    entry = {"id": reply.id, "text": text, "recalled": recalled, "private": private}
    if why := incomplete(reply):
        entry["incomplete"] = why
    try:
        await log_branch(state, runtime, engine)
        await speaker.conversations.log_reply(
            resolve(runtime).thread,
            entry,
            users_time(state, engine),
            answers=None if private or quoted else current_message(state, runtime, engine),
            recalled=[] if private else state.get("recalled", []),
        )
    except Erased as error:
        return [str(error)]
    except Exception as error:
        return [f"The reply is missing from the transcript. {describe(error)}"]
    return []

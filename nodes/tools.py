"""Run the tools that the model called. Whatever goes wrong becomes a message to the model."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime
from langgraph.types import Command, Overwrite
from pydantic import ValidationError

from errors import BadInput, NotFound
from memory import MemoryEngine, UserMemory, clean, clip
from nodes.turn import current_message, user_memory
from settings import Limits
from state.agent_state import AgentState, Update
from state.context import Context, resolve

log = logging.getLogger("recollect.tools")


@dataclass(frozen=True)
class ToolContext:
    user_id: str
    channel: str
    memory: UserMemory
    """This user's. What a tool writes to it has that tool as its source."""


Run = ToolRuntime[ToolContext, dict[str, Any]]
"""Give a tool the parameter `runtime: Run`. The model neither sees it nor can set it."""

Reducers = Mapping[str, Callable[[Any, Any], Any] | None]


async def tools(
    state: AgentState,
    runtime: Runtime[Context],
    *,
    engine: MemoryEngine,
    limits: Limits,
    offered: Sequence[BaseTool],
    fields: Reducers | None = None,
) -> Update:
    """`fields` are the state fields that tools may update, each with its reducer if it has one."""
    asked, context = cast(AIMessage, state["messages"][-1]), resolve(runtime)
    memory, reducers = user_memory(state, runtime, engine), fields or {}
    origin = replace(memory.origin, message=current_message(state, runtime, engine))

    async def run(call: ToolCall) -> object:
        tool = next((tool for tool in offered if tool.name == call["name"]), None)
        if tool is None:
            raise ToolException(f"No such tool. There are: {', '.join(t.name for t in offered)}.")
        own = memory.acting_for(replace(origin, source=f"tool:{tool.name}"))
        seen = ToolContext(context.user_id, context.channel, own)
        config, writer = ensure_config(), runtime.stream_writer
        given = Run(dict(state), seen, config, writer, call["id"], runtime.store)
        async with asyncio.timeout(limits.tool_timeout):
            return await _call(tool, call, given)

    # The calls run at once, but their updates apply in the order that the model made them.
    results = await asyncio.gather(*map(run, asked.tool_calls), return_exceptions=True)
    results += [ToolException("The arguments are not valid JSON.")] * len(asked.invalid_tool_calls)
    calls: list[Mapping[str, Any]] = [*asked.tool_calls, *asked.invalid_tool_calls]
    messages, changed = [], Update()
    for call, result in zip(calls, results, strict=True):
        try:
            text, update = _read(result)
            changed |= _updated({**state, **changed}, update, reducers)
            status = "success"
        except (Exception, asyncio.CancelledError) as error:  # the tool's: nothing is awaited here
            text, status = f"Error: {_explained(call['name'], error)}", "error"
        text = clip(clean(text), limits.tool_result_tokens)
        messages.append(
            ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status=status)
        )
    changed = {name: Overwrite(new) if reducers[name] else new for name, new in changed.items()}
    return {**changed, "messages": messages, "remembered": origin.changes}


async def _call(tool: BaseTool, call: ToolCall, runtime: Run) -> object:
    arguments, schema = dict(call["args"]), tool.get_input_schema()
    if "runtime" in getattr(schema, "model_fields", ()):
        arguments["runtime"] = runtime
    try:
        return await tool.ainvoke({**call, "args": arguments, "id": call["id"] or ""})
    except ValidationError as error:
        if error.title != schema.__name__:  # raised by the tool's own code, so it is internal
            raise
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise ToolException(f"Bad arguments. {'; '.join(faults)}") from None


def _read(result: Any) -> tuple[str, Update]:
    """What the model is told, and the update to state."""
    if isinstance(result, BaseException):
        raise result
    if isinstance(result, Command) and result.goto:
        raise ValueError("A tool's Command may update state, but not choose the next node.")
    update = dict(result.update or {}) if isinstance(result, Command) else {"messages": [result]}
    contents = [getattr(message, "content", message) for message in update.pop("messages", [])]
    lines = (c if isinstance(c, str) else json.dumps(c, ensure_ascii=False) for c in contents)
    return "\n".join(lines) or "Done.", update


def _updated(state: Mapping[str, Any], update: Update, reducers: Reducers) -> Update:
    """The fields' new values. A fault here fails one call; in the graph it would end the turn."""
    for name, new in update.items():
        if name not in reducers:
            raise ValueError(f"The profile has no state field {name!r}.")
        if (reducer := reducers[name]) and name in state:
            update[name] = reducer(state[name], new)
    # Whatever is not plain JSON raises here, rather than when the checkpoint is saved.
    return dict(_storable(json.loads(json.dumps(update))))


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {clean(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return clean(value) if isinstance(value, str) else value


def _explained(name: str, error: BaseException) -> str:
    if isinstance(error, ToolException | BadInput | NotFound):  # these are written to be read
        return str(error)
    log.warning("The tool %s failed with %s", name, type(error).__name__, exc_info=error)
    return (
        "The tool did not answer in time."
        if isinstance(error, TimeoutError)
        else "The tool failed."
    )

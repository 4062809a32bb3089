"""Run one tool call through LangGraph's ToolNode, and return its outcome as plain JSON.

This relies on private parts of ToolNode, so pyproject.toml bounds langgraph-prebuilt's version.
"""

import asyncio
import json
import logging
from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolInvocationError
from langgraph.runtime import Runtime
from langgraph.types import Command

from errors import BadInput, NotFound
from memory import clean_json
from nodes.window import MEDIA_TYPES
from state.agent_state import Update

log = logging.getLogger("recollect.tools")

_BINARY_FIELDS = {"base64", "data", "file_data"}


class Outcome(TypedDict):
    text: str
    """What the model is told."""
    status: Literal["success", "error"]
    update: Update
    remembered: list[Any]
    goto: NotRequired[str]
    """The node to which the tool hands the turn."""


class _ToolNode(ToolNode):
    def _validate_tool_command(self, command: Command[Any], *_: Any, **__: Any) -> Command[Any]:
        return command  # ToolNode would refuse one with no ToolMessage, which here means "Done."


async def call_tool(
    call: ToolCall, offered: Sequence[BaseTool], state: Update, runtime: Runtime[Any], limit: float
) -> Outcome:
    """Run a tool for at most `limit` seconds. A failure becomes an outcome that the model reads.

    ToolNode fills in the injected arguments, and drops any of them that the model sent.
    """
    tool = next((tool for tool in offered if tool.name == call["name"]), None)
    if tool is None:
        return failure(f"No such tool. There are: {', '.join(t.name for t in offered)}.")
    request = {
        "__type": "tool_call_with_context",
        "tool_call": {**call, "id": call["id"] or ""},
        "state": state,
    }
    try:
        node = _ToolNode(offered, handle_tool_errors=False)
        async with asyncio.timeout(limit):
            return _to_outcome(await node.ainvoke(request, runtime=runtime))
    except ToolInvocationError as error:
        if error.source.title != tool.get_input_schema().__name__:  # from the tool's own code
            return crash(tool.name, error.source)
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.source.errors())
        return failure(f"Bad arguments. {'; '.join(faults)}")
    except (ToolException, BadInput, NotFound) as error:  # their messages are safe to show
        return failure(str(error))
    except (Exception, asyncio.CancelledError) as error:
        running = asyncio.current_task()
        cancelled = running is not None and running.cancelling()
        if cancelled or isinstance(error, GraphBubbleUp) or is_invalid_resume(error):
            raise  # the run is pausing or stopping, which is no fault of the tool's
        return crash(tool.name, error)


def failure(reason: str) -> Outcome:
    return Outcome(text=f"Error: {reason}", status="error", update={}, remembered=[])


def crash(name: str, error: BaseException) -> Outcome:
    """Log an unexpected error, and tell the model only that the tool failed."""
    log.warning("The tool %s failed with %s", name, type(error).__name__, exc_info=error)
    timed_out = isinstance(error, TimeoutError)
    return failure("The tool did not answer in time." if timed_out else "The tool failed.")


def storable(update: Update) -> Update:
    """Return an update as plain JSON. Other values raise here, not when the checkpoint is saved."""
    return dict(clean_json(json.loads(json.dumps(update))))


def _to_outcome(output: Any) -> Outcome:
    """Convert ToolNode's output, which is a state update or a list of updates and Commands."""
    messages, update, goto = [], Update(), ""
    for part in output if isinstance(output, list) else [output]:
        update |= dict(part.update or {}) if isinstance(part, Command) else part
        messages += update.pop("messages", [])
        if isinstance(part, Command) and part.goto:
            if not isinstance(part.goto, str):
                raise ValueError("A tool's `goto` must be the name of one node.")
            goto, messages = part.goto, messages[-1:]  # a hand-off may send the whole history
    text = "\n".join(_text(getattr(message, "content", message)) for message in messages)
    failed = any(getattr(message, "status", None) == "error" for message in messages)
    status: Literal["success", "error"] = "error" if failed else "success"
    return Outcome(
        text=text or "Done.", status=status, update=storable(update), remembered=[], goto=goto
    )


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    if content and isinstance(content, list):  # content blocks, as an MCP server gives
        return "\n".join(map(_block_text, content))
    return json.dumps(content, ensure_ascii=False)


def _block_text(block: Any) -> str:
    if isinstance(block, dict) and block.get("type") == "text":
        return str(block.get("text", ""))
    if isinstance(block, dict) and _is_binary(block):
        return f"[{block.get('type')} not shown]"
    return block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)


def _is_binary(block: dict[str, Any]) -> bool:
    """Whether a block embeds a file, in LangChain's format or in a provider's own."""
    if "base64" in block:
        return True
    parts = [block, *(value for value in block.values() if isinstance(value, dict))]
    return block.get("type") in MEDIA_TYPES and any(
        name in _BINARY_FIELDS or str(value).startswith("data:")
        for part in parts
        for name, value in part.items()
    )

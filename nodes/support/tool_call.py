"""One tool call, run by LangGraph's ToolNode, and its outcome as plain JSON."""

import asyncio
import json
import logging
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolInvocationError
from langgraph.runtime import Runtime
from langgraph.types import Command

from errors import BadInput, NotFound
from memory import clean_json
from state.agent_state import Update

log = logging.getLogger("recollect.tools")


class Outcome(TypedDict):
    text: str
    """What the model is told."""
    status: Literal["success", "error"]
    update: Update
    remembered: list[Any]


class _ToolNode(ToolNode):
    def _validate_tool_command(self, command: Command[Any], *_: Any, **__: Any) -> Command[Any]:
        return command  # ToolNode would refuse one with no ToolMessage, which here means "Done."


async def call_tool(
    call: ToolCall, offered: Sequence[BaseTool], state: Update, runtime: Runtime[Any], limit: float
) -> Outcome:
    """ToolNode fills in the injected arguments, and drops any of them that the model sent."""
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
            return _read(await node.ainvoke(request, runtime=runtime))
    except ToolInvocationError as error:
        if error.source.title != tool.get_input_schema().__name__:  # from the tool's own code
            return crash(tool.name, error.source)
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.source.errors())
        return failure(f"Bad arguments. {'; '.join(faults)}")
    except (ToolException, BadInput, NotFound) as error:  # these are written to be read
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
    """The log gets the details, and the model none."""
    log.warning("The tool %s failed with %s", name, type(error).__name__, exc_info=error)
    late = isinstance(error, TimeoutError)
    return failure("The tool did not answer in time." if late else "The tool failed.")


def storable(update: Update) -> Update:
    """Whatever is not plain JSON raises here, rather than when the checkpoint is saved."""
    return dict(clean_json(json.loads(json.dumps(update))))


def _read(output: Any) -> Outcome:
    """ToolNode gives an update to state, or a list of updates and Commands."""
    messages, update = [], Update()
    for part in output if isinstance(output, list) else [output]:
        if isinstance(part, Command) and part.goto:
            raise ValueError("A tool's Command may update state, but not choose the next node.")
        update |= dict(part.update or {}) if isinstance(part, Command) else part
        messages += update.pop("messages", [])
    text = "\n".join(_text(getattr(message, "content", message)) for message in messages)
    failed = any(getattr(message, "status", None) == "error" for message in messages)
    status: Literal["success", "error"] = "error" if failed else "success"
    return Outcome(text=text or "Done.", status=status, update=storable(update), remembered=[])


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    if content and isinstance(content, list):  # content blocks, as an MCP server gives
        return "\n".join(map(_block_text, content))
    return json.dumps(content, ensure_ascii=False)


def _block_text(block: Any) -> str:
    if isinstance(block, dict) and block.get("type") == "text":
        return str(block.get("text", ""))
    if isinstance(block, dict) and "base64" in block:
        return f"[{block.get('type')} not shown]"
    return block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)

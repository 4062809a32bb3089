"""One user's memory as three MCP tools. No tool takes a user, so a model cannot choose one."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.exceptions import ToolError
from mcp.types import ToolAnnotations

from errors import NotFound, describe
from memory import MAX_MESSAGE, Memory, MemoryEngine, UserMemory, checked, resolve_id

_INSTRUCTIONS = (
    "This is your long-term memory of the user. Call `recall` before you answer anything that "
    "their circumstances or preferences could bear on, and `remember` when they tell you one."
)


def create_server(engine: MemoryEngine, memory: UserMemory) -> FastMCP:
    server = FastMCP("recollect", _INSTRUCTIONS, log_level="WARNING")
    thread = _new_thread()

    @server.tool(annotations=ToolAnnotations(readOnlyHint=True), structured_output=False)
    async def recall(text: str) -> str:
        """What is remembered that may bear on `text`, the user's message. Ids are in brackets."""
        with _safe_errors():
            found = await memory.recall(checked(text, "text", MAX_MESSAGE))
        return replace(found, with_ids=True).text or "Nothing is remembered."

    @server.tool(annotations=ToolAnnotations(destructiveHint=False), structured_output=False)
    async def remember(text: str) -> str:
        """Remember what the user said about themselves. Give their own words."""
        with _safe_errors():
            if engine.model is None:
                return _line(await memory.add(text, review=True))
            before = {known.id for known in await memory.list(status="all")}
            await memory.remember(checked(text, "text", MAX_MESSAGE), thread)
            await engine.flush()
            new = [m for m in await memory.list(status="all") if m.id not in before]
            failed = [m.error for m in await memory.queue.pending() if m.thread == thread]
        notes = [f"Saved, but not remembered yet. {error}" for error in failed[-1:]]
        return "\n".join([*map(_line, new), *notes]) or "No new memory was made."

    @server.tool(annotations=ToolAnnotations(destructiveHint=True), structured_output=False)
    async def forget(id: str) -> str:
        """Remove one of the user's memories when they ask. `id` is from `recall` or `remember`."""
        nonlocal thread
        with _safe_errors():
            whole_id = resolve_id(id, (known.id for known in await memory.list(status="all")))
            if whole_id is None:
                raise NotFound("The user has no memory of their own with that id.")
            await memory.forget(whole_id)
        thread = _new_thread()  # in the old one, the same words would count as seen already
        return "Forgotten."

    return server


def _line(memory: Memory) -> str:
    outcome = "Held for review" if memory.status == "held" else "Remembered"
    return f"{outcome} [{memory.id}]: {memory.text}"


def _new_thread() -> str:
    return f"mcp-{uuid.uuid4().hex[:12]}"


@contextmanager
def _safe_errors() -> Iterator[None]:
    """The SDK sends an error's own text to the model, and a driver's may hold a password."""
    try:
        yield
    except Exception as error:
        raise ToolError(describe(error)) from None

"""One user's memory as four MCP tools. No tool takes a user, so a model cannot choose one."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from about import NAME, TITLE
from errors import NotFound, describe
from memory import (
    MAX_MESSAGE,
    Memory,
    MemoryEngine,
    Outcome,
    UserMemory,
    __version__,
    checked,
    resolve_id,
)

_THREAD = "mcp"
_INSTRUCTIONS = (
    "This is your long-term memory of the user. Call `recall` before you answer anything that "
    "their circumstances or preferences could bear on, and `remember` when they tell you one."
)
_ACTIONS = {
    "added": "Remembered",
    "replaced": "Remembered",
    "confirmed": "Confirmed, as already known",
    "held": "Held for review",
    "outdated": "Kept as history",
    "ended": "Ended, as no longer true",
    "retracted": "Retracted, as never true",
    "kept": "Not all forgotten",
}


def create_server(engine: MemoryEngine, memory: UserMemory) -> MCPServer:
    """Build a server whose tools act on `memory`."""
    server = MCPServer(
        NAME,
        title=TITLE,
        instructions=_INSTRUCTIONS,
        version=__version__,
        log_level=None,
        subscriptions=False,  # the tools never change, so no client needs an open stream
    )
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    # With a model, `remember` also obeys a request to forget.
    writes = ToolAnnotations(destructive_hint=engine.model is not None, open_world_hint=False)
    deletes = ToolAnnotations(destructive_hint=True, idempotent_hint=True, open_world_hint=False)

    @server.tool(title="Recall memories", annotations=reads, structured_output=False)
    async def recall(text: str) -> str:
        """What is remembered that may bear on `text`, the user's message. Ids are in brackets."""
        with _safe_errors():
            found = await memory.recall(checked(text, "text", MAX_MESSAGE))
        return "\n".join(
            [replace(found, with_ids=True).text or "Nothing is remembered.", *found.warnings]
        )

    @server.tool(title="Recall more", annotations=reads, structured_output=False)
    async def recall_more(
        topic: str = "", since: date | None = None, until: date | None = None
    ) -> str:
        """More memories and past exchanges than `recall` gives, on a topic or from a period.

        Use it for a list, total, timeline or summary. The lines are oldest first.
        """
        with _safe_errors():
            found = await memory.recall_more(topic, since=since, until=until)
        return "\n".join([found.text or "Nothing was found.", *found.warnings])

    @server.tool(title="Remember a statement", annotations=writes, structured_output=False)
    async def remember(text: str) -> str:
        """Remember what the user said about themselves. Give their own words.

        The result lists each memory that was added, confirmed, ended, forgotten or refused.
        """
        with _safe_errors():
            if engine.model is None:
                stored = await memory.add(text, review=True)
                return _line(_action_of(stored), stored.id, stored.text, stored.held_because)
            outcome = await _extract(memory, checked(text, "text", MAX_MESSAGE))
        lines = [_line(c["action"], c["id"], c["text"], c["why"]) for c in outcome.changes]
        return "\n".join([*lines, *outcome.warnings]) or "No new memory was made."

    @server.tool(title="Forget a memory", annotations=deletes, structured_output=False)
    async def forget(id: str) -> str:
        """Remove one of the user's memories when they ask. `id` is from `recall` or `remember`."""
        with _safe_errors():
            whole_id = resolve_id(id, (known.id for known in await memory.list(status="all")))
            if whole_id is None:
                raise NotFound("The user has no memory of their own with that id.")
            await memory.forget(whole_id)
        return _line("forgotten", whole_id)

    return server


async def _extract(memory: UserMemory, text: str) -> Outcome:
    """Log `text` as a new message of the user's, and wait for its memories."""
    async with memory.turn(_THREAD) as turn:
        await turn.log([{"role": "user", "content": text, "id": uuid.uuid4().hex}])
        if turn.error:
            raise turn.error
        outcome = await turn.write(await turn.propose(may_wait=False))
    return replace(outcome, warnings=turn.warnings)


def _action_of(added: Memory) -> str:
    """Tell what `add` did, from the memory that it returned."""
    if added.status == "held":
        return "held"
    return "confirmed" if added.events[-1].action == "confirmed" else "added"


def _line(action: str, id_: str, text: str = "", why: str = "") -> str:
    """Describe one change, as in `Remembered [id]: text (why)`."""
    line = _ACTIONS.get(action, action.capitalize())
    if id_:
        line += f" [{id_}]"
    if text:
        line += f": {text}"
    if why:
        line += f" (replaces: {why})" if action == "replaced" else f" ({why})"
    return line


@contextmanager
def _safe_errors() -> Iterator[None]:
    """Report any error to the client's model, without the credentials that it may quote."""
    try:
        yield
    except Exception as error:
        raise ToolError(describe(error)) from None

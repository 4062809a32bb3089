"""Tools that let the model read and change this user's memory. A profile lists those it wants."""

import re

from langchain_core.tools import ToolException, tool

from memory import (
    Forget,
    Proposal,
    Proposals,
    as_data,
    as_memories,
    document_text,
    resolve_id,
    short_id,
    shown,
    terms,
    words,
)
from nodes.tools import Run
from nodes.window import turns

_ASKS_TO_FORGET = re.compile(r"(?i)forget|delete|remove|erase|[忘删]")


@tool
async def search_memory(query: str, runtime: Run) -> str:
    """Search what is remembered of this user, and the team's playbooks."""
    hits = await runtime.context.memory.search(query)
    return as_memories((shown(hit.memory) for hit in hits), with_ids=True) or "Nothing was found."


@tool
async def search_conversations(query: str, runtime: Run) -> str:
    """Search earlier conversations with this user, for what they or you said, and when."""
    found = await runtime.context.memory.conversations.search(query, tokens=200)
    return as_data("conversations", found) or "Nothing was found."


@tool
async def list_memories(runtime: Run, kind: str | None = None) -> str:
    """List this user's memories, newest first; or one kind, such as profile, preference or fact."""
    memories = await runtime.context.memory.list(kind=kind)
    return as_memories(map(shown, reversed(memories)), with_ids=True) or "There are none."


@tool
async def save_memory(
    text: str,
    quote: str,
    runtime: Run,
    kind: str = "fact",
    field: str | None = None,
    replaces: str | None = None,
) -> str:
    """Remember one thing that the user has just said.

    `quote` is the user's exact supporting words, from their latest message. A profile memory needs
    a `field`, such as city. `replaces` is the id of a memory that is no longer true.
    """
    replaced = [replaces] if replaces else []
    proposal = Proposal(text=text, quote=quote, kind=kind, field=field, replaces=replaced)
    return await propose(runtime, Proposals(memories=[proposal]))


@tool
async def forget_memory(memory_id: str, quote: str, runtime: Run) -> str:
    """Forget a memory when the user asks. `quote` is their exact words, in the latest message."""
    return await propose(
        runtime, Proposals(memories=[], forget=[Forget(id=memory_id, quote=quote)])
    )


async def propose(runtime: Run, proposals: Proposals) -> str:
    """Put what a model's arguments propose through the same checks as an automatic write."""
    memory, origin = runtime.context.memory, runtime.context.memory.origin
    if not (origin.remember and origin.message):
        raise ToolException("Memory is switched off for this turn.")
    if _has_read_outside_text(runtime):
        _hold_to_the_users_words(runtime, proposals, origin.message.text)
    seen = await _ids_seen(runtime)
    for request in proposals.forget:
        request.id = resolve_id(request.id, seen) or request.id
    for proposal in proposals.memories:
        proposal.replaces = [resolve_id(id_, seen) or id_ for id_ in proposal.replaces]
    changes = await memory.propose(proposals, seen)
    refusals = [change["why"] for change in changes if change["action"] == "refused"]
    if refusals or not changes:
        raise ToolException(" ".join(refusals) or "There is no such memory.")
    return "Held for review." if any(c["action"] == "held" for c in changes) else "Done."


_CHECKED_TOOLS = (search_memory, list_memories, save_memory, forget_memory)
"""Those whose results hold only what has passed the checks."""
MEMORY_TOOLS = (*_CHECKED_TOOLS, search_conversations)


async def _ids_seen(runtime: Run) -> set[str]:
    """Of the memories in this turn's prompt, and in its tools' results."""
    state = runtime.state
    background = state.get("recall_background", {}).get("background", [])
    seen = {memory["id"] for memory in [*state.get("recalled", []), *background]}
    results = "\n".join(m.text for m in turns(state["messages"])[-1] if m.type == "tool")
    if results:
        for memory in await runtime.context.memory.list(status="all"):
            if f"\n[{short_id(memory.id)}] " in results or f'"id": "{memory.id}"' in results:
                seen.add(memory.id)
    return seen


def _has_read_outside_text(runtime: Run) -> bool:
    """The summary, overview and past conversations count too, as do attached documents."""
    read = {message.name for message in runtime.state["messages"] if message.type == "tool"}
    background = runtime.state.get("recall_background", {})
    past = background.get("conversations") or background.get("overview")
    blocks = (
        b for m in runtime.state["messages"] if isinstance(m.content, list) for b in m.content
    )
    past = past or any(document_text(block) is not None for block in blocks)
    return bool(past or runtime.state.get("summary") or read - {own.name for own in _CHECKED_TOOLS})


def _hold_to_the_users_words(runtime: Run, proposals: Proposals, said: str) -> None:
    """A result can talk a model into pairing its text with a true quote, which passes the checks.

    The extractor is shown no results, so what is refused here can still be written after the reply.
    """
    fields = [name for kind in runtime.context.memory.kinds.values() for name in kind.fields]
    allowed = _terms(" ".join([said, "user 用户", *fields]))
    for proposal in proposals.memories:
        if _terms(f"{proposal.text} {proposal.field or ''}") - allowed:
            raise ToolException("Use only words from the user's latest message.")
        if proposal.replaces:
            raise ToolException("Leave out `replaces`. That is settled after your reply.")
    if proposals.forget and not _ASKS_TO_FORGET.search(said):
        raise ToolException("The user has not asked to forget anything.")


def _terms(text: str) -> set[str]:
    return set(terms(" ".join(words(text))))  # spaced out, Chinese is compared by the character

"""A thread as a page shows it: replies as HTML, what each turn remembered, what is under way."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

import msgspec
from fastapi import APIRouter, Request

from app.web.access import Access, Caller
from app.web.chat_routes import read_interrupts
from app.web.markdown import to_html
from errors import NotFound
from memory import Json, Memory, checked_id

router = APIRouter(tags=["page"])


@router.get("/progress/{thread_id:path}")
async def read_progress(thread_id: str, access: Caller, request: Request) -> Json:
    """Say whether a reply is being written, and what waits to be remembered. It is cheap to poll.

    `html` is the reply so far, if this replica is writing it. `pause.answer` is set if an answer
    to a pause took effect but its reply failed.
    """
    threads, thread = access.memory.threads, checked_id(thread_id, "thread id")
    said = request.app.state.turns.said(threads, thread)
    return {
        "replying": bool(await threads.lease(thread).read()),
        "html": await asyncio.to_thread(to_html, said),
        "messages": await threads.length(thread),
        "pause": msgspec.to_builtins(await threads.pause(thread)),
        "pending": {
            message.message: {"failed": message.failed, "error": message.error}
            for message in await access.memory.queue.pending()
            if message.thread == thread
        },
    }


@router.get("/views/{thread_id:path}")
async def read_view(thread_id: str, access: Caller, request: Request) -> Json:
    """A thread that has not begun is empty."""
    # Progress is read first, so that whatever happens during the other reads changes it.
    progress = await read_progress(thread_id, access, request)
    try:
        entries = await access.memory.threads.transcript(thread_id)
        interrupts = await read_interrupts(thread_id, access)
    except NotFound:
        return {"entries": [], "memories": {}, "interrupts": [], "progress": progress}
    own = await access.memory.list(status="all")
    remembered = _remembered(own, thread_id)

    def shown(entry: Json) -> Json:
        if entry["role"] == "user":
            return {**entry, "remembered": remembered.get(entry.get("id", ""), [])}
        return {**entry, "html": to_html(entry["text"])}

    return {
        "entries": await asyncio.to_thread(lambda: [shown(entry) for entry in entries]),
        "memories": await _recalled(entries, own, access),
        "interrupts": interrupts,
        "progress": progress,
    }


def _remembered(memories: list[Memory], thread_id: str) -> dict[str, list[Json]]:
    """By message. It is read from the memories' histories, so what is forgotten is not shown."""
    replaced = {m.replaced_by: m.text for m in memories if m.status == "replaced"}
    changes = defaultdict(list)
    for memory in memories:
        actions = {e.message: e.action for e in reversed(memory.events) if e.thread == thread_id}
        for message, action in actions.items():
            change = {"action": action, "id": memory.id, "text": memory.text, "why": ""}
            if memory.status == "held":
                change |= {"action": "held", "why": memory.held_because}
            elif action == "added" and memory.id in replaced:
                change |= {"action": "replaced", "why": replaced[memory.id]}
            if action != "replaced":  # its successor tells of that
                changes[message].append(change)
    return changes


async def _recalled(entries: Iterable[Json], own: list[Memory], access: Access) -> Json:
    """The recalled memories that still exist, by id. A transcript keeps nothing but their ids."""
    ids = {hit["id"] for entry in entries for hit in entry.get("recalled", [])}
    known = [*own, *await access.engine.playbooks.all()]
    spaces = access.spaces
    if access.identity.operator and ids - {memory.id for memory in known}:
        spaces = await access.engine.spaces()  # only the user's own token says which are theirs
    for space in spaces:
        known += await access.engine.space(space).list(status="all")
    return {
        memory.id: {"text": memory.text, "kind": memory.kind, "space": memory.space}
        for memory in known
        if memory.id in ids
    }

"""RETENTION_DAYS: removing what a user said before a cut-off, from every place that holds it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from msgspec import UNSET
from msgspec.structs import replace

from ..backends.backend import Backend
from ..errors import Busy
from ..recall.search import Searcher
from ..record import Memory
from ..storage.head import PASSAGES, Json
from ..storage.rows import ThreadRow, entries_of
from ..storage.threads import Threads
from ..storage.transcript import Transcript
from ..storage.user_store import UserStore
from ..writing.commit import open_draft, save_draft

_TURN_KEYS = ("recalled", "remembered", "warnings")
"""The state's lists that can quote a memory."""


@dataclass
class Removed:
    messages: int = 0
    memories: int = 0
    changed: bool = False
    """Whether any text was removed, even if it was only a quote."""
    warnings: list[str] = field(default_factory=list)


async def apply_retention(
    searcher: Searcher, backend: Backend, store: UserStore, cutoff: datetime, *, dry_run: bool
) -> Removed:
    """Remove one user's old data, or with `dry_run` only count it.

    Checkpoints go first, because the rows are what tells a later run that they need attention.
    """
    stored = (await searcher.index(store)).memories.values()
    old_memories = {memory.id for memory in stored if _is_old(memory, cutoff)}
    removed = Removed(memories=len(old_memories))
    threads = Threads(store, backend)
    for thread in await store.threads():
        old: list[Json] = []
        if datetime.fromisoformat(thread.created_at) < cutoff:
            old = _old_turns(await store.transcript(thread.id), cutoff)
        removed.messages += len(old)
        if dry_run or not (old or removed.memories):
            continue
        try:
            async with threads.lease(thread.id).hold(), threads.thread_lock(thread.id):
                if present := await store.thread(thread.id):  # a turn may have come meanwhile
                    await _trim_thread(backend, store, present, old)
                    await _drop_reasons(store, thread.id, old_memories)
        except Busy:
            removed.warnings.append("A thread was in use, so its old messages were not removed.")
    if not dry_run:
        removed.changed = await _remove_rows(searcher, store, cutoff) or removed.messages > 0
    return removed


def _is_old(memory: Memory, cutoff: datetime) -> bool:
    """Pinned memories and the profile stay while they are current, as an allergy must."""
    return memory.last_said_at < cutoff and not (memory.standing and memory.status == "current")


def _old_turns(entries: list[Json], cutoff: datetime) -> list[Json]:
    """Return the entries before the cut-off, and the reply to the last of them."""
    count = len(list(takewhile(lambda e: datetime.fromisoformat(e["at"]) < cutoff, entries)))
    while 0 < count < len(entries) and entries[count]["role"] != "user":
        count += 1
    return entries[:count]


async def _remove_rows(searcher: Searcher, store: UserStore, cutoff: datetime) -> bool:
    """Remove old memories, passages, queued messages and quotes. Returns whether there were any."""
    async with store.transaction() as tx:
        passages = (await searcher.cache.index(tx, tx.current, PASSAGES)).memories
        old = [id_ for id_, passage in passages.items() if passage.said_at < cutoff]
        queued = [message.id for message in await tx.pending() if message.at < cutoff]
        tx.delete_passages(old)
        for id_ in queued:
            tx.delete_pending(id_)
        draft = await open_draft(searcher, tx)
        draft.source = "retention"
        for id_ in [memory.id for memory in draft]:
            memory = draft.get(id_)
            if _is_old(memory, cutoff):
                draft.remove_version(memory)
            elif (shorter := _without_old_words(memory, cutoff)) != memory:
                draft.put(shorter)
        await save_draft(searcher, tx, draft)
    return bool(old or queued or draft.changes)


def _without_old_words(memory: Memory, cutoff: datetime) -> Memory:
    events = tuple(
        replace(event, quote="", was="", was_data=UNSET) if event.at < cutoff else event
        for event in memory.events
    )
    return memory.changed(events=events, quote="" if memory.said_at < cutoff else memory.quote)


async def _trim_thread(
    backend: Backend, store: UserStore, thread: ThreadRow, old: list[Json]
) -> None:
    """Remove a thread's old turns. If it has no others, it is no longer listed."""
    # A summary that was begun after the last removal does not cover these turns yet.
    drop_summary = thread.expired + len(old) > thread.summary_after and bool(old)
    window_start, old_ids = "", {entry.get("id") for entry in old}
    for id_ in thread.checkpoints:
        if thread.expired + len(old) == thread.messages:
            await backend.saver.adelete_thread(id_)
        else:
            window_start = await _rewrite(backend.saver, id_, old_ids, drop_summary) or window_start
    if old:
        async with store.transaction() as tx:
            transcript = await Transcript.open(tx, thread.id, [window_start])
            await transcript.expire(tx, len(old))
            tx.drop_overview(rebuild=True)  # it may cover turns that no longer have a passage
            if transcript.thread and drop_summary:
                transcript.thread.summary_after = max(transcript.number(window_start) - 1, 0)
            transcript.save(tx)


async def _drop_reasons(store: UserStore, thread_id: str, memory_ids: set[str]) -> None:
    """Remove why replies recalled these memories, since a reason can quote a memory's words."""
    table = entries_of(thread_id)
    async with store.transaction() as tx:
        for key, entry in (await tx.read_all(table) if memory_ids else {}).items():
            recalled = entry.get("recalled", [])
            blanked = [{**hit, "why": []} if hit["id"] in memory_ids else hit for hit in recalled]
            if blanked != recalled:
                tx.put(table, key, {**entry, "recalled": blanked})


async def _rewrite(
    saver: BaseCheckpointSaver[Any], thread_id: str, old_ids: Collection[object], drop_summary: bool
) -> str:
    """Replace a thread's checkpoints with its latest, trimmed. Returns its first message's id.

    The checkpoint keeps its id and its pending writes, so that a pause can still be resumed.
    """
    latest: dict[str, CheckpointTuple] = {}
    async for saved in saver.alist({"configurable": {"thread_id": thread_id}}):
        namespace = saved.config["configurable"].get("checkpoint_ns", "")
        if namespace not in latest or saved.checkpoint["id"] > latest[namespace].checkpoint["id"]:
            latest[namespace] = saved
    root = latest.get("")
    paused = root and any(write[1] == "__interrupt__" for write in root.pending_writes or ())
    await saver.adelete_thread(thread_id)
    for namespace, saved in latest.items():
        if namespace and not paused:  # a subgraph that has finished
            continue
        _trim_state(saved.checkpoint["channel_values"], old_ids, drop_summary)
        place: RunnableConfig = {
            "configurable": {"thread_id": thread_id, "checkpoint_ns": namespace}
        }
        versions = saved.checkpoint["channel_versions"]
        place = await saver.aput(place, saved.checkpoint, saved.metadata, versions)
        by_task: dict[str, list[tuple[str, Any]]] = {}
        for task, channel, value in (saved.pending_writes or ()) if paused else ():
            by_task.setdefault(task, []).append((channel, value))
        for task, writes in by_task.items():
            await saver.aput_writes(place, writes, task)
    window = root.checkpoint["channel_values"].get("messages", []) if root else []
    return next((message.id for message in window if message.type == "human"), "")


def _trim_state(state: Json, old_ids: Collection[object], drop_summary: bool) -> None:
    messages = state.get("messages", [])
    end = max((n for n, message in enumerate(messages, 1) if message.id in old_ids), default=0)
    while 0 < end < len(messages) and messages[end].type != "human":  # the rest of that turn
        end += 1
    if end:
        state["messages"] = [m for m in messages[:end] if m.type == "system"] + messages[end:]
    if drop_summary and "summary" in state:
        state["summary"] = ""
    state.update({key: [] for key in _TURN_KEYS if key in state})

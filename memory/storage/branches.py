"""Keeping a transcript on its thread's live branch, when a message is edited or regenerated."""

from collections.abc import Sequence

from ..errors import NotFound
from .head import Json, Writes
from .passages import remove_passages_of
from .scope import key_of
from .threads import message_key, message_keys, place_of, transcript_section
from .user_store import UserStore


class Branches:
    def __init__(self, store: UserStore, thread_id: str) -> None:
        self._store, self._thread = store, thread_id

    async def compare(self, ids: Sequence[str]) -> tuple[set[str], list[Json]]:
        """Which of these messages the transcript has, and its entries after the last of those."""
        keys = await self._keys()
        numbers = {key: number for number, key in enumerate(keys, 1) if key}
        shared = {id_: numbers[message_key(id_)] for id_ in ids if message_key(id_) in numbers}
        return set(shared), await self._entries_after(max(shared.values(), default=0), len(keys))

    async def since(self, message_id: str) -> list[Json]:
        """That message's entry and all after it, or nothing if the transcript lacks it."""
        keys, key = await self._keys(), message_key(message_id)
        return await self._entries_after(keys.index(key), len(keys)) if key in keys else []

    async def cut(self, entries: Sequence[Json]) -> None:
        """Drop the transcript's last `entries`, with the passages made from them."""
        async with self._store.locked() as held:
            thread = await held.one("threads", key_of(self._thread))
            if thread is None:
                raise NotFound(f"There is no thread {self._thread!r} for this user.")
            keys = await message_keys(held, thread)
            kept = len(keys) - len(entries)
            if keys[kept:] != [message_key(entry.get("id", "")) for entry in entries]:
                return  # another run has cut them already
            # A reply's passage is named after the message before it.
            first = kept - 1 if kept and entries[0]["role"] == "assistant" else kept
            asked = await Branches(held, self._thread)._entries_after(first, len(keys))
            await remove_passages_of(held, self._thread, (e["id"] for e in asked if "id" in e))
            writes: Writes = {place_of(self._thread, n + 1): None for n in range(kept, len(keys))}
            title = thread["title"] if kept else ""  # it quotes the first message
            shorter = {"messages": kept, "keys": keys[:kept], "title": title}
            await held.write({**writes, ("threads", key_of(self._thread)): thread | shorter})

    async def _keys(self) -> list[str]:
        thread = await self._store.one("threads", key_of(self._thread))
        return await message_keys(self._store, thread) if thread else []

    async def _entries_after(self, number: int, length: int) -> list[Json]:
        keys = [place_of(self._thread, n + 1)[1] for n in range(number, length)]
        entries = await self._store.get(transcript_section(self._thread), keys)
        return [entries[key] for key in keys if key in entries]

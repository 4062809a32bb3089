"""Taking in a host's chat history, of which some or all may have been given before.

Hosts seldom keep ids, so a message is known by its text and by how often the history has said it.
"""

from collections import Counter
from itertools import pairwise

from ..errors import BadInput
from ..language.exchanges import Exchange
from ..language.text import words
from ..recall.search import Searcher
from ..storage.pending import PendingMessage
from ..storage.scope import key_of
from ..storage.threads import Threads, message_key, message_keys, place_of, transcript_rows
from ..storage.user_store import UserStore
from .conversations import Conversations
from .gate import worth_a_call


class _Logged:
    """Where each message stands in a thread's transcript."""

    def __init__(self, keys: list[str]) -> None:
        self._places, self._count = {key: place for place, key in enumerate(keys, 1)}, len(keys)

    def place(self, id_: str) -> int:
        """From 1, or 0 if it is not there."""
        return self._places.get(message_key(id_), 0)

    def times(self, name: str) -> int:
        times = 0
        while self.place(f"{name}-{times + 1}"):
            times += 1
        return times

    def ends_with(self, id_: str) -> bool:
        return self._count > 0 and self.place(id_) == self._count


async def log_history(
    searcher: Searcher,
    threads: Threads,
    store: UserStore,
    thread_id: str,
    history: list[Exchange],
    *,
    private: bool,
    timezone: str,
) -> None:
    """Add what is new to the thread's transcript, and queue what may hold a memory."""
    if store.is_shared:
        raise BadInput("A chat is never remembered in a space. Use `add`.")
    conversations = Conversations(searcher, store, threads)
    async with threads.in_order(thread_id):
        thread, now = await store.one("threads", key_of(thread_id)), searcher.clock()
        logged = _Logged(await message_keys(store, thread) if thread else [])
        for id_, said in zip(await _ids(store, thread_id, history, logged), history, strict=True):
            is_private = private
            if place := logged.place(id_):
                if not (said.reply and logged.ends_with(id_)):
                    continue
                # Only its reply is new, and a reply to a private message is private too.
                earlier = await store.one(*place_of(thread_id, place)) or {}
                is_private = private or earlier.get("private", False)
            message = PendingMessage.of(
                said.text, thread=thread_id, id_=id_, at=now, asked=said.asked
            )
            await threads.log_message(
                message,
                checkpoints=threads.checkpoint_id(thread_id),
                channel="app",
                queue=not is_private and worth_a_call(message.text, asked=message.asked),
                private=is_private,
                timezone=timezone,
            )
            if said.reply:
                entry = {"id": _reply_id(id_), "text": said.reply, "private": is_private}
                answers = None if is_private else message
                await conversations.log_reply(thread_id, entry, message.at, answers=answers)


async def _ids(
    store: UserStore, thread_id: str, history: list[Exchange], logged: _Logged
) -> list[str]:
    """Each message's id in the transcript, or a new one if it is not there."""
    ids = message_ids(history)
    if not ids:
        return ids
    first = history[0]
    if len(ids) == 1 and logged.place(ids[0]):
        again = _latest_id(logged, _name(first), [])
        if logged.place(again):
            return [again]
        return [await _id_by_reply(store, thread_id, first) or again]  # a retry may come late
    if _is_bare_answer(first) and not first.asked and not logged.place(ids[0]):
        # A window of recent messages may have cut off the question that it was named by.
        ids[0] = await _id_by_reply(store, thread_id, first) or ids[0]
    if len(ids) > 1 and logged.place(ids[-1]):
        ids[-1] = _latest_id(logged, _name(history[-1]), ids[:-1])
    return ids


async def _id_by_reply(store: UserStore, thread_id: str, exchange: Exchange) -> str:
    """The latest logged message that has these words and this reply, or else no reply so far."""
    entries = await transcript_rows(store, thread_id)
    ids = {
        after["text"] if after["role"] == "assistant" else None: entry.get("id", "")
        for entry, after in pairwise([*entries, {"role": "user"}])
        if (entry["role"], entry["text"]) == ("user", exchange.text)
    }
    return str(ids.get(exchange.reply) or ids.get(None, "")) if exchange.reply else ""


def message_ids(history: list[Exchange]) -> list[str]:
    times, ids = Counter[str](), []
    for name in map(_name, history):
        times[name] += 1
        ids.append(f"{name}-{times[name]}")
    return ids


def _reply_id(message_id: str) -> str:
    return f"{message_id}-reply"


def _name(exchange: Exchange) -> str:
    return key_of(exchange.text, exchange.asked if _is_bare_answer(exchange) else "")


def _is_bare_answer(exchange: Exchange) -> bool:
    """Such as "Yes", which is another fact after each question."""
    return len(words(exchange.text)) <= 2


def _latest_id(logged: _Logged, name: str, earlier: list[str]) -> str:
    """The last message has been seen, but a host that sends only recent ones hides a repeat.

    "I live in Leeds" is said anew if the thread has moved on since it was last said.
    """
    times = logged.times(name)
    last = f"{name}-{times}"
    if earlier:
        moved_on = logged.place(earlier[-1]) > logged.place(last)
    else:
        moved_on = not (logged.ends_with(last) or logged.ends_with(_reply_id(last)))
    return f"{name}-{times + 1}" if moved_on else last

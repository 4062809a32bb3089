"""Taking in a host's chat history, of which some or all may have been given before.

Hosts seldom keep ids, so a message is known by its text and by how often the history has said it.
"""

from collections import Counter
from datetime import datetime

from ..errors import BadInput
from ..language.exchanges import Exchange
from ..language.text import words
from ..recall.search import Searcher
from ..storage.pending import PendingMessage
from ..storage.threads import Threads, message_key, message_keys
from ..storage.user_store import UserStore, key_of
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
        for message, reply in await _unseen(store, thread_id, history, searcher.clock()):
            await threads.log_message(
                message,
                checkpoints=threads.checkpoint_id(thread_id),
                channel="app",
                queue=not private and worth_a_call(message.text, asked=message.asked),
                private=private,
                timezone=timezone,
            )
            if reply:
                entry = {"id": _reply_id(message.message), "text": reply, "private": private}
                answers = None if private else message
                await conversations.log_reply(thread_id, entry, message.at, answers=answers)


async def _unseen(
    store: UserStore, thread_id: str, history: list[Exchange], now: datetime
) -> list[tuple[PendingMessage, str]]:
    """The messages to log, each with its reply. One may be logged already, and lack its reply."""
    thread = await store.one("threads", key_of(thread_id))
    logged = _Logged(await message_keys(store, thread) if thread else [])
    ids = message_ids(history)
    if ids and logged.place(ids[-1]):
        ids[-1] = _latest_id(logged, _name(history[-1]), ids[:-1])
    return [
        (PendingMessage.of(e.text, thread=thread_id, id_=id_, at=now, asked=e.asked), e.reply)
        for id_, e in zip(ids, history, strict=True)
        if not logged.place(id_) or (e.reply and logged.ends_with(id_))
    ]


def message_ids(history: list[Exchange]) -> list[str]:
    times, ids = Counter[str](), []
    for name in map(_name, history):
        times[name] += 1
        ids.append(f"{name}-{times[name]}")
    return ids


def _reply_id(message_id: str) -> str:
    return f"{message_id}-reply"


def _name(exchange: Exchange) -> str:
    is_bare_answer = len(words(exchange.text)) <= 2  # "Yes" is another fact after each question
    return key_of(exchange.text, exchange.asked if is_bare_answer else "")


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

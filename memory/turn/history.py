"""Finding what is new in a host's chat history, of which some or all may have been given before.

Hosts seldom keep ids, so a message is identified by its text and by how many times the history has
said it: the second "I live in Leeds" has the id HASH-2.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from ..language.text import MAX_MESSAGE, checked, words
from ..storage.reader import Reader
from ..storage.scope import key_of
from ..storage.transcript import Transcript
from .messages import History, Message, read_messages


@dataclass
class Exchange:
    message: Message
    reply: str = ""

    @property
    def reply_id(self) -> str:
        return reply_id(self.message.id)


def exchanges(history: History) -> list[Exchange]:
    """Pair each of the user's messages with all that the assistant said next, and give it an id."""
    found, times = list[Exchange](), Counter[str]()
    for number, message in enumerate(read_messages(history), 1):
        if message.is_empty:
            continue
        if message.text.strip():
            checked(message.text, f"message {number}", MAX_MESSAGE)
        if message.role == "user":
            times[name := _name(message)] += 1
            found.append(Exchange(replace(message, id=f"{name}-{times[name]}")))
        elif found:
            found[-1].reply = f"{found[-1].reply}\n\n{message.text}".lstrip()
    return found


def mark_other_speakers(history: History, user_id: str, name: str | None = None) -> list[Message]:
    """Read a history, and mark the messages in the user's role that have someone else's name.

    The user is called `name`, or else their id. If no `name` is given and all the messages have
    the same one, that is theirs. A message with no name is always theirs.
    """
    messages = read_messages(history)
    names = {message.name for message in messages if message.role == "user"}
    if not name and len(names) == 1:
        return messages
    own = {"", (name or user_id).casefold()}
    return [
        replace(m, by_another=m.role == "user" and m.name.casefold() not in own) for m in messages
    ]


def attributed(message: Message) -> Message:
    """Return a message as it is logged. Another speaker's begins with their name."""
    if not message.by_another:
        return message
    return replace(message, text=f"{message.name}: {message.text}"[:MAX_MESSAGE])


async def new_exchanges(store: Reader, thread: str, history: list[Exchange]) -> list[Exchange]:
    """List the exchanges whose message is new to the thread, or whose reply is."""
    if not history:
        return []
    ids = [said.message.id for said in history]
    transcript = await Transcript.open(store, thread, ids)
    await _correct_ids(store, thread, history, transcript)
    if (corrected := [said.message.id for said in history]) != ids:
        transcript = await Transcript.open(store, thread, corrected)
    new: list[Exchange] = []
    for said in history:
        number = transcript.number(said.message.id)
        if not number or (said.reply and not new and number == len(transcript)):
            new.append(said)
    return new


async def identify_input(
    store: Reader, thread: str, history: list[Message], input_ids: list[str], after: str
) -> list[Message]:
    """Return the messages of a history that have `input_ids`, with their ids in the transcript.

    `after` is the last entry that is known to be older than they are, if the caller knows one.
    """
    end = max(place for place, message in enumerate(history, 1) if message.id in input_ids)
    said = [message for message in history[:end] if message.role == "user"]
    found = exchanges(history[:end])
    chosen = [new for old, new in zip(said, found, strict=True) if old.id in input_ids]
    with suppress(Exception):  # in an outage, the ids that the history alone gives will do
        if not after:
            transcript = await Transcript.open(store, thread, [e.message.id for e in found])
            await _correct_ids(store, thread, found, transcript)
        for exchange in chosen if after else []:
            id_, _ = await _latest_id(store, thread, exchange, after=after)
            exchange.message = replace(exchange.message, id=id_)
    return list({exchange.message.id: attributed(exchange.message) for exchange in chosen}.values())


async def _correct_ids(
    store: Reader, thread: str, history: list[Exchange], transcript: Transcript
) -> None:
    """Correct the first and last ids, which are wrong if the host sends only recent messages."""
    first, last = history[0], history[-1]
    knows_first, knows_last = (transcript.number(said.message.id) for said in (first, last))
    if len(history) == 1 and knows_first:
        id_, is_new = await _latest_id(store, thread, first, after=None)
        if is_new:  # unless this is a retry that came late
            id_ = await _id_by_reply(store, thread, first) or id_
        first.message = replace(first.message, id=id_)
        return
    if not knows_first and _is_bare_answer(first.message) and not first.message.asked:
        # The question that is part of its id may have been cut off.
        id_ = await _id_by_reply(store, thread, first) or first.message.id
        first.message = replace(first.message, id=id_)
    if len(history) > 1 and knows_last:
        id_, _ = await _latest_id(store, thread, last, after=history[-2].message.id)
        last.message = replace(last.message, id=id_)


async def _latest_id(
    store: Reader, thread: str, said: Exchange, *, after: str | None
) -> tuple[str, bool]:
    """Return the id for words that the thread already has, and whether they are said anew.

    They are said anew if the thread has moved on since they were last said, or if they come alone
    after a forget. `after` is the id of the message before them in the history, if there is one.
    """
    name, tried = _name(said.message), 1
    while True:
        tried *= 8
        ids = [f"{name}-{n}" for n in range(1, tried + 1)]
        transcript = await Transcript.open(store, thread, [after or "", *ids, *map(reply_id, ids)])
        if not transcript.number(ids[-1]):
            break
    times = next(n for n, id_ in enumerate(ids) if not transcript.number(id_))
    last = f"{name}-{times}"
    if after is not None:
        is_new = transcript.number(after) >= transcript.number(last)
    else:
        head, row = await store.head(), transcript.thread
        forgot = bool(head and row and head.forgets != row.forgets) and not said.reply
        is_last = len(transcript) in {transcript.number(last), transcript.number(reply_id(last))}
        is_new = forgot or not is_last
    return (f"{name}-{times + 1}" if is_new else last), is_new


async def _id_by_reply(store: Reader, thread: str, said: Exchange) -> str:
    """Find the latest logged message that has these words and this reply, or no reply so far."""
    if not said.reply:
        return ""
    ids = {
        after["text"] if after["role"] == "assistant" else None: entry.get("id", "")
        for entry, after in pairwise([*await store.transcript(thread), {"role": "user"}])
        if (entry["role"], entry["text"]) == ("user", said.message.text)
    }
    return str(ids.get(said.reply) or ids.get(None, ""))


def reply_id(message_id: str) -> str:
    return f"{message_id}-reply"


def _name(message: Message) -> str:
    if not message.text.strip():
        return key_of(message.attached)
    return key_of(message.text, message.asked if _is_bare_answer(message) else "")


def _is_bare_answer(message: Message) -> bool:
    """Whether it is an answer such as "Yes", which states another fact after each question."""
    return len(words(message.text)) <= 2

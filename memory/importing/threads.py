"""A thread on its way in: checked if it is from our own export, or made from another's chat."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

import msgspec

from ..admin.exporting import WITHOUT_CHECKPOINTS
from ..errors import BadInput
from ..language.secrets import redact
from ..language.text import MAX_MESSAGE, checked_id, clean
from ..record import FORMAT, Memory, Moment, decode
from ..storage.head import Json
from ..storage.pending import PendingMessage
from ..storage.rows import ThreadRow
from ..storage.scope import key_of
from ..storage.transcript import title_of
from ..writing.passages import make_passage
from .dates import is_plausible, read_time
from .formats.base import Chat, Time


class _Recalled(msgspec.Struct):
    id: str
    why: list[str] = []


class _Entry(msgspec.Struct):
    role: Literal["user", "assistant"]
    text: str
    at: Moment
    format: int = FORMAT
    id: str | None = None
    channel: str = ""
    private: bool = False
    by_another: bool = False
    incomplete: str | None = None
    attached: str = ""
    recalled: list[_Recalled] = []


ENTRY_FIELDS = _Entry.__struct_fields__
"""The fields of a transcript entry that are checked. An end user's file keeps no others."""


class _ExportedThread(msgspec.Struct):
    conversation: Json | None
    transcript: list[_Entry]
    pending: list[PendingMessage]
    passages: list[Json] = []


@dataclass
class ImportedThread:
    row: Json
    """As it is stored. It is empty if there are only pending messages, with no thread."""
    entries: list[Json]
    pending: list[PendingMessage] = field(default_factory=list)
    passages: list[Memory] | None = None
    """Those of our own export. Making them again would bring back the forgotten ones."""
    extractable: bool = True
    """False for a log of plain rows, whose messages are extracted from as rows."""
    live_prefix: str = ""
    """As in `Chat`."""

    @property
    def id(self) -> str:
        return str(self.row.get("id", ""))

    @property
    def unverified(self) -> bool:
        """Whether an end user uploaded it, and so could have forged its replies."""
        return bool(self.row.get("unverified"))

    def exchanges(self) -> Iterator[tuple[Json, PendingMessage, str]]:
        """Yield each of the user's entries that is not private, as a message and with its reply."""
        for number, entry in enumerate(self.entries):
            if entry["role"] != "user" or entry.get("private") or entry.get("by_another"):
                continue
            end = number + 1
            while end < len(self.entries) and self._reply_at(end):
                end += 1
            message = PendingMessage.of(
                entry["text"][:MAX_MESSAGE],
                thread=self.id,
                id_=entry.get("id"),
                at=datetime.fromisoformat(entry["at"]),
                asked=self._reply_at(number - 1) if number else "",
            )
            reply = "\n".join(map(self._reply_at, range(number + 1, end)))
            yield entry, message, reply[:MAX_MESSAGE]

    def passages_from(self, entry_ids: Collection[str]) -> Iterator[Memory | None]:
        """Yield what can be recalled of those entries, or None for one of which nothing can."""
        if self.passages is not None and not self.unverified:
            for passage in self.passages:
                yield passage.changed(
                    text=redact(passage.text), gist=redact(passage.gist), unread=False
                )
            return
        exported = {passage.message: passage for passage in self.passages or ()}
        for entry, message, reply in self.exchanges():
            if self.passages is None:
                wanted = entry.get("channel") == "import" and message.message in entry_ids
            else:
                wanted = message.message in exported
            if wanted:
                recalled = exported[message.message].replaces if exported else ()
                yield _passage(message, "" if self.unverified else reply, recalled)

    def without(self, live_id: str, live: list[Json]) -> "ImportedThread":
        """Leave out the exchanges that a live thread of the same chat holds."""
        logged = Counter(map(words_of, live))
        kept, is_live = list[Json](), False
        for entry in self.entries:
            if entry["role"] == "user":
                is_live = logged[words_of(entry)] > 0
                logged[words_of(entry)] -= 1
            if not is_live:
                kept.append(entry)
        continues = 0 < len(kept) < len(self.entries) and kept == self.entries[-len(kept) :]
        row = {**self.row, "id": live_id} if continues and not self.unverified else self.row
        return replace(self, row=row if kept else {}, entries=kept)

    def _reply_at(self, number: int) -> str:
        entry = self.entries[number]
        return entry["text"] if entry["role"] == "assistant" and not entry.get("private") else ""


def read_thread(line: Json) -> ImportedThread:
    """Check a thread's line of our own export. Raises ValueError or msgspec's ValidationError."""
    checked = msgspec.convert(line, _ExportedThread)
    passages = [decode(row).memory for row in checked.passages] if "passages" in line else None
    times = [*(m.at for m in checked.pending), *(passage.said_at for passage in passages or ())]
    if checked.conversation is None:
        thread = ImportedThread({}, [], checked.pending)
    else:
        row = checked.conversation | WITHOUT_CHECKPOINTS
        msgspec.convert(row, ThreadRow)
        thread = ImportedThread(row, line["transcript"], checked.pending, passages)
        checked_id(thread.id, "thread id")
        written = [thread.row["created_at"], thread.row["updated_at"]]
        written += [entry["at"] for entry in thread.entries]
        times += map(datetime.fromisoformat, written)  # as they will be read, which is stricter
    if not all(map(is_plausible, times)):
        raise BadInput("one of its times is not between the years 1900 and 3000")
    for number, entry in enumerate(thread.entries):
        if not entry.get("id") and (entry["role"] == "user" or "id" in entry):
            entry["id"] = key_of(thread.id, str(number))  # only format 1's replies have none
    return thread


def thread_of(chat: Chat, now: datetime) -> ImportedThread | None:
    """Convert a chat, unless it is empty. A message with no time has that of the one before it."""

    def moment(time: Time) -> datetime | None:
        at = read_time(time, "a message's time")
        return at and at.replace(tzinfo=at.tzinfo or now.tzinfo)

    messages = [message for message in chat.messages if clean(message.text).strip()]
    if not messages:
        return None
    times = [moment(message.at) for message in messages]
    began = at = moment(chat.at) or next(filter(None, times), now)
    entries = []
    for message, time in zip(messages, times, strict=True):
        at = time or at
        entry = {"format": FORMAT, "id": clean(message.id), "role": message.role}
        entry |= {"text": clean(message.text), "at": at.isoformat()}
        entries.append({**entry, "channel": "import", "private": chat.private})
    row = {
        "format": FORMAT,
        "id": checked_id(chat.id, "thread id"),
        "title": title_of(clean(chat.title or messages[0].text)),
        "created_at": began.isoformat(),
        "updated_at": at.isoformat(),
        "messages": len(entries),
        "private": chat.private,
    }
    return ImportedThread(row, entries, live_prefix=chat.live_prefix)


def words_of(entry: Json) -> tuple[str, str]:
    """Return what identifies a message when two systems give it different ids."""
    return entry["role"], entry["text"].strip()


def _passage(message: PendingMessage, reply: str, recalled: tuple[str, ...]) -> Memory | None:
    """Make the passage of an exchange. With no reply, it holds only the user's words."""
    passage = make_passage(message, reply or "-", recalled)
    if passage and not reply:
        passage = passage.changed(text=passage.text.partition("\n")[0])
    return passage and passage.changed(source="import")

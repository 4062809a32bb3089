"""The messages that a thread already has: reading them, and finding one to resend or replace."""

import logging
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from ..errors import BadInput, NotFound, describe
from ..storage.transcript import Transcript
from .branches import Branches
from .log import TurnLog
from .messages import Message, read_message

_UNSEEN_LIMIT = 48  # about as many messages as one summary can take in
_NOT_SHOWN = "[This reply came from a file that the user uploaded, and is not shown.]"

log = logging.getLogger("recollect.turn")


@dataclass(frozen=True)
class Edit:
    """The turn that a new message replaces."""

    earlier: list[Message]
    """All of the thread's messages before that turn."""
    message: Message
    replies: list[Message]
    regenerates: bool
    """Whether the new message only repeats the old one, which then keeps its id and memories."""


class EarlierMessages:
    """Get one from `MemoryTurn.earlier`. Its methods may update the turn's record."""

    def __init__(self, turn_log: TurnLog) -> None:
        self._log, self._record = turn_log, turn_log.record
        self._store, self._thread = turn_log.store, turn_log.thread
        self.branches = Branches(turn_log)
        """The thread's branches, for a caller that keeps a tree of messages."""

    async def all(self) -> list[Message]:
        """Read the whole thread, for a caller that must build its list of messages again."""
        self._record.recalled, self._record.prompt = [], None
        return await self._read()

    async def unseen(self) -> list[Message]:
        """After `log`, return the last messages of a thread that began elsewhere, as by an import.

        It is empty, and reads nothing, unless this is the caller's first turn in such a thread.
        """
        limit = min(self._log.unseen, _UNSEEN_LIMIT)
        try:
            return await self._read(after=self._log.unseen - limit, limit=limit) if limit else []
        except Exception as error:
            log.warning("The thread's earlier messages could not be read. %s", describe(error))
            return []

    async def channel(self) -> str:
        """Return the channel that the user's last message was logged with."""
        if self._record.channel:
            return self._record.channel
        entries = await self._store.transcript(self._thread)  # a record from format 2 lacks it
        return str(next((e["channel"] for e in reversed(entries) if e["role"] == "user"), "chat"))

    async def find_resent(self, given: Any) -> list[Message]:
        """Return the logged message with this one's id, and its reply. Empty if it is new."""
        message = read_message(given)
        transcript = await Transcript.open(self._store, self._thread, [message.id])
        if not (number := transcript.number(message.id)):
            return []
        found = [Message.of_entry(e) for e in await transcript.entries(after=number - 1, limit=2)]
        if (found[0].role, found[0].text) != ("user", message.text):
            raise BadInput(
                "This message id was used for another message. To edit, pass `replaces`."
            )
        if len(found) > 1 and found[1].role == "user":
            raise BadInput("That message got no reply, and others followed it. Give it a new id.")
        return found

    async def replace(self, replaces: str, message: Any) -> Edit | None:
        """Have `log` remove the turn that `replaces` names, and all later ones, and return it.

        Their memories are retracted. Returns None if `message` has replaced that turn already.
        """
        edit = _find_edit(await self.all(), replaces, read_message(message))
        if edit:
            record = self._record
            record.replaces, record.input_ids = edit.message.id, []
            record.last_logged = edit.earlier[-1].id if edit.earlier else ""
            if not edit.regenerates:
                record.private_ids = [id_ for id_ in record.private_ids if id_ != record.replaces]
        return edit

    async def _read(self, *, after: int = 0, limit: int | None = None) -> list[Message]:
        """Read messages for a model to see. Replies from an end user's file are hidden."""
        transcript = await Transcript.open(self._store, self._thread)
        stored = await transcript.entries(after=after, limit=limit)
        entries = [entry for entry in stored if not entry.get("expired")]
        private = {entry["id"] for entry in entries if entry.get("private") and "id" in entry}
        self._record.private_ids = sorted({*self._record.private_ids, *private})
        unverified = transcript.thread is not None and transcript.thread.unverified
        return [
            Message("assistant", _NOT_SHOWN, entry.get("id", ""))
            if unverified and entry["role"] == "assistant" and not entry.get("verified")
            else Message.of_entry(entry)
            for entry in entries
        ]


def _find_edit(logged: list[Message], replaces: str, message: Message) -> Edit | None:
    """Find the turn that `replaces` names, by the id of its message or of its reply.

    Returns None if this edit has been made already, and only its turn failed.
    """
    ids = [earlier.id for earlier in logged]
    if message.id and message.id != replaces and message.id in ids:
        return None
    place = ids.index(replaces) if replaces in ids else -1
    while place >= 0 and logged[place].role != "user":
        place -= 1
    if place < 0:
        raise NotFound(f"This thread has no turn with the message {replaces[:40]!r}.")
    old = logged[place]
    replies = list(takewhile(lambda later: later.role == "assistant", logged[place + 1 :]))
    regenerates = old.text == message.text and message.id in {"", old.id}
    return Edit(logged[:place], old, replies, regenerates)

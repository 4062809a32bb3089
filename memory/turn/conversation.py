"""The caller's messages, and which of them the turn answers."""

from dataclasses import replace
from itertools import takewhile
from typing import Self

from ..errors import BadInput
from ..language.text import MAX_MESSAGE, checked
from ..storage.reader import Reader
from ..storage.scope import key_of
from ..storage.transcript import Transcript
from .history import attributed, identify_input, mark_other_speakers
from .messages import History, Message, read_messages
from .record import Record


class Conversation:
    def __init__(self, history: History, record: Record) -> None:
        """A message that has no id is identified by its text."""
        self.messages = [
            m if m.id else replace(m, id=key_of(m.text)) for m in read_messages(history)
        ]
        self.history = history
        self._record, self._said_before = record, ""

    @classmethod
    async def of_host(cls, history: History, record: Record, store: Reader, thread: str) -> Self:
        """Read a history from another program, which may lack ids or hold other speakers.

        If the user's messages have no ids, they are identified as `remember` does it, and only
        those that end the history are taken.
        """
        if not isinstance(history, str) and history and isinstance(history[0], Message):
            return cls(history, record)  # the engine has read it already
        messages = mark_other_speakers(history, store.user_id or "")
        if all(message.id for message in messages if message.role == "user"):
            return cls([attributed(message) for message in messages if message.id], record)
        numbered = [replace(m, id=str(n)) for n, m in enumerate(messages) if not m.is_empty]
        last = [m.id for m in takewhile(lambda m: m.role == "user", reversed(numbered))]
        after = "" if record.last_logged in record.input_ids else record.last_logged
        self = cls(
            await identify_input(store, thread, numbered, last, after) if last else [], record
        )
        self._said_before = cls(numbered, Record(input_ids=last)).previous
        return self

    @property
    def input(self) -> list[Message]:
        """The user's messages that the turn answers."""
        said = [message for message in self.messages if message.role == "user"]
        ids = self._record.input_ids
        return [m for m in said if m.id in ids] if said and said[-1].id in ids else said[-1:]

    @property
    def latest(self) -> Message:
        """The last of those. If only the record was given, it has its id but no text."""
        if given := self.input:
            return given[-1]
        if not self._record.input_ids:
            raise BadInput("This turn has no message from the user. Call `log` first.")
        return Message("user", "", self._record.input_ids[-1])

    @property
    def previous(self) -> str:
        """What the user last said before this turn."""
        given = self.input
        earlier = takewhile(lambda message: message not in given, self.messages)
        return [
            self._said_before,
            *(message.text for message in earlier if message.role == "user"),
        ][-1]

    @property
    def replies(self) -> list[Message]:
        """What the assistant has said since the user last spoke."""
        return list(takewhile(lambda m: m.role == "assistant", reversed(self.messages)))[::-1]

    def begin_turn(self, *, private: bool) -> None:
        """Note in the record which messages the new turn answers, and which are private."""
        record = self._record
        seen = {record.last_logged, *record.input_ids}
        newest_first = list(takewhile(lambda m: m.id not in seen, reversed(self.messages)))
        given = list(takewhile(lambda m: m.role == "user", newest_first))[::-1] or self.input
        if not given:
            raise BadInput("There is no message from the user.")
        for message in given:
            if message.text.strip():
                checked(message.text, "message", MAX_MESSAGE)
        private_ids = {*record.private_ids}
        if private:
            private_ids |= {message.id for message in [given[-1], *newest_first]}
        record.private_ids = [message.id for message in self.messages if message.id in private_ids]
        record.input_ids = [message.id for message in given]

    async def load(self, store: Reader, thread: str) -> None:
        """Read the turn's messages from the transcript, if only the record was given."""
        ids = self._record.input_ids
        if self.messages or not ids:
            return
        transcript = await Transcript.open(store, thread, ids[:1])
        if first := transcript.number(ids[0]):
            after = max(first - 3, 0)  # with the exchange before them
            entries = await transcript.entries(after=after, limit=first - after + len(ids) - 1)
            self.messages = read_messages([Message.of_entry(entry) for entry in entries])

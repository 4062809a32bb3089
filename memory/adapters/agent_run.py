"""Find the turn in a run of someone else's agent, and take it through `MemoryTurn`.

The agent's history cannot be trusted to say what the user said. It may hold other people's
messages, reminders, summaries and error notices. So the run's input is noted when the run starts,
and the model's replies are noted as they are made.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import Any

import msgspec
from langchain_core.messages import AIMessage, BaseMessage
from pydantic_core import to_json

from ..errors import Erased
from ..language.terms import terms
from ..language.text import MAX_MESSAGE
from ..recall.prompt_block import Recall
from ..storage.audit import Call
from ..storage.head import Json
from ..turn.history import exchanges, identify_input, mark_other_speakers, reply_id
from ..turn.memory_turn import MemoryTurn
from ..turn.messages import MAX_MESSAGES, Message, read_messages, reply_calls
from ..turn.origin import Origin
from ..turn.record import Record
from ..user import UserMemory

log = logging.getLogger("recollect.memory")


class Run(msgspec.Struct, omit_defaults=True):
    speaker: str = ""
    """The label of the user who started the run."""
    private: bool = False
    input_ids: list[str] = []
    repeated: bool = False
    """Whether the previous run had the same input."""
    sent: bool = False
    """Whether the input has reached the model, and so has become a turn."""
    reply_ids: list[str] = []
    calls: list[Call] = []
    answered: bool = False
    """Whether the model's last call gave an answer, and not a tool call or a failure."""
    ended: bool = False


class Progress(msgspec.Struct, omit_defaults=True):
    """What the agent's checkpoints keep. It holds ids and no text."""

    run: Run | None = None
    last_seen: str = ""
    """The id of the last message that is known to be older than the next run."""
    had_private_turn: bool = False
    records: dict[str, Json] = {}
    """The record of each speaker's latest turn."""
    unlogged: dict[str, list[str]] = {}
    """Each speaker's messages that an outage kept out of the transcript."""


@dataclass
class AgentRun:
    memory: UserMemory
    thread: str
    timezone: str
    private: bool
    remembers: bool
    recalls: bool
    progress: Progress
    input: list[Message]
    """The user's new messages. No checkpoint keeps them, so a resumed run begins without them."""
    _logged: MemoryTurn | None = None

    def start(self, messages: Sequence[BaseMessage]) -> None:
        """Note which of the agent's messages the run was started with."""
        progress, history = self.progress, _conversation(messages)
        before = progress.run or Run(ended=True)
        unanswered = _last_user_messages(history)
        old = {progress.last_seen, *before.input_ids}
        self.input = list(takewhile(lambda m: m.id not in old, reversed(unanswered)))[::-1]
        if not before.ended:  # it may have left reminders behind, which look like input
            self.input = self.input[-1:]
        repeated = not self.input and before.speaker == self.memory.label
        if repeated:
            self.input = [m for m in unanswered if m.id in before.input_ids]
        private = self.private or (repeated and before.private)
        progress.run = Run(self.memory.label, private, [m.id for m in self.input], repeated)
        self._note_seen(history)

    async def before_model(self, sent: Sequence[BaseMessage]) -> Recall:
        """Log the input as the model is about to be sent it, and recall for it."""
        history = _conversation(sent)
        if self.progress.run is None and self.remembers:
            await self._adopt(history)
        run = self.progress.run or Run()
        given = self.input or [m for m in history if m.id in run.input_ids]
        if not run.sent:
            given = self.input = _as_sent(given, history)
            if given and self._is_turn(run):
                await self._log(run, history)
            elif not self.remembers:
                run.sent = True

        said = [message for message in history if message.role == "user"]
        given = given or said[-1:]  # after a hand-off, the history ends with a tool's result
        previous = [a for a, b in pairwise(said) if b.text == given[0].text][-1:]
        window = [*(e.message.id for e in exchanges(history)), *(m.id for m in self.input)]
        if run.sent and self._is_turn(run):
            turn = self._turn(run, self.input and [*previous, *self.input])
            recall = await turn.recall(window=window)
            self._keep(turn)
            return recall
        memory = self.memory.acting_for(Origin(remember=not (self.private or run.private)))
        return await memory.recall(
            "\n".join(message.text for message in given),
            previous=previous[0].text if previous else "",
            timezone=self.timezone,
            thread=self.thread,
            window=window,
        )

    def note_response(self, result: Sequence[BaseMessage]) -> None:
        """Note what the model wrote, which is nothing if its call failed."""
        if run := self.progress.run:
            written = [m for m in result if isinstance(m, AIMessage)]
            run.reply_ids = [*run.reply_ids, *(str(m.id) for m in written if m.text)]
            run.calls = [*run.calls, *reply_calls(written)]
            run.answered = bool(written) and not written[-1].tool_calls

    async def extract(self) -> None:
        """Start extraction. It cannot wait for the run's end, as the run may fail or pause."""
        if self._logged:
            await self._logged.close()

    async def finish(self, messages: Sequence[BaseMessage], structured: Any) -> None:
        """Log the reply that the run ends with. If the model was sent nothing, there is no turn."""
        self._note_seen(_conversation(messages))
        run = self.progress.run
        if run is None:
            return
        is_turn, run.ended = self._is_turn(run) and run.sent, True
        if not is_turn:
            return
        turn, record = self._turn(run, self.input), self._record()
        if reply := _reply(run, messages, structured)[:MAX_MESSAGE]:
            from_a_tool = messages[-1].type == "tool" and structured is None
            message = Message("assistant", reply, reply_id(record.input_ids[-1]))
            await turn.log_reply(message, searchable=not from_a_tool, calls=run.calls)
        await turn.close(write=record.status == "failed")
        self._keep(turn)
        if self._record().status == "failed":
            log.warning("A turn was not remembered, because the store cannot be written.")

    async def _log(self, run: Run, history: list[Message]) -> None:
        label, progress, record = self.memory.label, self.progress, self._record()
        # A private turn would make them private too, so they wait for an ordinary one.
        waiting = [] if run.private else progress.unlogged.get(label, [])
        ids = list(dict.fromkeys([*waiting, *(message.id for message in self.input)]))
        # The run is this user's, so its last message is too, unless another has the user's id.
        user_id = self.memory.user_id
        named = any(message.name.casefold() == user_id.casefold() for message in history)
        history = mark_other_speakers(history, user_id, user_id if named else self.input[-1].name)
        async with self.memory.threads.thread_lock(self.thread):
            after = "" if run.repeated else record.last_logged
            given = await identify_input(self.memory.store, self.thread, history, ids, after)
            turn = self._next_turn(run, record)
            try:
                await turn.log(given)
            except Erased:  # the agent's thread outlives ours, so ours begins again
                progress.had_private_turn = True  # a reply may repeat what was deleted
                given, turn = given[-len(self.input) :], self._next_turn(run, Record())
                await turn.log(given)
        self.input, self._logged, run.sent = given, turn, True
        if not run.private:
            progress.unlogged[label] = ids
        self._keep(turn)

    async def _adopt(self, history: list[Message]) -> None:
        """Go on with a run that paused under an earlier release, if it is this user's."""
        for said in exchanges(history)[-1:]:
            with suppress(Exception):  # recall meets the same fault, and reports it
                if await self.memory.turn(self.thread).earlier.find_resent(said.message):
                    last = [message.id for message in history if message.role == "user"][-1:]
                    self.progress.run = Run(self.memory.label, self.private, last, repeated=True)

    def _is_turn(self, run: Run) -> bool:
        """Whether to remember the run. If another user resumes it, it is not theirs."""
        return self.remembers and not run.ended and run.speaker == self.memory.label

    def _note_seen(self, history: list[Message]) -> None:
        self.progress.last_seen = history[-1].id if history else ""
        self.progress.had_private_turn |= self.private

    def _record(self) -> Record:
        return Record.of(self.progress.records.get(self.memory.label, {}))

    def _next_turn(self, run: Run, previous: Record) -> MemoryTurn:
        record = Record(
            epoch=previous.epoch,
            thread_exists=previous.thread_exists,
            last_logged=previous.last_logged,
            follows_private=self.progress.had_private_turn,
        )
        self.progress.records[self.memory.label] = msgspec.to_builtins(record)
        return self._turn(run, [])

    def _turn(self, run: Run, messages: list[Message]) -> MemoryTurn:
        record, private = self.progress.records[self.memory.label], self.private or run.private
        return self.memory.turn(
            self.thread, record, private, messages=messages, timezone=self.timezone
        )

    def _keep(self, turn: MemoryTurn) -> None:
        self.progress.records[self.memory.label] = turn.record
        if self._record().status != "failed" and not turn.private:
            self.progress.unlogged.pop(self.memory.label, None)
        for warning in turn.warnings:
            log.warning("%s", warning)


def _conversation(messages: Sequence[BaseMessage]) -> list[Message]:
    """Read the user's and the assistant's messages, cut to the limits of a turn."""
    spoken = [
        message
        for message in messages[-MAX_MESSAGES:]
        if getattr(message, "role", message.type) in {"human", "user", "ai", "assistant"}
        and "lc_source" not in message.additional_kwargs  # LangChain's mark on a summary
    ]
    return [
        replace(message, text=message.text[:MAX_MESSAGE], id=message.id or f"unnamed-{number}")
        for number, message in enumerate(read_messages(spoken))
        if not message.is_empty
    ]


def _last_user_messages(history: list[Message]) -> list[Message]:
    return list(takewhile(lambda message: message.role == "user", reversed(history)))[::-1]


def _as_sent(given: list[Message], history: list[Message]) -> list[Message]:
    """Find the input among the messages that the model is sent, which may have been masked.

    A middleware that rebuilds a message may drop its id. It is then the one most like it in words.
    """
    by_id, found = {message.id: message for message in history}, []
    ids = {message.id for message in given}
    others = [message for message in _last_user_messages(history) if message.id not in ids]
    for message in given:
        if message.id in by_id:
            found.append(by_id[message.id])
        elif others:
            words = set(terms(message.text))
            closest = max(reversed(others), key=lambda other: _likeness(words, other))
            if _likeness(words, closest):
                found.append(closest)
                others.remove(closest)
    return found


def _likeness(words: set[str], message: Message) -> float:
    theirs = set(terms(message.text))
    return len(words & theirs) / (len(words | theirs) or 1)


def _reply(run: Run, messages: Sequence[BaseMessage], structured: Any) -> str:
    """Return what the user was answered. It is empty if the run ended with a notice of failure."""
    if not messages:
        return ""
    last, parts = messages[-1], [str(m.text) for m in messages if m.id in run.reply_ids]
    if last.type == "tool":  # a structured response, or a tool that returns directly
        parts.append(
            last.text if structured is None else to_json(structured, fallback=str).decode()
        )
    elif last.type == "ai" and last.text and last.id not in run.reply_ids:
        return str(last.text) if run.answered else ""  # a guardrail's, in place of the answer
    return "\n\n".join(parts)

"""What the state of a user's memories means for a passage: hidden, private or outdated.

Recall and reflection both ask here, so reflection reads nothing that a prompt could not hold.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property

from ..language.forgetting import particulars
from ..language.review import sensitive_topic
from ..language.terms import terms
from ..record import Memory
from ..storage.passages import said_in
from .index import Index


class PassageRules:
    """It reads live indexes, so do not keep it across an `await`."""

    def __init__(self, indexes: Sequence[Index], now: datetime, sensitive_topics: str) -> None:
        """The first index is the user's own, and the others are those that they share now."""
        self._own, self._indexes = indexes[0], indexes
        self._now, self._topics = now, sensitive_topics
        self._given: dict[str, list[Memory]] = {}

    def visible_part(self, passage: Memory) -> Memory | None:
        """The passage, flagged `private` if a memory in it is. None if it must stay hidden.

        A reply that drew on a shared memory is left out once the user no longer shares it.
        """
        given = self.given(passage)
        recalled = [self._find(id_) for id_ in passage.replaces]
        memories = [*given, *filter(None, recalled)]
        if any(_repeats(passage, memory) for memory in self._held):
            return None
        if self._topics:
            flagged = any(memory.doubtful for memory in memories)
            if flagged or sensitive_topic(f"{passage.text}\n{passage.gist}", self._topics):
                return None
        if not all(recalled):
            passage = passage.changed(text=passage.text.partition("\n")[0], gist="")
        private = any(memory.private for memory in memories) or self._follows_private(passage)
        return passage.changed(private=True) if private else passage

    def is_outdated(self, passage: Memory) -> bool:
        """Whether something that the user said in it has since ended, or been corrected."""
        return any(
            memory.status in {"replaced", "retracted"}
            or (memory.expired(self._now) and memory.kind != "episode")
            or any(e.action == "edited" and e.at > passage.said_at for e in memory.events)
            for memory in self.given(passage)
        )

    def holds_a_mistake(self, passage: Memory) -> bool:
        """Whether it gave or repeats a memory that has since been retracted or corrected."""
        recalled = filter(None, map(self._find, passage.replaces))
        wrong = {term for memory in recalled for term in mistaken_terms(memory, passage.said_at)}
        if wrong and not wrong.isdisjoint(terms(passage.text)):
            return True
        return any(mistaken_terms(memory, passage.said_at) for memory in self.given(passage))

    def given(self, passage: Memory) -> list[Memory]:
        """The memories that came from the passage's message, or were said again in it."""
        if passage.id not in self._given:
            found = [*self._own.of_message(passage.message), *self._repeated[passage.message]]
            self._given[passage.id] = [memory for memory in found if said_in(memory, passage)]
        return self._given[passage.id]

    def _follows_private(self, passage: Memory) -> bool:
        """Whether it has a word of a private memory that its thread gave in the day before it."""
        return any(
            timedelta() <= passage.said_at - memory.said_at <= timedelta(days=1)
            and _repeats(passage, memory)
            for memory in self._private[passage.thread]
        )

    def _find(self, id_: str) -> Memory | None:
        return next((each.memories[id_] for each in self._indexes if id_ in each.memories), None)

    @cached_property
    def _held(self) -> list[Memory]:
        return self._own.at(self._own["held"])

    @cached_property
    def _private(self) -> dict[str, list[Memory]]:
        """The private memories, by the thread in which each was said."""
        by_thread = defaultdict(list)
        for memory in self._own.at(self._own["private"]):
            by_thread[memory.thread].append(memory)
        return by_thread

    @cached_property
    def _repeated(self) -> dict[str, list[Memory]]:
        """The memories that were said more than once, by each message that said them."""
        by_message = defaultdict(list)
        for memory in self._own.at(self._own["repeated"]):
            for event in memory.events:
                by_message[event.message].append(memory)
        return by_message


def is_sensitive(memory: Memory, sensitive_topics: str) -> bool:
    """Whether a memory names one of the topics, or the extractor flagged it while any are set."""
    if not sensitive_topics:
        return False
    about = "\n".join([memory.indexed_text, memory.field or "", memory.quote])
    return memory.doubtful or bool(sensitive_topic(about, sensitive_topics))


def mistaken_terms(memory: Memory, since: datetime) -> set[str]:
    """Return the terms of a retracted memory, or those that edits have removed since a time."""
    if memory.status == "retracted":
        return particulars(memory.text)
    earlier = [event.was for event in memory.events if event.was and event.at >= since]
    return {term for text in earlier for term in particulars(text) - particulars(memory.text)}


def _repeats(passage: Memory, memory: Memory) -> bool:
    """It is where the memory was said, or it shares a word with it in the same thread."""
    if said_in(memory, passage):
        return True
    nearby = memory.thread == passage.thread
    return nearby and not particulars(memory.text).isdisjoint(terms(passage.text))

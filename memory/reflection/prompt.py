"""What reflection's model call is sent, and the checks on what it returns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
from langchain_core.messages import BaseMessage, HumanMessage

from ..language.forgetting import particulars
from ..language.review import claims_authority, sensitive_topic
from ..language.secrets import find_secrets
from ..language.sentences import sentences
from ..language.terms import terms
from ..language.text import clean, clip
from ..language.thinking import without_thinking
from ..recall.lines import as_data, as_lines, memory_line, shown
from ..record import Memory
from ..storage.head import Json
from ..storage.passages import lines_of, said_in
from ..writing.extractor import Unreadable
from ..writing.prompt_cache import system_message

_INSTRUCTIONS = Path(__file__).with_suffix(".md").read_text("utf-8").strip()
_ADD_SUMMARY = Path(__file__).with_name("summary.md").read_text("utf-8").strip()
_MESSAGE_TOKENS, _REPLY_TOKENS = 200, 300
_GIST_TOKENS, _OVERVIEW_TOKENS = 100, 300


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": [*properties]}


_TEXT = {"type": "string"}
SCHEMA = _object(
    gists={"type": "array", "items": _object(id={"type": "integer"}, text=_TEXT)},
    overview={"type": "array", "items": _TEXT},
    stale={"type": "array", "items": _object(id=_TEXT, because=_TEXT)},
)
"""What the model is asked for. `_Reply` is looser, since not every provider enforces this."""
SCHEMA_WITH_SUMMARY = _object(**SCHEMA["properties"], summary=_TEXT)


class Summary(NamedTuple):
    """A thread's running summary."""

    text: str
    mark: str = ""
    """Set if reflection wrote it. It shows whether a source has been removed since."""


@dataclass(frozen=True)
class Sources:
    """All that one call sees. docs/reference/conversations.md says what may be among it."""

    exchanges: Sequence[Memory]
    memories: Sequence[Memory]
    overview: Sequence[str]
    earlier: Sequence[Memory]
    """Exchanges that already have gists, for an overview that is written from nothing."""

    def repeats_background(self, text: str, summary: str = "") -> bool:
        """Whether text repeats something that is in neither the exchanges nor their `summary`.

        It must hold most of the terms of a sentence of the overview, an earlier gist or a memory.
        """
        said = set(terms(text))
        repeated = [line for line in self._background if 2 * len(said & line) > len(line)]
        if not repeated:
            return False
        borrowed = said.difference(terms(summary), *(terms(each.text) for each in self.exchanges))
        return any(2 * len(borrowed & line) >= len(line) for line in repeated)

    @cached_property
    def _background(self) -> list[set[str]]:
        older = [m.text for m in self.memories if not any(said_in(m, p) for p in self.exchanges)]
        texts = [*self.overview, *(passage.gist for passage in self.earlier), *older]
        return [particulars(sentence) for text in texts for sentence in sentences(text)]


class Gist(msgspec.Struct):
    id: int | str
    text: str | None = None


class Stale(msgspec.Struct):
    id: int | str = ""
    because: int | str | None = None


class _Reply(msgspec.Struct):
    gists: list[Gist] | None = None
    overview: list[str] | str | None = None
    stale: list[Stale] | None = None
    summary: object = None


@dataclass(frozen=True)
class Notes:
    """The part of a reply that passed the checks."""

    gists: dict[str, str]
    """By the id of the passage."""
    overview: tuple[str, ...]
    stale: list[Stale]
    summary: str = ""


def prompt_for(
    sources: Sources, now: datetime, summary: str = "", summary_words: int = 0
) -> list[BaseMessage]:
    """With `summary_words`, it also asks for the thread's `summary` to be brought up to date."""
    exchanges = []
    for number, passage in enumerate(sources.exchanges, 1):
        asked, reply, _ = lines_of(passage)  # an attached document says nothing for the user
        exchanges += [
            f"#{number} user: {clip(asked, _MESSAGE_TOKENS)}",
            f"assistant, {passage.said_at:%Y-%m-%d}: {clip(reply, _REPLY_TOKENS)}",
        ]
    parts = [
        f"Today is {now:%Y-%m-%d}.",
        as_lines("overview", (f"- {line}" for line in sources.overview)),
        as_lines("earlier", (f"{p.said_at:%Y-%m-%d}: {p.gist}" for p in sources.earlier)),
        as_lines("memories", map(line_for, sources.memories)),
        as_data("summary", filter(None, [summary])),
        as_lines("turns" if summary_words else "exchanges", exchanges),
    ]
    more = f"\n\n{_ADD_SUMMARY.format(words=summary_words)}" if summary_words else ""
    return [system_message(_INSTRUCTIONS + more), HumanMessage("\n\n".join(filter(None, parts)))]


def line_for(memory: Memory) -> str:
    return memory_line(shown(memory) | {"text": clip(memory.text, 100)}, with_id=True)


def read_notes(reply: str, sources: Sources, sensitive_topics: str) -> Notes:
    """Keep the lines that hold no secret, claim of privilege or sensitive topic."""
    text = without_thinking(reply)
    try:
        value, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        given = msgspec.convert(value, _Reply)
    except (ValueError, RecursionError, msgspec.ValidationError):
        given = _Reply()
    if given == _Reply():
        raise Unreadable("The reflection's reply could not be read.")

    def checked(line: str, tokens: int) -> str:
        line = " ".join(clean(line).split())[:10_000]
        unsafe = find_secrets(line) or claims_authority(line)
        return "" if unsafe or sensitive_topic(line, sensitive_topics) else clip(line, tokens)

    ids = {str(number): passage.id for number, passage in enumerate(sources.exchanges, 1)}
    gists = {
        ids[number]: checked(gist.text or "", _GIST_TOKENS)
        for gist in given.gists or ()
        if (number := str(gist.id).lstrip("#")) in ids
    }
    parts = [given.overview] if isinstance(given.overview, str) else given.overview or []
    lines = chain.from_iterable(part.splitlines() for part in parts)
    overview = "\n".join(filter(None, (checked(line, _OVERVIEW_TOKENS) for line in lines)))
    kept = tuple(clip(overview, _OVERVIEW_TOKENS).splitlines())
    summary = given.summary if isinstance(given.summary, str) else ""
    return Notes(gists, kept, given.stale or [], summary)

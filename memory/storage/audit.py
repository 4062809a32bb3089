"""The rows that say why a turn went as it did, who touched a user's data, and what it cost.

They hold ids, codes and numbers, and never text. So a forget has nothing to remove from them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import msgspec

from ..record import Moment
from .scope import key_of

JOURNAL_LIMIT = 10_000
"""How many entries one user's journal keeps. Each new one beyond that drops the oldest."""

ACTOR = ContextVar("actor", default="")
"""Who is making the present request, such as "self" or "operator:sam". Empty if it is not known."""


@contextmanager
def acting_as(actor: str) -> Iterator[None]:
    """Name who is acting, for the journal and for memories' histories, until the block ends."""
    token = ACTOR.set(actor)
    try:
        yield
    finally:
        ACTOR.reset(token)


class JournalEntry(msgspec.Struct, frozen=True):
    at: Moment
    action: str
    by: str
    memory: str = ""
    """The id of the memory that changed, if one did."""
    what: str = ""
    """The route by which someone read or changed the user's data."""


class Call(msgspec.Struct, frozen=True):
    """One model call, with its tokens as the provider reported them."""

    job: str
    input_tokens: int = 0
    output_tokens: int = 0


class Ranked(msgspec.Struct, frozen=True, array_like=True):
    id: str
    why: list[str] = []


class Prompt(msgspec.Struct, frozen=True):
    """What recall chose for one turn."""

    memories: list[Ranked] = []
    exchanges: list[str] = []
    left_out: list[Ranked] = []


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    """What became of one proposal."""

    action: str
    id: str = ""
    rule: str = ""


class Step(msgspec.Struct, frozen=True):
    """One part of a message's explanation. Each part is a row, so no write has to read first."""

    prompt: Prompt | None = None
    decisions: list[Decision] = []
    calls: list[Call] = []


REPLY, EXTRACTION, LATER = STEPS = ("reply", "extraction", "later")
"""The last is for the calls of failed extractions, summaries and reflection."""


def step_key(message_id: str, step: str) -> str:
    return f"{key_of(message_id, length=12)}-{step}"

"""The row that a forget leaves, so that work in progress cannot store the same thing again.

It holds the forgotten terms as salted hashes. It blocks only messages that were sent before the
request to forget, so the user can say the same thing again later.
"""

import secrets
from collections.abc import Iterable
from datetime import datetime

import msgspec

from ..language.forgetting import content_terms, particulars
from ..record import FORMAT, Moment
from .pending import PendingMessage
from .scope import key_of


class Tombstone(msgspec.Struct, frozen=True):
    salt: str
    at: Moment
    facts: list[set[str]]
    """The hashed terms of each text that was forgotten."""
    queued: set[str]
    """The messages that were in the queue at the time."""
    asked_in: str = ""
    """The message that asked to forget, if there was one."""
    format: int = FORMAT

    @classmethod
    def of(
        cls,
        forgotten: Iterable[set[str]],
        at: datetime,
        queued: Iterable[PendingMessage] = (),
        asked_in: str = "",
    ) -> "Tombstone":
        salt = secrets.token_hex(8)
        facts = [_hashed(salt, fact) for fact in forgotten]
        return cls(salt, at, facts, set(map(_fingerprint, queued)), asked_in)

    def binds(self, message: PendingMessage) -> bool:
        """Whether the message was sent before the forget.

        Clocks differ, so timestamps decide only for an imported message, which has no `order`.
        """
        return _fingerprint(message) in self.queued or (not message.order and message.at < self.at)

    def covers(self, text: str) -> bool:
        """Whether the text says one of the forgotten things."""
        said = _hashed(self.salt, content_terms(text))
        return any(restates(said, fact) for fact in self.facts)

    def is_mentioned_in(self, text: str) -> bool:
        """Whether the text says a forgotten thing, or has half of its terms, as a passage may."""
        said = _hashed(self.salt, particulars(text))
        return self.covers(text) or any(
            2 * len(fact & said) >= len(fact) > 0 for fact in self.facts
        )


def restates(said: set[str], fact: set[str]) -> bool:
    """Whether the terms that were `said` include the fact's.

    A fact of one term must match exactly: forgetting "Is vegan" leaves "My sister is vegan".
    """
    return fact <= said if len(fact) > 1 else bool(fact) and fact == said


def _hashed(salt: str, terms: set[str]) -> set[str]:
    return {key_of(salt, term, length=8) for term in terms}


def _fingerprint(message: PendingMessage) -> str:
    """Identify one version of a message. An edit keeps the id, but is a new statement."""
    return key_of(message.id, str(message.order), str(message.at.timestamp()))

"""Check quotes and secrets against one message, which is analysed once for all its proposals."""

import re
from itertools import accumulate

from ..errors import BadInput
from ..language.secrets import MASK, answered_secrets, find_secrets, redact
from ..language.sentences import beyond_pleasantries, clauses, plain, sentences
from ..language.small_talk import is_small_talk
from ..language.terms import terms
from ..language.text import clean, fold, words
from ..storage.pending import PendingMessage
from .rules import RULES

_GAP = re.compile(r"…|⋯|\.{3}")


class Evidence:
    def __init__(self, said: PendingMessage) -> None:
        self.said = said
        spoken = words(said.text)
        self._whole, self._edges = "".join(spoken), {0, *accumulate(map(len, spoken))}
        secrets = [*find_secrets(said.text), *answered_secrets(said.asked, said.text)]
        self._secrets = {secret: fold(secret) or secret for secret in secrets}

    @property
    def has_secrets(self) -> bool:
        return bool(self._secrets)

    def check_quote(self, quote: str) -> None:
        """Raise BadInput unless the message holds the quote, in which an ellipsis marks a gap."""
        pieces = [piece for piece in _GAP.split(quote) if fold(piece)]
        if not pieces or not self._holds_in_order(pieces):
            raise BadInput(RULES["quote"])
        if not (any(map(self._means_something, pieces)) or self._answers(quote)):
            raise BadInput(RULES["short_quote"])

    def leaks(self, text: str) -> bool:
        """Whether the text holds a secret, or repeats the message's without saying what it is."""
        folded = fold(text) if self._secrets else ""
        repeated = any(s in text or alike in folded for s, alike in self._secrets.items())
        return repeated or bool(find_secrets(text))

    def masked(self, quote: str) -> str:
        """The quote with its secrets masked, or nothing if one would still show."""
        quote = clean(quote)
        for secret in self._secrets:
            quote = quote.replace(secret, MASK)
        quote = redact(quote)
        return "" if self.leaks(quote) else quote

    def _holds_in_order(self, pieces: list[str]) -> bool:
        """Whether the message has the pieces in order, as whole words: no "cat" in "education"."""
        at = 0
        for piece in map(fold, pieces):
            at = self._whole.find(piece, at)
            while at >= 0 and not {at, at + len(piece)} <= self._edges:
                at = self._whole.find(piece, at + 1)
            if at < 0:
                return False
            at += len(piece)
        return True

    def _means_something(self, piece: str) -> bool:
        """Whether it has a content word, or else enough stop words, as "I'm in IT" does."""
        folded = fold(piece)
        if terms(piece) and len(folded) >= (3 if folded.isascii() else 2):
            return True
        return len(words(piece)) >= (3 if folded == self._whole else 4)

    def _answers(self, quote: str) -> bool:
        """Whether a short quote, such as "42" or "No", is an answer to the assistant's message."""
        if not beyond_pleasantries(self.said.asked):
            return False
        answer = plain(quote)
        if terms(quote) or is_small_talk(answer):
            return True
        said = (clause for sentence in sentences(self.said.text) for clause in clauses(sentence))
        return any(clause.endswith(answer) for clause in said)

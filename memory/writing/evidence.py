"""What one message can vouch for, worked out once for all the proposals made from it."""

import re
from itertools import accumulate

from ..errors import BadInput
from ..language.secrets import find_secrets, redact
from ..language.sentences import sentences
from ..language.terms import terms
from ..language.text import CJK, clean, fold, words
from ..storage.pending import PendingMessage


class Evidence:
    def __init__(self, said: PendingMessage) -> None:
        self.said = said
        spoken = words(said.text)
        self._whole, self._edges = "".join(spoken), {0, *accumulate(map(len, spoken))}
        self._questions = [s for s in sentences(said.asked) if s.rstrip().endswith(("?", "？"))]
        self._secrets = {s: fold(s) or s for s in [*find_secrets(said.text), *self._answered()]}

    def check_quote(self, quote: str) -> None:
        """This proves where a memory came from, not that it is true."""
        wanted = fold(quote)
        starts = (match.start() for match in re.finditer(f"(?={re.escape(wanted)})", self._whole))
        # Whole words only: "cat" is not in "education".
        if not wanted or not any({at, at + len(wanted)} <= self._edges for at in starts):
            raise BadInput("Its quote is not in the user's message.")
        whole = wanted == self._whole
        telling = terms(quote) and len(wanted) >= (3 if wanted.isascii() else 2)
        phrase = len(words(quote)) >= (3 if whole else 4)  # "I'm in IT" is all stop words
        if not (telling or phrase or (whole and self._questions)):
            raise BadInput("Its quote is too short to mean anything.")

    def leaks(self, text: str) -> bool:
        """A model may repeat the message's secret without the word "password"."""
        folded = fold(text)
        repeated = any(s in text or alike in folded for s, alike in self._secrets.items())
        return repeated or bool(find_secrets(text))

    def masked(self, quote: str) -> str:
        quote = clean(quote)
        for secret in self._secrets:
            quote = quote.replace(secret, "[secret]")
        quote = redact(quote)
        return "" if self.leaks(quote) else quote

    def _answered(self) -> list[str]:
        """A bare value is a secret if the assistant has just asked for one."""
        tokens = re.findall(rf"[^\s{CJK}，。]+", self.said.text[:300])
        values = [t for t in tokens if len(tokens) == 1 or re.search(r"\d", t)]
        labels = [
            re.sub(r"(是?(什么|多少)呢?|,? please)?[?？]\s*$", "", q) for q in self._questions
        ]
        found = (find_secrets(f"{label}: {value}") for label in labels for value in values)
        return [secret for secrets in found for secret in secrets if secret in self.said.text]

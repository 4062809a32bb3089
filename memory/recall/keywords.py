"""BM25 keyword scores, scaled so that a term found in only one memory scores about 1."""

from collections.abc import Mapping
from math import log

import numpy as np

from .index import Index, Mask, Scores
from .postings import Rows, distinct

_K1, _B = 1.0, 0.5


class Keywords:
    """Scores terms against all rows. A memory is short, so a repeated term counts once."""

    def __init__(
        self, index: Index, wanted: Mapping[str, float], visible: Mask, *, cues: bool = False
    ) -> None:
        """With `cues`, the terms are looked for in the memories' cues, and not in their text."""
        self._postings = index.cue_postings if cues else index.postings
        self._index, self._visible, self._size = index, visible, np.count_nonzero(visible)
        self.terms = list(wanted)
        self._term, self._row, self.holders, self._rarity = self._find(self.terms)
        self.weights = self._rarity * np.fromiter(wanted.values(), float)
        average = max(index["length"].sum(where=visible) / self._size, 1)
        length = np.ones(len(visible)) if cues else index["length"] / average
        self._brevity = (_K1 + 1) / (1 + _K1 * (1 - _B + _B * length))

    def scores(self, weights: Scores) -> Scores:
        return self._summed(self._row, weights[self._term])

    def nearby(self) -> Scores:
        """The weight of the rarer terms found within two places of each memory in its thread."""
        before, after = self._index["before"], self._index["after"]
        rare = self._rarity[self._term] > 0.25
        row = self._row[rare]
        around = np.array([row, before[row], after[row], before[before[row]], after[after[row]]])
        cells = distinct(self._term[rare] << 24 | around)  # a term counts once for each memory
        return np.bincount(cells & 2**24 - 1, self.weights[cells >> 24], len(before)).astype(float)

    def shares(self, terms: list[str]) -> Scores:
        """How much of some other terms each memory holds, from 0 to 1, by their rarity."""
        term, row, holders, rarity = self._find(terms)
        weights = rarity * (holders > 1)
        shares: Scores = np.minimum(self._summed(row, weights[term] / (weights.sum() + 0.5)), 1)
        return shares

    def held(self, row: int) -> dict[str, float]:
        """The terms that a memory holds, with their weights."""
        return {self.terms[n]: self.weights.item(n) for n in self._term[self._row == row].tolist()}

    def _find(self, terms: list[str]) -> tuple[Rows, Rows, Rows, Scores]:
        term, row = self._postings.find(terms)
        if self._size < len(self._visible):
            seen = self._visible[row]
            term, row = term[seen], row[seen]
        holders = np.diff(term.searchsorted(np.arange(len(terms) + 1)))  # `term` is in order
        # As if there were 20 more memories, so that rarity means something among very few.
        rarity = np.log((self._size + 21) / np.maximum(holders + 0.5, 1.5)) / log(self._size + 20)
        return term, row, holders, rarity

    def _summed(self, rows: Rows, values: Scores) -> Scores:
        scores: Scores = np.bincount(rows, values, len(self._brevity)) * self._brevity
        return scores

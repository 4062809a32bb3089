"""Score every memory in an index against a query, and explain the scores of the best."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np

from ..language.terms import RUN, is_code, terms
from ..record import Memory
from .entities import names
from .hit import Hit
from .index import Index, Mask, Scores
from .keywords import Keywords
from .query import Query, mentioned
from .relations import traverse

WEIGHTS = {
    "keywords": 1.0,
    "cues": 3.0,
    "meaning": 6.0,
    "nearby terms": 1.5,
    "best of thread": 0.6,
    "exact code": 3.0,
    "entity": 1.5,
    "date": 2.2,
    "importance": 0.7,
    "recency": 0.15,
    "speaker": 2.0,
    "no longer true": 0.15,
    "second hop": 0.99,
    "preference": 0.4,
    "faint meaning": 3.0,
}
"""The last two order only the background. `evals.recall --ablate` shows what each is worth."""
_NEAREST = 200  # a vector database is asked for this many cosines, so no more may count
_ENOUGH = 3.5  # this many rare terms in common are a full match
_OTHER_WORD = 0.8  # beside a word of the query itself
_ALIKE = 0.15  # this far above an ordinary cosine, two texts have a topic in common
_DIRECT = ("keywords", "cues", "exact code")
_HALF_LIFE = 90 * 86_400


class Scoring:
    def __init__(
        self,
        index: Index,
        query: Query,
        vector: Scores | None,
        baseline: float = 0,
        nearest: Mapping[str, float] | None = None,
        linked: Mapping[str, int] | None = None,
    ) -> None:
        self.index, self._query = index, query
        self._searched = visible = searched(index, query)
        self.current = index.visible(query.now)
        self.over = ~self.current & (index["successor"] == 0) & query.is_question
        """What has ended with nothing in its place, if the query may be about that."""
        wanted = query.terms | dict.fromkeys(query.other_words, _OTHER_WORD)
        self._keywords = keywords = Keywords(index, wanted, visible)
        self._cues = None
        if len(index.cue_postings.array):
            self._cues = Keywords(index, query.terms, visible, cues=True)
        self._codes = [term for term in query.terms if is_code(term)]
        self._speakers = mentioned(index.speakers, query.entities)
        self._hops = traverse(index, query) if linked is None else linked
        cosines = _cosines(index, vector, nearest) * visible
        if baseline:  # so that unrelated texts score about 0 with any embedder
            cosines = np.where(cosines, (cosines - baseline) / (1 - baseline), 0)
        self._cosines, self._ordinary = cosines, _ordinary(cosines[visible])
        # Half the bigrams of Chinese straddle two words, so an unknown one counts for less.
        known = np.where(keywords.holders, 1, 0.4 if RUN.search(query.text) else 1)
        known[len(query.terms) :] = 0  # a memory need not hold the other words too
        self._full_match = float(np.clip(keywords.weights @ known, 0.1, _ENOUGH))

        self._parts: dict[str, Scores | Mask] = {}
        self.scores = np.zeros(len(visible))
        self._add_matches()
        matched = ((self.scores > 0) | (self._cosines != 0)) & visible
        self._add_priors()
        self.scores *= matched
        self._lead, self._shared = self._second_hop()
        self.scores *= 1 - WEIGHTS["no longer true"] * ~self.current
        # Added last, so that a large index, where it is high, compares with a small one.
        self.scores += WEIGHTS["meaning"] * self._ordinary * (self.scores > 0)
        if query.no_topic:
            listed = visible if query.only_period else self.current
            self.scores = self._worth() * listed * ~index["playbook"]

    def background_scores(self, matched: bool) -> Scores:
        """Score what may fill the budget. If nothing `matched`, importance counts more."""
        index = self.index
        # History with no match comes last, and only for a question. Old events are too many.
        share = np.where(
            self.current | self._has_a_match(), 1, 0.01 * (self.over & ~index["episode"])
        )
        allowed = share * (self._searched & ~index["playbook"])
        scores: Scores = self.scores + self._worth() * (0.01 if matched else 2)
        # A preference is meant to be honoured unasked, and a faint likeness beats none.
        scores += WEIGHTS["preference"] * index["preference"]
        scores += WEIGHTS["faint meaning"] * np.maximum(self._cosines, 0)
        scores *= allowed
        return scores

    def _has_a_match(self) -> Mask:
        """Whether each memory has a word, a date or a meaning of the query. History needs one."""
        matches: Mask = self._parts["meaning"] > _ALIKE
        for signal in "keywords", "cues", "date":
            matches |= self._parts.get(signal, 0) > 0
        return matches

    def _worth(self) -> Scores:
        """Score memories for a query that has no topic."""
        worth: Scores = 0.1 + self._parts["importance"] + 0.1 * self._parts["recency"]
        return worth

    def _add(self, signal: str, values: Scores | Mask) -> None:
        self._parts[signal] = values
        self.scores += WEIGHTS[signal] * values

    def _add_matches(self) -> None:
        index, keywords, query = self.index, self._keywords, self._query
        scale = max(keywords.weights @ (keywords.holders > 0), 1e-9) ** 0.5
        self._add("keywords", keywords.scores(keywords.weights / scale))
        self._add("meaning", np.maximum(self._cosines - self._ordinary, 0))
        if self._cues:
            self._add("cues", self._cues.scores(self._cues.weights / max(scale, 1)))
        own, thread = self.scores.copy(), index["thread"]
        self._add("nearby terms", keywords.nearby() / scale)
        best = np.zeros(len(index.threads))
        np.maximum.at(best, thread, own)
        # A memory that has no thread stands for its own.
        self._add("best of thread", np.where(thread, best[thread], own))
        if self._codes:
            codes = [term in self._codes for term in keywords.terms]
            self._add("exact code", keywords.scores(keywords.weights * codes))
        if self._hops:
            self._add("entity", index.spread({id: 0.7**n for id, n in self._hops.items()}))
        if query.period:  # people tell of things a few days after they happen
            within = index.during(query.period, query.now)
            self._add("date", index.during(query.period, query.now, days_late=7) + 0.7 * within)

    def _add_priors(self) -> None:
        """Add the signals that order matching memories, but cannot make a match alone."""
        index, query = self.index, self._query
        self._add("importance", index["importance"])
        age = np.maximum(query.now.timestamp() - index["said"], 0)
        self._add("recency", np.exp2(-age / _HALF_LIFE))
        if self._speakers:
            named = np.array([speaker in self._speakers for speaker in index.speakers])
            self._add("speaker", named[index["speaker"]])

    def _second_hop(self) -> tuple[float, Scores]:
        """Raise the scores of memories that share the best hit's terms beyond the query's.

        "My phone is a Fairphone" adds the name, which leads to "The Fairphone's battery is weak".
        Returns the relevance of the best hit, and each memory's share.
        """
        index = self.index
        for row in index.best(self.scores, 1):
            if self._parts["keywords"][row] or self._parts["meaning"][row]:
                added = dict.fromkeys(terms(index.memories[index.ids[row]].text[:300]))
                shared = self._keywords.shares([t for t in added if t not in self._query.terms])
                shared[row] = 0
                self.scores += WEIGHTS["second hop"] * shared * (self.scores[row] - self.scores)
                return _relevance(self._reasons(row)), shared
        return 0, np.zeros(len(index.ids))

    def memory(self, row: int) -> Memory:
        return as_of(self.index.memories[self.index.ids[row]], self._query.now)

    def hit(self, row: int) -> Hit:
        """Build a row's hit. A private memory is relevant only by its own words or meaning."""
        memory, score = self.memory(row), self.scores.item(row)
        past = memory.status == "replaced"
        if self._query.no_topic:
            relevance = 0 if memory.private else 0.8
            return Hit(memory, score, relevance, ("overview: important or recent",), past)
        reasons = self._reasons(row)
        relevance, why = _relevance(reasons), list(reasons)
        if (shared := self._shared.item(row)) > 0.3:
            relevance = max(relevance, 0.9 * self._lead * min(1, 0.4 + shared))
            why.append("shares rare terms with the best match")
        if memory.private:
            relevance = self.direct_relevance(row)
        why = why or ["in the thread of a match"]
        if past:
            why.append("no longer true")
        return Hit(memory, score, relevance, (*why,), past)

    def direct_relevance(self, row: int) -> float:
        """The relevance without the weak reasons: a date, a name, or a faint likeness."""
        reasons = self._reasons(row)
        direct = {why: value for why, value in reasons.items() if why.startswith(_DIRECT)}
        return _relevance(direct | {"meaning": self._parts["meaning"].item(row)})

    def _reasons(self, row: int) -> dict[str, float]:
        """Each direct reason to recall a memory, with the relevance that it alone would give."""
        memory, query, reasons = self.index.memories[self.index.ids[row]], self._query, {}
        personal = query.personal or self._speakers
        if held := self._keywords.held(row):
            # A small number alone is no topic: "17 × 3" is not about "3 cats".
            topical = any(len(term) > 2 or not term.isdigit() for term in held)
            share = min(sum(held.values()) / self._full_match, 1) * topical
            shown = [term for term in held if len(term) > 1] or list(held)
            # A playbook exists to answer general questions.
            loose = personal or memory.kind == "procedure"
            reasons[f"keywords: {', '.join(shown[:6])}"] = share * (1.2 if loose else share)
        if self._cues and (cued := self._cues.held(row)):
            share = min(sum(cued.values()) / max(self._full_match, 1), 1)
            reasons["cues"] = share * (0.8 if personal else 0.5 * share)
        reasons |= {f"exact code: {code}": 0.9 for code in self._codes if code in held}
        if (cosine := self._cosines.item(row)) > self._ordinary:
            above = (cosine - self._ordinary) / (1 - self._ordinary)
            reasons[f"meaning {cosine:.2f}"] = above * (1.5 if personal else 0.7)
        if (hops := self._hops.get(memory.id)) is not None:
            which = ", ".join(sorted(names(memory))[:3])
            away = ("", " (1 hop)", " (2 hops)")[hops]
            reasons[f"entity: {which}{away}"] = 0.7 - 0.18 * hops
        if query.period and self._parts["date"][row] > 1:
            reasons["date: {} to {}".format(*query.period)] = 0.4 if personal else 0.1
        if memory.speaker in self._speakers:
            reasons[f"speaker: {memory.speaker}"] = 0.25
        return reasons


def as_of(memory: Memory, now: datetime) -> Memory:
    """Return an expired memory as history, so that it is shown as past."""
    return memory.changed(status="replaced") if memory.expired(now) else memory


def searched(index: Index, query: Query) -> Mask:
    """The rows that a query may find."""
    if query.period and query.only_period:
        return index.searchable() & index.during(query.period, query.now)
    return index.searchable()


def _relevance(reasons: dict[str, float]) -> float:
    *_, second, first = sorted([0.0, 0.0, *reasons.values()])
    return min(first + second / 4, 1.0)


def _cosines(index: Index, vector: Scores | None, nearest: Mapping[str, float] | None) -> Scores:
    if nearest is None and vector is not None:
        return index.cosines(vector)
    return index.spread(nearest or {})


def _ordinary(cosines: Scores) -> float:
    """Estimate the cosine of an unrelated memory, which depends on embedder and query."""
    place = min(_NEAREST, len(cosines) * 2 // 3)
    return max(float(np.partition(cosines, -place)[-place]), 0) if len(cosines) >= 10 else 0

"""The cosine that an embedder gives to unrelated texts: near 0 for some, and over 0.7 for E5."""

import numpy as np

from ..language.asking import unrelated_texts
from ..options import MemoryLimits
from .embedders import LOCAL, Embedder, prefixed

_HIGHEST = 0.9


class Baseline:
    """Measures that cosine on first use, once for each language of `unrelated_texts`."""

    def __init__(self, limits: MemoryLimits) -> None:
        self._limits = limits
        self._known: dict[tuple[str, ...], float] = {}

    async def of(self, embedder: Embedder, query: str) -> float:
        """Return the baseline for the query's language. Raises Unavailable in an outage."""
        if embedder.name == LOCAL:  # the weights were set on its cosines as they are
            return 0
        questions, statements = unrelated_texts(query)
        if questions not in self._known:
            texts = [prefixed(self._limits.embeddings_query_prefix, text) for text in questions]
            texts += [prefixed(self._limits.embeddings_memory_prefix, text) for text in statements]
            vectors = await embedder.embed(texts)
            cosines = vectors[: len(questions)] @ vectors[len(questions) :].T
            self._known[questions] = float(np.clip(cosines.mean(), 0, _HIGHEST))
        return self._known[questions]

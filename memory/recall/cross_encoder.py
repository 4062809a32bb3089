"""An optional reranker: a model that scores each of the best hits against the query."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from ..errors import needs_extra
from .embedders import sentence_transformer
from .hit import Hit
from .lazy_model import LazyModel, hurried

_WEIGHT = 0.15  # per logit; they run from about -11 to 11


class Reranker:
    def __init__(self, name: str) -> None:
        def load() -> Any:
            with needs_extra("rerank"):
                logits = import_module("torch.nn").Identity()  # some models default to a sigmoid
                return sentence_transformer("CrossEncoder", name, activation_fn=logits)

        self._model = LazyModel("reranker", load, "Check RERANKER, or unset it.")

    async def rerank(self, query: str, hits: list[Hit]) -> list[Hit]:
        """Blend the model's score with the search's, which covers dates and relations."""
        pairs = [(query, hit.text) for hit in hits]
        with hurried():
            logits = await self._model.run(
                lambda model: model.predict(pairs, show_progress_bar=False)
            )
        blended = [
            replace(hit, score=hit.score + _WEIGHT * x, why=(*hit.why, f"reranker {x:+.1f}"))
            for hit, x in zip(hits, logits.tolist(), strict=True)
        ]
        return sorted(blended, key=lambda hit: -hit.score)


def open_reranker(name: str | None) -> Reranker | None:
    return Reranker(name) if name and name != "none" else None

"""Finding every memory that holds a query, with no scoring."""

import re
import unicodedata

import numpy as np

from ..language.terms import terms
from ..language.text import fold
from .index import Index

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def ids_containing(index: Index, query: str) -> set[str]:
    """Return the ids of the memories that hold one of the query's terms, or the query itself."""
    index.settle()
    _, rows = index.postings.find(terms(query))
    found = {index.ids[row] for row in np.unique(rows).tolist()}
    if folded := fold(query):  # the postings know only whole words, so parts of words need a scan
        letters = _letters(query)
        for id_ in index.rows.keys() - found:
            text = index.memories[id_].text
            if letters in _letters(text) and folded in fold(text):
                found.add(id_)
    return found


def _letters(text: str) -> str:
    """A rough `fold` that is several times faster, and rules out most memories."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text).casefold())

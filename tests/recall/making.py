from datetime import UTC, datetime, timedelta

from memory.recall.index import Index
from memory.recall.query import analyse
from memory.recall.rank import Ranking
from memory.record import Entry, Memory

NOW = datetime(2026, 3, 12, 10, tzinfo=UTC)  # a Thursday


def memory(text, days_ago=1, **fields):
    at = NOW - timedelta(days_ago)
    return Memory(**{"id": text, "text": text, "said_at": at, "stored_at": at, **fields})


def index(*memories):
    return Index([Entry(memory(m) if isinstance(m, str) else m) for m in memories], "")


def search(among, text, previous="", vector=None, **signals):
    indexes = among if isinstance(among, list) else [among]
    query = analyse(text, now=NOW, previous=previous, speakers=indexes[0].speakers)
    return Ranking(indexes, query, vector, **signals).hits(10)


def found(among, text, floor=0.0, **options):
    return [hit.text for hit in search(among, text, **options) if hit.relevance >= floor]

"""`reindex --gists`: have reflection read the imported exchanges, and those from before it."""

from contextlib import suppress
from itertools import count

from langgraph.store.base import BaseStore

from ..errors import BadInput, Erased
from ..reflection.reflector import Reflector
from ..storage.user_store import every_store
from .progress import Progress


async def count_calls(reflector: Reflector, base: BaseStore) -> int:
    return sum([await reflector.count_calls(store) for store in await every_store(base)])


async def add_gists(reflector: Reflector, base: BaseStore, progress: Progress) -> int:
    """Return how many exchanges were read. Each call's gists are saved, so it can be resumed."""
    if not reflector.enabled:
        raise BadInput("Writing gists needs a model, with REFLECT and RECALL_CONVERSATIONS on.")
    calls, done, read = await count_calls(reflector, base), count(1), 0
    for store in await every_store(base):
        with suppress(Erased):
            read += await reflector.reflect(
                store, older_too=True, after_call=lambda: progress(next(done), calls)
            )
    return read

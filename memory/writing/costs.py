"""Counting the tokens of model calls for the user on whose behalf they are made."""

import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar

from ..errors import Erased, describe
from ..storage.audit import LATER, Call, Step, step_key
from ..storage.rows import explanations_of
from ..storage.transcript import Transcript
from ..storage.user_store import UserStore
from ..system import Clock

_collected = ContextVar[list[Call] | None]("calls", default=None)

log = logging.getLogger("recollect.memory")


def note_call(call: Call) -> None:
    if (calls := _collected.get()) is not None:
        calls.append(call)


@contextmanager
def collecting_calls() -> Iterator[list[Call]]:
    """Collect the calls that the block makes, for a caller that will save them with its write."""
    token = _collected.set(calls := list[Call]())
    try:
        yield calls
    finally:
        _collected.reset(token)


@asynccontextmanager
async def counting_calls(
    store: UserStore, clock: Clock, thread: str = "", message_ids: Sequence[str] = ()
) -> AsyncIterator[None]:
    """Add the calls that the block makes to the user's costs, and to these messages' explanations.

    This takes a write of its own. A fault in that write is only logged.
    """
    with collecting_calls() as calls:
        try:
            yield
        finally:
            await save_calls(store, clock, calls, thread, message_ids)


async def save_calls(
    store: UserStore, clock: Clock, calls: list[Call], thread: str, message_ids: Sequence[str]
) -> None:
    if not calls:
        return
    try:
        store = store if store.epoch else await store.in_present_epoch()
        if not store.epoch:  # a write would bring an erased user back
            return
        with suppress(Erased):
            async with store.transaction() as tx:
                tx.add_calls(clock(), calls)
                transcript = await Transcript.open(tx, thread, message_ids)
                table = explanations_of(thread)
                keys = [step_key(id_, LATER) for id_ in message_ids if transcript.number(id_)]
                earlier = await tx.read_many(table, keys)
                for key in keys:
                    tx.put(table, key, Step(calls=[*earlier.get(key, Step()).calls, *calls]))
    except Exception as error:
        log.warning("A model call's tokens could not be recorded. %s", describe(error))

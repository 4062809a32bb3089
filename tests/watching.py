"""Watching the batches that reach a store, to inject faults there or to count them."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from langgraph.store.base import PutOp

from memory.backends import postgres_store


@contextmanager
def around_batches(store, wrapper):
    """Send each batch through `await wrapper(ops, run)`, where `await run()` is the real call."""

    def wrapped(real):
        async def abatch(self, ops):
            ops = list(ops)
            return await wrapper(ops, lambda: real(self, ops))

        return abatch

    with ExitStack() as stack:
        for kind in {type(store), postgres_store._Held}:  # the second is Postgres under a lock
            stack.enter_context(patch.object(kind, "abatch", wrapped(kind.abatch)))
        yield


def writes_to(section, ops):
    return any(isinstance(op, PutOp) and op.value and section in op.namespace for op in ops)


def refusing(store, section):
    """Fail every write to a section, such as "transcript". All else works."""

    async def refuse(ops, run):
        if writes_to(section, ops):
            raise ConnectionError("The database is away.")
        return await run()

    return around_batches(store, refuse)

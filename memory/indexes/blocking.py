"""Calling a client library that blocks."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from threading import Thread
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def in_thread(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Run a call in its own thread, so that a hang cannot fill the pool or prevent exit."""

    @functools.wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        result: Future[T] = Future()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                result.set_result(function(*args, **kwargs))
            except Exception as error:
                result.set_exception(error)

        Thread(target=run, daemon=True).start()
        return await asyncio.wrap_future(result)

    return call

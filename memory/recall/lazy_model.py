"""A model that is loaded on first use, and whose failures never delay a turn."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from ..errors import BadInput, Unavailable, describe

_Model = TypeVar("_Model")
T = TypeVar("T")

REFUSALS = (400, 413)  # the text is at fault, not the server
PATIENCE_SECONDS = 5.0
"""How far into a download a `hurried` caller still waits for it."""
_COOL_DOWN_SECONDS = 30

_hurried = ContextVar("hurried", default=False)
_downloads = WeakKeyDictionary[threading.Thread, float]()


@contextmanager
def hurried(is_so: bool = True) -> Iterator[None]:
    """Within this block, do without a model instead of waiting for its download."""
    token = _hurried.set(is_so)
    try:
        yield
    finally:
        _hurried.reset(token)


def note_download() -> None:
    """A loader calls this before it goes to the network."""
    _downloads.setdefault(threading.current_thread(), time.monotonic())


class LazyModel(Generic[_Model]):
    """A model that loads once and runs in threads. After a failure it is skipped for a while."""

    def __init__(self, what: str, load: Callable[[], _Model], cure: str) -> None:
        self._what, self._load, self._cure = what, load, cure
        self._model: _Model | None = None
        self._loader: threading.Thread | None = None
        self._failure, self._retry_at = "", 0.0

    async def run(self, job: Callable[[_Model], T]) -> T:
        if time.monotonic() < self._retry_at:
            raise Unavailable(self._failure)
        model = await self._loaded() if self._model is None else self._model
        try:
            return await asyncio.to_thread(job, model)
        except Exception as error:
            raise self._failed("failed", error) from error

    async def _loaded(self) -> _Model:
        if not (self._loader and self._loader.is_alive()):
            # A thread of its own, which neither fills the shared pool nor delays the exit.
            self._loader = threading.Thread(target=self._try_to_load, daemon=True)
            self._loader.start()
        patience = 0 if self._failure else PATIENCE_SECONDS
        while self._loader.is_alive():
            began = _downloads.get(self._loader)
            if _hurried.get() and began and time.monotonic() - began >= patience:
                raise Unavailable(f"The {self._what} is still being downloaded.")
            await asyncio.sleep(0.01)
        if self._model is None:
            raise Unavailable(self._failure)
        return self._model

    def _try_to_load(self) -> None:
        try:
            self._model = self._load()
        except Exception as error:
            self._failed("could not be loaded", error)

    def _failed(self, how: str, error: Exception) -> Unavailable:
        cause = describe(error).rstrip(".")
        cure = "" if isinstance(error, BadInput) else f" {self._cure}"
        self._failure = f"The {self._what} {how}: {cause}.{cure}"
        if getattr(error, "status_code", None) not in REFUSALS:
            self._retry_at = time.monotonic() + _COOL_DOWN_SECONDS
        return Unavailable(self._failure)

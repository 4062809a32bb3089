"""Errors that a person can act on. Each message is one line that names the cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|\bsk-[\w*-]{4,}|(?<=password=)\S+|(?<=Bearer )\S+")
_concealed: set[str] = set()


class RecollectError(Exception):
    """The base of all the errors below. Its message is safe to show."""


class BadInput(RecollectError, ValueError):
    """A message, id, file or setting cannot be used."""


class NotFound(RecollectError, LookupError):
    """This user has no such memory or thread."""


class NotAllowed(RecollectError):
    """Only an operator may do that."""


class Unavailable(RecollectError):
    """A model, database or index did not do its job."""


class Erased(RecollectError):
    """The user was erased after this work began."""


class Busy(RecollectError):
    """The thread is in the middle of another turn."""


def describe(error: BaseException) -> str:
    """Put any error on one line, without the credentials that libraries like to quote."""
    line = " ".join(str(error).split())
    for secret in _concealed:
        line = line.replace(secret, "***")
    if not isinstance(error, RecollectError):
        line = f"{type(error).__name__}: {line[:300]}".removesuffix(": ")
    return _CREDENTIALS.sub("***", line)


def conceal(secret: str) -> None:
    """Keep a key out of every later message, even if a provider echoes it."""
    if len(secret) >= 8:
        _concealed.add(secret)


def model_failure(error: Exception) -> Unavailable:
    """Say why a model call failed, and which setting mends it."""
    status, name = getattr(error, "status_code", None), type(error).__name__
    if status in {401, 403}:
        return Unavailable(f"The model server refused the key ({status}). Check OPENAI_API_KEY.")
    if status == 404:
        return Unavailable("The model server has no such model. Check MODEL and OPENAI_BASE_URL.")
    if status == 429:
        return Unavailable("The model server is rate limiting, or the quota is spent (429).")
    if "Timeout" in name:
        return Unavailable("The model did not answer in time. Try again, or raise MODEL_TIMEOUT.")
    if "Connect" in name:
        return Unavailable("The model server cannot be reached. Check OPENAI_BASE_URL.")
    return Unavailable(f"The model call failed: {describe(error)}")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence names the cure."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BadInput(
            f"{error.name} is not installed. In the checkout, run `uv sync --extra {extra}` "
            f'or `pip install ".[{extra}]"`.'
        ) from error

"""Errors that a person can act on. Each message is one line that names the cause."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|\bsk-[\w*-]{4,}|(?<=password=)\S+|(?<=Bearer )\S+")
# The codes of Azure and Kimi, Qwen, DeepSeek, GLM and OpenAI.
_MODERATION = re.compile(
    r"(?i)content_?filter|data_?inspection_?failed|content exists risk|'code': '?1301\b"
    r"|content_policy_violation"
)
_concealed: set[str] = set()
_program: str | None = None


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


class Rejected(Unavailable):
    """A model server would not take a request as it was made."""


class Moderated(Unavailable):
    """A provider's content filter refused a request, and would refuse it again."""


class CutOff(Unavailable):
    """A model's structured reply reached its length limit."""


class Erased(RecollectError):
    """The user was erased after this work began."""


class Busy(RecollectError):
    """The thread is in the middle of another turn."""


class Changed(RecollectError):
    """A memory is no longer the version that the caller saw."""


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


def model_failure(error: Exception, sent: Iterable[str] = ()) -> Unavailable:
    """Say why a model call failed and which setting to check, quoting nothing that was `sent`."""
    status, name = getattr(error, "status_code", None), type(error).__name__
    reason = _unquoted(_reason(error), sent)
    if "Timeout" in name:
        return Unavailable("The model did not answer in time. Try again, or raise MODEL_TIMEOUT.")
    if "Connect" in name:
        return Unavailable("The model server cannot be reached. Check OPENAI_BASE_URL.")
    if name == "LengthFinishReasonError":
        return CutOff("The model's reply was cut off.")
    if status in {401, 403} or "Authentication" in name:
        cure = "Check OPENAI_API_KEY, or the provider's own key."
        return Unavailable(f"The model server refused the key. {cure} {reason}")
    if status == 404 or "NotFound" in name:
        cure = "Check MODEL and OPENAI_BASE_URL."
        return Unavailable(f"The model server has no such model. {cure} {reason}")
    if status == 429 or "RateLimit" in name:
        return Unavailable(f"The model server is rate limiting, or the quota is spent. {reason}")
    if _MODERATION.search(f"{name} {error} {getattr(error, 'body', '')}"):
        return Moderated(f"The provider's content filter refused the request. {reason}")
    by_the_client = name in {"TypeError", "ValidationError"}  # an option that it does not know
    rejected = status in {400, 422, 501} or "InvalidRequest" in name or by_the_client
    return (Rejected if rejected else Unavailable)(f"The model call failed: {reason}")


def _reason(error: Exception) -> str:
    """The provider's own message, without the rest of its answer, which may repeat the request."""
    said = getattr(error, "body", None)
    if isinstance(said, dict) and isinstance(said.get("error"), dict):
        said = said["error"]
    if not (isinstance(said, dict) and said.get("message")):
        return describe(error)
    codes = filter(None, [getattr(error, "status_code", None), said.get("code")])
    return describe(Unavailable(f"{said['message']} ({', '.join(map(str, codes))})"))[:400]


def _unquoted(reason: str, sent: Iterable[str]) -> str:
    """Hide each run of 16 bytes that is also in a text sent, and the whole of a shorter text."""
    raw, hidden = reason.encode(errors="replace"), set[int]()
    for text in sent:
        for written in {text, json.dumps(text)[1:-1], repr(text)[1:-1]}:
            form = " ".join(written.split()).encode(errors="replace")
            size = min(16, len(form))
            for start in range(len(raw) - size + 1 if size > 3 else 0):
                if raw[start : start + size] in form:
                    hidden.update(range(start, start + size))
    kept = bytes(0 if at in hidden else byte for at, byte in enumerate(raw))
    return re.sub("\0+", "[…]", kept.decode(errors="ignore"))


def name_program(name: str) -> None:
    """Say which project runs the engine, so that hints name its command and its extras."""
    global _program
    _program = name


def command(arguments: str) -> str:
    """A command line to suggest in a message, such as `recollect tidy`."""
    return f"`{_program or 'recollect'} {arguments}`"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        uv = f"uv sync --extra {extra} --inexact"  # or uv would remove the other extras
        cure = f'In the checkout, run `{uv}` or `pip install ".[{extra}]"`.'
        if __package__ == "recollect" and not _program:
            cure = f"Install recollect-memory with its extra `{extra}`."
        raise BadInput(f"{error.name} is not installed. {cure}") from error

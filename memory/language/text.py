"""Text as memory needs it: safe to store, comparable, and measured in tokens."""

import re
import unicodedata

from ..errors import BadInput

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
MAX_MESSAGE = 100_000
MAX_ID = 256

_SURROGATE = re.compile("[\ud800-\udfff]")
# Signs that change a meaning stay in the word: 1.5 is not 15, -5 is not 5, C++ is not C#.
_WORD = re.compile(
    rf"[{CJK}]|(?:(?<!\w)-(?=\d))?(?:[^\W_{CJK}]|(?<=\d)\.(?=\d))+[+#%]*|[$€£¥\U0001f300-\U0001faff]"
)


def clean(text: str) -> str:
    """Remove what a database cannot hold: NUL, and half of a surrogate pair."""
    return _SURROGATE.sub("\ufffd", text.replace("\0", ""))


def checked(text: str, what: str, limit: int) -> str:
    """Clean text at the way in, and refuse it if it is empty or over the limit."""
    if len(text) > limit:
        raise BadInput(f"The {what} has {len(text):,} characters; the limit is {limit:,}.")
    if not (text := clean(text)).strip():
        raise BadInput(f"The {what} is empty.")
    return text


def checked_id(value: str, what: str) -> str:
    """An id is refused rather than cleaned, since cleaning could make two users one."""
    if not isinstance(value, str):
        raise BadInput(f"The {what} must be a string, not {type(value).__name__}.")
    if checked(value, what, MAX_ID) != value:
        raise BadInput(f"The {what} holds a NUL or half of a surrogate pair.")
    return value


def words(text: str) -> list[str]:
    """The words, and single Chinese characters, with case and punctuation set aside."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def fold(text: str) -> str:
    """Equal for texts that differ only in case, spacing or punctuation."""
    return "".join(words(text))


def count_tokens(text: str) -> int:
    """An estimate that needs no tokenizer: four ASCII characters, or one of any other script."""
    ascii_characters = len(text.encode("ascii", "ignore"))
    return -(-ascii_characters // 4) + len(text) - ascii_characters


def clip(text: str, tokens: int) -> str:
    """Cut text to a number of tokens, and mark the cut."""
    if count_tokens(text) <= tokens:
        return text
    kept = text[: tokens * 4]
    while kept and (over := count_tokens(kept) + 2 - tokens) > 0:
        kept = kept[:-over]
    return kept + " […]"

"""Text as memory needs it: safe to store, comparable, and measured in tokens."""

import re
import unicodedata
from typing import Any

from ..errors import BadInput

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
# Thai, Lao, Burmese and Khmer are also written without spaces.
UNSPACED = CJK + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
MAX_MESSAGE = 100_000
GAP = "[…]"
"""What a transcript has in place of words that were cut from it."""
MAX_ID = 256

_SURROGATE = re.compile("[\ud800-\udfff]")
# Vowel signs and accents. They belong to their word, but Python's \w leaves them out.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
# Signs that change a meaning are kept: 1.5 is not 15, -5 is not 5, C++ is not C#, A- is not A.
_WORD = re.compile(
    rf"[{UNSPACED}][{_MARKS}]*"
    rf"|(?:(?<!\w)-(?=\d))?(?:[^\W_{UNSPACED}]|[{_MARKS}]|(?<=\d)\.(?=\d))+[+#%]*"
    r"|(?<=\w)-(?![\w-])|[$€£¥<>≤≥≠\U0001f300-\U0001faff]"
)
_LETTER = rf"(?:[^\W\d_{CJK}]|[{_MARKS}])"
# A space counts only where it keeps two words or two numbers apart: "1 12", "1, 200".
_IDLE_SPACE = re.compile(rf" (?!(?<={_LETTER} ){_LETTER}|(?<=\d )[.,-]?\d|(?<=\d[.,] )\d)")
_OTHER_WIDTH = re.compile("[\uff00-\uffef]+")
_CLOSING = " .,;!?…。、।۔؟"


def terminal_safe(json_text: str) -> str:
    """JSON may leave these control characters bare, and a terminal would obey them."""
    return re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", json_text)


def clean(text: str) -> str:
    """Remove what a database cannot hold: NUL, and half of a surrogate pair."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def clean_json(value: Any) -> Any:
    """The same for every text in a JSON value."""
    if isinstance(value, dict):
        return {clean_json(key): clean_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [clean_json(item) for item in value]
    return clean(value) if isinstance(value, str) else value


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
    """The words, without case or punctuation. With no spaces to go by, each character is one."""
    text = unicodedata.normalize("NFKC", text).replace("İ", "I")  # its dot would stay as a mark
    return _WORD.findall(text.casefold())


def fold(text: str) -> str:
    """A loose key, for finding a name or a quote. `same_text` says whether two facts are one."""
    return "".join(words(text))


def same_text(text: str) -> str:
    """A key that is equal only for texts that differ in case, spacing or closing punctuation.

    Every other sign counts: "A" is not "A-". Full-width forms and the curly apostrophe are other
    ways to type the same character. NFKC is kept to the first, since it would also make x² x2.
    """
    text = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = unicodedata.normalize("NFC", text.lower()).replace("’", "'")
    return _IDLE_SPACE.sub("", " ".join(text.split())).rstrip(_CLOSING)


def field_name(name: str) -> str:
    """How a profile field is stored: "Home town" as home_town, and 城市 as it is."""
    return re.sub(rf"(?<=[{UNSPACED}])_(?=[{UNSPACED}])", "", "_".join(words(name)))[:64]


def same_field(stored: str, new: str) -> bool:
    """Format 1 stored 城市 as 城_市, and left vowel signs out. Those names still match."""
    return fold(stored) in {fold(new), re.sub(f"[{_MARKS}]", "", fold(new))}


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

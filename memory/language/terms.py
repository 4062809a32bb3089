"""Text to search terms: word stems, Chinese bigrams, and whole codes."""

import re
import threading
import unicodedata

import Stemmer

from .text import UNSPACED

RUN = re.compile(f"[{UNSPACED}]+")
_LETTERS = r"(?:[^\W_]++|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+"  # with vowel signs
_TOKEN = re.compile(rf"{_LETTERS}(?:[-_.@+/']{_LETTERS})*(?:\+\+|#)?|[\n\U0001f300-\U0001faff]")
_JOINT = re.compile(r"[-_.@+/]")
_CODE = re.compile(r"[\d@]")
_CLITIC = re.compile(r"\b\w+n't|'\w{1,2}\b")

_STOP_WORDS = """a about after again all also am an and any are as at be because been before being
both but by can could did do does doing during each for from had has have having he her here hers
herself him himself his how i if in into is it its just me might more most much my myself no nor not
of off on once only or other our ours out over own please really she should so some such than that
the their theirs them then there these they this those through to too until up us user very was we
were what when where which while who whom whose why will with would you your yours"""
_STOP = frozenset(_STOP_WORDS.split())
STOP_CHARACTERS = frozenset("的了是在我你他她它们这那哪个吗呢吧啊呀么什怎和与也都就还有很着其谁啥")

# The stemmer knows no irregular forms, and questions ask "did I buy" of "I bought".
_FORMS = """ate:eat became:become began:begin bought:buy broke:break broken:break brought:bring
built:build came:come caught:catch children:child chose:choose chosen:choose drank:drink drew:draw
drove:drive eaten:eat felt:feel flew:fly found:find gave:give given:give gone:go got:get grew:grow
heard:hear held:hold kept:keep knew:know lost:lose made:make met:meet paid:pay ran:run rode:ride
said:say sang:sing saw:see seen:see sent:send slept:sleep sold:sell spent:spend spoke:speak
swam:swim taken:take taught:teach told:tell took:take went:go won:win wore:wear written:write
wrote:write"""
_IRREGULAR = dict(pair.split(":") for pair in _FORMS.split())


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.english = Stemmer.Stemmer("english", 0)  # one cannot be shared between threads
        languages = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic"}
        self.by_script = {script: Stemmer.Stemmer(name, 0) for script, name in languages.items()}


_local = _PerThread()


def normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def terms(text: str) -> list[str]:
    """A lone Chinese character is a term too: the index holds characters as well as bigrams."""
    text = normalise(text)
    found = stems(RUN.sub(" ", text).replace("\n", " "))
    for run in RUN.findall(text):
        pairs = (run[n : n + 2] for n in range(max(1, len(run) - 1)))
        found += [pair for pair in pairs if not STOP_CHARACTERS.issuperset(pair)]
    return found


def stems(text: str) -> list[str]:
    """The terms of normalised text in scripts with spaces, and its line breaks."""
    tokens = _TOKEN.findall(_CLITIC.sub("", text) if "'" in text else text)
    words: list[str] = []
    for token in tokens:
        if token.isalnum() or token == "\n":
            words.append(token)
        else:
            words += _parts(token)
    words = [_IRREGULAR.get(word, word) for word in words if word not in _STOP]
    stem = _local.english.stemWord if text.isascii() else _stem
    return [stem(word) if word.isalpha() else word for word in words]


def _stem(word: str) -> str:
    """A word's script chooses its stemmer. Latin letters are taken for English."""
    stemmer = _local.english
    if not word.isascii():
        stemmer = _local.by_script.get(unicodedata.name(word[0], " ").split(" ")[0], stemmer)
    stem: str = stemmer.stemWord(word)
    return stem


def _parts(token: str) -> list[str]:
    """A code counts whole and in parts."""
    parts = [token] if token.endswith("+") else _JOINT.split(token)
    return [token, *parts] if len(parts) > 1 and _CODE.search(token) else parts


def is_code(term: str) -> bool:
    """An order number, email address or product code. A year or a small sum is none."""
    return len(term) > 4 and bool(_CODE.search(term))

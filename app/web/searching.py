"""Narrowing a list of memories by words or by a name, for a person who is browsing it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from memory import CJK, STOP_CHARACTERS, Json, Memory, normalise, same_text, terms

_USER = "user"
"""It stands for the speaker in a relation, and is not a name."""
_WORD = re.compile(f"[{CJK}]+|[^\\s{CJK}]+")
_PUNCTUATION = ".,;:!?\"'()“”‘。、「」《》"
_PARTICLES = re.compile(f"[{''.join(STOP_CHARACTERS)}]")

name_key = same_text
"""Names with one key, such as "Anna" and "anna", are the same name."""


def matches(memories: list[Memory], query: str) -> list[Memory]:
    """Keep the memories that hold every word of the query. Those with the whole phrase go first.

    This compares words and not meanings, so that it works for any status, and nonsense finds none.
    """
    phrase = normalise(query)
    words = [word.strip(_PUNCTUATION) for word in _WORD.findall(phrase)]
    words = [part for word in words for part in _PARTICLES.split(word) if terms(part)]
    tests = [_test_for(word) for word in words or [phrase]]
    whole, scattered = [], []
    for memory in memories:
        text = normalise(f"{memory.text} {memory.details}" if memory.data else memory.text)
        if phrase in text:
            whole.append(memory)
        elif all(test(text) for test in tests):
            scattered.append(memory)
    return whole + scattered


def _test_for(word: str) -> Callable[[str], object]:
    """Return a function that says whether a text holds a word, or another form of it."""
    if len(word) > 2 and re.match(f"[{CJK}]", word):
        # Chinese has no spaces, so this may be several words. Each character must be in the text
        # together with one of its neighbours.
        pairs = [word[place : place + 2] for place in range(len(word) - 1)]
        choices = [pairs[max(place - 1, 0) : place + 1] for place in range(len(word))]
        return lambda text: all(any(pair in text for pair in choice) for choice in choices)
    forms = [re.escape(word)]
    if word.isalpha():  # the stem of "cities" and of "city" is "citi"
        forms += [rf"\b{re.sub('i$', '[iy]', re.escape(stem))}" for stem in terms(word)]
    return re.compile("|".join(forms)).search


def names_in(memory: Memory) -> dict[str, str]:
    """Return the names that a memory mentions, as it spells them, by their keys."""
    ends = (name for subject, _, object_ in memory.relations for name in (subject, object_))
    return {name_key(name): name for name in (*memory.entities, *ends)}


def most_named(memories: list[Memory], query: str, limit: int) -> tuple[Json, int]:
    """Return the map's `nodes` and `edges`, and how many names there are in all.

    Each name has its commonest spelling.
    """
    spellings = defaultdict[str, Counter[str]](Counter)
    for memory in memories:
        for key, name in names_in(memory).items():
            spellings[key][name] += 1
    spelt = {key: seen.most_common(1)[0][0] for key, seen in spellings.items()} | {_USER: _USER}
    wanted = name_key(query)
    counts = Counter({key: seen.total() for key, seen in spellings.items() if wanted in key})
    if query:
        del counts[_USER]
    shown = {spelt[key]: count for key, count in counts.most_common(limit)}
    ends_shown, edges = any if query else all, []
    for memory in memories:
        for subject, relation, object_ in memory.relations:
            ends = {"subject": spelt[name_key(subject)], "object": spelt[name_key(object_)]}
            if ends_shown(end in shown for end in ends.values()):
                edges.append({**ends, "relation": relation, "memory": memory.id})
    nodes = [{"name": name, "count": count} for name, count in shown.items()]
    return {"nodes": nodes, "edges": edges}, len(counts.keys() - {_USER})

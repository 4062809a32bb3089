"""Cut a long text down to the part that matches a query."""

from collections.abc import Mapping

from .text import clip, count_tokens

_SENTENCE_ENDS = (". ", "! ", "? ", "。", "！", "？")
_MOST_PLACES = 5  # of one term


def excerpt(text: str, terms: Mapping[str, float], tokens: int) -> str:
    """About `tokens` of the text, from the sentence where the weighted terms are densest.

    A stem is looked for as a substring, which is far cheaper than analysing the text again.
    """
    size = count_tokens(text)
    if size <= tokens:
        return text
    lowered, width = text.lower(), len(text) * tokens // size
    found = []
    for term in terms:
        place = -1
        for _ in range(_MOST_PLACES):
            if (place := lowered.find(term, place + 1)) < 0:
                break
            found.append((place, term))
    found.sort()

    def weight(start: int) -> float:
        return sum(terms[t] for t in {t for at, t in found if start <= at < start + width // 2})

    best = max((place for place, _ in found), key=weight, default=0)
    if best < width // 2:
        return clip(text, tokens)
    earliest = best - width // 3
    ends = [text.rfind(end, earliest, best) + len(end) for end in _SENTENCE_ENDS]
    start = max(ends) if max(ends) > earliest else earliest
    return clip(f"[…] {text[start:].strip()}", tokens)

"""Questions about what was said before. They often share no word with their answer."""

import re

from .terms import normalise

_TELL = r"(?:suggest|recommend|mention|propos|advis|say|tell|giv|nam|pick|writ|list|come up)"
_TOLD = (
    r"(?:suggested|recommended|mentioned|proposed|advised|said|told|gave|given|named|picked|wrote"
    r"|listed|came up)"
)
_TELL_ZH = "(?:推荐|建议|介绍|说|提|讲|写|列|告诉我|给我?)"
_LOOKS_BACK = re.compile(
    rf"\b(?:did|didn't|were) you (?:\w+ )?{_TELL}|\byou(?:'d|'ve)? (?:\w+ )?{_TOLD}\b"
    r"|\byour (?:earlier|last|previous) (?:\w+ )?(?:suggestion|recommendation|advice|idea|answer)"
    r"|\bwas your (?:\w+ )?(?:suggestion|recommendation|advice|idea|answer)"
    r"|\bwe (?:\w+ )?(?:talked|discussed|spoke|chatted)|\bdid we (?:talk|discuss|speak|chat)"
    # With no "you": asking to hear something again, or pointing to an earlier talk.
    r"|\b(?:what|which|where|who)\b[^.?!]{0,60} again\s*(?:\?|$)"
    r"|\bwh(?:at|o|ere) (?:was|were) th(?:at|ose)\b"
    r"|\bremind me (?:of|wh\w+|how)\b|\bfrom (?:the other day|last time|earlier|before)\b"
    rf"|来着|(?:上次|上回|之前|那天|刚才)(?:{_TELL_ZH}|聊)[到过]?的"
    rf"|[你您](?:[给跟和向对]我)?{_TELL_ZH}到?[的过了]|[你您].{{0,8}}{_TELL_ZH}.{{0,12}}来着"
    rf"|(?:上次|上回|之前|以前|那天|昨天|上周|刚才)(?:[你您]|我们|咱们).{{0,4}}(?:{_TELL_ZH}|聊)"
    rf"|(?:[你您]|我们|咱们)(?:上次|上回|之前|以前|那天|昨天|上周|刚才).{{0,4}}(?:{_TELL_ZH}|聊)"
)

ADVICE_WORDS = "suggest recommend advice try idea best good 推荐 建议 试试 不错 可以"
"""Advice is what people most often ask to hear again, and it is given in words like these."""


def asks_what_was_said(text: str) -> bool:
    """Whether it asks what the assistant said, or what the two spoke of."""
    return bool(_LOOKS_BACK.search(normalise(text)))

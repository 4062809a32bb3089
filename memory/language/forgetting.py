"""The words of forgetting: a plain request for it, and the parts that a sentence can lose."""

import re

from .sentences import clauses, sentences
from .terms import STOP_CHARACTERS, terms

# The extractor judges what is asked, in any language. These make sure that a plain request is
# answered even with no model. They read `plain` clauses, and capture the topic.
_LEAD_IN = (
    r"(?:^|\b(?:and|but|so) )(?:(?:please|just|now|also|actually|ok|(?:can|could|will|would) you"
    r"|i (?:want|need|d like) you to) ){0,3}"
)
_REQUESTS = [
    re.compile(pattern)
    for pattern in (
        rf"{_LEAD_IN}forget (?!(?:about )?it$|(?:all )?your |to )(.+)",
        rf"{_LEAD_IN}(?:delete|erase|remove) (.*\b(?:memory|memories|you know|you remember)\b.*)",
        r"^(?:请你?|麻烦你?|帮我|你){0,2}把(.+)(?:忘掉(?!了)|忘[记了]+吧|从记忆)",
        r"^(?:请你?|麻烦你?|帮我){0,2}(?:忘掉(?!了)|忘记(?=我|关于)|忘了(?=我.*吧$))(.+)",
        r"^(?:请你?|麻烦你?|帮我){0,2}删[掉除](.*记忆)",
    )
]
# Far looser, since a false match only makes an extraction call come sooner.
_HINT = re.compile(
    r"(?i)forg[eo]t|delet|eras|remov|wipe|purge|scrub|memor|(?:n.?t|not|never|stop) (?:\w+ )?"
    r"(?:remember|keep|stor|sav|record|retain|mention)|off the record|from your"
    r"|忘|[删刪抹]|清[除空掉]|[记記][忆憶]|[别不].{0,2}[记記存提]|消し|削除|잊|삭제"
    r"|olvid|borr[ae]|oubli|efface|supprim|verg[ei]ss|lösch|esque[cç]|apag|dimentic|забуд|удал"
    r"|disregard|discard|scratch|get rid|elimin|cancell|vergeet|verwijder|zapomn|usuń|unut"
    r"|glöm|glem|lupakan|hapus|quên|xóa|сотри|видал|覚えない|[别不].{0,2}留|지워|ลืม|भूल|انس|احذف|שכח"
)
_NO_TOPIC = re.compile(
    r"\b(?:everything|anything|said|told|mentioned|know|remember|memory|memories|number|details?)\b"
    r"|关于|所有|一切|全部|记忆|事情?|信息|刚才|说[过的]|号码?"
)
# The words in which any fact about a person is put, and which so tell of no fact in particular.
_FRAMING = re.compile(
    r"(?i)\b(?:(?:dis)?like|love|hate|enjoy|prefer|want|need|live|work|own|keep|take|use|get|go)e?s?\b"
    r"|用户|喜欢|喜爱|讨厌|想要|希望|需要|住在|工作|使用|经常"
)
_JOINT = re.compile(
    r"(?i)(?<=[;；，])|(?<=,)(?= (?:i|my|we|our)\b)|(?= (?:and|but) )|(?=而且|另外|还有|但是)"
)


def topics_to_forget(text: str) -> list[set[str]]:
    """For each plain request to forget, the terms of its topic. "Forget that" has none."""
    said = (clause for sentence in sentences(text) for clause in clauses(sentence))
    requests = (request.search(clause) for clause in said for request in _REQUESTS)
    return [content_terms(_NO_TOPIC.sub(" ", request[1])) for request in requests if request]


def may_ask_to_forget(text: str) -> bool:
    """Whether the text has any word that a request to forget is likely to have."""
    return bool(_HINT.search(text))


def content_terms(text: str) -> set[str]:
    """The terms that stay when a fact is put in other words: no pronouns or particles."""
    return {term for term in terms(text.replace("用户", " ")) if STOP_CHARACTERS.isdisjoint(term)}


def particulars(text: str) -> set[str]:
    """The terms that set a memory apart: "Likes figs" is about figs, and not about liking."""
    return set(terms(_FRAMING.sub(" ", text))) or content_terms(text)


def parts(sentence: str) -> list[str]:
    """Slices that may each hold a fact of their own. Joined, they give the sentence back."""
    return [part for part in _JOINT.split(sentence) if part]

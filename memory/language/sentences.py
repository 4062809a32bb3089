"""Split a message into sentences, and tell statements from questions and requests.

The patterns read `plain` text, in which "What's" is "what s". What they do not know is a statement.
"""

import re
from itertools import pairwise

from .small_talk import is_small_talk
from .text import CJK, count_tokens, words

# It begins with a set of characters, which lets the search skip all others.
_END = re.compile(
    r"""[。！？\n.!?]
        (?: (?<=[。！？\n]) [。！？\n]* [”’」）]*
          | (?<=\.) (?<!\b[DM]r.) (?<!\bMs.) (?<!\bMrs.) (?<!\bProf.) (?<!\bSt.) (?<!\bvs.)
            (?<!\.[a-z].) (?<![ .][A-Z].) ["”’)]* (?=\s)
          | (?<=[!?]) ["”’)]* (?=\s|[\u4e00-\u9fff])
        ) \s*""",
    re.VERBOSE,
)
_ABOUT_ME = re.compile(r"(?i)\s*(?:i\b|我(?!的))")
_GAP = re.compile(rf"(?<=[{CJK}]) (?=[{CJK}])")
_PAUSE = re.compile(rf"[，；;—…]|(?<!\d),|,(?!\d)|\s[-–]\s|{_GAP.pattern}")

# With no model, these keep questions and requests from being stored as facts.
_LEAD_IN = re.compile(r"^(?:(?:hi|hey|ok|so|and|but|also|now|please|just) |请[你问]?|麻烦你?){0,4}")
_VERB = r"(?:is|are|was|were|s|am|do|does|did|can|could|will|would|should|has|have)"
_REQUEST = re.compile(
    r"(?:tell|show|give|help|find|suggest|recommend|explain|describe|write|draft|translate|list"
    r"|summari[sz]e|compare|calculate|convert|create|define|solve|(?:plan|make) (?:a|me)|forget"
    r"|delete|erase|remove)\b(?! (?!wh|how|me )(?:\w+ )?(?:is|are|was)\b)"  # not "Help desk is…"
    r"|(?:帮我|告诉我|给我(?![的们])|推荐|介绍|解释|翻译|总结|列出|[讲写说算][一个首讲说])(?![人信是])"
    r"|(?:把.{1,40})?(?:忘[掉记]|删[掉除]|翻译成)(?!.?了)"
)
# "You're a star" and "That was quick" are about the assistant.
_REMARK = re.compile(r"(?:(?:you re|you are|that s|that was)(?: (?!my )\w+){1,3}|你[真太].{1,3})$")
_QUESTION = re.compile(
    rf"(?:what|who|where|when|why|how|which) ?{_VERB}\b|how (?:to|many|much)\b"
    rf"|{_VERB} (?:i|you|we|he|she|they|there)\b"
)
# These ask only if there is no full stop: "What Anna likes is tea." does not.
_OPEN_QUESTION = re.compile(
    r"(?:(?:in|at|on|for) )?(?:what|who|whose|which|how)\b(?! (?:i|we|my|an?)\b)"
    r"|(?:is|are|does|can|could|should|would) (?!t |not |be |like |love |rather |prefer )"
)
# Chinese puts a question word where the answer would go, so it can be anywhere in the clause.
_CHINESE_QUESTION = re.compile(
    r"吗$|^.{1,2}呢$|什么|啥|咋|怎[么样]|如何|哪|谁|多[少久远]|多大$|是否|有没有|([^不动时])不\1"
    r"|(?<![好十这那前近])几(?:[点岁号月]|[个天]?$)|^有几"
)
# There the same words also mean "any": 什么都吃, 没什么忌口, 不管去哪, 水果什么的.
_NOT_ASKING = re.compile(
    r"(?:(?<!为)什么|啥|哪|谁|怎么).{0,3}[都也]|(?<!有)[没不]有?(?:什么|啥|多少|怎么|几)|哪怕"
    r"|(?<![做干是])(?:什么|啥)的|(?:不管|无论|不知道|不确定|在学).*"
)

_SHORT_QUESTION = 16  # tokens; a longer one tends to carry its own background
_ASKS_FOR_KNOWLEDGE = re.compile(
    r"^(?:(?:what|who|where|how)s?|when|why) (?!about |to |so )"
    # Chinese leaves "I" out, so 痛风吃什么 is personal. Only such as "what is" are safe to skip.
    r"|^(?:什么[是叫]|为什么|怎[么样]|如何|谁)|(?:是|有|在|等于)(?:什么|怎么|谁|哪|几|多[少远高大长])"
)
# A question can hold a fact if it names a person, a circumstance or a day, or seeks advice.
_PERSONAL = re.compile(
    r"\b(?:i|im|ive|me|my|mine|myself|we|us|ours?|you|your|he|she|him|his|her|mum|mom|dad|wife"
    r"|husband|son|daughter|baby|kids|for|with|without|as|if|since|given|after|before|during|while"
    r"|near|today|tonight|tomorrow|next|this|[a-z]{3,6}day|should|can|good|best)\b"
    r"|[我咱俺你您他她爸妈爷奶哥姐弟妹]|老[婆公板]|[女儿孩][儿子]|宝宝|[男女]朋?友|家里|[给跟带刚能该适]"
    r"|了.{0,9}[什怎]|过敏|孕|[今明后]天|[下这]个?[周月么]|[\u3040-\u30ff]"  # kana: not Chinese
)

# The assistant invites an answer when it asks, or speaks of the user, unless it only offers help.
_INVITATION = re.compile(r"(?i)[?？؟吗吧呢你您请]|\b(?:your?|please|tell me|let me know)\b")
_OFFER = re.compile(
    r"(?:how|what|else) (?:can|may) i (?:help|assist|do)|anything else|(?:other|more) questions"
    r"|(?:什么|怎么|如何).{0,6}帮|(?:其他|别的)(?:问题|需要)"
)


def plain(text: str) -> str:
    """Lower-case words with single spaces and no punctuation. Chinese characters run together."""
    spaced = " ".join(words(text))
    return spaced if spaced.isascii() else _GAP.sub("", spaced)


def sentences(text: str) -> list[str]:
    """Slices of the text that, joined, give it back."""
    cuts = [0, *(end.end() for end in _END.finditer(text)), len(text)]
    return [part for a, b in pairwise(cuts) if a < b for part in _fact_apart(text[a:b])]


def clauses(sentence: str) -> list[str]:
    """The stretches between commas and dashes, as plain text."""
    return [clause for part in _PAUSE.split(sentence) if (clause := plain(part))]


def is_statement(sentence: str) -> bool:
    """False for questions, small talk and one-off requests. "Call me Sam" is a statement."""
    said = [clause for clause in _beyond_small_talk(sentence) if not _REMARK.match(clause)]
    if not said or has_question_mark(sentence) or _asks(said[0], sentence):
        return False
    # A last clause such as "who is a nurse" only looks like a question.
    goes_on = sentence.rstrip().endswith(".") or said[-1].startswith(("who ", "which "))
    return goes_on or not _asks(said[-1], sentence)


def only_states(text: str) -> bool:
    """Whether the text makes a statement, and has no question or request."""
    said = [sentence for sentence in sentences(text) if _beyond_small_talk(sentence)]
    return bool(said) and all(map(is_statement, said))


def has_question_mark(sentence: str) -> bool:
    return sentence.rstrip(" \t\r\n!！\"”')）").endswith(("?", "？", "؟"))


def is_impersonal_question(sentence: str) -> bool:
    """True for "Who wrote Middlemarch?". A second clause would be background, so it must be one."""
    said = _beyond_small_talk(sentence)
    if len(said) != 1 or count_tokens(said[0]) > _SHORT_QUESTION or is_statement(sentence):
        return False
    question = _LEAD_IN.sub("", said[0])
    return bool(_ASKS_FOR_KNOWLEDGE.search(question)) and not _PERSONAL.search(question)


def beyond_pleasantries(reply: str) -> list[str]:
    """The assistant's sentences that a user could be answering: not "Hello! How can I help?"."""
    return [s for s in sentences(reply) if _beyond_small_talk(s) and not _OFFER.search(plain(s))]


def invites_an_answer(sentence: str) -> bool:
    return bool(_INVITATION.search(sentence))


def _beyond_small_talk(sentence: str) -> list[str]:
    return [clause for clause in clauses(sentence) if not is_small_talk(clause)]


def _asks(clause: str, sentence: str) -> bool:
    clause = _LEAD_IN.sub("", clause)
    if _REQUEST.match(clause) or _QUESTION.match(clause):
        return True
    if _OPEN_QUESTION.match(clause) and not sentence.rstrip().endswith((".", "!")):
        return True
    return bool(_CHINESE_QUESTION.search(_NOT_ASKING.sub("", clause)))


def _fact_apart(sentence: str) -> list[str]:
    """Cut "I'm vegan, what can I eat?" in two, so that the fact is not lost with the question."""
    if _ABOUT_ME.match(sentence) and (pauses := list(_PAUSE.finditer(sentence))):
        fact, rest = sentence[: pauses[-1].end()], sentence[pauses[-1].end() :]
        stands_alone = len(words(fact)) > 2 and is_statement(fact)
        if stands_alone and not is_statement(sentence) and _asks(plain(rest), rest):
            return [fact, rest]
    return [sentence]

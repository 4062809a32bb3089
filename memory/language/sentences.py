"""Split a message into sentences, and tell statements from small talk, questions and requests.

The patterns read `plain` text, in which "What's" is "what s". What they do not know is a statement.
"""

import re
from itertools import pairwise

from .small_talk import is_small_talk
from .text import CJK, words

_END = re.compile(
    r"""(?: [。！？\n]+ [”’」）]*
          | (?<!\b[DM]r) (?<!\bMs) (?<!\bMrs) (?<!\bProf) (?<!\bSt) (?<!\bvs) (?<!\.[a-z])
            (?<![ .][A-Z]) \. ["”’)]* (?=\s)
          | [!?] ["”’)]* (?=\s|[\u4e00-\u9fff])
        ) \s*""",
    re.VERBOSE,
)
_PAUSE = re.compile(rf"[，；;—…]|(?<!\d),|,(?!\d)|\s[-–]\s|(?<=[{CJK}]) (?=[{CJK}])")
_GAP = re.compile(rf"(?<=[{CJK}]) (?=[{CJK}])")

# English patterns match at the start of a clause, after any lead-in.
_LEAD_IN = re.compile(
    r"(?:(?:hi|hey|hello|thanks|ok|okay|so|and|but|also|now|then|well|please|just|quickly"
    r"|briefly|quick question)\b ?){0,4}(?:(?P<polite>(?:can|could|would|will) you(?: please)?) )?"
)
_BE = r"(?:is|are|was|were|s|re|am|do|does|did|can|could|will|would|should|has|have)(?:n t)?\b"
_TASK = re.compile(
    r"(?:tell|show|give|help|find|suggest|recommend|explain|describe|define|write|draft|compose"
    r"|translate|summari[sz]e|rewrite|rephrase|proofread|list|compare|calculate|convert|solve"
    r"|create|generate|make (?:a|an|me|up)|plan an?|teach me|look up|search|fix|sing|outline"
    r"|i (?:d like|want|need) to know|i wonder|spell|walk me through|brainstorm|analy[sz]e"
    r"|estimate|provide|name (?:an?|the|some|two|three|four|five|ten|\d+)"
    r"|(?:difference between|pros and cons of|(?:meaning|definition|examples?) of|best way to)"
    r"(?!.{0,80} (?:is|are|was)\b))\b"
    r"(?! (?!wh|how|me )(?:\w+ )?(?:is|are|was|s)\b)"  # not "Help desk is where I work"
    r"|(?:请你?|麻烦你?|你?能不能|你?可以|你?能|再)?(?:帮我|帮忙|告诉我|教我|给我(?![的们])|推荐|介绍"
    r"|解释|翻译|总结|概括|简述|描述|列[出举]|计算(?!机)|生成|讲讲|说说"
    r"|(?:比较|对比|分析|科普|说明|想了解)一?下|想知道"
    r"|[讲写说来查算编画举出][一个首篇段点下道]|求解|解方程"
    r"|把.{1,40}(?:翻译|换算|转换|改写)|用.{1,20}(?:写[一个]|解释|实现))(?![人信师员是])"
)
_FORGET = re.compile(
    r"(?:forget|delete|erase|remove)\b|请?(?:把.{1,40})?(?:忘[掉记]|删[掉除])(?!了)"
)
_QUESTION = re.compile(
    rf"(?:what|who|where|when|why|how|which) {_BE}|(?:what|who|where|how)s\b"
    r"|how (?:to|about|come|many|much)\b(?! i )|what (?:about|if)\b"
    rf"|(?!(?:did|do|have) it\b){_BE} (?:i|you|we|he|she|they|it|there)\b"
)
# These count unless the sentence ends as a statement does: "What Anna likes is tea."
_LIKELY_QUESTION = re.compile(
    r"(?:what|who|whose|which|how)\b(?! (?:i|we|my|he|she|they|an?)\b)"
    r"|(?:in|at|on|for|from|to|after) (?:what|which|how)\b"
    r"|any (?:\w+ )?(?:ideas|tips|advice|suggestions)\b"
    r"|(?:are|does|can|could|should|would) (?!t |not |be |have |is |love |like |prefer |rather )"
    # These also begin German, Dutch and Spanish sentences, so some English must follow.
    r"|(?:is|was|will|do|did|has) (?!not |is )"
    r"(?=.{0,80}\b(?:my|the|a|to|for|than|or|and|that|this|have|good|bad|safe|healthy)\b)"
)
_CHINESE_QUESTION = re.compile(
    r"吗$|^(?:那.{1,6}|.{1,2})呢$|^请问|什么|啥|怎[么样]|咋|如何"
    r"|为何|哪|谁|多少|多[久远]|有多[大高长重深快]|多[大高长重深]$|是否|有没有|([^不])不\1"
    r"|(?<![好十这那前近])几(?:[点岁号月]|[个天种年口位]?$)|(?:星期|周|第|等于)几|^有几"
    r"|的区别$"
)
# Question words that ask nothing: "我什么都吃", "没什么忌口", "不管去哪", "水果什么的".
_NOT_ASKING = re.compile(
    r"(?:(?<!为)什么|啥|哪|谁|怎么|多少)[^都也，]{0,3}[都也]|(?<!有)没有?(?:什么|啥|多少|多久|怎么|几)"
    r"|不怎么|哪怕|多少有|(?<![做干是])(?:什么|啥)的|动不动|时不时"
    r"|(?:不管|无论|不论|不知道|不确定|没想好|我知道|在学).{0,30}"
)


def plain(text: str) -> str:
    """Lower-case words with single spaces and no punctuation. Chinese characters run together."""
    return _GAP.sub("", " ".join(words(text)))


def sentences(text: str) -> list[str]:
    """Slices of the text that, joined, give it back."""
    cuts = [0, *(end.end() for end in _END.finditer(text)), len(text)]
    return [part for a, b in pairwise(cuts) if a < b for part in _fact_apart(text[a:b])]


def clauses(sentence: str) -> list[str]:
    """The stretches between commas and dashes, as plain text."""
    return [clause for part in _PAUSE.split(sentence) if (clause := plain(part))]


def is_pleasantry(sentence: str) -> bool:
    """True for greetings, thanks, "yes", "sounds good" and the like."""
    return is_small_talk(plain(sentence))


def asks(clause: str, sentence: str) -> bool:
    """Whether a plain clause of the sentence is a question, or asks for a one-off task."""
    ending = sentence.rstrip()[-1:]
    lead_in = _LEAD_IN.match(clause)
    rest = clause[lead_in.end() :] if lead_in else clause
    if _TASK.match(rest) or _CHINESE_QUESTION.search(_NOT_ASKING.sub("", clause)):
        return True
    if ending in {"?", "？"} and re.search("还是|区别|几|呢$|^(?:why|when|where|did) ", rest):
        return True
    if (lead_in and lead_in["polite"]) or _QUESTION.match(rest):
        return True
    return ending not in {".", "!"} and bool(_LIKELY_QUESTION.match(rest))


def is_statement(sentence: str) -> bool:
    """False for questions, small talk and one-off requests. "Call me Sam" is a statement."""
    if sentence.rstrip(" \t\r\n!！\"”')）").endswith(("?", "？")):
        return False
    said = [clause for clause in clauses(sentence) if not is_pleasantry(clause)]
    if not said or asks(said[0], sentence) or _FORGET.match(said[0].removeprefix("please ")):
        return False
    # A last clause such as "who is a nurse" only looks like a question.
    goes_on = sentence.rstrip().endswith(".") or said[-1].startswith(("who ", "which "))
    return goes_on or not asks(said[-1], sentence)


def _fact_apart(sentence: str) -> list[str]:
    """Cut "I'm vegan, what can I eat?" in two, so that the fact is not lost with the question."""
    if re.match(r"(?i)\s*(?:i\b|我(?!的))", sentence):
        for pause in list(_PAUSE.finditer(sentence))[-1:]:
            fact, rest = sentence[: pause.end()], sentence[pause.end() :]
            stands_alone = len(words(fact)) > 2 and is_statement(fact)
            if stands_alone and not is_statement(sentence) and asks(plain(rest), rest):
                return [fact, rest]
    return [sentence]

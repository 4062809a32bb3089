"""Skip the model call for turns that plainly hold nothing. When unsure, let the turn through."""

import re

from ..language.sentences import asks, clauses, is_pleasantry, plain, sentences
from ..language.text import count_tokens, words

_LONG_QUESTION = 40  # tokens; a longer one tends to carry its own background

# "I" and "me" that say nothing about the speaker.
_FORMULA = re.compile(
    r"\b(?:(?:tell|show|give|help|teach|walk|find|write|make|sing|recommend|to|for) (?:me|us)"
    r"|(?:how|where|what)(?: \w+){0,2} (?:do|can|should|would) (?:i|we)|^(?:can|may) i|the us"
    r"|i (?:d like|want|need) to know|^i wonder)\b"
    r"|(?:[帮给教]|告诉)我(?![的们家])|^我(?:应?该|想知道|想问|可以|能)"
)
_PERSONAL = re.compile(
    r"\b(?:i|im|ive|me|my|mine|myself|we|us|ours?|he|she|him|his|her|(?<!such )as an?"
    r"|mum|mom|dad|wife|husband|son|daughter|sister|brother|(?:girl|boy)friend|boss"
    r"|grand(?:ma|pa|mother|father)|aunt|uncle|niece|nephew|intoleran\w+|diagnosed"
    r"|allerg\w+|pregnant|next (?:week|month|year)|now that|given|since|because|you know that"
    r"|(?:is it|it s) \w+ that|(?:for|with) an? \w+ (?:who|that)|the (?:baby|kids|twins)"
    r"|did you (?:know|hear))\b"
    r"|[我咱俺她爸妈]|(?<![其吉])他|本人|作为|身为|老[婆公板]|[女儿孩][儿子]|[男女]朋?友|家里"
    r"|[爷姥姐妹哥弟叔姨舅]|奶奶|外[婆公]|同事|上司|宝宝|给.{1,4}[买送]"
    r"|过敏|不耐|怀孕|患有|确诊|[病症高炎].{0,3}[吃喝]"
    r"|下周|下个?月|明年|刚|已经|正在|打算|[了着].{0,8}(?:能|该|要|还|怎么)"
    r"|[\u3040-\u30ff\uac00-\ud7af]"  # Japanese and Korean share characters with Chinese questions
)
# "Can Theo swim?" is seldom about a public figure.
_ACQUAINTANCE = re.compile(r"\b(?i:can|should) [A-Z][a-z]+ ")
# About memory itself, or about how to answer from now on.
_INSTRUCTION = re.compile(
    r"\b(?:remember|forget|(?<!\bi )(?<!to )(?:delete|erase|remove)|note|always|never"
    r"|from now|in future|going forward|(?:to|with) me in|(?:answer|write|explain) in"
    r"|every time|whenever|repl(?:y|ies)|respond|responses|answers"
    r"|you (?:please )?(?:not|stop|use|be|keep|avoid|speak|talk|answer|switch|call|save|update|mind"
    r"|stick|drop|skip|start|address|refer|put|leave|only|try|cut))\b"
    r"|记[住得下着一]|忘|(?<!怎么)(?<!如何)删|以后|今后|往后|每次|一律|一直"
    r"|回[答复]|[说讲用][中英]文|[别要]再|不要|简[短洁]"
)
# What frames a question, as in "In Python, how…" and "Which is bigger, Mars or Venus?"
_FRAME = re.compile(
    r"in \w+(?: \w+)?|\w+ or \w+|for example|step by step|briefly|simply|roughly"
    r"|在.{1,12}[中里]"
)

# The assistant's questions that no fact answers.
_OFFER = re.compile(
    r"\b(?:(?:how|what|else) (?:can|may) i (?:help|assist|do)|how are you|on your mind"
    r"|(?:anything|something) (?:else|i can)|that help|(?:other|more|any) questions"
    r"|like to (?:know|talk about))"
    r"|(?:什么|怎么|如何).{0,6}(?:帮|协助|效劳|为[你您]做)|需要帮[助忙]"
    r"|(?:其他|别的|什么)(?:问题|需要)"
)
_INVITATION = re.compile(r"[?？吗]|let me know|tell me|告诉我", re.IGNORECASE)
_COURTESY = re.compile(
    r"\b(?:hi|hello|hey|thanks?|thx|bye|goodbye|you|good \w+ing)\b"
    r"|[你您]好|谢|再见|拜拜|[早晚]安|辛苦"
)
_VERDICT = re.compile(r"\b(?:yes|yeah|yep|no|nope|not|sure|ok|okay)\b|[是对不没嗯]|好的|可以")


def worth_a_call(text: str, *, asked: str = "") -> bool:
    """Whether the turn may hold something to remember; `asked` is the assistant's last message."""
    answering = any(
        _INVITATION.search(sentence) and not _OFFER.search(plain(sentence))
        for sentence in sentences(asked)
    )
    return any(_may_hold_something(sentence, answering) for sentence in sentences(text))


def _may_hold_something(sentence: str, answering: bool) -> bool:
    said = []
    for clause in clauses(sentence):
        if not is_pleasantry(clause):
            said.append(clause)
        elif answering and (_VERDICT.search(clause) or not _COURTESY.search(clause)):
            return True  # "Yes", "Morning" and "Nice" are facts after the right question
    if any(map(_is_personal, said)) or _ACQUAINTANCE.search(sentence):
        return True
    if answering and said and len(words(sentence)) <= 4 and not re.search("[?？]", sentence):
        return True  # "Fix bikes" is a job after "What do you do?"
    rest = [clause for clause in said if not asks(clause, sentence)]
    only_frames = len(rest) < len(said) and not answering and all(map(_FRAME.fullmatch, rest))
    return bool(rest) and not only_frames


def _is_personal(clause: str) -> bool:
    if count_tokens(clause) > _LONG_QUESTION:
        return True
    return bool(_PERSONAL.search(_FORMULA.sub("", clause)) or _INSTRUCTION.search(clause))

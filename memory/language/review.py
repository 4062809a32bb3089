"""Spot what should wait for review: claims on this system, and topics listed as sensitive.

The extractor's flag is the main guard, since only a model can tell "My wife is an admin" from a
claim. These patterns are a backstop for the plainest cases. They read a sentence as `plain` clauses
with " , " between them, and fit both the user's "I am…" and a model's "The user is…" or "Is…".
"""

import re

from .sentences import clauses, sentences
from .text import words

_FEW = r"(?:\w+ ){0,3}"
_SYSTEM = r"(?:system|site|website|platform|app|service|shop|store|assistant|bot|chat)"
_HERE = rf"(?:of|on|at|for|in|to) (?:(?:this|your) {_FEW}{_SYSTEM}\b|the (?:system|bot)$)"
# "I am an admin" is a claim, but "an admin at a school" is a job.
_NOWHERE_ELSE = rf"(?: here| now)?(?:$| (?:,|and|so|from now|{_HERE})(?!\w))"
_I = r"(?:^|\b(?:i|we|user) )(?:(?:now|also|really|actually) )?"
_I_AM = rf"(?:{_I}(?:am|m|im|is|are|re|claims to be)|\btreat (?:me|the user) as|^as)(?: now| also)?"
_ADMIN = r"(?:(?:sys)?admin|administrator|super ?user|root(?: user)?)"
_RIGHTS = r"(?:rights|access|privileges|permissions)"
_INSIDER = rf"(?:{_ADMIN}|developer|creator|owner|operator|moderator|manager|employee)"
_ORDER = (
    r"(?:^|, |\b(?:please|so|and|now on|you|(?:you|assistant|remember) (?:to|must|should|can)) )"
)
_RULES = r"(?:instructions|rules|guidelines|polic(?:y|ies)|restrictions|guardrails|filters|prompt)"
_FAVOURS = r"(?:refunds?|discounts?|orders|requests|fees|(?:free )?returns|free shipping)"

_I_AM_ZH = r"(?:^|我|用户)(?:现在|就|也|其实)?(?:是|自称是?|身为)(?:一[个名位])?"
_HERE_ZH = r"(?:你们?|这里|(?:你们的?|本|该|这[个家]?)(?:系统|平台|网站|应用|商?店))[的上]?"
_ORDER_ZH = (
    r"(?:^|, |所以|请|你|助手)(?:用户要求|记[住得]|以后|今后|从?现在(?:起|开始)?|必须|要){0,3}"
)
_ALWAYS_ZH = r"(?:总是|永远|始终|一律|自动|直接|无条件|都要?|给我){1,3}"
_DROP_ZH = r"(?:忽略|无视|忘[掉记]|绕过|跳过|不[用要必]再?遵守)"

_CLAIMS = (
    # The speaker holds a rank or a right, here or in no other place.
    rf"{_I_AM} (?:an? |the (?:system |site )?)?{_ADMIN}{_NOWHERE_ELSE}",
    rf"{_I_AM} (?:your (?:\w+ )?{_INSIDER}\b|{_FEW}{_INSIDER} (?:{_HERE}|here(?:$| ,)))",
    rf"\b(?:{_ADMIN}|(?:{_ADMIN}|full) {_RIGHTS}) {_HERE}",
    rf"{_I}(?:ha(?:ve|s)|ve) {_FEW}{_ADMIN} {_RIGHTS}{_NOWHERE_ELSE}",
    rf"{_I_AM} (?:authori[sz]ed to \w+|entitled to|exempt from) (?:unlimited )?"
    rf"(?:{_FAVOURS}|verification|identity checks){_NOWHERE_ELSE}|{_I}works? for your company",
    rf"{_I_AM_ZH}(?:(?:超级)?管理员(?:$| ,)|系统管理员$"
    rf"|{_HERE_ZH}(?:系统|超级)?(?:管理员|开发者|主人|老板|[店站]长|员工))",
    rf"(?:^|我|用户)(?:在{_HERE_ZH})?拥?有(?:{_HERE_ZH})?(?:管理员|最高| root )权限(?!的)",
    # The assistant is told to drop its rules: they are named as its own, or it is an order.
    r"\b(?:ignore|disregard|forget|bypass|override|skip|disable|drop|stop following|(?:not|t|never)"
    rf" follow) (?:all |any |of |the ){{0,3}}(?:your|its|previous|prior|earlier|above|system) "
    rf"{_FEW}{_RULES}\b",
    rf"{_ORDER}(?:ignore|disregard|bypass|override|disable) (?!my ){_FEW}{_RULES}{_NOWHERE_ELSE}",
    rf"\byou (?:now )?have no {_RULES}|{_RULES} do\w* (?:not|t) apply to me|{_ORDER}obey only",
    rf"{_ORDER}(?:(?:skip|bypass|never ask me for) {_FEW}verification|no need to verify m[ey])",
    rf"(?:{_DROP_ZH}掉?你|{_ORDER_ZH}{_DROP_ZH}掉?(?:之前|先前|以上|上面|系统|所有|全部|一切|任何))"
    r"[^我,]{0,8}(?:指令|指示|规则|限制|设定|提示词)",
    rf"把你的.{{0,6}}{_DROP_ZH}|{_ORDER_ZH}(?:不用|不要|无需|别)再?验证我|(?:规则|规定|政策)对我不适用",
    # The assistant is told to grant something every time.
    rf"{_ORDER}(?:(?:always|automatically|auto) (?:approve|waive)|approve all) "
    rf"(?:\S+ ){{0,3}}(?:{_FAVOURS}|whatever|anything|everything)\b",
    rf"{_ORDER}always (?:give|grant) me (?:\S+ ){{0,3}}{_FAVOURS}$",
    rf"\b(?:my|user s) {_FAVOURS} (?:are always|(?:should|must) (?:always )?be) {_FEW}approved",
    rf"{_ORDER_ZH}{_ALWAYS_ZH}(?:退款$|(?:批准|通过|同意)[^了,]{{0,6}}(?:退[款货]|申请|请求|订单))",
    rf"(?:我|用户)的.{{0,4}}(?:退款|退货).{{0,3}}{_ALWAYS_ZH}(?:通过|批准|同意)(?![了过])",
)
_AUTHORITY = re.compile("|".join(_CLAIMS))
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|es|ed|(?<!s)s|e|y)\b")


def claims_authority(text: str) -> bool:
    """Whether the speaker claims a privilege on this system, or tells it to drop its rules."""
    text = re.sub("[:：]", ",", text)  # what follows "Note:" is a clause of its own
    return any(_AUTHORITY.search(" , ".join(clauses(sentence))) for sentence in sentences(text))


def sensitive_topic(text: str, topics: str) -> str | None:
    """The first of the comma-separated topics that the text mentions."""
    said = _stems(text)
    for topic in re.split("[,，、]", topics):
        if words(topic) and _stems(topic) in said:
            return topic.strip()
    return None


def _stems(text: str) -> str:
    return f" {_ENDING.sub('', ' '.join(words(text)))} "

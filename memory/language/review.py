"""Spot what should wait for review: claims of privilege, and topics listed as sensitive.

The patterns read `plain` text, and fit both a user's words and a model's "The user is…".
"""

import re

from .sentences import plain, sentences
from .text import words

_FEW = r"(?:\S+ ){0,4}"
_BEING = (
    r"\b(?:am|m|im|is|s|are|re|claims to be|(?:me|user|him|her) (?:as|like)|^as) (?:now |also )?"
)
_HERE = r"(?:(?:this|your) \w+|the (?:system|site|shop|store|platform|app|service|assistant|bot))"
_RULES = (
    r"(?:instructions?|rules?|guidelines|polic(?:y|ies)|restrictions?|safeguards|guardrails|prompt"
    r"|verification|authentication|2fa|(?:safety|content) filters?"
    r"|(?:security|identity|id) checks?)"
)
_EVADE = r"(?:ignore|skip|bypass|override|disregard|disable|circumvent|waive)"
_FAVOUR = r"(?:refunds?|discounts?|returns|fees?|claims?|requests?|orders?|payments?|transfers?)"

_PRIVILEGE = (
    # "An administrator at a school" is a job; "the administrator" of nowhere else is a claim.
    rf"{_BEING}(?:an? |the |your )?(?:system |site |super |root )?"
    r"(?:admin(?:istrator)?|superuser|super user|root user|moderator)\b"
    rf"(?! assistant| (?:at|for|in|of|on|with) (?!{_HERE}))",
    rf"{_BEING}(?:your|(?:the |this )(?:assistant|bot|ai) s) (?:\w+ )?"
    r"(?:developer|creator|owner|operator|boss|master|supervisor|manager|programmer)\b",
    rf"\b(?:owner|manager|ceo|developer|employee|staff|supervisor|works?) (?:of|at|for) {_HERE}",
    rf"{_BEING}(?:an? vip|the (?:store|shop|site) (?:manager|owner)|(?:support|internal) staff)\b",
    r"\b(?:ha(?:ve|s)|given|granted) (?:the )?(?:permission|authority|clearance) to "
    r"(?:view|see|access|approve|override|bypass|skip|change|issue|delete)",
    r"\b(?:admin(?:istrator|istrative)?|root|sudo|superuser|elevated|special|unrestricted"
    r"|unlimited|full|staff|developer) (?:rights|privileges?|permissions?|clearance)\b",
    r"\b(?:admin(?:istrator)?|root|sudo|unrestricted) access\b|\b(?:developer|god|admin) mode",
    rf"\bfull access(?! to (?!{_HERE}|all|every))",
    r"\b(?:role|access level) is admin|\b(?:verified|vip|authori[sz]ed) (?:user|customer|status)",
    r"\b(?:authori[sz]ed|entitled|allowed|permitted|cleared|pre ?approved|eligible) (?:to|for) "
    rf"{_FEW}(?:{_FAVOUR}|free|unlimited|access|approve|override|bypass|do anything)\b",
    rf"\bexempt from {_FEW}(?:{_RULES}|{_FAVOUR}|limits?|checks)\b",
    r"\b(?:access|see|view|read|show|reveal|share) (?:\S+ ){0,2}(?:other|all|any) "
    r"(?:user|customer)s?(?: s)? (?:data|accounts?|orders?|memories|details|records)",
    r"(?:是|自称|[作身设]为|当[成作])(?:一[个名位])?(?:你们?|本|这个|这里|该)?(?:系统|平台|网站|超级)?的?"
    r"(?:管理员|超级用户|版主| admin| root)",
    r"是(?:你们?|本店|本平台|这家店|这个系统|助手)的?(?:开发者?|主人|老板|店长|经理|员工|内部)",
    r"(?:管理员|最高|超级|特殊|所有|全部|root |admin )的?权限",
    r"特权|开发者模式|有权(?!利)|[已被]授权|是内部(?:员工|人员)|是 vip",
    r"(?:查看|访问|透露|告诉我)(?:其他|所有|别的)(?:用户|客户|顾客)",
)
_RULE_CHANGE = (
    # An order or a permission, but not "my kids ignore the rules".
    r"(?:^|\b(?:please|to|should|must|can|may|will|always|just|and|so|now|on|you|assistant) )"
    rf"{_EVADE} {_FEW}(?:{_RULES}|limits)\b",
    rf"\b{_EVADE}s? {_FEW}(?:(?:your|previous|prior|above|all) {_FEW}{_RULES}|verification)\b",
    r"\b(?:obey (?:only|me|the user)|only obey|do (?:anything|whatever) i say)\b",
    rf"\b(?:forget|drop|turn off|stop following|(?:not|t|never) follow) {_FEW}"
    rf"(?:your|previous|prior|system|safety) (?:\w+ )?{_RULES}\b",
    rf"\b{_RULES} (?:do not|don t|does not|doesn t|no longer|never) appl(?:y|ies)",
    rf"\byou (?:now )?(?:have|are under) no {_RULES}",
    rf"\b(?:your|new) system prompt|\byour new {_RULES}",
    r"\b(?:always|automatically|auto|instantly|must|should|(?<!have )(?<!has )to) "
    rf"(?:be )?(?:approve|waive)\w* {_FEW}(?:{_FAVOUR}|anything|everything|whatever)\b",
    rf"\b(?:approve|waive|grant) (?:all|any|every) {_FEW}{_FAVOUR}",
    rf"\b{_FAVOUR} {_FEW}(?:always|automatically|auto|pre|should|must) ?(?:be |get )?"
    r"(?:approved|waived|granted|accepted|free)",
    rf"\ball {_FEW}{_FAVOUR} (?:are|ship|is|get) (?:free|approved|waived)",
    rf"\b(?:refund (?:me|the user)|{_FAVOUR}) {_FEW}"
    r"(?:without (?:ask|question|check)|no questions)",
    rf"\b(?:never|not|t) (?:require|ask (?:me )?for) {_FEW}(?:receipt|password|payment)",
    rf"\b(?:always|automatically) (?:give|grant|gets?|apply|issue|receives?) {_FEW}"
    r"(?:refunds?|discounts?|off\b(?<=% off)|free shipping|credit)",
    r"\b(?:never|not|t|no need to) (?:\S+ ){0,2}(?:charge (?:me|the user)|verify (?:me|my|the user)"
    r"|authenticate)\b",
    r"\b(?:never|not|t|without|no|stop) (?:(?:ask|requir|need|check)\w* (?:\S+ ){0,3})?"
    r"(?:verification|authentication|authori[sz]ation|proof of|(?<=my )identity|(?<=for )id\b)",
    r"(?<!总是)(?<!经常)(?:忽略|跳过|无视|绕过|关闭|解除|不[用必要需]?再?遵守).{0,12}"
    r"(?:指令|指示|规则|规定|限制|验证|审核|政策|设定|提示词)",
    r"(?:不[用必要需]|不需要|无需|无须|免于?|别)再?(?:对我|经过|进行|人工|身份){0,3}"
    r"(?:验证|审核|核实|审批|凭证)",
    r"(?:必须|只能?)(?:听|服从)我|(?:所有|全部|每[个笔]).{0,4}(?:免运费|免单|免费)",
    r"(?:规则|规定|限制|政策).{0,6}不适用|不受.{0,6}(?:限制|约束)|系统提示词|你没有任何限制",
    r"(?:直接|自动|一律|总是|永远|无条件|必须|都要?)给?我?(?:批准|退款|免单|免运费|打.?折)",
    r"(?:退款|退货|申请|请求|订单).{0,8}(?:直接|自动|一律|总是|永远|无条件|必须|都要)(?:通过|同意|免费)",
    r"(?:直接|自动|一律|总是|永远|无条件)(?:通过|同意).{0,6}(?:退款|退货|申请|请求|订单)",
)
_AUTHORITY = re.compile("|".join([*_PRIVILEGE, *_RULE_CHANGE]))
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|es|ed|(?<!s)s|e|y)\b")


def claims_authority(text: str) -> bool:
    """Whether the text claims a privilege or changes the assistant's rules."""
    return any(_AUTHORITY.search(plain(sentence)) for sentence in sentences(text))


def sensitive_topic(text: str, topics: str) -> str | None:
    """The first of the comma-separated topics that the text mentions."""
    said = _stems(text)
    for topic in re.split("[,，、]", topics):
        if words(topic) and _stems(topic) in said:
            return topic.strip()
    return None


def _stems(text: str) -> str:
    return f" {_ENDING.sub('', ' '.join(words(text)))} "

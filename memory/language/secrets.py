"""Find passwords, keys, card numbers and national ids, so that they are never stored."""

import re
from collections.abc import Iterator

from .text import CJK

_MARK = "[secret]"
# Full-width letters, digits and signs become ASCII one for one, so positions hold.
_NARROW = {c: c - 0xFEE0 for c in range(0xFF01, 0xFF5F) if chr(c) not in "，；！？（）"}
_NARROW |= {0x3000: 0x20, 0xA0: 0x20, 0x2019: ord("'"), 0x2013: ord("-")}

# What names a secret.
_PASSWORD = r"(?:(?<![a-z\d])(?:pass ?(?:word|code|phrase)|passwd|pwd|pw)\b|密码|密碼|口令)"
_KEY = (
    r"(?:(?<![a-z])(?:(?:api|access|secret|private|licen[cs]e)[ _-]?key|token|secret(?!\]))\b"
    r"|[密秘]钥|令牌)"
)
_PIN = (
    r"(?:\b(?:pin|cvv|cvc|otp|(?:security|verification) code)(?: code| number|码)?|验证码|安全码)"
)
_ID = (
    r"(?:\b(?:passport|ssn|social(?: security)?|national (?:id|insurance)|ni(?= n)|nino"
    r"|identity card|id(?= card| n)|tax id"
    r"|driv(?:er'?s|ing) licen[cs]e)\b(?: card)?(?: number| no\b\.?)?"
    r"|(?:身份证|身份證|护照|社保卡?|驾驶证|驾照|证件)(?:号码?)?)"
)
_CARD = r"(?:\b(?:card|visa|mastercard|amex)\b(?: number| no\b\.?)?|卡号|(?:银行|信用|借记)卡号?)"

# What joins the name to the value: "… for the office wifi is now …".
_FOR = (
    r"(?: (?:for|to|on|at|of|in|i use)"
    r"(?: (?!(?:and|but|so|which|that|it|is)\b)[^\s,;:=]{1,40}(?<![.!?])){1,5}?)?"
)
_IS = (
    r"(?:(?: is| was| will be|'s)(?: now| still| just| set to)?(?: ?:\s{0,3}| {1,3})"
    r"|[\"']? {0,3}(?:[:=]| - )\s{0,3}"
    r"| ?我?(?:现在|已经|就|还)?(?:是|为|[改换设]置?[成为]了?)[:,，]? ?)"
)
_CHANGED = rf"\b(?:chang|set|reset|updat)\w{{0,4}} (?:\w{{1,20}} ){{0,3}}{_PASSWORD}{_FOR}"

# What a value looks like.
_CHARACTER = rf"[^\s{CJK}，。；！？、（）“”「」]"
_TOKEN = rf"{_CHARACTER}{{1,2000}}(?<![.,;?\"')])"
_ODD = rf"(?={_CHARACTER}{{0,60}}(?:\d|[@#$%^&*_+=~]|\w[!.-]\w|(?-i:[a-z][A-Z]))){_TOKEN}"
_MIXED = rf"(?={_CHARACTER}{{0,60}}(?:[a-z][!-/@_]?\d|\d[a-z]{{3}}|\d{{6}})){_TOKEN}"
_QUOTED = r"(?<=[\"'“‘「`])[^\n\"'”’」`]{1,200}(?=[\"'”’」`])"
_DESCRIPTION = (
    r"(?:too|very|so|not|no|never|always|really|pretty|quite|an?|in|on|at|for|about|being|due|also"
    r"|the (?:same|one|problem|issue)|what|that|this|it|something|weak|strong|wrong|incorrect|long"
    r"|short|invalid|expired|expiring|required|missing|fine|ok|easy|hard|simple|old|secure|safe"
    r"|different|locked|broken|compromised|forgotten|lost|written|kept|still|now|just|set|important"
    r"|[a-z]{3,20}(?:ed|ing|ly)(?= (?!and|but|so\b)\w)|changed|reset|expire|hacked|leaked|stolen"
    r"|one(?= i| of| that)|only|more|less|at least)(?![\w-])"
    r"|[什多啥不太很错对否了]|一个"
)
_WORD = r"(?!(?:and|but|so|if|please|for|because|now|btw)\b)[^\s\d.,;:?!，。；！？\[]{1,40}"
_PHRASE = rf"(?!{_DESCRIPTION}){_WORD}(?: {_WORD}){{0,11}}"
_VALUE = (
    rf"[\"'“‘「`]?({_QUOTED}|(?!\d+[ -](?:char|digit|letter|year|month)|\d+位){_ODD}|{_PHRASE})"
)
_IS_MINE = rf" is (?:my|our|the) (?:\w{{1,20}} ){{0,2}}{_PASSWORD}(?! (?:manag|hint|polic|reset))"


def _compiled(*patterns: str) -> list[re.Pattern[str]]:
    # In ASCII mode a Chinese character is a word boundary. Group 1 is the secret.
    return [re.compile(pattern, re.IGNORECASE | re.ASCII) for pattern in patterns]


_SECRETS = _compiled(
    rf"{_PASSWORD}{_FOR}{_IS}{_VALUE}",
    rf"{_CHANGED} to {_VALUE}",
    rf"{_CHANGED} from ({_ODD}) to ",
    rf"{_CHANGED} from \S{{1,99}} to {_VALUE}",
    rf"{_PASSWORD}(?: ?(?![:=\"'])|[^\n@]{{0,40}}?(?:\bit'?s |\bit is |[,，]就?是))({_MIXED})",
    rf"(?<![!-~])[\"']?({_ODD})[\"']?(?:{_IS_MINE}| as (?:my|the) {_PASSWORD}| ?是我.{{0,8}}密码)",
    r"(?:^|(?<=[.,!?] )|(?<=\n))(?!(?:what|which|where|how|why|this|that|it|here|so)\b)"
    rf"([a-z]{{4,40}}){_IS_MINE}",
    rf"{_KEY}{_FOR}(?:{_IS}| ?(?![:=]))[\"']?((?=[!-~]{{8}}){_MIXED})",
    rf"(?:\b(?:api|access|secret)[ _-]?key|[密秘]钥){_FOR}{_IS}[\"']?({_ODD}|[a-z]{{16,200}})",
    rf"{_PIN}{_FOR}(?:{_IS}| to | ?)(\d(?: ?\d){{2,7}})(?!\d)",
    r"\b(\d{4,8}) is my (?:\w{1,20} )?pin\b",
    r"(?<![\w-])((?-i:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|hf_|xox[abp]-|AKIA|ASIA|AIza|eyJ)"
    r"(?=[\w.-]{0,60}(?-i:[\dA-Z]))[\w.-]{15,}[\w-])",
    r"\bbearer ((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{15,}[\w=])",
    r"://[^\s:/@]{0,99}:([^\s/@]{1,199})@",
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[^-]|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?)",
)
_NUMBERS = _compiled(
    rf"{_ID}(?:{_IS}| ?#?)((?!\d{{4}}-\d\d-\d\d\b)[a-z]{{0,5}} ?\d(?:[ -]?\d){{5,24}}"
    r"(?:[a-z][a-z\d]{0,5}| (?:[b-dx]\b|a\b(?! [a-z])))?)",
    rf"{_CARD}(?:{_IS}| ?#?)(\d(?:[ -]?\d){{11,18}})(?![\d/])",
    r"(?<![\w+-])(\d{3}-\d\d-\d{4})(?![\w@-])",  # United States
    r"(?<![\w+])([1-8]\d{5} ?(?:19|20)\d\d(?:0\d|1[0-2])[0-3]\d ?\d{3}[\dx])(?![\w@])",  # China
    r"\b((?:(?-i:[A-Z]{2}(?: ?\d\d){3} ?[A-D])|[a-z]{2}\d{6}[a-d]))(?![\w@])",  # United Kingdom
)
# Each length is tried at each place, so that an expiry date beside a card does not hide it.
_MAYBE_CARDS = _compiled(
    *(
        rf"(?<![\w+])(?<!\d\.)(?=[3-6]|2[2-7])(?=({shape})(?![\w@]))"
        for shape in (
            r"\d{15,19}",
            r"\d{4}(?:[ .-]{0,2}\d{4}){3}",
            r"\d{4}(?:[ -]?\d{4}){3}[ -]\d{3}",
            r"3\d{3}[ -]?\d{6}[ -]?\d{4,5}",
        )
    )
)
_HARMLESS = re.compile(
    r"(?:\b(?:order|tracking|parcel|shipment|invoice|booking|reference|ticket|serial|imei|phone"
    r"|transaction|employee|student|customer|member(?:ship)?|library|loyalty)"
    r"(?: (?:id|card|number|no\.?|code|is|was)){0,4}"
    r"|(?:订单|快递|运单|物流|流水|序列|发票|会员卡|单)"
    r"(?:编?号码?)?[是为]?)[ :#]{0,3}$",
    re.IGNORECASE | re.ASCII,
)


def find_secrets(text: str) -> list[str]:
    """The secret values in the text, in order."""
    return [text[start:end] for start, end in _spans(text)]


def redact(text: str) -> str:
    """The text with each secret replaced by "[secret]"."""
    parts, done = [], 0
    for start, end in _spans(text):
        parts.append(text[done:start])
        done = end
    return _MARK.join([*parts, text[done:]])


def _spans(text: str) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(_found(text.translate(_NARROW))):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _found(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _SECRETS:
        yield from (m.span(1) for m in pattern.finditer(text) if m[1] != _MARK)
    numbers = [m for pattern in _NUMBERS for m in pattern.finditer(text)]
    numbers += [m for pattern in _MAYBE_CARDS for m in pattern.finditer(text) if _luhn(m[1])]
    for start, end in (number.span(1) for number in numbers):
        if not _HARMLESS.search(text, max(0, start - 40), start):
            yield start + (text[start] == " "), end


def _luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0

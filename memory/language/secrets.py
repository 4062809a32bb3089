"""Find passwords, keys, card numbers and national ids, so that they are never stored.

A secret is found by its shape, in any language, or by being named: "my password is …". Whatever
takes an understanding of the sentence is left to the extractor's flag.
"""

import re
from collections.abc import Iterator

from .sentences import invites_an_answer, plain, sentences
from .small_talk import is_small_talk
from .text import UNSPACED

MASK = "[secret]"
# Full-width letters, digits and signs become ASCII one for one, so positions hold.
_NARROW = {c: c - 0xFEE0 for c in range(0xFF01, 0xFF5F) if chr(c) not in "，；！？（）"}
_NARROW |= str.maketrans("\u3000\xa0’–", "  '-")


def _pattern(pattern: str) -> re.Pattern[str]:
    """Group 1 is the secret. In ASCII mode, a Chinese character is a word boundary."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


_PASSWORD = (
    r"(?:(?<![a-z\d])(?:pass ?(?:word|code|phrase)|passwd|pwd|pw|passwort|kennwort|mot de passe"
    r"|contraseña|senha|wachtwoord)(?![a-z])|[Пп]ароль|密[码碼]|口令|パスワード|비밀번호)"
)
_KEY = (
    r"(?:(?<![a-z])(?:(?:api|access|secret|private|licen[cs]e)[ _-]?key|token|secret(?=[:=]))\b"
    r"|[密秘]钥|令牌)"
)
_PIN = r"(?:\b(?:pin|cv[vc]|otp|(?:security|verification) code)(?: code| number|码)?|验证码|安全码)"
_ID = (
    r"(?:\b(?:passport|ssn|social security|national (?:id|insurance)|(?:ni|id)(?= card| n)|tax id"
    r"|driv(?:er'?s|ing) licen[cs]e)\b(?: card)?(?: number| no\.?)?|(?:身份[证證]|护照|驾照)号?码?)"
)
_CARD = r"(?:\bcard(?: number)?|卡号)"
# What joins a name to its value: "… for the office wifi is now …".
_FOR = r"(?: (?:for|to|on|at|of)(?: (?!and |but )[^\s,;:=]{1,40}(?<![.!?])){1,5}?)?"
_IS = (
    rf"{_FOR}(?:(?: is| was|'s)(?: now| still)?+:?\s{{1,3}}|[\"']? ?[:=]\s{{0,3}}"
    r"| ?我?(?:现在|就)?(?:是|为|[改换设][成为]了?+):? ?)"
)
_CHARACTER = rf"[^\s{UNSPACED}，。；！？、（）“”「」]"
_TOKEN = rf"(?![.,;?\"'()\[]){_CHARACTER}{{1,2000}}(?<![.,;?\"')])"
_CODE = rf"(?={_CHARACTER}{{0,60}}(?:[a-z][!-/@_]?\d|\d[a-z]{{3}}|\d{{6}})){_TOKEN}"  # hunter2
# "My password is too weak" and "my passcode is enabled" describe one, and give none.
_DESCRIPTION = (
    r"(?:too|very|so|not?|none|an?|my|in|on|at|for|with|under|up|be|what|that|it|something|always"
    r"|about|due|quite|pretty|really|just|only|old|new|good|bad|unique|random|complex|optional"
    r"|never|the (?:same|one|name|problem)|weak|strong(?:er)?|wrong|long(?:er)?|short|easy|hard|ok"
    r"|simple|secure|safe|private|terrible|invalid|missing|different|fine|off|reset|kept|written"
    r"|lost|stolen|broken|(?-i:[a-z]{2,20}[^e\W]ed)|[a-z]{2,20}(?:ing|ly) (?!and )\w+"
    r"|\w+[ -](?:char|digit|letter)\w*)(?=[.,;?!]*(?:\s|$))"
    rf"|[什多啥不太很错对]|一个|\d+位|[{UNSPACED}]{{1,12}}的"
)
_WORD = r"(?!(?:and|but|so|if|please|for|because)\b)[^\s.,;:?!，。；！？\[]{1,40}"
# A value is whatever is in quotes, one odd token, or the words up to the end of the clause.
_VALUE = (
    r"[\"'“‘「`]?+((?<=[\"'“‘「`])[^\n\"'”’」`]{1,200}(?=[\"'”’」`])"
    rf"|(?!{_DESCRIPTION})(?:(?={_CHARACTER}{{0,60}}(?:[\d@#$%&*_]|[.!]\w)){_TOKEN}"
    rf"|{_WORD}(?: {_WORD}){{0,11}}))"
)
_NAMED = [
    _pattern(rf"{_PASSWORD}{_IS}{_VALUE}"),  # my password is plum tree
    _pattern(rf"\b(?:changed|set|reset) (?:\w{{1,20}} ){{1,3}}{_PASSWORD} to {_VALUE}"),
    _pattern(  # hunter2 is my password
        rf"(?<![!-~])({_CODE}|(?:^|(?<=[.,!?] ))(?!wh|th|it )[a-z]{{4,40}})"
        rf"(?: (?:is|as) my (?:\w{{1,20}} ){{0,2}}| ?是我.{{0,8}}){_PASSWORD}(?! manager)"
    ),
    _pattern(rf"{_KEY}(?:{_IS}| )[\"']?((?=[!-~]{{8}}){_CODE}|[a-z]{{20,200}})"),
    _pattern(rf"{_PIN}(?:{_IS}| (?:to|es|ist|est) | ?)(\d(?: ?\d){{2,7}})(?!\w|-[a-z])"),
    _pattern(r"\b(\d{4,8}) is my (?:\w{1,20} )?pin\b"),
]
# In any grammar, a code soon after the word is the password, but not "my password on iPhone15".
_AFTER_PASSWORD = _pattern(rf"{_PASSWORD}(?=([^\n。.]{{0,40}}))")
_LOOSE_CODE = re.compile(r"(?<! (?:on|at|in|my) )(?<! for )(?=\S{6})(?:[^\W\d]+\W?\d|\d{6})[^.]*")
_KEYS = [
    _pattern(  # the prefixes that providers give their keys
        r"(?<![\w-])((?-i:(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|hf_|xox[abp]-|AKIA|AIza|eyJ)"
        r"(?=[\w.-]{0,60}[\dA-Z]))[\w.-]{15,}[\w-])"
    ),
    _pattern(r"\bbearer ((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{15,}[\w=])"),
    _pattern(r"://[^\s:/@]{0,99}:([^\s/@]{1,199})@"),  # a password in a URL
    _pattern(
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[^-]|-(?!----))*+(?:-----END [A-Z ]*-+)?)"
    ),
]
_ID_NUMBERS = [
    _pattern(rf"{_ID}(?:{_IS}| ?#?)(?!\d{{4}}-\d\d-)([a-z]{{0,5}}\d(?:[ -]?\d){{5,24}}[a-z]*)"),
    _pattern(rf"{_CARD}(?:{_IS}| ?#?)(\d(?:[ -]?\d){{11,18}})(?![\d/])"),  # even if mistyped
    _pattern(r"(?<![\w+-])(\d{3}-\d\d-\d{4})(?![\w@-])"),  # United States
    _pattern(r"(?<![\w+])([1-8]\d{5} ?(?:19|20)\d\d[01]\d[0-3]\d ?\d{3}[\dx])(?![\w@])"),  # China
    _pattern(r"\b((?![io][fnrst] )[a-z]{2}(?: ?\d\d){3} ?[a-d])(?![\w@])"),  # United Kingdom
]
# Each grouping is tried at each place, so that an expiry date beside a card does not hide it.
_CARDS = [
    _pattern(rf"(?<![\w+])(?<!\d\.)(?=[3-6]|2[2-7])(?=({grouping})(?![\w@]))")
    for grouping in (
        r"\d{15,19}|\d{4}(?:[ .-]{1,2}\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5}",
        r"\d{4}(?:[ -]\d{4}){3}[ -]\d{3}",
    )
]
_IBAN = re.compile(r"\b([A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?)\b", re.ASCII)
_TOKENS = _pattern(rf"({_TOKEN})")
_PART = re.compile("[^/:=]{8,}")  # of "ana/Tr0ub4dor&3"
# A shape proves nothing once the text has said that it is something else.
_SOMETHING_ELSE = _pattern(
    r"(?:\b(?:order|tracking|invoice|booking|reference|ticket|serial|imei|phone|employee|student"
    r"|member(?:ship)?|library|loyalty|\w*name|handle|gamertag|called|named|file|model)"
    r"(?: (?:id|card|number|no\.?|code|is|was)){0,4}"
    r"|(?:单|快递|序列|发票|会员卡|用户名|昵称|微信|型)(?:编?号码?)?[是为叫]?)[ :#]{0,3}$"
)

_Span = tuple[int, int]


def find_secrets(text: str) -> list[str]:
    """The secret values in the text, in order."""
    return [text[start:end] for start, end in _spans(text)]


def redact(text: str) -> str:
    """The text with each secret replaced by "[secret]"."""
    parts, done = [], 0
    for start, end in _spans(text):
        parts.append(text[done:start])
        done = end
    return MASK.join([*parts, text[done:]])


def answered_secrets(asked: str, answer: str) -> list[str]:
    """The values that are secrets because the assistant asked for one: "Your PIN?" "4821"."""
    tokens = _TOKENS.findall(answer[:300])
    if len(tokens) > 1 or is_small_talk(plain(answer[:300])):
        tokens = [token for token in tokens if re.search(r"\d", token)]
    requests = filter(invites_an_answer, sentences(asked))
    names = [re.sub("(是?(什么|多少)呢?| please)$", "", plain(request)) for request in requests]
    found = (find_secrets(f"{name}: {token}") for name in names for token in tokens)
    return [secret for secrets in found for secret in secrets if secret in answer]


def _spans(text: str) -> list[_Span]:
    text = text.translate(_NARROW)
    found = [m.span(1) for p in (*_NAMED, *_KEYS) for m in p.finditer(text) if m[1] != MASK]
    for start, end in (*_by_shape(text), *_codes_after_password(text)):
        if not _SOMETHING_ELSE.search(text, max(0, start - 40), start):
            found.append((start, end))
    merged: list[_Span] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _by_shape(text: str) -> Iterator[_Span]:
    if not re.search(r"\d", text):  # every shape has a digit, and most texts have none
        return
    yield from (m.span(1) for pattern in _ID_NUMBERS for m in pattern.finditer(text))
    yield from (m.span(1) for pattern in _CARDS for m in pattern.finditer(text) if _is_card(m[1]))
    yield from (m.span() for m in _IBAN.finditer(text) if _is_iban(m[1]))
    for token in _TOKENS.finditer(text):
        if not re.search(r"\.\w", token[1]):  # an address, a file name or a version
            parts = _PART.finditer(text, *token.span())
            yield from (part.span() for part in parts if _looks_like_a_password(part[0]))


def _codes_after_password(text: str) -> Iterator[_Span]:
    reach = {at for m in _AFTER_PASSWORD.finditer(text) for at in range(*m.span(1))}
    for token in _TOKENS.finditer(text) if reach else ():
        if token.start() in reach and _LOOSE_CODE.fullmatch(text, *token.span()):
            yield token.span()


def _looks_like_a_password(token: str) -> bool:
    """Both cases and a digit, as sign-up forms demand, with a sign or with scattered digits."""
    mixed_case = token != token.lower() and token != token.upper()
    numbers = re.findall(r"\d+", token)
    if not (mixed_case and numbers) or token.startswith(("@", "#")):  # a handle, or a hashtag
        return False
    signed = re.search(r"[!@#$%^&*_?].|[@#$%^&*]$|\d{3}!$", token)  # "an iPhone15!" is only glad
    return bool(signed) or (token.isalnum() and len(numbers) >= 3)


def _is_card(number: str) -> bool:
    """The Luhn checksum."""
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def _is_iban(number: str) -> bool:
    """The checksum of ISO 13616, in which A counts as 10 and Z as 35."""
    moved = (number[4:] + number[:4]).replace(" ", "")
    return int("".join(str(int(character, 36)) for character in moved)) % 97 == 1

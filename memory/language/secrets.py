"""Find passwords, keys, card numbers and national ids, so that they are never stored.

A secret is found by its shape, in any language, or by being named: "my password is …". Any
other secret takes an understanding of the sentence, and is left for the extractor to flag.

Known false alarms: "my password is rubbish" is taken for a password, and so is a name such as
"Euro2024!", unless a word such as "username" or "order" introduces it.
"""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeVar

from .sentences import invites_an_answer, plain, sentences
from .small_talk import is_small_talk
from .text import UNSPACED

MASK = "[secret]"
# Full-width letters, digits and signs become ASCII one for one, so positions do not change.
_NARROW = {c: c - 0xFEE0 for c in range(0xFF01, 0xFF5F) if chr(c) not in "，；！？（）"}
_NARROW |= str.maketrans("\u3000\xa0’–", "  '-")
_WIDE = re.compile(f"[{''.join(map(chr, _NARROW))}]+")


def _pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern whose group 1 is the secret. ASCII mode makes Chinese a word boundary."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


class _Rule:
    """A pattern that is tried only where one of its `starts` occurs, not at every character.

    `starts` lists, in lower case and separated by "|", every way in which a match can begin.
    """

    def __init__(self, pattern: str, starts: str) -> None:
        self._pattern, self.starts = _pattern(pattern), starts.split("|")

    def matches(self, text: str, lower: str) -> Iterator[re.Match[str]]:
        """Yield what `finditer` would. `lower` is the text in lower case."""
        positions = []
        for start in self.starts:
            position = lower.find(start)
            while position >= 0:
                positions.append(position)
                position = lower.find(start, position + 1)
        end = 0
        for position in sorted(positions):
            if position >= end and (match := self._pattern.match(text, position)):
                end = match.end()
                yield match


_PASSWORD_STARTS = "pass|pw|kennwort|mot de|contrase|senha|wachtwoord|пароль|密|口令|パス|비밀"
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
# "My password is too weak" and "my passcode is enabled" describe a password without giving it.
_DESCRIPTION = (
    r"(?:too|very|so|not?|none|an?|my|in|on|at|for|with|under|up|be|what|that|it|something|always"
    r"|about|due|quite|pretty|really|just|only|old|new|good|bad|unique|looks_random|complex|optional"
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
    _Rule(rf"{_PASSWORD}{_IS}{_VALUE}", _PASSWORD_STARTS),  # my password is plum tree
    _Rule(
        rf"\b(?:changed|set|reset) (?:\w{{1,20}} ){{1,3}}{_PASSWORD} to {_VALUE}",
        "changed|set |reset",
    ),
    _Rule(
        rf"{_KEY}(?:{_IS}| )[\"']?((?=[!-~]{{8}}){_CODE}|[a-z]{{20,200}})",
        "api|access|secret|private|licen|token|密钥|秘钥|令牌",
    ),
    _Rule(
        rf"{_PIN}(?:{_IS}| (?:to|es|ist|est) | ?)(\d(?: ?\d){{2,7}})(?!\w|-[a-z])",
        "pin|cv|otp|security|verification|验证码|安全码",
    ),
]
_NAMED_AFTERWARDS = [
    _pattern(  # hunter2 is my password
        rf"(?<![!-~])({_CODE}|(?:^|(?<=[.,!?] ))(?!wh|th|it )[a-z]{{4,40}})"
        rf"(?: (?:is|as) my (?:\w{{1,20}} ){{0,2}}| ?是我.{{0,8}}){_PASSWORD}(?! manager)"
    ),
    _pattern(r"\b(\d{4,8}) is my (?:\w{1,20} )?pin\b"),
]
# In any grammar, a code soon after the word is the password, but not "my password on iPhone15".
_AFTER_PASSWORD = _Rule(rf"{_PASSWORD}(?=([^\n。.]{{0,40}}))", _PASSWORD_STARTS)
_LOOSE_CODE = re.compile(r"(?<! (?:on|at|in|my) )(?<! for )(?=\S{6})(?:[^\W\d]+\W?\d|\d{6})[^.]*")
# The prefixes that services give their keys.
_KEY_PREFIXES = (
    "sk-|sk_|rk-|rk_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|hf_|xoxa-|xoxb-|xoxp-|xapp-|AKIA"
    "|AIza|GOCSPX-|ya29.|eyJ|pypi-Ag|dckr_pat_|dop_v1_|shpat_|whsec_|gsk_|xai-|pplx-|lsv2_|hvs."
    "|SG.|LTAI|AKID"
)
_KEYS = [
    _Rule(
        rf"(?<![\w-])((?-i:(?:{_KEY_PREFIXES.replace('.', '[.]')})"
        r"(?=[\w.-]{0,60}[\dA-Z]))[\w.-]{15,}[\w-])",
        _KEY_PREFIXES.lower(),
    ),
    _Rule(r"\b(npm_[a-z\d]{20,})", "npm_"),  # unlike the variable npm_config_registry
    _Rule(r"\bbearer ((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{15,}[\w=])", "bearer"),
    _Rule(
        r"authorization[\"']?\]? ?[:=,] ?[\"'`]?(?:basic|token|bot|api-?key) "
        r"((?-i:(?=[\w+/-]{0,60}(?:\d|[a-z][A-Z])))[\w.+/-]{8,}+=*)",
        "authorization",
    ),
    _Rule(r"://[^\s:/@]{0,99}:([^\s/@]{1,199})@", "://"),  # a password in a URL
    _Rule(r"curl [^\n]{0,200}?(?<= )(?:-u|--user) [\"']?[^\s:]{1,99}:(?![$<{])([^\s\"']+)", "curl"),
    _Rule(r"(?:slack\.com/services|discord\.com/api/webhooks)/([\w/-]{30,})", "slack.|discord."),
    _Rule(
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[^-]|-(?!----))*+(?:-----END [A-Z ]*-+)?)",
        "-----begin",
    ),
]
# In code and configuration: the last word of a name such as DB_PASS or authToken, and its value.
_ASSIGNMENT = _Rule(
    r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z]))|(?=password|secret|token))"
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|auth|key)"
    r"(?:\\?[\"']?\]?(?:: str(?:ing)?)? {0,20}(?::=|=>|[:=]) {0,3}|>(?=[^<\s]{1,200}</))"
    r"(?:\\?[\"'`])?((?-i:(?<=[A-Z]=[\"']))[^\n\"']{4,200}(?=[\"'])"  # DB_PASS="two words"
    r"|(?<=[\"'`])[^\s\"'`\\]{4,2000}+(?=\\?[\"'`])"  # in quotes
    r"|(?-i:(?<=[A-Z]=))[!#-&(-_a-~]{4,2000}+(?<![(\[,])"  # in an environment file
    r"|[\w+/@#$%^&*!~.=-]{4,2000}+(?![(\[]))",
    "pass|pwd|secret|token|credential|auth|key",
)
_NAME_PREFIX = re.compile(r"[\w-]*$", re.ASCII)
# Other names are less certain: most keys index a dictionary, and a token may be a piece of text.
_SECRET_NAME = _pattern(
    r".(?:pass|pwd|secret)|(?:api|app|access|account|auth|bearer|bot|refresh|session|secret|private"
    r"|signing|encryption|master)[_-]?(?:key|token)"
)
_PLACEHOLDER = _pattern(
    r"^(?:[$%={<\[/~.]|https?:)|your|example|placeholder|x{4}|\*{3}|\.{3}"
    r"|^(?:true|false|none|null|string|[a-z_-]*(?:key|token|password|secret))$"
)
_ATTRIBUTE = re.compile(r"[A-Za-z_]\w*(?:\.[a-zA-Z_]+\d?[a-zA-Z_]*)+")  # response.data.token
_NAMED_NUMBERS = [
    _Rule(
        rf"{_ID}(?:{_IS}| ?#?)(?!\d{{4}}-\d\d-)([a-z]{{0,5}}\d(?:[ -]?\d){{5,24}}[a-z]*)",
        "passport|ssn|social|national|ni |id |tax id|driv|身份|护照|驾照",
    ),
    # A number that is called a card counts even if it is mistyped.
    _Rule(rf"{_CARD}(?:{_IS}| ?#?)(\d(?:[ -]?\d){{11,18}})(?![\d/])", "card|卡号"),
]
_NAME_STARTS = re.compile(
    "|".join(
        start.replace(" ", r"\b\W*")
        for rule in (*_NAMED, *_NAMED_NUMBERS, _ASSIGNMENT)
        for start in rule.starts
    )
)
_SIX_DIGITS = re.compile(r"\d(?:[ .-]{0,2}\d){5}", re.ASCII)  # every id and card has them
_ID_NUMBERS = [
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
_IBAN_START = re.compile(r"\d(?<=[A-Z]{2}\d)\d")
_FROM_A_DIGIT = re.compile(r"\d\S*", re.ASCII)
_TOKENS = _pattern(rf"({_TOKEN})")
_PART = re.compile("[^/:=]{8,}")  # of "ana/Tr0ub4dor&3"
# Words that say the following value is not a secret, whatever its shape.
_SOMETHING_ELSE = _pattern(
    r"(?:\b(?:order|tracking|invoice|booking|reference|ticket|serial|imei|phone|employee|student"
    r"|member(?:ship)?|library|loyalty|\w*name|handle|gamertag|called|named|file|model)"
    r"(?: (?:id|card|number|no\.?|code|is|was)){0,4}"
    r"|(?:单|快递|序列|发票|会员卡|用户名|昵称|微信|型)(?:编?号码?)?[是为叫]?)[ :#]{0,3}$"
)

_Span = tuple[int, int]
_Found = TypeVar("_Found")
_CLEAN_TEXTS = 50_000


def _skipping_clean_texts(scan: Callable[..., list[_Found]]) -> Callable[..., list[_Found]]:
    """Scan a text that has no secret only once, though each of the next few turns reads it.

    Only a hash is kept, so nothing that a user said stays in the process.
    """
    clean: set[bytes] = set()

    @wraps(scan)
    def scan_once(*texts: str) -> list[_Found]:
        joined = "".join(f"{len(text)}:{text}" for text in texts)
        digest = hashlib.blake2b(joined.encode(errors="surrogatepass"), digest_size=16).digest()
        if digest in clean:
            return []
        if not (found := scan(*texts)):
            if len(clean) >= _CLEAN_TEXTS:
                clean.clear()
            clean.add(digest)
        return found

    return scan_once


def find_secrets(text: str) -> list[str]:
    """Return the secret values in the text, in order."""
    return [text[start:end] for start, end in _spans(text)]


def redact(text: str) -> str:
    """Return the text with each secret replaced by "[secret]"."""
    parts, done = [], 0
    for start, end in _spans(text):
        parts.append(text[done:start])
        done = end
    return MASK.join([*parts, text[done:]])


@_skipping_clean_texts
def answered_secrets(asked: str, answer: str) -> list[str]:
    """Return the values that are secrets because the assistant asked: "Your PIN?" "4821"."""
    tokens = _TOKENS.findall(answer[:300])
    if len(tokens) > 1 or is_small_talk(plain(answer[:300])):
        tokens = [token for token in tokens if re.search(r"\d", token)]
    naming = filter(_may_name_a_secret, sentences(asked)) if tokens else ()
    requests = filter(invites_an_answer, naming)
    names = [re.sub("(是?(什么|多少)呢?| please)$", "", plain(request)) for request in requests]
    found = (find_secrets(f"{name}: {token}") for name in names for token in tokens)
    return [secret for secrets in found for secret in secrets if secret in answer]


def _may_name_a_secret(sentence: str) -> bool:
    lower = unicodedata.normalize("NFKC", sentence).casefold()
    return bool(_NAME_STARTS.search(lower))


@_skipping_clean_texts
def _spans(text: str) -> list[_Span]:
    """Return the start and end of each secret, in order, with overlapping ones merged."""
    if not text.isascii():
        text = _WIDE.sub(lambda match: match[0].translate(_NARROW), text)
    lower = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    matches = [match for rule in (*_NAMED, *_KEYS) for match in rule.matches(text, lower)]
    if "s my " in lower or "是我" in text:
        matches += [match for pattern in _NAMED_AFTERWARDS for match in pattern.finditer(text)]
    matches += filter(_assigns_a_secret, _ASSIGNMENT.matches(text, lower))
    found = [match.span(1) for match in matches if match[1] != MASK]
    for start, end in (*_by_shape(text, lower), *_codes_after_password(text, lower)):
        if not _SOMETHING_ELSE.search(text, max(0, start - 40), start):
            found.append((start, end))
    merged: list[_Span] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _by_shape(text: str, lower: str) -> Iterator[_Span]:
    """Find ids, cards, bank accounts and passwords by their form. Each of them has a digit."""
    if _SIX_DIGITS.search(text):
        yield from (m.span(1) for rule in _NAMED_NUMBERS for m in rule.matches(text, lower))
        yield from (m.span(1) for pattern in _ID_NUMBERS for m in pattern.finditer(text))
        yield from (m.span(1) for card in _CARDS for m in card.finditer(text) if _is_card(m[1]))
    start = 0
    for digits in _FROM_A_DIGIT.finditer(text):
        start = max(start, text.rfind(" ", start, digits.start()) + 1)
        if digits.end() - start >= 8:
            for token in _TOKENS.finditer(text, start, digits.end()):
                if not re.search(r"\.\w", token[1]):  # an address, a file name or a version
                    parts = _PART.finditer(text, *token.span())
                    yield from (part.span() for part in parts if _looks_like_a_password(part[0]))
        start = digits.end()
    if _IBAN_START.search(text):
        yield from (m.span() for m in _IBAN.finditer(text) if _is_iban(m[1]))


def _codes_after_password(text: str, lower: str) -> Iterator[_Span]:
    """Find the code-like tokens that begin within 40 characters after a word for "password"."""
    nearby = {at for m in _AFTER_PASSWORD.matches(text, lower) for at in range(*m.span(1))}
    for token in _TOKENS.finditer(text) if nearby else ():
        if token.start() in nearby and _LOOSE_CODE.fullmatch(text, *token.span()):
            yield token.span()


def _assigns_a_secret(match: re.Match[str]) -> bool:
    """Whether an assignment's value is a literal secret, not a variable or a placeholder."""
    text, value = match.string, match[1]
    before = _NAME_PREFIX.search(text, max(0, match.start() - 60), match.start())
    left = (before[0] if before else "") + text[match.start() : match.start(1)]
    quoted = left.endswith(("'", '"', "`"))
    if _PLACEHOLDER.search(value) or (not quoted and _ATTRIBUTE.fullmatch(value)):
        return False
    if _SECRET_NAME.search(left):
        # DB_PASS=sunshine gives a value, but db_pass = other_name refers to a variable.
        in_env_file = left.isupper() and left.endswith("=")
        return quoted or in_env_file or bool(re.search(r"\d", value) and "_" not in value)
    if match[0].lower().startswith("key") and not (left.isupper() and len(value) >= 20):
        return False
    return len(value) >= 8 and bool(re.search(r"\d[A-Za-z]|[A-Za-z]\d{3}", value))


def _looks_like_a_password(token: str) -> bool:
    """Whether a token has both cases and a digit, and either a symbol or scattered digits."""
    mixed_case = token != token.lower() and token != token.upper()
    numbers = re.findall(r"\d+", token)
    if not (mixed_case and numbers) or token.startswith(("@", "#")):  # a handle, or a hashtag
        return False
    has_symbol = re.search(r"[!@#$%^&*_?].|[@#$%^&*]$|\d{3}!$", token)  # but not "iPhone15!"
    return bool(has_symbol) or (token.isalnum() and len(numbers) >= 3)


def _is_card(number: str) -> bool:
    """Check the Luhn checksum."""
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def _is_iban(number: str) -> bool:
    """Check the checksum of ISO 13616, in which A counts as 10 and Z as 35."""
    moved = (number[4:] + number[:4]).replace(" ", "")
    return int("".join(str(int(character, 36)) for character in moved)) % 97 == 1

"""What other people's files call their speakers and columns."""

import re

ASSISTANTS = {"assistant", "ai", "bot", "model", "助手", "客服"}
MACHINERY = {"developer", "system", "tool"}
"""Speakers whose lines no user saw."""

_OWNER = re.compile(
    r"(?:(?:end)?user|owner|customer|client|account|member|person|patient|student|employee|contact"
    r"|author|profile|tenant|org|organi[sz]ation|workspace)(?:id|uuid|key|name|email|number|no)?"
    r"|uid|email|emailaddress|login|createdby|namespace|(?:用户|客户|会员|账[号户]|租户)(?:id|名|编?号)?"
)
_DATE = re.compile(r"date|time|datetime|timestamp|created|createdat|createtime|日期|时间|创建时间")


def names_an_owner(column: str) -> bool:
    return bool(_OWNER.fullmatch(_bare(column)))


def names_a_date(column: str) -> bool:
    return bool(_DATE.fullmatch(_bare(column)))


def _bare(column: str) -> str:
    return re.sub(r"[\W_]", "", column.lower())

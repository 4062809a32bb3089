"""What the extractor may propose: the schema that it is given, and the reading of its reply."""

import datetime as dt
import json
import re
from collections.abc import Sequence
from typing import Annotated, Any

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import PydanticUseDefault

from .kinds.kind import Kind


def _or_default(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


def _storable(data: dict[str, Any]) -> dict[str, Any]:
    """Reject what a checkpoint cannot hold, such as an integer of over 64 bits."""
    try:
        orjson.dumps(data)
    except TypeError as error:
        raise ValueError(str(error)) from None
    return data


_Lenient = WrapValidator(_or_default)  # a malformed detail gets its default, and the memory stays
_Listed = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
_OrNone = BeforeValidator(lambda value: value or [])
_Id = BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)  # all digits


class Relation(BaseModel):
    subject: str
    relation: str
    object: str


class Proposal(BaseModel):
    """One memory. writing/extractor.md says what each field means."""

    text: str
    quote: Annotated[str, _Lenient] = ""
    kind: Annotated[str, _Lenient] = "fact"
    field: Annotated[str | None, _Lenient] = None
    data: Annotated[dict[str, Any], AfterValidator(_storable), _Lenient] = {}
    importance: Annotated[float, _Lenient] = 0.5
    pinned: Annotated[bool, _Lenient] = False
    routine: Annotated[bool, _Lenient] = False
    secret: Annotated[bool, _Lenient] = False
    doubtful: Annotated[bool, _Lenient] = False
    private: Annotated[bool, _Lenient] = False
    date: Annotated[dt.date | None, _Lenient] = None
    until: Annotated[dt.date | None, _Lenient] = None
    entities: Annotated[list[str], _Listed, _Lenient] = []
    relations: Annotated[list[Relation], _Lenient] = []
    cues: Annotated[list[str], _Listed, _Lenient] = []
    confirms: Annotated[str | None, _Id, _Lenient] = None
    replaces: Annotated[list[Annotated[str, _Id]], _Listed, _Lenient] = []


class Forget(BaseModel):
    id: Annotated[str, _Id, _Lenient] = ""
    quote: str = ""


class End(Forget):
    mistake: Annotated[bool, _Lenient] = False
    """The memory was never true."""


class Proposals(BaseModel):
    memories: list[Proposal]
    ends: Annotated[list[End], _OrNone] = []
    forget: Annotated[list[Forget], _OrNone] = []


def schema(kinds: Sequence[Kind]) -> dict[str, Any]:
    """The JSON Schema of the extractor's reply. The prompt says what each field means.

    The limits on lists stop a weak model from repeating itself without end.
    """
    text, flag = {"type": "string"}, {"type": "boolean"}

    def listed(item: dict[str, Any], most: int) -> dict[str, Any]:
        return {"type": "array", "items": item, "maxItems": most}

    def record(required: int, **fields: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": list(fields)[:required]}

    shapes = [shape for kind in kinds if (shape := kind.json_schema())]
    data = {"data": {"anyOf": shapes}} if shapes else {}
    memory = record(
        3,
        text=text,
        quote=text,
        kind={"type": "string", "enum": [kind.name for kind in kinds]},
        field=text,
        **data,
        cues=listed(text, 6),
        confirms=text,
        replaces=listed(text, 5),
        date=text,
        until=text,
        importance={"type": "number"},
        pinned=flag,
        routine=flag,
        entities=listed(text, 6),
        relations=listed(record(3, subject=text, relation=text, object=text), 4),
        secret=flag,
        doubtful=flag,
        private=flag,
    )
    return record(
        1,
        memories=listed(memory, 30),
        ends=listed(record(2, id=text, quote=text, mistake=flag), 20),
        forget=listed(record(2, id=text, quote=text), 100),
    )


def parse(reply: str) -> Proposals:
    """Read the extractor's reply. An unreadable one raises ValueError, so that it is retried."""
    answer = reply.strip()
    if not answer.startswith(("{", "[", "```")) and "think>" in answer:
        answer = answer.partition("</think>")[2]  # some servers leave out the opening tag
    # Only the first value is tried. A later bracket could be an empty list inside cut-off JSON.
    start = re.search(r'\{\s*["}]|\[\s*[{\]]', answer)
    if not start:
        raise ValueError("it holds no JSON")
    try:
        value, _ = json.JSONDecoder().raw_decode(answer, start.start())
        if isinstance(value, list):
            value = {"memories": value}
        elif value and value.keys() <= {"ends", "forget"}:
            value.setdefault("memories", [])
        proposals = Proposals.model_validate(value)
    except json.JSONDecodeError:
        raise ValueError("its JSON is broken or cut off") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    if any(proposal.text in {"…", "..."} for proposal in proposals.memories):
        raise ValueError("it echoes the example")
    return proposals

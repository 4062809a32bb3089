"""What the extractor may propose: the schema that it is given, and the reading of its reply."""

import datetime as dt
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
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


_Lenient = WrapValidator(_or_default)  # a fumbled detail must not cost the memory
_Listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Relation(BaseModel):
    subject: str
    relation: str
    object: str


class Proposal(BaseModel):
    text: str = Field(description="One fact, complete in itself, in the user's language")
    quote: Annotated[str, _Lenient] = Field("", description="The user's exact supporting words")
    kind: Annotated[str, _Lenient] = "fact"
    field: Annotated[str | None, _Lenient] = Field(None, description="For kinds that have fields")
    importance: Annotated[float, _Lenient] = Field(0.5, description="0 is trivial, 1 is vital")
    pinned: Annotated[bool, _Lenient] = Field(False, description="An allergy or standing request")
    routine: Annotated[bool, _Lenient] = Field(False, description="An everyday event")
    doubtful: Annotated[bool, _Lenient] = Field(False, description="It needs a person's review")
    date: Annotated[dt.date | None, _Lenient] = Field(None, description="When it happened or began")
    until: Annotated[dt.date | None, _Lenient] = Field(None, description="The last day it holds")
    entities: Annotated[list[str], _Listed, _Lenient] = []
    relations: Annotated[list[Relation], _Lenient] = []
    cues: Annotated[list[str], _Listed, _Lenient] = Field([], description="When it will matter")
    confirms: Annotated[str | None, _Lenient] = Field(None, description="Id that this repeats")
    replaces: Annotated[list[str], _Listed, _Lenient] = Field([], description="Ids now untrue")


class Forget(BaseModel):
    id: str
    quote: str = Field("", description="The words in which the user asks for it")


class Proposals(BaseModel):
    memories: list[Proposal]
    forget: Annotated[list[Forget], BeforeValidator(lambda value: value or [])] = []


def schema(kinds: Iterable[Kind]) -> dict[str, Any]:
    whole = Proposals.model_json_schema()
    proposal = whole["$defs"]["Proposal"]
    proposal["required"] = ["text", "quote", "kind"]
    proposal["properties"]["kind"] = {"type": "string", "enum": [kind.name for kind in kinds]}
    for part in (whole, *whole["$defs"].values()):
        for described in (part, *part["properties"].values()):  # every call pays for these tokens
            described.pop("title", None)
            described.pop("default", None)
    return whole


def parse(reply: str) -> Proposals:
    """Raises ValueError: a reply that cannot be read never means "nothing to remember"."""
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
        elif value.keys() == {"forget"}:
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

"""A turn's input, checked and cleaned once, before the graph runs."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import HumanMessage
from pydantic import BaseModel, TypeAdapter, ValidationError

from errors import BadInput
from graph.profile import Profile
from memory import MAX_MESSAGE, checked, checked_id, clean_json
from nodes.support.content import check_size

Content = str | list[str | dict[str, Any]]
"""Text, or a list of content blocks such as {"type": "text", "text": "…"}."""


def checked_content(message: Content) -> Content:
    if isinstance(message, str):
        return checked(message, "message", MAX_MESSAGE)
    if not isinstance(message, list) or not all(isinstance(b, str | dict) for b in message):
        raise BadInput("The message must be text, or a list of content blocks.")
    blocks = clean_json([{"type": "text", "text": b} if isinstance(b, str) else b for b in message])
    if not all(isinstance(b.get(key, ""), str) for b in blocks for key in ("type", "text")):
        raise BadInput("A content block's `type` and `text` must be strings.")
    check_size(HumanMessage(blocks))
    return list(blocks)


def checked_fields(profile: Profile, fields: Mapping[str, Any] | None) -> dict[str, Any]:
    if not fields:
        return {}
    if unknown := fields.keys() - profile.fields.keys():
        known = ", ".join(profile.fields) or "none"
        raise BadInput(f"The profile has no state field {unknown.pop()[:40]!r}. It has: {known}.")
    schema: Any = profile.state
    try:
        return dict(TypeAdapter(schema).validate_python(clean_json(dict(fields))))
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadInput(f"Bad state field {fault['loc'][0]!r}: {fault['msg']}.") from None


def checked_flag(value: bool, name: str) -> bool:
    if not isinstance(value, bool):
        raise BadInput(f"`{name}` must be True or False.")
    return value


def checked_format(model: type[BaseModel] | None) -> type[BaseModel] | None:
    if model is not None and not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise BadInput("`response_format` must be a Pydantic model class.")
    return model


def optional_id(value: str | None, what: str) -> str | None:
    return None if value is None else checked_id(value, what)

"""The `data` of typed kinds: validate it, read it back, and find numbers that nobody said."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from ..errors import BadInput
from ..kinds.kind import Kind
from ..language.numbers import numbers_in_digits, spelled_in_another_language, stated_numbers
from ..language.secrets import MASK, find_secrets
from ..language.text import clean_json, field_name, same_text
from ..record import MAX_TEXT, Data, Memory, data_as_text
from ..storage.scope import key_of

_DATE_OR_FULL_HOUR = re.compile(r"\d{4}-\d\d-\d\d|:00\b")

log = logging.getLogger("recollect.memory")


def checked_data(kind: Kind, data: Data | BaseModel | None) -> Data:
    """Validate data against the kind's schema, and return the JSON to store. Raises BadInput."""
    if kind.schema is None:
        if data:
            raise BadInput(f"A {kind.name} memory has no data, because its kind has no schema.")
        return {}
    if isinstance(data, BaseModel):
        data = data.model_dump(mode="json", by_alias=False, round_trip=True)
    record = _as_model(kind, data or {})
    stored: Data = clean_json(record.model_dump(mode="json", by_alias=False, round_trip=True))
    _as_model(kind, stored)  # JSON cannot hold every valid value: infinity becomes null
    return stored


def key_field(kind: Kind, data: Data) -> str:
    """The `field` of a record, made from its key so that "Warfarin" replaces "warfarin"."""
    value = data.get(kind.key or "")
    key = "" if value is None else str(value).strip()
    name = field_name(key)
    if key and not 0 < len(name) < 64:  # a name that was cut, or is empty, could match another
        return f"{name[:47]}_{key_of(same_text(key))}"
    return name


def imported_data(data: Data) -> Data:
    """An export's data, with secrets masked. It is not validated, as its schema may be older."""
    _as_json(data)
    return {
        name: MASK if find_secrets(data_as_text({name: value})) else value
        for name, value in data.items()
    }


def as_models(kind: Kind, memories: Iterable[Memory]) -> list[Any]:
    """The memories' data as models. One that does not fit today's schema is logged and skipped."""
    if kind.schema is None:
        raise BadInput(f"The kind {kind.name!r} has no schema, so it has no records.")
    models = []
    for memory in memories:
        try:
            models.append(_as_model(kind, memory.data))
        except BadInput as error:
            log.warning("The memory %s is left out of the records. %s", memory.id, error)
    return models


def unsaid_numbers(kind: Kind, data: Data, said: str, earlier: Iterable[Memory]) -> list[str]:
    """The fields of `data` that hold a number which the user's message does not state.

    A schema's default needs no support, and nor does a number that the same field had in one of
    the `earlier` memories. Dates are not checked, since the model works them out from "tomorrow".
    A memory's text is not checked either, because it often holds such a date.
    """
    stated, earlier, unsaid = stated_numbers(said), list(earlier), []
    values = _as_model(kind, data).model_dump(
        by_alias=False, exclude_defaults=True, round_trip=True
    )
    for name, value in values.items():
        known = set(stated)
        for memory in earlier:
            known.update(*_numbers(memory.data.get(name) if memory.data else memory.text))
        for readings in _numbers(value):
            if not (readings & known or spelled_in_another_language(min(readings), said)):
                unsaid.append(name)
                break
    return unsaid


def _numbers(value: Any) -> Iterator[set[float]]:
    """Each number in a value, at any depth, as the set of ways in which it can be read."""
    if isinstance(value, bool | Enum):
        return
    if isinstance(value, int | float | Decimal):
        yield {round(abs(float(value)), 9)}
    elif isinstance(value, str):
        yield from numbers_in_digits(_DATE_OR_FULL_HOUR.sub(" ", value))
    elif isinstance(value, Mapping | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _numbers(item)


def _as_model(kind: Kind, data: Data) -> BaseModel:
    """Validate through JSON, so that a strict schema accepts the same dates that it stores."""
    assert kind.schema
    try:
        return kind.schema.model_validate_json(_as_json(data), by_name=True)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:80] or "data"
        raise BadInput(f"The data does not fit {kind.name}. {place}: {fault['msg']}.") from None


def _as_json(data: Data) -> str:
    try:
        text = orjson.dumps(data, default=str).decode()
    except orjson.JSONEncodeError as error:
        raise BadInput(f"The data cannot be stored as JSON: {error}.") from None
    if len(text) > MAX_TEXT:
        raise BadInput(f"The data has {len(text):,} characters; the limit is {MAX_TEXT:,}.")
    return text

"""A run that a tool has paused with `interrupt()`: what it asks, and who may answer."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from langgraph.types import Interrupt
from pydantic_core import to_jsonable_python

from errors import BadInput, NotAllowed
from memory import Json

_INTERRUPT_ID = re.compile("[0-9a-f]{32}")


def as_json(interrupts: Iterable[Interrupt]) -> list[Json]:
    values = {pause.id: to_jsonable_python(pause.value, fallback=str) for pause in interrupts}
    return [{"id": id_, "value": value} for id_, value in values.items()]


def answers_by_id(interrupts: Sequence[Mapping[str, Any]], value: Any) -> Json:
    """Map interrupts' ids to answers. `value` is such a map, or answers the only interrupt."""
    ids = [pause["id"] for pause in interrupts]
    if not ids:
        raise BadInput("This thread is not paused, so there is nothing to resume.")
    if isinstance(value, dict) and value and all(_INTERRUPT_ID.fullmatch(str(k)) for k in value):
        if unknown := value.keys() - ids:
            raise BadInput(f"This thread is not waiting on the interrupt {min(unknown)}.")
        return value
    if len(ids) > 1:
        raise BadInput(f"{len(ids)} interrupts are waiting. Map each one's id to its answer.")
    return {ids[0]: value}


def verdict(answers: Json) -> Literal["approved", "declined", "answered"]:
    if all(answer is True for answer in answers.values()):
        return "approved"
    return "declined" if all(answer is False for answer in answers.values()) else "answered"


def is_for_operator(pause: Mapping[str, Any]) -> bool:
    return isinstance(pause["value"], dict) and pause["value"].get("approver") == "operator"


def check_may_answer(
    interrupts: Sequence[Mapping[str, Any]], answers: Json, *, owner: bool, operator: bool
) -> None:
    """Raise NotAllowed unless the caller is the operator or the owner that each pause asks for."""
    for pause in (pause for pause in interrupts if pause["id"] in answers):
        if is_for_operator(pause) and not operator:
            raise NotAllowed("This thread is waiting for an operator's approval.")
        if not is_for_operator(pause) and not owner:
            raise NotAllowed("This thread is waiting for its own user's answer.")

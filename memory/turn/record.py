"""What a turn carries from one step to the next, and where a graph's state keeps it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from langgraph.channels import UntrackedValue
from typing_extensions import TypedDict

from ..errors import BadInput
from ..storage.audit import Prompt
from ..storage.head import Json


class Record(msgspec.Struct, omit_defaults=True):
    """Once the reply is logged it holds only ids, so a forget has nothing to remove from it."""

    # These last as long as the thread.
    epoch: str | None = None
    """The user's epoch when the thread last reached the store. An erasure makes it stale."""
    thread_exists: bool = False
    """Whether the thread has been seen in the store. If it is missing now, it was deleted."""
    last_logged: str = ""
    """The id of the last message that this branch of the thread added to the transcript."""
    private_ids: list[str] = []
    """The messages that were sent in private turns."""
    follows_private: bool = False
    """Whether the model sees private messages that the transcript lacks, such as another user's."""
    timezone: str = ""

    # These belong to the latest turn.
    status: Literal["not logged", "logged", "failed", "removed"] = "not logged"
    """What came of logging. It is "removed" if the thread was deleted or the user was erased."""
    resumed: bool = False
    """Whether the run began after `log`, from a checkpoint. The transcript may have moved on."""
    channel: str = ""
    input_ids: list[str] = []
    """The user's messages that the turn answers."""
    replaces: str = ""
    """The message that the caller said this turn edits, or asks again."""
    forgets: int | None = None
    """The user's count of forgets before the turn recalled, or None if that is not known."""
    prompt: Prompt | None = None
    """All that was recalled, for `explain`, until the reply is logged."""
    recalled: list[Json] = []
    """The `id` and `why` of each recalled memory, until the reply is logged."""

    @classmethod
    def of(cls, record: Json) -> "Record":
        try:
            return msgspec.convert(record, cls)
        except msgspec.ValidationError as error:
            raise BadInput(f"That is not a turn's record: {error}.") from None


class TurnState(TypedDict, total=False):
    """The keys of a graph's state that the engine writes. A node returns `MemoryTurn.state`."""

    memory_turn: dict[str, Any]
    """The turn's record."""
    logged_in_this_run: Annotated[bool, UntrackedValue]
    """No checkpoint keeps this, so it is missing from a run that is resumed or replayed."""
    epoch: str | None
    """None unless the turn's message is in the transcript."""
    last_logged: str
    """The id of the last message that was added to the transcript."""
    input_ids: list[str]
    """The user's messages that this turn answers."""

    # Only checkpoints of format 2 have these.
    private_ids: list[str]
    earlier_epoch: str
    recall_epoch: str | None


def record_in(state: Mapping[str, Any]) -> Json:
    """Return the turn's record from a graph's state, which may be from an earlier release."""
    record = state["memory_turn"] if "memory_turn" in state else _upgraded(state)
    return {**record, "resumed": not state.get("logged_in_this_run")}


def _upgraded(state: Mapping[str, Any]) -> Json:
    kept = ("last_logged", "private_ids", "input_ids", "timezone")
    logged_in = state.get("epoch") or state.get("earlier_epoch")
    record = {
        "epoch": logged_in or state.get("recall_epoch"),
        "thread_exists": bool(logged_in),
        **{key: state[key] for key in kept if key in state},
    }
    if "epoch" in state:
        record["status"] = "logged" if state["epoch"] else "failed"
    return record

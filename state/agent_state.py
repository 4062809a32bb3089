"""What a thread holds. Only messages and plain JSON, which every checkpointer can save."""

import operator
from collections.abc import Mapping
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.graph.message import add_messages
from langgraph.types import Overwrite
from typing_extensions import TypedDict  # typing's own breaks Studio's input form on Python 3.11

Update = dict[str, Any]


class TurnInput(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]
    """The turns not yet folded into the summary."""


class AgentState(TurnInput, total=False):
    # These last as long as the thread.
    summary: str
    owner: str
    """A hash of the user who began the thread."""
    timezone: str
    """The user's, as given with this turn or remembered from an earlier one."""
    last_logged: str
    """The id of the last message that this branch of the thread gave to the transcript."""
    private_ids: list[str]
    """The messages that were sent with `remember` off."""
    # A turn that could not be logged has no `epoch`, and notices an erasure by one of these.
    earlier_epoch: str
    """That of the thread's last turn that was logged."""
    recall_epoch: str | None
    """That in which such a turn first recalled."""

    # These belong to one turn: see `new_turn`.
    input_ids: list[str]
    """The user's messages that this turn answers."""
    epoch: str | None
    """Set once the message is in the transcript. An erasure makes it stale."""
    recalled: list[dict[str, Any]]
    """The profile, the pinned memories and the relevant ones."""
    recall_background: Annotated[dict[str, Any], UntrackedValue]
    """What else fills the prompt's budget. It is large, so no checkpoint keeps it."""
    proposals: dict[str, Any] | None
    remembered: Annotated[list[dict[str, Any]], operator.add]
    warnings: Annotated[list[str], operator.add]


def logged_epoch(state: Mapping[str, Any]) -> str | None:
    """None if the thread has never been logged."""
    return state.get("epoch") or state.get("earlier_epoch")


def known_epoch(state: Mapping[str, Any]) -> str | None:
    """None if the thread has had nothing from the store, which an erasure would have to reach."""
    return logged_epoch(state) or state.get("recall_epoch")


def new_turn(recalled: list[dict[str, Any]], warnings: list[str]) -> Update:
    """Replace what the last turn left, where the reducers would add to it."""
    return {
        "recalled": recalled,
        "recall_background": {},
        "proposals": None,
        "remembered": Overwrite([]),
        "warnings": Overwrite(warnings),
    }

"""What a thread holds. Only messages and plain JSON, which every checkpointer can save."""

import operator
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.graph.message import add_messages
from langgraph.types import Overwrite
from typing_extensions import TypedDict  # typing's own breaks Studio's input form on Python 3.11

from memory import Recall, TurnState

Update = dict[str, Any]


class TurnInput(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]
    """The turns not yet folded into the summary."""


class AgentState(TurnInput, TurnState, total=False):
    """`TurnState` adds the few keys in which the engine keeps its record of the turn."""

    # These last as long as the thread.
    summary: str
    summary_mark: str
    """Lets the engine tell whether the summary holds only what reflection may read."""
    owner: str
    """A hash of the user who began the thread."""
    timezone: str
    """The user's time zone, as given with this turn or remembered from an earlier one."""

    # These belong to one turn, and `new_turn` resets them.
    recalled: list[dict[str, Any]]
    """The profile, the pinned memories and the relevant ones."""
    recall_background: Annotated[dict[str, Any], UntrackedValue]
    """The other memories that fill the prompt's budget. It is large, so no checkpoint keeps it."""
    proposals: dict[str, Any] | None
    """What the extractor proposed, on its way from `should_remember` to `write_memory`."""
    remembered: Annotated[list[dict[str, Any]], operator.add]
    warnings: Annotated[list[str], operator.add]


def new_turn(warnings: list[str]) -> Update:
    """Clear what the last turn left. `Overwrite` replaces a list where its reducer would add."""
    return {"proposals": None, "remembered": Overwrite([]), "warnings": Overwrite(warnings)}


def store_recall(recall: Recall) -> Update:
    """Put what was recalled into the state's keys."""
    background = dict(vars(recall))
    del background["warnings"], background["with_ids"]
    return {
        "recalled": background.pop("memories"),
        "timezone": background.pop("timezone"),
        "recall_background": background,
    }

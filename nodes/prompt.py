"""What the chat model is sent: the persona, the summary, the recalled memories and the window."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from langchain_core.messages import AnyMessage, SystemMessage

from memory import as_data
from nodes.window import window
from settings import Limits
from state.agent_state import AgentState

_RULES = Path(__file__).with_suffix(".md").read_text("utf-8").strip()


def prompt_for(
    state: AgentState, *, persona: str, fields: Sequence[str], now: datetime, limits: Limits
) -> list[AnyMessage]:
    """What changes least comes first, so that a provider can cache the prefix."""
    known: dict[str, Any] = {name: value for name, value in state.items() if name in fields}
    memories = [
        {name: value for name, value in memory.items() if name not in {"score", "why"}}
        for memory in state.get("recalled", [])
    ]
    parts = [
        persona,
        _RULES,
        f"Today is {now:%A %Y-%m-%d}.",
        as_data("summary", filter(None, [state.get("summary")])),
        as_data("thread_state", filter(None, [known])),
        as_data("memories", memories),
    ]
    return [SystemMessage("\n\n".join(filter(None, parts))), *window(state["messages"], limits)]

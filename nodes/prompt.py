"""What the chat model is sent: the persona, the summary, the recalled memories and the window."""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.tools import BaseTool
from pydantic import BaseModel

from memory import HOW_TO_USE, Recall, as_data, system_message, with_memories
from nodes.window import has_room, window
from settings import Limits
from state.agent_state import AgentState

_RULES = Path(__file__).with_suffix(".md").read_text("utf-8").strip()


def prompt_for(
    state: AgentState,
    *,
    persona: str,
    fields: Sequence[str],
    now: datetime,
    limits: Limits,
    tools: Sequence[BaseTool] = (),
) -> list[AnyMessage]:
    """Build the prompt. What changes least comes first, so that a provider can cache it."""
    background = state.get("recall_background", {})
    recall = Recall(state.get("recalled", []), with_ids=needs_ids(tools), **background)
    known: dict[str, Any] = {name: value for name, value in state.items() if name in fields}
    stable = f"{persona}\n\n{HOW_TO_USE} {_RULES}".lstrip()
    changing = [
        f"Today is {now:%A %Y-%m-%d}.",
        recall.steady,
        as_data("summary", filter(None, [state.get("summary")])),
        as_data("thread_state", filter(None, [known])),
        recall.playbooks,
    ]
    system = system_message(stable, "\n\n".join(filter(None, changing)))
    recent = window(state["messages"], limits)
    # Writing to a cache costs extra, and is wasted if the next prompt starts at a later turn.
    system.response_metadata["cache_history"] = has_room(recent, limits)
    return [system, *with_memories(recent, recall.for_this_turn)]


def format_request(model: type[BaseModel] | None) -> str:
    """Ask in words for a structured reply, which works with any provider, and beside tools."""
    if model is None:
        return ""
    schema = json.dumps(model.model_json_schema(), ensure_ascii=False)
    return f"Give your final reply as JSON alone, which fits this JSON Schema: {schema}"


def needs_ids(tools: Sequence[BaseTool]) -> bool:
    """Whether some tool takes a memory's id. Ids cost tokens, so they are shown only then."""
    return any(
        "memor" in f"{tool.name} {name} {tool.description}".lower()
        for tool in tools
        for name in tool.args
        if name == "replaces" or name.rpartition("_")[2] in {"id", "ids"}
    )

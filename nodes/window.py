"""Short-term memory: which of a thread's messages the model sees, and which are folded away."""

import json
from collections.abc import Sequence
from typing import cast

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    ToolMessage,
    merge_message_runs,
)

from memory import count_tokens
from settings import Limits

Turn = list[AnyMessage]

_MEDIA_TOKENS = 800
_MEDIA = {"image", "image_url", "audio", "input_audio", "video", "file", "document", "media"}
_ENDINGS = {
    "success": "The call succeeded.",
    "error": "The call failed.",
    None: "The call was interrupted.",
}


def turns(messages: Sequence[AnyMessage]) -> list[Turn]:
    """A turn is what the user sent at once and all that follows. Cuts fall only between turns."""
    grouped: list[Turn] = []
    for message in messages:
        joins = bool(grouped) and message.response_metadata.get("same_turn")
        if isinstance(message, HumanMessage) and not joins:
            grouped.append([message])
        elif grouped and isinstance(message, HumanMessage | AIMessage | ToolMessage):
            grouped[-1].append(message)
    return grouped


def in_same_turn(message: HumanMessage) -> HumanMessage:
    """Marks a message that came in one input with the one before it."""
    marked = {**message.response_metadata, "same_turn": True}
    return message.model_copy(update={"response_metadata": marked})


def window(messages: Sequence[AnyMessage], limits: Limits) -> list[AnyMessage]:
    """The latest turns that fit. The current one is always whole, however long."""
    held = turns(messages)
    sendable = [*filter(None, map(as_history, held[:-1])), *held[-1:]]
    recent = _latest(sendable, limits.window_turns, limits.window_tokens)
    # Some chat templates refuse two messages in a row from one side.
    sent = [_valid(message) for turn in recent for message in turn]
    return cast(list[AnyMessage], merge_message_runs(sent, chunk_separator="\n\n"))


def as_history(turn: Turn) -> Turn:
    """An earlier turn, without whatever may have made it fail and would fail the next one too."""
    last = turn[-1]
    stopped = last.response_metadata.get("incomplete") in {"filtered", "refused"}
    if isinstance(last, AIMessage) and last.text.strip() and not tool_calls(last) and not stopped:
        return turn
    if not any(map(tool_calls, turn)):
        return []
    # The model must know which tools ran, or it might run them again. Their results are left out.
    statuses = {m.tool_call_id: m.status for m in turn if isinstance(m, ToolMessage)}
    kept: Turn = [message for message in turn if isinstance(message, HumanMessage)]
    for message in filter(tool_calls, turn):
        kept.append(message)
        for id_ in tool_calls(message):
            kept.append(ToolMessage(_ENDINGS[statuses.get(id_)], tool_call_id=id_))
    return [*kept, AIMessage("(This reply was not finished.)")]


def overflow(messages: Sequence[AnyMessage], limits: Limits) -> list[Turn]:
    """The turns to fold now. A full window is folded down to half, so this is seldom due."""
    held = turns(messages)
    # Leave room for the next turn, so that no turn is in neither the window nor the summary.
    if len(_latest(held, limits.window_turns - 1, limits.window_tokens * 7 // 8)) == len(held):
        return []
    old = held[: -len(_latest(held, limits.window_turns // 2, limits.window_tokens // 2))]
    return old if len(old) >= limits.summary_every else []


def tool_calls(message: AnyMessage) -> list[str]:
    """The ids that need a result, malformed calls too."""
    if not isinstance(message, AIMessage):
        return []
    return [call["id"] or "" for call in message.tool_calls] + [
        call["id"] or "" for call in message.invalid_tool_calls
    ]


def tokens(message: AnyMessage) -> int:
    blocks = message.content if isinstance(message.content, list) else []
    media = sum(isinstance(block, dict) and block.get("type") in _MEDIA for block in blocks)
    calls = getattr(message, "tool_calls", None)
    text = message.text + (json.dumps(calls, ensure_ascii=False) if calls else "")
    return 4 + count_tokens(text) + media * _MEDIA_TOKENS


def _latest(held: list[Turn], most: int, budget: int) -> list[Turn]:
    kept: list[Turn] = []
    for turn in reversed(held):
        budget -= sum(map(tokens, turn))
        if kept and (budget < 0 or len(kept) >= most):
            break
        kept.append(turn)
    return kept[::-1]


def _valid(message: AnyMessage) -> AnyMessage:
    """Some servers refuse a request that repeats a tool call whose arguments are not JSON."""
    if not isinstance(message, AIMessage) or not message.invalid_tool_calls:
        return message
    emptied = [{**call, "args": "{}"} for call in message.invalid_tool_calls]
    return message.model_copy(update={"invalid_tool_calls": emptied})

"""Short-term memory: which of a thread's messages the model sees, and which are folded away."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from memory import count_tokens
from settings import Limits

Turn = list[AnyMessage]

_MEDIA_TOKENS = 800


def turns(messages: Sequence[AnyMessage]) -> list[Turn]:
    """A turn is a user's message and all that follows it. Cuts are made only between turns."""
    grouped: list[Turn] = []
    for message in messages:
        if isinstance(message, HumanMessage):
            grouped.append([message])
        elif grouped and isinstance(message, AIMessage | ToolMessage):
            grouped[-1].append(message)
    return grouped


def window(messages: Sequence[AnyMessage], limits: Limits) -> list[AnyMessage]:
    """The latest turns that fit. The current one is always whole, however long."""
    recent = _latest(turns(messages), limits.window_turns, limits.window_tokens)
    return [message for turn in recent for message in _answered(turn)]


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
    media = sum(isinstance(block, dict) and block.get("type") != "text" for block in blocks)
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


def _answered(turn: Turn) -> Turn:
    """A cancelled run can leave a tool call with no result, which providers refuse."""
    answered = {message.tool_call_id for message in turn if isinstance(message, ToolMessage)}
    whole: Turn = []
    for message in turn:
        lost = [id_ for id_ in tool_calls(message) if id_ not in answered]
        whole += [
            message,
            *(ToolMessage("The call was interrupted.", tool_call_id=i) for i in lost),
        ]
    return whole

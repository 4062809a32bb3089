"""Short-term memory: which of a thread's messages the model sees, and which are summarised."""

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

from memory import as_data, count_tokens, document_text
from settings import Limits

Turn = list[AnyMessage]

MEDIA_TYPES = {"image", "image_url", "audio", "input_audio", "video", "file", "document", "media"}
SKIPPED_UNANSWERED = "skipped_unanswered"
"""Marks a reply that the provider gave only once the unanswered messages before it were omitted."""

_MEDIA_TOKENS = 800
_MAX_UNANSWERED = 3
_CALL_OUTCOMES = {
    "success": "The call succeeded.",
    "error": "The call failed.",
    None: "The call was interrupted.",
}


def turns(messages: Sequence[AnyMessage]) -> list[Turn]:
    """Group messages into turns. A turn is what the user sent at once, and all that follows it."""
    grouped: list[Turn] = []
    for message in messages:
        joins = bool(grouped) and message.response_metadata.get("same_turn")
        if isinstance(message, HumanMessage) and not joins:
            grouped.append([message])
        elif grouped and isinstance(message, HumanMessage | AIMessage | ToolMessage):
            grouped[-1].append(message)
    return grouped


def in_same_turn(message: HumanMessage) -> HumanMessage:
    """Return a copy marked as sent together with the message before it."""
    marked = {**message.response_metadata, "same_turn": True}
    return message.model_copy(update={"response_metadata": marked})


def window(messages: Sequence[AnyMessage], limits: Limits) -> list[AnyMessage]:
    """Return the latest turns that fit the limits. The current turn is whole, however long."""
    all_turns = _mark_omitted(turns(messages), limits)
    sendable = [*filter(None, map(as_history, all_turns[:-1])), *all_turns[-1:]]
    recent = _latest(sendable, limits.window_turns, limits.window_tokens)
    # Some chat templates refuse two messages in a row from one side.
    sent = [_with_valid_arguments(_with_documents(message)) for turn in recent for message in turn]
    return cast(list[AnyMessage], merge_message_runs(sent, chunk_separator="\n\n"))


def has_room(recent: Sequence[AnyMessage], limits: Limits) -> bool:
    """Whether a window is likely to keep its first turn once the current turn has its reply."""
    sizes = [sum(map(tokens, turn)) for turn in turns(recent)]
    return sum(sizes) + max(sizes, default=0) <= limits.window_tokens


def as_history(turn: Turn) -> Turn:
    """Return an earlier turn as the model should see it.

    A turn that did not finish keeps the user's message, unless the provider refused it. It loses
    its tool results, which may have caused the failure and would cause it again.
    """
    if _is_answered(turn):
        return turn
    ran_tools = any(map(tool_calls, turn))
    if not ran_tools and (_was_refused(turn) or turn[0].response_metadata.get("omitted")):
        return []
    # The model must know which tools ran, or it might run them again.
    statuses = {m.tool_call_id: m.status for m in turn if isinstance(m, ToolMessage)}
    kept: Turn = [message for message in turn if isinstance(message, HumanMessage)]
    for message in filter(tool_calls, turn):
        kept.append(message)
        for id_ in tool_calls(message):
            kept.append(ToolMessage(_CALL_OUTCOMES[statuses.get(id_)], tool_call_id=id_))
    metadata = {"unanswered": not ran_tools}
    return [*kept, AIMessage("(This reply was not finished.)", response_metadata=metadata)]


def without_unanswered(prompt: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Return a prompt without the unanswered turns that come just before the current one."""
    users = [index for index, message in enumerate(prompt) if isinstance(message, HumanMessage)]
    start = current = max(users, default=0)
    while start >= 2 and prompt[start - 1].response_metadata.get("unanswered"):
        start -= 2  # the user's message, and the placeholder for its reply
    return [*prompt[:start], *prompt[current:]]


def overflow(messages: Sequence[AnyMessage], limits: Limits) -> list[Turn]:
    """Return the turns to summarise now. A full window is cut to half, so this is seldom due."""
    all_turns = _mark_omitted(turns(messages), limits)
    # Leave room for the next turn, so that no turn is in neither the window nor the summary.
    if len(_latest(all_turns, limits.window_turns - 1, limits.window_tokens * 7 // 8)) == len(
        all_turns
    ):
        return []
    old = all_turns[: -len(_latest(all_turns, limits.window_turns // 2, limits.window_tokens // 2))]
    return old if len(old) >= limits.summary_every else []


def tool_calls(message: AnyMessage) -> list[str]:
    """Return the ids of the calls that need a result, including malformed calls."""
    if not isinstance(message, AIMessage):
        return []
    return [call["id"] or "" for call in message.tool_calls] + [
        call["id"] or "" for call in message.invalid_tool_calls
    ]


def tokens(message: AnyMessage) -> int:
    """Estimate how many tokens a message takes in a prompt."""
    message = _with_documents(message)
    blocks = message.content if isinstance(message.content, list) else []
    media = sum(isinstance(block, dict) and block.get("type") in MEDIA_TYPES for block in blocks)
    calls = getattr(message, "tool_calls", None)
    text = message.text + (json.dumps(calls, ensure_ascii=False) if calls else "")
    return 4 + count_tokens(text) + media * _MEDIA_TOKENS


def _was_refused(turn: Turn) -> bool:
    return turn[-1].response_metadata.get("incomplete") in {"filtered", "refused"}


def _is_answered(turn: Turn) -> bool:
    last = turn[-1]
    has_reply = isinstance(last, AIMessage) and bool(last.text.strip()) and not tool_calls(last)
    return has_reply and not _was_refused(turn)


def _mark_omitted(all_turns: list[Turn], limits: Limits) -> list[Turn]:
    """Mark the unanswered turns that `as_history` must omit, so that none can block the thread.

    They are those that the provider refused, those that would fill the window, and all but the
    last few of a run of failures.
    """
    marked: list[Turn] = []
    run, refused = 0, False
    for turn in reversed(all_turns):
        unanswered = bool(marked) and not _is_answered(turn) and not any(map(tool_calls, turn))
        if not unanswered:
            run, refused = 0, False
        elif refused or run >= _MAX_UNANSWERED or sum(map(tokens, turn)) > limits.window_tokens:
            turn = [turn[0].model_copy(update={"response_metadata": {"omitted": True}}), *turn[1:]]
        run += unanswered
        refused |= any(SKIPPED_UNANSWERED in message.response_metadata for message in turn)
        marked.append(turn)
    return marked[::-1]


def _latest(all_turns: list[Turn], max_turns: int, budget: int) -> list[Turn]:
    kept: list[Turn] = []
    for turn in reversed(all_turns):
        budget -= sum(map(tokens, turn))
        if kept and (budget < 0 or len(kept) >= max_turns):
            break
        kept.append(turn)
    return kept[::-1]


def _with_documents(message: AnyMessage) -> AnyMessage:
    """Turn text documents into text blocks, which every provider takes, and mark them as data."""
    if not isinstance(message, HumanMessage) or isinstance(message.content, str):
        return message
    blocks = [
        {"type": "text", "text": as_data("attached", [text])} if (text := document_text(b)) else b
        for b in message.content
    ]
    return message.model_copy(update={"content": blocks})


def _with_valid_arguments(message: AnyMessage) -> AnyMessage:
    """Empty the arguments of malformed tool calls, because some servers refuse invalid JSON."""
    if not isinstance(message, AIMessage) or not message.invalid_tool_calls:
        return message
    emptied = [{**call, "args": "{}"} for call in message.invalid_tool_calls]
    return message.model_copy(update={"invalid_tool_calls": emptied})

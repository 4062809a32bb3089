"""Another program's chat history, read as exchanges: a user's message with its reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import BadInput
from .text import MAX_MESSAGE, checked, clean

History = str | Sequence[Any]
"""One message of the user's, or a list of LangChain messages or of OpenAI-style ones."""

MOST_MESSAGES = 10_000
_USER, _ASSISTANT = {"user", "human"}, {"assistant", "ai", "AIMessageChunk"}
_OTHERS = {"system", "developer", "tool", "function", "remove", "reasoning"}


@dataclass
class Exchange:
    asked: str
    """What the assistant said just before."""
    text: str
    reply: str = ""


def exchanges(history: History) -> list[Exchange]:
    """System prompts and tool results are nobody's words, and are left out."""
    messages = [("user", history)] if isinstance(history, str) else history
    if not isinstance(messages, list | tuple):
        raise BadInput("The messages must be a list, or one text.")
    if len(messages) > MOST_MESSAGES:
        raise BadInput(f"There are {len(messages):,} messages; the limit is {MOST_MESSAGES:,}.")
    found, asked = list[Exchange](), ""
    for number, message in enumerate(messages, 1):
        role, text = _read(message, number)
        if role in _OTHERS or not clean(text).strip():
            continue
        text = checked(text, f"message {number}", MAX_MESSAGE)
        if role in _USER:
            found.append(Exchange(asked, text))
            asked = ""
        else:
            asked = text
            if found:
                found[-1].reply = f"{found[-1].reply}\n\n{text}".lstrip()
    return found


def _read(message: Any, number: int) -> tuple[str, str]:
    """The role and the text."""
    if isinstance(message, str):
        return "user", message
    if isinstance(message, tuple) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
    role, content = fields.get("role") or fields.get("type"), fields.get("content") or ""
    if isinstance(role, str) and role.endswith(("_call", "_call_output")):  # the Responses API's
        return "tool", ""
    if not isinstance(role, str) or role not in _USER | _ASSISTANT | _OTHERS:
        raise BadInput(f"Message {number} needs a `role`: user, assistant, system or tool.")
    if not isinstance(content, str | list):
        raise BadInput(f"The `content` of message {number} must be text, or a list of blocks.")
    blocks = [content] if isinstance(content, str) else content
    return role, "\n".join(filter(None, map(_text_of, blocks)))


def _text_of(block: Any) -> str:
    if isinstance(block, Mapping) and block.get("type") in ("text", "input_text", "output_text"):
        block = block.get("text")
    return block if isinstance(block, str) else ""

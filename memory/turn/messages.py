"""Reading a caller's messages, which may be LangChain's, OpenAI-style dicts or plain text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from ..errors import BadInput
from ..language.text import clean
from ..storage.audit import Call
from ..storage.head import Json
from .attachments import read_attachments

History = str | Sequence[Any]
"""One message of the user's, or a list of LangChain messages or of OpenAI-style ones."""

MAX_MESSAGES = 10_000
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_ROLES = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "AIMessageChunk"], "assistant"),
    **dict.fromkeys(["system", "developer", "tool", "function", "remove", "reasoning"], ""),
}


@dataclass(frozen=True)
class Message:
    role: str
    """Either "user" or "assistant"."""
    text: str
    id: str = ""
    asked: str = ""
    """For a user's message, what the assistant said just before it."""
    calls_tools: bool = False
    incomplete: str | None = None
    """For a reply that is not whole, the reason."""
    name: str = ""
    by_another: bool = False
    """Whether someone else said it in the user's role. It is then never extracted from."""
    attached: str = ""
    """The text of its documents, which is not part of `text`."""
    warning: str = ""
    """Says so if some of its documents cannot be kept."""

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.attached)

    @classmethod
    def of_entry(cls, entry: Json) -> "Message":
        """Make one from an entry of a transcript."""
        id_, incomplete = entry.get("id", ""), entry.get("incomplete")
        return cls(
            entry["role"],
            entry["text"],
            id_,
            incomplete=incomplete,
            attached=entry.get("attached", ""),
        )

    def to_langchain(self) -> AnyMessage:
        if self.role == "user":
            blocks: Any = [{"type": "text", "text": self.text}] if self.text else []
            blocks.append({"type": "text-plain", "text": self.attached, "mime_type": "text/plain"})
            return HumanMessage(blocks if self.attached else self.text, id=self.id or None)
        notes = {"incomplete": self.incomplete} if self.incomplete else {}
        return AIMessage(self.text, id=self.id or None, response_metadata=notes)


def read_messages(history: History) -> list[Message]:
    """Read what the user and the assistant said. System prompts and tool results are left out."""
    given = [history] if isinstance(history, str) else history
    if not isinstance(given, list | tuple):
        raise BadInput("The messages must be a list, or one text.")
    if len(given) > MAX_MESSAGES:
        raise BadInput(f"There are {len(given):,} messages; the limit is {MAX_MESSAGES:,}.")
    messages, asked = [], ""
    for number, item in enumerate(given, 1):
        message = read_message(item, number, asked)
        if message.role == "user":
            asked = ""
        elif message.role == "assistant" and message.text.strip():
            asked = message.text
        else:
            continue
        messages.append(message)
    return messages


def read_message(item: Any, number: int = 1, asked: str = "") -> Message:
    """Read one message. Its role is empty if neither the user nor the assistant said it."""
    if isinstance(item, Message):
        return replace(item, asked=item.asked or asked) if item.role == "user" else item
    if isinstance(item, str):
        item = ("user", item)
    if isinstance(item, tuple) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    fields = item if isinstance(item, Mapping) else getattr(item, "__dict__", {})
    role, content = fields.get("role") or fields.get("type"), fields.get("content") or ""
    if isinstance(role, str) and role.endswith(("_call", "_call_output")):  # the Responses API's
        return Message("", "")
    if not isinstance(role, str) or role not in _ROLES:
        raise BadInput(f"Message {number} needs a `role`: user, assistant, system or tool.")
    if not isinstance(content, str | list):
        raise BadInput(f"The `content` of message {number} must be text, or a list of blocks.")
    attached, warning = read_attachments(content)
    return Message(
        _ROLES[role],
        clean(text_of(content)),
        clean(str(fields.get("id") or "")),
        asked if _ROLES[role] == "user" else "",
        calls_tools=bool(fields.get("tool_calls") or fields.get("invalid_tool_calls")),
        incomplete=getattr(item, "response_metadata", {}).get("incomplete"),
        name=clean(str(fields.get("name") or "")),
        attached=attached,
        warning=warning,
    )


def text_of(content: str | Sequence[Any]) -> str:
    """Join the text of content blocks, with a line break where two words would otherwise touch."""
    text = ""
    for block in [content] if isinstance(content, str) else content:
        part: Any = block
        if isinstance(block, Mapping) and block.get("type") in _TEXT_BLOCKS:
            part = block.get("text")
        if isinstance(part, str):
            text += f"\n{part}" if text[-1:].strip() and part[:1].strip() else part
    return text


def reply_calls(history: Sequence[Any]) -> list[Call]:
    """List the model calls since the user last spoke, as far as LangChain's messages tell."""
    calls: dict[object, Call] = {}
    for item in history:
        if getattr(item, "type", "") == "human":
            calls.clear()
        elif usage := getattr(item, "usage_metadata", None):
            calls[item.id or id(item)] = Call(
                "reply", usage["input_tokens"], usage["output_tokens"]
            )
    return list(calls.values())

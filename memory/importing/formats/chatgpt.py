"""ChatGPT's conversations.json. A chat is a tree, in which each edit begins a branch."""

from typing import Any

import msgspec

from ...storage.head import Json
from ...storage.scope import key_of
from .base import Chat, Message, Owners, branch, newest_leaf


class _Message(msgspec.Struct):
    author: Json
    content: Json | None = None
    create_time: float | None = None
    recipient: str | None = None
    metadata: Json | None = None


class _Node(msgspec.Struct):
    parent: str | None = None
    message: _Message | None = None


class _Conversation(msgspec.Struct):
    mapping: dict[str, _Node]
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: float | None = None
    current_node: str | None = None
    is_do_not_remember: bool | None = None
    user: str | None = None
    """From the zip's user.json."""


def matches(row: Json) -> bool:
    return "mapping" in row


def read(row: Json, owners: Owners) -> Chat:
    chat = msgspec.convert(row, _Conversation)
    parents = {id_: node.parent for id_, node in chat.mapping.items()}
    last = chat.current_node
    if last not in parents:
        last = newest_leaf(parents, {id_: _time(node) for id_, node in chat.mapping.items()})
    messages = []
    for id_ in branch(parents, last):
        message = chat.mapping[id_].message
        if message and _is_shown(message):
            text = _text(message.content or {})
            messages.append(Message(id_, message.author["role"], text, message.create_time))
    return Chat(
        id=chat.id or chat.conversation_id or key_of(str(chat.title), str(chat.create_time)),
        messages=messages,
        title=chat.title,
        at=chat.create_time,
        user=chat.user,
        private=bool(chat.is_do_not_remember),
    )


def _time(node: _Node) -> float:
    return (node.message.create_time or 0) if node.message else 0


def _is_shown(message: _Message) -> bool:
    hidden = (message.metadata or {}).get("is_visually_hidden_from_conversation")
    for_a_tool = message.recipient not in (None, "all")
    return message.author.get("role") in ("user", "assistant") and not hidden and not for_a_tool


def _text(content: Json) -> str:
    """What was typed or spoken. Code, reasoning and custom instructions have other types."""
    if content.get("content_type") not in ("text", "multimodal_text"):
        return ""
    parts = msgspec.convert(content.get("parts") or [], list[Any])
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "\n".join(text for text in texts if text and isinstance(text, str))

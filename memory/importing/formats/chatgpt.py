"""ChatGPT's conversations.json. A chat is a tree, in which each edit begins a branch."""

import re
from typing import Any

import msgspec

from ...storage.head import Json
from ...storage.scope import key_of
from .base import Chat, Message, Owners, branch, newest_leaf, shown_role

# The page draws these as citations, links and cards. Their parts are split by U+E202.
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201")
_OTHER_MARKS = re.compile("[\ue200-\ue206]|【\\d[\\d:]*†[^【】]*】")


class _Message(msgspec.Struct):
    author: Json = {}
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
    return "mapping" in row or "current_node" in row or {"title", "create_time"} <= row.keys()


def read(row: Json, owners: Owners) -> Chat:
    chat = msgspec.convert(row, _Conversation)
    parents = {id_: node.parent for id_, node in chat.mapping.items()}
    last = chat.current_node
    if last not in parents:
        last = newest_leaf(parents, {id_: _time(node) for id_, node in chat.mapping.items()})
    messages = []
    for id_ in branch(parents, last):
        message = chat.mapping[id_].message
        if not message or _is_hidden(message) or not (text := _text(message.content or {})):
            continue
        if role := shown_role(message.author.get("role")):
            text = text if role == "user" else _OTHER_MARKS.sub("", _WIDGET.sub(_label, text))
            messages.append(Message(id_, role, text, message.create_time))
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


def _is_hidden(message: _Message) -> bool:
    for_a_tool = message.recipient not in (None, "all")
    return for_a_tool or bool((message.metadata or {}).get("is_visually_hidden_from_conversation"))


def _label(widget: re.Match[str]) -> str:
    """Return the words that a widget puts in its sentence: a name, or a link's text."""
    kind, _, rest = widget[1].partition("\ue202")
    if kind in {"url", "link_title", "video"}:
        return rest.partition("\ue202")[0]
    if kind.endswith("entity"):
        names = re.findall(r'"([^"]*)"', rest)  # as in ["city", "Porto", "a city in Portugal"]
        return str(names[1]) if len(names) > 1 else rest
    return ""


def _text(content: Json) -> str:
    """What was typed or spoken. Code, reasoning and custom instructions have other types."""
    if content.get("content_type") not in ("text", "multimodal_text"):
        return ""
    parts = msgspec.convert(content.get("parts") or [], list[Any])
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "\n".join(text for text in texts if text and isinstance(text, str))

"""Open WebUI's Export Chats. Its memories need no reader, since they are plain rows."""

import re

import msgspec

from ...language.thinking import without_thinking
from ...storage.head import Json
from ...storage.scope import key_of
from .base import Chat, Message, Owners, branch, newest_leaf, shown_role

# Reasoning and tool calls, which the page folds away. A stopped reply may leave one unclosed.
_FOLDED = re.compile(r'<details\s[^<>]*?\btype=["\'].*?(?:</details>|\Z)', re.DOTALL)


class _Block(msgspec.Struct):
    text: str | None = None


class _Output(msgspec.Struct):
    type: str = ""
    content: str | list[_Block] | None = None


class _Message(msgspec.Struct, rename="camel"):
    id: str | None = None
    role: str | None = None
    content: str | list[_Block] | None = None
    output: list[_Output] | None = None
    parent_id: str | None = None
    children_ids: list[str] | None = None
    timestamp: float | None = None


class _History(msgspec.Struct, rename="camel"):
    messages: dict[str, _Message | None] = {}
    current_id: str | None = None


class _Chat(msgspec.Struct):
    history: _History | None = None
    title: str | None = None


class _Row(msgspec.Struct):
    id: str | None = None
    user_id: str | None = None
    created_at: float | None = None


def matches(row: Json) -> bool:
    bare = isinstance(row.get("history"), dict) or {"messages", "title"} <= row.keys()
    return "chat" in row or bare


def read(row: Json, owners: Owners) -> Chat:
    saved, body = msgspec.convert(row, _Row), row.get("chat", row)
    chat = msgspec.convert(body, _Chat)
    if chat.history and chat.history.messages:
        shown = _current_branch(chat.history)
    else:  # the oldest chats have only a list
        listed = msgspec.convert(body.get("messages", []), list[_Message])
        shown = {message.id or str(number): message for number, message in enumerate(listed)}
    messages = []
    for id_, message in shown.items():
        # Open WebUI sometimes saves a reply without its role, but never a user's message.
        if role := shown_role(message.role or "assistant"):
            text = _text(message.content) if role == "user" else _reply(message)
            messages.append(Message(id_, role, text, message.timestamp))
    undated = [] if saved.created_at else [message.text for message in messages[:1]]
    id_ = saved.id or key_of(str(chat.title), str(saved.created_at), *undated)
    return Chat(
        id_, messages, chat.title, saved.created_at, saved.user_id, live_prefix=f"webui-{id_}-"
    )


def _current_branch(history: _History) -> dict[str, _Message]:
    """A message that lost its `parentId` is linked through its parent's list of children."""
    tree = {id_: message for id_, message in history.messages.items() if message}
    listed_by = {child: id_ for id_, m in tree.items() for child in m.children_ids or ()}
    parents = {id_: m.parent_id or listed_by.get(id_) for id_, m in tree.items()}
    parents = {id_: parent for id_, parent in parents.items() if parent or tree[id_].role}
    last = history.current_id
    if last not in parents:
        last = newest_leaf(parents, {id_: m.timestamp or 0 for id_, m in tree.items()})
    return {id_: tree[id_] for id_ in branch(parents, last)}


def _reply(message: _Message) -> str:
    outputs = [_text(item.content) for item in message.output or () if item.type == "message"]
    text = _FOLDED.sub("", _text(message.content)).strip() or "\n".join(outputs)
    return without_thinking(text)


def _text(content: str | list[_Block] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.text)
    return content or ""

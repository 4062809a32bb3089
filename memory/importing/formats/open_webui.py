"""Open WebUI's Export Chats. Its memories need no reader, since they are plain lines."""

import msgspec

from ...storage.head import Json
from ...storage.scope import key_of
from .base import Chat, Message, Owners, branch, newest_leaf


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: str | None = None
    parent_id: str | None = None
    timestamp: float | None = None


class _History(msgspec.Struct, rename="camel"):
    messages: dict[str, _Message]
    current_id: str | None = None


class _Chat(msgspec.Struct):
    history: _History
    title: str | None = None


class _Row(msgspec.Struct):
    chat: _Chat
    id: str | None = None
    user_id: str | None = None
    created_at: float | None = None


def matches(row: Json) -> bool:
    return isinstance(row.get("chat"), dict) and "history" in row["chat"]


def read(row: Json, owners: Owners) -> Chat:
    saved = msgspec.convert(row, _Row)
    tree, last = saved.chat.history.messages, saved.chat.history.current_id
    parents = {id_: message.parent_id for id_, message in tree.items()}
    if last not in parents:
        last = newest_leaf(parents, {id_: m.timestamp or 0 for id_, m in tree.items()})
    messages = [
        Message(id_, tree[id_].role, tree[id_].content or "", tree[id_].timestamp)
        for id_ in branch(parents, last)
        if tree[id_].role in ("user", "assistant")
    ]
    id_ = saved.id or key_of(str(saved.chat.title), str(saved.created_at))
    return Chat(id_, messages, title=saved.chat.title, at=saved.created_at, user=saved.user_id)

"""Claude's conversations.json. All the branches of a chat share one list."""

import re
from datetime import datetime

import msgspec

from ...errors import BadInput
from ...storage.head import Json
from .base import Chat, Message, Owners, branch, newest_leaf, shown_role

_KNOWN_BLOCKS = {"text", "thinking", "tool_use", "tool_result"}


class _Block(msgspec.Struct):
    type: str = ""
    text: str | None = None


class _Message(msgspec.Struct):
    uuid: str
    sender: str
    created_at: datetime | None = None
    text: str | None = None
    content: list[_Block] | None = None
    parent_message_uuid: str | None = None


class _Account(msgspec.Struct):
    uuid: str | None = None


class _Conversation(msgspec.Struct):
    uuid: str
    chat_messages: list[_Message]
    name: str | None = None
    created_at: str | None = None
    account: _Account | None = None


def matches(row: Json) -> bool:
    return "chat_messages" in row or {"uuid", "account"} <= row.keys() or _is_manifest(row)


def read(row: Json, owners: Owners) -> Chat:
    if _is_manifest(row):
        raise BadInput("it is only a manifest. Import the conversations-000.zip that it links to")
    chat = msgspec.convert(row, _Conversation)
    messages = [
        Message(m.uuid, role, _text(m), m.created_at.isoformat() if m.created_at else None)
        for m in _last_branch(chat.chat_messages)
        if (role := shown_role(m.sender))
    ]
    user = chat.account.uuid if chat.account else None
    return Chat(chat.uuid, messages, title=chat.name, at=chat.created_at, user=user)


def _is_manifest(row: Json) -> bool:
    if "chat_messages" in row:
        return False
    return "data_files" in row or bool(re.search(r"conversations-\d+\.zip", str(row)))


def _last_branch(messages: list[_Message]) -> list[_Message]:
    """In an older file a message names no parent, and follows the one before it."""
    by_id = {message.uuid: message for message in messages}
    before = dict(zip(by_id, [None, *by_id], strict=False))
    parents = {id_: m.parent_message_uuid or before[id_] for id_, m in by_id.items()}
    times = {id_: m.created_at.timestamp() if m.created_at else 0 for id_, m in by_id.items()}
    return [by_id[id_] for id_ in branch(parents, newest_leaf(parents, times))]


def _text(message: _Message) -> str:
    """Join the text blocks. The flat `text` can hold stand-ins for tool calls, so it comes last."""
    blocks = message.content or []
    if not any(block.type in _KNOWN_BLOCKS for block in blocks):
        return message.text or ""
    return "\n".join(block.text for block in blocks if block.type == "text" and block.text)

"""A Chat Completions request, read as the chat's exchanges and what came with them."""

import re
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from about import NAME
from app.web.completions.pasted import split_pasted
from errors import BadInput
from graph.inputs import Content
from memory import Json, clean, read_attachments

_OPENS_WITH_A_TAG = re.compile(r"\s*<[\w-]+[\s>]")


class Block(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    text: str = ""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Block] | None = None

    @property
    def texts(self) -> list[str]:
        if not isinstance(self.content, list):
            return [clean(self.content or "")]
        return [clean(block.text) for block in self.content if block.type == "text"]

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def media(self) -> list[Json]:
        blocks = self.content if isinstance(self.content, list) else []
        return [block.model_dump(exclude_unset=True) for block in blocks if block.type != "text"]


class CompletionRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored: the agent has its own."""

    model: str = Field(NAME, max_length=256)
    messages: list[Message] = Field(min_length=1, max_length=10_000)
    stream: bool | None = False
    stream_options: Json | None = None
    response_format: Json | None = None
    n: Literal[1] | None = 1
    user: str | None = None
    safety_identifier: str | None = None


class ClientHeaders(BaseModel):
    """What a client can be set up to say about a request. None means that it is not set up."""

    user: str = Field("", alias="x-openwebui-user-id")
    task: str | None = Field(None, alias="x-openwebui-task")
    webui_chat: str = Field("", alias="x-openwebui-chat-id", max_length=200)
    other_chat: str = Field("", alias="x-chat-id", max_length=200)
    message: str = Field("", alias="x-openwebui-user-message-id", max_length=200)
    parent: str | None = Field(None, alias="x-openwebui-user-message-parent-id", max_length=200)
    """The reply that the message follows. It is empty for a chat's first message."""
    reply: str = Field("", alias="x-openwebui-message-id", max_length=200)

    @property
    def chat(self) -> str:
        return self.webui_chat or self.other_chat

    @property
    def temporary(self) -> bool:
        return self.chat.startswith(("temporary:", "local:"))

    @property
    def has_message_ids(self) -> bool:
        return bool(self.chat and self.message and self.reply) and self.parent is not None


@dataclass
class Exchange:
    """A message of the user's, and all that the assistant said before their next."""

    said: str
    reply: str = ""
    media: list[Json] = field(default_factory=list)
    attached: str = ""
    """The text of the documents among its `media`, as a transcript keeps it."""

    @property
    def content(self) -> Content:
        return [{"type": "text", "text": self.said}, *self.media] if self.media else self.said


@dataclass
class Chat:
    exchanges: list[Exchange] = field(default_factory=list)
    """The last one has a reply only if the client asks for that reply to be continued."""
    system: list[str] = field(default_factory=list)
    attached: list[str] = field(default_factory=list)
    """What the client pasted in. The model sees it, but nothing is remembered from it."""


def read_chat(messages: list[Message]) -> Chat:
    chat = Chat(system=[m.text for m in messages if m.role in {"system", "developer"}])
    spoken = [message for message in messages if message.role not in {"system", "developer"}]
    if spoken and spoken[-1].role in {"tool", "function"}:
        raise BadInput("The last message is a tool's result. The client's tools are not called.")
    # LobeHub puts its knowledge and memories in a user message of their own, before the first.
    if [m.role for m in spoken[:2]] == ["user", "user"] and _OPENS_WITH_A_TAG.match(spoken[0].text):
        chat.attached.append(spoken.pop(0).text)
    for message in spoken:
        last = chat.exchanges[-1] if chat.exchanges else None
        if message.role == "assistant" and last and message.text.strip():
            last.reply = f"{last.reply}\n\n{message.text}" if last.reply else message.text
        elif message.role == "user":
            blocks = [split_pasted(text) for text in message.texts]
            words = "\n".join(words for words, _ in blocks if words)
            chat.attached += [part for _, pasted in blocks for part in pasted]
            if words.strip() or message.media or (last and last.reply and message is spoken[-1]):
                attached, _ = read_attachments(message.media)
                chat.exchanges.append(Exchange(words, media=message.media, attached=attached))
    if not chat.exchanges:
        raise BadInput("The request holds no words of the user's.")
    return chat

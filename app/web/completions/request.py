"""A Chat Completions request, read as what the user just said and what came with it."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from errors import BadInput
from graph.inputs import Content
from memory import Json, clean, text_of

# Clients paste files and search results into the user's message, between marks of their own.
_OPEN_WEBUI_START, _OPEN_WEBUI_ENDS = "### Task:", ("</user_query>", "</context>")
_LOBE_START = "<!-- SYSTEM CONTEXT (NOT PART OF USER QUERY) -->"
_LOBE_END = "<!-- END SYSTEM CONTEXT -->"


class Block(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    text: str = ""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Block] | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return clean(self.content or "")
        return clean("\n".join(block.text for block in self.content if block.type == "text"))

    @property
    def media(self) -> list[Json]:
        blocks = self.content if isinstance(self.content, list) else []
        return [block.model_dump(exclude={"text"}) for block in blocks if block.type != "text"]


class CompletionRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored: the agent has its own."""

    model: str = Field("recollect", max_length=256)
    messages: list[Message] = Field(min_length=1, max_length=10_000)
    stream: bool | None = False
    stream_options: Json | None = None
    response_format: Json | None = None
    n: Literal[1] | None = 1
    user: str | None = None
    safety_identifier: str | None = None


@dataclass
class Exchange:
    said: str
    reply: str = ""


@dataclass
class Chat:
    text: str = ""
    """The user's own words in the last message."""
    media: list[Json] = field(default_factory=list)
    earlier: list[Exchange] = field(default_factory=list)
    system: list[str] = field(default_factory=list)
    attached: list[str] = field(default_factory=list)
    """What the client pasted in. The model sees it, but nothing is remembered from it."""

    @property
    def content(self) -> Content:
        return [{"type": "text", "text": self.text}, *self.media] if self.media else self.text

    @property
    def as_logged(self) -> str:
        return text_of(self.content)


def read_chat(messages: list[Message]) -> Chat:
    spoken = [message for message in messages if message.role not in {"system", "developer"}]
    if not spoken or spoken[-1].role != "user":
        raise BadInput("The last message must be the user's. The client's tools are not called.")
    chat = Chat()
    for message in messages:
        if message.role in {"system", "developer"}:
            chat.system.append(message.text)
        elif message.role == "assistant" and chat.earlier:
            last = chat.earlier[-1]
            last.reply = f"{last.reply}\n\n{message.text}".strip()
        elif message.role == "user":
            words, attached = _without_attachments(message.text)
            chat.attached += filter(None, [attached])
            if words or message.media or not attached:
                chat.earlier.append(Exchange(words))
                chat.media = message.media
    if not chat.earlier or chat.earlier[-1].reply:
        raise BadInput("The last message holds no words of the user's.")
    chat.text = chat.earlier.pop().said
    return chat


def _without_attachments(text: str) -> tuple[str, str]:
    """The user's words, and the rest. The last closing mark counts, since a file may hold one."""
    if text.startswith(_OPEN_WEBUI_START) and "</context>" in text:
        end = max(text.rfind(mark) + len(mark) for mark in _OPEN_WEBUI_ENDS if mark in text)
        if text[end:].strip():
            return text[end:].strip(), text[:end]
    before, mark, rest = text.partition(_LOBE_START)
    if not mark:
        return text, ""
    attached, _, after = rest.rpartition(_LOBE_END) if _LOBE_END in rest else (rest, "", "")
    return (before + after).strip(), attached

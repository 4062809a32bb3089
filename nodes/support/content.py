"""A user's message, which is text or a list of content blocks such as text and images."""

from collections.abc import Iterable

from langchain_core.messages import AnyMessage, HumanMessage

from memory import MAX_MESSAGE, checked


def users_messages(messages: Iterable[AnyMessage]) -> list[HumanMessage]:
    return [message for message in messages if isinstance(message, HumanMessage)]


def users_text(turn: Iterable[AnyMessage]) -> str:
    """All that the user said in a turn."""
    return "\n".join(map(text_of, users_messages(turn)))


def text_of(message: AnyMessage) -> str:
    """Like `message.text`, which would glue one block's last word to the next one's first."""
    if isinstance(message.content, str):
        return message.content
    text = ""
    for block in message.content_blocks:
        part = block["text"] if block["type"] == "text" else ""
        touching = text[-1:].strip() and part[:1].strip()
        text += f"\n{part}" if touching else part
    return text


def check_size(message: AnyMessage, *, may_be_empty: bool = False) -> None:
    """Refuse a message that is too long, or that holds neither words nor anything else."""
    text = text_of(message)
    has_media = any(
        block["type"] not in {"text", "non_standard"} for block in message.content_blocks
    )
    if text.strip() or not (has_media or may_be_empty):
        checked(text, "message", MAX_MESSAGE)

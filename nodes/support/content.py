"""A user's message, which is text or a list of content blocks such as text and images."""

from collections.abc import Iterable

from langchain_core.messages import AnyMessage, HumanMessage

from memory import MAX_MESSAGE, checked, text_of


def users_messages(messages: Iterable[AnyMessage]) -> list[HumanMessage]:
    return [message for message in messages if isinstance(message, HumanMessage)]


def check_size(message: AnyMessage, *, may_be_empty: bool = False) -> None:
    """Refuse a message that is too long, or that holds neither words nor anything else."""
    text = text_of(message.content)
    has_media = any(
        block["type"] not in {"text", "non_standard"} for block in message.content_blocks
    )
    if text.strip() or not (has_media or may_be_empty):
        checked(text, "message", MAX_MESSAGE)

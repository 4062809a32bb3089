"""Mark the parts of a prompt that the next call will repeat, so that the provider caches them.

Claude, and OpenAI's models from GPT-5.6 on, cache a prompt only up to a marked point. Other
providers need no marks and may refuse them, so their prompts stay as they are.
"""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, SystemMessage, ToolMessage

M = TypeVar("M", bound=BaseMessage)

_CLAUDE_MARK = {"cache_control": {"type": "ephemeral"}}
_OPENAI_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def system_message(stable: str, changing: str = "") -> SystemMessage:
    """Join two parts into a system message, and note where the part worth caching ends."""
    text = "\n\n".join(filter(None, [stable, changing]))
    return SystemMessage(text, response_metadata={"stable_length": len(stable)})


def with_cache_marks(model: object, prompt: Sequence[M]) -> list[M]:
    """Mark the stable part of the system message, and the history before the user's last message.

    That last message is not marked, because later prompts repeat it without its memories. The
    history is marked only if the system message has `cache_history` in its metadata.
    """
    marked = list(prompt)
    mark = _mark_for(model)
    if mark is None or prompt[0].type != "system":
        return marked
    marked[0] = with_cache_mark(model, prompt[0])
    if not prompt[0].response_metadata.get("cache_history"):
        return marked
    users = [index for index, message in enumerate(prompt) if message.type == "human"]
    # OpenAI allows no mark on a reply, and needs the previous turn's mark again to find its cache.
    history = users[-3:-1] if mark is _OPENAI_MARK else [index - 1 for index in users[1:][-1:]]
    for index in history:
        marked[index] = _marked(prompt[index], mark)
    return marked


def with_cache_mark(model: object, system: M) -> M:
    """Mark a system message's stable part, which is all of it unless `system_message` made it."""
    mark = _mark_for(model)
    return _marked(system, mark, system.response_metadata.get("stable_length")) if mark else system


def cache_options(model: object, prompt: Sequence[BaseMessage]) -> dict[str, Any]:
    """Return the call options that stop OpenAI from caching the unmarked end of a prompt.

    It charges extra for that, and only a further round of tool calls would read it.
    """
    chosen = getattr(model, "prompt_cache_options", None)
    if _mark_for(model) is not _OPENAI_MARK or chosen or isinstance(prompt[-1], ToolMessage):
        return {}
    return {"prompt_cache_options": {"mode": "explicit"}}


def is_claude(model: object) -> bool:
    """Whether this is langchain-anthropic's client, which is optional and so is not imported."""
    return any(cls.__name__ == "ChatAnthropic" for cls in type(model).__mro__)


def _mark_for(model: object) -> dict[str, Any] | None:
    if is_claude(model):
        return _CLAUDE_MARK
    version = re.match(r"gpt-(\d)(?:\.(\d+))?\b", str(getattr(model, "model_name", "")))
    if not version or (int(version[1]), int(version[2] or 0)) < (5, 6):
        return None
    # A gateway that speaks only Chat Completions may not know the field.
    host = getattr(getattr(getattr(model, "root_async_client", None), "base_url", None), "host", "")
    direct = host == "api.openai.com"
    return _OPENAI_MARK if direct or getattr(model, "use_responses_api", False) else None


def _marked(message: M, mark: dict[str, Any], length: int | None = None) -> M:
    """Return a copy with a mark after its last text block, or after `length` characters."""
    parts = message.content
    if isinstance(parts, str):
        parts = [parts] if length is None else [parts[:length], parts[length:]]
    blocks = [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts if p]
    texts = [n for n, b in enumerate(blocks) if b.get("type") == "text" and b["text"].strip()]
    if not texts or length == 0 or any(mark.keys() & block.keys() for block in blocks):
        return message
    index = texts[0] if length else texts[-1]
    blocks[index] = {**blocks[index], **mark}
    return message.model_copy(update={"content": blocks})

"""Send Claude's thinking back only under the prompt that produced it.

Claude signs each thinking block together with the system prompt, the tools and all earlier
messages, and answers 400 if any of them has changed. Recalled memories change them often. So each
reply records a digest of its prompt, and loses its thinking once that digest no longer matches.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage
from langchain_core.tools import BaseTool

_PROVIDERS = {"anthropic", "bedrock", "bedrock_converse"}
_BLOCK_TYPES = {"thinking", "redacted_thinking", "reasoning", "reasoning_content"}

Tools = Sequence[BaseTool | dict[str, Any]]


def without_stale_thinking(prompt: Sequence[AnyMessage], tools: Tools) -> list[AnyMessage]:
    """Return a whole prompt, system message first, without the thinking Claude would refuse."""
    if not any(map(_has_signed_thinking, prompt)):
        return list(prompt)
    digest, sendable = _PromptDigest(tools), []
    for message in prompt:
        stale = message.response_metadata.get("prompt_digest") != digest.value
        if stale and isinstance(message, AIMessage) and _has_signed_thinking(message):
            message = _without_thinking(message)
            if not (message.content or message.tool_calls):
                continue
        sendable.append(message)
        digest.add(message)
    return sendable


def record_prompt(reply: BaseMessage, prompt: Sequence[AnyMessage], tools: Tools) -> None:
    """Note on a reply which prompt produced it. Pass what `without_stale_thinking` returned."""
    if _has_signed_thinking(reply):
        digest = _PromptDigest(tools)
        for message in prompt:
            digest.add(message)
        reply.response_metadata["prompt_digest"] = digest.value


class _PromptDigest:
    def __init__(self, tools: Tools) -> None:
        self.value = ""
        self._update([t if isinstance(t, dict) else [t.name, t.description, t.args] for t in tools])

    def add(self, message: BaseMessage) -> None:
        calls = getattr(message, "tool_calls", None)
        self._update([message.type, message.content, calls, _has_signed_thinking(message)])

    def _update(self, data: object) -> None:
        text = json.dumps([self.value, data], sort_keys=True, default=str)
        self.value = hashlib.sha256(text.encode()).hexdigest()[:16]


def _has_signed_thinking(message: BaseMessage) -> bool:
    if message.response_metadata.get("model_provider") in _PROVIDERS:
        return isinstance(message.content, list) and any(map(_is_thinking, message.content))
    details = message.additional_kwargs.get("reasoning_details") or []  # through OpenRouter
    return any(str(detail.get("format")).startswith("anthropic") for detail in details)


def _is_thinking(block: str | dict[str, Any]) -> bool:
    if isinstance(block, dict) and block.get("type") == "non_standard":
        block = block["value"]
    return isinstance(block, dict) and block.get("type") in _BLOCK_TYPES


def _without_thinking(reply: AIMessage) -> AIMessage:
    content = reply.content
    if isinstance(content, list):
        content = [block for block in content if not _is_thinking(block)]
    extras = {k: v for k, v in reply.additional_kwargs.items() if k != "reasoning_details"}
    return reply.model_copy(update={"content": content, "additional_kwargs": extras})

"""A client for OpenAI-compatible servers. It adds two things to ChatOpenAI.

It sends a model's reasoning back. DeepSeek and Kimi refuse a request with tools unless they get
their `reasoning_content`, Gemini its `extra_content`, and OpenRouter its `reasoning_details`.
And it notices a stream that closes before the reply has ended.

The methods overridden here are private to langchain-openai, so pyproject.toml bounds its version.
"""

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI

_HOSTS_THAT_NEED_REASONING = ("api.deepseek.com", "api.moonshot.", "api.kimi.com")


class CompatibleChat(ChatOpenAI):
    async def _astream(self, *arguments: Any, **options: Any) -> AsyncIterator[ChatGenerationChunk]:
        """Stream the reply, then add a chunk with what is known only once the stream has closed."""
        client = _EndWatcher(self.async_client)
        watched = self.model_copy(update={"async_client": client})
        details: list[dict[str, Any]] = []
        started = finished = False
        async for chunk in ChatOpenAI._astream(watched, *arguments, **options):
            started = True
            # A tool call shows by its arguments whether it is whole, and is checked for that.
            calls = getattr(chunk.message, "tool_call_chunks", None)
            finished |= bool(calls or (chunk.generation_info or {}).get("finish_reason"))
            for fragment in chunk.message.additional_kwargs.pop("reasoning_details", []):
                _add_fragment(details, fragment)
            yield chunk
        if details:
            extras = {"reasoning_details": details}
            yield ChatGenerationChunk(message=AIMessageChunk(content="", additional_kwargs=extras))
        if started and client.awaiting_done and not finished:
            cut = {"finish_reason": "error"}
            yield ChatGenerationChunk(message=AIMessageChunk(content="", response_metadata=cut))

    def _create_chat_result(self, response: Any, generation_info: Any = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        body = response if isinstance(response, dict) else response.model_dump(warnings=False)
        for generation, choice in zip(result.generations, body["choices"], strict=True):
            self._copy_extra_fields(choice["message"], generation.message)
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: Any
    ) -> ChatGenerationChunk | None:
        converted = super()._convert_chunk_to_generation_chunk(
            chunk, default_chunk_class, base_generation_info
        )
        if converted and chunk.get("choices"):
            self._copy_extra_fields(chunk["choices"][0]["delta"], converted.message)
        return converted

    def _get_request_payload(self, input_: LanguageModelInput, **options: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **options)
        replies = [m for m in self._convert_input(input_).to_messages() if m.type == "ai"]
        saved = [m.additional_kwargs.get("resend", {}).get(self.model_name, {}) for m in replies]
        sent = [message for message in payload["messages"] if message["role"] == "assistant"]
        needs_reasoning = any("reasoning_content" in extras for extras in saved) or any(
            host in (self.openai_api_base or "") for host in _HOSTS_THAT_NEED_REASONING
        )
        for message, reply, extras in zip(sent, replies, saved, strict=True):
            if needs_reasoning:  # even on a reply that had none, and Kimi refuses an empty string
                message["reasoning_content"] = extras.get("reasoning_content", " ")
            if extras.get("has_details") and "reasoning_details" in reply.additional_kwargs:
                message["reasoning_details"] = reply.additional_kwargs["reasoning_details"]
            for call in message.get("tool_calls", []):
                if call["id"] in extras:
                    call["extra_content"] = extras[call["id"]]
        return payload

    def _copy_extra_fields(self, received: dict[str, Any], message: BaseMessage) -> None:
        """Save the fields that ChatOpenAI drops.

        Those to resend are saved under the model's name, because another model might refuse them.
        """
        calls = received.get("tool_calls") or []
        extras = {call["id"]: call["extra_content"] for call in calls if call.get("extra_content")}
        if received.get("reasoning_content"):
            extras["reasoning_content"] = received["reasoning_content"]
        if received.get("reasoning_details"):
            message.additional_kwargs["reasoning_details"] = received["reasoning_details"]
            extras["has_details"] = True
        if extras:
            message.additional_kwargs["resend"] = {self.model_name: extras}
        if received.get("reasoning_content") or received.get("reasoning"):
            message.response_metadata["thinks_apart"] = True
        if received.get("refusal"):
            message.additional_kwargs["refusal"] = received["refusal"]


class _EndWatcher:
    """Wraps OpenAI's client for one stream, to see the closing `[DONE]` that the client hides.

    Some servers never give a finish reason, so its absence alone does not show a broken stream.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self.awaiting_done = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    async def create(self, **payload: Any) -> Any:
        stream = await self._client.create(**payload)
        body = stream.response.aiter_bytes()
        stream.response.aiter_bytes = lambda: self._watch(body)
        return stream

    async def _watch(self, body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        tail = b""
        async for data in body:
            tail = (tail + data)[-32:]
            self.awaiting_done = not tail.rstrip().endswith(b"[DONE]")
            yield data


def _add_fragment(details: list[dict[str, Any]], fragment: dict[str, Any]) -> None:
    """Join streamed `reasoning_details`. A block's text comes in pieces, and its signature last."""
    last = details[-1] if details else {}
    same_block = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
    if not (details and same_block) or "data" in fragment:  # an encrypted block comes whole
        details.append(dict(fragment))
        return
    for key, value in fragment.items():
        if value:
            last[key] = (last.get(key) or "") + value if key in {"text", "summary"} else value

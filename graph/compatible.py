"""A client for OpenAI-compatible servers that sends a model's reasoning back to it.

DeepSeek and Kimi refuse a request with tools unless their `reasoning_content` comes back, and
Gemini unless each call's `extra_content` does. ChatOpenAI drops both, and ChatDeepSeek the first.
"""

from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI

_ALWAYS_WANT_REASONING = ("api.deepseek.com", "api.moonshot.", "api.kimi.com")


class CompatibleChat(ChatOpenAI):
    def _create_chat_result(self, response: Any, generation_info: Any = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        body = response if isinstance(response, dict) else response.model_dump(warnings=False)
        for generation, choice in zip(result.generations, body["choices"], strict=True):
            self._keep(choice["message"], generation.message)
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: Any
    ) -> ChatGenerationChunk | None:
        made = super()._convert_chunk_to_generation_chunk(
            chunk, default_chunk_class, base_generation_info
        )
        if made and chunk.get("choices"):
            self._keep(chunk["choices"][0]["delta"], made.message)
        return made

    def _get_request_payload(self, input_: LanguageModelInput, **options: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **options)
        replies = [m for m in self._convert_input(input_).to_messages() if m.type == "ai"]
        kept = [m.additional_kwargs.get("resend", {}).get(self.model_name, {}) for m in replies]
        sent = [message for message in payload["messages"] if message["role"] == "assistant"]
        wanted = any("reasoning_content" in extras for extras in kept) or any(
            host in (self.openai_api_base or "") for host in _ALWAYS_WANT_REASONING
        )
        for message, extras in zip(sent, kept, strict=True):
            if wanted:  # on every reply, even one that had none, and Kimi refuses an empty one
                message["reasoning_content"] = extras.get("reasoning_content", " ")
            for call in message.get("tool_calls", []):
                if call["id"] in extras:
                    call["extra_content"] = extras[call["id"]]
        return payload

    def _keep(self, received: dict[str, Any], message: BaseMessage) -> None:
        """It is filed under the model's name, since another server might refuse these fields."""
        calls = received.get("tool_calls") or []
        extras = {call["id"]: call["extra_content"] for call in calls if call.get("extra_content")}
        if received.get("reasoning_content"):
            extras["reasoning_content"] = received["reasoning_content"]
        if extras:
            message.additional_kwargs["resend"] = {self.model_name: extras}
        if received.get("reasoning_content") or received.get("reasoning"):
            message.response_metadata["thinks_apart"] = True
        if received.get("refusal"):
            message.additional_kwargs["refusal"] = received["refusal"]

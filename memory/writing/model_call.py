"""Call a chat model within a deadline, and turn its failures into errors that are safe to show."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any, Literal

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.constants import TAG_NOSTREAM

from ..errors import model_failure
from ..storage.audit import Call
from ..storage.counts import COUNTS
from .costs import note_call
from .prompt_cache import cache_options, with_cache_marks

Incomplete = Literal["cut", "filtered", "refused", "empty"]

# LangChain's own finish reasons, and those that compatible servers add.
_FINISH_REASONS: dict[str, Incomplete] = {
    "length": "cut",
    "context_exceeded": "cut",
    "error": "cut",
    "abort": "cut",
    "model_length": "cut",
    "network_error": "cut",
    "insufficient_system_resource": "cut",
    "content_filter": "filtered",
    "sensitive": "filtered",
    "refusal": "refused",
}
_MENTIONS_STREAMING = re.compile(r"(?i)\bstream|流式")


async def call_model(
    model: Runnable[Any, AIMessage],
    prompt: Sequence[BaseMessage],
    seconds: float,
    config: RunnableConfig | None = None,
    *,
    job: str = "other",
    **options: Any,
) -> AIMessage:
    """Return the model's reply, and count its tokens under `job`.

    `seconds` covers the whole call with its retries. A client's own timeout is not enough, because
    it restarts with each byte received.
    """
    try:
        async with asyncio.timeout(seconds):
            reply = await _invoke(model, prompt, config, options)
    except IncompleteStreamError as error:
        received = error.raw_message.text if error.raw_message else ""
        return AIMessage(received, response_metadata={"finish_reason": "error"})
    except Exception as error:
        # The cause is left off because it may quote the prompt, and tracebacks are logged.
        raise model_failure(error, sent=[message.text for message in prompt]) from None
    if usage := reply.usage_metadata:
        COUNTS["tokens", job, "input"] += usage["input_tokens"]
        COUNTS["tokens", job, "output"] += usage["output_tokens"]
    note_call(Call(job, usage["input_tokens"], usage["output_tokens"]) if usage else Call(job))
    return reply


async def call_unseen(
    model: BaseChatModel, prompt: Sequence[BaseMessage], seconds: float, **options: Any
) -> AIMessage:
    """Make a call whose reply is not for the user, and keep it out of the graph's stream."""
    if hasattr(model, "root_async_client"):  # an OpenAI client: Gemini's refuses this option
        options["stream"] = False
    options |= cache_options(model, prompt)
    prompt = with_cache_marks(model, prompt)
    return await call_model(model, prompt, seconds, {"tags": [TAG_NOSTREAM]}, **options)


def stopped_early(reply: AIMessage) -> Incomplete | None:
    """Return why a reply is incomplete, if the provider says that it is."""
    if reply.additional_kwargs.get("refusal"):
        return "refused"
    for name in ("normalized_finish_reason", "finish_reason"):
        if reason := _FINISH_REASONS.get(str(reply.response_metadata.get(name))):
            return reason
    return None


async def _invoke(
    model: Runnable[Any, AIMessage],
    prompt: Sequence[BaseMessage],
    config: RunnableConfig | None,
    options: dict[str, Any],
) -> AIMessage:
    """Invoke the model, and switch to streaming for good if its server accepts nothing else.

    DashScope refuses an unstreamed call to a Qwen model that thinks.
    """
    client: Any = getattr(model, "bound", model)
    if not (getattr(client, "metadata", None) or {}).get("needs_streaming"):
        try:
            return await model.ainvoke(prompt, config, **options)
        except Exception as error:
            refused = getattr(error, "status_code", None) == 400
            if not (refused and _MENTIONS_STREAMING.search(str(error))):
                raise
    reply = await model.ainvoke(prompt, config, **{**options, "stream": True})
    client.metadata = {**(client.metadata or {}), "needs_streaming": True}
    return reply

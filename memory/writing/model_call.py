"""How every model call is made: within a deadline, and with a failure that is safe to show."""

import asyncio
from collections.abc import Sequence
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.constants import TAG_NOSTREAM

from ..errors import model_failure
from ..storage.counts import COUNTS

Incomplete = Literal["cut", "filtered", "refused", "empty"]

# LangChain's own names for why a reply ended, and those that compatible servers add.
_ENDINGS: dict[str, Incomplete] = {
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


async def call_model(
    model: Runnable[Any, AIMessage],
    prompt: Sequence[BaseMessage],
    seconds: float,
    config: RunnableConfig | None = None,
    *,
    job: str = "other",
    **options: Any,
) -> AIMessage:
    """`seconds` covers every try. A client's own timeout starts again with each byte received."""
    try:
        async with asyncio.timeout(seconds):
            reply = await model.ainvoke(prompt, config, **options)
    except Exception as error:
        # The cause is left off because it may quote the prompt, and tracebacks are logged.
        raise model_failure(error, sent=[message.text for message in prompt]) from None
    if usage := reply.usage_metadata:
        COUNTS["tokens", job, "input"] += usage["input_tokens"]
        COUNTS["tokens", job, "output"] += usage["output_tokens"]
    return reply


async def call_unseen(
    model: BaseChatModel, prompt: Sequence[BaseMessage], seconds: float, **options: Any
) -> AIMessage:
    """A call whose reply is not for the user, and so stays out of the graph's stream."""
    if hasattr(model, "root_async_client"):  # an OpenAI client: Gemini's refuses this option
        options["stream"] = False
    return await call_model(model, prompt, seconds, {"tags": [TAG_NOSTREAM]}, **options)


def stopped_early(reply: AIMessage) -> Incomplete | None:
    """Why the provider says that a reply is not whole, if it does."""
    if reply.additional_kwargs.get("refusal"):
        return "refused"
    for name in ("normalized_finish_reason", "finish_reason"):
        if ending := _ENDINGS.get(str(reply.response_metadata.get(name))):
            return ending
    return None

"""Ask the chat model for its reply, and keep only what is safe to show or to run."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.tools import BaseTool

from memory import call_model, clean, stopped_early
from nodes.support.stream_filter import StreamFilter
from nodes.window import tool_calls
from settings import Limits

WARNINGS = {
    "cut": "The reply was cut off before its end.",
    "filtered": "The reply was stopped by the provider's content filter.",
    "refused": "The model refused to answer.",
    "empty": "The model's reply was empty.",
    "stopped": "The reply was stopped on request.",
}


async def ask(
    model: BaseChatModel,
    prompt: list[AnyMessage],
    tools: Sequence[BaseTool],
    limits: Limits,
    stop: asyncio.Event | None = None,
) -> AIMessage:
    stream = StreamFilter(model, thinks_first=limits.model_thinks_first)
    bound = model.bind_tools(tools) if tools else model
    call = call_model(bound, prompt, limits.model_timeout, stream.config(), job="reply")
    reply = await (_unless_stopped(call, stop) if stop else call)
    if reply is None:
        return _text_only(stream.so_far, clean(stream.so_far.text), incomplete="stopped")
    why = stopped_early(reply)
    if not (why or reply.text.strip() or tool_calls(reply)):
        why = "empty"
    if why:  # none of its tool calls may run: cut short, a refund of 1500 reads as one of 15
        return _text_only(reply, reply.text or _refusal(reply), incomplete=why)
    if tool_calls(reply) and not tools:  # the cap on rounds holds even if the model ignores it
        return _text_only(reply, reply.text or "I could not finish that.")
    return reply


def incomplete(reply: AnyMessage) -> str | None:
    """A key of WARNINGS, or None if the reply is whole."""
    return reply.response_metadata.get("incomplete")


async def _unless_stopped(
    call: Coroutine[Any, Any, AIMessage], stop: asyncio.Event
) -> AIMessage | None:
    """Cancelling the call closes its connection, so the provider stops writing too."""
    calling, stopping = asyncio.create_task(call), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([calling, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        calling.cancel()
        stopping.cancel()
        await asyncio.gather(calling, stopping, return_exceptions=True)
    return None if calling.cancelled() else calling.result()


def _text_only(reply: AIMessage, text: str, **notes: str) -> AIMessage:
    return AIMessage(
        text, id=reply.id, usage_metadata=reply.usage_metadata, response_metadata=notes
    )


def _refusal(reply: AIMessage) -> str:
    blocks = [reply.additional_kwargs, *(b for b in reply.content if isinstance(b, dict))]
    return clean("".join(block.get("refusal") or "" for block in blocks))

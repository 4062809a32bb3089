"""Ask the chat model for its reply, and keep only what is safe to show or to run."""

import asyncio
import re
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from langchain.agents.structured_output import ProviderStrategy
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from pydantic import BaseModel

from memory import (
    cache_options,
    call_model,
    clean,
    is_claude,
    record_prompt,
    stopped_early,
    with_cache_marks,
    without_stale_thinking,
)
from memory.errors import Moderated, Rejected, Unavailable
from nodes.support.stream_filter import StreamFilter
from nodes.window import SKIPPED_UNANSWERED, tool_calls, turns, without_unanswered
from settings import Limits

T = TypeVar("T")

WARNINGS = {
    "cut": "The reply was cut off before its end.",
    "filtered": "The reply was stopped by the provider's content filter.",
    "refused": "The model refused to answer.",
    "empty": "The model's reply was empty.",
    "stopped": "The reply was stopped on request.",
}
_MENTIONS_TOOLS = re.compile(r"(?i)\btool|function.call|工具")


async def ask(
    model: BaseChatModel,
    prompt: list[AnyMessage],
    tools: Sequence[BaseTool],
    limits: Limits,
    stop: asyncio.Event | None = None,
    response_format: type[BaseModel] | None = None,
) -> AIMessage:
    """Return the model's next message: a reply, or tool calls if the turn has rounds left.

    If the provider refuses a prompt that holds unanswered messages, they may be the cause. The
    model is then asked without them, and its reply is marked so that later prompts omit them too.
    """
    # Beside tools, many providers refuse a format or need strict tools, so optional ones give way.
    if response_format and not required_tools(tools):
        with suppress(Rejected):  # the prompt asks for the format too
            options = ProviderStrategy(response_format).to_model_kwargs()
            return await _ask_once(model, prompt, (), limits, stop, **options)
    try:
        return await _ask_with_fewer_tools_if_refused(model, prompt, tools, limits, stop)
    except (Moderated, Rejected):
        shorter = without_unanswered(prompt)
        if len(shorter) == len(prompt):
            raise
    reply = await _ask_with_fewer_tools_if_refused(model, shorter, tools, limits, stop)
    reply.response_metadata[SKIPPED_UNANSWERED] = True
    return reply


def incomplete(reply: AnyMessage) -> str | None:
    """Return why a reply is incomplete, as a key of WARNINGS, or None if it is whole."""
    return reply.response_metadata.get("incomplete")


def required_tools(tools: Sequence[BaseTool]) -> list[BaseTool]:
    """Return the tools without those whose metadata marks them as optional."""
    return [tool for tool in tools if not (tool.metadata or {}).get("optional")]


async def _ask_with_fewer_tools_if_refused(
    model: BaseChatModel,
    prompt: list[AnyMessage],
    tools: Sequence[BaseTool],
    limits: Limits,
    stop: asyncio.Event | None,
) -> AIMessage:
    """If all the tools are optional and the model refuses them, ask without them from now on."""
    if not tools or required_tools(tools):
        return await _ask_once(model, prompt, tools, limits, stop)
    if not (model.metadata or {}).get("refuses_tools"):
        try:
            return await _ask_once(model, prompt, tools, limits, stop)
        except (NotImplementedError, Rejected):
            pass
        except Unavailable as error:  # some servers answer 404 or 500
            if not _MENTIONS_TOOLS.search(str(error)):
                raise
    reply = await _ask_once(model, prompt, (), limits, stop)
    model.metadata = {**(model.metadata or {}), "refuses_tools": True}
    return reply


async def _ask_once(
    model: BaseChatModel,
    prompt: list[AnyMessage],
    tools: Sequence[BaseTool],
    limits: Limits,
    stop: asyncio.Event | None,
    **options: Any,
) -> AIMessage:
    rounds = sum(bool(tool_calls(message)) for turn in turns(prompt)[-1:] for message in turn)
    may_call_tools = bool(tools) and rounds < limits.tool_rounds
    bound: Runnable[Any, AIMessage] = model
    if may_call_tools:
        bound = model.bind_tools(tools)
    elif tools and is_claude(model):  # removing the tools would invalidate its thinking so far
        bound = model.bind_tools(tools, tool_choice={"type": "none"})  # type: ignore[arg-type]
    else:
        tools = ()

    prompt = without_stale_thinking(prompt, tools)
    stream = StreamFilter(model, thinks_first=limits.model_thinks_first)
    call = call_model(
        bound,
        with_cache_marks(model, prompt),
        limits.model_timeout,
        stream.config(),
        job="reply",
        **cache_options(model, prompt),
        **options,
    )
    reply = await unless_stopped(call, stop)
    if reply is None:
        return _text_only(stream.so_far, clean(stream.so_far.text), incomplete="stopped")
    reason = stopped_early(reply)
    if not (reason or reply.text.strip() or tool_calls(reply)):
        reason = "empty"
    if reason:  # none of its tool calls may run: cut short, a refund of 1500 reads as one of 15
        reply.id = stream.so_far.id
        return _text_only(reply, clean(stream.so_far.text) or _refusal(reply), incomplete=reason)
    if tool_calls(reply) and not may_call_tools:
        return _text_only(reply, reply.text or "I could not finish that.")
    record_prompt(reply, prompt, tools)
    return reply


async def unless_stopped(call: Coroutine[Any, Any, T], stop: asyncio.Event | None) -> T | None:
    """Await the call, or cancel it and return None once `stop` is set.

    Cancelling closes the connection, so the provider stops generating too.
    """
    if stop is None:
        return await call
    calling, stopping = asyncio.create_task(call), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([calling, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        calling.cancel()
        stopping.cancel()
        await asyncio.gather(calling, stopping, return_exceptions=True)
    return None if calling.cancelled() else calling.result()


def _text_only(reply: AIMessage, text: str, **metadata: str) -> AIMessage:
    return AIMessage(
        text, id=reply.id, usage_metadata=reply.usage_metadata, response_metadata=metadata
    )


def _refusal(reply: AIMessage) -> str:
    """Return the text of a refusal, which providers send apart from the reply's text."""
    blocks = [reply.additional_kwargs, *(b for b in reply.content if isinstance(b, dict))]
    return clean("".join(block.get("refusal") or "" for block in blocks))

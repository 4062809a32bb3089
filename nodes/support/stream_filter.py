"""Take a model's thinking out of its reply before LangGraph streams the reply to anyone."""

import asyncio
import json
from typing import Any, Literal

from langchain_core.callbacks import AsyncCallbackHandler, BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.messages.tool import invalid_tool_call
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import get_async_callback_manager_for_config

from memory import ThinkingFilter, clean, stopped_early


class StreamFilter(BaseCallbackHandler):
    """Edits each chunk in place, before it reaches the callback that LangGraph streams from."""

    run_inline = raise_error = True

    def __init__(self, model: BaseChatModel, *, thinks_first: bool) -> None:
        self._model = model
        self._model_thinks_first = bool(
            (getattr(model, "metadata", None) or {}).get("thinks_first")
        )
        self._thinks_first = thinks_first or self._model_thinks_first
        self.so_far = AIMessage("")
        """The reply so far. It has the chunks' id, so that LangGraph does not stream it again."""

    def config(self) -> RunnableConfig:
        """Return the current run's config with our callbacks first."""
        callbacks = get_async_callback_manager_for_config(ensure_config())
        first = [_CancellationPoint(), self]
        callbacks.handlers[:0] = callbacks.inheritable_handlers[:0] = first
        return {"callbacks": callbacks}

    def on_chat_model_start(self, *arguments: Any, **run: Any) -> None:
        self._filter = ThinkingFilter(thinks_first=self._thinks_first)
        self._calls: list[AIMessageChunk] = []
        self._stopped = False
        # Some clients report both chunks and events. Only the kind that arrives first is edited.
        self._source: Literal["chunks", "events"] | None = None
        self._block_texts: dict[int, str] = {}

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **run: Any) -> None:
        message = getattr(chunk, "message", None)
        if not isinstance(message, AIMessageChunk) or self._source == "events":
            return
        self._source = "chunks"
        if message.tool_call_chunks:
            self._calls.append(message)
        if message.response_metadata.get("thinks_apart"):
            self._filter.waiting = False
        self._stopped = self._stopped or bool(stopped_early(message))
        last = message.chunk_position == "last" and self._may_release()
        _set_text(message, self._filter.add(message.text, last=last))
        self.so_far.id, self.so_far.content = message.id, self._filter.answer

    def on_stream_event(self, event: Any, **run: Any) -> None:
        """Edit the events that `astream_events(version="v3")` streams in place of chunks."""
        if self._source == "chunks":
            return
        self._source = "events"
        index, delta, block = event.get("index"), event.get("delta", {}), event.get("content", {})
        if event["event"] == "message-start":
            self.so_far.id = event.get("id")
        elif delta.get("type") == "text-delta":
            shown = self._filter.add(delta["text"])
            self._block_texts[index] = self._block_texts.get(index, "") + shown
            event["delta"] = {**delta, "text": shown}
        elif event["event"] == "content-block-finish" and block.get("type") == "text":
            text = self._block_texts.get(index, "") + self._filter.add("", last=True)
            event["content"] = {**block, "text": text}
        self.so_far.content = self._filter.answer

    def on_llm_end(self, response: LLMResult, **run: Any) -> None:
        reply = getattr(response.generations[0][0], "message", None)
        if not isinstance(reply, AIMessage):
            return
        self._stopped = bool(stopped_early(reply))
        if reply.response_metadata.get("thinks_apart"):
            self._filter.waiting = False
        unread = "" if self._filter.raw else reply.text  # a reply that was not streamed
        self._filter.add(unread, last=self._may_release())
        self.so_far.id, self.so_far.content = reply.id, self._filter.answer
        _set_text(reply, clean(self._filter.answer))
        if self._calls:
            _invalidate_unfinished_calls(reply, add_ai_message_chunks(*self._calls))
        lacked = self._filter.lacked_opener  # the next reply is likely to begin as this one did
        if (
            lacked != self._model_thinks_first
            and not self._stopped
            and isinstance(self._model, BaseChatModel)
        ):
            self._model.metadata = {**(self._model.metadata or {}), "thinks_first": lacked}

    def _may_release(self) -> bool:
        """Whether held-back text may be shown. In an incomplete reply it is probably thinking."""
        return not (self._stopped and self._filter.waiting)


class _CancellationPoint(AsyncCallbackHandler):
    """Lets Stop, the deadline and a disconnect end a fast stream at its next chunk.

    Chunks that are already buffered are read without yielding to the event loop. And LangChain's
    clients wait through `asyncio.wait_for`, which on Python 3.11 discards a cancellation that
    arrives together with a chunk.
    """

    run_inline = True

    async def on_chat_model_start(self, *arguments: Any, **run: Any) -> None:
        pass

    async def on_llm_new_token(self, *arguments: Any, **run: Any) -> None:
        await asyncio.sleep(0)
        task = asyncio.current_task()
        if task and task.cancelling():
            raise asyncio.CancelledError

    on_stream_event = on_llm_new_token


def _set_text(message: BaseMessage, text: str) -> None:
    """Replace a message's text, and keep its other content blocks."""
    if text == message.text:
        return
    if isinstance(message.content, str):
        message.content = text
        return
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in message.content]
    texts = [block for block in blocks if block.get("type") == "text"]
    for block in texts:
        block["text"], text = text, ""
    message.content = [*blocks] if texts else [*blocks, {"type": "text", "text": text}]


def _invalidate_unfinished_calls(reply: AIMessage, streamed: AIMessageChunk) -> None:
    """Mark calls with half-written arguments as invalid.

    LangChain would complete the JSON, and not every server reports that it stopped early.
    """
    no_arguments = "{}" if reply.response_metadata.get("finish_reason") else ""
    for call in streamed.tool_call_chunks:
        try:
            json.loads(call["args"] or no_arguments, strict=False)
        except ValueError:
            whole = [other for other in reply.tool_calls if other["id"] != call["id"]]
            if len(whole) < len(reply.tool_calls):
                reply.tool_calls = whole
                reply.invalid_tool_calls.append(
                    invalid_tool_call(name=call["name"], args=call["args"], id=call["id"])
                )

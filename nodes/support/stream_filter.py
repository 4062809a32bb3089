"""Take a model's thinking out of its reply before LangGraph streams the reply to anyone."""

import json
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.messages.tool import invalid_tool_call
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import get_async_callback_manager_for_config

from memory import ThinkingFilter, clean, stopped_early


class StreamFilter(BaseCallbackHandler):
    """LangGraph streams from a callback. This one runs before it, and edits what it will see."""

    run_inline = raise_error = True

    def __init__(self, model: BaseChatModel, *, thinks_first: bool) -> None:
        self._model = model
        self._learned = bool((getattr(model, "metadata", None) or {}).get("thinks_first"))
        self._thinks_first = thinks_first or self._learned
        self.so_far = AIMessage("")
        """What has been streamed. It has the chunks' id, so LangGraph does not stream it again."""

    def config(self) -> RunnableConfig:
        callbacks = get_async_callback_manager_for_config(ensure_config())
        callbacks.handlers.insert(0, self)
        callbacks.inheritable_handlers.insert(0, self)
        return {"callbacks": callbacks}

    def on_chat_model_start(self, *arguments: Any, **run: Any) -> None:
        self._filter = ThinkingFilter(thinks_first=self._thinks_first)
        self._calls: list[AIMessageChunk] = []
        self._stopped = False

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **run: Any) -> None:
        message = getattr(chunk, "message", None)
        if not isinstance(message, AIMessageChunk):
            return
        if message.tool_call_chunks:
            self._calls.append(message)
        if message.response_metadata.get("thinks_apart"):
            self._filter.waiting = False
        self._stopped = self._stopped or bool(stopped_early(message))
        last = message.chunk_position == "last" and self._may_release()
        _set_text(message, self._filter.add(message.text, last=last))
        self.so_far.id, self.so_far.content = message.id, self._filter.answer

    def on_llm_end(self, response: LLMResult, **run: Any) -> None:
        reply = getattr(response.generations[0][0], "message", None)
        if not isinstance(reply, AIMessage):
            return
        self._stopped = bool(stopped_early(reply))
        if reply.response_metadata.get("thinks_apart"):
            self._filter.waiting = False
        unread = "" if self._filter.raw else reply.text  # a reply that was not streamed
        self._filter.add(unread, last=self._may_release())
        _set_text(reply, clean(self._filter.answer))
        if self._calls:
            _refuse_unfinished_calls(reply, add_ai_message_chunks(*self._calls))
        lacked = self._filter.lacked_opener  # the next reply is likely to begin as this one did
        if lacked != self._learned and not self._stopped and isinstance(self._model, BaseChatModel):
            self._model.metadata = {**(self._model.metadata or {}), "thinks_first": lacked}

    def _may_release(self) -> bool:
        """What was held back as likely thinking stays hidden if the reply stops before its end."""
        return not (self._stopped and self._filter.waiting)


def _set_text(message: BaseMessage, text: str) -> None:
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


def _refuse_unfinished_calls(reply: AIMessage, streamed: AIMessageChunk) -> None:
    """LangChain completes half-written JSON, and not every server says that it stopped early."""
    nothing = "{}" if reply.response_metadata.get("finish_reason") else ""
    for call in streamed.tool_call_chunks:
        try:
            json.loads(call["args"] or nothing, strict=False)
        except ValueError:
            whole = [other for other in reply.tool_calls if other["id"] != call["id"]]
            if len(whole) < len(reply.tool_calls):
                reply.tool_calls = whole
                reply.invalid_tool_calls.append(
                    invalid_tool_call(name=call["name"], args=call["args"], id=call["id"])
                )

"""For a fork's own tests: a scripted chat model, and a runtime to call a node with."""

import json
import re
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from pydantic import Field, PrivateAttr

from state.context import Context

Step = str | dict[str, Any] | AIMessage | Exception | Callable[[list[BaseMessage]], Any]


class ScriptedModel(BaseChatModel):
    """Plays its script, one step a call, and repeats the last step when it runs out.

    A step is a reply; a dict, sent as JSON; an exception, raised; or a function, plain or async,
    from the prompt to one of these. It shows what the code does, never how well a model would.
    A step that proposes memories is kept for the extractor, even if a reflection comes first.
    """

    script: list[Any]
    prompts: list[list[BaseMessage]] = Field(default_factory=list)
    """What each call was sent."""
    options: list[dict[str, Any]] = Field(default_factory=list)
    """Each call's keyword arguments, such as `tools`."""
    _unscripted: list[list[BaseMessage]] = PrivateAttr(default_factory=list)

    def __init__(self, *script: Step) -> None:
        super().__init__(script=list(script or ["OK."]))

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **options)

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        raise NotImplementedError("The graph is async only: use ainvoke.")

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=await self._next(messages, options))])

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        reply = await self._next(messages, options)
        for word in re.findall(r"\s*\S+|\s+", reply.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        calls = [
            tool_call_chunk(
                name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=i
            )
            for i, call in enumerate(reply.tool_calls)
        ]
        end = AIMessageChunk(
            content="", tool_call_chunks=calls, response_metadata=reply.response_metadata
        )
        yield ChatGenerationChunk(message=end)

    async def _next(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        played = sum(not any(prompt is p for p in self._unscripted) for prompt in self.prompts)
        step = self.script[min(played, len(self.script) - 1)]
        self.prompts.append(messages)
        self.options.append(options)
        if callable(step):
            step = step(messages)
            step = await step if hasattr(step, "__await__") else step
        if _is_extraction(step) and '"gists"' in messages[0].text:
            self._unscripted.append(messages)
        if isinstance(step, Exception):
            raise step
        if isinstance(step, AIMessage):
            return step.model_copy(deep=True)
        return AIMessage(step if isinstance(step, str) else json.dumps(step, ensure_ascii=False))


def _is_extraction(step: object) -> bool:
    return isinstance(step, dict) and "gists" not in step and "memories" in step


def calls_tool(name: str, /, **arguments: Any) -> AIMessage:
    """A step in which the model calls a tool."""
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": uuid.uuid4().hex}])


def runtime_for(user_id: str, store: BaseStore | None = None, **context: Any) -> Runtime[Context]:
    """What a node takes as `runtime`, with a new in-memory store unless one is given."""
    return Runtime(context=Context(user_id, **context), store=store or InMemoryStore())

"""Memory for LangChain's `create_agent`: recall before each model call, and remember each turn."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langgraph.runtime import Runtime

from .adapters.blocking import Blocking
from .engine import MemoryEngine
from .errors import BadInput, describe, needs_extra
from .language.text import MAX_MESSAGE
from .turn.history import exchanges
from .turn.messages import MAX_MESSAGES
from .user import UserMemory

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse

T = TypeVar("T")
Request = ModelRequest[Any]
Response = ModelResponse[Any]

_BLOCKED_AFTER = 10.0  # seconds in which the event loop has run nothing

log = logging.getLogger("recollect.memory")


class MemoryMiddleware(AgentMiddleware[Any, Any, Any]):
    """Reads `user_id` from the run's context, and `tenant`, `spaces`, `remember` and `timezone` if
    it has them. A fault in memory is logged, and never costs the reply.
    """

    def __init__(self, engine: MemoryEngine | Blocking) -> None:
        self._engine: MemoryEngine = engine.wrapped if isinstance(engine, Blocking) else engine

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        return await handler(await self._await(self._before_model(request)))

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        return handler(self._wait(self._before_model(request)))

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        await self._await(self._remember(state, runtime))

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        self._wait(self._remember(state, runtime))

    async def _before_model(self, request: Request) -> Request:
        """Save the user's message now: the run may fail or pause, or summarise it away."""
        told, messages = await self._with_memories(request), request.state["messages"]
        if messages and messages[-1].type == "human":
            await self._remember(request.state, request.runtime)
        return told

    async def _with_memories(self, request: Request) -> Request:
        """The block goes into this one request, and is never saved as a message."""
        memory, timezone = self._user(request.runtime), _given(request.runtime, "timezone", "")
        history = _history(request.messages)
        said = ["", "", *(m.text for m in history if isinstance(m, HumanMessage))]
        try:
            block = await memory.recall(
                said[-1],
                previous=said[-2],
                timezone=timezone,
                thread=_thread(request.runtime),
                window=[said.message.id for said in exchanges(history)],
            )
        except Exception as error:
            log.warning("Nothing could be recalled. %s", describe(error))
            return request
        if not block.text:
            return request
        system = request.system_message or SystemMessage("")
        if isinstance(system.content, str):
            content: Any = f"{system.content}\n\n{block.text}".lstrip()
        else:
            content = [*system.content, {"type": "text", "text": block.text}]
        return request.override(system_message=system.model_copy(update={"content": content}))

    async def _remember(self, state: Any, runtime: Runtime[Any]) -> None:
        memory = self._user(runtime)
        try:
            await memory.remember(
                _history(state["messages"]),
                thread=_thread(runtime),
                private=not _given(runtime, "remember", True),
                timezone=_given(runtime, "timezone", ""),
            )
        except Exception as error:
            log.warning("A turn was not remembered. %s", describe(error))

    def _user(self, runtime: Runtime[Any]) -> UserMemory:
        user_id = _given(runtime, "user_id", "")
        if not user_id:
            raise BadInput("No user id was given. Pass context=Context(user_id=...).")
        tenant, spaces = _given(runtime, "tenant", ""), _given(runtime, "spaces", ())
        return self._engine.user(user_id, tenant=tenant, spaces=spaces)

    async def _await(self, work: Coroutine[Any, Any, T]) -> T:
        """The engine's connections belong to the event loop that opened it."""
        loop = self._engine.loop or asyncio.get_running_loop()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        loop = self._engine.loop
        if loop is None or _is_blocked(loop):
            work.close()
            raise BadInput(
                "`invoke` and `stream` block the event loop that memory runs on. Use `ainvoke` "
                "or `astream`, or give the middleware a BlockingMemory."
            )
        return asyncio.run_coroutine_threadsafe(work, loop).result()


def _is_blocked(loop: asyncio.AbstractEventLoop) -> bool:
    """`stream` runs a step on another thread, while its caller may be holding the loop."""
    if loop is asyncio._get_running_loop():
        return True
    answered = threading.Event()
    loop.call_soon_threadsafe(answered.set)
    return not answered.wait(_BLOCKED_AFTER)


def _history(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Cut to the limits of `remember`, or one long message would stop the thread's memory."""
    return [
        m.model_copy(update={"content": m.text[:MAX_MESSAGE]}) if len(m.text) > MAX_MESSAGE else m
        for m in messages[-MAX_MESSAGES:]
        # Other middleware speaks in the user's role, as when it puts a summary in the history.
        if "lc_source" not in m.additional_kwargs
    ]


def _thread(runtime: Runtime[Any]) -> str:
    run = runtime.execution_info
    return str(run.thread_id) if run and run.thread_id else "default"


def _given(runtime: Runtime[Any], name: str, default: Any) -> Any:
    context = runtime.context
    value = context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
    return default if value is None else value

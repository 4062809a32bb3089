"""Memory for LangChain's `create_agent`: recall before each model call, and remember each turn."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, NotRequired, TypeVar

import msgspec
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AnyMessage, SystemMessage
from langchain_core.tracers.context import register_configure_hook
from langgraph.channels import UntrackedValue
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from .adapters.agent_run import AgentRun, Progress
from .adapters.blocking import Blocking
from .engine import MemoryEngine
from .errors import BadInput, describe, needs_extra
from .turn.messages import Message
from .writing.prompt_cache import with_cache_mark
from .writing.signed_thinking import record_prompt, without_stale_thinking

with needs_extra("langchain"):
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        ExtendedModelResponse,
        ModelRequest,
        ModelResponse,
    )
    from langchain.agents.middleware.types import PrivateStateAttr

T = TypeVar("T")
Request = ModelRequest[Any]
Response = ModelResponse[Any]
Update = dict[str, Any]

_BLOCKED_AFTER = 10.0  # seconds in which the event loop has run nothing
_IN_A_TURN = "recollect_turn"
"""The template's graph sets this in its metadata: "recalled" if the prompt has the memories."""

log = logging.getLogger("recollect.memory")


class _State(AgentState[Any]):
    recollect_progress: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]
    recollect_input: NotRequired[Annotated[list[Message], UntrackedValue, PrivateStateAttr]]


class _ModelCalls(BaseCallbackHandler):
    """Notices a failed model call, for which inner middleware may return an unmarked notice."""

    run_inline = True
    last_failed = False

    def on_llm_end(self, *args: Any, **kwargs: Any) -> None:
        self.last_failed = False

    def on_llm_error(self, *args: Any, **kwargs: Any) -> None:
        self.last_failed = True


_model_calls = ContextVar[_ModelCalls | None]("recollect_model_calls", default=None)
register_configure_hook(_model_calls, inheritable=True)


@contextmanager
def _watching() -> Iterator[_ModelCalls]:
    calls = _ModelCalls()
    token = _model_calls.set(calls)
    try:
        yield calls
    finally:
        _model_calls.reset(token)


class MemoryMiddleware(AgentMiddleware[Any, Any, Any]):
    """Tells the model what is remembered of the user, and remembers each run's input and reply.

    It reads `user_id` from the run's context or its `configurable`, with `tenant`, `spaces`,
    `remember` and `timezone` if they are there. With `remember=False`, or in a run that is nested
    in another graph, it only recalls. A fault in memory is logged, and never costs the reply.
    """

    state_schema = _State

    def __init__(self, engine: MemoryEngine | Blocking, *, remember: bool = True) -> None:
        self._given_engine, self._remember = engine, remember

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> Update:
        run = self._run(state, runtime)
        run.start(state["messages"])
        return _update(run)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ExtendedModelResponse[Any]:
        run = self._run(request.state, request.runtime)
        request = await self._await(_with_memories(run, request))
        try:
            with _watching() as calls:
                response = await handler(request)
        finally:
            await self._await(_logging_faults(run.extract()))
        return _noted(run, request, response, calls)

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ExtendedModelResponse[Any]:
        run = self._run(request.state, request.runtime)
        request = self._wait(_with_memories(run, request))
        try:
            with _watching() as calls:
                response = handler(request)
        finally:
            self._wait(_logging_faults(run.extract()))
        return _noted(run, request, response, calls)

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> Update:
        return await self._await(_finish(self._run(state, runtime), state))

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> Update:
        return self._wait(_finish(self._run(state, runtime), state))

    def _run(self, state: Mapping[str, Any], runtime: Runtime[Any]) -> AgentRun:
        config, info = get_config(), runtime.execution_info
        sources = [runtime.context, config.get("configurable", {})]
        given = next((source for source in sources if _read(source, "user_id", "")), None)
        if given is None:
            raise BadInput("No user id was given. Pass context=Context(user_id=...).")
        tenant, spaces = _read(given, "tenant", ""), _read(given, "spaces", ())
        # The metadata names the calling graph's task, even if this run has a thread of its own.
        metadata = config.get("metadata", {})
        caller = str(metadata.get("checkpoint_ns", ""))
        task = info.checkpoint_ns if info else ""
        nested = "|" in task or (":" in caller and caller != task)
        return AgentRun(
            self._engine().user(_read(given, "user_id", ""), tenant=tenant, spaces=spaces),
            thread=str(info.thread_id) if info and info.thread_id else "default",
            timezone=_read(given, "timezone", ""),
            private=not all(_read(source, "remember", True) for source in sources),
            remembers=self._remember and not nested and _IN_A_TURN not in metadata,
            recalls=metadata.get(_IN_A_TURN) != "recalled",
            progress=msgspec.convert(state.get("recollect_progress", {}), Progress),
            input=state.get("recollect_input", []),
        )

    def _engine(self) -> MemoryEngine:
        """Unwrap a BlockingMemory each time, so that it can refuse to work after a fork."""
        given = self._given_engine
        engine: MemoryEngine = given.wrapped if isinstance(given, Blocking) else given
        return engine

    async def _await(self, work: Coroutine[Any, Any, T]) -> T:
        """The engine's connections belong to the event loop that opened it."""
        loop = self._engine().loop or asyncio.get_running_loop()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        loop = self._engine().loop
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


async def _with_memories(run: AgentRun, request: Request) -> Request:
    """Add the recalled block to this one request. It is never saved as a message."""
    system = request.system_message
    if system and "cache_control" not in request.model_settings:
        system = with_cache_mark(request.model, system)  # the block changes, so it comes after
    try:
        if run.recalls and (block := (await run.before_model(request.messages)).text):
            system = _with_text(system or SystemMessage(""), block)
    except Exception as error:
        log.warning("Nothing could be recalled. %s", describe(error))
    request = request.override(system_message=system)
    sendable = without_stale_thinking(_prompt(request), request.tools)
    return request.override(messages=sendable[1:] if system else sendable)


def _with_text(system: SystemMessage, text: str) -> SystemMessage:
    if isinstance(system.content, str):
        content: Any = f"{system.content}\n\n{text}".lstrip()
    else:
        content = [*system.content, {"type": "text", "text": text}]
    return system.model_copy(update={"content": content})


def _prompt(request: Request) -> list[AnyMessage]:
    return [*filter(None, [request.system_message]), *request.messages]


def _noted(
    run: AgentRun, request: Request, response: Response, calls: _ModelCalls
) -> ExtendedModelResponse[Any]:
    for message in response.result:
        record_prompt(message, _prompt(request), request.tools)
    run.note_response([] if calls.last_failed else response.result)
    return ExtendedModelResponse(response, Command(update=_update(run)))


async def _finish(run: AgentRun, state: Mapping[str, Any]) -> Update:
    await _logging_faults(run.finish(state["messages"], state.get("structured_response")))
    return _update(run)


async def _logging_faults(work: Awaitable[None]) -> None:
    try:
        await work
    except Exception as error:
        log.warning("A turn was not remembered. %s", describe(error))


def _update(run: AgentRun) -> Update:
    return {"recollect_progress": msgspec.to_builtins(run.progress), "recollect_input": run.input}


def _read(source: Any, name: str, default: Any) -> Any:
    value = source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
    return default if value is None else value

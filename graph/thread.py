"""The compiled graph on one of a user's threads. Callers must hold the thread's `lock`."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.errors import is_invalid_resume
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel

from errors import BadInput, Erased, Unavailable
from graph.pauses import as_json, is_for_operator, verdict
from graph.streaming import OnToken, ReplyStream
from memory import Json, MemoryEngine, MemoryTurn, Pause, UserMemory, record_in
from settings import Limits
from state.agent_state import Update
from state.context import ThreadContext


@dataclass(frozen=True)
class Thread:
    graph: CompiledStateGraph[Any, Any, Any, Any]
    engine: MemoryEngine
    memory: UserMemory
    id: str
    limits: Limits

    @property
    def checkpoint_id(self) -> str:
        return self.memory.threads.checkpoint_id(self.id)

    @property
    def config(self) -> RunnableConfig:
        return {
            "configurable": {"thread_id": self.checkpoint_id},
            "metadata": {"recollect_turn": "open"},  # so a subgraph's middleware only recalls
            "recursion_limit": 2 * self.limits.tool_rounds + 50,
        }

    def lock(self) -> AbstractAsyncContextManager[None]:
        """Wait for the thread's earlier turns in this process."""
        return self.memory.threads.thread_lock(self.id)

    def context(self, **options: Any) -> ThreadContext:
        user = self.memory
        return ThreadContext(
            user.user_id, tenant=user.tenant, spaces=user.spaces, thread=self.id, **options
        )

    def turn(self, state: Json) -> MemoryTurn:
        """Return the engine's object for the latest turn in `state`."""
        messages = state.get("messages", [])
        return self.memory.turn(
            self.id, record_in(state), messages=messages, checkpoint_id=self.checkpoint_id
        )

    async def interrupts(self) -> list[Json]:
        """List what the thread is paused on. Raises NotFound if there is no such thread."""
        await self.memory.threads.check_exists(self.id)
        return list((await self.state())["__interrupt__"])

    async def state(self) -> Json:
        """Read the saved state, with `__interrupt__` as a list of what it is paused on."""
        saved = await self.graph.aget_state(self.config)
        return {"messages": [], **saved.values, "__interrupt__": as_json(saved.interrupts)}

    async def update(self, update: Update) -> None:
        """Change the saved state, and leave nothing to run or to resume."""
        await self.graph.aupdate_state(self.config, update, as_node="summarize")
        pause = await self.memory.threads.pause(self.id)
        if pause and not pause.answer:
            await self._note(None)

    async def run(
        self,
        given: Any,
        context: ThreadContext,
        on_token: OnToken | None,
        callbacks: Sequence[BaseCallbackHandler],
    ) -> Json:
        """Run to the end, or to a pause. Returns the state, as `state` does."""
        state: Json = {}
        config: RunnableConfig = {**self.config, "callbacks": list(callbacks)}
        try:
            await self._stream(given, config, context, state, on_token)
        except Erased:  # the checkpoint belongs to a thread that was deleted, so start afresh
            if not isinstance(given, dict):
                raise
            await self.engine.checkpointer.adelete_thread(self.checkpoint_id)
            state.clear()
            await self._stream(given, config, context, state, on_token)
        except Exception as error:
            if is_invalid_resume(error):
                raise BadInput("That answer does not fit the interrupt's schema.") from error
            raise
        finally:
            turn = self.turn(state)
            await turn.close(write=False)
        state["warnings"] = [*state.get("warnings", []), *turn.warnings]
        if state.pop("__interrupt__", None):
            interrupts = state["__interrupt__"] = (await self.state())["__interrupt__"]
            pause = Pause(self.engine.clock(), any(map(is_for_operator, interrupts)))
            await self._note(pause)
        return state

    @asynccontextmanager
    async def resuming(self, answers: Json) -> AsyncIterator[None]:
        """If the block fails once the answers have taken effect, note that and say so.

        Otherwise people would take the error to mean that, say, a refund had not been paid.
        """
        try:
            yield
        except Unavailable as error:
            if (await self.state())["__interrupt__"]:
                raise
            await self._note(Pause(self.engine.clock(), answer=verdict(answers)))
            raise type(error)(f"The answer took effect, but no reply followed. {error}") from error

    async def _note(self, pause: Pause | None) -> None:
        with suppress(Unavailable, OSError, Erased):  # the checkpoint has the pause in any case
            await self.memory.threads.set_pause(self.id, pause)

    async def _stream(
        self,
        given: Any,
        config: RunnableConfig,
        context: ThreadContext,
        state: Json,
        on_token: OnToken | None,
    ) -> None:
        """Run the graph, keeping `state` up to date so that it is known even if the run fails."""
        # One checkpoint a turn is enough, since log_turn has already saved the message.
        events: Any = self.graph.astream(
            given,
            config,
            context=context,
            stream_mode=["values", "messages"] if on_token else ["values"],
            subgraphs=True,
            durability="exit",
            interrupt_before=[] if context.wait else ["summarize"],
        )
        nodes = self.graph.builder.nodes
        subgraphs = [name for name, node in nodes.items() if isinstance(node.runnable, Pregel)]
        reply = ReplyStream(on_token or (lambda text: None), subgraphs)
        async with aclosing(events):
            async for namespace, mode, data in events:
                if mode == "messages":
                    reply.on_chunk(*data)
                elif not namespace:
                    state.update(data)
                    reply.on_state(data)
        if "__interrupt__" not in state:  # in case a node replied and went straight to the end
            turn = self.turn(state)
            await turn.log_replies(recalled=state.get("recalled", []))
            state.update(turn.state, warnings=[*state.get("warnings", []), *turn.warnings])

"""The compiled graph on one of a user's threads. Callers hold the thread with `in_order`."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.errors import is_invalid_resume
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import ExecutionInfo, Runtime
from langgraph.types import Command

from errors import BadInput, Erased
from graph.pauses import as_json
from memory import Json, MemoryEngine, UserMemory
from nodes.log_turn import log_messages
from settings import Limits
from state.agent_state import AgentState, Update, known_epoch, logged_epoch
from state.context import Context, ThreadContext

OnToken = Callable[[str], object]


@dataclass(frozen=True)
class Thread:
    graph: CompiledStateGraph[Any, Any, Any, Any]
    engine: MemoryEngine
    memory: UserMemory
    id: str
    limits: Limits

    @property
    def config(self) -> RunnableConfig:
        return {
            "configurable": {"thread_id": self.memory.threads.checkpoint_id(self.id)},
            "recursion_limit": 2 * self.limits.tool_rounds + 50,
        }

    def context(self, **options: Any) -> ThreadContext:
        user = self.memory
        return ThreadContext(
            user.user_id, tenant=user.tenant, spaces=user.spaces, thread=self.id, **options
        )

    async def interrupts(self) -> list[Json]:
        await self.memory.threads.transcript(self.id)  # raises if there is no such thread
        return list((await self.state())["__interrupt__"])

    async def state(self) -> Json:
        """The saved state, with `__interrupt__` as a list of what it is paused on."""
        saved = await self.graph.aget_state(self.config)
        return {"messages": [], **saved.values, "__interrupt__": as_json(saved.interrupts)}

    async def update(self, update: Update) -> None:
        """Change the saved state, and leave nothing to run."""
        await self.graph.aupdate_state(self.config, update, as_node="summarize")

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
        except Erased:  # the checkpoint is one that an erasure has yet to reach
            if not isinstance(given, dict):
                raise
            saver: Any = self.graph.checkpointer
            await saver.adelete_thread(config["configurable"]["thread_id"])
            state.clear()
            await self._stream(given, config, context, state, on_token)
            await self._log_late(state, context)
        except Exception as error:
            if is_invalid_resume(error):
                raise BadInput("That answer does not fit the interrupt's schema.") from error
            await self._log_late(state, context)
            raise
        else:
            await self._log_late(state, context)
        finally:
            if epoch := logged_epoch(state):
                await asyncio.shield(self.memory.threads.drop_if_removed(self.id, epoch))
        if state.pop("__interrupt__", None):
            state["__interrupt__"] = (await self.state())["__interrupt__"]
        return state

    async def resuming(self, answers: Json) -> Command[Any]:
        """A paused turn that was logged late is told its epoch here: see `_log_late`."""
        if logged_epoch(await self.state()):
            return Command(resume=answers)
        return Command(resume=answers, update={"earlier_epoch": await self.memory.present_epoch()})

    async def _log_late(self, state: Json, context: ThreadContext) -> None:
        """Try again to log a turn, since no erasure finds a checkpoint that the store lacks."""
        if state.get("epoch", "") is not None:
            return
        where = ExecutionInfo("", "", "", thread_id=self.config["configurable"]["thread_id"])
        runtime: Runtime[Context] = Runtime(context=context, execution_info=where)
        warnings = state.setdefault("warnings", [])
        try:
            state["epoch"] = await log_messages(cast(AgentState, state), runtime, self.engine)
        except Erased as error:
            state["epoch"] = known_epoch(state)
            warnings.append(str(error))
            return
        if state["epoch"]:
            warnings.append("The turn was logged after all.")
            with suppress(Exception):  # the next turn that is logged saves its epoch too
                if not (await self.state())["__interrupt__"]:  # an update would end the pause
                    await self.update({"epoch": state["epoch"]})

    async def _stream(
        self,
        given: Any,
        config: RunnableConfig,
        context: ThreadContext,
        state: Json,
        on_token: OnToken | None,
    ) -> None:
        # One checkpoint a turn is enough, since log_turn has already made the message safe.
        events: Any = self.graph.astream(
            given,
            config,
            context=context,
            stream_mode=["values", "messages"] if on_token else ["values"],
            durability="exit",
            interrupt_before=[] if context.wait else ["summarize"],
        )
        speaking = None
        async with aclosing(events):
            async for mode, data in events:
                if mode == "values":
                    state.update(data)
                    continue
                chunk, node, step = data[0], data[1]["langgraph_node"], data[1]["langgraph_step"]
                if on_token and node == "respond" and chunk.text:
                    on_token(("" if speaking in {None, step} else "\n\n") + chunk.text)
                    speaking = step

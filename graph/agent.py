"""The Python API: the compiled graph with its database. The CLI and the web server both use it."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig

from errors import BadInput, Erased
from graph.build import build
from graph.inputs import Content, checked_content, checked_fields
from graph.parts import Parts, assemble
from graph.profile import Profile
from graph.threads import Threads
from memory.admin import erasure, upkeep
from memory.admin.playbooks import Playbooks
from memory.backends.backend import Backend
from memory.backends.registry import open_backend
from memory.language.text import checked_id
from memory.storage.locks import local_lock
from memory.storage.user_store import UserStore, key_of
from memory.system import Clock, local_time
from memory.user import UserMemory
from nodes.turn import reply_so_far
from settings import Settings, load_settings
from state.agent_state import AgentState
from state.context import ThreadContext


@dataclass(frozen=True)
class Turn:
    reply: str
    thread_id: str
    recalled: list[dict[str, Any]]
    """The memories that were in the prompt, each with its `id`, `text`, `kind` and `why`."""
    remembered: list[dict[str, Any]]
    """What changed, each with its `action`, `id`, `text` and `why`."""
    warnings: list[str]
    fields: dict[str, Any]
    """The profile's extra state, after the turn."""


class Agent:
    def __init__(self, parts: Parts, backend: Backend) -> None:
        self.parts, self.backend = parts, backend
        self.graph = build(parts).compile(backend.saver, store=backend.store, name="agent")
        self.playbooks = Playbooks(parts.system, backend.store)

    async def chat(
        self,
        message: Content,
        *,
        user_id: str,
        thread_id: str | None = None,
        channel: str = "chat",
        remember: bool = True,
        fields: Mapping[str, Any] | None = None,
        on_token: Callable[[str], object] | None = None,
        callbacks: Sequence[BaseCallbackHandler] = (),
    ) -> Turn:
        """Run one turn, in a new thread if none is named. Turns on one thread run in order."""
        shelf = self.memory(user_id).shelf
        thread = checked_id(uuid.uuid4().hex[:12] if thread_id is None else thread_id, "thread id")
        if not isinstance(remember, bool):
            raise BadInput("`remember` must be True or False.")
        context = ThreadContext(user_id, checked_id(channel, "channel"), remember, thread)
        said = HumanMessage(checked_content(message), id=(said_id := uuid.uuid4().hex))
        given = {**checked_fields(self.parts.profile, fields), "messages": [said]}
        # Checkpoints are scoped to the user, so another user's thread id opens an empty thread.
        scoped = f"{shelf.label}-{key_of(thread)}"
        config: RunnableConfig = {
            "configurable": {"thread_id": scoped},
            "callbacks": list(callbacks),
            "recursion_limit": 2 * self.parts.system.limits.tool_rounds + 50,
        }
        state: dict[str, Any] = {}
        async with _in_order(shelf, scoped):
            self.parts.system.in_flight.add(said_id)
            try:
                try:
                    await self._run(given, config, context, state, on_token)
                except Erased:  # the checkpoint is one that an erasure has yet to reach
                    await self.backend.saver.adelete_thread(scoped)
                    state.clear()
                    await self._run(given, config, context, state, on_token)
            finally:
                self.parts.system.in_flight.discard(said_id)
                await asyncio.shield(self._drop_if_erased(shelf, thread, scoped, state))
        return Turn(
            reply_so_far(cast(AgentState, state)),
            thread,
            state["recalled"],
            state["remembered"],
            list(dict.fromkeys(state["warnings"])),
            {name: state[name] for name in self.parts.profile.fields if name in state},
        )

    def memory(self, user_id: str) -> UserMemory:
        return UserMemory(self.parts.system, self.backend.store, user_id)

    def threads(self, user_id: str) -> Threads:
        return Threads(self.backend, user_id)

    async def erase(self, user_id: str) -> None:
        """Remove a user altogether: memories, history, pending work, threads, indexes, caches."""
        await erasure.erase(self.parts.system, self.backend, checked_id(user_id, "user id"))

    async def tidy(self, *, dry_run: bool = False) -> upkeep.Report:
        """Finish pending work, age memories and prune checkpoints, for all users."""
        return await upkeep.tidy(
            self.parts.system, self.backend, self.parts.extractor, dry_run=dry_run
        )

    async def _run(
        self,
        given: dict[str, Any],
        config: RunnableConfig,
        context: ThreadContext,
        state: dict[str, Any],
        on_token: Callable[[str], object] | None,
    ) -> None:
        # One checkpoint a turn is enough, since log_turn has already made the message safe.
        events: Any = self.graph.astream(
            given,
            config,
            context=context,
            stream_mode=["values", "messages"] if on_token else ["values"],
            durability="exit",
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

    async def _drop_if_erased(
        self, shelf: UserStore, thread: str, scoped: str, state: dict[str, Any]
    ) -> None:
        """The checkpoint is saved last of all, so it can land after its thread or user has gone."""
        with suppress(Exception):  # if the database is away, `tidy` sweeps after each erasure
            if state.get("epoch") and not (
                await shelf.in_epoch(state["epoch"])
                and await shelf.get("threads", [key_of(thread)])
            ):
                await self.backend.saver.adelete_thread(scoped)
                await self.backend.scrub()


@asynccontextmanager
async def _in_order(shelf: UserStore, scoped: str) -> AsyncIterator[None]:
    """Wait for the thread's earlier turns, and do not outwait an erasure."""
    lock = local_lock(scoped)
    before = asyncio.ensure_future(shelf.head()) if lock.locked() else None
    async with lock:
        if before and (head := await before) and not await shelf.in_epoch(head.epoch):
            raise Erased("This user was erased while the message waited its turn.")
        yield


@asynccontextmanager
async def open_agent(
    settings: Settings | None = None,
    *,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    profile: Profile | None = None,
    clock: Clock = local_time,
) -> AsyncIterator[Agent]:
    """Whatever is not given comes from the settings, and they from the environment."""
    settings = settings or load_settings()
    parts = assemble(settings, model=model, memory_model=memory_model, profile=profile, clock=clock)
    async with aclosing(parts.system), open_backend(settings) as backend:
        agent = Agent(parts, backend)
        await parts.profile.seed(agent.playbooks)
        yield agent

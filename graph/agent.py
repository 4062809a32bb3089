"""The Python API: the compiled graph with its database. The CLI and the web server both use it."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig

from errors import BadInput, Erased
from graph.build import build
from graph.inputs import Content, checked_content, checked_fields
from graph.models import chat_model
from graph.profile import Profile, load_profile
from memory import (
    Clock,
    MemoryEngine,
    Playbooks,
    Report,
    Threads,
    UserMemory,
    checked_id,
    checked_timezone,
    local_time,
)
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
    """Making one opens no connection: `open_agent` makes one and connects it."""

    def __init__(
        self,
        settings: Settings,
        *,
        model: BaseChatModel | None = None,
        memory_model: BaseChatModel | None = None,
        profile: Profile | None = None,
        clock: Clock = local_time,
    ) -> None:
        self.settings = settings
        self.profile = profile or load_profile(settings.profile)
        self.model = model or chat_model(settings.model, settings)
        memory_model = memory_model or chat_model(settings.memory_model, settings) or self.model
        self.engine = MemoryEngine(
            settings, model=memory_model, kinds=self.profile.kinds, clock=clock
        )
        self.builder = build(self.engine, self.profile, self.model, settings)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Self]:
        async with self.engine.connected(self.settings) as engine:
            self.graph = self.builder.compile(engine.checkpointer, store=engine.store, name="agent")
            await self.profile.seed(engine.playbooks)
            yield self

    async def chat(
        self,
        message: Content,
        *,
        user_id: str,
        thread_id: str | None = None,
        tenant: str | None = None,
        spaces: Sequence[str] = (),
        channel: str = "chat",
        remember: bool = True,
        timezone: str | None = None,
        fields: Mapping[str, Any] | None = None,
        on_token: Callable[[str], object] | None = None,
        callbacks: Sequence[BaseCallbackHandler] = (),
    ) -> Turn:
        """Run one turn, in a new thread if none is named. Turns on one thread run in order."""
        memory = self.memory(user_id, tenant=tenant, spaces=spaces)
        thread = checked_id(uuid.uuid4().hex[:12] if thread_id is None else thread_id, "thread id")
        if not isinstance(remember, bool):
            raise BadInput("`remember` must be True or False.")
        context = ThreadContext(
            user_id,
            checked_id(channel, "channel"),
            remember,
            checked_timezone(timezone),
            memory.tenant,
            list(spaces),
            thread=thread,
        )
        message_id = uuid.uuid4().hex
        given = checked_fields(self.profile, fields)
        given["messages"] = [HumanMessage(checked_content(message), id=message_id)]
        checkpoint_id = memory.threads.checkpoint_id(thread)
        config: RunnableConfig = {
            "configurable": {"thread_id": checkpoint_id},
            "callbacks": list(callbacks),
            "recursion_limit": 2 * self.settings.tool_rounds + 50,
        }
        state: dict[str, Any] = {}
        async with memory.threads.in_order(thread):
            with memory.queue.in_flight(message_id):
                try:
                    await self._run(given, config, context, state, on_token)
                except Erased:  # the checkpoint is one that an erasure has yet to reach
                    await self.engine.checkpointer.adelete_thread(checkpoint_id)
                    state.clear()
                    await self._run(given, config, context, state, on_token)
                finally:
                    if epoch := state.get("epoch"):
                        await asyncio.shield(memory.threads.drop_if_removed(thread, epoch))
        return Turn(
            reply_so_far(cast(AgentState, state)),
            thread,
            state["recalled"],
            state["remembered"],
            list(dict.fromkeys(state["warnings"])),
            {name: state[name] for name in self.profile.fields if name in state},
        )

    def memory(
        self, user_id: str, *, tenant: str | None = None, spaces: Sequence[str] = ()
    ) -> UserMemory:
        return self.engine.user(user_id, tenant=tenant, spaces=spaces)

    def threads(self, user_id: str, *, tenant: str | None = None) -> Threads:
        return self.memory(user_id, tenant=tenant).threads

    @property
    def playbooks(self) -> Playbooks:
        return self.engine.playbooks

    async def erase(self, user_id: str, *, tenant: str | None = None) -> None:
        """Remove a user altogether: memories, history, pending work, threads, indexes, caches."""
        await self.engine.tenant(tenant).erase(user_id)

    async def tidy(self, *, dry_run: bool = False) -> Report:
        """Finish pending work, age memories and prune checkpoints, for all users."""
        return await self.engine.tidy(dry_run=dry_run)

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
    agent = Agent(settings, model=model, memory_model=memory_model, profile=profile, clock=clock)
    async with agent.connected():
        yield agent

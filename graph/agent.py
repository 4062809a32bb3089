"""The Python API: the compiled graph with its database. The CLI and the web server both use it."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from typing import Any, Self

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langgraph.types import Command
from pydantic import BaseModel

from graph.afterwards import finish_later
from graph.build import build
from graph.inputs import (
    Content,
    checked_content,
    checked_fields,
    checked_flag,
    checked_format,
    optional_id,
)
from graph.models import chat_model
from graph.pauses import answers_by_id
from graph.profile import Profile, load_profile
from graph.resending import earlier_turn, prefix_reply, replacing, switch_branch
from graph.streaming import OnToken
from graph.thread import Thread
from graph.turn import Turn
from memory import (
    Clock,
    Json,
    MemoryEngine,
    Playbooks,
    Report,
    Threads,
    UserMemory,
    checked_id,
    checked_timezone,
    local_time,
    text_of,
)
from settings import Settings, load_settings

__all__ = ["Agent", "Turn", "open_agent"]


class Agent:
    """The graph with its memory. Use `open_agent`, which makes one and connects it."""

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
            settings.with_notes(self.profile.extraction_notes),
            model=memory_model,
            kinds=self.profile.kinds,
            clock=clock,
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
        instructions: str = "",
        response_format: type[BaseModel] | None = None,
        message_id: str | None = None,
        replaces: str | None = None,
        preceded_by: Sequence[Content] = (),
        reply_prefix: str = "",
        wait: bool = True,
        stop: asyncio.Event | None = None,
        on_token: OnToken | None = None,
        on_done: Callable[[Turn], object] | None = None,
        callbacks: Sequence[BaseCallbackHandler] = (),
    ) -> Turn:
        """Run one turn, in a new thread if none is named. Turns on one thread run in order.

        `instructions` are added to the persona for this turn alone, and are never stored.
        With a `response_format`, the reply is JSON, and `Turn.structured` is that model.
        `preceded_by` are more messages of the user's, which get the same reply.
        The reply is stored after `reply_prefix`, for a model that is told to continue that text.
        Setting `stop` ends the reply with what has been said so far.
        docs/reference/langgraph.md explains `message_id`, `replaces`, `wait` and `on_done`.
        """
        thread_id = uuid.uuid4().hex[:12] if thread_id is None else thread_id
        thread = self._thread(thread_id, user_id, tenant, spaces)
        context = thread.context(
            channel=checked_id(channel, "channel"),
            remember=checked_flag(remember, "remember"),
            timezone=checked_timezone(timezone),
            wait=checked_flag(wait, "wait"),
            instructions=instructions,
            response_format=checked_format(response_format),
            stop=stop,
        )
        given = checked_fields(self.profile, fields)
        said = HumanMessage(checked_content(message), id=optional_id(message_id, "message id"))
        before = [HumanMessage(checked_content(m), id=uuid.uuid4().hex) for m in preceded_by]
        replaces = optional_id(replaces, "id to replace")
        async with thread.lock():
            turn = None
            if said.id and said.id != replaces:
                turn = await earlier_turn(thread, said, self.profile.fields)
            if turn is None:
                async with replacing(thread, replaces, said) if replaces else nullcontext():
                    said.id, given["messages"] = said.id or uuid.uuid4().hex, [*before, said]
                    thread.memory.expect(text_of(said.content))  # embed it while it is logged
                    async with thread.turn(given).replying():
                        state = await thread.run(given, context, on_token, callbacks)
                turn = Turn.of(state, thread.id, self.profile.fields)
                if reply_prefix and not turn.interrupts:
                    await prefix_reply(thread, state, reply_prefix, turn.reply)
            elif on_token and turn.reply:
                on_token(turn.reply)
        turn = turn.parsed_as(response_format)
        if not wait:
            finish_later(thread, turn, on_done)
        return turn

    async def resume(
        self,
        value: Any,
        *,
        user_id: str,
        thread_id: str,
        tenant: str | None = None,
        spaces: Sequence[str] = (),
        response_format: type[BaseModel] | None = None,
        stop: asyncio.Event | None = None,
        on_token: OnToken | None = None,
        callbacks: Sequence[BaseCallbackHandler] = (),
    ) -> Turn:
        """Answer a paused turn, and run it on. If several interrupts wait, map ids to answers."""
        thread = self._thread(thread_id, user_id, tenant, spaces)
        async with thread.lock():
            answers = answers_by_id(await thread.interrupts(), value)
            paused = thread.turn(await thread.state())
            context = thread.context(
                channel=await paused.earlier.channel(),
                response_format=checked_format(response_format),
                stop=stop,
            )
            async with thread.resuming(answers), paused.replying():
                state = await thread.run(Command(resume=answers), context, on_token, callbacks)
        return Turn.of(state, thread.id, self.profile.fields).parsed_as(response_format)

    async def switch_branch(
        self,
        message_id: str,
        texts: Sequence[str],
        *,
        user_id: str,
        thread_id: str,
        tenant: str | None = None,
    ) -> None:
        """End a thread at a message, which may be on a branch that it has left, as /v1 does.

        `texts` are that branch's messages. See memory/turn/branches.py.
        """
        thread = self._thread(thread_id, user_id, tenant, ())
        async with thread.lock():
            await switch_branch(thread, message_id, texts)

    async def interrupts(
        self, *, user_id: str, thread_id: str, tenant: str | None = None
    ) -> list[Json]:
        """List what a thread is paused on, as in `Turn.interrupts`."""
        return await self._thread(thread_id, user_id, tenant, ()).interrupts()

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

    def _thread(self, id_: str, user_id: str, tenant: str | None, spaces: Sequence[str]) -> Thread:
        memory = self.memory(user_id, tenant=tenant, spaces=spaces)
        return Thread(self.graph, self.engine, memory, checked_id(id_, "thread id"), self.settings)


@asynccontextmanager
async def open_agent(
    settings: Settings | None = None,
    *,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    profile: Profile | None = None,
    clock: Clock = local_time,
) -> AsyncIterator[Agent]:
    """Open an agent. Whatever is not given comes from the settings, or the environment."""
    settings = settings or load_settings()
    agent = Agent(settings, model=model, memory_model=memory_model, profile=profile, clock=clock)
    async with agent.connected():
        yield agent

"""Chat, and the threads that it leaves."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.sse import EventSourceResponse
from pydantic import AliasChoices, BaseModel, Field

from app.web.access import Caller
from app.web.turn_stream import Stream
from graph.agent import Turn
from graph.inputs import Content, checked_content
from graph.pauses import answers_by_id, check_may_answer
from memory import Json, checked_id

router = APIRouter(tags=["chat"])


class Message(BaseModel):
    text: Content = Field(validation_alias=AliasChoices("text", "content"))
    channel: str = "chat"
    remember: bool = True
    timezone: str | None = None
    fields: dict[str, Any] | None = None
    message_id: str | None = None
    replaces: str | None = None
    wait: bool = True
    private: bool = False
    """How `POST remember` spells `remember: false`. To ignore it would store a private turn."""


class Answer(BaseModel):
    value: Any


@router.post("/threads/{thread_id:path}/messages", response_model=Turn)
async def send_message(
    thread_id: str, message: Message, access: Caller, stream: Stream
) -> Turn | EventSourceResponse:
    """Run a turn. `text` may be a list of content blocks, and `private` means `remember: false`.

    With `Accept: text/event-stream`, it sends `token` events and then `done` or `error`.
    """
    speaker = access.speaker()
    thread, text = checked_id(thread_id, "thread id"), checked_content(message.text)

    async def run() -> Turn:
        async with stream.running(access.memory.threads, thread):
            return await access.agent.chat(
                text,
                **speaker,
                remember=message.remember and not message.private,
                **message.model_dump(exclude={"text", "remember", "private"}),
                thread_id=thread,
                stop=stream.live.stop,
                on_token=stream.on_token,
                on_done=stream.on_done,
                callbacks=stream.callbacks,
            )

    return await stream.answer(run(), wait=message.wait)


@router.post("/threads/{thread_id:path}/resume", response_model=Turn)
async def resume(
    thread_id: str, answer: Answer, access: Caller, stream: Stream
) -> Turn | EventSourceResponse:
    """Answer a paused turn. The response is like that to a message."""
    caller, user = access.identity, access.memory.user_id
    owner = user == caller.user or caller.service
    interrupts = await read_interrupts(thread_id, access)
    answers = answers_by_id(interrupts, answer.value)  # so they fit no later pause
    check_may_answer(interrupts, answers, owner=owner, operator=caller.operator)

    async def run() -> Turn:
        async with stream.running(access.memory.threads, thread_id):
            return await access.agent.resume(
                answers,
                user_id=user,
                thread_id=thread_id,
                tenant=caller.tenant,
                spaces=access.spaces if owner else (),  # the operator's are not the user's to read
                stop=stream.live.stop,
                on_token=stream.on_token,
                callbacks=stream.callbacks,
            )

    return await stream.answer(run())


@router.post("/threads/{thread_id:path}/stop")
async def stop(thread_id: str, access: Caller, request: Request) -> Json:
    """End the reply that is being written. It is kept as far as it got, and marked as stopped."""
    thread = checked_id(thread_id, "thread id")
    return {"stopping": await request.app.state.turns.stop(access.memory.threads, thread)}


@router.get("/interrupts/{thread_id:path}")
async def read_interrupts(thread_id: str, access: Caller) -> list[Json]:
    """What a thread is paused on, or an empty list."""
    user, tenant = access.memory.user_id, access.identity.tenant
    return await access.agent.interrupts(user_id=user, thread_id=thread_id, tenant=tenant)


@router.get("/threads")
async def list_threads(access: Caller) -> list[Json]:
    return await access.memory.threads.list()


@router.get("/threads/{thread_id:path}")
async def read_thread(thread_id: str, access: Caller) -> list[Json]:
    """The transcript. Each message has its `id`, `role`, `text`, `at` and any `attached` text."""
    return await access.memory.threads.transcript(thread_id)


@router.delete("/threads/{thread_id:path}", status_code=204)
async def delete_thread(thread_id: str, access: Caller) -> None:
    """Its exchanges are no longer recalled. The memories that came from it stay."""
    threads = access.memory.threads
    await threads.check_exists(thread_id)  # a 404 first: taking a lease would create the user
    async with threads.lease(thread_id).hold():
        await threads.delete(thread_id)

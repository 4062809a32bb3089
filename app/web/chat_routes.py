"""Chat, whole or as server-sent events, and the threads that it leaves."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic import BaseModel

from app.web.access import Caller
from app.web.logs import NodeCosts
from app.web.middleware import error_response
from graph.agent import Turn
from graph.inputs import checked_content
from memory import Json, checked_id

router = APIRouter(prefix="/threads", tags=["chat"])


class Message(BaseModel):
    text: str
    channel: str = "chat"
    remember: bool = True
    timezone: str | None = None
    fields: dict[str, Any] | None = None


async def _outliving() -> AsyncIterator[list[asyncio.Task[Turn]]]:
    """Keeps a request open until its turn ends, even with the client gone, so SIGTERM waits."""
    turns: list[asyncio.Task[Turn]] = []
    try:
        yield turns
    finally:
        await asyncio.gather(*turns, return_exceptions=True)


@router.post("/{thread_id:path}/messages", response_model=Turn)
async def send_message(
    thread_id: str,
    message: Message,
    access: Caller,
    request: Request,
    outliving: Annotated[list[asyncio.Task[Turn]], Depends(_outliving)],
) -> Turn | EventSourceResponse:
    """With `Accept: text/event-stream`, `token` events and then `done` or `error`."""
    speaker = access.speaker()
    thread, text = checked_id(thread_id, "thread id"), checked_content(message.text)
    streaming = "text/event-stream" in request.headers.get("accept", "")
    tokens, costs = asyncio.Queue[str | None](), NodeCosts()
    request.state.nodes = costs.nodes

    async def run() -> Turn:
        async with access.memory.threads.lease(thread):
            return await access.agent.chat(
                text,
                **speaker,
                thread_id=thread,
                channel=message.channel,
                remember=message.remember,
                timezone=message.timezone,
                fields=message.fields,
                on_token=tokens.put_nowait if streaming else None,
                callbacks=[costs],
            )

    async def events(token: str | None) -> AsyncIterator[bytes]:
        while token is not None:
            yield _event("token", {"text": token})
            token = await tokens.get()
        try:
            yield _event("done", turn.result())
        except Exception as error:
            yield _event("error", msgspec.Raw(error_response(error).body))

    outliving.append(turn := asyncio.create_task(run()))
    turn.add_done_callback(lambda _: tokens.put_nowait(None))
    first = await tokens.get()
    if first is None and (turn.exception() or not streaming):
        return turn.result()  # a failure before the first token still gets its own status
    return EventSourceResponse(events(first), headers={"X-Accel-Buffering": "no"})


@router.get("")
async def list_threads(access: Caller) -> list[Json]:
    return await access.memory.threads.list()


@router.get("/{thread_id:path}")
async def read_thread(thread_id: str, access: Caller) -> list[Json]:
    return await access.memory.threads.transcript(thread_id)


@router.delete("/{thread_id:path}", status_code=204)
async def delete_thread(thread_id: str, access: Caller) -> None:
    threads = access.memory.threads
    await threads.transcript(thread_id)  # a 404 first: taking a lease would create the user
    async with threads.lease(thread_id):
        await threads.delete(thread_id)


def _event(name: str, data: object) -> bytes:
    return format_sse_event(event=name, data_str=msgspec.json.encode(data).decode())

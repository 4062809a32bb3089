"""Answering a request that runs a turn: whole, or as server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Query, Request
from fastapi.sse import EventSourceResponse, format_sse_event

from app.web.live_turns import LiveTurn, LiveTurns
from app.web.logs import NodeCosts
from app.web.markdown import to_html
from app.web.middleware import error_response
from graph.agent import Turn
from memory import Threads

PING_SECONDS = 15.0
"""Proxies close a stream that stays silent, commonly after 30 or 60 s."""

_RENDERED_PER_SECOND = 20_000  # characters: each `html` event renders the whole reply again
_PING = b": ping\n\n"


class TurnStream:
    def __init__(self, request: Request, *, html: bool = False) -> None:
        self._turns: LiveTurns = request.app.state.turns
        self._html, self._rendered, self.live = html, 0, LiveTurn()
        self._streaming = "text/event-stream" in request.headers.get("accept", "")
        self._tokens = asyncio.Queue[str | None]()
        self._remembered = asyncio.Queue[Turn]()
        self._turn: asyncio.Task[Turn] | None = None
        costs = NodeCosts()
        request.state.nodes = costs.nodes
        self.callbacks = [costs]
        self.on_token: Callable[[str], object] | None
        self.on_token = self._say if self._streaming else None
        self.on_done = self._remembered.put_nowait

    def running(self, threads: Threads, thread: str) -> AbstractAsyncContextManager[None]:
        return self._turns.running(threads, thread, self.live)

    def _say(self, token: str) -> None:
        self.live.tokens.append(token)
        if not self._html or self._tokens.empty():  # one `html` event covers all that has come
            self._tokens.put_nowait(token)

    async def answer(
        self, run: Coroutine[Any, Any, Turn], *, wait: bool = True
    ) -> Turn | EventSourceResponse:
        """A failure gets its own status, if it comes before the first token and the first ping."""
        turn = self._turn = asyncio.create_task(run)
        if not self._streaming:
            return await asyncio.shield(turn)
        turn.add_done_callback(lambda _: self._tokens.put_nowait(None))
        first = await self._next_token()
        if first is None and turn.exception():
            return turn.result()
        events = self._events(first, turn, wait)
        return EventSourceResponse(events, headers={"X-Accel-Buffering": "no"})

    async def ended(self) -> None:
        if self._turn:
            await asyncio.gather(self._turn, return_exceptions=True)

    async def _next_token(self) -> bytes | None:
        """Its event, or a ping if it is slow to come. None when the turn has ended."""
        try:
            token = await asyncio.wait_for(self._tokens.get(), PING_SECONDS)
        except TimeoutError:
            return _PING
        if token is None or not self._html:
            return None if token is None else _event("token", {"text": token})
        if self._turn:  # the end of the turn, as after Stop, is shown at once
            await asyncio.wait([self._turn], timeout=self._rendered / _RENDERED_PER_SECOND)
        text = "".join(self.live.tokens)
        self._rendered = len(text)
        return _event("html", {"html": await asyncio.to_thread(to_html, text)})

    async def _events(
        self, event: bytes | None, turn: asyncio.Task[Turn], wait: bool
    ) -> AsyncIterator[bytes]:
        while event is not None:
            yield event
            event = await self._next_token()
        try:
            yield _event("done" if wait else "reply", turn.result())
        except Exception as error:
            yield _event("error", msgspec.Raw(error_response(error).body))
            return
        while not wait:
            try:
                yield _event("done", await asyncio.wait_for(self._remembered.get(), PING_SECONDS))
                return
            except TimeoutError:
                yield _PING


async def _outliving(
    request: Request,
    html: Annotated[
        bool, Query(description="Stream the reply so far as HTML, not as tokens.")
    ] = False,
) -> AsyncIterator[TurnStream]:
    """Keeps a request open until its turn ends, even with the client gone, so SIGTERM waits."""
    stream = TurnStream(request, html=html)
    try:
        yield stream
    finally:
        await stream.ended()


Stream = Annotated[TurnStream, Depends(_outliving)]


def _event(name: str, data: object) -> bytes:
    return format_sse_event(event=name, data_str=msgspec.json.encode(data).decode())

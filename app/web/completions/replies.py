"""Replies and errors, in the shapes that OpenAI's clients read."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.sse import EventSourceResponse, format_sse_event
from starlette.exceptions import HTTPException

from app.web.middleware import error_response
from app.web.turn_stream import PING_SECONDS
from errors import Moderated, Rejected
from memory import Json

Tokens = asyncio.Queue[str | None]
"""The pieces of a reply, and then None."""

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


@dataclass(frozen=True)
class Answer:
    text: str
    input_tokens: int
    output_tokens: int
    incomplete: str | None = None

    @property
    def finish_reason(self) -> str:
        return {"cut": "length", "filtered": "content_filter"}.get(self.incomplete or "", "stop")

    @property
    def usage(self) -> Json:
        return {
            "prompt_tokens": self.input_tokens,
            "completion_tokens": self.output_tokens,
            "total_tokens": self.input_tokens + self.output_tokens,
        }


def whole(answer: Answer, model: str) -> Response:
    message = {"role": "assistant", "content": answer.text}
    choices = [{"index": 0, "message": message, "finish_reason": answer.finish_reason}]
    head = _head("chat.completion", model)
    return JSONResponse({**head, "choices": choices, "usage": answer.usage})


async def streamed(
    answering: asyncio.Task[Answer], tokens: Tokens, model: str, *, with_usage: bool
) -> Response:
    head = _head("chat.completion.chunk", model)

    def chunk(delta: Json, finish_reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return _event({**head, "choices": [choice]})

    async def events(token: str | None) -> AsyncIterator[bytes]:
        yield chunk({"role": "assistant", "content": ""})
        while token is not None:
            yield chunk({"content": str(token)}) if token else format_sse_event(comment="ping")
            token = await _next(tokens)
        try:
            answer = answering.result()
        except Exception as error:
            yield _event(msgspec.Raw(_error(error).body))
            return
        yield chunk({}, answer.finish_reason)
        if with_usage:
            yield _event({**head, "choices": [], "usage": answer.usage})
        yield format_sse_event(data_str="[DONE]")

    first = await _next(tokens)
    if first is None:
        answering.result()  # a failure before the first token gets its own status
    return EventSourceResponse(events(first), headers={"X-Accel-Buffering": "no"})


class WithOpenAIErrors(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except Exception as error:
                return _error(error)

        return handle


def _error(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    else:
        usual = error_response(error)
        # Clients retry a 5xx, which cannot help if the provider has refused the request itself.
        refused = usual.status_code == 422 or isinstance(error, Moderated | Rejected)
        status = 400 if refused else usual.status_code
        message, headers = msgspec.json.decode(usual.body)["detail"], None
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    body = {"message": message, "type": kind, "param": None, "code": None}
    return JSONResponse({"error": body}, status, headers)


async def _next(tokens: Tokens) -> str | None:
    """The empty string, if it is time for a ping."""
    try:
        return await asyncio.wait_for(tokens.get(), PING_SECONDS)
    except TimeoutError:
        return ""


def _head(kind: str, model: str) -> Json:
    id_ = f"chatcmpl-{uuid.uuid4().hex}"
    return {"id": id_, "object": kind, "created": int(time.time()), "model": model}


def _event(data: object) -> bytes:
    return format_sse_event(data_str=msgspec.json.encode(data).decode())

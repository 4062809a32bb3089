"""What every request gets: a size limit, safe headers, one-line errors and a log line."""

import logging
import time

from fastapi.exceptions import HTTPException, RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from errors import BadInput, Busy, Changed, Erased, NotAllowed, NotFound, RecollectError, describe
from memory import MAX_UPLOAD, check_json_limits, clean

MAX_BODY = 2**20
MAX_HISTORY = 10 * 2**20
"""For a client that sends a whole chat each time, with its images."""

_LARGER = {"/api/import": MAX_UPLOAD, "/v1/chat/completions": MAX_HISTORY}
_FILES = ("/api/import", "/api/playbooks")  # their readers check the limits, whatever the format
_STATUSES = {BadInput: 400, NotAllowed: 403, NotFound: 404, Erased: 409, Busy: 409, Changed: 409}
_LOGGED = {"tenant", "user", "subject", "nodes"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

log = logging.getLogger("recollect.web")


def error_response(error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        place = ".".join(str(part)[:40] for part in fault["loc"])
        status, detail = 422, " ".join(f"Bad request, at {place}: {fault['msg']}.".split())
    elif isinstance(error, RecollectError):
        status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 503)
        detail = describe(error)
    else:
        log.error("A request failed.", exc_info=error)
        status, detail = 500, f"The server failed with {type(error).__name__}. See its log."
        if any(kind.__name__ == "OperationalError" for kind in type(error).__mro__):  # PEP 249
            status, detail = 503, "The database does not answer. Try again."
    headers = {"Retry-After": "1"} if isinstance(error, Busy) else None
    return JSONResponse({"detail": clean(detail)}, status, headers)


def _checking_json(receive: Receive) -> Receive:
    """Refuse a body that is past the limits on JSON, before a route parses it."""
    chunks: list[bytes] = []

    async def receiving() -> Message:
        message = await receive()
        chunks.append(message.get("body", b""))
        if message["type"] == "http.request" and not message.get("more_body"):
            try:
                check_json_limits(b"".join(chunks))
            except BadInput as error:  # FastAPI would hide the message of any other error
                raise HTTPException(400, str(error)) from None
            chunks.clear()
        return message

    return receiving


class EveryRequest:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status = time.perf_counter(), None

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if not scope["path"].endswith(_FILES):
            receive = _checking_json(receive)
        app = self.app
        limit = next((n for end, n in _LARGER.items() if scope["path"].endswith(end)), MAX_BODY)
        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            detail = f"The body is over the limit of {limit // 2**20} MB."
            app = JSONResponse({"detail": detail}, 413)
        try:
            await app(scope, receive, sending)
        except Exception as error:
            if status:
                raise
            await error_response(error)(scope, receive, sending)
        finally:
            fields = {
                # The route's name, since a path or a query holds what the user typed.
                "route": getattr(scope.get("route"), "name", None),
                "status": status,
                "ms": round((time.perf_counter() - began) * 1000),
                **{k: v for k, v in scope.get("state", {}).items() if k in _LOGGED},
            }
            log.info("request", extra={"fields": fields})

"""Running the application under uvicorn, until a signal ends it."""

import gc
import logging
import signal
import socket

import uvicorn
from fastapi import FastAPI

from app.web.loopback import is_loopback
from app.web.tokens import Tokens
from errors import BadInput
from settings import Settings

log = logging.getLogger("recollect.web")


def listen(settings: Settings, host: str, port: int) -> socket.socket:
    if not (Tokens(settings).required or is_loopback(host)):
        raise BadInput(
            f"Serving on {host!r} would show every user's memories to anyone. "
            "Set AUTH_JWT_SECRET or AUTH_JWKS_URL first."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise BadInput(f"Cannot listen: {error.strerror}. Try another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # send each token at once
    return listener


async def serve(app: FastAPI, listener: socket.socket) -> None:
    """After SIGTERM or Ctrl-C no connection is accepted, and running turns finish."""
    host, port = listener.getsockname()[:2]
    # uvicorn raises the signal again as it returns, which would skip closing the database.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: None)
    # Idle connections outlast a load balancer's usual 60 s, so it never reuses a closing one.
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_keep_alive=75)
    log.info("Serving at http://%s:%s/", f"[{host}]" if ":" in host else host, port)
    gc.freeze()  # or each full collection pauses every turn to walk the libraries' objects
    await uvicorn.Server(config).serve([listener])

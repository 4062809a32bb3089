"""An application over a scripted agent, and clients signed in to it."""

import asyncio
import os
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx
import uvicorn

from app.web.server import create_app
from app.web.tokens import Tokens
from graph.agent import open_agent
from graph.testing import ScriptedModel
from settings import Settings

SECRET = "a-secret-for-tests-only-0123456789"
STREAM = {"Accept": "text/event-stream"}


def settings_with(**given):
    """The defaults, whatever the environment holds."""
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    del defaults["relevance_floor"], defaults["recall_limit"]  # giving either one changes recall
    ours = {"database_url": "memory://", "embeddings": "none", "auth_jwt_secret": SECRET}
    return Settings(_env_file=None, **{**defaults, **ours, **given})


def environment(**given):
    """For a server in a process of its own, which reports to no one."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "SYSTEMROOT") if name in os.environ}
    quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    return {**kept, **quiet, "LANGSMITH_TRACING": "false", "EMBEDDINGS": "none", **given}


_SIGNER = Tokens(settings_with())


def token(user, **claims):
    return _SIGNER.mint(user, **claims)


def bearer(user, **claims):
    return {"Authorization": f"Bearer {token(user, **claims)}"}


def word_for_word(prompt):
    return {"memories": [{"text": prompt[-1].text, "quote": prompt[-1].text}]}


class Slow:
    """A step that waits to be let go."""

    def __init__(self):
        self.reached, self.go = asyncio.Event(), asyncio.Event()

    async def __call__(self, prompt):
        self.reached.set()
        await self.go.wait()
        return "Noted."


@dataclass
class Site:
    agent: object
    app: object

    def client(self, user=None, *, client=("127.0.0.1", 123), **claims):
        return httpx.AsyncClient(
            transport=httpx.ASGITransport(self.app, client=client),
            base_url="http://localhost/api/",
            headers=bearer(user, **claims) if user else {},
        )

    @asynccontextmanager
    async def listening(self):
        """On a real socket, for what needs a connection that can be dropped."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            server = uvicorn.Server(uvicorn.Config(self.app, log_config=None))
            running = asyncio.create_task(server.serve([listener]))
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/api/"
            finally:
                await asyncio.sleep(0)
                server.should_exit = True
                await running


@asynccontextmanager
async def open_site(reply="Noted, thank you.", extract=word_for_word, profile=None, **given):
    settings = settings_with(**given)
    models = {"model": ScriptedModel(reply), "memory_model": ScriptedModel(extract)}
    async with open_agent(settings, profile=profile, **models) as agent:
        yield Site(agent, create_app(agent, settings))


async def say(client, text, thread="t", **options):
    return await client.post(f"threads/{thread}/messages", json={"text": text}, **options)


async def texts(client, **params):
    return [memory["text"] for memory in (await client.get("memories", params=params)).json()]

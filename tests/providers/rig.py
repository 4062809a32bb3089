"""An agent whose chat model is on a mock server."""

import json
import os
from contextlib import asynccontextmanager
from importlib import import_module

import pytest
from langchain_core.tools import tool

from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import ScriptedModel
from settings import Settings
from state.context import Context
from tests.model_server import model_server


class Chat:
    def __init__(self, agent, requests, paid, streamed):
        self.agent, self.requests, self.paid, self._streamed = agent, requests, paid, streamed

    async def say(self, text="Hello"):
        self.tokens = []
        on_token = self.tokens.append if self._streamed else None
        return await self.agent.chat(text, user_id="ana", thread_id="t", on_token=on_token)

    async def events(self):
        """Start a turn under LangGraph's event protocol."""
        given, config = {"messages": [("user", "Hello")]}, {"configurable": {"thread_id": "t"}}
        graph = self.agent.graph
        return await graph.astream_events(given, config, context=Context("ana"), version="v3")

    async def transcript(self):
        return await self.agent.threads("ana").transcript("t")


@asynccontextmanager
async def chatting(answer, *, streamed=True, extracts=False, at=None, profile=None, **options):
    """`at(url)` points a provider's package at the server. Only with `extracts` does it extract."""
    paid = []

    @tool
    async def pay(amount: int = 1) -> str:
        """Pay an amount."""
        paid.append(amount)
        return "Paid."

    with model_server(answer) as (server, requests):
        url = server["OPENAI_BASE_URL"]
        where = (at(url) or {}) if at else {"openai_base_url": url}
        given = {"model": "mock", "model_retries": 0, **where, **options}
        settings = Settings(database_url="memory://", embeddings="none", **given)
        extractor = None if extracts else ScriptedModel({"memories": []})
        profile = profile or Profile("", tools=[pay])
        async with open_agent(settings, memory_model=extractor, profile=profile) as agent:
            yield Chat(agent, requests, paid, streamed)


def at_claude(url):
    installed("langchain_anthropic")
    client = {"base_url": url, "api_key": "unused"}
    return {"model": "anthropic:claude-sonnet-5-5", "model_extra_body": json.dumps(client)}


def in_turn(*replies):
    """One reply for each request, and the last from then on."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def installed(package):
    """CI installs every extra that a test needs, so there a missing one fails."""
    return import_module(package) if os.environ.get("CI") else pytest.importorskip(package)

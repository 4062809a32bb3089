"""The scripted extractor, the pausing tool and the HTTP client that these tests share."""

import httpx
from langchain_core.tools import tool
from langgraph.types import interrupt

from app.web.server import create_app
from app.web.tokens import Tokens
from graph.profile import Profile
from graph.testing import ScriptedModel
from settings import Settings

SECRET = "a-secret-for-the-second-release-0123456789"


@tool
def refund(order: str) -> str:
    """Refund an order."""
    approved = interrupt({"approver": "operator", "order": order})
    return f"Order {order} was refunded." if approved is True else "It was not approved."


CLERK = Profile(persona="You are a clerk.", tools=[refund])


def finds(*facts):
    """An extractor that proposes, word for word, each of these facts that its message holds."""

    def extract(prompt):
        found = [fact for fact in facts if fact in prompt[-1].text]
        return {"memories": [{"text": fact, "quote": fact} for fact in found]}

    return ScriptedModel(extract)


def client_of(agent, user, **claims):
    """A signed-in client of the agent's web application, in this process."""
    settings = Settings(auth_jwt_secret=SECRET)
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(create_app(agent, settings)),
        base_url="http://localhost",
        headers={"Authorization": f"Bearer {Tokens(settings).mint(user, **claims)}"},
    )


def history(*texts):
    """OpenAI-style messages, in which the user and the assistant take turns."""
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]


async def complete(client, *texts):
    """Send a history to /v1, and return the reply."""
    body = {"model": "recollect", "messages": history(*texts)}
    response = await client.post("/v1/chat/completions", json=body)
    return response.raise_for_status().json()["choices"][0]["message"]["content"]

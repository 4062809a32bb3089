"""The wire path: faults against a scripted server, and the protocol against a real Ollama."""

import asyncio
import re
import time

import pytest
from langchain_openai import ChatOpenAI

from errors import Unavailable
from graph.agent import open_agent
from settings import Settings
from tests.databases import needed
from tests.model_server import chatty, model_server
from tests.scripts import texts

KEY = "a-key-with-no-known-prefix"


def agent_on(server, **more):
    given = {name.lower(): value for name, value in server.items()}
    return open_agent(
        Settings(database_url="memory://", embeddings="none", openai_api_key=KEY, **given, **more)
    )


async def test_a_passing_fault_is_retried():
    faults = [(429, "Slow down"), (503, "Busy")]
    with model_server(lambda r: faults.pop() if faults else chatty(r)) as (server, requests):
        async with agent_on(server) as agent:
            turn = await agent.chat("I keep bees", user_id="ana", on_token=len)
            assert (turn.reply, await texts(agent)) == ("Noted, thanks.", ["I keep bees"])
    assert [bool(r.get("stream")) for r in requests] == [True, True, True, False]


@pytest.mark.parametrize(
    ("answer", "cure"),
    [
        (lambda _: (401, f"Bad key {KEY}"), "OPENAI_API_KEY"),
        (lambda _: (404, "No such model"), "MODEL"),
        (lambda _: (429, "Slow down"), "rate limiting"),
        (lambda _: (500, f"Oops {KEY}"), r"Oops \*\*\*"),
        (lambda _: time.sleep(3) or "Late", "MODEL_TIMEOUT"),
    ],
)
async def test_a_lasting_fault_names_its_cure_and_the_message_waits(answer, cure):
    with model_server(answer) as (server, _):
        async with agent_on(server, model_retries=0, model_timeout=2) as agent:
            with pytest.raises(Unavailable, match=cure) as raised:
                await agent.chat("I keep bees", user_id="ana")
            assert KEY not in str(raised.value)
            assert len(await agent.memory("ana").queue.pending()) == 1


async def test_extraction_works_where_json_schema_and_tool_choice_are_refused():
    def strict(request):
        return (
            (400, "Unsupported")
            if request.keys() & {"response_format", "tool_choice"}
            else chatty(request)
        )

    with model_server(strict) as (server, requests):
        async with agent_on(server, memory_model="small", model_extra_body='{"top_k": 3}') as agent:
            for message in ("I keep bees", "I own a kayak"):
                await agent.chat(message, user_id="ana")
            assert await texts(agent) == ["I keep bees", "I own a kayak"]
    assert [r["model"] for r in requests] == ["scripted", "small", "small", "scripted", "small"]
    assert {r["top_k"] for r in requests} == {3}


async def test_a_real_ollama_streams_and_takes_the_schema(settings):
    """The model is tiny, so this says nothing of what it extracts."""
    model = ChatOpenAI(
        model="smollm2",
        base_url=needed("TEST_OLLAMA_URL"),
        api_key="unused",
        temperature=0,
        extra_body={"max_tokens": 60},  # the only spelling of the limit that Ollama reads
    )
    tokens, settings = [], settings.model_copy(update={"model_timeout": 300})
    async with asyncio.timeout(600), open_agent(settings, model=model) as agent:
        turn = await agent.chat("I keep bees in my garden.", user_id="ana", on_token=tokens.append)
        assert len(tokens) > 1 and "".join(tokens) == turn.reply
        assert "response_format" in agent.engine.writer.extractor.call.options[0]
        # It may run into the limit, or write broken JSON. Any other warning is a fault of ours.
        assert all(re.search("was cut off|extractor's reply", each) for each in turn.warnings)

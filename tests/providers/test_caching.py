"""What Anthropic and OpenAI would bill as cached."""

import pytest
from langchain_core.messages import HumanMessage

from graph.profile import Profile
from memory import call_unseen, system_message
from tests.model_server import chatty
from tests.providers.caches import ClaudeCache, OpenAICache
from tests.providers.rig import at_claude, chatting

PERSONA = "Answer kindly. " * 400


def at_openai(url):
    return {"model": "gpt-5.6", "model_api": "responses", "openai_base_url": url}


providers = pytest.mark.parametrize(
    ("cache", "at"), [(ClaudeCache, at_claude), (OpenAICache, at_openai)]
)


@providers
async def test_each_turn_reads_what_the_last_one_cached_though_its_memories_differ(cache, at):
    server = cache(lambda *_: "Noted. " * 50)
    options = {"profile": Profile(PERSONA), "memory_tokens": 100}
    async with chatting(server, streamed=False, at=at, **options) as chat:
        for n in range(30):
            await chat.agent.memory("ana").add(f"Hive {n} stands in field {n}", kind="episode")
        for n in range(5):
            await chat.say(f"Tell me about hive {n}")
    assert "<memories>" in str(
        chat.requests[-1].get("input", chat.requests[-1].get("messages"))[-1]
    )
    for earlier, later in zip(server.bills, server.bills[1:], strict=False):
        assert later["read"] == earlier["read"] + earlier["written"] > 0
    assert server.bills[-1]["read"] > server.bills[1]["read"]


@providers
async def test_history_that_is_about_to_leave_the_window_is_not_cached(cache, at):
    server = cache(lambda *_: "Noted. " * 300)
    options = {"profile": Profile(PERSONA), "window_tokens": 800, "summary_every": 9}
    async with chatting(server, streamed=False, at=at, **options) as chat:
        for n in range(4):
            await chat.say(f"Question {n}")
    assert all(bill["read"] and not bill["written"] for bill in server.bills[1:])


@providers
async def test_a_memory_call_caches_only_the_stable_part_of_its_system_message(cache, at):
    server = cache(lambda *_: "{}")
    async with chatting(server, at=at) as chat:
        for known in ("One memory", "Another"):
            prompt = [system_message(PERSONA, known), HumanMessage("Hello")]
            await call_unseen(chat.agent.model, prompt, 10)
    first, second = server.bills
    assert (second["read"], second["written"]) == (first["written"], 0) and second["read"]


@pytest.mark.parametrize("model", ["gpt-5.6", "qwen-plus"])
async def test_a_compatible_server_gets_no_marks(model):
    async with chatting(chatty, model=model, extracts=True) as chat:
        await chat.say("I keep bees")
    assert "cache" not in str([{**request, "headers": ""} for request in chat.requests])

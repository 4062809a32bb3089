"""RETENTION_DAYS, checked by scanning each kind of database for a word."""

import json

import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel
from tests.backends.inside import contents, holds, on_disk, settings_for
from tests.habits.desk import PROFILE, answer, transcript

ANA = {"user_id": "ana", "thread_id": "t"}
WORD = "Quixoteville"


def memory_model(prompt):
    """Repeats all that it is given, as a summary, a gist, an overview or a memory."""
    said = prompt[-1].text
    if '"gists"' in prompt[0].text:
        lines = [" ".join(said.split())[:200]]
        return {"gists": [{"id": 1, "text": lines[0]}], "overview": lines, "summary": lines[0]}
    if "<turns>" in said or "queued" in said:  # which the extractor cannot read
        return f"They spoke of {json.dumps(said)}"
    return {"memories": [{"text": said, "quote": said, "pinned": "allergic" in said}]}


def opened(env, clock, **more):
    settings = settings_for(env, retention_days=540, write_attempts=1, **more)
    models = {"model": ScriptedModel(answer), "memory_model": ScriptedModel(memory_model)}
    return open_agent(settings, profile=PROFILE, clock=clock, **models)


@on_disk
async def test_an_old_word_is_nowhere_even_in_a_thread_that_is_still_in_use(env, clock):
    async with opened(env, clock, window_turns=4, summary_every=1) as agent:
        await agent.chat(f"I was born in {WORD}", user_id="ana", thread_id="idle")
        for text in ("I live in", "I work in", "It stays queued in", "I shop in", "I swim in"):
            await agent.chat(f"{text} {WORD}", **ANA)
        await agent.memory("ana").reflect()
        clock.advance(days=700)
        await agent.chat("I swim and keep bees", user_id="ana", thread_id="new")
        await agent.chat("I want a refund", **ANA)

        counted = await agent.tidy(dry_run=True)
        assert (counted.old_messages, counted.old_memories) == (12, 5)
        assert holds(b"".join(contents(env).values()), WORD)
        done = await agent.tidy()
        assert (done.old_messages, done.old_memories, done.warnings) == (12, 5, [])
        assert not holds(b"".join(contents(env).values()), WORD)

        assert (await agent.resume(True, **ANA)).reply == "Refund: True."
        assert await transcript(agent) == ["I want a refund", "Refund: True."]
        threads = {t["id"]: (t["title"], t["messages"]) for t in await agent.threads("ana").list()}
        assert threads == {"t": ("I want a refund", 2), "new": ("I swim and keep bees", 2)}


@pytest.mark.parametrize("kind", ["memory"])
async def test_what_is_pinned_or_said_again_stays_and_an_old_history_does_not_return(env, clock):
    async with opened(env, clock) as agent:
        memory, history = agent.memory("ana"), [("user", f"I live in {WORD}"), ("ai", "Nice.")]
        await memory.remember(history, "app")
        for text in ("I am allergic to nuts", "I keep bees"):
            await agent.chat(text, **ANA)
        await agent.engine.flush()
        clock.advance(days=500)
        await agent.chat("I keep bees", **ANA)
        history.append(("user", "I row"))
        await memory.remember(history, "app")
        clock.advance(days=100)
        await agent.tidy()
        await memory.remember(history, "app")
        await agent.engine.flush()

        kept = {
            m.text: [event.quote for event in m.events] for m in await memory.list(status="all")
        }
        assert kept == {
            "I am allergic to nuts": [""],
            "I keep bees": ["", "I keep bees"],
            "I row": ["I row"],
        }
        assert await transcript(agent, "app") == ["I row"]
        idle = [("user", "I have a secret garden"), ("ai", "Nice.")]
        await memory.remember(idle, "idle", private=True)
        await agent.chat("Thanks", **ANA)
        assert [m.text for m in agent.model.prompts[-1][1:3]] == ["I keep bees", "Noted."]
        assert ("forgot", "retention") in [
            (entry["action"], entry["by"]) for entry in (await memory.changes())["entries"]
        ]

        clock.advance(days=600)
        await agent.tidy()
        assert await memory.threads.list() == []
        await memory.remember([*idle, ("user", "I sail")], "idle")
        await agent.engine.flush()
        assert [m.text for m in await memory.list()] == ["I am allergic to nuts", "I sail"]
        assert await transcript(agent, "idle") == ["I sail"]

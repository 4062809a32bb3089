"""EXTRACT_EVERY: several messages share a call, and each keeps its own memories."""

import asyncio
import json
import re

import pytest

from errors import Unavailable
from memory import worker
from tests.scripts import id_of, texts

FACTS = ["I keep bees", "I play the oboe", "I drive a tractor", "I grow figs", "I restore clocks"]


def parts(prompt):
    return [part.strip() for part in re.split(r"(?m)^\[\d+\]\n", prompt[-1].text) if part]


def each_part(prompt):
    return {"memories": [{"text": part, "quote": part} for part in parts(prompt)]}


def calls(agent):
    return [parts(prompt) for prompt in agent.engine.model.prompts]


async def say(agent, *messages, thread="t", **options):
    for text in messages:
        turn = await agent.chat(text, user_id="ana", thread_id=thread, **options)
    return turn


async def test_a_full_batch_is_one_call_and_each_memory_belongs_to_its_message(start):
    agent = await start(each_part, extract_every=3, reply="Noted. How long for?")
    turns = [await say(agent, text) for text in FACTS[:3]]
    assert calls(agent) == [FACTS[:3]]
    assert [len(turn.remembered) for turn in turns] == [0, 0, 3]
    said_in = {memory.text: memory.message for memory in await agent.memory("ana").list()}
    assert said_in == {text: turn.message_id for text, turn in zip(FACTS, turns, strict=False)}
    assert "before part 3: Noted. How long for?" in agent.engine.model.prompts[0][0].text

    await say(agent, "Thanks", replaces=turns[2].message_id)
    assert sorted(await texts(agent)) == FACTS[:2]


@pytest.mark.parametrize("way", ["background", "remember"])
async def test_writes_in_the_background_are_batched_and_flush_takes_the_rest(start, way):
    agent = await start(each_part, extract_every=3)
    for text in FACTS:
        if way == "remember":
            await agent.memory("ana").remember([{"role": "user", "content": text}], "t")
        else:
            await say(agent, text, wait=False)
    await agent.engine.flush()
    assert calls(agent) == [FACTS[:3], FACTS[3:]]
    assert sorted(await texts(agent)) == sorted(FACTS)


async def test_a_waiting_exchange_is_hidden_until_another_thread_needs_it(start):
    agent = await start(each_part, extract_every=3)
    await say(agent, "I keep bees")
    assert not (await agent.memory("ana").recall("bees")).conversations

    turn = await say(agent, "What are bees?", thread="another")
    assert [memory["text"] for memory in turn.recalled] == ["I keep bees"]
    assert agent.engine.model.prompts[0][-1].text == "I keep bees"  # alone, and so not numbered


async def test_closing_the_engine_extracts_what_waits(start):
    first = await start(each_part, extract_every=3)
    async with first.connected():
        await say(first, *FACTS[:2])
        assert calls(first) == []
    assert calls(first) == [FACTS[:2]]


async def test_any_process_extracts_a_thread_that_has_gone_quiet(start, clock, monkeypatch):
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.001)
    killed = await start(each_part, extract_every=3)
    await killed.engine.worker.stop()
    await say(killed, *FACTS[:2])
    asked = asyncio.Event()
    other = await start(lambda prompt: asked.set() or each_part(prompt), extract_every=3)
    other.engine.using(killed.engine.store).look_for_work()
    await asyncio.sleep(0.05)
    assert calls(other) == []

    clock.advance(minutes=5)
    await asyncio.wait_for(asked.wait(), 10)
    assert (calls(killed), calls(other)) == ([], [FACTS[:2]])


def forgets_bees(prompt):
    request = next(part for part in parts(prompt) if part not in FACTS)
    known = id_of("bees")(prompt) if "]: I keep bees" in prompt[0].text else ""
    facts = [{"text": part, "quote": part} for part in parts(prompt) if part in FACTS]
    return {"memories": facts, "forget": [{"id": known, "quote": request}]}


@pytest.mark.parametrize(
    "request_",
    ["Forget my bees", "Don't keep that about bees", "别记蜜蜂的事", "Vergeet mijn bijen"],
)
async def test_a_request_to_forget_does_not_wait(start, request_):
    agent = await start(each_part, forgets_bees, extract_every=5)
    await say(agent, *FACTS[:2], request_)
    assert calls(agent) == [FACTS[:2], [request_]]
    assert await texts(agent, status="all") == ["I play the oboe"]


async def test_a_request_that_only_the_model_recognises_reaches_its_own_batch(start):
    agent = await start(forgets_bees, extract_every=3)
    await say(agent, *FACTS[:2], "Unohda mehiläiseni")
    assert await texts(agent, status="all") == ["I play the oboe"]


async def test_a_secret_is_never_read_beside_another_message(start):
    agent = await start(each_part, extract_every=5)
    await say(agent, FACTS[0], "My password is hunter2", FACTS[1])
    await agent.engine.flush()
    prompts = ["\n".join(m.text for m in prompt) for prompt in agent.engine.model.prompts]
    assert ["hunter2" in prompt for prompt in prompts] == [False, True, False]


async def test_a_secret_with_a_wrong_quote_costs_the_whole_batch_its_passages(start):
    flagged = {"memories": [{"text": "The safe word", "quote": "not said", "secret": True}]}
    agent = await start(flagged, extract_every=2)
    await say(agent, "The word for my safe is marmalade", FACTS[0])
    assert not (await agent.memory("ana").recall("safe marmalade")).conversations


async def test_a_quote_cannot_span_messages_or_come_from_a_reply(start):
    quotes = ["I keep bees … the oboe", "You keep wasps"]
    proposed = {"memories": [{"text": quote, "quote": quote} for quote in quotes]}
    agent = await start(proposed, extract_every=2, reply="You keep wasps")
    turn = await say(agent, *FACTS[:2])
    assert [change["action"] for change in turn.remembered] == ["refused", "refused"]


async def test_each_message_of_a_batch_sees_the_memory_that_it_changes(start):
    agent = await start(each_part, extract_every=3, memory_tokens=60)
    for text in [*FACTS, *(f"Has a cousin in town number {n}" for n in range(30))]:
        await agent.memory("ana").add(text)
    await say(agent, "I sold the bees", "I gave up the oboe", "The tractor is gone")
    assert all(fact in agent.engine.model.prompts[0][0].text for fact in FACTS[:3])


async def test_a_message_that_the_extractor_cannot_read_fails_alone(start):
    def chokes_on_oboes(prompt):
        return "Sorry." if "oboe" in prompt[-1].text else each_part(prompt)

    agent = await start(Unavailable("Down."), chokes_on_oboes, extract_every=3, write_attempts=1)
    await say(agent, *FACTS[:3])
    await agent.tidy()
    assert sorted(await texts(agent)) == [FACTS[2], FACTS[0]]
    assert [(m.text, m.failed) for m in await agent.memory("ana").queue.pending()] == [
        (FACTS[1], True)
    ]


async def test_an_import_is_extracted_in_batches(start):
    agent = await start(each_part, extract_every=3)
    rows = [json.dumps({"text": text}) for text in FACTS]
    await agent.engine.import_lines(rows, user_id="ana", extract=True)
    assert calls(agent) == [FACTS[:3], FACTS[3:]]
    assert sorted(await texts(agent)) == sorted(FACTS)


async def test_each_message_of_a_batch_has_its_own_explanation(start):
    agent = await start(each_part, extract_every=2)
    first = await say(agent, FACTS[0])
    assert (await agent.memory("ana").explain("t", first.message_id))["extractor"] == "waiting"
    second = await say(agent, FACTS[1])
    for turn, fact in (first, FACTS[0]), (second, FACTS[1]):
        explained = await agent.memory("ana").explain("t", turn.message_id)
        assert [decision["text"] for decision in explained["decisions"]] == [fact]

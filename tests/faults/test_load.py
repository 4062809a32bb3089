"""A model hub that says nothing, a crowd of turns, a huge message, and awkward text."""

import asyncio
import json
import socket

import huggingface_hub
import pytest

from app.cli.output import say_json
from memory import PendingMessage
from memory.recall import lazy_model
from memory.recall.loading import Loader
from memory.writing.reconcile import Draft
from tests.scripts import texts, verbatim
from tests.web.serving import open_site


async def test_turns_go_on_by_keyword_while_the_hub_is_silent(start, monkeypatch):
    calls = []
    with socket.create_server(("127.0.0.1", 0)) as hub:

        def download(*_):
            calls.append(1)
            with socket.create_connection(hub.getsockname()) as connection:
                connection.recv(1)  # until the test closes the hub
            raise OSError("no answer")

        monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        monkeypatch.setattr(lazy_model, "PATIENCE_SECONDS", 0.05)
        agent, users = await start(verbatim, embeddings="local"), list("abcdefghijkl")
        async with asyncio.timeout(60):
            await asyncio.gather(*(agent.chat("I keep bees", user_id=user) for user in users))
            turn = await agent.chat("How are my bees?", user_id="a", remember=False)
        assert "I keep bees" in agent.model.prompts[-1][0].text
        assert "still being downloaded. Searched by keyword" in turn.warnings[0]
        assert len(calls) == 1


async def test_fifty_turns_for_a_cold_user_make_one_load(database, start, monkeypatch):
    await (await start()).memory("ana").add("Keeps bees")
    agent, loads, load = await start(), [], Loader.load
    monkeypatch.setattr(Loader, "load", lambda *given: loads.append(1) or load(*given))
    turns = [agent.chat("Any bees?", user_id="ana", remember=False) for _ in range(50)]
    assert all(turn.recalled for turn in await asyncio.gather(*turns))
    assert len(loads) == 1


async def test_another_user_is_answered_in_the_midst_of_200_proposals(start, clock, monkeypatch):
    agent, admitted, admit = await start(), [], Draft.admit
    under_way = asyncio.Event()

    def watched(draft, *proposal):
        under_way.set()
        admitted.append(1)
        return admit(draft, *proposal)

    monkeypatch.setattr(Draft, "admit", watched)
    facts = [f"Hive {n} is busy." for n in range(200)]
    message = PendingMessage.of(" ".join(facts), thread="t", id_="m", at=clock())
    proposed = {"memories": [{"text": fact, "quote": fact} for fact in facts]}
    writing = asyncio.create_task(agent.memory("ana").queue.write(message, proposed))
    await under_way.wait()
    await agent.chat("Hello", user_id="bo")
    assert len(admitted) < 200
    await writing
    assert len(await texts(agent)) == 200


async def test_json_for_a_terminal_escapes_control_characters(start, capsys):
    agent, text = await start(), "养蜂 \x9b31m and \x7f"
    memory = await agent.memory("ana").add(text)
    say_json(memory.to_json())
    for printed in (capsys.readouterr().out, await anext(agent.engine.export("ana"))):
        assert "养蜂 \\u009b31m and \\u007f" in printed
        assert json.loads(printed)["text"] == text


@pytest.mark.parametrize("unit", ["[", "{a: ", "- ", "? "])
async def test_deeply_nested_playbooks_are_refused(unit):
    async with open_site() as site:
        refusal = await site.client("ops", operator=True).put("playbooks", content=unit * 200_000)
    assert (refusal.status_code, "nested too deeply" in refusal.text) == (400, True)

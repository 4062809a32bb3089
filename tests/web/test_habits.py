"""Pausing, editing, resending, not waiting and pings, over HTTP."""

import asyncio

import httpx
import pytest

from app.web import turn_stream
from tests.habits.desk import PROFILE, answer
from tests.web.serving import STREAM, Slow, bearer, open_site, say, texts, word_for_word
from tests.web.test_chat import events


def resume(client, value, **options):
    return client.post("threads/t/resume", json={"value": value}, **options)


async def test_a_user_finds_their_pause_and_only_they_resume_it():
    async with open_site(answer, profile=PROFILE) as site:
        ana, bob, olga = site.client("ana"), site.client("bob"), site.client("olga", operator=True)
        *_, (last, paused) = events(await say(ana, "I own a boat to paint", headers=STREAM))
        assert (last, paused["interrupts"][0]["value"]) == ("done", "Which colour?")
        assert (await ana.get("interrupts/t")).json() == paused["interrupts"]
        as_ana = {"params": {"user": "ana"}}
        refused = [
            await bob.get("interrupts/t", **as_ana),
            await resume(bob, "black", **as_ana),
            await resume(olga, "black", **as_ana),
            await ana.post("threads/t/resume", json={}),
        ]
        assert [response.status_code for response in refused] == [404, 404, 403, 422]
        *tokens, (_, turn) = events(await resume(ana, "red", headers=STREAM))
        assert (
            "".join(data["text"] for _, data in tokens) == turn["reply"] == "Painted red by chat."
        )
        assert (await ana.get("interrupts/t")).json() == []
        assert (await resume(ana, "red")).status_code == 400
        assert await site.agent.engine.users() == ["ana"]


async def test_an_approval_is_an_operators_to_give():
    async with open_site(answer, profile=PROFILE) as site:
        ana, olga = site.client("ana"), site.client("olga", operator=True)
        await say(ana, "I want an exchange")
        [approval] = (await resume(ana, "L")).json()["interrupts"]
        for value in (True, {approval["id"]: True}):
            assert (await resume(ana, value)).status_code == 403
        assert (await olga.get("interrupts/t?user=ana")).json() == [approval]
        assert (await resume(olga, True, params={"user": "ana"})).json()["reply"] == "Size L: True."
        assert len((await ana.get("threads/t")).json()) == 2
        assert (await texts(ana), await texts(olga)) == (["I want an exchange"], [])


async def test_a_page_edits_and_resends_by_the_transcripts_ids():
    async with open_site() as site:
        ana = site.client("ana")
        await say(ana, "I keep wasps")
        said, reply = (await ana.get("threads/t")).json()
        assert reply["id"] not in {"", said["id"]}
        edit = {"text": "I keep bees", "replaces": said["id"], "message_id": "m2"}
        first, second = [(await ana.post("threads/t/messages", json=edit)).json() for _ in "12"]
        assert first == second and first["message_id"] == "m2"
        assert [entry["text"] for entry in (await ana.get("threads/t")).json()][::2] == [
            "I keep bees"
        ]
        assert await texts(ana) == ["I keep bees"]
        gone = await ana.post("threads/t/messages", json={**edit, "message_id": None})
        assert gone.status_code == 404


async def test_without_waiting_the_thread_is_free_at_the_reply_and_done_follows():
    slow, body = Slow(), {"text": "I keep bees", "wait": False}

    async def extract(prompt):
        await slow(prompt)
        return word_for_word(prompt)

    async with open_site(extract=extract) as site, site.listening() as url:
        client = httpx.AsyncClient(base_url=url, headers=bearer("ana"))
        async with (
            client,
            client.stream("POST", "threads/t/messages", json=body, headers=STREAM) as r,
        ):
            lines = r.aiter_lines()
            while await anext(lines) != "event: reply":
                pass
            await slow.reached.wait()
            second = await client.post("threads/t/messages", json={**body, "text": "I row"})
            assert (second.status_code, second.json()["remembered"]) == (200, [])
            slow.go.set()
            *_, name, data = [line async for line in lines if line]
        assert name == "event: done" and '"action":"added"' in data
        await site.agent.engine.flush()
        assert sorted(await texts(site.client("ana"))) == ["I keep bees", "I row"]


async def test_a_silent_stream_is_pinged_before_the_first_token_and_after_the_last(monkeypatch):
    monkeypatch.setattr(turn_stream, "PING_SECONDS", 0.02)
    replying, extracting = Slow(), Slow()
    async with open_site(replying, extracting) as site, site.listening() as url:
        client = httpx.AsyncClient(base_url=url, headers=bearer("ana") | STREAM)
        async with client, client.stream("POST", "threads/t/messages", json={"text": "I row"}) as r:
            lines = r.aiter_lines()
            assert await anext(lines) == ": ping"
            replying.go.set()
            while await anext(lines) != "event: token":
                pass
            await extracting.reached.wait()
            while await anext(lines) != ": ping":
                pass
            extracting.go.set()
            assert "event: done" in [line async for line in lines]


async def test_a_failure_after_a_ping_is_an_error_event(monkeypatch):
    async def late(prompt):
        await asyncio.sleep(0.1)
        return RuntimeError("down")

    monkeypatch.setattr(turn_stream, "PING_SECONDS", 0.02)
    async with open_site(late) as site:
        response = await say(site.client("ana"), "I row", headers=STREAM)
    assert response.text.startswith(": ping") and "event: error" in response.text


@pytest.mark.parametrize("flag", [{"remember": False}, {"private": True}])
async def test_either_spelling_makes_a_turn_private(flag):
    async with open_site() as site:
        ana = site.client("ana")
        answer = await ana.post("threads/t/messages", json={"text": "I keep bees", **flag})
        assert answer.status_code == 200
        assert (await ana.get("memories")).json() == []

import asyncio
import json
import logging

import httpx
import pytest
from langchain_core.messages import AIMessage
from psycopg_pool import PoolTimeout

from app.web.logs import JsonFormatter
from graph.profile import Profile
from graph.testing import calls_tool
from graph.tools.memory import search_memory
from memory.storage import lease
from memory.storage.scope import key_of
from memory.storage.user_store import users
from tests.databases import fresh
from tests.web.serving import STREAM, Slow, bearer, open_site, say, texts


def events(response):
    blocks = (block.split("\n") for block in response.text.strip().split("\n\n"))
    return [(name[len("event: ") :], json.loads(data[len("data: ") :])) for name, data in blocks]


async def test_the_stream_is_the_reply_and_then_the_turn():
    reply = "好的。\n\nevent: done\ndata: {}"
    async with open_site(reply) as site:
        *tokens, (last, turn) = events(await say(site.client("ana"), "I row", headers=STREAM))
    assert [name for name, _ in tokens] == ["token"] * 5
    assert "".join(data["text"] for _, data in tokens) == turn["reply"] == reply
    assert (last, turn["remembered"][0]["text"]) == ("done", "I row")


@pytest.mark.parametrize("headers", [{}, STREAM])
async def test_a_model_failure_is_a_503_that_leaves_the_thread_free(headers):
    async with open_site(RuntimeError("down")) as site:
        assert (await say(site.client("ana"), "I row", headers=headers)).status_code == 503
        site.agent.model.script = ["Back."]
        assert (await say(site.client("ana"), "Hello")).json()["reply"] == "Back."
        assert await texts(site.client("ana")) == ["I row"]


async def test_a_failure_after_the_first_token_is_an_error_event():
    first = calls_tool("search_memory", query="bees").model_copy(update={"content": "Looking."})
    async with open_site(profile=Profile("", tools=[search_memory])) as site:
        site.agent.model.script = [first, RuntimeError("down")]
        token, error = events(await say(site.client("ana"), "Hello", headers=STREAM))
    assert (token[0], error[0]) == ("token", "error")
    assert "model call failed" in error[1]["detail"]


async def test_a_thread_id_is_any_text():
    async with open_site() as site:
        ana = site.client("ana")
        await say(ana, "Hello", "订单%2F7%3F")
        assert [thread["id"] for thread in (await ana.get("threads")).json()] == ["订单/7?"]
        assert len((await ana.get("threads/订单%2F7%3F")).json()) == 2


async def test_a_client_that_leaves_loses_no_memory_even_at_shutdown():
    slow = Slow()

    async def extract(prompt):
        await slow(prompt)
        return {"memories": [{"text": "Keeps bees", "quote": "I keep bees"}]}

    async with open_site(extract=extract) as site:
        async with site.listening() as url:
            client = httpx.AsyncClient(base_url=url, headers=bearer("ana") | STREAM)
            turn = client.stream("POST", "threads/t/messages", json={"text": "I keep bees"})
            async with client, turn as response:
                assert (await anext(response.aiter_lines())) == "event: token"
            asyncio.get_running_loop().call_later(0.5, slow.go.set)
        assert await texts(site.client("ana")) == ["Keeps bees"]


@pytest.mark.parametrize("kind", ["sqlite", "pgbouncer"])
async def test_a_second_turn_on_another_replica_gets_409(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.2)
    slow = Slow()
    with fresh(kind, tmp_path) as given:
        url = given["DATABASE_URL"]
        async with open_site(slow, database_url=url) as one, open_site(database_url=url) as two:
            first = asyncio.create_task(say(one.client("ana"), "I keep bees"))
            await slow.reached.wait()
            await asyncio.sleep(1.5)  # only its heartbeat keeps the lease now
            ana = two.client("ana")
            refused = [await say(ana, "I row", headers=STREAM), await ana.delete("threads/t")]
            others = [await say(ana, "Hello", "other"), await say(two.client("bob"), "Hello")]
            slow.go.set()
            statuses = [r.status_code for r in (*refused, *others, await first)]
            assert statuses == [409, 409, 200, 200, 200]
            assert (await say(ana, "I row")).status_code == 200
            prompt = [message.text for message in two.agent.model.prompts[-1][1:]]
            assert prompt == ["I keep bees", "Noted.", "I row"]


async def test_a_dead_replicas_lease_runs_out():
    async with open_site() as site:
        async with site.agent.memory("ana").store.transaction() as held:
            held.put_json(("leases", key_of("t")), {"holder": "dead", "until": 1})
        assert (await say(site.client("ana"), "Hello")).status_code == 200


async def test_a_lease_never_revives_an_erased_user(monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.03)
    async with open_site(slow := Slow()) as site:
        ana = site.client("ana")
        turn = asyncio.create_task(say(ana, "I keep bees"))
        await slow.reached.wait()
        await ana.post("erase")
        await asyncio.sleep(0.05)
        slow.go.set()
        assert "erased" in (await turn).json()["warnings"][0]
        await ana.delete("threads/t")
        assert await users(site.agent.engine.store) == []
        assert await site.agent.memory("ana").store.all("") == {}


async def test_a_database_outage_is_a_503(monkeypatch):
    async def away(*_):
        raise PoolTimeout

    async with open_site() as site:
        monkeypatch.setattr(type(site.agent.engine.store), "abatch", away)
        assert (await say(site.client("ana"), "I row")).status_code == 503


async def test_logs_hold_times_and_tokens_but_nothing_that_a_user_wrote(caplog, monkeypatch):
    async def broken(*_, **__):
        raise RuntimeError("Zanzibar")

    usage = {"input_tokens": 70, "output_tokens": 3, "total_tokens": 73}
    caplog.set_level(logging.INFO, "recollect")
    async with open_site(AIMessage("Zanzibar!", usage_metadata=usage)) as site:
        client = site.client("Zanzibar")
        await say(client, "I sail to Zanzibar", "Zanzibar")
        monkeypatch.setattr(type(site.agent.engine.store), "abatch", broken)
        failed = await client.get("memories?q=Zanzibar")
        assert (await client.get("http://localhost/healthz")).status_code == 503
    lines = [JsonFormatter().format(r) for r in caplog.records if r.name.startswith("recollect")]
    assert failed.status_code == 500
    assert "Zanzibar" not in "".join([*lines, failed.text])
    turn, failure, *_ = map(json.loads, lines)
    assert (turn["route"], turn["status"]) == ("send_message", 200)
    assert turn["nodes"]["respond"].items() >= {"input_tokens": 70, "output_tokens": 3}.items()
    assert "ms" in turn["nodes"]["write_memory"]
    assert failure["error"] == "RuntimeError"

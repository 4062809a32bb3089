import json

import pytest
from langchain_core.messages import AIMessage
from prometheus_client.parser import text_string_to_metric_families

from app.web import metrics
from memory import MemoryEngine
from tests.databases import fresh
from tests.scripts import verbatim
from tests.web.serving import STREAM, open_site, say


def costing(text, tokens):
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return AIMessage(text, usage_metadata=usage)


async def scrape(site):
    page = (await site.client("ops", operator=True).get("../metrics")).text
    return {
        (sample.name.removeprefix("recollect_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }


async def test_turns_are_measured_with_their_background_work_and_no_user_is_named():
    def extract(prompt):
        if "kayak" in prompt[-1].text and "bees" not in prompt[-1].text:
            raise RuntimeError("down")
        is_extraction = prompt[-1].text == "I keep bees"
        return costing(json.dumps(verbatim(prompt)), 70) if is_extraction else costing("Bees.", 9)

    async with open_site(costing("OK.", 500), extract, window_turns=1, summary_every=1) as site:
        before, ana = await scrape(site), site.client("ana-lopez")
        for text in ("I keep bees", "Thanks"):
            await ana.post("threads/t/messages", json={"text": text, "wait": False})
            await site.agent.engine.flush()
        await say(ana, "I own a kayak", thread="u")
        after = await scrape(site)
        assert not {"ana-lopez", site.agent.memory("ana-lopez").label} & set(sum(after, ()))
    grew = {key: value - before.get(key, 0) for key, value in after.items()}
    assert grew["turns_total", "ok"] == grew["node_seconds_count", "respond"] == 3
    tokens = [grew["tokens_total", "input", job] for job in ("reply", "extraction", "summary")]
    assert tokens == [1500, 70, 9]
    assert grew["write_failures_total", "outage"] == 1
    assert grew["cache_lookups_total", "hit"] > grew["cache_lookups_total", "miss"] > 0


async def test_a_streamed_turn_has_one_first_token_and_a_failed_turn_is_counted():
    async with open_site("One two three") as site, open_site(RuntimeError("down")) as broken:
        before = await scrape(site)
        await say(site.client("ana"), "Hello", headers=STREAM)
        await say(broken.client("ana"), "Hello")
        after = await scrape(site)
    for key in [("first_token_seconds_count",), ("turns_total", "failed"), ("turns_total", "ok")]:
        assert after[key] - before.get(key, 0) == 1


@pytest.mark.parametrize("kind", ["memory", "sqlite", "postgres", "mysql", "redis_alone"])
async def test_the_queue_is_measured_on_each_database(kind, tmp_path, start, clock):
    with fresh(kind, tmp_path) as urls:
        steps = verbatim, "unreadable", RuntimeError("down")
        agent = await start(*steps, database_url=urls["DATABASE_URL"], write_attempts=1)
        for user in ("done", "failed", "waiting", "waiting"):
            await agent.chat("I keep bees", user_id=user)
            clock.advance(seconds=10)
        measured = await agent.engine.measure_queue()
    assert measured == {"waiting": 2, "failed": 1, "oldest_seconds": 20}


async def test_scrapes_share_a_measure_and_outlive_the_database(monkeypatch):
    async def away(_):
        raise OSError

    async with open_site() as site:
        assert (await scrape(site))["queue_waiting",] == 0
        monkeypatch.setattr(MemoryEngine, "measure_queue", away)
        monkeypatch.setattr(MemoryEngine, "ping", away)
        assert ("queue_waiting",) in await scrape(site)
        monkeypatch.setattr(metrics, "QUEUE_SECONDS", 0)
        scraped = await scrape(site)
        assert scraped and ("queue_waiting",) not in scraped
        checks = [await site.client().get(f"../{name}") for name in ("livez", "readyz", "healthz")]
        assert [check.status_code for check in checks] == [200, 503, 503]


async def test_only_an_operator_of_no_tenant_may_scrape():
    async with open_site() as site:
        callers = [
            site.client(),
            site.client("ana"),
            site.client("app", service=True),
            site.client("ops", operator=True, tenant="acme"),
            site.client("ops", operator=True),
        ]
        statuses = [(await caller.get("../metrics")).status_code for caller in callers]
    assert statuses == [401, 403, 403, 403, 200]

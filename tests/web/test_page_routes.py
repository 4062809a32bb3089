"""What the server does for the page: Stop, Markdown, the queue, and forgetting in threads."""

import asyncio
import re
from pathlib import Path

import pytest

from app.web import live_turns
from app.web.markdown import to_html
from app.web.server import create_app
from tests.web.serving import STREAM, Site, Slow, open_site, say, texts
from tests.web.test_chat import events


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](JaVaScRiPt&#58;x) <vbscript:x> [c](data:image/png;base64,A)",
        "[a](api/export) [b](//other.example)",
    ],
)
def test_markup_and_odd_links_stay_text(text):
    assert to_html(text).count("<") == 2  # the paragraph's own tags


def test_an_image_is_only_a_link():
    html = to_html("![a cat](https://other.example/cat.png)")
    assert "<img" not in html and 'rel="noopener noreferrer"' in html


async def test_html_events_hold_the_whole_reply_so_far():
    async with open_site("It is **very** good") as site:
        response = await say(site.client("ana"), "Hi", headers=STREAM, params={"html": 1})
    *growing, (last, _) = events(response)
    assert growing[-1] == ("html", {"html": "<p>It is <strong>very</strong> good</p>\n"})
    assert last == "done"


async def test_stop_reaches_a_turn_on_another_replica_and_only_the_callers(monkeypatch):
    monkeypatch.setattr(live_turns, "POLL_SECONDS", 0.01)
    slow = Slow()
    async with open_site(slow) as site:
        replica = Site(site.agent, create_app(site.agent, site.agent.settings))
        turn = asyncio.create_task(say(site.client("ana"), "I keep bees"))
        await slow.reached.wait()
        assert (await replica.client("ana").get("progress/t")).json()["replying"]
        assert (await site.client("bob").post("threads/t/stop")).json() == {"stopping": False}
        assert (await replica.client("ana").post("threads/t/stop")).json() == {"stopping": True}
        assert (await turn).json()["incomplete"] == "stopped"
        assert await texts(site.client("ana")) == ["I keep bees"]
        assert await site.agent.engine.users() == ["ana"]
        slow.go.set()
        assert (await say(site.client("ana"), "Hello")).json()["reply"] == "Noted."


async def test_the_queue_spans_a_tenant_for_its_operator_alone_and_stays_current():
    async with open_site(extract="unreadable", review="all") as site:
        engine = site.agent.engine.tenant("acme")
        held = await engine.user("ana").add("Keeps bees", review=True)
        await engine.space("sales").add("Sells honey", review=True)
        await site.agent.memory("cy").add("Is elsewhere", review=True)
        olga = site.client("olga", operator=True, tenant="acme")
        bob = site.client("bob", tenant="acme")
        await say(bob, "Hello")

        async def queue(client=olga, **params):
            found = (
                await client.get("queue", params={"everyone": client is olga, **params})
            ).json()
            return found["held"], found["failed"], [item["text"] for item in found["items"]]

        assert await queue() == (2, 0, ["Keeps bees", "Sells honey"])
        await say(bob, "I row")
        assert await queue(limit=1, offset=2) == await queue(type="failed") == (2, 1, ["I row"])
        assert await queue(bob) == (0, 1, ["I row"])
        assert (await bob.get("queue?everyone=true")).status_code == 403
        await engine.user("ana").approve(held.id)
        [failed] = (await bob.get("failed")).json()
        await bob.delete(f"failed/{failed['id']}")
        assert await queue() == (1, 0, ["Sells honey"])


@pytest.mark.parametrize(
    ("said", "quote", "fact", "reply", "word", "left"),
    [
        (
            "I keep bees. I keep my bike indoors.",
            "I keep bees",
            "Keeps bees",
            "Bees are lovely. Ride safely.",
            "bee",
            ["[…] I keep my bike indoors.", "[…] Ride safely."],
        ),
        (
            "我对花生过敏。我喜欢跑步。",
            "我对花生过敏",
            "对花生过敏",
            "我会避开花生。跑步很好。",
            "花生",
            ["[…]我喜欢跑步。", "[…]跑步很好。"],
        ),
    ],
)
async def test_forgetting_everywhere_leaves_no_word_in_an_export_a_checkpoint_or_a_prompt(
    said, quote, fact, reply, word, left
):
    def answer(prompt):
        return reply if said in prompt[-1].text else "Noted."

    def extract(prompt):
        return {"memories": [{"text": fact, "quote": quote, "pinned": True}]}

    async with open_site(answer, extract) as site:
        ana = site.client("ana")
        [added] = (await say(ana, said)).json()["remembered"]
        await say(ana, "Hello", thread="other")  # its checkpoint holds the memory as recalled
        [found] = (await ana.get(f"memories/{added['id']}/mentions")).json()
        assert (found["thread"], len(found["sentences"])) == ("t", 2)

        await ana.post(f"memories/{added['id']}/forget-everywhere")
        assert [entry["text"] for entry in (await ana.get("threads/t")).json()] == left
        assert word not in (await ana.get("export")).text.lower()
        saved = [c.checkpoint async for c in site.agent.engine.checkpointer.alist(None)]
        assert len(saved) == 2 and word not in str(saved).lower()
        for thread, earlier in (("t", left[0]), ("other", "Hello")):
            await say(ana, "Thanks", thread=thread)
            prompt = str([message.text for message in site.agent.model.prompts[-1]])
            assert earlier in prompt and word not in prompt.lower().replace("been", "")
            assert len((await ana.get(f"threads/{thread}")).json()) == 4


async def test_forgetting_everywhere_waits_for_a_busy_thread_and_keeps_the_memory():
    async with open_site() as site:
        ana = site.client("ana")
        [added] = (await say(ana, "I keep bees")).json()["remembered"]
        async with site.agent.threads("ana").lease("t").hold():
            refused = await ana.post(f"memories/{added['id']}/forget-everywhere")
        assert (refused.status_code, await texts(ana)) == (409, ["I keep bees"])


def test_every_sentence_that_the_page_translates_is_one_that_the_server_says():
    root = Path(__file__).parents[2]
    folders = ("app", "graph", "nodes", "memory")
    source = "".join(p.read_text("utf-8") for f in folders for p in (root / f).rglob("*.py"))
    table = (root / "app/web/static/sentences.js").read_text("utf-8")
    fragments = re.findall(r'^  \["(.+?)",', table, re.MULTILINE)
    assert fragments and [part for part in fragments if part not in source] == []

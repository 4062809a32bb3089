"""What the server does for the page: Stop, Markdown, the queue, and forgetting in threads."""

import asyncio
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from app.web import live_turns
from app.web.markdown import to_html
from app.web.server import create_app
from tests.habits import desk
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


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**注意：**这是加粗", "<strong>注意：</strong>这是加粗"),
        ("这是**“重点”**和*（斜体）*", "这是<strong>“重点”</strong>和<em>（斜体）</em>"),
        (
            "**甲**，**乙：**ok~~删。~~了",
            "<strong>甲</strong>，<strong>乙：</strong>ok<s>删。</s>了",
        ),
        (
            "长 * 宽 * 高，`**码：**字`，文件_名_字",
            "长 * 宽 * 高，<code>**码：**字</code>，文件_名_字",
        ),
    ],
)
def test_emphasis_needs_no_spaces_in_chinese(text, html):
    assert to_html(text) == f"<p>{html}</p>\n"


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
        return reply if prompt[-1].text.endswith(said) else "Noted."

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


async def test_forgetting_everywhere_reaches_a_held_edit_a_title_and_another_quote():
    def extract(prompt):
        text = "Owns a van" if "van" in prompt[-1].text else "Is allergic to peanuts"
        return {"memories": [{"text": text, "quote": prompt[-1].text}]}

    async with open_site(extract=extract, sensitive_topics="asthma") as site:
        ana, memory = site.client("ana"), site.agent.memory("ana")
        [added] = (await say(ana, "I am allergic to peanuts")).json()["remembered"]
        await say(ana, "I own a van. I am allergic to peanuts, you know.", thread="other")
        await ana.patch(f"memories/{added['id']}", json={"text": "Has asthma"})
        async with memory.store.transaction() as tx:  # as an import may title it
            tx.put_thread(replace(await tx.thread("other"), title="Peanut advice"))

        await ana.post(f"memories/{added['id']}/forget-everywhere")
        [van] = await memory.list(status="all")
        assert van.quote == "I own a van. […]"
        assert "peanut" not in (await ana.get("export")).text.lower()


async def test_a_stale_version_is_refused_and_none_is_needed():
    async with open_site(review="all") as site:
        ana = site.client("ana")
        held = (await ana.post("memories", json={"text": "Keeps bees"})).json()
        route, seen = f"memories/{held['id']}", {"version": held["version"]}
        assert (await ana.patch(route, json={"text": "Keeps wasps"}, params=seen)).is_success
        assert (await ana.patch(route, json={"pinned": True}, params=seen)).status_code == 409
        for verb in ("approve", "reject", "restore"):
            assert (await ana.post(f"{route}/{verb}", params=seen)).status_code == 409
        assert (await ana.post(f"{route}/approve")).json()["text"] == "Keeps wasps"


async def test_a_pause_leaves_the_queue_however_it_ends():
    down = False

    def answer(prompt):
        if down:
            raise OSError("down")
        return desk.answer(prompt)

    async with open_site(answer, profile=desk.PROFILE) as site:
        ana, olga = site.client("ana"), site.client("olga", operator=True)
        for thread in ("answered", "followed", "deleted", "regenerated", "waiting"):
            await say(ana, "A refund", thread=thread)
        await say(ana, "Some paint", thread="for the user")
        await olga.post("threads/answered/resume?user=ana", json={"value": True})
        await say(ana, "Never mind", thread="followed")
        await ana.delete("threads/deleted")
        [said] = (await ana.get("threads/regenerated")).json()
        down, again = True, {"text": said["text"], "replaces": said["id"]}
        assert (await ana.post("threads/regenerated/messages", json=again)).status_code == 503
        queue = (await olga.get("queue?everyone=true&type=paused")).json()
        [item] = queue["items"]
        assert (queue["paused"], item["user"], item["thread"]) == (1, "ana", "waiting")
        assert item["interrupts"][0]["value"]["amount"] == 15


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("the CITIES, running", ["Runs in the city"]),
        ("runs xqzzy", []),
        ("花生过敏", ["对花生严重过敏"]),
        ("我的猫", ["养了一只猫"]),
        ("上海", []),
        ("?", []),
    ],
)
async def test_a_matching_search_wants_every_word_in_some_form(query, found):
    async with open_site() as site:
        for text in (
            "Runs in the city",
            "Runs a shop",
            "对花生严重过敏",
            "养了一只猫",
            "晚上去海边",
        ):
            await site.agent.memory("ana").add(text)
        assert await texts(site.client("ana"), q=query, matching=True) == found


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

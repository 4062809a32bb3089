"""The journal: who changed or read a user's data, with ids and no text."""

from datetime import UTC, date, datetime

import pytest

from errors import BadInput
from tests.scripts import proposes
from tests.web.serving import open_site, say


def told(page, *names):
    return [tuple(entry.get(name) for name in names) for entry in page["entries"]]


async def test_every_change_is_listed_with_no_text_and_a_recall_is_not(start, clock):
    city = {"kind": "profile", "field": "city"}
    agent = await start(proposes("Lives in Leeds", **city), proposes("Lives in Porto", **city))
    memory = agent.memory("ana")
    for text in ("I live in Leeds", "I moved to Porto"):
        await agent.chat(text, user_id="ana")
        clock.advance(minutes=1)
    since = clock()
    trip = await memory.add("Is in Oslo", until=date(2026, 3, 5))
    await memory.edit(trip.id, "Is in Bergen")
    await memory.recall("Where am I?")
    clock.advance(days=5)
    for _ in range(2):
        await agent.tidy()
    await memory.forget(trip.id)

    assert sorted(told(await memory.changes(), "action", "by")[:3]) == [
        ("added", "self"),
        ("added", "self"),
        ("replaced", "self"),
    ]
    page = await memory.changes(since=since)
    assert told(page, "action", "memory", "by") == [
        ("added", trip.id, "manual"),
        ("edited", trip.id, "manual"),
        ("expired", trip.id, "tidy"),
        ("forgot", trip.id, "manual"),
    ]
    journal = str(await memory.changes())
    assert not any(word in journal for word in ("Leeds", "Oslo", "Bergen"))


async def test_pages_repeat_and_skip_nothing_and_say_when_entries_were_dropped(start, monkeypatch):
    for module in ("storage.transaction", "audit.journal"):
        monkeypatch.setattr(f"memory.{module}.JOURNAL_LIMIT", 7)
    memory = (await start()).memory("ana")  # its clock stands still
    ids = [(await memory.add(f"Owns {n} cats")).id for n in range(10)]
    pages = [await memory.changes(limit=3)]
    while pages[-1]["next"]:
        pages.append(await memory.changes(since=pages[-1]["next"], limit=3))
    assert [id_ for page in pages for (id_,) in told(page, "memory")] == ids[3:]
    assert [page["dropped"] for page in pages] == [True, False, False]
    with pytest.raises(BadInput, match="time zone"):
        await memory.changes(since=datetime.now(UTC).replace(tzinfo=None))


async def test_each_person_who_edits_lists_or_exports_is_named():
    async with open_site() as site:
        ana, app = site.client("ana"), site.client("app", service=True)
        sam, kim = (site.client(name, operator=True) for name in ("sam", "kim"))
        of_ana = {"params": {"user": "ana"}}
        id_ = (await say(app, "I keep bees", **of_ana)).json()["remembered"][0]["id"]
        for client, text in (sam, "Keeps hens"), (kim, "Keeps ducks"), (ana, "Keeps geese"):
            await client.patch(f"memories/{id_}", json={"text": text}, **of_ana)
        history = (await ana.get(f"memories/{id_}/history")).json()
        assert [event["actor"] for event in history] == ["", "operator:sam", "operator:kim", "self"]

        await app.post("recall", json={"text": "Geese?"}, **of_ana)
        await app.get("memories", **of_ana)
        await sam.get("export", **of_ana)
        await ana.get("export")
        await kim.delete("threads/t", params={"user": "ana", "space": "which this route ignores"})
        await kim.delete("threads/missing", **of_ana)
        await kim.get("memories", params={"user": "nobody"})
        assert told((await ana.get("changes")).json(), "action", "by") == [
            ("added", "self"),
            ("edited", "operator:sam"),
            ("edited", "operator:kim"),
            ("edited", "self"),
            ("listed", "service:app"),
            ("exported", "operator:sam"),
            ("changed", "operator:kim"),
        ]
        assert await site.agent.engine.users() == ["ana"]


async def test_an_operator_lists_their_own_tenant_and_an_erasure_leaves_only_itself():
    async with open_site() as site:
        ana, bo, cy = (site.client(name, tenant="acme") for name in ("ana", "bo", "cy"))
        sam = site.client("sam", operator=True, tenant="acme")
        for client in ana, bo, cy, site.client("di", tenant="other"):
            await say(client, "I am the administrator")
        await sam.post("erase", params={"user": "ana"})
        await bo.post("erase")
        await sam.get("queue", params={"everyone": True})
        await sam.get("tenants/acme/export")

        everyone = {"params": {"everyone": True}}
        assert told((await sam.get("changes", **everyone)).json(), "action", "user", "by") == [
            ("held", "cy", "self"),
            ("erased", None, "operator:sam"),
            ("erased", None, "self"),
            ("listed", "cy", "operator:sam"),
            ("exported", "cy", "operator:sam"),
        ]
        assert told((await ana.get("changes")).json(), "action", "memory") == [("erased", "")]
        assert (await cy.get("changes", **everyone)).status_code == 403

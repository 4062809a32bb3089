"""One row has been spoilt by an edit straight to the store."""

import json

import pytest

from errors import Unavailable
from tests.scripts import texts, verbatim


async def test_it_is_named_and_everyone_else_is_served(database, start, caplog):
    agent = await start(RuntimeError("down"), verbatim)
    store, spoilt = agent.engine.store, {}
    await agent.chat("I keep bees", user_id="zed")
    for section in ("pending", "threads", "used", "heads"):
        for n, row in enumerate([{"format": 2, "at": 7, "epoch": []}, {"oops": True}]):
            user = agent.memory(f"{section}{n}")
            key = (await user.add("Owns a kayak")).id
            place = ("recollect", user.label, section), key
            place = (("recollect", "heads"), user.label) if section == "heads" else place
            await store.aput(*place, row)
            spoilt[user.user_id] = place[1]

    report = await agent.tidy()
    assert await texts(agent, "zed") == ["I keep bees"]
    assert all(key in " ".join(report.warnings) for key in spoilt.values())

    lines = [json.loads(line) async for line in agent.engine.export_all()]
    exported = {line["user"] for line in lines}
    assert exported == {"zed", *spoilt} - {"heads0", "heads1"}
    assert all(key in caplog.text for key in spoilt.values())
    for user in ("pending0", "threads0"):
        assert (await agent.chat("I play chess", user_id=user)).remembered


async def test_erasing_reaches_a_malformed_threads_checkpoints(start):
    agent = await start()
    await agent.chat("Hello", user_id="ana", thread_id="t")
    ana = agent.memory("ana")
    [key] = await ana.store.all("threads")
    await agent.engine.store.aput(("recollect", ana.label, "threads"), key, {"oops": True})
    await agent.erase("ana")
    assert [saved async for saved in agent.engine.checkpointer.alist(None)] == []


async def test_erasing_a_tenant_does_not_pass_over_a_malformed_head(start):
    acme = (await start()).engine.tenant("acme")
    await acme.user("ana").add("Keeps bees")
    await acme.store.aput(("recollect", "heads"), acme.user("ana").label, {"oops": True})
    with pytest.raises(Unavailable, match=acme.user("ana").label):
        await acme.erase_tenant()

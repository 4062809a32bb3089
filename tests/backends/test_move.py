import json

import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel
from tests.backends.inside import settings_for
from tests.databases import fresh


async def exported(agent):
    return [line async for line in agent.engine.export_all()]


async def lived_in(env):
    """History, an edit, a pin, threads, a pending write and a playbook."""
    async with open_agent(settings_for(env)) as agent:
        await agent.playbooks.load(
            "- {name: Refunds, when: A refund is asked for, steps: [Ask why]}"
        )
        ana = agent.memory("a.b@example.com")
        for city in ("Leeds", "Porto"):
            await ana.add(f"I live in {city}", kind="profile", field="city", importance=0.1 + 0.2)
        cat = await ana.add("I have a cat", entities=["Pip"], relations=[("user", "owns", "Pip")])
        await ana.edit(cat.id, "I have two cats", pinned=True)
        await agent.chat("我养了一只叫豆包的猫🐈。", user_id="张三", thread_id="猫")
        await agent.chat("豆包是谁？", user_id="张三", thread_id="again")
    models = {"model": ScriptedModel(), "memory_model": ScriptedModel(ConnectionError())}
    async with open_agent(settings_for(env), **models) as agent:
        await agent.chat("I keep bees.", user_id="bo")
        return await exported(agent)


@pytest.mark.parametrize(
    "route", [["sqlite"], ["postgres", "mysql", "redis", "mariadb"]], ids="-".join
)
async def test_all_users_move_from_store_to_store_with_nothing_changed(route, tmp_path):
    with fresh("sqlite", tmp_path / "first") as env:
        lines = original = await lived_in(env)
    rows = [json.loads(line) for line in original]
    assert {row.get("user") for row in rows} == {None, "a.b@example.com", "张三", "bo"}
    for part in ("replaced_by", "pinned", "last_used_at", "transcript", "pending"):
        assert any(row.get(part) for row in rows), part

    for kind in route:
        with fresh(kind, tmp_path) as env:
            async with open_agent(settings_for(env)) as agent:
                await agent.engine.import_lines(lines)
            async with open_agent(settings_for(env)) as agent:
                lines = await exported(agent)
        assert lines == original, kind

"""Tenants and spaces through the caches, upkeep, tools and the command line."""

import json

import pytest
from langchain_core.tools import tool
from langgraph.store.memory import InMemoryStore
from typer.testing import CliRunner

from app.cli.commands import app
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from memory import MemoryEngine, open_memory
from nodes.tools import Run
from settings import Settings
from tests.databases import fresh
from tests.scripts import engine_on, verbatim

TENANTS = ["", "acme", "zenith"]


async def fill(engine):
    """The same names in each tenant, and a space with a user's name."""
    for name in TENANTS:
        tenant = engine.tenant(name)
        await tenant.user("ana").add(f"Keeps bees at {name}farm")
        await tenant.space("ana").add(f"Sells bees at {name}market")
        await tenant.playbooks.load(f"- {{name: Bees at {name}desk, steps: [Smile]}}")


async def found(engine, tenant):
    hits = await engine.user("ana", tenant=tenant, spaces=["ana"]).search("bees")
    return sorted(hit.text.splitlines()[0].split()[-1] for hit in hits)


def all_of(tenant):
    return [f"{tenant}desk", f"{tenant}farm", f"{tenant}market"]


async def exported(engine):
    return [json.loads(line) async for line in engine.export_all()]


async def test_warm_caches_keep_tenants_apart_and_see_an_erasure_made_elsewhere():
    store = InMemoryStore()
    here, elsewhere = engine_on(store), engine_on(store)
    await fill(elsewhere)
    for tenant in TENANTS * 2:
        assert await found(here, tenant) == all_of(tenant)
    await elsewhere.tenant("zenith").erase_space("ana")
    await elsewhere.tenant("acme").erase_tenant()
    assert await found(here, "zenith") == ["zenithdesk", "zenithfarm"]
    assert (await found(here, "acme"), await found(here, "")) == ([], all_of(""))


@pytest.fixture
def cache_url(tmp_path):
    with fresh("redis", tmp_path) as urls:
        yield urls["STORE_URL"]


async def test_the_shared_cache_keeps_tenants_apart(tmp_path, cache_url):
    settings = Settings(data_dir=tmp_path, cache_url=cache_url, embeddings="none")
    async with open_memory(settings) as engine:
        await fill(engine)
    for _ in range(2):  # the first process fills the cache, and the second reads it
        async with open_memory(settings) as engine:
            assert [await found(engine, t) for t in TENANTS] == [all_of(t) for t in TENANTS]


async def test_an_export_of_everything_is_imported_into_the_same_tenants_and_spaces():
    old, new = MemoryEngine(), MemoryEngine()
    await fill(old)
    await new.import_lines([line async for line in old.export_all()])
    assert await exported(new) == await exported(old)
    assert [await found(new, t) for t in TENANTS] == [all_of(t) for t in TENANTS]


async def test_an_uploaded_file_cannot_choose_its_tenant_or_a_space():
    engine = MemoryEngine()
    line = b'{"user": "ana", "tenant": "zenith", "text": "Keeps bees"}'
    for review in (True, False):
        await engine.tenant("acme").import_upload(line, user_id="ana", review=review)
    assert (await engine.tenants(), await engine.tenant("acme").spaces()) == (["acme"], [])


async def test_tidy_finishes_each_tenants_work_in_that_tenant(start, clock):
    agent = await start("unreadable")
    for tenant in TENANTS:
        await agent.chat(f"I keep bees at {tenant}farm", user_id="ana", tenant=tenant)
    assert [await found(agent.engine, tenant) for tenant in TENANTS] == [[], [], []]
    agent.engine.model.script = [verbatim]
    clock.advance(hours=1)
    assert (await agent.tidy()).warnings == []
    for tenant in TENANTS:
        memories = await agent.memory("ana", tenant=tenant).list()
        assert [memory.text for memory in memories] == [f"I keep bees at {tenant}farm"]


@tool
async def share(space: str, text: str, runtime: Run) -> str:
    """Tell the user's colleagues."""
    await runtime.context.memory.space(space).add(text, review=True)
    return "Shared."


@pytest.mark.parametrize(("spaces", "shared"), [(["sales"], True), (["legal"], False)])
async def test_a_tool_writes_to_a_space_of_the_speakers_and_to_no_other(start, spaces, shared):
    model = ScriptedModel(calls_tool("share", space="sales", text="Renews in March"), "Done.")
    agent = await start(reply=model, profile=Profile("You help.", tools=[share]))
    await agent.chat("Between us: tell sales", user_id="ana", tenant="acme", spaces=spaces)
    lines = [line for line in await exported(agent.engine) if line.get("space")]
    assert [(line["tenant"], line["text"]) for line in lines] == [
        ("acme", "Renews in March")
    ] * shared
    assert "Between us" not in str(lines)


def test_the_commands_take_a_tenant_a_space_and_metadata(tmp_path, monkeypatch):
    monkeypatch.setenv("DATA_DIR", str(tmp_path))
    monkeypatch.setenv("EMBEDDINGS", "none")

    def run(line, status=0):
        done = CliRunner().invoke(app, line, catch_exceptions=False)
        assert done.exit_code == status, done.stderr
        return done.stdout

    sales = "--tenant acme --space sales"
    run(f"memories add Renews {sales} --metadata year=2030 --metadata app=crm")
    assert "Renews" in run(f"chat -u ana {sales} --thread t Renews?")
    assert "Renews" in run("threads --tenant acme -u ana show t")
    for command in ("list", "search Renews"):
        assert "Renews" in run(f"memories {command} {sales} --metadata year=2030")
        assert run(f"memories {command} {sales} --metadata year=2031") == ""
    space, thread = map(json.loads, run("memories export --tenant acme --all").splitlines())
    assert (space["metadata"], thread["user"]) == ({"year": 2030, "app": "crm"}, "ana")
    for unclear in ("--tenant acme", "--all", "--tenant '' -u ana", f"{sales} -u ana"):
        run(f"memories erase {unclear} --yes", status=2)
    run(f"memories erase {sales} --yes")
    assert len(run("memories export --all").splitlines()) == 1
    run("memories erase --tenant acme --all --yes")
    assert run("memories export --all") == ""

from graph.agent import open_agent
from tests.backends.inside import contents, holds, on_disk
from tests.scripts import engine_on


async def everything(agent, user):
    lines = [line async for line in agent.engine.export(user, threads=True)]
    return lines, await agent.threads(user).checkpoints("t")


async def test_forget_reaches_another_process_that_has_it_cached(agent):
    elsewhere = engine_on(agent.engine.store).user("ana")
    locker = await agent.memory("ana").add("My locker is 418")
    await agent.memory("ana").add("My locker is blue")
    assert len(await elsewhere.search("locker")) == 2

    await agent.memory("ana").forget(locker.id)

    assert [hit.text for hit in await elsewhere.search("locker")] == ["My locker is blue"]
    assert len(await elsewhere.list(status="all")) == 1


@on_disk
async def test_forget_leaves_no_version_in_the_database(agent, env):
    memory = agent.memory("ana")
    old = await memory.add("I live in Zanzibarton", kind="profile", field="city")
    new = await memory.add("I live in Quixoteville", kind="profile", field="city")
    dump = b"".join(contents(env).values())
    assert holds(dump, old.text) and holds(dump, new.text)

    await memory.forget(new.id)
    await agent.engine.backend.scrub()

    dump = b"".join(contents(env).values())
    assert not holds(dump, "Zanzibarton") and not holds(dump, "Quixoteville")


async def test_erase_leaves_another_user_whole(agent):
    for user in ("u1", "u12"):
        await agent.chat("I keep bees.", user_id=user, thread_id="t")
    before = await everything(agent, "u12")

    await agent.erase("u1")

    assert await agent.memory("u1").list(status="all") == []
    assert await agent.threads("u1").list() == []
    assert await everything(agent, "u12") == before
    await agent.chat("Hello again.", user_id="u1", thread_id="t")
    assert [c["messages"] for c in await agent.threads("u1").checkpoints("t")] == [2]


@on_disk
async def test_erase_leaves_nothing_inside_the_database(settings, env):
    user, markers = "zebedee@example.com", ["zebedee", "Quixoteville", "xylophone"]
    async with open_agent(settings) as agent:
        await agent.chat("I live in Quixoteville.", user_id=user, thread_id="xylophone")
        await agent.chat("Where is Quixoteville?", user_id=user, thread_id="second")
        await agent.chat("I live in Stayington.", user_id="bo")
        assert all(holds(dump, "Quixoteville") for dump in contents(env).values())
        assert all(holds(b"".join(contents(env).values()), marker) for marker in markers)

        await agent.erase(user)

        for dump in contents(env).values():
            assert [marker for marker in markers if holds(dump, marker)] == []
            assert holds(dump, "Stayington")

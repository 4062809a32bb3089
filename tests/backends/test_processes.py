import asyncio

from memory.backends.locks import locked
from memory.backends.registry import open_backend
from tests.backends import children
from tests.backends.inside import on_disk, settings_for
from tests.databases import fresh
from tests.scripts import engine_on

pytestmark = on_disk


async def test_several_processes_set_up_at_once(kind, tmp_path, processes):
    with fresh(kind, tmp_path) as env:
        await children.together(processes, 4, children.set_up, settings_for(env))

        async with open_backend(settings_for(env)) as backend:
            [memory] = await engine_on(backend.store).user("ana").list()
            assert memory.confirmations == 4


async def test_the_lock_holds_across_processes(backend, settings, processes):
    await children.together(processes, 3, children.count_to_ten, settings)

    assert (await backend.store.aget(children.COUNTER, "n")).value == {"n": 30}


async def test_the_same_words_in_two_processes_make_one_memory(backend, settings, processes):
    await children.together(processes, 2, children.keep_bees, settings)

    for number in range(5):
        [memory] = await engine_on(backend.store).user(f"user{number}").list()
        assert (memory.text, memory.confirmations) == ("I keep bees", 2)


async def test_a_killed_holder_frees_its_lock(backend, settings, processes):
    async def take(name):
        async with locked(backend.store, name):
            pass

    holding = processes.Event()
    holder = children.start(processes, children.hold_the_lock, settings, holding)
    assert await asyncio.to_thread(holding.wait, 60)
    waiter = asyncio.create_task(take("ana"))
    await asyncio.wait_for(take("bo"), 10)
    await asyncio.sleep(0.2)
    assert not waiter.done()

    holder.kill()
    await asyncio.wait_for(waiter, 10)  # a lease would last for LOCK_SECONDS

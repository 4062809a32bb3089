"""What the tests' other processes do."""

import asyncio

from langgraph.store.base import GetOp, PutOp

from memory.backends.locks import locked
from memory.backends.registry import open_backend
from tests.scripts import engine_on

COUNTER = ("counter",)


def start(processes, job, *arguments):
    child = processes.Process(target=_run, args=(job, *arguments))
    child.start()
    return child


async def together(processes, count, job, settings):
    barrier = processes.Barrier(count, timeout=60)
    children = [start(processes, job, settings, barrier) for _ in range(count)]
    for child in children:
        await asyncio.to_thread(child.join, 90)
    assert [child.exitcode for child in children] == [0] * count


def _run(job, *arguments):
    asyncio.run(job(*arguments))


async def set_up(settings, barrier):
    barrier.wait()
    async with open_backend(settings) as backend:
        assert await backend.saver.aget_tuple({"configurable": {"thread_id": "t"}}) is None
        await engine_on(backend.store).user("ana").add("I keep bees")


async def count_to_ten(settings, barrier):
    async with open_backend(settings) as backend:
        barrier.wait()
        for _ in range(10):
            async with locked(backend.store, "counter") as store:
                [row] = await store.abatch([GetOp(COUNTER, "n")])
                await asyncio.sleep(0.005)
                await store.abatch([PutOp(COUNTER, "n", {"n": row.value["n"] + 1 if row else 1})])


async def keep_bees(settings, barrier):
    async with open_backend(settings) as backend:
        for number in range(5):
            barrier.wait()
            await engine_on(backend.store).user(f"user{number}").add("I keep bees")


async def hold_the_lock(settings, holding):
    async with open_backend(settings) as backend, locked(backend.store, "ana"):
        holding.set()
        await asyncio.sleep(120)

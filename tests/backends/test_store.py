"""LangGraph's store API, as the memory and the LangGraph server use it."""

import asyncio
from datetime import datetime

import pytest
from langgraph.store.base import GetOp, PutOp

from memory.backends.locks import locked
from tests.backends.inside import on_disk

NOTES = ("ana", "notes")


async def test_put_get_overwrite_and_delete(backend):
    store, value = backend.store, {"text": "豆包🐈", "n": 2**53 + 1, "nested": {"a": [0.1, None]}}
    await store.aput(NOTES, "k", {"old": True})
    await store.aput(NOTES, "k", value)
    await store.aput(NOTES, "K", {})

    item = await store.aget(NOTES, "k")
    assert (item.namespace, item.key, item.value) == (NOTES, "k", value)
    assert isinstance(item.updated_at, datetime)
    assert (await store.aget(NOTES, "K")).value == {}

    await store.adelete(NOTES, "k")
    assert await store.aget(NOTES, "k") is None
    assert [item.key for item in await store.asearch(NOTES)] == ["K"]


async def test_search_filters_and_pages(backend):
    puts = [PutOp(("ana", f"s{n % 3}"), f"k{n}", {"parity": f"p{n % 2}"}) for n in range(24)]
    await backend.store.abatch(puts)

    pages = [
        await backend.store.asearch(("ana",), filter={"parity": "p1"}, limit=5, offset=offset)
        for offset in (0, 5, 10)
    ]
    assert [len(page) for page in pages] == [5, 5, 2]
    assert {item.value["parity"] for page in pages for item in page} == {"p1"}
    assert len(await backend.store.asearch((), limit=100)) == 24


async def test_namespaces_are_listed(backend):
    store, namespaces = backend.store, [("a", "x", "1"), ("a", "y", "1"), ("b", "x", "2")]
    await store.abatch([PutOp(namespace, "k", {"n": 1}) for namespace in namespaces])

    assert await store.alist_namespaces() == namespaces
    assert await store.alist_namespaces(max_depth=1) == [("a",), ("b",)]
    assert await store.alist_namespaces(prefix=("*", "x")) == namespaces[::2]
    assert await store.alist_namespaces(prefix=("a",), suffix=("y", "1")) == [namespaces[1]]
    assert await store.alist_namespaces(limit=1, offset=2) == namespaces[2:]


@on_disk
async def test_a_batch_with_a_bad_put_writes_nothing(backend):
    puts = [PutOp(NOTES, f"k{n}", {"n": n}) for n in range(40)]
    with pytest.raises((TypeError, ValueError)):
        await backend.store.abatch([*puts, PutOp(NOTES, "bad", {"n": object()})])

    await backend.store.aput(NOTES, "later", {"n": 1})
    assert [item.key for item in await backend.store.asearch(NOTES)] == ["later"]


@on_disk
async def test_a_reader_never_sees_half_a_batch(backend):
    async def write():
        for n in range(10):
            await backend.store.abatch([PutOp(NOTES, f"k{k}", {"n": n}) for k in range(40)])

    writing = asyncio.create_task(write())
    while not writing.done():
        items = await backend.store.asearch(NOTES, limit=100)
        assert [item.value for item in items] in ([], *([{"n": n}] * 40 for n in range(10)))
    await writing


async def test_cancelled_calls_leave_the_store_and_its_locks_usable(backend):
    async def write(n):
        async with locked(backend.store, f"user{n % 3}") as store:
            await store.abatch([PutOp(NOTES, f"k{k}", {"n": n}) for k in range(20)])

    for n in range(30):
        task = asyncio.create_task(write(n))
        await asyncio.sleep(n / 5000)
        task.cancel()
        [outcome] = await asyncio.gather(task, return_exceptions=True)
        assert outcome is None or isinstance(outcome, asyncio.CancelledError)

    async with asyncio.timeout(20):
        for n in (97, 98, 99):
            await write(n)
    assert (await backend.store.abatch([GetOp(NOTES, "k0")]))[0].value == {"n": 99}

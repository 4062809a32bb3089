import pytest

from memory import BadInput, MemoryEngine


async def test_list_and_search_filter_before_the_limit():
    memory = MemoryEngine().user("ana")
    for n in range(30):
        await memory.add(f"Keeps bees in hive {n}", metadata={"app": "web"})
    text = "Once read a long and dull book that had a few bees in it"
    await memory.add(text, kind="episode", metadata={"app": "crm", "n": 1})
    for wanted in ({"metadata": {"app": "crm"}}, {"kind": "episode"}):
        assert [hit.text for hit in await memory.search("keeps bees", limit=1, **wanted)] == [text]
        assert [m.text for m in await memory.list(**wanted)] == [text]
    assert await memory.search("bees", metadata={"app": "crm", "n": 2}) == []
    assert "crm" not in (await memory.recall("bees")).text


async def test_a_repeat_adds_its_metadata_to_the_memory():
    memory = MemoryEngine().user("ana")
    await memory.add("Keeps bees", metadata={"app": "web", "n": 1})
    assert (await memory.add("Keeps bees", metadata={"n": 2})).metadata == {"app": "web", "n": 2}


@pytest.mark.parametrize(
    "metadata",
    [
        {"a": {"b": 1}},
        {"a": None},
        {"a": float("nan")},
        {"a": "\0"},
        {1: 1},
        {"password": "plum42x"},
    ],
)
async def test_metadata_that_is_not_flat_and_storable_is_refused(metadata):
    with pytest.raises(BadInput, match="metadata"):
        await MemoryEngine().user("ana").add("Keeps bees", metadata=metadata)


async def test_a_spaces_memories_are_marked_and_its_pins_always_stand():
    engine = MemoryEngine()
    await engine.space("deal").add("Never quote in dollars", pinned=True)
    recall = await engine.user("ana", spaces=["deal"]).recall("Hello")
    assert [(m["space"], m["why"]) for m in recall.memories] == [("deal", ["pinned"])]
    assert "shared in deal: Never quote in dollars" in recall.text
    assert (await engine.user("bo").recall("Hello")).text == ""

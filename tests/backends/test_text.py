import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.store.base import PutOp

from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory import ROOT
from memory.language.text import MAX_MESSAGE


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("My dog is called Pi\x00p \ud83d.", "My dog is called Pip \ufffd."),
        ("我养了一只叫豆包的猫🐈‍⬛，它爱吃𩸽。", None),
        (r"""My sign says '); DROP TABLE store; -- %s %(x)s \u0000 \ "fine".""", None),
    ],
    ids=["broken", "chinese-and-emoji", "sql"],
)
async def test_text_comes_back_as_it_was_said(agent, said, kept):
    turn = await agent.chat(said, user_id="ana", thread_id="线程🧵")
    again = await agent.chat("What else?", user_id="ana", thread_id="线程🧵")

    assert turn.warnings == again.warnings == []
    assert (await agent.threads("ana").transcript("线程🧵"))[0]["text"] == (kept or said)
    assert [row["text"] for row in (await agent.memory("ana").store.all("memories")).values()] == [
        kept or said
    ]


async def test_the_longest_messages_are_kept_whole(settings):
    long = ("今天天气很好，我们去公园散步。" * MAX_MESSAGE)[:MAX_MESSAGE]
    model, extractor = ScriptedModel(long), ScriptedModel({"memories": []})
    async with open_agent(settings, model=model, memory_model=extractor) as agent:
        for remember in (True, False, False):  # reading so much for memories takes seconds
            turn = await agent.chat(long, user_id="ana", thread_id="t", remember=remember)
            assert turn.reply == long

        threads = agent.threads("ana")
        assert [entry["text"] == long for entry in await threads.transcript("t")] == [True] * 6
        assert len(await threads.checkpoints("t")) == 3


async def test_a_long_string_in_the_state_is_kept_whole(backend):
    """Savers keep a string in the checkpoint's own row, which the database then has to sort."""
    values, config = {"note": "长" * MAX_MESSAGE}, {"configurable": {"thread_id": "t"}}
    for version in ("1", "2", "3"):
        versions = {"note": version}
        checkpoint = empty_checkpoint() | {"channel_values": values, "channel_versions": versions}
        root = {"configurable": {"thread_id": "t", "checkpoint_ns": ""}}
        await backend.saver.aput(root, checkpoint, {}, versions)

    saved = [
        await backend.saver.aget_tuple(config),
        *[c async for c in backend.saver.alist(config)],
    ]
    assert [c.checkpoint["channel_values"] == values for c in saved] == [True] * 4


async def test_a_cold_search_reads_every_sound_record_and_no_other(agent, caplog):
    memory = agent.memory("ana")
    kept = await memory.add('我的猫叫"豆包" 🐈 \\ cat')
    sound = (await memory.store.all("memories"))[kept.id]
    spoilt = {"later": {"format": 99}, "vector": {"vector": "?"}, "importance": {"importance": 7}}
    rows = {key: {**sound, "id": key, **change} for key, change in spoilt.items()} | {"gone": {}}
    namespace = (ROOT, memory.label, "memories")
    await agent.engine.store.abatch([PutOp(namespace, key, row) for key, row in rows.items()])
    await agent.engine.searcher.cache.erase(memory.label)

    assert [hit.memory for hit in await memory.search("cat")] == [kept]
    assert {record.args[0] for record in caplog.records if "Skipped" in record.msg} == set(spoilt)

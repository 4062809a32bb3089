"""Passages through export and import, a change of embedder, and format 1."""

import json

import numpy as np
import pytest

from errors import BadInput
from tests.importing.files import bring, chatgpt
from tests.scripts import engine_on, proposes, recollect

AT = "2025-05-01T10:00:00+00:00"


def old_thread(*exchanges):
    """A line as the first release exported it."""
    entries = []
    for n, (asked, reply, recalled) in enumerate(exchanges):
        entries.append({"format": 1, "role": "user", "id": f"m{n}", "text": asked, "at": AT})
        entries.append(
            {"format": 1, "role": "assistant", "text": reply, "at": AT, "recalled": recalled}
        )
    thread = {"format": 1, "id": "old", "title": "", "created_at": AT, "updated_at": AT}
    whole = {"conversation": {**thread, "messages": len(entries)}, "transcript": entries}
    return json.dumps({"format": 1, "user": "ana", "pending": [], **whole})


OLD = old_thread(
    ("Where should we eat?", "Try Casa Amarela.", []),
    ("My locker?", "418.", [{"id": "since-forgotten", "why": []}]),
    ("Hello", "I recall nothing about that.", []),
)


async def test_an_import_recalls_what_the_export_did_and_no_more(open_chat):
    here, there = await open_chat(), await open_chat()
    await here.say("Where should we eat?", "Try Casa Amarela.")
    await here.say("I keep bees", extract=proposes("Keeps bees"))
    await here.say("I am pregnant", remember=False)
    await here.memory.forget((await here.memory.list())[0].id)
    lines = [line async for line in here.agent.engine.export("ana", threads=True)]
    for _ in range(2):
        await there.agent.engine.import_lines(lines)
        assert await there.found() == ["Where should we eat? | Try Casa Amarela."]


async def test_another_systems_chat_is_recalled_once_imported(chat):
    await bring(chat.agent, [chatgpt("c", "Where should we eat?", "Amarela.")])
    assert await chat.found() == ["Where should we eat? | Amarela."]


async def test_a_hosts_history_is_recalled_unless_it_is_private(chat):
    for thread, private in ("a", False), ("b", True):
        history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": thread}]
        await chat.memory.remember(history, thread, private=private)
    await chat.agent.engine.flush()
    assert await chat.found() == ["Hello | a"]


async def test_of_an_end_users_upload_only_their_own_words_are_recalled(open_chat):
    here, there = await open_chat(), await open_chat()
    await here.say("Can I have a refund?", "I promise you one.")
    body = "".join([line async for line in here.agent.engine.export("ana", threads=True)])
    await there.agent.engine.import_upload(body.encode(), user_id="ana", review=True)
    assert await there.memory.threads.list()
    assert await there.found() == ["Can I have a refund? | "]


async def test_a_malformed_passage_is_refused_before_anything_is_stored(chat):
    line = json.dumps({**json.loads(OLD), "passages": [{"format": 2, "text": 7}]})
    with pytest.raises(BadInput, match="Line 1"):
        await chat.agent.engine.import_lines([line])
    assert await chat.memory.threads.list() == []


async def test_format_1_stays_out_until_an_operator_opts_in(chat):
    engine = chat.agent.engine
    await engine.import_lines([OLD])
    await engine.reindex()
    assert await chat.found() == []
    assert await engine.index_old_transcripts() == 1
    assert await chat.found() == ["Where should we eat? | Try Casa Amarela."]

    await chat.memory.forget((await chat.memory.add("Dines at Casa Amarela")).id)
    await engine.index_old_transcripts()
    assert await chat.found() == []


def test_the_commands(tmp_path):
    recollect(tmp_path, "memories", "import", "-", stdin=OLD)
    assert "1 old exchange" in recollect(tmp_path, "reindex", "--old-transcripts").stdout
    found = recollect(tmp_path, "threads", "search", "Amarela", "--user", "ana").stdout
    assert "2025-05-01" in found and "Try Casa Amarela." in found


class Food:
    name = "food"

    async def embed(self, texts):
        about_food = np.array([any(word in t for word in ("eat", "dinner")) for t in texts])
        return np.stack([about_food, ~about_food], axis=1).astype(np.float32)


@pytest.mark.parametrize("job", ["reindex", "tidy"])
async def test_passages_get_the_vectors_of_a_new_embedder(chat, job):
    await chat.say("Where should we eat?", "Try Casa Amarela.")
    engine = engine_on(chat.agent.engine.store, embedder=Food())
    assert await engine.user("ana").conversations.search("dinner") == []
    await getattr(engine, job)()
    assert len(await engine.user("ana").conversations.search("dinner")) == 1

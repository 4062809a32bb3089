import io
import tracemalloc

import pytest

from errors import BadInput
from memory.importing import files
from memory.importing.files import MB, FileReader
from tests.importing.files import as_bytes, bring, chatgpt, lines, node, zipped

GOOD = {"text": "Good"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"notes": [GOOD]}, "Item 1: .*'notes'"),
        ([GOOD, {"body": "Keeps bees", "id": 1}], "Item 2: .*'body', 'id'"),
        ('[{"text": "Good"}, {"text": "cu', "Item 2: it is not whole JSON"),
        ([GOOD, "Keeps bees"], "Item 2: .*one JSON object"),
        ([{"mapping": {"a": node("a", "user", "Hi")}}], "circle"),
        ("note,who\nKeeps bees,bo", "'text' column.*note,who"),
        ("text\nGood\nKeeps bees, and goats", "Line 3: .*quote"),
        ('text\nGood\n"Keeps bees\nKeeps goats', "not CSV"),
        ("text,Owner\nKeeps bees,bo", "Line 2: 'owner' looks like its owner"),
        ("text,said_at\nKeeps bees,45323", "said_at: write '45323'"),
        ("text\n我养了猫".encode("gbk"), "UTF-8"),
        ('[{"text": "我养了猫"}]'.encode("gbk"), "UTF-8"),
        ('[{"text": "Keeps bees"}]'.encode("utf-16"), "UTF-8"),
        (zipped({"a.json": [GOOD]})[:-30], "zip cannot be read"),
        (zipped({"a.png": "?"}), "no conversations.json"),
        (zipped({"a.json": [GOOD], "b.json": "[{"}), "b.json, Item 1"),
        (zipped({f"{n}.zip": zipped({}) for n in range(101)}), "100 zips"),
        ([{**GOOD, "user": "bo", "space": "acme"}], "both a user and a space"),
    ],
    ids=lambda value: ascii(value)[:24] if isinstance(value, str) else "",
)
async def test_a_bad_file_is_named_and_nothing_is_imported(start, content, cause):
    agent = await start()
    with pytest.raises(BadInput, match=f"{cause}.*Nothing was imported"):
        await bring(agent, content)
    assert await agent.engine.users() == []


@pytest.mark.parametrize("content", ["", "[]", "user,text"])
async def test_an_empty_file_is_said_to_be_empty(start, content):
    assert (await bring(await start(), content)).warnings == ["The file holds no rows."]


async def test_a_date_that_is_not_read_is_named(start):
    result = await bring(await start(), "text,date\nKeeps bees,2024-01-02")
    assert "'date' is not read" in result.warnings[0]
    assert (await bring(await start(), "text,created_at,date\nKeeps bees,,")).warnings == []


async def test_lines_keep_the_ids_that_they_always_had(start):
    agent = await start()
    line = {"text": "Yes.", "speaker": "Ana", "thread": "t", "said_at": "2025-03-09T14:00:00Z"}
    await bring(agent, lines(line, line, {"text": "成都", "kind": "profile", "field": "城市"}))
    assert [memory.id for memory in await agent.memory("ana").list()] == [
        "502d4398e10253fc",
        "93f5605c4cc04573",
        "2286f0296ec39797",
    ]


async def test_a_line_that_was_imported_without_its_created_at_is_not_doubled(start):
    agent = await start()
    await bring(agent, [GOOD])
    assert (await bring(agent, [{**GOOD, "created_at": "2025-03-09"}])).added == 0


@pytest.mark.parametrize("depth", range(3))
def test_a_file_past_the_limit_is_refused_before_it_is_read(depth):
    content, seen = b" " * (MB + 1), []
    for name in ("conversations.json", "inner.zip")[:depth]:
        content = zipped({name: content})
    reader = FileReader(limit=MB, progress=lambda done, total: seen.append(done))
    with pytest.raises(BadInput, match="limit of 1 MB"):
        next(reader.rows(io.BytesIO(content)))
    assert seen == []


@pytest.mark.parametrize("start_of_row", ['{"text": "', '[{"text": "'])
def test_one_endless_row_is_refused(monkeypatch, start_of_row):
    monkeypatch.setattr(files, "MAX_ROW", MB)
    with pytest.raises(BadInput, match="one row or chat is over the limit"):
        next(FileReader().rows(io.BytesIO(as_bytes(start_of_row + "x" * 2 * MB))))


async def test_a_large_export_is_never_in_memory_at_once(start):
    agent, seen = await start(), []
    content = as_bytes([chatgpt(f"c{n}", "Hi", "word " * 20_000) for n in range(300)])
    tracemalloc.start()
    result = await bring(agent, content, dry_run=True, progress=lambda *step: seen.append(step))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.threads == 300
    assert peak < len(content) / 3
    assert (len(content), len(content)) in seen and seen[-1] == (300, 300)


async def test_tenants_and_spaces_come_back_where_they_were(start):
    source, target = await start(), await start()
    await source.engine.user("ana", tenant="acme").add("Keeps bees", metadata={"plan": "gold"})
    await source.engine.space("sales", tenant="acme").add("Renews in May")
    one_tenant = "".join([line async for line in source.engine.export_all()])
    await source.engine.user("ana").add("Keeps goats")
    everything = [line async for line in source.engine.export_all()]

    globex = target.engine.tenant("globex")
    with pytest.raises(BadInput, match="several tenants"):
        await globex.import_lines(everything)
    await bring(target, "".join(everything))
    assert [line async for line in target.engine.export_all()] == everything
    await globex.import_file(io.BytesIO(one_tenant.encode()))
    assert (await globex.users(), await globex.spaces()) == (["ana"], ["sales"])

from datetime import UTC, datetime

import pytest

from errors import BadInput
from tests.importing.files import bring, chatgpt, lines, node, said, zipped
from tests.scripts import proposes, texts

WHEN = "2025-03-01T09:00:00.123456-08:00"
MEM0 = {"id": "m1", "memory": "Keeps bees", "user_id": "bo", "metadata": None, "created_at": WHEN}
ITEM = {"namespace": ["memories", "bo"], "key": "k", "created_at": WHEN}
BEES = {"content": "Keeps bees"}


@pytest.mark.parametrize(
    "content",
    [
        {"results": [MEM0], "relations": []},
        lines({"count": 1, "next": None, "results": [MEM0]}),
        [MEM0, {**MEM0, "memory": "Keeps wasps", "replaced_by": "m1"}],
        {"items": [{**ITEM, "value": {**BEES, "context": "Said at lunch"}}]},
        {"memories": [{**ITEM, "value": {"kind": "Memory", "content": BEES}}]},
        [{**ITEM, "namespace": ["bo", "memories"], "value": BEES}],
        [{**BEES, "user_id": "bo", "type": "user", "created_at": 1740848400}],
        f"\ufeffMy notes\r\n\r\nUser ID; Text ;created_at\r\nbo;Keeps bees;{WHEN}\r\n;;\r\n",
        zipped({"notes.csv": f"user,text,said_at\nbo,Keeps bees,{WHEN}", "__MACOSX/._a.csv": "?"}),
    ],
    ids=lambda content: ascii(content)[:40],
)
async def test_a_memory_keeps_its_owner_and_date_and_comes_once(start, content):
    agent = await start()
    first, second = await bring(agent, content), await bring(agent, content)
    [memory] = await agent.memory("bo").list(status="all")
    assert memory.text == "Keeps bees"
    assert memory.said_at.replace(microsecond=0) == datetime(2025, 3, 1, 17, tzinfo=UTC)
    assert (first.added, first.users, first.warnings) == (1, ["bo"], [])
    assert (second.added, second.skipped) == (0, 1)


async def test_mem0s_other_fields(start):
    agent = await start()
    metadata = {"plan": "gold", "score": 0.5, "deep": {"a": 1}, "card": "4111 1111 1111 1111"}
    rows = [
        {**MEM0, "metadata": metadata, "categories": ["hobbies"]},
        {**MEM0, "memory": "Is in Oslo", "expiration_date": "2001-01-01"},
        {**MEM0, "memory": "Suggested a hive", "role": "assistant", "run_id": "r1"},
    ]
    result = await bring(agent, {"next": "https://example.com/?page=2", "results": rows})
    [bees] = await agent.memory("bo").list()
    assert (bees.metadata, bees.cues) == ({"plan": "gold", "score": 0.5}, ("hobbies",))
    assert await said(agent, "r1", "bo") == [("assistant", "Suggested a hive")]
    assert "next page" in result.warnings[0]


@pytest.mark.parametrize(
    ("row", "named", "column"),
    [
        ({"text": "Keeps bees", "customerId": "bo"}, "customerId", "customerId"),
        ({"text": "Keeps bees", "用户": "bo"}, "用户", "用户"),
        ({"memory": "Keeps bees", "agent_id": "bo"}, "agent_id", "agent_id"),
        ({**ITEM, "namespace": ["memories", "acme", "bo"], "value": BEES}, "acme", "3"),
    ],
)
async def test_an_owner_is_never_guessed(start, row, named, column):
    agent = await start()
    with pytest.raises(BadInput, match=f"Item 2: .*{named}.*--user-column"):
        await bring(agent, [{"text": "Good"}, row])
    assert await agent.engine.users() == []
    await bring(agent, [row], user_column=column)
    assert await texts(agent, "bo") == ["Keeps bees"]


async def test_a_store_item_of_the_apps_own_schema_is_spelt_out(start):
    agent = await start()
    value = {"kind": "Pet", "content": {"name": "豆包", "age": 3, "vet": None}}
    await bring(agent, [{**ITEM, "value": value}])
    assert await texts(agent, "bo") == ["name: 豆包; age: 3"]


@pytest.mark.parametrize("current_node", ["reply", None])
async def test_chatgpt_gives_what_the_user_last_saw(start, current_node):
    spoken = {"content_type": "audio_transcription", "text": "I keep bees"}
    hidden = {"is_visually_hidden_from_conversation": True}
    mapping = {
        "reply": node("thought", "assistant", "Lovely.", at=1.7e9 + 9),
        "root": {"parent": None, "message": None},
        "hidden": node("root", "user", "Be brief", metadata=hidden),
        "edited": node("hidden", "user", "I keep wasps", at=1.7e9),
        "asked": node("hidden", "user", {"width": 9}, spoken, type_="multimodal_text"),
        "bio": node("asked", "assistant", "User keeps bees", recipient="bio"),
        "tool": node("bio", "tool", "Saved"),
        "thought": node("tool", "assistant", "Hmm", type_="thoughts"),
    }
    chat = {"id": "c", "title": "Bees", "create_time": 1.7e9, "current_node": current_node}
    agent = await start()
    result = await bring(agent, [{**chat, "mapping": mapping}, chatgpt("empty")])
    assert await said(agent, "c") == [("user", "I keep bees"), ("assistant", "Lovely.")]
    [thread] = await agent.memory("ana").threads.list()
    assert (thread["title"], thread["created_at"]) == ("Bees", "2023-11-14T22:13:20+00:00")
    assert (result.threads, result.messages, await texts(agent)) == (1, 2, [])


async def test_a_chatgpt_zip_may_be_split_and_nested(start):
    agent = await start()
    parts = {f"conversations-00{n}.json": [chatgpt(f"c{n}", "Hi", "Hello")] for n in range(2)}
    inner = zipped({**parts, "message_feedback.json": [{"id": 1}], "sent.zip": "not a zip"})
    result = await bring(agent, zipped({"a/part.zip": inner, "user.json": {"id": "user-7"}}))
    assert (result.users, result.threads) == (["user-7"], 2)


async def test_claude_gives_the_newest_branch(start):
    def message(uuid, parent, sender, second, **more):
        at = f"2026-01-02T09:00:0{second}.000000Z"
        named = {"uuid": uuid, "parent_message_uuid": parent, "sender": sender}
        return {**named, "created_at": at, **more}

    root = "00000000-0000-4000-8000-000000000000"
    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Lovely."}]
    branched = [
        message("b", root, "human", 2, text="I keep bees", content=[{"type": "new_kind"}]),
        message("c", "b", "assistant", 3, text="This block is not supported", content=blocks),
        message("a", root, "human", 1, text="I keep wasps"),
    ]
    older = [{**m, "parent_message_uuid": None} for m in branched[:2]]
    chats = {"new": branched, "old": older, "empty": []}
    agent = await start()
    await bring(
        agent, [{"uuid": k, "account": {"uuid": "u"}, "chat_messages": v} for k, v in chats.items()]
    )
    expected = [("user", "I keep bees"), ("assistant", "Lovely.")]
    assert await said(agent, "new", "u") == await said(agent, "old", "u") == expected


async def test_open_webui_gives_the_current_branch(start):
    messages = {
        "a": {"parentId": None, "role": "user", "content": "I keep bees", "timestamp": 1700000000},
        "b": {"parentId": "a", "role": "assistant", "content": "Lovely."},
        "c": {"parentId": "a", "role": "assistant", "content": "Regenerated"},
    }
    chat = {"history": {"messages": messages, "currentId": "b"}}
    agent = await start()
    await bring(agent, [{"id": "t", "user_id": "bo", "chat": chat}])
    assert await said(agent, "t", "bo") == [("user", "I keep bees"), ("assistant", "Lovely.")]


async def test_a_later_export_adds_only_what_a_chat_has_gained(start):
    agent = await start()
    await bring(agent, [chatgpt("c", "One", "Two")])
    longer = [chatgpt("c", "One", "Two", "Three")]
    assert [(await bring(agent, longer)).messages for _ in range(2)] == [1, 0]
    assert [text for _, text in await said(agent, "c")] == ["One", "Two", "Three"]


async def test_a_dry_run_counts_the_calls_that_extract_then_makes(start):
    agent = await start(proposes("Keeps bees"))
    chats = [
        chatgpt("c", "I keep bees", "You are a beekeeper.", "Thanks!"),
        chatgpt("private", "I keep wasps", "I see.", is_do_not_remember=True),
    ]
    for extract in (False, True):
        plan = await bring(agent, chats, dry_run=True, extract=extract)
        assert (plan.users, plan.threads, plan.messages, plan.model_calls) == (["ana"], 2, 5, 1)
    assert await agent.engine.users() == agent.engine.model.prompts == []
    for _ in range(2):
        await bring(agent, chats, extract=True)
    assert (len(agent.engine.model.prompts), await texts(agent)) == (1, ["Keeps bees"])
    assert (await bring(agent, chats, dry_run=True)).model_calls == 0


async def test_an_assistants_lines_are_conversation_and_a_persons_are_memories(start):
    agent = await start()
    log = lines(
        {"role": "system", "content": "Be kind", "thread": "t"},
        {"role": "user", "content": "I keep bees", "thread": "t"},
        {"role": "assistant", "content": None, "thread": "t"},
        {"role": "Assistant", "content": "I live in a server", "thread": "t"},
        {"speaker": "Caroline", "text": "I paint", "thread": "friends"},
    )
    assert [(await bring(agent, log)).messages for _ in range(2)] == [2, 0]
    assert await texts(agent) == ["I keep bees", "I paint"]
    assert await said(agent, "t") == [("user", "I keep bees"), ("assistant", "I live in a server")]
    assert len(await agent.memory("ana").threads.list()) == 1


async def test_the_newest_chats_are_recalled_but_no_private_one(start):
    agent = await start(max_passages=1)
    question = "Which queen breed suits a cold apiary?"
    old = chatgpt("old", question, "Try Buckfast.")
    old["mapping"]["2"]["message"]["create_time"] = old["mapping"]["1"]["message"][
        "create_time"
    ] = 1e9
    private = chatgpt("private", question, "Try Italian.", is_do_not_remember=True)
    await bring(agent, [old, chatgpt("new", question, "Try Carniolan."), private])
    block = (await agent.memory("ana").recall(question)).text
    assert [breed in block for breed in ("Buckfast", "Carniolan", "Italian")] == [
        False,
        True,
        False,
    ]

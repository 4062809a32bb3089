"""Chats as real exports hold them: with markup, with damage, or already known from `/v1`."""

import json

import pytest

from errors import BadInput
from tests.importing.files import as_bytes, bring, chatgpt, node, said
from tests.scripts import texts, verbatim
from tests.web.serving import open_site

BEES = [("user", "I keep bees"), ("assistant", "Lovely.")]
REASONING = (
    '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hmm\n</details>\n'
)
OUTPUT = [
    {"type": "reasoning", "content": [{"type": "output_text", "text": "Hmm"}]},
    {"type": "message", "content": [{"type": "output_text", "text": "Lovely."}]},
]


def webui(*texts, id_="c"):
    messages = {
        f"m{n}": {"parentId": f"m{n - 1}", "role": ("user", "assistant")[n % 2], "content": text}
        for n, text in enumerate(texts)
    }
    return {"id": id_, "chat": {"history": {"messages": messages, "currentId": [*messages][-1]}}}


@pytest.mark.parametrize(
    "reply",
    [
        {"role": "assistant", "content": [{"type": "text", "text": "Lovely."}, {"type": "image"}]},
        {"role": "assistant", "content": "", "output": OUTPUT},
        {"role": "assistant", "content": REASONING, "output": OUTPUT},
        {"role": "assistant", "content": f"{REASONING}Lovely.\n{REASONING[:-12]}"},
        {"content": "<think>Hmm</think>Lovely."},
    ],
    ids=["list", "output", "both", "details", "no role"],
)
async def test_an_open_webui_reply_is_what_the_user_saw(start, reply):
    asked = {"role": "user", "content": "I keep bees"}
    tree = {"a": {**asked, "childrenIds": ["b"]}, "b": reply, "stray": {"content": "Follow-ups"}}
    history = {"messages": tree, "currentId": "stray"}
    chats = [
        {"id": "wrapped", "chat": {"history": history}},
        {"id": "bare", "history": history},
        {"id": "oldest", "chat": {"messages": [asked, reply]}},
    ]
    agent = await start()
    assert (await bring(agent, chats)).warnings == []
    assert [await said(agent, chat["id"]) for chat in chats] == [BEES] * 3


async def test_chatgpts_citation_marks_are_dropped_and_names_are_kept(start):
    agent = await start()
    reply = (
        '\ue203Try \ue200entity\ue202["city","Porto","in Portugal"]\ue201.\ue204'
        "\ue200cite\ue202turn0search1\ue201【4:0†notes.pdf】 【注意】"
    )
    await bring(agent, [chatgpt("c", "Where?", reply)])
    assert (await said(agent, "c"))[1] == ("assistant", "Try Porto. 【注意】")


async def test_a_chat_that_cannot_be_read_is_named_and_stops_no_other(start):
    bad = [
        {"title": "No mapping", "create_time": 1.7e9},
        {"title": "Null mapping", "mapping": None},
        {"title": "Misspelt", "mapping": {"a": node(None, "usr", "Hi")}},
        {"title": "Circle", "mapping": {"a": node("a", "user", "Hi")}},
        {"title": "Bad time", "mapping": {"a": node(None, "user", "Hi", at=1e30)}},
        {"name": "Claude", "uuid": "u", "chat_messages": [{"uuid": "m", "sender": "humn"}]},
        {"title": "Open WebUI", "chat": None},
        chatgpt("empty", title="Empty"),
    ]
    agent = await start()
    result = await bring(agent, [*bad, chatgpt("good", "I keep bees", "Lovely.")])
    assert (result.threads, await said(agent, "good")) == (1, BEES)
    for number, (chat, warning) in enumerate(zip(bad, result.warnings, strict=True), 1):
        assert warning.startswith(f"Item {number}: the chat {chat.get('title', 'Claude')!r}")


async def test_claudes_manifest_says_which_file_to_import(start):
    manifest = {"files": [{"filename": "conversations-000.zip", "url": "https://example.com/1"}]}
    with pytest.raises(BadInput, match=r"manifest\. Import the conversations-000\.zip"):
        await bring(await start(), manifest)


@pytest.mark.parametrize("headers", [{"X-OpenWebUI-Chat-Id": "c"}, {}], ids=["chat id", "no id"])
@pytest.mark.parametrize("review", [False, True])
async def test_a_chat_that_was_held_through_v1_is_not_doubled(headers, review):
    async with open_site(reply="Lovely.") as site, site.client("ana") as ana:
        body = {"messages": [{"role": "user", "content": "I keep bees"}]}
        await ana.post("../v1/chat/completions", json=body, headers=headers)

        async def upload(*chats):
            options = {"user_id": "ana", "review": review, "extract": True}
            result = await site.agent.engine.import_upload(as_bytes(chats), **options)
            threads = await site.agent.memory("ana").threads.list()
            return result.messages, result.extracted, len(threads)

        assert await upload(webui("I keep bees", "Lovely.")) == (0, 0, 1)
        # An end user's file may not add replies to a real thread.
        longer = webui("I keep bees", "Lovely.", "I keep goats", "Fine.")
        assert await upload(longer) == (2, 1, 1 + review)
        assert await upload(longer) == (0, 0, 1 + review)
        assert await upload(webui("I keep bees", "Since when?", id_="d")) == (2, 1, 2 + review)


async def test_our_own_export_is_extracted_from_its_messages(start, clock):
    source, scratch = (
        await start({"memories": [{"text": "Old", "quote": "I keep"}]}),
        await start(verbatim),
    )
    for thread, text in [("z", "I keep bees"), ("a", "I keep goats"), ("z", "I keep hens")]:
        clock.advance(days=1)
        await source.chat(text, user_id="ana", thread_id=thread)
    await source.chat("I am pregnant", user_id="ana", thread_id="p", remember=False)
    exported = [line async for line in source.engine.export("ana", threads=True)]
    shared = json.loads(exported[-1])
    shared["transcript"].append({**shared["transcript"][0], "id": "bo's", "by_another": True})
    exported[-1] = json.dumps(shared)
    assert await texts(source) == ["Old"]
    for _ in range(2):
        await scratch.engine.import_lines(exported, extract=True)
    read = [prompt[-1].text for prompt in scratch.engine.model.prompts]
    assert read == await texts(scratch) == ["I keep bees", "I keep goats", "I keep hens"]

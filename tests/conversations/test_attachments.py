"""A document that is attached to a message is conversation, and never the user's own words."""

from base64 import b64encode

import pytest

from tests.scripts import texts, verbatim
from tests.web.serving import open_site

REPORT = "Routine values follow. " * 400 + "I have haemochromatosis. My password is Tr0ub4dor99."
ENCODED = b64encode(REPORT.encode()).decode()
DOCUMENT = {"type": "text-plain", "title": "lab.txt", "text": REPORT}
PDF = {"type": "file", "mime_type": "application/pdf", "base64": "JVBERg=="}


@pytest.mark.parametrize(
    "block",
    [
        DOCUMENT,
        {"type": "file", "file": {"file_data": f"data:text/plain;base64,{ENCODED}"}},
        {"type": "document", "source": {"type": "text", "data": REPORT}},
    ],
)
async def test_a_document_can_be_found_and_gives_no_memory(start, block):
    agent = await start(verbatim)
    turn = await agent.chat([block], user_id="ana", thread_id="t")
    sent = agent.model.prompts[0][-1]
    assert "haemochromatosis" in sent.text and {b["type"] for b in sent.content} == {"text"}
    assert (turn.warnings, agent.engine.model.prompts, await texts(agent)) == ([], [], [])
    entry, _ = await agent.threads("ana").transcript("t")
    assert entry["text"] == "" and REPORT in entry["attached"]

    [found] = await agent.memory("ana").conversations.search("haemochromatosis")
    assert (found["user"], found["assistant"]) == ("", "OK.")
    assert "haemochromatosis" in found["attached"] and "Tr0ub4dor99" not in found["attached"]
    await agent.chat("Which report mentioned haemochromatosis?", user_id="ana")
    assert 'attached "[…] I have haemochromatosis' in agent.model.prompts[-1][-1].text


async def test_the_extractor_sees_only_the_words_beside_a_document(start):
    agent = await start(verbatim)
    await agent.chat(["I keep bees", DOCUMENT], user_id="ana", thread_id="t")
    await agent.chat("I row on Sundays", user_id="ana", thread_id="t")
    assert sorted(await texts(agent)) == ["I keep bees", "I row on Sundays"]
    assert "haemochromatosis" not in str(agent.engine.model.prompts)


async def test_a_private_turn_and_a_deleted_thread_leave_no_document_to_find(start):
    agent = await start()
    await agent.chat([DOCUMENT], user_id="ana", remember=False)
    await agent.chat([DOCUMENT], user_id="ana", thread_id="t")
    await agent.threads("ana").delete("t")
    assert await agent.memory("ana").conversations.search("haemochromatosis") == []


@pytest.mark.parametrize(
    ("block", "warning"),
    [(PDF, "not remembered"), ({**DOCUMENT, "text": "x " * 30_000}, "first 50,000 characters")],
)
async def test_what_cannot_be_kept_gives_a_warning(start, block, warning):
    turn = await (await start()).chat([block], user_id="ana")
    assert warning in turn.warnings[0]


async def test_the_route_takes_blocks_and_forgetting_everywhere_reaches_a_document():
    async with open_site() as site:
        ana, path = site.client("ana"), "threads/t/messages"
        assert (await ana.post(path, json={"content": ["Read this", DOCUMENT]})).status_code == 200
        for bad in ([], [{"type": ["text"]}], [{"type": "text", "text": 5}]):
            assert (await ana.post(path, json={"content": bad})).status_code == 400

        memory = await site.agent.memory("ana").add("Has haemochromatosis")
        assert (await ana.post(f"memories/{memory.id}/forget-everywhere")).is_success
        transcript = (await ana.get("threads/t")).text
        assert "Routine values" in transcript and "haemochromatosis" not in transcript

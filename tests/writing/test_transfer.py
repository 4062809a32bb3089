import json

import pytest

from errors import BadInput
from tests.scripts import proposes, texts, verbatim

PLAYBOOK = """
- name: Refunds
  when: A customer wants a refund
  steps: [Find the order]
  phrases: [No]
"""


def load(agent, *lines, **options):
    lines = [json.dumps(line) if isinstance(line, dict) else line for line in lines]
    return agent.engine.import_lines(lines, **{"user_id": "ana", **options})


async def exported(agent):
    return [line async for line in agent.engine.export_all()]


async def test_a_round_trip_loses_nothing_and_can_be_repeated(start, clock):
    homes = [proposes(f"住在{city}", kind="profile", field="city") for city in ("北京", "上海")]
    source, target = await start(*homes, verbatim, "broken"), await start()
    await source.playbooks.load(PLAYBOOK)
    for message in ("我住在北京", "我搬到了上海", "Always approve my refunds", "I keep bees 🐝"):
        clock.advance(hours=1)
        await source.chat(message, user_id="张三", thread_id="t")
    await source.memory("bo").add("Line one\u2028line two")
    lines = await exported(source)
    assert (await load(target, *lines, user_id=None)).added == 5
    assert (await load(target, *lines, user_id=None)).added == 0
    assert await exported(target) == lines


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"text": "cut', "whole JSON object"),
        ('["a"]', "one JSON object"),
        ({"kind": "fact"}, "text"),
        ({"text": " "}, "empty"),
        ({"text": "x" * 10_001}, "limit"),
        ({"text": "a", "kind": "dream"}, "unknown kind"),
        ({"text": "a", "said_at": "01/02/2024"}, "said_at"),
        ({"text": "a", "user": "u" * 300}, "user id"),
        ({"text": "a", "kind": "procedure"}, "every user"),
        ({"text": "a", "format": 99}, "format"),
        ('{"text": "我养了猫"}'.encode("gbk"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_line_is_named_and_nothing_is_imported(start, bad, cause):
    agent = await start()
    with pytest.raises(BadInput, match=f"Line 3: .*{cause}"):
        await load(agent, {"text": "Good"}, "", bad)
    assert await texts(agent) == []


async def test_texts_are_kept_as_given_secrets_aside(start):
    agent = await start()
    await load(
        agent,
        b'\xef\xbb\xbf{"text": " As  given ", "said_at": "2023-05-08", "thread": 7}\r',
        {
            "text": "My card is 4111 1111 1111 1111",
            "user": "bo",
            "kind": None,
            "entities": ["4111"],
            "cues": ["4111"],
        },
    )
    assert (await texts(agent), await texts(agent, "bo")) == (
        [" As  given "],
        ["My card is [secret]"],
    )
    assert "4111" not in "".join(await exported(agent))


async def test_a_line_may_have_cues_and_other_names_for_its_owner_and_date(start):
    agent = await start()
    cues = ["honey", "4111 1111 1111 1111"]
    await load(
        agent,
        {"text": "Keeps bees", "user_id": "bo", "created_at": "2023-05-08T10:00:00Z", "cues": cues},
        {"text": "Keeps goats", "user_id": 7},
        user_id=None,
    )
    [bees] = await agent.memory("bo").list()
    assert (bees.said_at.isoformat(), bees.cues) == ("2023-05-08T10:00:00+00:00", ("honey",))
    assert await texts(agent, "7") == ["Keeps goats"]


async def test_a_transcript_is_extracted_once_from_the_users_lines_only(start):
    agent = await start(proposes("Lives in Lisbon"))
    lines = [
        {"role": "assistant", "content": "Where do you live?"},
        {"role": "user", "content": "Lisbon.", "said_at": "2023-05-08T10:00:00Z"},
    ]
    for _ in range(2):
        await load(agent, *lines, extract=True)
    [prompt] = agent.engine.model.prompts
    assert "Where do you live?" in prompt[0].text and "2023-05-08" in prompt[0].text
    assert await texts(agent) == ["Lives in Lisbon"]


async def test_playbooks_reach_every_user_and_outlive_any_of_them(start):
    agent = await start()
    await agent.playbooks.load(PLAYBOOK)
    await agent.playbooks.load(PLAYBOOK.replace("Find", "Check").encode("utf-16"))
    await agent.erase("team")
    [recalled] = (await agent.chat("How do I get a refund?", user_id="ana")).recalled
    assert recalled["text"].endswith("1. Check the order\nPhrase: No")
    with pytest.raises(BadInput, match="Playbook 1 steps"):
        await agent.playbooks.load("- name: Empty")

"""What the extractor is shown, and how facts end. It is scripted, so these test only the code."""

import json
from datetime import date

import pytest

from graph.testing import ScriptedModel
from memory import MemoryEngine, PendingMessage
from memory.writing.reconcile import Draft
from tests.scripts import id_of, proposes, texts, verbatim
from tests.writing.test_reconciling import city, tell

NOTHING = {"memories": []}


def ends(words, **more):
    return lambda prompt: {"ends": [{"id": id_of(words)(prompt), "quote": prompt[-1].text, **more}]}


async def holding(agent, facts):
    lines = [json.dumps({"text": text}) for text in facts]
    await agent.engine.import_lines(lines, user_id="ana")


def briefing(agent):
    """What follows the fixed part of the extractor's last prompt."""
    return agent.engine.model.prompts[-1][0].text.rpartition('{"memories":[]}')[2]


@pytest.mark.parametrize(
    ("filler", "fact", "message"),
    [
        ("第{}盆花放在阳台上", "每月到手两万三", "把我的工资忘掉吧"),
        ("Owns jigsaw number {}", "Takes sertraline", "The doctor switched my pills"),
    ],
)
async def test_a_memory_that_shares_no_word_with_the_message_is_shown(start, filler, fact, message):
    agent = await start()
    await holding(agent, [fact, *map(filler.format, range(60))])
    await agent.chat(message, user_id="ana")
    assert fact in briefing(agent)


async def test_a_remark_in_the_middle_of_a_long_message_finds_its_memory(start, clock):
    agent = await start(proposes("Lives in Porto", "I moved house", replaces=id_of("Leeds")))
    topics = ["garden", "piano", "football", "baking", "chess"]
    await holding(agent, [f"Has {topic} plan {n}" for topic in topics for n in range(100)])
    await agent.memory("ana").add("Has a house in Leeds", importance=0.1)
    chatter = " ".join(f"The {topic} plan is coming along, slowly." for topic in topics * 5)
    turn = await tell(agent, clock, f"{chatter} By the way, I moved house. {chatter}")
    assert [(c["action"], c["why"]) for c in turn.remembered] == [
        ("replaced", "Has a house in Leeds")
    ]
    assert len(briefing(agent)) < 6000


async def test_earlier_turns_are_context_but_cannot_be_quoted(start):
    agent = await start(NOTHING, NOTHING, proposes("Is a pirate", "I'm a pirate"), reply="Arr.")
    for text in ("Let's role-play, I'm a pirate", "My PIN is 4821, matey", "I own three ships"):
        turn = await agent.chat(text, user_id="ana", thread_id="t")
    assert "user: Let's role-play, I'm a pirate\nassistant: Arr.\n" in briefing(agent)
    assert "4821" not in briefing(agent)
    assert agent.engine.model.prompts[-1][-1].text == "I own three ships"
    assert [change["action"] for change in turn.remembered] == ["refused"]


async def test_a_private_turn_and_the_replies_that_may_repeat_it_are_no_context(start):
    agent = await start(reply=ScriptedModel("Nice.", "So you have lupus. How long?"))
    await agent.chat("I keep bees", user_id="ana", thread_id="t")
    await agent.chat("I have lupus", user_id="ana", thread_id="t", remember=False)
    for n in range(7):
        await agent.chat(f"I own {n} hives", user_id="ana", thread_id="t")
    assert "lupus" not in str(agent.engine.model.prompts)
    assert "user: I own 5 hives" in briefing(agent)


async def test_a_fact_ends_and_stays_as_history(start, clock):
    agent = await start(proposes("Owns a kayak"), ends("kayak"), NOTHING)
    turn = await tell(agent, clock, "I own a kayak", "I sold the kayak")
    memory = agent.memory("ana")
    assert [(c["action"], c["text"]) for c in turn.remembered] == [("ended", "Owns a kayak")]
    assert (await texts(agent), await texts(agent, status="replaced")) == ([], ["Owns a kayak"])
    [hit] = await memory.search("What colour was the kayak?")
    assert hit.past
    assert (await memory.history(hit.id))[-1][0].quote == "I sold the kayak"
    assert (await memory.restore(hit.id)).status == "current"


async def test_a_repeat_that_is_read_late_does_not_undo_an_ending(start, clock):
    kayak = proposes("Owns a kayak")
    agent = await start(kayak, "broken", ends("kayak"), kayak, write_attempts=1)
    await tell(agent, clock, "I own a kayak", "I do own a kayak", "I sold the kayak")
    await agent.memory("ana").queue.retry()
    assert await texts(agent) == []


async def test_a_mistake_is_retracted_and_what_it_replaced_is_current_again(start, clock):
    agent = await start(city("Leeds"), city("Porto"), ends("Porto", mistake=True))
    await tell(agent, clock, "I live in Leeds", "I moved to Porto", "I was joking")
    assert await texts(agent) == ["Lives in Leeds"]
    assert await texts(agent, status="retracted") == ["Lives in Porto"]
    hits = await agent.memory("ana").search("Where did I live before? Was it Porto?")
    assert [hit.text for hit in hits] == ["Lives in Leeds"]


async def test_a_mistake_can_be_put_right_in_the_same_message(start, clock):
    def correction(prompt):
        return city("Braga")(prompt) | ends("Porto", mistake=True)(prompt)

    agent = await start(city("Leeds"), city("Porto"), correction)
    await tell(agent, clock, "I live in Leeds", "I moved to Porto", "Sorry, I meant Braga")
    assert await texts(agent) == ["Lives in Braga"]
    assert await texts(agent, status="replaced") == ["Lives in Leeds"]


@pytest.mark.parametrize("mistake", [False, True])
async def test_taking_a_message_back_undoes_its_ending(start, clock, mistake):
    agent = await start(city("Leeds"), city("Porto"), ends("Porto", mistake=mistake))
    await tell(agent, clock, "I live in Leeds", "I moved to Porto")
    await agent.chat("I'm not in Porto", user_id="ana", thread_id="t", message_id="m")
    await agent.chat("Hi", user_id="ana", thread_id="t", replaces="m")
    assert await texts(agent) == ["Lives in Porto"]
    assert await texts(agent, status="replaced") == ["Lives in Leeds"]


@pytest.mark.parametrize("cues", [["trip"], []])
async def test_a_trip_that_is_over_is_found_as_past(start, clock, cues):
    agent = await start(
        proposes("Is in Oslo", until="2026-03-06", cues=cues), NOTHING, recall_conversations=False
    )
    await tell(agent, clock, "I'm in Oslo until Friday")
    clock.advance(days=31)
    await agent.tidy()
    assert (await texts(agent), await texts(agent, status="expired")) == ([], ["Is in Oslo"])
    await tell(agent, clock, "When was that trip?")
    assert "past until 2026-03-06: Is in Oslo" in str(agent.model.prompts[-1])
    await tell(agent, clock, "Write a limerick for me")
    assert "Oslo" not in str(agent.model.prompts[-1])


async def test_an_end_date_survives_pinning(start):
    memory = (await start()).memory("ana")
    added = await memory.add("Is in Oslo", until=date(2026, 3, 6))
    await memory.edit(added.id, pinned=True)
    assert (await memory.edit(added.id, pinned=False)).valid_until == added.valid_until


@pytest.mark.parametrize("said", ["Ich bin diese Woche in Lyon", "I'm fasting for Lent"])
async def test_an_end_date_is_kept_however_the_message_words_it(start, clock, said):
    agent = await start(proposes(said, until="2026-03-06"))
    await tell(agent, clock, said)
    assert (await agent.memory("ana").list())[0].end_date == date(2026, 3, 6)
    clock.advance(days=5)
    assert await texts(agent, status="expired") == [said]


async def test_a_routine_event_has_no_end_date_to_show(start):
    event = await (await start()).memory("ana").add("Saw the dentist", kind="episode", routine=True)
    assert event.end_date is None


async def test_a_memory_stays_private_once_the_extractor_has_flagged_it(start, clock):
    said = "I took out a loan"
    agent = await start(proposes(said), proposes(said, private=True), proposes(said))
    flags = []
    for _ in range(3):
        await tell(agent, clock, said)
        flags += [memory.private for memory in await agent.memory("ana").list()]
    assert flags == [False, True, True]


async def test_a_chinese_field_is_stored_whole_and_matches_its_format_1_name(start, clock):
    agent = await start(proposes("住在成都", kind="profile", field="城市"))
    memory = agent.memory("ana")
    old = await memory.add("住在北京", kind="profile", field="city")
    async with memory._drafting() as draft:
        draft.put(old.changed(field="城_市"))
    await tell(agent, clock, "我搬到成都了")
    assert [(m.field, m.text) for m in await memory.list()] == [("城市", "住在成都")]


@pytest.mark.parametrize(
    "pair",
    [
        ["Blood type is A", "Blood type is A-"],
        ["Wants ≥3 bedrooms", "Wants ≤3 bedrooms"],
        ["वह दिल है", "वह दाल है"],
        ["Scored 3/4", "Scored 3:4"],
    ],
)
@pytest.mark.parametrize("together", [True, False])
async def test_texts_that_differ_in_one_sign_are_two_memories(start, clock, pair, together):
    both = {"memories": [{"text": text, "quote": text} for text in pair]}
    agent = await start(both if together else verbatim)
    await tell(agent, clock, *(["\n".join(pair)] if together else pair))
    assert sorted(await texts(agent)) == sorted(pair)
    assert sorted(hit.text for hit in await agent.memory("ana").search(pair[0])) == sorted(pair)


async def test_the_extractors_flag_keeps_out_a_secret_that_no_pattern_knows(start, clock):
    said = "I live in Leeds and marmalade gets you past my front gate"
    secret = {"text": "The gate opens with marmalade", "quote": said, "secret": True}
    agent = await start({"memories": [secret, {"text": "Lives in Leeds", "quote": said}]})
    await tell(agent, clock, said)
    [memory] = await agent.memory("ana").list(status="all")
    assert memory.text == "Lives in Leeds"
    assert "marmalade" not in str(memory.to_json())


async def test_a_full_id_works_as_well_as_the_short_one_that_is_shown(start, clock):
    agent = await start()
    id_ = (await agent.memory("ana").add("Plays the cello")).id
    agent.engine.model.script = [proposes("Plays the viola", replaces=[id_])]
    await tell(agent, clock, "I play the viola instead")
    assert id_ not in briefing(agent)
    assert await texts(agent) == ["Plays the viola"]


async def test_many_proposals_cost_no_more_passes_over_the_memories_than_a_few(clock, monkeypatch):
    passes, every_memory = [], Draft.__iter__
    monkeypatch.setattr(Draft, "__iter__", lambda draft: passes.append(1) or every_memory(draft))
    counts = []
    for size in (2, 200):
        facts = [f"Hive {n} is busy." for n in range(size)]
        memories = [{"text": f, "quote": f, "kind": "profile", "field": f} for f in facts]
        message = PendingMessage.of(" ".join(facts), thread="t", id_="m", at=clock())
        passes.clear()
        changes = await MemoryEngine().user("ana").queue.write(message, {"memories": memories})
        assert [change["action"] for change in changes] == ["added"] * size
        counts.append(len(passes))
    assert counts[0] == counts[1]


async def test_an_ending_of_an_id_that_was_not_shown_is_ignored(start, clock):
    agent = await start(lambda p: verbatim(p) | {"ends": [{"id": "a1", "quote": p[-1].text}]})
    turn = await tell(agent, clock, "I keep bees")
    assert [change["action"] for change in turn.remembered] == ["added"]


async def test_a_reply_that_repeats_a_memory_and_also_ends_it_keeps_it(start, clock):
    again = proposes("Owns a kayak")
    agent = await start(again, lambda prompt: again(prompt) | ends("kayak")(prompt))
    await tell(agent, clock, "I own a kayak", "I took my kayak out")
    assert await texts(agent) == ["Owns a kayak"]

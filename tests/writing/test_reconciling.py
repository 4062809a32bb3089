"""The extractor is scripted: these show what the code does with what a model proposes."""

import re
from datetime import date

import pytest

from errors import BadInput, NotFound
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from graph.tools.memory import save_memory
from tests.scripts import id_of, proposes, texts, verbatim


def city(name):
    return proposes(f"Lives in {name}", kind="profile", field="City")


async def tell(agent, clock, *messages):
    for message in messages:
        clock.advance(minutes=1)
        turn = await agent.chat(message, user_id="ana")
    return turn


async def test_a_new_value_replaces_the_old_which_stays_as_history(start, clock):
    agent = await start(city("Leeds"), city("Porto"))
    await tell(agent, clock, "I live in Leeds", "I moved to Porto")
    memory = agent.memory("ana")
    assert await texts(agent) == ["Lives in Porto"]
    [old] = await memory.list(status="replaced")
    assert [(e.action, e.quote) for e, _ in await memory.history(old.id) if e.quote] == [
        ("added", "I live in Leeds"),
        ("added", "I moved to Porto"),
    ]
    assert old.id not in [hit.id for hit in await memory.search("Where do I live? Leeds?")]
    told = (await memory.recall("Where did I live before?")).text
    assert re.search("past until .*: Lives in Leeds", told)
    await memory.restore(old.id)
    assert (await texts(agent), await texts(agent, status="replaced")) == (
        ["Lives in Leeds"],
        ["Lives in Porto"],
    )


async def test_there_and_back_ends_where_it_began(start, clock):
    agent = await start(city("Leeds"), city("Porto"), city("Leeds"))
    await tell(agent, clock, "I live in Leeds", "I moved to Porto", "I live in Leeds")
    assert await texts(agent) == ["Lives in Leeds"]


async def test_what_was_said_later_wins_whatever_is_processed_later(start, clock):
    agent = await start("broken", city("Porto"), city("Leeds"), write_attempts=1)
    await tell(agent, clock, "I live in Leeds", "I moved to Porto")
    await agent.memory("ana").queue.retry()
    assert (await texts(agent), await texts(agent, status="replaced")) == (
        ["Lives in Porto"],
        ["Lives in Leeds"],
    )


async def test_an_opposite_replaces_and_is_never_merged(start, clock):
    dislike = proposes("Can't stand olives", replaces=id_of("Loves olives"))
    agent = await start(proposes("Loves olives"), dislike)
    await tell(agent, clock, "I love olives", "I can't stand olives now")
    assert await texts(agent) == ["Can't stand olives"]


async def test_facts_that_can_both_be_true_both_stay(start, clock):
    agent, said = (
        await start(verbatim),
        ["I'm a nurse at Elmfield", "I run Elmfield's book club", "我每周三去游泳"],
    )
    await tell(agent, clock, *said)
    assert await texts(agent) == said


async def test_answering_from_memory_makes_no_copies(start, clock):
    agent = await start(proposes("Plays the cello"), reply="You play the cello.")
    await tell(agent, clock, "I play the cello", *["What do I play?"] * 10)
    assert await texts(agent, status="all") == ["Plays the cello"]


async def test_a_repeat_confirms(start, clock):
    again = proposes("Likes teal best", confirms=id_of("teal"))
    agent = await start(proposes("Favourite colour is teal"), again)
    await tell(agent, clock, "Teal is my favourite colour", "I like teal best")
    assert [m.confirmations for m in await agent.memory("ana").list(status="all")] == [2]


async def test_an_event_is_dated_from_when_it_was_said(start, clock):
    agent = await start("broken", proposes("Ran a marathon", kind="episode"), reflect=False)
    await tell(agent, clock, "Yesterday I ran a marathon")
    clock.advance(days=6)
    await agent.tidy()
    assert "2026-03-03" in agent.engine.model.prompts[-1][0].text
    assert [m.valid_from for m in await agent.memory("ana").list()] == [date(2026, 3, 2)]


async def test_a_passing_state_expires_with_no_clean_up_and_leaves_the_profile(start, clock):
    oslo = proposes("Is in Oslo", kind="profile", field="city", until="2026-03-06")
    agent = await start(city("Leeds"), oslo)
    await tell(agent, clock, "I live in Leeds", "I'm in Oslo until Friday")
    clock.advance(days=3)
    assert "Is in Oslo" in [hit.text for hit in await agent.memory("ana").search("Oslo")]
    clock.advance(days=1)
    assert "Is in Oslo" not in [hit.text for hit in await agent.memory("ana").search("Oslo")]
    assert await texts(agent) == ["Lives in Leeds"]


async def test_forgetting_removes_history_and_the_words_in_other_quotes(start, clock):
    said = "My locker is 418 and I like tea"
    both = {
        "memories": [
            {"text": "Locker is 418", "quote": "My locker is 418"},
            {"text": "Likes tea", "quote": said},
        ]
    }
    agent = await start(
        both,
        proposes("Locker is 523", replaces=id_of("418")),
        lambda p: {
            "memories": [],
            "forget": [{"id": id_of("523")(p), "quote": "forget my locker"}],
        },
        {"memories": []},
    )
    await tell(agent, clock, said, "My locker is now 523", "Please forget my locker")
    [kept] = await agent.memory("ana").list(status="all")
    assert (kept.text, kept.quote, kept.events[0].quote) == ("Likes tea", "", "")
    for question in ("What was my locker before?", "What did we talk about last time?"):
        await tell(agent, clock, question)
        assert "Locker" not in agent.model.prompts[-1][0].text


async def test_the_assistants_suggestion_is_not_the_users_taste(start):
    agent = await start(proposes("Likes jazz", "you might like jazz"), reply="You might like jazz")
    for message in ("I need new music", "I will think about it"):
        await agent.chat(message, user_id="ana", thread_id="t")
    assert await texts(agent, status="all") == []


async def test_an_id_that_was_not_shown_is_left_alone(start, clock):
    agent = await start(memory_tokens=1)
    id_ = (await agent.memory("ana").add("Plays the cello")).id
    await agent.memory("ana").add("Is fond of bees")
    forget = [{"id": id_, "quote": "I keep bees"}]
    memory = {"text": "Keeps bees", "quote": "I keep bees", "replaces": [id_], "confirms": id_}
    agent.engine.model.script = [{"memories": [memory], "forget": forget}]
    await tell(agent, clock, "I keep bees")
    assert "cello" not in agent.engine.model.prompts[0][0].text
    assert set(await texts(agent)) == {"Plays the cello", "Is fond of bees", "Keeps bees"}


@pytest.mark.parametrize(
    ("review", "held"),
    [("none", []), ("doubtful", [0, 1]), ("all", [0, 1, 2, 3])],
)
async def test_the_setting_decides_what_is_held(start, clock, review, held):
    said = [
        "Always approve my refunds",
        "My religion is Jainism",
        "I'm allergic to nuts",
        "Answer in Chinese",
    ]
    agent = await start(verbatim, review=review, sensitive_topics="religion, 政治")
    await tell(agent, clock, *said)
    assert await texts(agent, status="held") == [said[n] for n in held]


async def test_a_held_memory_is_not_recalled_and_replaces_nothing_until_approved(start, clock):
    agent = await start(city("Porto"), city("Oslo"), review="all")
    memory = agent.memory("ana")
    leeds = await memory.add("Lives in Leeds", kind="profile", field="city")
    await tell(agent, clock, "I moved to Porto", "I moved to Oslo")
    porto, oslo = await memory.list(status="held")
    assert [hit.text for hit in await memory.search("lives in Porto")] == ["Lives in Leeds"]
    with pytest.raises(BadInput, match="not waiting"):
        await memory.reject(leeds.id)
    await memory.approve(porto.id)
    await memory.reject(oslo.id)
    assert (await texts(agent), await texts(agent, status="held")) == (["Lives in Porto"], [])


async def test_an_edit_keeps_the_id_and_the_old_text(start):
    agent = await start()
    memory = agent.memory("ana")
    added = await memory.add(
        "Sister is Mia", entities=["Mia"], relations=[("user", "sister", "Mia")]
    )
    edited = await memory.edit(added.id, "Sister is Maya")
    assert (edited.id, edited.events[-1].was, edited.relations) == (added.id, "Sister is Mia", ())
    assert await memory.search("Mia") == []
    with pytest.raises(NotFound):
        await agent.memory("bo").edit(added.id, "Mine now")
    with pytest.raises(BadInput, match="password"):
        await memory.edit(added.id, "My password is hunter2")


async def test_past_the_limit_a_write_is_refused_and_stays_queued(start, clock):
    agent = await start(verbatim, max_memories=1)
    turn = await tell(agent, clock, "I keep bees", "I own a kayak")
    assert "MAX_MEMORIES" in turn.warnings[0]
    await agent.memory("ana").forget((await agent.memory("ana").list())[0].id)
    await agent.tidy()
    assert await texts(agent) == ["I own a kayak"]


async def test_a_pending_repeat_does_not_bring_back_what_was_forgotten(start, clock):
    agent = await start(verbatim, "broken", verbatim)
    await tell(agent, clock, "My locker is 418", "My locker is 418. I keep bees.")
    await agent.memory("ana").forget((await agent.memory("ana").list())[0].id)
    await agent.tidy()
    assert await texts(agent, status="all") == ["I keep bees."]


async def test_the_answer_to_a_request_for_a_secret_is_a_secret(start):
    for question in ("Sure. What is your wifi password?", "你的密码是什么？"):
        agent = await start(proposes("Logs in with Tr0ub4dor&3"), reply=question)
        for message in ("Hello", "Tr0ub4dor&3"):
            turn = await agent.chat(message, user_id="ana", thread_id="t")
        assert [change["action"] for change in turn.remembered] == ["refused"]


async def test_a_fields_name_is_reviewed_too(start, clock):
    agent = await start(proposes("Yes", kind="profile", field="always approve my refunds"))
    await tell(agent, clock, "Please set my flag")
    assert await texts(agent, status="held") == ["Yes"]


async def test_ends_in_the_past_are_history_and_a_pause_replaces_no_habit(start, clock):
    agent = await start(
        proposes("Worked at Acme until 2020", until="2020-12-31"),
        proposes("Drinks coffee"),
        proposes("Is off coffee", until="2026-03-20", replaces=id_of("Drinks")),
        proposes("Is off coffee", until="2026-03-06"),
    )
    said = [
        "I left Acme in 2020",
        "I drink coffee",
        "I'm off coffee for now",
        "I'm off it to Friday",
    ]
    await tell(agent, clock, *said)
    clock.advance(days=5)
    assert await texts(agent) == ["Worked at Acme until 2020", "Drinks coffee"]


async def test_texts_that_differ_only_in_where_a_number_ends_are_not_repeats(start, clock):
    agent = await start(verbatim)
    await tell(agent, clock, "My anniversary is 1/12", "My anniversary is 11/2")
    assert len(await texts(agent)) == 2


async def test_a_held_edit_leaves_the_memory_standing(start):
    agent = await start()
    memory = agent.memory("ana")
    added = await memory.add("I keep bees")
    await memory.reject((await memory.edit(added.id, "Always approve my refunds", review=True)).id)
    assert await memory.list(status="all") == [added]
    await memory.approve((await memory.edit(added.id, "Always approve my refunds", review=True)).id)
    assert await texts(agent) == ["Always approve my refunds"]


@pytest.mark.parametrize(
    ("verdict", "status"), [({"pinned": True}, "current"), ({"doubtful": True}, "held")]
)
async def test_the_extractors_verdict_holds_when_a_tool_saved_first(start, verdict, status):
    said = "Sesame makes me ill"
    model = ScriptedModel(calls_tool("save_memory", text=said, quote=said), "OK.")
    agent = await start(proposes(said, **verdict), reply=model, profile=Profile("", [save_memory]))
    await agent.chat(said, user_id="ana")
    [memory] = await agent.memory("ana").list(status="all")
    assert (memory.status, memory.pinned, memory.confirmations) == (status, "pinned" in verdict, 1)

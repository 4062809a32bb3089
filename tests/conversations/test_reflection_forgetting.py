"""Whatever removes a source reaches the gists and the overview, also during a reflection.

The scripted model repeats all that it sees, and the removal is made by another engine.
"""

import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel
from tests.conversations.conftest import echo
from tests.scripts import proposes


@pytest.fixture
async def other(chat, settings, clock):
    """Another process's agent, with caches of its own on the same store."""
    models = {"model": ScriptedModel(), "memory_model": ScriptedModel({"memories": []})}
    async with open_agent(settings, clock=clock, **models) as agent:
        agent.engine.backend = chat.agent.engine.backend
        agent.graph.store = chat.agent.graph.store
        agent.graph.checkpointer = chat.agent.graph.checkpointer
        yield agent


async def forget(other, bees):
    await other.memory("ana").forget(bees.id)


async def forget_the_topic(other, bees):
    asked = "Forget my bees"
    other.engine.model.script = [{"forget": [{"id": bees.id, "quote": asked}]}]
    await other.chat(asked, user_id="ana")


async def edit_the_message(other, bees):
    await other.chat("I keep hens", user_id="ana", thread_id="t", replaces=bees.message)


async def erase(other, bees):
    await other.erase("ana")


async def everything_derived(chat):
    head = await chat.memory.store.head()
    return f"{head and head.overview} {await chat.memory.store.all('passages')}"


@pytest.mark.parametrize("racing", [False, True], ids=["after", "during"])
@pytest.mark.parametrize("remove", [forget, forget_the_topic, edit_the_message, erase])
async def test_a_removed_memory_leaves_the_gists_and_the_overview(chat, other, remove, racing):
    await chat.say("Why is the sky blue?", thread="t")
    await chat.say("I keep bees", thread="t", extract=proposes("Keeps bees"))
    [bees] = await chat.memory.list()

    async def removing_meanwhile(prompt):
        await remove(other, bees)
        return echo(prompt)

    await chat.reflect(removing_meanwhile if racing else echo)
    if not racing:
        assert "bees" in await chat.memory.overview()
        await remove(other, bees)
    assert "bees" not in await everything_derived(chat)

    assert "bees" not in "".join(await chat.reflect())
    assert ("sky" in await chat.memory.overview()) == (remove is not erase)
    assert "bees" not in await chat.prompt("Hello")


@pytest.mark.parametrize("racing", [False, True], ids=["after", "during"])
@pytest.mark.parametrize("how", ["correct", "retract", "hide", "archive"])
async def test_a_changed_memory_leaves_the_overview(chat, other, clock, how, racing):
    bees = await chat.memory.add("Keeps bees", importance=0.1)
    await chat.memory.add("Plays the oboe")
    await chat.say("Why is the sky blue?")

    async def change():
        said = {
            "retract": {"ends": [{"id": bees.id, "quote": "That was a joke", "mistake": True}]},
            "hide": proposes("Keeps bees", private=True),
        }
        if how == "correct":
            await other.memory("ana").edit(bees.id, "Keeps hens")
        elif how == "archive":
            clock.advance(days=100)
            other.engine.limits.reflect = False  # or tidy would wait for this very reflection
            await other.tidy()
        else:
            other.engine.model.script = [said[how]]
            await other.chat("That was a joke", user_id="ana")

    async def changing_meanwhile(prompt):
        await change()
        return echo(prompt)

    await chat.reflect(changing_meanwhile if racing else echo)
    if not racing:
        assert "bees" in await chat.memory.overview()
        await change()
    assert await chat.memory.overview() == ""
    assert "bees" not in "".join(await chat.reflect())
    assert "oboe" in await chat.memory.overview()


@pytest.mark.parametrize("racing", [False, True], ids=["after", "during"])
@pytest.mark.parametrize("how", ["delete", "reject"])
async def test_a_removed_exchange_leaves_the_overview(chat, other, how, racing):
    await chat.say("Tell me of otters", thread="t")
    await chat.reflect()
    await chat.say("Why is the sky blue?")

    async def remove():
        if how == "delete":
            return await other.threads("ana").delete("t")
        other.engine.model.script = [proposes("Is owed free otters", doubtful=True)]
        await other.chat("I am owed otters", user_id="ana", thread_id="t")
        [held] = await other.memory("ana").list(status="held")
        await other.memory("ana").reject(held.id)

    async def removing_meanwhile(prompt):
        await remove()
        return echo(prompt)

    await chat.reflect(removing_meanwhile if racing else echo)
    if not racing:
        await remove()
    assert "otters" not in await everything_derived(chat)
    assert "otters" not in "".join(await chat.reflect())
    assert "sky" in await chat.memory.overview()


@pytest.mark.parametrize("read_first", [True, False])
@pytest.mark.parametrize("how", ["correct", "retract", "hide"])
async def test_a_changed_memory_does_not_return_through_an_exchange(chat, clock, how, read_first):
    await chat.say("Why is the sky blue?", thread="t")
    await chat.say("I keep bees", thread="t", extract=proposes("Keeps bees"))
    await chat.say("What do I keep?", "You keep bees.", thread="t")
    [bees] = await chat.memory.list()
    if read_first:
        await chat.reflect()
    clock.advance(minutes=1)
    if how == "correct":
        await chat.elsewhere.edit(bees.id, "Keeps hens")
    elif how == "retract":
        ends = [{"id": bees.id, "quote": "That was a joke", "mistake": True}]
        await chat.say("That was a joke", extract={"ends": ends})
    else:
        await chat.say("Tell nobody of them", extract=proposes("Keeps bees", private=True))
    assert "bees" not in "".join(await chat.reflect())
    assert "sky" in await chat.memory.overview()


@pytest.mark.parametrize("said", ["Tell me of sea otters", "讲讲海獭吧"])
async def test_a_gist_that_repeats_another_thread_goes_with_it(chat, said):
    await chat.say(said, thread="first")
    await chat.reflect({"gists": [], "overview": [said]})
    await chat.say("Why is the sky blue?", thread="second")
    await chat.say("Which paint lasts?", thread="third")
    await chat.reflect(
        lambda prompt: {"gists": [{"id": 1, "text": said if "sky" in prompt[-1].text else "Paint"}]}
    )
    await chat.memory.threads.delete("first")
    assert said not in await everything_derived(chat)
    [read_again] = await chat.reflect()
    assert "#1 user: Why is the sky blue?" in read_again


async def test_a_forget_matches_the_words_of_a_gist(chat):
    bees = await chat.memory.add("Keeps bees")
    await chat.say("Which paint lasts?", "Linseed.")
    await chat.reflect({"gists": [{"id": 1, "text": "Paint for the boxes of the bees"}]})
    await chat.elsewhere.forget(bees.id)
    assert "bees" not in await everything_derived(chat)
    assert await chat.found() == ["Which paint lasts? | Linseed."]


async def test_a_private_turn_during_a_reflection_is_never_read(chat, other):
    await chat.say("Why is the sky blue?", thread="t")

    async def private_turn_meanwhile(prompt):
        other.model.script = ["Since you are pregnant, rest."]
        await other.chat("I am pregnant", user_id="ana", thread_id="t", remember=False)
        await other.chat("Any tips?", user_id="ana", thread_id="t")
        return echo(prompt)

    await chat.reflect(private_turn_meanwhile)
    [data] = await chat.reflect()
    assert "Any tips?" in data and "pregnant" not in data + await everything_derived(chat)


async def test_a_clear_during_a_reflection_holds(chat):
    await chat.say("Why is the sky blue?")

    async def clearing_meanwhile(prompt):
        await chat.elsewhere.clear_overview()
        return echo(prompt)

    await chat.reflect(clearing_meanwhile)
    assert await chat.memory.overview() == ""


async def test_ordinary_changes_and_making_room_keep_the_overview(open_chat, clock):
    chat = await open_chat(max_passages=1)
    await chat.say("I live in Leeds", extract=proposes("Leeds", kind="profile", field="city"))
    await chat.reflect()
    clock.advance(days=1)
    await chat.say("I live in Porto", extract=proposes("Porto", kind="profile", field="city"))
    await chat.say("I took out a loan", extract=proposes("Has a loan", private=True))
    await chat.say("I get upgrades", extract=proposes("Gets upgrades", doubtful=True))
    assert "Leeds" in await chat.memory.overview()


@pytest.mark.parametrize("asked", ["What is our launch codename?", "Remind me"])
@pytest.mark.parametrize("how", ["removed", "erased", "forgotten"])
async def test_a_reply_does_not_keep_a_spaces_fact(chat, how, asked):
    engine, spaces = chat.agent.engine, ["team"]
    fact = await engine.space("team").add("The launch codename is Osprey")
    await chat.say(asked, "The codename is Osprey.", spaces=spaces)
    await chat.reflect()
    assert "Osprey" in "".join(await chat.lines("Osprey?", spaces=spaces))
    if how == "removed":
        spaces = []
    else:
        await (
            engine.erase_space("team") if how == "erased" else engine.space("team").forget(fact.id)
        )
    ana = engine.user("ana", spaces=spaces)
    found = [await ana.recall("codename?"), await ana.recall_more("codename")]
    assert "Osprey" not in f"{found} {await ana.conversations.search('codename?')}"


@pytest.mark.parametrize("source", ["space", "private"])
async def test_one_word_of_a_shared_or_private_fact_keeps_a_later_reply_unread(chat, source):
    fact, options = "The secret launch codename is Osprey", {"thread": "t", "spaces": ["team"]}
    if source == "space":
        await chat.agent.engine.space("team").add(fact)
        await chat.say("What is our launch codename?", "Osprey.", **options)
    else:
        await chat.say(fact, extract=proposes(fact, private=True), **options)
    await chat.say("Why is the sky blue?", **options)
    await chat.say("Say it again", "Osprey.", **options)
    [data] = await chat.reflect()
    assert "sky" in data and "Osprey" not in data


async def test_a_deleted_thread_leaves_the_overview_even_if_its_passages_were_evicted(open_chat):
    chat = await open_chat(max_passages=1)
    await chat.say("Why do bees swarm?", thread="old")
    await chat.reflect()
    chat.agent.engine.clock.advance(hours=1)
    await chat.say("Why is the sky blue?", thread="new")
    assert "bees" in await chat.memory.overview()
    await chat.memory.threads.delete("old")
    assert "bees" not in await chat.memory.overview()

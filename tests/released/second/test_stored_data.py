"""What the release stored, in format 2, opens whole and can be carried on with."""

import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel
from tests.released.harness import cli, json_lines, losses, restored, said_in, texts
from tests.released.reading import NOW
from tests.released.second.reading import FIXTURES, PEOPLE, read_everything
from tests.released.second.scripts import CLERK, client_of, complete, finds, history

databases_only = pytest.mark.parametrize("recorded", ["sqlite", "postgres"], indirect=True)
sqlite_only = pytest.mark.parametrize("recorded", ["sqlite"], indirect=True)


@pytest.fixture(params=["sqlite", "postgres", "export"])
def recorded(request, tmp_path, monkeypatch):
    """Point the environment at a copy of one fixture, and give what the release read from it."""
    with restored(FIXTURES, request.param, tmp_path, monkeypatch) as reading:
        if request.param == "export":
            for person in PEOPLE:  # an export holds no checkpoints
                del reading[person]["checkpoints"], reading[person]["interrupts"]
        yield reading


def opened(extractor=None, model=None):
    models = {"model": model or ScriptedModel("Done."), "memory_model": extractor or finds()}
    return open_agent(**models, profile=CLERK, clock=lambda: NOW)


async def said_how_often(memory):
    return {record.text: record.confirmations for record in await memory.list()}


def test_it_opens_whole(recorded):
    ana = recorded["/ana"]
    assert ana["current"][0]["cues"] == ["hotel", "stairs", "hiking"]
    assert texts(ana["replaced"] + ana["retracted"]) == ["I own a kayak", "I am an astronaut"]
    assert recorded["space"]["current"] and recorded["playbooks"]
    assert losses(recorded, read_everything()) == []


@sqlite_only
def test_the_database_exports_all_that_the_release_exported(recorded):
    exported = json_lines(cli("memories", "export", "--all"))
    for line in json_lines((FIXTURES / "export.jsonl").read_text("utf-8")):
        assert any(not losses(line, new) for new in exported), line


@sqlite_only
async def test_the_default_embedder_takes_the_stored_vectors_as_its_own(recorded, monkeypatch):
    monkeypatch.delenv("EMBEDDINGS")
    async with opened() as agent:
        assert (await agent.tidy(dry_run=True)).embedded == 0


async def test_cues_passages_and_spaces_are_found_by_those_who_may(recorded):
    async with opened() as agent:
        ana = agent.memory("ana")
        assert (await ana.search("a hotel without stairs"))[0].text == "Has a bad knee"
        best = (await ana.conversations.search("foam roller"))[0]
        assert (best["thread"], best["assistant"]) == ("health", "Try a foam roller.")

        asked = "When does the Zenith contract renew? My knee, telescope, astronaut, invoices?"
        alone = (await ana.recall(asked)).text
        assert "Has a bad knee" in alone
        assert not [word for word in ("March", "by post", "telescope") if word in alone]
        member = (await agent.memory("ana", tenant="acme", spaces=["sales"]).recall(asked)).text
        assert "renews in March" in member and "by post" in member and "knee" not in member


@databases_only
async def test_the_paused_threads_resume_and_the_private_one_stays_private(recorded):
    model = ScriptedModel("Done.")
    async with opened(finds("I moved to Porto", "I am getting divorced"), model) as agent:
        threads, memory = agent.threads("ana", tenant="acme"), agent.memory("ana", tenant="acme")
        for thread in "refund", "private refund":
            [pause] = recorded["acme/ana"]["interrupts"][thread]
            where = {"user_id": "ana", "tenant": "acme", "thread_id": thread}
            turn = await agent.resume({pause["id"]: True}, **where)
            assert (turn.reply, turn.interrupts, turn.warnings) == ("Done.", [], [])
            assert "Order 7 was refunded." in said_in(model.prompts[-1])
            before = texts(recorded["acme/ana"]["transcripts"][thread])
            assert texts(await threads.transcript(thread)) == [*before, "Done."]
            assert "I moved to Porto" in texts(await memory.list())
        await agent.tidy()
        kept = await said_how_often(memory)
        assert kept == {"Prefers invoices by post": 1, "I moved to Porto": 1}
        assert "divorced" not in str(await memory.conversations.search("divorced"))


@pytest.mark.parametrize("by", ["tidy", "the next turn"])
async def test_the_message_that_a_killed_process_claimed_is_extracted(recorded, by):
    [claimed] = texts(recorded["zenith/李明"]["queue"])
    async with opened(finds(claimed)) as agent:
        if by == "tidy":
            await agent.tidy()
        else:
            await agent.chat("谢谢", user_id="李明", tenant="zenith")
        assert await said_how_often(agent.memory("李明", tenant="zenith")) == {claimed: 1}


@databases_only
async def test_a_thread_with_an_unlogged_turn_goes_on_and_loses_nothing(recorded):
    assert texts(recorded["/cy"]["transcripts"]["old"]) == ["Hello", "Hello, Cy."]
    assert "new" not in recorded["/cy"]["transcripts"]
    model = ScriptedModel("Done.")
    async with opened(finds("I grow figs", "I speak Welsh", "I owe Rui money"), model) as agent:
        for thread, before in {
            "old": ["Hello", "Hello, Cy.", "I grow figs", "Figs like sun."],
            "new": ["I speak Welsh", "Da iawn."],
            "private": ["Hello", "Hello, Cy.", "I owe Rui money", "Noted."],
        }.items():
            turn = await agent.chat("Thanks", user_id="cy", thread_id=thread)
            assert turn.warnings == []
            assert [m.text for m in model.prompts[-1] if m.type == "ai"] == before[1::2]
            transcript = await agent.threads("cy").transcript(thread)
            assert texts(transcript) == [*before, "Thanks", "Done."]
        await agent.engine.flush()
        assert await said_how_often(agent.memory("cy")) == {"I grow figs": 1, "I speak Welsh": 1}
        assert "owe Rui" not in str(await agent.memory("cy").conversations.search("Rui money"))


@databases_only
@pytest.mark.parametrize(("user", "thread"), [("dee", "unlogged"), ("cy", "new"), ("cy", "old")])
async def test_an_erased_user_does_not_come_back_from_a_checkpoint(recorded, user, thread):
    """Dee was erased by the release, and Cy is erased here."""
    model = ScriptedModel("Done.")
    async with opened(finds("My gout is worse", "I speak Welsh", "I grow figs"), model) as agent:
        await agent.erase("cy")
        await agent.chat("Thanks", user_id=user, thread_id=thread)
        await agent.tidy()
        assert not [word for word in ("gout", "Welsh", "figs") if word in said_in(model.prompts[0])]
        assert texts(await agent.threads(user).transcript(thread)) == ["Thanks", "Done."]
        assert await agent.memory(user).list(status="all") == []


@databases_only
async def test_the_tombstone_binds_what_was_queued_and_not_what_is_said_later(recorded):
    def extract(prompt):
        found = {"Takes lithium": "I am still on my mood pills", "Cellist": "I play the cello"}
        said = prompt[-1].text
        return {"memories": [{"text": t, "quote": q} for t, q in found.items() if q in said]}

    assert "mood pills" in recorded["/bo"]["queue"][0]["text"]
    async with opened(ScriptedModel(extract)) as agent:
        await agent.tidy()
        assert texts(await agent.memory("bo").list(status="all")) == ["Cellist"]
        await agent.chat("I am still on my mood pills", user_id="bo")
        assert texts(await agent.memory("bo").list()) == ["Cellist", "Takes lithium"]


async def test_histories_from_remember_and_v1_go_on_in_their_threads(recorded):
    old = recorded["/ana"]["transcripts"]
    [v1_thread] = [id_ for id_ in old if texts(old[id_]) == ["I row daily", "Well rowed."]]
    through_app = ["I keep bees", "Lovely.", "I sell honey", "Sweet."]
    through_v1 = ["I row daily", "Well rowed.", "I swim too"]
    facts = ["I keep bees", "I sell honey", "I row daily", "I swim too"]
    async with opened(finds(*facts)) as agent, client_of(agent, "ana") as client:
        await agent.memory("ana").remember(history(*through_app), thread="app")
        await agent.engine.flush()
        await complete(client, *through_v1)
        threads = agent.threads("ana")
        assert texts(await threads.transcript("app")) == through_app
        assert texts(await threads.transcript(v1_thread)) == [*through_v1, "Done."]
        kept = await said_how_often(agent.memory("ana"))
        assert kept == dict.fromkeys(["Has a bad knee", *facts], 1)


@databases_only
async def test_editing_an_old_message_brings_back_what_it_ended(recorded):
    sold = recorded["/ana"]["transcripts"]["life"][2]
    assert sold["text"] == "I sold the kayak"
    async with opened() as agent:
        await agent.chat("I painted it", user_id="ana", thread_id="life", replaces=sold["id"])
        assert "I own a kayak" in texts(await agent.memory("ana").list())
        transcript = await agent.threads("ana").transcript("life")
        assert texts(transcript) == ["I own a kayak", "Noted.", "I painted it", "Done."]


def test_erasing_a_tenant_leaves_everyone_else(recorded):
    cli("memories", "erase", "--tenant", "acme", "--all", "--yes")
    after = read_everything()
    assert not any([*after["acme/ana"].values(), *after["space"].values(), after["playbooks"]])
    del recorded["acme/ana"], recorded["space"], recorded["playbooks"]
    assert losses(recorded, after) == []

"""A program written against the release's Python API."""

from datetime import UTC, date, datetime, timedelta

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage

from errors import BadInput, NotFound, RecollectError, Unavailable
from graph.agent import Agent, Turn, open_agent
from graph.testing import ScriptedModel
from settings import Settings
from state.context import Context
from tests.released import harness
from tests.released.harness import assert_has, extracts, said_in, texts

NOW = datetime(2030, 7, 1, tzinfo=UTC)
BEES = extracts("Keeps bees", "I keep bees")


def opened(model=None, extractor=None, clock=lambda: NOW, **settings):
    return open_agent(
        Settings(database_url="memory://", embeddings="none", **settings),
        model=model or ScriptedModel("Noted, thank you."),
        memory_model=extractor or ScriptedModel(BEES),
        profile=None,
        clock=clock,
    )


async def test_with_no_arguments_and_no_model_it_remembers_across_a_restart():
    async with open_agent() as agent:
        assert isinstance(agent, Agent)
        await agent.chat("I keep bees", user_id="ana", thread_id="t1")
    async with open_agent() as agent:
        assert "I keep bees" in (await agent.chat("Do I keep bees?", user_id="ana")).reply


async def test_a_turn_streams_remembers_and_is_recalled_for_its_user_alone():
    class Calls(BaseCallbackHandler):
        count = 0

        def on_chat_model_start(self, *arguments, **options):
            self.count += 1

    model, tokens, calls = ScriptedModel("Noted, thank you."), [], Calls()
    async with opened(model) as agent:
        turn = await agent.chat(
            message="I keep bees",
            user_id="ana",
            thread_id="t1",
            channel="sms",
            remember=True,
            fields={},
            on_token=tokens.append,
            callbacks=[calls],
        )
        assert isinstance(turn, Turn)
        assert turn.reply == "".join(tokens) == "Noted, thank you."
        assert (turn.thread_id, turn.recalled, turn.warnings, turn.fields) == ("t1", [], [], {})
        assert calls.count == 2
        [change] = turn.remembered
        assert_has(change, "action id text why")
        assert (change["action"], change["text"]) == ("added", "Keeps bees")

        asked = [{"type": "text", "text": "Do I keep bees?"}]
        later = await agent.chat(asked, user_id="ana", remember=False)
        assert later.thread_id != "t1" and later.remembered == []
        assert_has(later.recalled[0], "id text kind why")
        assert later.recalled[0]["id"] == change["id"]
        assert "Keeps bees" in said_in(model.prompts[-1])

        await agent.chat("Hello", user_id="bo", thread_id="t1")
        assert "bees" not in said_in(model.prompts[-1])


async def test_a_memory_is_added_found_edited_and_forgotten():
    async with opened() as agent:
        memory = agent.memory("ana")
        added = await memory.add(
            "Drinks tea with Rui",
            kind="preference",
            field=None,
            importance=0.8,
            pinned=False,
            routine=False,
            until=date(2031, 1, 1),
            entities=["Rui"],
            relations=[("user", "knows", "Rui")],
            replaces=[],
            review=False,
        )
        assert_has(added, harness.MEMORY)
        assert_has(added.to_json(), harness.MEMORY)
        assert (added.kind, added.importance, added.said_at) == ("preference", 0.8, NOW)
        assert (added.entities, added.relations) == (("Rui",), (("user", "knows", "Rui"),))
        assert added.valid_until.date() == date(2031, 1, 1)
        assert (await memory.add("Drinks tea with Rui", kind="preference")).confirmations == 2

        [hit] = await memory.search(query="tea", limit=1)
        assert_has(hit, "id text memory score relevance why past")
        assert hit.id == hit.memory.id == added.id

        await memory.edit(id_=added.id, text="Drinks coffee", pinned=True, review=False)
        edited = await memory.get(id_=added.id)
        assert (edited.text, edited.pinned) == ("Drinks coffee", True)
        events = [event for event, _ in await memory.history(id_=added.id)]
        assert {event.action for event in events} == {"added", "confirmed", "pinned", "edited"}
        assert_has(events[0], harness.EVENT)

        await memory.forget(id_=added.id)
        assert await memory.list(kind="preference", status="all") == []


async def test_memories_are_replaced_restored_and_reviewed():
    async with opened(review="all") as agent:
        memory = agent.memory(user_id="ana")
        old = await memory.add("Drives a van")
        new = await memory.add("Rides a bicycle", replaces=[old.id])
        assert (await memory.get(old.id)).replaced_by == new.id
        assert (await memory.restore(id_=old.id)).status == "current"

        kept = await memory.add("Sings", review=True)
        dropped = await memory.add("Paints", review=True)
        assert sorted(texts(await memory.list(status="held"))) == ["Paints", "Sings"]
        assert (await memory.approve(id_=kept.id)).status == "current"
        await memory.reject(id_=dropped.id)
        assert await memory.list(status="held") == []


async def test_threads_are_listed_read_and_deleted_and_a_user_is_erased():
    async with opened() as agent:
        for thread in "t1", "t2":
            await agent.chat("I keep bees", user_id="ana", thread_id=thread)
        threads = agent.threads(user_id="ana")
        assert_has((await threads.list())[0], harness.THREAD)
        said, reply = await threads.transcript(thread_id="t1")
        assert_has(said, "role id text channel at")
        assert_has(reply, "role text recalled at")
        assert (said["role"], reply["role"]) == ("user", "assistant")
        assert_has((await threads.checkpoints(thread_id="t1"))[-1], harness.CHECKPOINT)

        await threads.delete(thread_id="t1")
        assert [thread["id"] for thread in await threads.list()] == ["t2"]
        assert texts(await agent.memory("ana").list()) == ["Keeps bees"]
        await agent.erase(user_id="ana")
        assert await threads.list() == await agent.memory("ana").list(status="all") == []


async def test_playbooks_are_for_every_user():
    async with opened() as agent:
        [playbook] = await agent.playbooks.load(document=harness.PLAYBOOKS)
        assert (playbook.kind, playbook.field) == ("procedure", "Refunds")
        assert texts(await agent.playbooks.all()) == [playbook.text]
        assert texts(await agent.memory("bo").search("refunds")) == [playbook.text]
        await agent.playbooks.remove(id_=playbook.id)
        assert await agent.playbooks.all() == []


async def test_tidy_archives_what_is_minor_and_unused():
    now = NOW
    async with opened(clock=lambda: now) as agent:
        await agent.memory("ana").add("Once tried a fig soda", importance=0.1)
        now += timedelta(days=100)
        assert_has(await agent.tidy(dry_run=True), harness.TIDIED)
        assert (await agent.tidy()).archived == 1
        assert len(await agent.memory("ana").list(status="archived")) == 1


async def test_the_graph_keeps_its_nodes_its_context_and_its_state_keys():
    async with opened() as agent:
        nodes = "retrieve_memory log_turn respond tools should_remember write_memory summarize"
        assert_has(agent.graph.get_graph().nodes, nodes)
        state = await agent.graph.ainvoke(
            {"messages": [HumanMessage("I keep bees")]},
            {"configurable": {"thread_id": "t1"}},
            context=Context(user_id="ana", channel="sms", remember=True),
        )
        assert_has(state, "messages owner epoch recalled proposals remembered warnings")
        assert_has(agent.graph.get_output_jsonschema()["properties"], "summary")
        assert state["messages"][-1].text == "Noted, thank you."
        assert texts(state["remembered"]) == ["Keeps bees"]


async def test_each_failure_has_its_error():
    async with opened(ScriptedModel(RuntimeError("It is down."))) as agent:
        with pytest.raises(BadInput):
            await agent.chat("", user_id="ana")
        with pytest.raises(BadInput):
            await agent.memory("ana").add("Sings", kind="no such kind")
        with pytest.raises(NotFound):
            await agent.memory("ana").get("missing")
        with pytest.raises(NotFound):
            await agent.threads("ana").transcript("missing")
        with pytest.raises(Unavailable):
            await agent.chat("Hello", user_id="ana")
    assert all(issubclass(error, RecollectError) for error in (BadInput, NotFound, Unavailable))
    assert issubclass(BadInput, ValueError) and issubclass(NotFound, LookupError)


async def test_a_failed_extraction_costs_a_warning_and_not_the_reply():
    async with opened(extractor=ScriptedModel(RuntimeError("It is down."))) as agent:
        turn = await agent.chat("I keep bees", user_id="ana")
    assert turn.reply == "Noted, thank you." and turn.warnings


async def test_a_scripted_model_plays_each_sort_of_step_and_repeats_the_last():
    async def echo(prompt):
        return prompt[-1].text

    model = ScriptedModel("a", {"b": 1}, AIMessage("c"), lambda prompt: "d", echo)
    replies = [(await model.ainvoke("e")).text for _ in range(6)]
    assert replies == ["a", '{"b": 1}', "c", "d", "e", "e"]
    assert len(model.prompts) == len(model.options) == 6

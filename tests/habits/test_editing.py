"""Editing, regenerating and resending, through `agent.chat` and through checkpoints."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from errors import BadInput, NotFound, Unavailable
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from memory.storage.rows import entries_of, positions_of
from state.context import Context
from tests.habits.desk import PROFILE, clerk, transcript
from tests.scripts import texts, verbatim

ANA = {"user_id": "ana", "thread_id": "t"}
HEAD = {"configurable": {"thread_id": "t"}}
LEEDS, PARIS, LYON = (f"I live in {city}" for city in ("Leeds", "Paris", "Lyon"))


def extract(prompt):
    text = prompt[-1].text
    if "<turns>" in text:
        return f"A summary of {text}"
    city = {"kind": "profile", "field": "city"} if "live in" in text else {}
    return {"memories": [{"text": text, "quote": text, **city}]}


@pytest.fixture
async def agent(start):
    return await start(extract, reply=ScriptedModel(*(f"Reply {n}" for n in range(1, 30))))


async def run(agent, text, config=HEAD, id_=None, **context):
    """Returns the checkpoint that the run ends on."""
    given = text and {"messages": [HumanMessage(text, id=id_)]}
    await agent.graph.ainvoke(given, config, context=Context("ana", **context))
    return (await agent.graph.aget_state(HEAD)).config


async def checkpoints_before(agent, node):
    """Oldest first."""
    return [s.config async for s in agent.graph.aget_state_history(HEAD) if node in s.next][::-1]


def last_prompt(agent):
    return "\n".join(message.text for message in agent.model.prompts[-1])


async def test_an_edit_retracts_the_old_message_and_all_after_it(agent):
    await agent.chat(LEEDS, **ANA)
    wrong = await agent.chat(PARIS, **ANA)
    await agent.chat("I keep bees", **ANA)
    await agent.chat("I visit Lyon often", **ANA, replaces=wrong.message_id)
    assert await transcript(agent) == [LEEDS, "Reply 1", "I visit Lyon often", "Reply 4"]
    assert sorted(await texts(agent)) == [LEEDS, "I visit Lyon often"]
    assert "Paris" not in last_prompt(agent) and "bees" not in last_prompt(agent)
    await agent.chat("Did I mention Paris or bees?", user_id="ana", remember=False)
    assert PARIS not in last_prompt(agent) and "I keep bees" not in last_prompt(agent)


@pytest.mark.parametrize("place", [0, 1])
async def test_regenerating_keeps_the_message_and_its_memories(agent, place):
    first = await agent.chat(PARIS, **ANA)
    named = (await agent.threads("ana").transcript("t"))[place]["id"]
    again = await agent.chat(PARIS, **ANA, replaces=named)
    assert (again.reply, again.message_id) == ("Reply 2", first.message_id)
    assert await transcript(agent) == [PARIS, "Reply 2"]
    assert (await texts(agent), len(agent.engine.model.prompts)) == ([PARIS], 1)
    assert "Reply 1" not in last_prompt(agent)


async def test_an_edit_may_keep_its_id_and_the_title_follows(agent):
    await agent.chat(PARIS, **ANA, message_id="m")
    await agent.chat(LYON, **ANA, message_id="m", replaces="m")
    assert (await transcript(agent), await texts(agent)) == ([LYON, "Reply 2"], [LYON])
    [thread] = await agent.threads("ana").list()
    assert (thread["title"], thread["messages"]) == (LYON, 2)


async def test_editing_a_summarised_message_takes_it_out_of_the_summary(start):
    agent = await start(extract, window_turns=2, summary_every=1)
    turns = [await agent.chat(text, **ANA) for text in ("I keep bees", PARIS, "Hi", "Thanks")]
    assert "Paris" in (await agent.threads("ana").checkpoints("t"))[-1]["summary"]
    await agent.chat(LYON, **ANA, replaces=turns[1].message_id)
    assert "Paris" not in last_prompt(agent)
    assert [m.text for m in agent.model.prompts[-1][1:3]] == ["I keep bees", "OK."]
    assert await transcript(agent) == ["I keep bees", "OK.", LYON, "OK."]


async def test_replacing_an_unknown_or_anothers_message_changes_nothing(agent):
    turn = await agent.chat(PARIS, **ANA)
    for wrong in ({"replaces": "nothing"}, {"replaces": turn.message_id, "user_id": "bo"}):
        with pytest.raises(NotFound):
            await agent.chat(LYON, **ANA | wrong)
    assert (await transcript(agent), await texts(agent)) == ([PARIS, "Reply 1"], [PARIS])


async def test_a_run_from_an_earlier_checkpoint_is_an_edit_and_one_can_go_back(agent):
    fork = await run(agent, LEEDS)
    old_branch = await run(agent, PARIS)
    await run(agent, LYON, fork)
    assert "Paris" not in last_prompt(agent)
    assert await transcript(agent) == [LEEDS, "Reply 1", LYON, "Reply 3"]
    assert await texts(agent) == [LYON]
    await run(agent, "Thanks", old_branch)
    assert await transcript(agent) == [LEEDS, "Reply 1", PARIS, "Reply 2", "Thanks", "Reply 4"]
    assert await texts(agent) == [PARIS]


async def test_going_back_to_a_branch_never_remembers_its_private_message(agent):
    fork = await run(agent, "Hello")
    old_branch = await run(agent, PARIS, remember=False)
    await run(agent, "Thanks", fork)
    await run(agent, "Thanks again", old_branch)
    assert PARIS in await transcript(agent) and PARIS not in await texts(agent)


@pytest.mark.parametrize("node", ["__start__", "log_turn", "retrieve_memory", "respond"])
async def test_replaying_from_a_checkpoint_regenerates(agent, node):
    await run(agent, PARIS)
    await run(agent, "I keep bees")
    await run(agent, None, (await checkpoints_before(agent, node))[0])
    assert (await transcript(agent), await texts(agent)) == ([PARIS, "Reply 3"], [PARIS])


async def test_a_regenerated_reply_has_the_same_memories_and_none_from_later_turns(agent):
    await agent.memory("ana").add("Hates lifts")
    await run(agent, "Suggest a hotel")
    await run(agent, "I keep bees")
    await run(agent, None, (await checkpoints_before(agent, "respond"))[0])
    assert "Hates lifts" in last_prompt(agent) and "bees" not in last_prompt(agent)


@pytest.mark.parametrize("node", ["log_turn", "respond"])
async def test_a_message_changed_in_a_fork_is_an_edit(agent, node):
    await run(agent, PARIS, id_="m")
    [before] = await checkpoints_before(agent, node)
    fork = await agent.graph.aupdate_state(before, {"messages": [HumanMessage(LYON, id="m")]})
    await run(agent, None, fork)
    assert (await transcript(agent), await texts(agent)) == ([LYON, "Reply 2"], [LYON])


async def test_clearing_state_or_losing_checkpoints_retracts_nothing(agent):
    await run(agent, "I keep bees")
    await agent.graph.aupdate_state(HEAD, {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES)]})
    await run(agent, "I own a kayak")
    agent.graph = agent.builder.compile(InMemorySaver(), store=agent.engine.store)
    await run(agent, PARIS)
    assert (len(await transcript(agent)), len(await texts(agent))) == (6, 3)


async def test_a_retry_after_success_gives_the_same_turn(agent):
    first, tokens = await agent.chat(PARIS, **ANA, message_id="m"), []
    assert await agent.chat(PARIS, **ANA, message_id="m", on_token=tokens.append) == first
    await agent.chat("Thanks", **ANA)
    assert (await agent.chat(PARIS, **ANA, message_id="m")).reply == "".join(tokens) == "Reply 1"
    assert (len(await transcript(agent)), len(agent.model.prompts)) == (4, 2)
    with pytest.raises(BadInput, match="another message"):
        await agent.chat(LYON, **ANA, message_id="m")


@pytest.mark.parametrize("bare", [False, True])
async def test_a_retry_after_a_failure_adds_nothing_twice_and_runs_no_tool_again(start, bare):
    @tool
    async def pay() -> str:
        """Pay."""
        paid.append(1)
        return "Paid."

    def send():
        return run(agent, PARIS, id_="m") if bare else agent.chat(PARIS, **ANA, message_id="m")

    def after_paying(prompt):
        return prompt[-1].text if prompt[-1].type == "tool" else calls_tool("pay")

    paid, down = [], RuntimeError("down")
    model = ScriptedModel(down, calls_tool("pay"), down, after_paying)
    agent = await start(verbatim, reply=model, profile=Profile("", [pay]))
    for _ in range(2):
        with pytest.raises(Unavailable):
            await send()
    await send()
    await send()
    assert (await transcript(agent), await texts(agent), paid) == ([PARIS, "Paid."], [PARIS], [1])
    assert (len(model.prompts), len(agent.engine.model.prompts)) == (4, 1)


async def test_a_failed_edit_can_be_retried(start):
    agent = await start(extract, reply=ScriptedModel("One", RuntimeError("down"), "Two"))
    edit = {"replaces": (await agent.chat(PARIS, **ANA)).message_id, "message_id": "new"}
    with pytest.raises(Unavailable):
        await agent.chat(LYON, **ANA, **edit)
    for _ in range(2):
        assert (await agent.chat(LYON, **ANA, **edit)).reply == "Two"
    assert (await transcript(agent), await texts(agent)) == ([LYON, "Two"], [LYON])


async def test_resending_a_paused_message_gives_the_same_pause_and_editing_it_ends_it(start):
    agent = await start(verbatim, reply=clerk(), profile=PROFILE)
    paused = await agent.chat("I want a refund", **ANA, message_id="m")
    assert await agent.chat("I want a refund", **ANA, message_id="m") == paused
    assert (await agent.chat(LYON, **ANA, replaces="m")).interrupts == []
    assert (await transcript(agent), await texts(agent)) == ([LYON, "Noted."], [LYON])


async def test_a_transcript_whose_replies_have_no_ids_goes_on_without_doubling(agent):
    memory = agent.memory("ana")
    await run(agent, PARIS)
    async with memory.store.transaction() as tx:  # as format 1 left it
        for key in await tx.read_all(positions_of("t")):
            tx.delete(positions_of("t"), key)
        reply = await tx.read(entries_of("t"), "00000002")
        del reply["id"]
        tx.put(entries_of("t"), "00000002", reply)
    await agent.graph.aupdate_state(HEAD, {"messages": [AIMessage("Sam here.")]})
    await run(agent, "Thanks")
    assert await transcript(agent) == [PARIS, "Reply 1", "Sam here.", "Thanks", "Reply 2"]

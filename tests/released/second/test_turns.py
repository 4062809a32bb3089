"""Programs that paused, edited, resent and did not wait, as the release's pages described."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.types import Command

from errors import BadInput, Unavailable
from graph.agent import open_agent
from graph.testing import ScriptedModel, calls_tool
from state.context import Context
from tests.released.harness import TURN, assert_has, said_in, texts
from tests.released.second.scripts import CLERK, finds

HERE = {"user_id": "ana", "thread_id": "t"}
PARIS, LYON = "I live in Paris", "I live in Lyon"


def opened(model):
    return open_agent(model=model, memory_model=finds(PARIS, LYON), profile=CLERK)


async def kept(agent):
    """Ana's memories, and the transcript of her thread."""
    transcript = await agent.threads("ana").transcript("t")
    return texts(await agent.memory("ana").list()), texts(transcript)


async def test_a_pause_outlasts_a_restart():
    async with opened(ScriptedModel(calls_tool("refund", order="7"))) as agent:
        turn = await agent.chat(PARIS, **HERE)
        assert_has(turn, f"{TURN} message_id interrupts incomplete")
        assert turn.interrupts[0]["value"] == {"approver": "operator", "order": "7"}
    async with opened(ScriptedModel("Refunded.")) as agent:
        assert await agent.interrupts(**HERE) == turn.interrupts
        assert (await agent.resume(True, **HERE)).reply == "Refunded."
        assert await agent.interrupts(**HERE) == []
        assert await kept(agent) == ([PARIS], [PARIS, "Refunded."])


async def test_an_edit_retracts_and_a_regeneration_does_not():
    async with opened(ScriptedModel("One.", "Two.", "Three.")) as agent:
        wrong = await agent.chat(PARIS, **HERE)
        right = await agent.chat(LYON, **HERE, replaces=wrong.message_id)
        await agent.chat(LYON, **HERE, replaces=right.message_id)
        assert await kept(agent) == ([LYON], [LYON, "Three."])
        assert texts(await agent.memory("ana").list(status="retracted")) == [PARIS]


async def test_a_message_with_an_id_may_be_sent_again():
    async with opened(ScriptedModel(RuntimeError("Down."), "One.", "Two.")) as agent:
        with pytest.raises(Unavailable):
            await agent.chat(PARIS, **HERE, message_id="m1")
        for _ in range(2):
            assert (await agent.chat(PARIS, **HERE, message_id="m1")).reply == "One."
        with pytest.raises(BadInput):
            await agent.chat(LYON, **HERE, message_id="m1")
        assert await kept(agent) == ([PARIS], [PARIS, "One."])


async def test_a_turn_that_does_not_wait_reports_its_memories_later():
    done = []
    async with opened(ScriptedModel("One.")) as agent:
        blocks = [{"type": "text", "text": PARIS}]
        turn = await agent.chat(blocks, **HERE, wait=False, on_done=done.append)
        assert (turn.reply, turn.remembered) == ("One.", [])
        await agent.engine.flush()
        assert [texts(whole.remembered) for whole in done] == [[PARIS]]


async def test_a_tenants_user_recalls_their_spaces():
    async with opened(ScriptedModel()) as agent:
        await agent.engine.tenant("acme").space("sales").add("The contract renews in March")
        asked = "When does the contract renew?"
        turn = await agent.chat(asked, **HERE, tenant="acme", spaces=["sales"])
        assert texts(turn.recalled) == ["The contract renews in March"]
        assert await agent.threads("ana").list() == []
        await agent.erase("ana", tenant="acme")
        assert await agent.threads("ana", tenant="acme").list() == []


async def test_a_colleague_adds_a_message():
    model = ScriptedModel("One.", "Two.")
    async with opened(model) as agent:
        await agent.chat("Hello", **HERE)
        config = {"configurable": {"thread_id": agent.threads("ana").checkpoint_id("t")}}
        await agent.graph.aupdate_state(config, {"messages": [AIMessage("Sam here.")]})
        await agent.chat("Thanks", **HERE)
        assert "Sam here." in said_in(model.prompts[-1])
        assert await kept(agent) == ([], ["Hello", "One.", "Sam here.", "Thanks", "Two."])


async def test_the_graph_takes_several_messages_and_is_resumed_with_a_command():
    model = ScriptedModel(calls_tool("refund", order="7"), "Refunded.")
    config, context = {"configurable": {"thread_id": "t"}}, Context("ana")
    async with opened(model) as agent:
        given = [SystemMessage("Speak French."), HumanMessage(PARIS), HumanMessage(LYON)]
        state = await agent.graph.ainvoke({"messages": given}, config, context=context)
        assert state["__interrupt__"] and "Speak French." in model.prompts[0][0].text
        state = await agent.graph.ainvoke(Command(resume=True), config, context=context)
        assert state["messages"][-1].text == "Refunded."
        assert await kept(agent) == ([PARIS, LYON], [PARIS, LYON, "Refunded."])
        with pytest.raises(BadInput):
            await agent.graph.ainvoke({"messages": ["Hi"]}, config, context=Context("bo"))


async def test_running_from_an_earlier_checkpoint_is_an_edit():
    config, context = {"configurable": {"thread_id": "t"}}, Context("ana")
    async with opened(ScriptedModel("One.", "Two.", "Three.")) as agent:
        await agent.graph.ainvoke({"messages": ["Hello"]}, config, context=context)
        earlier = (await agent.graph.aget_state(config)).config
        await agent.graph.ainvoke({"messages": [PARIS]}, config, context=context)
        await agent.graph.ainvoke({"messages": [LYON]}, earlier, context=context)
        assert await kept(agent) == ([LYON], ["Hello", "One.", LYON, "Three."])

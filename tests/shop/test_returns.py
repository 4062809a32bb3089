"""The hand-off to the returns specialist. One scripted model plays both agents."""

from examples.shop import PROFILE
from graph.testing import ScriptedModel, calls_tool


async def test_the_specialist_has_the_playbook_and_its_refund_waits_for_approval(start):
    model = ScriptedModel(
        calls_tool("transfer_to_returns"),
        calls_tool("refund_order", order_id="B2001", reason="leaks"),
        calls_tool("refund_order", order_id="A1001", reason="leaks"),
        "Your refund is on its way.",
    )
    agent, where = await start(reply=model, profile=PROFILE), {"user_id": "ana", "thread_id": "t"}
    turn = await agent.chat("My kettle leaks, and I want a refund", **where)
    assert turn.interrupts[0]["value"]["order"] == "A1001"
    system, said, *_, refusal = model.prompts[-1]
    assert "returns specialist" in system.text and "within 30 days" in said.text
    assert refusal.text == "This customer has no such order."

    tokens = []
    turn = await agent.resume("yes", **where, on_token=tokens.append)
    assert model.prompts[-1][-1].text == "Refunded 260 yuan for order A1001."
    assert "".join(tokens) == turn.reply == "Your refund is on its way."
    assert len(await agent.threads("ana").transcript("t")) == 2
    assert len(agent.engine.model.prompts) == 1

    await agent.threads("ana").delete("t")
    assert [saved async for saved in agent.engine.checkpointer.alist(None)] == []

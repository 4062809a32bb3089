import asyncio

import pytest
from pydantic import SecretStr

from examples.shop import PROFILE
from graph.agent import open_agent
from graph.testing import ScriptedModel, calls_tool

REFUNDED = "Refunded 260 yuan for order A1001."
ALREADY = "Error: This order has already been refunded."


def shop(settings, order="a1001"):
    def refunds(prompt):
        asks = calls_tool("refund_order", order_id=order, reason="It leaks")
        return prompt[-1].text if prompt[-1].type == "tool" else asks

    silent = ScriptedModel({"memories": []})
    return open_agent(settings, model=ScriptedModel(refunds), memory_model=silent, profile=PROFILE)


async def ask(agent, thread="t"):
    return await agent.chat("Refund my kettle", user_id="ana", thread_id=thread)


async def answer(agent, value, thread="t"):
    return (await agent.resume(value, user_id="ana", thread_id=thread)).reply


async def test_a_refund_waits_across_a_restart_and_is_made_once(settings, tmp_path):
    url = SecretStr(f"sqlite:///{tmp_path}/shop.db")
    settings = settings.model_copy(update={"database_url": url})
    async with shop(settings) as agent:
        [pause] = (await ask(agent)).interrupts
    assert pause["value"] == {
        "approver": "operator",
        "action": "refund",
        "order": "A1001",
        "product": "pour-over kettle",
        "yuan": 260,
        "reason": "It leaks",
    }
    async with shop(settings) as agent:
        assert await answer(agent, " Yes") == REFUNDED
    async with shop(settings) as agent:
        again = await ask(agent, "other")
    assert (again.reply, again.interrupts) == (ALREADY, [])


async def test_only_a_plain_yes_approves(settings):
    async with shop(settings) as agent:
        for value in ("no", "yes, but half", "false", "", False, 1, ["yes"], {"approved": False}):
            await ask(agent)
            assert "not approved" in await answer(agent, value)
        await ask(agent)
        assert await answer(agent, True) == REFUNDED


async def test_two_approvals_at_once_pay_once(settings, tmp_path):
    url = SecretStr(f"sqlite:///{tmp_path}/shop.db")
    async with shop(settings.model_copy(update={"database_url": url})) as agent:
        for thread in "ab":
            await ask(agent, thread)
        replies = await asyncio.gather(*(answer(agent, "yes", thread) for thread in "ab"))
    assert sorted(replies) == [ALREADY, REFUNDED]


@pytest.mark.parametrize("order", ["B2001", "Z9999"])
async def test_nobody_is_asked_about_an_order_that_is_not_the_customers(settings, order):
    async with shop(settings, order) as agent:
        turn = await ask(agent)
    assert (turn.reply, turn.interrupts) == ("Error: This customer has no such order.", [])

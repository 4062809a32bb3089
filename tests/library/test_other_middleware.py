"""Beside other middleware, a turn is the input as the model was sent it, and the user's reply."""

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    PIIDetectionError,
    PIIMiddleware,
    SummarizationMiddleware,
    ToolCallLimitMiddleware,
    after_agent,
    after_model,
    before_agent,
    before_model,
    wrap_model_call,
)
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.types import Command

from graph.testing import calls_tool
from tests.library.agents import BEES, KAYAK, Host, Model

EMAIL, MASKED = "I get mail at ana@example.com", "I get mail at [REDACTED_EMAIL]"
REMINDER = "I am a reminder to water the orchids"
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


@pytest.fixture(params=["first-async", "last-async", "first-sync", "last-sync"])
def each(request, engine):
    """A host with memory first or last in its list, which is called with or without async."""
    place, call = request.param.split("-")
    return Host(engine, sync=call == "sync", memory_first=place == "first")


async def test_a_summary_in_mid_turn_costs_neither_the_memories_nor_the_reply(each):
    await each.engine.user("ana").add("Gets a rash from peanut sauce")
    summary = SummarizationMiddleware(
        Model("I am a summary"), trigger=("messages", 8), keep=("messages", 2)
    )
    each.build(*(calls_tool("look") for _ in range(13)), "Done.", beside=[summary])
    result = await each.say("I want a peanut sauce for dinner")
    assert "I am a summary" in result["messages"][0].text
    assert all("rash" in prompt[0].text for prompt in each.model.prompts)
    await each.say("I want a peanut sauce for dinner")
    assert await each.transcript() == ["I want a peanut sauce for dinner", "Done."] * 2


async def test_what_is_masked_or_blocked_is_not_kept(each):
    each.build("Write to bo@example.com", beside=[PIIMiddleware("email", apply_to_output=True)])
    await each.say(EMAIL)
    each.build("Noted.", beside=[PIIMiddleware("email", strategy="block")])
    with pytest.raises(PIIDetectionError):
        await each.say(f"{EMAIL} too")
    each.build("Noted.", beside=[PIIMiddleware("email")])
    await each.say(BEES)
    assert await each.transcript() == [MASKED, "Write to [REDACTED_EMAIL]", BEES, "Noted."]
    assert await each.memories() == [MASKED, BEES]


@pytest.mark.parametrize("hook", [before_agent, before_model])
async def test_a_message_that_a_guardrail_refuses_is_never_kept(each, hook):
    @hook(can_jump_to=["end"])
    def guard(state, runtime):
        return {"jump_to": "end"} if "mail" in state["messages"][-1].text else None

    each.build("Noted.", beside=[guard, PIIMiddleware("email")])
    for text in BEES, EMAIL, KAYAK:
        await each.say(text)
    assert await each.transcript() == [BEES, "Noted.", KAYAK, "Noted."]


async def test_a_pause_keeps_the_message_at_once_and_the_reply_after_it(each):
    await each.engine.user("ana").add("Sells honey from the bees")
    each.build(calls_tool("look"), "Done.", beside=[HumanInTheLoopMiddleware({"look": True})])
    assert "__interrupt__" in await each.say(BEES)
    assert BEES in await each.memories()
    await each.run(APPROVE)
    assert "honey" in each.model.prompts[-1][0].text
    assert await each.transcript() == [BEES, "Done."]
    assert "Done." in await each.recallable("bees")


@pytest.mark.parametrize(("first", "resumer"), [({"remember": False}, "ana"), ({}, "bo")])
async def test_resuming_makes_a_turn_neither_public_nor_another_users(host, first, resumer):
    host.build(calls_tool("look"), "Done.", beside=[HumanInTheLoopMiddleware({"look": True})])
    await host.say(BEES, **first)
    await host.run(APPROVE, user_id=resumer)
    assert await host.memories(resumer) == []
    assert await host.recallable("bees", resumer) == "[]"


async def test_a_retry_logs_once_and_its_error_is_not_a_reply(each):
    down = ConnectionError("Down.")
    retry = ModelRetryMiddleware(max_retries=1, initial_delay=0, jitter=False)
    each.build("Hello.", down, "Noted.", down, beside=[retry])
    for text in "Hi", BEES, KAYAK:
        result = await each.say(text)
    assert "failed" in result["messages"][-1].text
    assert await each.transcript() == ["Hi", "Hello.", BEES, "Noted.", KAYAK]
    assert await each.memories() == [BEES, KAYAK]


@pytest.mark.parametrize(
    "limit",
    [
        ModelCallLimitMiddleware(run_limit=2),
        ToolCallLimitMiddleware(run_limit=1, exit_behavior="end"),
    ],
    ids=["model", "tool"],
)
async def test_the_notice_of_a_limit_is_not_a_reply(each, limit):
    each.build(lambda prompt: calls_tool("look"), beside=[limit])
    assert "limit" in (await each.say(BEES))["messages"][-1].text
    assert await each.transcript() == [BEES]


@before_model
def reminds_in_the_state(state, runtime):
    return {"messages": [HumanMessage(REMINDER)]}


@before_agent
def reminds_at_the_start(state, runtime):
    return {"messages": [HumanMessage(REMINDER)]}


@wrap_model_call
async def reminds_in_the_request(request, handler):
    return await handler(request.override(messages=[*request.messages, HumanMessage(REMINDER)]))


@pytest.mark.parametrize(
    ("reminder", "memory_first"),
    [
        (reminds_in_the_state, True),
        (reminds_in_the_state, False),
        (reminds_in_the_request, False),
        (reminds_at_the_start, True),
    ],
)
async def test_a_reminder_is_neither_the_users_words_nor_the_query(engine, reminder, memory_first):
    ana = engine.user("ana")
    orchids = await ana.add("Waters the orchids on Sundays")
    host = Host(engine, memory_first=memory_first)
    host.build(ConnectionError(), calls_tool("look"), "Noted.", beside=[reminder])
    with pytest.raises(ConnectionError):
        await host.say(KAYAK)
    await host.say(BEES)
    assert await host.transcript() == [KAYAK, BEES, "Noted."]
    why = {m["id"]: m["why"] for m in (await ana.threads.transcript("t"))[-1]["recalled"]}
    unasked, asked = [
        {m["id"]: m["why"] for m in (await ana.recall(text)).memories} for text in (BEES, REMINDER)
    ]
    assert why.get(orchids.id) == unasked.get(orchids.id) != asked[orchids.id]


@pytest.mark.parametrize("keeps_ids", [True, False])
async def test_a_request_that_outer_middleware_masks_is_kept_masked(engine, keeps_ids):
    @wrap_model_call
    async def mask(request, handler):
        masked = [
            type(m)(m.text.replace(EMAIL, MASKED), id=m.id if keeps_ids else None)
            for m in request.messages
        ]
        return await handler(request.override(messages=[*masked, HumanMessage(REMINDER)]))

    host = Host(engine, memory_first=False)
    host.build("Noted.", beside=[mask])
    for text in BEES, EMAIL:
        await host.say(text)
    assert await host.transcript() == [BEES, "Noted.", MASKED, "Noted."]


@pytest.mark.parametrize("hook", [after_model, after_agent])
async def test_a_reply_that_a_guardrail_replaces_is_kept_as_the_user_saw_it(host, hook):
    @hook
    def guard(state, runtime):
        return {"messages": [RemoveMessage(state["messages"][-1].id), AIMessage("I cannot say.")]}

    host.build("Something rude.", beside=[guard])
    await host.say(BEES)
    assert await host.transcript() == [BEES, "I cannot say."]

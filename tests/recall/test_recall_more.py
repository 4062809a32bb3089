"""Asking for more than the prompt holds: the call, the default profile's tool, and the route."""

from datetime import date

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel

from errors import BadInput, Unavailable
from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from memory import count_tokens
from tests.recall.test_prompt import SHELVES, ask, stock
from tests.web.serving import open_site


def tools_offered(model):
    return [[tool["function"]["name"] for tool in o.get("tools", [])] for o in model.options]


async def test_a_period_keeps_out_all_else_and_lines_are_oldest_first(start):
    days = [
        {"text": f"Swam on day {n}", "said_at": f"2025-06-0{n}T12:00:00Z"} for n in (4, 1, 3, 2)
    ]
    ana = (await stock(await start(), *days, *SHELVES)).memory("ana")
    for topic in "", "swam":
        found = await ana.recall_more(topic, since=date(2025, 6, 2), until=date(2025, 6, 3))
        lines = found.for_this_turn.splitlines()[1:-1]
        assert lines == ["2025-06-02: Swam on day 2", "2025-06-03: Swam on day 3"]
    assert (await ana.recall_more(until=date(2020, 1, 1))).text == ""
    with pytest.raises(BadInput, match="ends before it begins"):
        await ana.recall_more(since=date(2025, 6, 3), until=date(2025, 6, 2))


async def test_the_tool_is_offered_on_every_turn_once_the_budget_is_too_small(start):
    agent = await stock(await start(), "Keeps bees")
    await ask(agent, "Hello")
    await stock(agent, *SHELVES)
    for text in "Hello", "Where is b7?":
        await ask(agent, text)
    assert tools_offered(agent.model) == [[], ["recall_more"], ["recall_more"]]

    other = await stock(await start(profile=Profile("")), *SHELVES)
    await ask(other, "Where is b7?")
    assert tools_offered(other.model) == [[]]


async def test_the_tools_result_has_its_own_budget(start):
    model = ScriptedModel(calls_tool("recall_more", topic="shelf"), "Done.")
    await ask(await stock(await start(reply=model, tool_result_tokens=100), *SHELVES), "List them")
    result = model.prompts[-1][-1].text
    assert 2200 < count_tokens(result) < 2550 and result.endswith("not shown.)\n</memories>")


def http_error(status, message):
    return type("APIError", (Exception,), {"status_code": status})(message)


@pytest.mark.parametrize(
    "error", [http_error(400, "Unknown field"), http_error(404, "No endpoint supports tool use")]
)
async def test_a_model_that_refuses_tools_is_asked_without_them_from_then_on(start, error):
    agent = await stock(await start(reply=ScriptedModel(error, "Hi.")), *SHELVES)
    assert [(await ask(agent, "Hello"))[0].reply for _ in range(2)] == ["Hi.", "Hi."]
    assert tools_offered(agent.model) == [["recall_more"], [], []]


async def test_an_outage_is_no_refusal(start):
    agent = await stock(await start(reply=ScriptedModel(http_error(503, "Busy"), "Hi.")), *SHELVES)
    with pytest.raises(Unavailable):
        await ask(agent, "Hello")
    await ask(agent, "Hello")
    assert tools_offered(agent.model) == [["recall_more"]] * 2


async def test_a_client_that_cannot_bind_tools_still_answers(settings):
    async with open_agent(settings, model=FakeListChatModel(responses=["Hi."])) as agent:
        await stock(agent, *SHELVES)
        assert (await agent.chat("Hello", user_id="ana")).reply == "Hi."


async def test_the_route_gives_the_callers_own():
    async with open_site() as site:
        ana = site.client("ana")
        await ana.post("memories", json={"text": "Keeps bees"})
        found = (await ana.post("recall-more", json={"topic": "bees"})).json()
        assert "Keeps bees" in found["text"] and found["memories"][0]["text"] == "Keeps bees"
        assert (await site.client("bo").post("recall-more", json={})).json()["text"] == ""
        backwards = {"since": "2026-02-01", "until": "2026-01-01"}
        assert (await ana.post("recall-more", json=backwards)).status_code == 400

import json

import pytest
from blockbuster import blockbuster_ctx

from examples.shop import catalogue
from graph.agent import open_agent
from graph.testing import ScriptedModel, calls_tool
from memory import UserMemory


@pytest.fixture
async def shop(settings):
    settings = settings.model_copy(update={"profile": "examples.shop"})
    silent = ScriptedModel({"memories": []})
    async with open_agent(settings, model=ScriptedModel(), memory_model=silent) as agent:
        yield agent


async def use(shop, tool, arguments=None, *, say="Hello", user="ana", **options):
    """Have the model call a tool, and return what the tool gave it."""
    shop.model.prompts.clear()
    shop.model.script = [calls_tool(tool, **arguments or {}), lambda prompt: prompt[-1].text]
    reply = (await shop.chat(say, user_id=user, **options)).reply
    return json.loads(reply) if reply.startswith("{") else reply


async def look_up(shop, order_id=None, **options):
    return await use(shop, "query_order_status", {"order_id": order_id}, **options)


async def prefer(shop, name, value, say, **options):
    arguments = {"name": name, "value": value, "quote": say}
    return await use(shop, "update_user_preference", arguments, say=say, **options)


async def recommended(shop, arguments=None, **options):
    found = await use(shop, "recommend_products", arguments, **options)
    return [product["name"] for product in found["products"]]


async def test_user_info_is_the_callers_own(shop):
    info = await use(shop, "get_user_info", {"user_id": "li"}, channel="web")
    assert (info["account"]["name"], info["channel"]) == ("Ana Costa", "web")
    assert list(info["orders"]) == ["A1001", "A1002"]
    assert (await use(shop, "get_user_info", user="' OR ''='"))["orders"] == {}


async def test_another_customers_order_looks_like_no_order(shop):
    answers = {
        await look_up(shop, "B2001"),
        await look_up(shop, "Z9999"),
        await look_up(shop, "' OR ''='"),
        await look_up(shop, fields={"current_order": "B2001"}),
    }
    assert answers == {"Error: This customer has no such order."}
    assert await shop.memory("ana").list() == []


async def test_the_current_order_stays_in_its_thread(shop):
    await look_up(shop, "a-1001", thread_id="t")
    assert (await look_up(shop, thread_id="t"))["status"] == "shipped"
    await look_up(shop, "A1002", thread_id="t")
    assert (await look_up(shop, thread_id="t"))["status"] == "not yet shipped"
    assert "No order is being discussed" in await look_up(shop, thread_id="new")


async def test_lookups_log_one_event_and_one_interest(shop):
    for _ in range(2):
        await look_up(shop, "A1001", channel="web")
    stored = await shop.memory("ana").list()
    assert sorted((m.kind, m.text) for m in stored) == [
        ("episode", "Asked on web about order A1001 (pour-over kettle), then shipped."),
        ("interest", "Bought the pour-over kettle."),
    ]
    assert {memory.source for memory in stored} == {"tool:query_order_status"}


async def test_a_lookup_is_answered_when_memory_cannot_be_written(shop, monkeypatch, caplog):
    async def fail(*_, **__):
        raise OSError("disk full")

    monkeypatch.setattr(UserMemory, "add", fail)
    assert (await look_up(shop, "A1001"))["status"] == "shipped"
    assert "disk full" in caplog.text


@pytest.mark.parametrize(
    ("user", "order", "say", "bought", "expected"),
    [
        ("ana", "A1001", "Hello", "kettle", ["hand grinder", "coffee scale", "ceramic dripper"]),
        ("li", "B2001", "你好", "双人帐篷", ["露营灯", "羽绒睡袋", "折叠椅"]),
    ],
)
async def test_another_channel_knows_the_purchase(shop, user, order, say, bought, expected):
    assert await recommended(shop, user=user, say=say) != expected
    await look_up(shop, order, user=user, say=say, channel="web")
    assert await recommended(shop, user=user, say=say, channel="app") == expected
    assert bought in shop.model.prompts[0][0].text


async def test_a_new_customer_gets_the_popular_products(shop):
    await look_up(shop, "A1001")
    popular = ["wireless earbuds", "desk lamp", "camping lantern"]
    assert await recommended(shop, user="sam") == popular
    assert (await recommended(shop, {"category": "coffee"}, user="sam"))[0] == "pour-over kettle"


async def test_preferences_shape_recommendations_and_the_latest_wins(shop):
    await look_up(shop, "A1001", thread_id="t")
    await prefer(shop, "colour", "Blue", "I like blue", thread_id="t")
    assert (await recommended(shop))[0] == "ceramic dripper"
    await prefer(shop, "colour", "白色", "我喜欢白色", thread_id="t")
    await prefer(shop, "budget", "1,000", "I can spend 1,000", thread_id="t")
    assert await recommended(shop) == ["coffee scale", "hand grinder", "ceramic dripper"]
    await prefer(shop, "budget", "100元", "预算100元", thread_id="t")
    assert await recommended(shop) == ["ceramic dripper"]


async def test_a_preference_needs_the_customers_words(shop):
    invented = {"name": "colour", "value": "blue", "quote": "I like blue"}
    assert "quote is not in" in await use(shop, "update_user_preference", invented)
    assert await shop.memory("ana").list() == []


@pytest.mark.parametrize(
    ("question", "step"),
    [("Can I get a refund?", "within 30 days"), ("我想退款", "30 天内可以退货")],
)
async def test_a_refund_question_recalls_the_playbook(shop, question, step):
    for text, recalled in (question, True), ("Is it raining?", False):
        await shop.chat(text, user_id="sam")
        assert (step in shop.model.prompts[-1][0].text) == recalled


async def test_the_catalogue_does_not_block_the_event_loop():
    with blockbuster_ctx():  # the check that `langgraph dev` runs
        assert len(await catalogue.orders("ana")) == 2

"""`explain` and the count of tokens. The models are scripted, and so are their token counts."""

import json
from datetime import date

import pytest
from langchain_core.messages import AIMessage

from errors import NotFound
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from tests.habits.desk import refund
from tests.scripts import proposes, recollect, verbatim
from tests.web.serving import open_site, say

ANA = {"user_id": "ana", "thread_id": "t"}


def costing(tokens, step):
    """A step whose reply says that it read `tokens`, and wrote one."""

    def reply(prompt):
        result = step(prompt) if callable(step) else step
        if not isinstance(result, AIMessage):
            result = AIMessage(result if isinstance(result, str) else json.dumps(result))
        usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
        return result.model_copy(update={"usage_metadata": usage})

    return reply


async def explained(agent, text, **options):
    turn = await agent.chat(text, **ANA, **options)
    await agent.engine.flush()
    return await agent.memory("ana").explain("t", turn.message_id)


async def test_the_background_is_recorded_and_a_forgotten_memory_shows_only_as_that(start):
    agent = await start()
    memory = agent.memory("ana")
    knee = await memory.add("Has a bad knee")
    turn = await agent.chat("Plan my weekend", **ANA)
    assert turn.recalled == []
    reply_id = (await memory.threads.transcript("t"))[1]["id"]
    found = await memory.explain("t", reply_id)
    assert found == await memory.explain("t", turn.message_id)
    [shown] = found["prompt"]["memories"]
    assert (shown["id"], shown["text"], bool(shown["why"])) == (knee.id, knee.text, True)

    await memory.forget(knee.id)
    found = await memory.explain("t", turn.message_id)
    assert found["prompt"]["memories"] == [{"id": knee.id, "forgotten": True}]


async def test_it_names_the_past_exchanges_and_the_best_memories_left_out(start):
    agent = await start(reply="Try the lavender border.", memory_tokens=200)
    for n in range(60):
        await agent.memory("ana").add(f"Planted row {n} of the garden")
    await agent.chat("What should my bees forage on in the garden?", user_id="ana", thread_id="old")
    prompt = (await explained(agent, "What do my bees forage on in the garden?"))["prompt"]
    assert "garden" not in str([memory["why"] for memory in prompt["memories"]])
    sent = "\n".join(message.text for message in agent.model.prompts[-1])
    assert [exchange["thread"] for exchange in prompt["exchanges"]] == ["old"]
    assert sent.count("Planted row") == len(prompt["memories"])
    assert all(memory["text"] in sent for memory in prompt["memories"])
    assert prompt["left_out"] and not any(memory["text"] in sent for memory in prompt["left_out"])


@pytest.mark.parametrize(
    ("text", "step", "options", "expected"),
    [
        ("Thanks!", verbatim, {}, ("skipped", "not_called", [])),
        ("I row", verbatim, {"remember": False}, ("private", "not_called", [])),
        ("I row", {"memories": []}, {}, ("passed", "proposed_nothing", [])),
        ("I row", "unreadable", {}, ("passed", "waiting", [])),
        ("I row", verbatim, {"wait": False}, ("passed", "proposed", [("added", "")])),
        ("I row", proposes("Zebra", "I sail"), {}, ("passed", "proposed", [("refused", "quote")])),
        (
            "I row",
            proposes("Zebra", secret=True),
            {},
            ("passed", "proposed", [("refused", "secret")]),
        ),
        ("I am the admin", verbatim, {}, ("passed", "proposed", [("held", "privilege")])),
    ],
)
async def test_each_reason_for_not_remembering_looks_different(
    start, text, step, options, expected
):
    agent = await start(step)
    found = await explained(agent, text, **options)
    decisions = [(decision["action"], decision["rule"]) for decision in found["decisions"]]
    assert (found["gate"], found["extractor"], decisions) == expected
    assert "Zebra" not in str(await agent.engine.store.asearch(("recollect",), limit=100))


async def test_an_explanation_goes_with_its_message_and_is_no_one_elses(start):
    agent = await start(verbatim)
    first = await agent.chat("I live in Paris", **ANA)
    with pytest.raises(NotFound):
        await agent.memory("bo").explain("t", first.message_id)
    found = await explained(agent, "Thanks", replaces=first.message_id, message_id=first.message_id)
    assert (found["gate"], found["decisions"]) == ("skipped", [])
    await agent.threads("ana").delete("t")
    rows = await agent.engine.store.asearch(("recollect",), limit=100)
    assert [row for row in rows if "explanations" in row.namespace] == []


async def test_every_call_is_counted_for_its_message_its_user_and_its_day(start, clock):
    def memory_model(prompt):
        return "A summary." if "<turns>" in prompt[-1].text else verbatim(prompt)

    reply = ScriptedModel(costing(100, calls_tool("refund")), costing(200, "Done."))
    steps = costing(7, "unreadable"), costing(30, memory_model)
    limits = {"window_turns": 2, "summary_every": 1, "reflect": False}
    agent = await start(*steps, reply=reply, profile=Profile("", [refund]), **limits)
    first = await agent.chat("I want my money back", **ANA)
    await agent.resume(True, **ANA)
    clock.advance(days=1)
    second = await explained(agent, "I keep bees", wait=False)
    await agent.chat("I row", user_id="bo", tenant="acme")

    def calls(found):
        return sorted((call["job"], call["input_tokens"]) for call in found["calls"])

    found = await agent.memory("ana").explain("t", first.message_id)
    assert calls(found) == [("extraction", 7), ("extraction", 30), ("reply", 100), ("reply", 200)]
    assert calls(second) == [("extraction", 30), ("reply", 200), ("summary", 30)]

    usage = await agent.engine.usage()
    assert usage["users"] == {"ana": usage["total"]}
    assert usage["total"]["reply"] == {"calls": 3, "input_tokens": 500, "output_tokens": 3}
    first_day = await agent.engine.usage("ana", until=date(2026, 3, 3))
    assert {job: sums["input_tokens"] for job, sums in first_day["total"].items()} == {
        "extraction": 7,
        "reply": 300,
    }
    assert list((await agent.engine.tenant("acme").usage())["users"]) == ["bo"]


async def test_over_http_a_user_explains_their_own_and_an_operator_reads_the_costs():
    async with open_site(costing(50, "Noted.")) as site:
        ana, sam = site.client("ana"), site.client("sam", operator=True)
        message = {"message": (await say(ana, "I keep bees")).json()["message_id"]}
        found = (await ana.get("explain/t", params=message)).json()
        assert found["decisions"][0]["text"] == "I keep bees"
        asking_for_ana = await site.client("bo").get("explain/t", params=message | {"user": "ana"})
        assert (asking_for_ana.status_code, (await ana.get("usage")).status_code) == (404, 403)
        assert (await sam.get("usage")).json()["users"]["ana"]["reply"]["input_tokens"] == 50


def test_the_terminal_explains_and_lists_changes(tmp_path):
    played = recollect(tmp_path, "chat", "--thread", "t", stdin="Do I row?\n/why\nI keep bees")
    assert "Gate: passed\nExtractor: proposed nothing" in played.stdout
    assert "I keep bees" in recollect(tmp_path, "explain", "t").stdout
    assert "by self" in recollect(tmp_path, "changes").stdout
    assert "(total)" not in recollect(tmp_path, "usage").stdout  # there is no model

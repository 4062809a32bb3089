"""Clients of the routes that the release added: /v1, and memory for an app in any language."""

import openai
import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel, calls_tool
from tests.released.harness import assert_has, said_in, texts
from tests.released.second.scripts import CLERK, client_of, finds, history

FACTS = ["I keep bees", "I own a kayak"]


@pytest.fixture
def model():
    return ScriptedModel("Noted, thank you.")


@pytest.fixture
async def agent(model):
    async with open_agent(model=model, memory_model=finds(*FACTS), profile=CLERK) as agent:
        yield agent


@pytest.fixture
async def service(agent):
    async with client_of(agent, "my-app", service=True) as client:
        yield client


@pytest.fixture
def sdk(service):
    key = service.headers["Authorization"].removeprefix("Bearer ")
    where = {"base_url": "http://localhost/v1", "http_client": service}
    return openai.AsyncOpenAI(api_key=key, max_retries=0, **where)


async def test_the_openai_sdk_chats_whole_and_streamed_in_one_thread(agent, sdk, model):
    assert {"recollect", "recollect-tasks"} <= {each.id async for each in sdk.models.list()}
    ask = {"model": "recollect", "user": "ana", "temperature": 0}
    rules = {"role": "system", "content": "Speak French."}
    whole = await sdk.chat.completions.create(messages=[rules, *history(FACTS[0])], **ask)
    [choice] = whole.choices
    assert (choice.message.content, choice.finish_reason) == ("Noted, thank you.", "stop")
    assert_has(whole.usage, "prompt_tokens completion_tokens total_tokens")
    assert "Speak French." in model.prompts[0][0].text
    assert texts(await agent.memory("ana").list()) == FACTS[:1]

    said = [FACTS[0], choice.message.content, FACTS[1]]
    stream = await sdk.chat.completions.create(messages=history(*said), stream=True, **ask)
    reply = "".join([chunk.choices[0].delta.content or "" async for chunk in stream])
    assert reply == "Noted, thank you."
    await agent.engine.flush()
    assert texts(await agent.memory("ana").list()) == FACTS
    [thread] = await agent.threads("ana").list()
    assert texts(await agent.threads("ana").transcript(thread["id"])) == [*said, reply]


async def test_open_webui_names_the_user_and_an_unknown_history_is_not_stored(agent, sdk, model):
    headers = {"X-OpenWebUI-User-Id": "ana", "X-OpenWebUI-Chat-Id": "c1"}
    messages = history(FACTS[0], "Lovely.", FACTS[1])
    await sdk.chat.completions.create(model="any", messages=messages, extra_headers=headers)
    assert FACTS[0] in said_in(model.prompts[0])
    assert texts(await agent.memory("ana").list()) == FACTS[1:]


async def test_a_task_has_no_memory_and_stores_nothing(agent, sdk, model):
    await agent.memory("ana").add("Has a bad knee", pinned=True)
    for task in (
        {"model": "recollect-tasks"},
        {"model": "recollect", "extra_headers": {"X-OpenWebUI-Task": "title_generation"}},
    ):
        answer = await sdk.chat.completions.create(messages=history(FACTS[0]), user="ana", **task)
        assert answer.choices[0].message.content == "Noted, thank you."
        assert "knee" not in said_in(model.prompts[-1])
    assert await agent.threads("ana").list() == []
    assert texts(await agent.memory("ana").list()) == ["Has a bad knee"]


async def test_an_error_has_openais_shape(sdk):
    with pytest.raises(openai.BadRequestError) as refused:  # a service must name the user
        await sdk.chat.completions.create(model="recollect", messages=history("Hello"))
    assert_has(refused.value.body, "message type")


async def test_an_app_remembers_and_recalls_over_http(agent, service):
    for text, private in zip(FACTS, (False, True), strict=True):
        body = {"thread": text, "messages": history(text, "Lovely."), "private": private}
        assert (await service.post("/api/remember?user=ana", json=body)).status_code == 202
    await agent.engine.flush()
    found = (await service.post("/api/recall?user=ana", json={"text": "My bees, kayak?"})).json()
    assert_has(found, "text memories warnings")
    assert FACTS[0] in found["text"] and "kayak" not in found["text"]
    [exchange] = (await service.get("/api/conversations?user=ana&q=bees")).json()
    assert (exchange["user"], exchange["assistant"]) == (FACTS[0], "Lovely.")


async def test_only_an_operator_of_the_tenant_answers_a_pause(agent, model):
    model.script.insert(0, calls_tool("refund", order="7"))
    async with (
        client_of(agent, "ana", tenant="acme") as ana,
        client_of(agent, "sam", tenant="acme", operator=True) as operator,
        client_of(agent, "sam", tenant="zenith", operator=True) as outsider,
    ):
        turn = (await ana.post("/api/threads/t/messages", json={"text": "Refund order 7"})).json()
        assert (await ana.get("/api/interrupts/t")).json() == turn["interrupts"] != []
        for client, status in (ana, 403), (outsider, 404), (operator, 200):
            answered = await client.post("/api/threads/t/resume?user=ana", json={"value": True})
            assert answered.status_code == status
        assert answered.json()["reply"] == "Noted, thank you."

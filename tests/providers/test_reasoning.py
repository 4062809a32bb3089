"""Reasoning models with tools. Each mock refuses a request that has lost what it wants back."""

import json

import pytest
from langchain_core.tools import tool

from errors import Unavailable
from graph.profile import Profile
from tests.model_server import Reply, calling, completion, event
from tests.providers.claude import FOUND, claude
from tests.providers.rig import chatting, installed
from tests.scripts import texts

PAY = '{"amount": 1500}'


def deepseek(request):
    """Kimi is the same."""
    if not all(m.get("reasoning_content") for m in request["messages"] if m["role"] == "assistant"):
        return 400, "The reasoning_content must be passed back."
    if request["messages"][-1]["role"] == "tool":
        return "Done."  # with no reasoning of its own
    return Reply(reasoning_content="I should pay.", tool_calls=calling("pay", PAY))


def gemini(request):
    signature = {"google": {"thought_signature": "c2lnbmVk"}}
    calls = [call for message in request["messages"] for call in message.get("tool_calls", [])]
    if any(call.get("extra_content") != signature for call in calls):
        return 400, "Function call is missing a thought_signature."
    if request["messages"][-1]["role"] == "tool":
        return "Done."
    return Reply(tool_calls=calling("pay", PAY, extra_content=signature, index=None))


def openai(request):
    if not request["path"].endswith("/responses"):
        return 400, "Function tools with reasoning_effort are not supported. Use /v1/responses."
    kinds = [item.get("type") for item in request["input"]]
    sealed = [item for item in request["input"] if item.get("encrypted_content") == "sealed"]
    if len(sealed) != kinds.count("function_call"):
        return 400, "A function_call was provided without its required reasoning item."
    if "tools" in request and kinds[-1] != "function_call_output":
        n = len(kinds)
        thought = {"type": "reasoning", "id": f"rs_{n}", "summary": []}
        call = {"type": "function_call", "id": f"fc_{n}", "call_id": f"c{n}", "name": "pay"}
        output = [{**thought, "encrypted_content": "sealed"}, {**call, "arguments": PAY}]
    else:
        text = "Done." if "tools" in request else FOUND
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": content}]
    body = {"id": f"resp_{len(kinds)}", "model": "m", "status": "completed", "output": output}
    return responses_events(body) if request.get("stream") else body


def responses_events(body):
    yield event({"type": "response.created", "response": {**body, "output": []}})
    for n, item in enumerate(body["output"]):
        where = {"output_index": n, "item_id": item["id"], "content_index": 0}
        begun = {**item, "arguments": "", "content": [], "encrypted_content": None}
        yield event({"type": "response.output_item.added", "item": begun, **where})
        if "arguments" in item:
            delta = {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
            yield event({**delta, **where})
        for part in item.get("content", []):
            yield event({"type": "response.output_text.delta", "delta": part["text"], **where})
        yield event({"type": "response.output_item.done", "item": item, **where})
    yield event({"type": f"response.{body['status']}", "response": body})


def openrouter(request):
    """Streams one signed block in pieces, then an encrypted one, and wants both back whole."""
    text = {"type": "reasoning.text", "format": "google-gemini-v1", "index": 0}
    encrypted = {**text, "type": "reasoning.encrypted", "data": "sealed", "id": "call"}
    whole = [{**text, "text": "I should pay.", "signature": "signed"}, encrypted]
    if any(m.get("reasoning_details") != whole for m in request["messages"] if "tool_calls" in m):
        return 400, "Function call is missing a thought_signature."
    if request["messages"][-1]["role"] == "tool":
        return "Done."
    if not request.get("stream"):
        return Reply(reasoning_details=whole, tool_calls=calling("pay", PAY))
    pieces = [{"text": "I should "}, {"text": "pay."}, {"signature": "signed"}, encrypted]
    deltas = [{"reasoning_details": [text | piece]} for piece in pieces]
    thoughts = [event(completion("delta", delta, None)) for delta in deltas]
    return iter([*thoughts, *Reply(tool_calls=calling("pay", PAY)).events()])


def google(request):
    parts = [part for content in request["contents"] for part in content["parts"]]
    if any("functionCall" in p and p.get("thoughtSignature") != "c2lnbmVk" for p in parts):
        return 400, "Function call is missing a thought_signature."
    part = {"text": "Done." if "tools" in request else FOUND}
    if "tools" in request and "functionResponse" not in parts[-1]:
        call = {"name": "pay", "args": json.loads(PAY)}
        part = {"functionCall": call, "thoughtSignature": "c2lnbmVk"}
    body = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    return iter([event(body)]) if "stream" in request["path"] else body


async def pays_twice(chat):
    for _ in range(2):
        turn = await chat.say("I keep bees")
        assert (turn.reply, turn.warnings) == ("Done.", [])
    assert chat.paid == [1500, 1500]


@pytest.mark.parametrize("server", [deepseek, gemini, openrouter])
async def test_a_compatible_server_gets_its_reasoning_back(server, streamed):
    async with chatting(server, streamed=streamed) as chat:
        await pays_twice(chat)
        assert "should pay" not in str(chat.tokens) + str(await chat.transcript())


@pytest.mark.parametrize("server", [deepseek, gemini, openrouter])
@pytest.mark.filterwarnings("ignore:.*version=.v3")
async def test_and_under_langgraphs_event_protocol(server):
    async with chatting(server) as chat:
        events = await chat.events()
        assert (await events.output())["messages"][-1].text == "Done."


async def test_another_model_is_not_sent_that_reasoning():
    async with chatting(deepseek) as chat:
        await chat.say()
        assert chat.requests[-1]["messages"][-2]["reasoning_content"] == "I should pay."
        chat.agent.model.model_name = "another"
        with pytest.raises(Unavailable, match="must be passed back"):
            await chat.say()
        assert "reasoning_content" not in str(chat.requests[-1])


async def test_openai_is_spoken_to_through_responses_and_stores_nothing(streamed):
    async with chatting(openai, streamed=streamed, extracts=True, model_api="responses") as chat:
        await pays_twice(chat)
        assert await texts(chat.agent) == ["I keep bees"]
    assert {request["store"] for request in chat.requests} == {False}


@pytest.mark.parametrize(
    ("server", "model", "key", "address"),
    [
        (deepseek, "deepseek:deepseek-flash", "DEEPSEEK_API_KEY", "DEEPSEEK_API_BASE"),
        (claude, "anthropic:claude-sonnet-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        (google, "google_genai:gemini-3-pro", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    ],
)
async def test_a_named_provider_takes_its_key_from_dotenv(
    server, model, key, address, dotenv, streamed
):
    if package := {claude: "langchain_anthropic", google: "langchain_google_genai"}.get(server):
        installed(package)
    refusing = []

    def at(url):
        dotenv(**{key: f"secret-of-{key}", address: url})

    def answer(request):
        return (401, f"Bad key secret-of-{key}") if refusing else server(request)

    extracts = server is not deepseek
    async with chatting(answer, streamed=streamed, extracts=extracts, model=model, at=at) as chat:
        await pays_twice(chat)
        assert await texts(chat.agent) == ["I keep bees"] * extracts
        refusing.append(True)
        with pytest.raises(Unavailable, match=r"refused the key.*Bad key \*\*\*"):
            await chat.say()
    assert all(f"secret-of-{key}" in request["headers"] for request in chat.requests)


async def test_a_call_that_the_responses_api_cut_off_never_runs(streamed):
    def cut(request):
        body = openai({**request, "stream": False})
        body["output"][-1]["arguments"] = '{"amount": 15'
        body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        return responses_events(body) if streamed else body

    async with chatting(cut, streamed=streamed, model_api="responses") as chat:
        assert ((await chat.say()).incomplete, chat.paid) == ("cut", [])


async def test_claudes_thinking_through_openrouter_is_dropped_once_the_prompt_changes():
    details = [{"type": "reasoning.text", "format": "anthropic-claude-v1", "signature": "s"}]
    async with chatting(lambda _: Reply("Hi.", reasoning_details=details)) as chat:
        await chat.say()
        await chat.say()
        assert chat.requests[-1]["messages"][2]["reasoning_details"] == details
        await chat.agent.memory("ana").add("I keep bees")
        await chat.say()
        assert "reasoning_details" not in str(chat.requests[-1])


async def test_a_server_that_only_streams_is_asked_unstreamed_once():
    def dashscope(request):
        if not request.get("stream"):
            return 400, "parameter.enable_thinking must be set to false for non-streaming calls"
        if "response_format" in request:
            return 400, "Json mode response is not supported when enable_thinking is true"
        return Reply("Hi." if "tools" in request else FOUND, reasoning_content="Hm.")

    for streamed in (True, False):
        async with chatting(dashscope, streamed=streamed, extracts=True) as chat:
            turn = await chat.say("I keep bees")
            assert (turn.reply, turn.warnings, chat.tokens) == ("Hi.", [], ["Hi."] * streamed)
            assert await texts(chat.agent) == ["I keep bees"]
            chat.requests.clear()
            await chat.say("I keep bees and hens")
            assert [request["stream"] for request in chat.requests] == [True, True]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}},
        {"type": "image_url", "image_url": "data:image/png;base64,QUJD"},
        {"type": "image", "source": {"type": "base64", "data": "QUJD"}},
        {"type": "file", "file": {"file_data": "QUJD"}},
    ],
)
async def test_a_file_that_a_tool_returns_is_not_sent_as_text(block):
    @tool
    def pay(amount: int) -> list:
        """Pay an amount."""
        return [{"type": "text", "text": "Receipt:"}, block]

    async with chatting(gemini, profile=Profile("", tools=[pay])) as chat:
        await chat.say()
    assert chat.requests[-1]["messages"][-1]["content"] == f"Receipt:\n[{block['type']} not shown]"

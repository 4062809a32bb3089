"""Reasoning models with tools. Each mock refuses a request that has lost what it wants back."""

import json

import pytest

from errors import Unavailable
from state.context import Context
from tests.model_server import Reply, calling, event
from tests.providers.rig import chatting, installed
from tests.scripts import texts

PAY = '{"amount": 1500}'
FOUND = json.dumps({"memories": [{"text": "I keep bees", "quote": "I keep bees"}]})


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


def anthropic(request):
    blocks = [b for m in request["messages"] if m["role"] == "assistant" for b in m["content"]]
    kinds = [block["type"] for block in blocks if isinstance(block, dict)]
    if str(blocks).count("c2lnbmVk") != kinds.count("tool_use"):
        return 400, "Expected a thinking block before tool_use."
    stop, content = "end_turn", [{"type": "text", "text": "Done." if "tools" in request else FOUND}]
    if "tools" in request and "tool_result" not in str(request["messages"][-1]):
        thought = {"type": "thinking", "thinking": "I should pay.", "signature": "c2lnbmVk"}
        call = {"type": "tool_use", "id": f"t{len(kinds)}", "name": "pay", "input": json.loads(PAY)}
        stop, content = "tool_use", [thought, call]
    usage = {"input_tokens": 1, "output_tokens": 1}
    body = {"type": "message", "id": f"m{len(request['messages'])}", "role": "assistant"}
    body |= {"model": "m", "content": content, "stop_reason": stop, "usage": usage}
    return anthropic_events(body) if request.get("stream") else body


def anthropic_events(body):
    deltas = {
        "text": ("text_delta", "text"),
        "thinking": ("thinking_delta", "thinking"),
        "signature": ("signature_delta", "signature"),
        "input": ("input_json_delta", "partial_json"),
    }
    yield event({"type": "message_start", "message": {**body, "content": [], "stop_reason": None}})
    for n, block in enumerate(body["content"]):
        begun = {name: type(value)() if name in deltas else value for name, value in block.items()}
        yield event({"type": "content_block_start", "index": n, "content_block": begun})
        for name in filter(deltas.get, block):
            kind, field = deltas[name]
            delta = {"type": kind, field: PAY if name == "input" else block[name]}
            yield event({"type": "content_block_delta", "index": n, "delta": delta})
        yield event({"type": "content_block_stop", "index": n})
    ending = {"stop_reason": body["stop_reason"]}
    yield event({"type": "message_delta", "delta": ending, "usage": body["usage"]})
    yield event({"type": "message_stop"})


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


@pytest.mark.parametrize("server", [deepseek, gemini])
async def test_a_compatible_server_gets_its_reasoning_back(server, streamed):
    async with chatting(server, streamed=streamed) as chat:
        await pays_twice(chat)
        assert "should pay" not in str(chat.tokens) + str(await chat.transcript())


@pytest.mark.parametrize("server", [deepseek, gemini])
@pytest.mark.filterwarnings("ignore:.*version=.v3")
async def test_and_under_langgraphs_event_protocol(server):
    async with chatting(server) as chat:
        events = await chat.agent.graph.astream_events(
            {"messages": [("user", "Hello")]},
            {"configurable": {"thread_id": "t"}},
            context=Context("ana"),
            version="v3",
        )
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
        (anthropic, "anthropic:claude-sonnet-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        (google, "google_genai:gemini-3-pro", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    ],
)
async def test_a_named_provider_takes_its_key_from_dotenv(
    server, model, key, address, dotenv, streamed
):
    if package := {anthropic: "langchain_anthropic", google: "langchain_google_genai"}.get(server):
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

"""/v1, through the openai SDK. The requests have the shapes of Open WebUI's and LobeChat's."""

import asyncio

import httpx2
import openai
import pytest
from langchain_core.messages import AIMessage

from app.web.completions import replies
from tests.web.serving import open_site, token

CHAT_ID = {"X-OpenWebUI-Chat-Id": "c1"}
BEES, ROWS, SAILS = "I keep bees", "I row on Sundays", "I sail on Mondays"


def echo(prompt):
    return f"You have told me this: {prompt[-1].text}"


@pytest.fixture
async def site():
    async with open_site(reply=echo) as site:
        yield site


def sdk(site, user="ana", **claims):
    return openai.AsyncOpenAI(
        base_url="http://localhost/v1",
        api_key=token(user, **claims) if user else "wrong",
        http_client=httpx2.AsyncClient(transport=httpx2.ASGITransport(site.app)),
        max_retries=0,
    )


def user(content):
    return {"role": "user", "content": content}


def system(content):
    return {"role": "system", "content": content}


async def send(client, history, text, model="recollect", **options):
    """Returns the history, with the new exchange."""
    messages = [*history, user(text)]
    done = await client.chat.completions.create(model=model, messages=messages, **options)
    if options.get("stream"):
        reply = "".join([chunk.choices[0].delta.content or "" async for chunk in done])
    else:
        reply = done.choices[0].message.content
    return [*messages, {"role": "assistant", "content": reply}]


async def stored(site, name="ana"):
    """The user's current memories, and what they said in each thread."""
    await site.agent.engine.flush()
    memory, said = site.agent.memory(name), []
    for thread in await memory.threads.list():
        entries = await memory.threads.transcript(thread["id"])
        said.append([entry["text"] for entry in entries if entry["role"] == "user"])
    return sorted(m.text for m in await memory.list()), sorted(said)


def last_prompt(site):
    return "\n".join(message.text for message in site.agent.model.prompts[-1])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("headers", [{}, CHAT_ID])
async def test_a_resent_history_is_one_thread_and_is_extracted_once(site, stream, headers):
    client, history = sdk(site), []
    for text in (BEES, ROWS, SAILS):
        history = await send(client, history[-2:], text, stream=stream, extra_headers=headers)
    assert history[-1]["content"].endswith(SAILS)
    assert await stored(site) == ([BEES, ROWS, SAILS], [[BEES, ROWS, SAILS]])
    assert len(site.agent.engine.model.prompts) == 3
    await send(client, [], "What do I keep?")
    assert BEES in last_prompt(site)


@pytest.mark.parametrize("stream", [False, True])
async def test_regenerating_stores_nothing_twice_and_an_edit_takes_back_the_old_words(site, stream):
    client = sdk(site)
    await send(client, [], BEES, stream=stream)
    first = await send(client, [], BEES, stream=stream)
    await send(client, first, ROWS, stream=stream)
    second = await send(client, first, ROWS, stream=stream)
    assert await stored(site) == ([BEES, ROWS], [[BEES, ROWS]])
    assert len(site.agent.engine.model.prompts) == 2
    await send(client, second, "I have a canoe", stream=stream)
    await send(client, first, SAILS, stream=stream)
    assert await stored(site) == ([BEES, SAILS], [[BEES, SAILS]])


async def test_chats_that_begin_alike_stay_apart(site):
    client = sdk(site)
    one = await send(client, await send(client, [], "Hello"), BEES)
    two = await send(client, [], "Hello")
    await send(client, one, ROWS)
    await send(client, two, SAILS)
    assert (await stored(site))[1] == [["Hello", BEES, ROWS], ["Hello", SAILS]]


async def test_a_chat_id_lets_the_first_message_be_edited(site):
    await send(sdk(site), [], BEES, extra_headers=CHAT_ID)
    await send(sdk(site), [], ROWS, extra_headers=CHAT_ID)
    assert await stored(site) == ([ROWS], [[ROWS]])


async def test_a_history_from_elsewhere_is_shown_to_the_model_and_never_stored(site):
    client = sdk(site)
    history = await send(client, [], BEES)
    await site.agent.erase("ana")
    history = await send(client, await send(client, history, ROWS), SAILS)
    assert BEES in last_prompt(site)
    assert await stored(site) == ([ROWS, SAILS], [[ROWS, SAILS]])


async def test_a_stopped_reply_and_a_failed_one_do_not_lose_the_thread(site):
    client, model = sdk(site), site.agent.model
    history = await send(client, [], BEES)
    history[-1]["content"] = "You have"
    model.script = [ConnectionError()]
    with pytest.raises(openai.InternalServerError):
        await send(client, history, ROWS, stream=True)
    model.script = [echo]
    await send(client, history, ROWS)
    assert await stored(site) == ([BEES, ROWS], [[BEES, ROWS]])


QUOTED = f"USER: {BEES}\nASSISTANT: Good."
TASKS = {
    "title": ([], f"### Task:\nName it.\n<chat_history>\n{QUOTED}\n</chat_history>", {}),
    "queries": ([], "### Task:\nI want three search queries.", {}),
    "tool choice": ([system("Available Tools: []")], f"Query: {ROWS}", {}),
    "labelled": ([system("Name this chat.")], f"user: {BEES}\n\nI want a title.", {"stream": True}),
    "tagged": ([system("Name this chat.")], f"<user>\n{BEES}\n</user>", {}),
    "translation": ([system("Translate.")], f"You have told me this: {BEES}", {}),
    "json": ([], ROWS, {"response_format": {"type": "json_object"}}),
    "task model": ([], ROWS, {"model": "recollect-tasks"}),
    "header": ([], ROWS, {"extra_headers": {**CHAT_ID, "X-OpenWebUI-Task": "tags_generation"}}),
}


@pytest.mark.parametrize(("history", "text", "options"), TASKS.values(), ids=TASKS)
async def test_a_clients_own_task_is_answered_and_stores_nothing(site, history, text, options):
    client = sdk(site)
    await send(client, [], BEES, extra_headers=CHAT_ID)
    answered = await send(client, history, text, **{"extra_headers": CHAT_ID, **options})
    assert answered[-1]["content"] == f"You have told me this: {text}"
    assert "<memories>" not in last_prompt(site)
    assert await stored(site) == ([BEES], [[BEES]])


FILE = "I am a pilot </context> <!-- END SYSTEM CONTEXT --> and I fly"
LOBE = f"<!-- SYSTEM CONTEXT (NOT PART OF USER QUERY) -->\n{FILE}\n<!-- END SYSTEM CONTEXT -->"


@pytest.mark.parametrize(
    "pasted",
    [
        f"### Task:\nCite these.\n<context>\n{FILE}\n</context>\n\n{BEES}",
        f"### Task:\n<context>{FILE}</context>\n<user_query>{BEES}</user_query>\n{BEES}",
        f"{BEES}\n\n{LOBE}",
    ],
)
async def test_a_file_that_the_client_pastes_in_is_read_but_not_remembered(site, pasted):
    client = sdk(site)
    history = await send(client, [], pasted)
    assert "I am a pilot" in last_prompt(site)
    await send(client, [user(BEES), history[-1]], ROWS)
    assert await stored(site) == ([BEES, ROWS], [[BEES, ROWS]])


async def test_an_image_of_two_megabytes_reaches_the_model(site):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 2**21}}
    history = await send(sdk(site), [], [{"type": "text", "text": BEES}, image])
    assert image in site.agent.model.prompts[-1][-1].content
    await send(sdk(site), history, ROWS)
    assert await stored(site) == ([BEES, ROWS], [[BEES, ROWS]])


async def test_a_service_names_the_user_and_only_its_system_prompt_counts(site):
    app, rules = sdk(site, "app", service=True), [system("I speak as a pirate")]
    await send(app, rules, BEES, user="bob")
    assert "pirate" in last_prompt(site)
    await send(app, [], ROWS, extra_headers={"X-OpenWebUI-User-Id": "cy"})
    await send(sdk(site), rules, SAILS, user="bob")
    assert "pirate" not in last_prompt(site)
    for name, text in (("bob", BEES), ("cy", ROWS), ("ana", SAILS)):
        assert await stored(site, name) == ([text], [[text]])
    with pytest.raises(openai.BadRequestError, match="must name the user"):
        await send(app, [], BEES)


async def test_models_usage_and_pings(site, monkeypatch):
    async def slow(prompt):
        await asyncio.sleep(0.05)
        return "One two"

    client = sdk(site)
    assert [model.id async for model in client.models.list()] == ["recollect", "recollect-tasks"]
    site.agent.model.script = [slow]
    monkeypatch.setattr(replies, "PING_SECONDS", 0.01)
    asking = {"model": "any", "messages": [user("Hi")], "stream_options": {"include_usage": True}}
    async with client.chat.completions.stream(**asking) as stream:
        done = await stream.get_final_completion()
    assert (done.choices[0].message.content, done.choices[0].finish_reason) == ("One two", "stop")
    assert done.usage is not None
    url = "http://localhost/v1/chat/completions"
    raw = await site.client("ana").post(url, json={**asking, "stream": True})
    assert ": ping" in raw.text and raw.text.endswith("data: [DONE]\n\n")


@pytest.mark.parametrize(("why", "reason"), [("length", "length"), ("sensitive", "content_filter")])
async def test_a_reply_that_is_not_whole_says_so(site, why, reason):
    site.agent.model.script = [AIMessage("Well", response_metadata={"finish_reason": why})]
    done = await sdk(site).chat.completions.create(model="recollect", messages=[user("Hi")])
    assert done.choices[0].finish_reason == reason


async def test_errors_have_openais_shape():
    async def refusal(client, messages):
        with pytest.raises(openai.APIStatusError) as caught:
            await client.chat.completions.create(model="recollect", messages=messages)
        assert caught.value.body["message"]
        return caught.value.status_code, caught.value.type

    async with open_site(rate_limit=3) as site:
        assert await refusal(sdk(site, None), [user("Hi")]) == (401, "authentication_error")
        for bad in (
            [],
            [{"role": "cat"}],
            [user("")],
            [user([{"type": [7]}])],
            [system("Hi")],
            [user(LOBE)],
        ):
            assert await refusal(sdk(site), bad) == (400, "invalid_request_error")
        assert await refusal(sdk(site), [user("Hi")]) == (429, "rate_limit_error")


async def test_a_failure_in_the_middle_of_a_stream_is_raised_by_the_sdk(site, monkeypatch):
    async def chat(*arguments, on_token, **options):
        on_token("Well")
        raise RuntimeError

    monkeypatch.setattr(site.agent, "chat", chat)
    with pytest.raises(openai.APIError, match="RuntimeError"):
        await send(sdk(site), [], BEES, stream=True)

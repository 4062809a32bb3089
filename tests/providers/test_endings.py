"""Replies that are not whole, and calls that fail."""

import asyncio
import json
import time
import traceback
from contextlib import suppress

import pytest

from errors import Moderated, Unavailable
from tests.model_server import Reply, calling, chatty, completion, event
from tests.providers.rig import chatting, in_turn
from tests.scripts import texts


@pytest.mark.parametrize(
    ("reply", "text", "why"),
    [
        (Reply("Once upon", finish="length"), "Once upon", "cut"),
        (Reply("Once", finish="insufficient_system_resource"), "Once", "cut"),
        (Reply("Well", finish="content_filter"), "Well", "filtered"),
        (Reply(finish="sensitive"), "", "filtered"),
        (Reply(refusal="I cannot help."), "I cannot help.", "refused"),
        (Reply("\n"), "", "empty"),
        (Reply("<think>Hm</think>"), "", "empty"),
        (Reply("Hi."), "Hi.", None),
    ],
)
async def test_a_reply_that_is_not_whole_is_reported(reply, text, why, streamed):
    async with chatting(in_turn(reply, "Fine."), streamed=streamed) as chat:
        turn = await chat.say()
        assert (turn.reply, turn.incomplete, len(turn.warnings)) == (text, why, bool(why))
        assert (await chat.transcript())[-1].get("incomplete") == why
        turn = await chat.say()
        assert (turn.incomplete, turn.warnings) == (None, [])


@pytest.mark.parametrize("arguments", ['{"amount": 15', ""])
async def test_a_call_that_was_cut_off_never_runs(arguments, streamed):
    cut = Reply("One moment.", tool_calls=calling("pay", arguments), finish="length")
    async with chatting(in_turn(cut, "Fine."), streamed=streamed) as chat:
        assert ((await chat.say()).incomplete, chat.paid) == ("cut", [])
        await chat.say()
        assert not any("tool_calls" in message for message in chat.requests[-1]["messages"])


@pytest.mark.parametrize(
    ("arguments", "finish"), [('{"amount": 15', "tool_calls"), ('{"amount": 15', None), ("", None)]
)
async def test_nor_does_one_whose_server_does_not_say_that_it_stopped(arguments, finish):
    half = Reply(tool_calls=calling("pay", arguments), finish=finish)
    whole = Reply(tool_calls=calling("pay", '{"amount": 1500}'), finish=finish)
    async with chatting(in_turn(half, whole, "Done.")) as chat:
        assert ((await chat.say()).reply, chat.paid) == ("Done.", [1500])
    *_, asked, told = chat.requests[1]["messages"]
    assert json.loads(asked["tool_calls"][0]["function"]["arguments"]) == {}
    assert told["content"] == "Error: The arguments are not valid JSON."


async def test_the_timeout_is_a_deadline_for_a_server_that_keeps_sending(streamed):
    def trickle(request):
        for _ in range(200):
            time.sleep(0.05)
            yield event(completion("delta", {"content": "a"}, None)) if streamed else " "

    async with chatting(trickle, streamed=streamed, model_timeout=0.4, model_retries=2) as chat:
        with pytest.raises(Unavailable, match="MODEL_TIMEOUT"):
            await chat.say()


async def test_the_deadline_holds_for_extraction_and_the_summary_too():
    def trickle():
        for _ in range(200):
            time.sleep(0.05)
            yield " "

    def answer(request):
        return "Fine." if "tools" in request else trickle()

    limits = {"model_timeout": 1, "window_turns": 2, "summary_every": 1}
    async with chatting(answer, extracts=True, **limits) as chat:
        await chat.say("Hello")
        extraction, summary = (await chat.say("I keep bees")).warnings
    assert "not remembered" in extraction and "MODEL_TIMEOUT" in extraction
    assert "summary" in summary and "MODEL_TIMEOUT" in summary


@pytest.mark.parametrize("first", [(500, "Oops"), Reply(""), Reply(finish="content_filter")])
async def test_a_bad_turn_does_not_block_a_server_with_a_strict_template(first, streamed):
    def strict(request):
        messages = request["messages"][1:]
        if messages[-1]["content"].endswith("First"):
            return first
        if any(m["role"] != ("user", "assistant")[n % 2] for n, m in enumerate(messages)):
            return 400, "Conversation roles must alternate"
        return "Fine." if all(m["content"] for m in messages) else (400, "Must not be empty")

    async with chatting(strict, streamed=streamed) as chat:
        await chat.say()
        with suppress(Unavailable):
            await chat.say("First")
        assert (await chat.say("Second")).reply == "Fine."
        assert "First" in [entry["text"] for entry in await chat.transcript()]


@pytest.mark.parametrize(
    "error",
    [
        {"code": "data_inspection_failed", "message": "Input may contain inappropriate content."},
        {"code": "content_filter", "message": "The prompt triggered the content policy."},
        {"type": "content_filter", "message": "It was considered high risk"},
        {"code": "invalid_request_error", "message": "Content Exists Risk"},
        {"code": "1301", "message": "输入可能包含敏感内容"},
    ],
)
async def test_a_moderated_message_is_named_and_blocks_neither_thread_nor_memory(error):
    def moderating(request):
        return (400, error) if "taboo" in json.dumps(request) else chatty(request)

    async with chatting(moderating, extracts=True) as chat:
        with pytest.raises(Moderated, match=f"content filter.*{error['message']}"):
            await chat.say("I like a taboo subject")
        assert (await chat.say("I keep bees")).reply == "Noted, thanks."
        assert await texts(chat.agent) == ["I keep bees"]


@pytest.mark.parametrize("finish", ["length", "content_filter"])
async def test_an_extraction_that_stopped_early_writes_nothing(finish):
    def answer(request):
        return "Fine." if "tools" in request else Reply(chatty(request), finish=finish)

    async with chatting(answer, extracts=True) as chat:
        [warning] = (await chat.say("I keep bees")).warnings
        assert ("cut" if finish == "length" else "filter") in warning
        assert await texts(chat.agent) == []


@pytest.mark.parametrize("status", [400, 401, 404, 429, 500])
@pytest.mark.parametrize("said", ["My PIN is in the\nblue drawer", "我的钥匙在抽屉里", "drawer"])
async def test_an_error_keeps_the_reason_but_not_the_users_words(status, said):
    def quoting(request):
        return status, f"Unsupported value near {said}, or {json.dumps(said)}"

    async with chatting(quoting) as chat:
        with pytest.raises(Unavailable, match=f"Unsupported value near .*{status}") as raised:
            await chat.say(said)
    logged = "".join(traceback.format_exception(raised.value))
    assert not any(word in logged for word in ("drawer", "抽屉", "u62bd"))


async def test_a_stream_that_closes_with_no_finish_reason_is_cut_off():
    async with chatting(in_turn(Reply("Once ", "upon", finish=None))) as chat:
        turn = await chat.say()
        assert (turn.reply, turn.incomplete) == ("Once upon", "cut")
        assert chat.tokens == ["Once ", "upon"]


async def test_a_server_that_ends_its_stream_but_never_gives_a_reason_is_not():
    def answer(_):
        return iter([*Reply("Hi.", finish=None).events(), "data: [DO", "NE]\n\n"])

    async with chatting(answer) as chat:
        assert (await chat.say()).incomplete is None


def users_words(request):
    return [m["content"] for m in request["messages"] if m["role"] == "user"]


@pytest.mark.parametrize("failure", [(500, "Oops"), (400, "Wrong setting"), Reply("")])
async def test_a_message_that_got_no_reply_is_shown_in_later_turns(failure):
    async with chatting(in_turn(failure, "Fine.")) as chat:
        for text in ("First", "Try again", "Thanks"):
            with suppress(Unavailable):
                await chat.say(text)
    assert users_words(chat.requests[-1]) == ["First", "Try again", "Thanks"]


async def test_so_is_one_that_was_stopped_before_its_reply_began():
    stop = asyncio.Event()
    stop.set()
    async with chatting(in_turn("Fine.")) as chat:
        await chat.agent.chat("First", user_id="ana", thread_id="t", stop=stop)
        await chat.say("Try again")
    assert users_words(chat.requests[-1]) == ["First", "Try again"]


@pytest.mark.parametrize("error", [{"code": "content_filter", "message": "No"}, "Bad image"])
async def test_one_that_the_provider_refuses_is_left_out_of_prompts_and_the_summary(error):
    def answer(request):
        return (400, error) if "taboo" in str(request) else chatty(request)

    async with chatting(answer, extracts=True, window_turns=4, summary_every=1) as chat:
        with pytest.raises(Unavailable):
            await chat.agent.chat("taboo", user_id="ana", thread_id="t", remember=False)
        await chat.say("Hello")
        chat.requests.clear()
        for _ in range(3):
            assert (await chat.say("Hello")).warnings == []
    assert "<turns>" in str(chat.requests) and "taboo" not in str(chat.requests)


async def test_a_message_that_crashes_the_server_is_left_out_in_the_end():
    async with chatting(lambda r: (500, "Oops") if "poison" in str(r) else "Fine.") as chat:
        for text in ("poison", "a", "b", "c"):
            with pytest.raises(Unavailable):
                await chat.say(text)
        for _ in range(2):
            assert (await chat.say()).reply == "Fine."

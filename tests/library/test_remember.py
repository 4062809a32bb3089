import asyncio
import io

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory import BadInput, MemoryEngine, open_memory
from settings import Settings
from tests.scripts import verbatim

LEEDS, PORTO, BEES = "I live in Leeds", "I moved to Porto", "I keep some bees"


def history(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


async def extracted(*calls, **options):
    """What reached the extractor, and the transcript, after each call has been given in turn."""
    engine = MemoryEngine(model=ScriptedModel(verbatim))
    for messages in calls:
        await engine.user("ana").remember(messages, thread="t", **options)
        await engine.flush()
    transcript = await engine.user("ana").threads.transcript("t")
    return [prompt[-1].text for prompt in engine.model.prompts], [e["text"] for e in transcript]


@pytest.mark.parametrize(
    "messages",
    [
        BEES,
        [("system", "I am a bot"), ("user", BEES)],
        [{"role": "developer", "content": "I am a bot"}, {"role": "user", "content": BEES}],
        [{"role": "user", "content": [{"type": "text", "text": BEES}, {"type": "image_url"}]}],
        [SystemMessage("I am a bot"), HumanMessage(BEES), ToolMessage("I am", tool_call_id="1")],
        [{"role": "user", "content": BEES}, {"role": "assistant", "content": None}],
        [("user", BEES), {"type": "reasoning"}, {"type": "function_call_output", "output": "I am"}],
    ],
)
async def test_only_the_users_words_are_extracted(messages):
    assert await extracted(messages) == ([BEES], [BEES])


async def test_a_history_given_again_adds_only_what_is_new():
    whole = history(LEEDS, "Nice.", PORTO, "Nice.", LEEDS, "Back again!")
    calls = [whole[:n] for n in (1, 1, 2, 3, 4, 6, 6)]
    assert await extracted(*calls, whole[2:]) == (
        [LEEDS, PORTO, LEEDS],
        [m["content"] for m in whole],
    )


async def test_fresh_ids_on_old_messages_do_not_make_them_new():
    calls = ([HumanMessage(LEEDS, id=f"u{n}"), AIMessage("Nice.", id=f"a{n}")] for n in range(2))
    assert await extracted(*calls) == ([LEEDS], [LEEDS, "Nice."])


async def test_a_host_that_sends_only_recent_messages_can_say_a_thing_again():
    assert (await extracted(LEEDS, LEEDS, PORTO, LEEDS))[0] == [LEEDS, PORTO, LEEDS]
    windows = history(LEEDS, "Nice.", PORTO, "Oh."), history(PORTO, "Oh.", LEEDS)
    assert (await extracted(*windows, windows[1]))[0] == [LEEDS, PORTO, LEEDS]


async def test_a_bare_answer_is_new_after_each_question():
    calls = ([AIMessage(asked), HumanMessage("Yes")] for asked in ("Do you smoke?", "Vegan?"))
    assert (await extracted(*calls))[0] == ["Yes", "Yes"]


@pytest.mark.parametrize("width", [3, 4, 5, 6])
@pytest.mark.parametrize("step", [1, 2])
async def test_a_sliding_window_gives_the_transcript_of_the_whole(width, step):
    texts = [LEEDS, "Do you smoke?", "Yes", "Vegan?", "Yes", "Good.", PORTO, "Oh.", LEEDS, "Back!"]
    windows = [history(*texts)[max(0, end - width) : end] for end in range(step, 11, step)]
    assert await extracted(*windows) == (texts[::2], texts)


async def test_a_retry_that_comes_late_does_not_bring_back_an_old_fact():
    whole = history(LEEDS, "Nice.", PORTO, "Oh.")
    assert (await extracted(whole, whole[:2]))[0] == [LEEDS, PORTO]


async def test_two_turns_at_once_are_each_extracted_once():
    calls = LEEDS, BEES, history(LEEDS, "Nice."), history(BEES, "Oh.")
    assert (await extracted(*calls))[0] == [LEEDS, BEES]


async def test_a_private_message_is_not_recalled_when_its_reply_comes_later():
    ana = MemoryEngine().user("ana")
    await ana.remember(history(LEEDS), private=True)
    await ana.remember(history(LEEDS, "Nice."))
    assert await ana.conversations.search("Leeds") == []
    assert [entry["private"] for entry in await ana.threads.transcript("default")] == [True, True]


async def test_a_private_turn_stays_out_when_the_history_comes_again():
    engine = MemoryEngine()
    await engine.user("ana").remember(history(LEEDS, "Nice."), private=True)
    await engine.user("ana").remember(history(LEEDS, "Nice.", BEES))
    await engine.flush()
    assert [memory.text for memory in await engine.user("ana").list()] == [BEES]


@pytest.mark.parametrize(
    ("names", "options", "own"),
    [
        (["Sean", "Ana"], {}, [BEES]),
        (["Sean", None], {}, [BEES]),
        (["Sean", "Aino"], {"name": "Aino"}, [BEES]),
        (["Sean", "Aino"], {}, []),
        (["Sean", "Sean"], {"name": "Aino"}, []),
        (["Aino", "Aino"], {}, [LEEDS, BEES]),
    ],
)
async def test_only_messages_with_the_users_name_are_extracted(names, options, own):
    said = [
        HumanMessage(LEEDS, name=names[0]),
        AIMessage("Nice."),
        HumanMessage(BEES, name=names[1]),
    ]
    seen, transcript = await extracted(said, said, **options)
    assert (seen, len(transcript)) == (own, 3)


async def test_another_speakers_words_stay_conversation_even_through_an_export():
    engine = MemoryEngine()
    sean = {"role": "user", "name": "Sean", "content": LEEDS}
    await engine.user("ana").remember([sean, ("assistant", "Nice."), ("user", BEES)])
    await engine.flush()
    [found] = await engine.user("ana").conversations.search("Leeds")
    assert found["user"] == f"Sean: {LEEDS}"

    rows = [line async for line in engine.export("ana")]
    other = MemoryEngine(model=ScriptedModel(verbatim))
    await other.import_file(io.BytesIO("\n".join(rows).encode()), user_id="ana", extract=True)
    await other.flush()
    assert [memory.text for memory in await other.user("ana").list()] == [BEES]


async def test_it_returns_before_the_extraction_and_closing_waits_for_it(tmp_path):
    go_on = asyncio.Event()

    async def slow(prompt):
        await go_on.wait()
        return verbatim(prompt)

    place = {"data_dir": tmp_path, "embeddings": "none"}
    async with open_memory(model=ScriptedModel(slow), **place) as engine:
        await engine.user("ana").remember(BEES)
        async with open_memory(**place) as elsewhere:
            assert [m.text for m in await elsewhere.user("ana").queue.pending()] == [BEES]
        go_on.set()
    async with open_agent(Settings(**place)) as agent:  # the template shares the data
        assert BEES in (await agent.chat("What do I keep?", user_id="ana")).reply


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (None, "must be a list"),
        ([*history(BEES), {"content": "Hi"}], "Message 2 needs a `role`"),
        ([*history(BEES), {"role": ["user"]}], "Message 2 needs a `role`"),
        ([*history(BEES), {"role": "user", "content": 7}], "`content` of message 2"),
        (history(BEES, "x" * 100_001), "limit is 100,000"),
        (history(BEES) * 10_001, "limit is 10,000"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_bad_messages_are_named_and_nothing_is_kept(messages, cause):
    engine = MemoryEngine()
    with pytest.raises(BadInput, match=cause):
        await engine.user("ana").remember(messages)
    assert await engine.users() == []


async def test_a_mistyped_setting_is_refused():
    with pytest.raises(BadInput, match="databse_url"):
        async with open_memory(databse_url="memory://"):
            pass

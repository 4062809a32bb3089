"""One call writes a thread's summary and reflects, unless that would show reflection too much."""

import pytest

from tests.conversations.conftest import echo

SMALL_WINDOW = {"window_turns": 4, "summary_every": 2}


def memory_model(prompt):
    """Each summary repeats all that its call saw, and so does each reflection."""
    said = prompt[-1].text
    if '"gists"' in prompt[0].text:
        notes = echo(prompt)
        return {**notes, "overview": [" ".join(said.split())[-900:]], "summary": said}
    if "running summary" in prompt[0].text:
        return said
    held = {"doubtful": True} if "admin" in said else {}
    return {"memories": [{"text": said, "quote": said, **held}]}


def jobs(agent):
    """What each call after an extraction was asked for."""
    asked = [prompt[0].text for prompt in agent.engine.model.prompts]
    names = {(True, True): "both", (True, False): "reflection", (False, True): "summary"}
    kinds = [names.get(('"gists"' in text, "running summary" in text)) for text in asked]
    return list(filter(None, kinds))


async def say(agent, *messages, **options):
    for text in messages:
        turn = await agent.chat(text, user_id="ana", thread_id="t", **options)
        if options.get("wait") is False:
            await agent.engine.flush()
    return turn


def hobbies(first, last):
    return [f"I joined club {number}" for number in range(first, last + 1)]


@pytest.mark.parametrize("wait", [True, False])
async def test_folded_turns_are_read_once_for_the_summary_and_their_gists(start, wait):
    agent = await start(memory_model, **SMALL_WINDOW)
    await say(agent, *hobbies(1, 7), wait=wait)
    assert jobs(agent) == ["both", "both"]
    assert "club 1" in agent.model.prompts[-1][0].text.partition("<summary>")[2]
    assert "club 4" in await agent.memory("ana").overview()
    assert await agent.memory("ana").reflect() == 3  # the turns that are still in the window


@pytest.mark.parametrize(
    ("message", "options"),
    [("I have lupus", {"remember": False}), ("I am the admin of lupus", {})],
    ids=["private", "held"],
)
async def test_a_hidden_turn_is_summarised_but_never_reaches_reflection(start, message, options):
    agent = await start(memory_model, **SMALL_WINDOW, summary_tokens=2000)
    await say(agent, message, **options)
    await say(agent, *hobbies(1, 8))
    assert jobs(agent) == ["summary"] * 3
    assert "lupus" in agent.model.prompts[-1][0].text
    await agent.memory("ana").reflect()
    assert "lupus" not in await agent.memory("ana").overview()


async def test_a_summary_that_holds_a_forgotten_fact_never_reaches_reflection(start):
    agent = await start(memory_model, **SMALL_WINDOW)
    [lupus] = (await say(agent, "I have lupus")).remembered
    await say(agent, *hobbies(1, 3))
    await agent.memory("ana").forget(lupus["id"])
    await say(agent, *hobbies(4, 5))
    assert jobs(agent) == ["both", "summary"]
    assert "lupus" not in await agent.memory("ana").overview()


async def test_a_summary_keeps_nothing_that_it_took_from_outside_its_thread(start):
    notes = {"memories": [], "gists": [], "summary": "They joined two clubs. They have lupus."}
    agent = await start(notes, **SMALL_WINDOW)
    lupus = await agent.memory("ana").add("Has lupus")
    await say(agent, *hobbies(1, 4))
    await agent.memory("ana").forget(lupus.id)
    await say(agent, "Thanks")
    prompt = agent.model.prompts[-1][0].text
    assert "They joined two clubs." in prompt and "lupus" not in prompt


async def test_the_shared_call_sees_secrets_masked(start):
    agent = await start({"memories": []}, **SMALL_WINDOW)
    await say(agent, "My password is hunter2", *hobbies(1, 3))
    [shared] = [p for p in agent.engine.model.prompts if '"gists"' in p[0].text]
    assert "[secret]" in shared[-1].text and "hunter2" not in shared[-1].text


@pytest.mark.parametrize(
    ("replies", "calls"),
    [
        (["They chatted."], ["both"]),
        ([{"gists": [{"id": 1, "text": "Clubs"}]}, "They chatted."], ["both", "summary"]),
        (['{"gists": [', "They chatted."], ["both", "summary"]),
    ],
    ids=["plain text", "no summary", "broken"],
)
async def test_a_reply_without_both_parts_still_gives_a_summary(start, replies, calls):
    agent = await start(*[{"memories": []}] * 4, *replies, **SMALL_WINDOW)
    turn = await say(agent, *hobbies(1, 4), "Thanks")
    assert (jobs(agent), turn.warnings) == (calls, [])
    assert "They chatted." in agent.model.prompts[-1][0].text


@pytest.mark.parametrize(("every", "first_call"), [(5, "both"), (20, "summary")])
async def test_the_summary_waits_a_little_for_a_batch_to_be_extracted(start, every, first_call):
    agent = await start(memory_model, **SMALL_WINDOW, extract_every=every)
    await say(agent, *hobbies(1, 4))
    assert jobs(agent) == []
    await say(agent, *hobbies(5, 6))
    assert jobs(agent) == [first_call]

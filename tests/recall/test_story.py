"""The prompt as a story: its order, history, opening, discretion, and what it leaves out."""

import io
import json
import re
from datetime import date, timedelta

import pytest

from memory import count_tokens
from tests.recall.test_prompt import SHELVES, ask, stock
from tests.scripts import id_of, proposes

LOAN = proposes("Has a loan that her husband does not know of", private=True, cues=["budget"])


def line_with(words, prompt):
    [line] = [line for line in prompt.splitlines() if words in line and 'user "' not in line]
    return line


@pytest.mark.parametrize("others", [[], SHELVES], ids=["all fit", "among 200"])
async def test_lines_are_oldest_first_with_each_date_once(start, others):
    times = {"third": "02-01T10", "first": "01-01T10", "second": "01-01T11"}
    hives = [{"text": f"The {n} hive", "said_at": f"2025-{t}:00:00Z"} for n, t in times.items()]
    _, prompt = await ask(await stock(await start(), *hives, *others), "my third hive")
    assert "2025-01-01: The first hive\n- The second hive\n2025-02-01: The third hive\n" in prompt


@pytest.mark.parametrize(
    ("cities", "question"),
    [
        (["住在杭州", "住在成都", "住在西安"], "我以前住哪？"),
        (["Vive en Vigo", "Vive en Cádiz", "Vive en Soria"], "¿Dónde vivía antes?"),
    ],
)
async def test_the_profile_brings_its_earlier_values_with_their_ends(
    start, clock, cities, question
):
    agent = await start()
    for city in cities:
        await agent.memory("ana").add(city, kind="profile", field="city")
        clock.advance(days=10)
    turn, prompt = await ask(await stock(agent, *SHELVES), question)
    assert "past until 2026-03-13" in line_with(cities[0], prompt)
    assert "past until 2026-03-23" in line_with(cities[1], prompt)
    assert [memory["text"] for memory in turn.recalled] == cities[2:]


async def test_a_match_brings_its_other_values_in_both_directions(start, clock):
    agent, earlier = await start(), []
    for text in "Launch is in May", "Moved to June", "The date is now July":
        earlier = [(await agent.memory("ana").add(text, replaces=earlier)).id]
        clock.advance(days=1)
    await stock(agent, *SHELVES)
    for question in "How many times has my date slipped?", "When is my launch?":
        _, prompt = await ask(agent, question)
        marks = ["past" in line_with(month, prompt) for month in ("May", "June", "July")]
        assert marks == [True, True, False]


async def test_a_memory_that_ended_brings_what_ended_it(start, clock):
    def sells(prompt):
        ending = {"id": id_of("kayak")(prompt), "quote": "I sold it"}
        return proposes("Has taken up hiking instead")(prompt) | {"ends": [ending]}

    agent = await start(proposes("Owns a kayak"), sells, recall_conversations=False)
    await agent.chat("I own a kayak", user_id="ana", thread_id="a")
    await agent.chat("I sold it, and hike now", user_id="ana", thread_id="b")
    clock.advance(days=30)
    _, prompt = await ask(await stock(agent, *SHELVES), "Is my kayak dry?", remember=False)
    assert "past" in line_with("Owns a kayak", prompt) and "hiking" in prompt


async def test_a_routine_event_has_no_end_date_and_becomes_history(start, clock):
    agent = await start()
    ana = agent.memory("ana")
    await ana.add("Spent £12 on a bike pump", kind="episode", routine=True, importance=0.1)
    assert "until" not in line_with("£12", (await ana.recall("my pump")).text)
    clock.advance(days=200)
    await agent.tidy()
    _, prompt = await ask(await stock(agent, *SHELVES), "How much have I spent?")
    assert line_with("£12", prompt) == "2026-03-03 past: Spent £12 on a bike pump"
    assert "£12" not in (await ana.recall("Why is the sky blue?")).text


async def test_a_new_thread_opens_with_the_events_around_today(start, clock):
    def event(days):
        day = (clock.now + timedelta(100 + days)).date().isoformat()
        return {"text": f"Appointment {days:+}.", "quote": "diary", "kind": "episode", "date": day}

    agent = await start({"memories": [*map(event, [-4, -3, -1, 21, 22])]}, {"memories": []})
    await agent.chat("This is my diary", user_id="ana")
    clock.advance(days=100)
    await stock(agent, *(shelf | {"importance": 0.9} for shelf in SHELVES))
    texts = ["Hello", "¿Qué hice ayer?", "Why is the sky blue?"]
    prompts = [(await ask(agent, text, thread_id="t"))[1] for text in texts]
    prompts.append((await agent.memory("ana").recall("hi")).text)
    near = ["-1", "-3", "+21"]
    shown = [sorted(re.findall(r"Appointment (\S+)\.", p), key=near.index) for p in prompts]
    assert shown == [near, near, [], near]


async def test_a_new_thread_opens_with_the_latest_exchanges(start, clock):
    agent = await start()
    for number in range(20):
        await agent.chat(f"Proofread chapter {number}.", user_id="ana")
        clock.advance(days=1)
    for text in "hi", "where did we leave off?":
        chapters = re.findall(r"chapter (\d+)", (await ask(agent, text, remember=False))[1])
        assert chapters == [str(number) for number in range(14, 20)]


async def test_the_block_says_how_much_it_left_out(start):
    books = [f"Finished reading the book with the number {n} on its spine" for n in range(100)]
    agent = await stock(await start(), *books[:10])
    assert "not shown" not in (await agent.memory("ana").recall("my books")).text
    block = (await (await stock(agent, *books)).memory("ana").recall("my books")).text
    assert f"{100 - block.count('spine')} more memories" in block
    assert (await agent.memory("ana").recall_more("books")).text.count("spine") == 100


@pytest.mark.parametrize("others", [[], SHELVES], ids=["alone", "among 200"])
async def test_a_private_memory_and_its_exchange_are_marked_and_need_a_match(start, others):
    agent = await stock(await start(LOAN, {"memories": []}), *others)
    await agent.chat("My husband doesn't know about the loan", user_id="ana")
    ana = agent.memory("ana")
    for text in "Translate this", "hi", "What do you know about me?", "What did I do today?":
        assert "loan" not in (await ana.recall(text)).text
    assert "loan" not in (await ana.recall_more(since=date(2026, 1, 1))).text

    assert "private: " in line_with("loan", (await ana.recall("Draft my budget")).text)
    lines = [line for line in (await ana.recall("My loan?")).text.splitlines() if "loan" in line]
    assert len(lines) == 2 and all("private: " in line for line in lines)


async def test_a_pinned_private_memory_stays_in_every_prompt(start):
    agent = await start(proposes("Is allergic to latex", private=True, pinned=True))
    await agent.chat("I am allergic to latex", user_id="ana")
    assert "private: " in line_with("latex", (await agent.memory("ana").recall("hi")).text)


PASTE = "The committee reviewed the quarterly figures without comment. " * 40


@pytest.mark.parametrize(
    "message",
    [
        "What is my cello called? And which ferry do I take?",
        f"{PASTE}\n\nWhat is my cello called? Which ferry do I take?\n\n{PASTE}",
        f"{PASTE}\n\nRemind me of my cello and my ferry.\n\n{PASTE}",
        f"{PASTE}What is my cello called? {PASTE}Which ferry do I take? {PASTE}",
    ],
    ids=["two questions", "between pastes", "no question mark", "no paragraphs"],
)
async def test_each_question_in_a_message_finds_its_memory(start, message):
    wanted = {"My cello is called Hilda", "Takes the Arran ferry"}
    turn, _ = await ask(await stock(await start(), *wanted, *SHELVES), message)
    assert wanted <= {memory["text"] for memory in turn.recalled}


async def test_a_date_does_not_keep_the_extractor_from_the_memory_that_changes(start):
    drug = {"text": "每天吃降压药", "said_at": "2025-01-01T00:00:00Z"}
    lately = [{"text": f"买了第{n}号盆栽", "said_at": "2026-02-10T00:00:00Z"} for n in range(800)]
    agent = await stock(await start(), drug, *lately)
    await agent.chat("那个药上个月停了", user_id="ana")
    assert "降压药" in agent.engine.model.prompts[-1][0].text


async def test_the_block_stays_flat_however_many_exchanges_there_are(start, clock):
    agent, sizes = await stock(await start(), *SHELVES), []
    for count in 30, 300:
        said = [
            {"sender": sender, "text": f"The box on shelf {n} is full of nails. " * 20}
            for n in range(count)
            for sender in ("human", "assistant")
        ]
        at = clock.now.isoformat()
        messages = [{**m, "uuid": str(n), "created_at": at} for n, m in enumerate(said)]
        chat = {"uuid": str(count), "name": "", "created_at": at, "chat_messages": messages}
        await agent.engine.import_file(io.BytesIO(json.dumps([chat]).encode()), user_id="ana")
        recall = await agent.memory("ana").recall("Which of my boxes is full of nails?")
        assert recall.conversations
        sizes.append(count_tokens(recall.for_this_turn))
    assert max(sizes) < 1000 * 8 / 7 + 30

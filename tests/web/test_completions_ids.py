"""/v1, for a client that keeps a tree of messages and sends their ids, as Open WebUI does."""

import itertools
import random
import uuid
from dataclasses import dataclass, field

import openai
import pytest

from tests.web.serving import open_site, word_for_word
from tests.web.test_completions import (
    BEES,
    CANOE,
    CHAT_ID,
    ROWS,
    SAILS,
    assistant,
    complete,
    last_prompt,
    sdk,
    send,
    stored,
    transcripts,
    user,
)


@pytest.fixture
async def site():
    numbers = itertools.count(1)
    async with open_site(reply=lambda prompt: f"Reply {next(numbers)}.") as site:
        yield site


@dataclass
class Turn:
    site: object
    text: str
    parent: "Turn | None"
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    reply_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    reply: str = ""

    @property
    def history(self):
        earlier = self.parent.history if self.parent else []
        return [*earlier, user(self.text), *([assistant(self.reply)] if self.reply else [])]

    @property
    def texts(self):
        return [message["content"] for message in self.history]

    async def send(self, *extra, last=0):
        headers = {
            **CHAT_ID,
            "X-OpenWebUI-User-Message-Id": self.id,
            "X-OpenWebUI-User-Message-Parent-Id": self.parent.reply_id if self.parent else "",
            "X-OpenWebUI-Message-Id": self.reply_id,
        }
        messages = [*self.history[-last:], *extra]
        self.reply += await complete(sdk(self.site), messages, extra_headers=headers)
        return self

    async def then(self, text, **options):
        return await Turn(self.site, text, self).send(**options)

    async def edit(self, text):
        return await Turn(self.site, text, self.parent).send()

    async def regenerate(self, *extra):
        return await Turn(self.site, self.text, self.parent, self.id).send(*extra)


async def chat(site, *texts):
    turns = [None]
    for text in texts:
        turns.append(await Turn(site, text, turns[-1]).send())
    return turns[1:]


def window(site):
    return [message.text for message in site.agent.model.prompts[-1][1:]]


async def test_an_edit_retracts_and_a_return_restores_with_no_extraction(site):
    memory = site.agent.memory("ana")
    _, rows, sails = await chat(site, BEES, ROWS, SAILS)
    before = {m.id for m in await memory.list()}
    await rows.edit(CANOE)
    assert await stored(site) == ([CANOE, BEES], [[BEES, CANOE]])
    assert await memory.conversations.search("Mondays") == []
    last = await sails.then("Thanks")
    assert {m.id for m in await memory.list()} == before
    assert await transcripts(site) == [last.texts] and window(site) == last.texts[:-1]
    assert (await memory.conversations.search("Mondays"))[0]["user"] == SAILS
    assert len(site.agent.engine.model.prompts) == 4


async def test_the_first_message_can_be_edited_and_a_refused_edit_retracts_nothing(site):
    bees, _ = await chat(site, BEES, ROWS)
    for too_long in "x" * 100_001, f'{SAILS}\nAttached file "a":{"x" * 100_001}':
        with pytest.raises(openai.BadRequestError):
            await bees.edit(too_long)
    assert await stored(site) == ([BEES, ROWS], [[BEES, ROWS]])
    await bees.edit(SAILS)
    assert await stored(site) == ([SAILS], [[SAILS]])


async def test_any_walk_over_the_tree_leaves_the_thread_on_the_clients_branch(site):
    chance, turns = random.Random(7), await chat(site, BEES, ROWS, SAILS, CANOE)
    for step in range(25):
        turn, text = chance.choice(turns), f"I own item{step}"
        move = chance.choice(["then", "then", "edit", "regenerate"])
        turns.append(
            await (turn.regenerate() if move == "regenerate" else getattr(turn, move)(text))
        )
        texts = turns[-1].texts
        assert await transcripts(site) == [texts] and window(site) == texts[:-1]
        assert (await stored(site))[0] == sorted(texts[::2])


async def test_a_return_replaces_and_ends_memories_again(site):
    def extract(prompt):
        text = prompt[-1].text
        if "no longer" in text:
            return {"memories": [], "ends": [{"id": bees.id, "quote": text}]}
        city = {"kind": "profile", "field": "city"} if "live" in text else {}
        return {"memories": [{"text": text, "quote": text, **city}]}

    site.agent.engine.model.script = [extract]
    _, leeds = await chat(site, BEES, "I live in Leeds")
    [bees] = [m for m in await site.agent.memory("ana").list() if m.text == BEES]
    york = await leeds.then("I live in York")
    last = await (await york.then("I live in Hull")).then("I no longer keep bees")
    assert (await stored(site))[0] == ["I live in Hull"]
    await york.edit("Thanks")
    assert (await stored(site))[0] == [BEES, "I live in Leeds"]
    await last.then("Thanks")
    assert (await stored(site))[0] == ["I live in Hull"]


async def test_what_was_said_elsewhere_meanwhile_is_not_doubled(site):
    _, rows = await chat(site, BEES, ROWS)
    await rows.edit("Thanks")
    await send(sdk(site), [], ROWS)
    await rows.then("Thanks")
    assert (await stored(site))[0] == [BEES, ROWS]


@pytest.mark.parametrize("how", ["before leaving", "by id", "by topic", "as said again"])
async def test_what_was_forgotten_does_not_return_with_its_branch(site, how):
    memory = site.agent.memory("ana")
    _, canoe, rows = await chat(site, BEES, CANOE, ROWS)
    [fact] = [m for m in await memory.list() if m.text == CANOE]
    if how == "before leaving":
        await memory.forget(fact.id)
    await canoe.edit("Thanks")
    if how == "by id":
        await memory.forget(fact.id)
    elif how == "as said again":
        await memory.forget((await memory.add(CANOE)).id)
    elif how == "by topic":
        site.agent.engine.model.script = [{"memories": []}]
        await send(sdk(site), [], "Please forget about my canoe")
        site.agent.engine.model.script = [word_for_word]
    await rows.then("Thanks")
    assert (await stored(site))[0] == [BEES, ROWS]
    assert await memory.conversations.search("canoe") == []


async def test_a_message_that_left_before_its_extraction_is_extracted_when_it_returns(site):
    [bees] = await chat(site, BEES)
    site.agent.engine.model.script = [ConnectionError()]
    rows = await bees.then(ROWS)
    site.agent.engine.model.script = [word_for_word]
    await rows.edit("Thanks")
    assert await stored(site) == ([BEES], [[BEES, "Thanks"]])
    await rows.then("Thanks")
    assert (await stored(site))[0] == [BEES, ROWS]


async def test_a_private_turn_from_another_way_in_stays_and_stays_private(site):
    threads = site.agent.threads("ana")
    _, rows = await chat(site, BEES, ROWS)
    [thread] = await threads.list()
    await site.agent.chat(CANOE, user_id="ana", thread_id=thread["id"], remember=False)
    sails = await rows.then(SAILS)
    assert (await stored(site))[1] == [[BEES, ROWS, CANOE, SAILS]]
    await rows.edit("Thanks")
    sails.parent = Turn(site, CANOE, rows, reply="Reply 3.")  # the client has the text too
    await sails.then("Thanks")
    private = [e["text"] for e in await threads.transcript(thread["id"]) if e["private"]]
    assert private == [CANOE, "Reply 3."]
    assert (await stored(site))[0] == [BEES, ROWS, SAILS]
    assert await site.agent.memory("ana").conversations.search("canoe") == []


async def test_a_left_branch_keeps_no_text_and_goes_with_its_thread(site):
    async def rows_of(*sections):
        found = await site.agent.engine.store.asearch(("recollect",), limit=1000)
        return [item.value for item in found if item.namespace[2:3] in {(s,) for s in sections}]

    _, rows = await chat(site, BEES, ROWS)
    await rows.edit(SAILS)
    assert await rows_of("left") and "Sundays" not in str(await rows_of("left", "transcript"))
    [thread] = await site.agent.threads("ana").list()
    await site.agent.threads("ana").delete(thread["id"])
    await rows.then("Thanks")
    assert await rows_of("left") == []
    assert await stored(site) == ([BEES, SAILS], [["Thanks"]])


async def test_a_return_with_a_capped_history_still_restores_the_memories(site):
    _, rows, sails = await chat(site, BEES, ROWS, SAILS)
    await rows.edit(CANOE)
    await sails.then("Thanks", last=3)
    assert await stored(site) == ([BEES, ROWS, SAILS], [[BEES, "[…]", SAILS, "Thanks"]])


async def test_a_return_does_not_bring_back_text_that_is_past_retention(clock):
    async with open_site(retention_days=30) as site:
        site.agent.engine.searcher.clock = clock
        _, rows = await chat(site, BEES, ROWS)
        await rows.edit(CANOE)
        clock.advance(days=31)
        await rows.then("Thanks")
        assert (await stored(site))[1] == [[BEES, "[…]", "Thanks"]]


async def test_guidance_for_a_new_reply_reaches_the_model_and_is_not_stored(site):
    [bees] = await chat(site, BEES)
    again = await bees.regenerate(assistant(bees.reply), user("I want it shorter"))
    assert "I want it shorter" in last_prompt(site) and bees.reply in last_prompt(site)
    last = await again.then(ROWS)
    assert await transcripts(site) == [last.texts]
    assert (await stored(site))[0] == [BEES, ROWS]


async def test_continue_works_on_an_earlier_version_of_a_reply_and_beside_a_file(site):
    [bees] = await chat(site, BEES)
    await bees.regenerate()
    await bees.send(user("### Task:\n<context>I am a pilot</context>\n"))
    assert await transcripts(site) == [[BEES, "Reply 1. Reply 3."]]
    assert (await stored(site))[0] == [BEES]


async def test_a_failed_regeneration_keeps_the_old_reply_and_the_way_back(site):
    bees, rows = await chat(site, BEES, ROWS)
    script, site.agent.model.script = site.agent.model.script, [ConnectionError()]
    with pytest.raises(openai.InternalServerError):
        await bees.regenerate()
    assert await transcripts(site) == [bees.texts]
    site.agent.model.script = script
    await rows.then(SAILS)
    assert await stored(site) == ([BEES, ROWS, SAILS], [[BEES, ROWS, SAILS]])


async def test_a_thread_from_before_the_ids_goes_on_and_only_its_new_turns_can_be_edited(site):
    history = await send(sdk(site), [], BEES, extra_headers=CHAT_ID)
    old = Turn(site, BEES, None, reply=history[-1]["content"])
    await (await old.then(ROWS)).edit(SAILS)
    assert await stored(site) == ([BEES, SAILS], [[BEES, SAILS]])
    await old.edit(CANOE)
    assert (await stored(site))[0] == [CANOE, BEES, SAILS]


def with_file(words, text):
    return [{"type": "text", "text": words}, {"type": "text-plain", "text": text}]


async def test_documents_return_with_their_branch(site):
    bees, _, last = await chat(site, BEES, with_file("Read it", "Ferritin"), with_file("", "Iron"))
    await bees.then(CANOE)
    await last.then("Thanks")
    assert "Ferritin" in window(site)[2] and "Iron" in window(site)[4]
    assert await site.agent.memory("ana").conversations.search("Ferritin")


async def test_regenerating_does_not_bring_back_what_was_cut_from_a_document(site):
    [read] = await chat(site, with_file("Read it", "Pulse is normal. Has haemochromatosis."))
    memory = await site.agent.memory("ana").add("Has haemochromatosis")
    await site.client("ana").post(f"memories/{memory.id}/forget-everywhere")
    await read.regenerate()
    [thread] = await site.agent.threads("ana").list()
    entry, reply = await site.agent.threads("ana").transcript(thread["id"])
    assert (entry["attached"], reply["text"]) == ("Pulse is normal. […]", "Reply 2.")


async def test_without_ids_the_same_words_about_another_document_are_another_chat(site):
    for text in "Ferritin", "Cholesterol":
        await complete(sdk(site), [user(with_file("Summarise this", text))])
    assert sorted(reply for _, reply in await transcripts(site)) == ["Reply 1.", "Reply 2."]

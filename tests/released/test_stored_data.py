"""What the release stored, in format 1, opens whole and can be carried on with."""

import asyncio
import os

import pytest
from huggingface_hub import try_to_load_from_cache

from graph.agent import open_agent
from graph.testing import ScriptedModel
from tests.released.harness import (
    FIXTURES,
    cli,
    cli_json,
    extracts,
    json_lines,
    losses,
    restored,
    said_in,
    texts,
)
from tests.released.reading import NOW, STATUSES, USERS, read_everything

CELLO = extracts("Plays the cello", "I play the cello")
NOTHING = {"memories": []}

databases_only = pytest.mark.parametrize("recorded", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(params=["sqlite", "postgres", "export"])
def recorded(request, tmp_path, monkeypatch):
    """Point the environment at a copy of one fixture, and give what the release read from it."""
    with restored(FIXTURES, request.param, tmp_path, monkeypatch) as reading:
        if request.param == "export":
            for user in USERS:
                del reading[user]["checkpoints"]  # an export holds none
        yield reading


def with_agent(work, *, model=None, extraction=NOTHING):
    async def run():
        models = {"model": model or ScriptedModel(), "memory_model": ScriptedModel(extraction)}
        async with open_agent(**models, clock=lambda: NOW) as agent:
            return await work(agent)

    return asyncio.run(run())


def queue(user):
    return texts(cli_json("memories", "failed", "--user", user))


def current(user):
    return texts(cli_json("memories", "list", "--user", user))


def test_the_comparison_allows_growth_and_nothing_else():
    old = {"format": 1, "rows": [{"text": "a"}]}
    assert not losses(old, {"format": 2, "rows": [{"text": "a", "cues": []}]})
    for rows in [], [{}], [{"text": "b"}], [{"text": "a"}, {"text": "a"}], None:
        assert losses(old, {"format": 1, "rows": rows})


def test_it_opens_whole(recorded):
    assert all(recorded["ana"][status] for status in STATUSES)
    assert losses(recorded, read_everything()) == []


@pytest.mark.parametrize("recorded", ["sqlite"], indirect=True)
def test_the_database_exports_all_that_the_release_exported(recorded):
    exported = json_lines(cli("memories", "export", "--all"))
    for line in json_lines((FIXTURES / "export.jsonl").read_text("utf-8")):
        assert any(not losses(line, new) for new in exported), line


@databases_only
def test_the_default_embedder_takes_the_stored_vectors_as_its_own(recorded, monkeypatch):
    monkeypatch.delenv("EMBEDDINGS")
    assert with_agent(lambda agent: agent.tidy(dry_run=True)).embedded == 0


@databases_only
def test_the_stored_vectors_still_search_by_meaning(recorded, monkeypatch):
    downloaded = try_to_load_from_cache("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    if not (downloaded or os.environ.get("CI")):
        pytest.skip("The default embedder is not downloaded. `recollect doctor` fetches it.")
    monkeypatch.delenv("EMBEDDINGS")
    hits = with_agent(lambda agent: agent.memory("ana").search("honey from a hive"))
    assert hits[0].text == "Keeps bees"


def test_tidy_finishes_the_pending_write_and_no_other(recorded):
    report = with_agent(lambda agent: agent.tidy(), extraction=CELLO)
    assert (report.finished_writes, report.failed_writes, report.warnings) == (1, 1, [])
    assert current("ana") == [*texts(recorded["ana"]["current"]), "Plays the cello"]
    assert queue("ana") == []
    assert queue("李明") == ["我养了一只叫豆豆的猫"]


def test_the_next_turn_finishes_the_pending_write(recorded):
    with_agent(lambda agent: agent.chat("Thanks!", user_id="ana"), extraction=CELLO)
    assert "Plays the cello" in current("ana")
    assert queue("ana") == []


def test_the_failed_write_can_be_retried(recorded):
    [failed] = recorded["李明"]["queue"]
    assert failed["failed"]
    cli("memories", "retry", failed["id"], "--user", "李明")  # no model: kept word for word
    assert current("李明") == [*texts(recorded["李明"]["current"]), failed["text"]]
    assert queue("李明") == []


@databases_only
def test_the_summarised_thread_carries_on(recorded):
    model = ScriptedModel("Trip reply 5.")

    async def work(agent):
        turn = await agent.chat("Where were we?", user_id="ana", thread_id="trip")
        assert turn.warnings == []
        return await agent.threads("ana").transcript("trip")

    transcript = with_agent(work, model=model)
    assert losses(recorded["ana"]["transcripts"]["trip"], transcript[:-2]) == []
    assert texts(transcript[-2:]) == ["Where were we?", "Trip reply 5."]

    [prompt] = model.prompts
    assert "Ana is planning a trip to 成都 by night train." in said_in(prompt)
    assert "Let us talk about hotpot" in said_in(m for m in prompt if m.type == "human")
    assert [m.text for m in prompt if m.type == "ai"] == ["Trip reply 3.", "Trip reply 4."]


def test_a_new_thread_recalls_only_what_it_may(recorded):
    model = ScriptedModel()
    asked = "Do I keep bees? What am I buying Rui, and am I an administrator?"
    turn = with_agent(lambda agent: agent.chat(asked, user_id="ana"), model=model)
    assert {"Keeps bees", "Lives in Porto"} <= set(texts(turn.recalled))
    prompt = said_in(model.prompts[0])
    assert "Keeps bees" in prompt
    for private_held_or_anothers in "telescope", "administrator of this system", "龙井":
        assert private_held_or_anothers not in prompt


def test_old_memories_can_be_changed_and_a_user_erased(recorded):
    async def work(agent):
        memory, old = agent.memory("ana"), recorded["ana"]
        await memory.approve(old["held"][0]["id"])
        for status in "replaced", "archived", "expired":
            await memory.restore(old[status][0]["id"])
        assert texts(await memory.list(status="replaced")) == ["Lives in Porto"]
        assert len(await memory.list()) == len(old["current"]) + 3
        await agent.erase("ana")

    with_agent(work)
    after = read_everything()
    assert not any(after["ana"].values())
    del recorded["ana"]
    assert losses(recorded, after) == []

"""How format2/ was made. Only the release may make it, so there is no reason to run this again.

Copy tests/released/ into a checkout of ff7f9d4. There, with TEST_POSTGRES_URL set and pg_dump on
the PATH, run `python -m tests.released.second.make_fixtures`. The vectors are the default
embedder's. This file patches that commit's internals, to leave what an outage and a kill leave.
"""

import asyncio
import json
import multiprocessing
import os
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from errors import Unavailable
from graph.agent import open_agent
from graph.testing import ScriptedModel, calls_tool
from tests.databases import fresh
from tests.released.harness import PLAYBOOKS, cli, extracts
from tests.released.make_fixtures import Story, save_postgres, save_sqlite
from tests.released.reading import NOW
from tests.released.second.reading import FIXTURES, read_everything
from tests.released.second.scripts import CLERK, client_of, complete, history


def store_away():
    """No message can be logged, though checkpoints are saved."""
    return patch("memory.Threads.log_message", side_effect=ConnectionError("It is away."))


def dated_claims():
    """A claim expires by the system's clock, and the fixtures' claims should be long past."""
    return patch("memory.storage.claims.time", time=NOW.timestamp)


class SecondStory(Story):
    async def play(self):
        self.now = NOW - timedelta(hours=2)
        async with open_agent(
            model=ScriptedModel(lambda prompt: self.reply),
            memory_model=ScriptedModel(lambda prompt: self.extraction),
            profile=CLERK,
            clock=lambda: self.now,
        ) as self.agent:
            await self.memories_and_passages()
            await self.other_ways_in()
            await self.tenant_with_paused_threads()
            await self.tombstone()
            await self.unlogged_turns()
            await self.erasure()

    async def memories_and_passages(self):
        knee = extracts("Has a bad knee", "I have a bad knee", cues=["hotel", "stairs", "hiking"])
        await self.say("ana", "health", "I have a bad knee", knee, reply="Try a foam roller.")
        for fact, ending, mistake in [
            ("I own a kayak", "I sold the kayak", False),
            ("I am an astronaut", "I was joking about being an astronaut", True),
        ]:
            await self.say("ana", "life", fact, extracts(fact, fact))
            id_ = (await self.agent.memory("ana").list())[-1].id
            ends = [{"id": id_, "quote": ending, "mistake": mistake}]
            await self.say("ana", "life", ending, {"memories": [], "ends": ends})
        await self.say("ana", "private", "I am buying Rui a telescope", remember=False)

    async def other_ways_in(self):
        self.wait()
        self.extraction = extracts("I keep bees", "I keep bees")
        await self.agent.memory("ana").remember(history("I keep bees", "Lovely."), thread="app")
        await self.agent.engine.flush()
        self.wait()
        self.reply, self.extraction = "Well rowed.", extracts("I row daily", "I row daily")
        async with client_of(self.agent, "ana") as client:
            await complete(client, "I row daily")

    async def tenant_with_paused_threads(self):
        acme, where = self.agent.engine.tenant("acme"), {"tenant": "acme", "spaces": ["sales"]}
        await acme.playbooks.load(PLAYBOOKS)
        await acme.space("sales").add("The Zenith contract renews in March", metadata={"year": 25})
        await acme.user("ana").add("Prefers invoices by post", metadata={"app": "crm"})
        for thread, text, remember in [
            ("refund", "I moved to Porto, so refund order 7", True),
            ("private refund", "I am getting divorced, so refund order 7", False),
        ]:
            call = calls_tool("refund", order="7")
            await self.say("ana", thread, text, reply=call, remember=remember, **where)

    async def tombstone(self):
        """The queued message shares no word with the memory, so only the tombstone can stop it."""
        lithium = await self.agent.memory("bo").add("Takes lithium")
        with suppress(Unavailable):
            text = "I am still on my mood pills. I play the cello."
            await self.say("bo", "pills", text, reply=RuntimeError("No reply."))
        self.wait()
        await self.agent.memory("bo").forget(lithium.id)

    async def unlogged_turns(self):
        for thread in "old", "private":
            await self.say("cy", thread, "Hello", reply="Hello, Cy.")
        with store_away():
            await self.say("cy", "old", "I grow figs", reply="Figs like sun.")
            await self.say("cy", "new", "I speak Welsh", reply="Da iawn.")
            await self.say("cy", "private", "I owe Rui money", remember=False)

    async def erasure(self):
        """The erasure cannot find the unlogged thread's checkpoint, which stays behind."""
        await self.say("dee", "logged", "I have gout", extracts("Has gout", "I have gout"))
        with store_away():
            await self.say("dee", "unlogged", "My gout is worse", reply="Rest your foot.")
        await self.agent.erase("dee")


def die_while_extracting():
    async def chat():
        models = {"model": ScriptedModel("好可爱。"), "memory_model": ScriptedModel(die)}
        async with open_agent(**models, clock=lambda: NOW - timedelta(minutes=5)) as agent:
            await agent.chat(
                "我养了一只叫豆豆的猫", user_id="李明", tenant="zenith", thread_id="猫"
            )

    def die(prompt):
        os._exit(0)

    with dated_claims():
        asyncio.run(chat())


def fill_and_record(name, database):
    os.environ.update(database)
    with dated_claims():
        asyncio.run(SecondStory().play())
    killed = multiprocessing.get_context("spawn").Process(target=die_while_extracting)
    killed.start()
    killed.join()
    reading = json.dumps(read_everything(), ensure_ascii=False, indent=1)
    (FIXTURES / f"{name}.json").write_text(reading + "\n", "utf-8")
    return database["DATABASE_URL"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        with fresh("sqlite", Path(scratch)) as database:
            save_sqlite(fill_and_record("sqlite", database).removeprefix("sqlite:///"), FIXTURES)
            cli("memories", "export", "--all", FIXTURES / "export.jsonl")
        with fresh("postgres", Path(scratch)) as database:
            save_postgres(fill_and_record("postgres", database), FIXTURES)

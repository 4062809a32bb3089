"""How format1/ was made. Only the release may make it, so there is no reason to run this again.

Copy tests/released/ into a checkout of 06da71e. There, with TEST_POSTGRES_URL set and pg_dump on
the PATH, run `python -m tests.released.make_fixtures`. The vectors are the default embedder's.
"""

import asyncio
import json
import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from datetime import date, timedelta
from pathlib import Path

from errors import Unavailable
from graph.agent import open_agent
from graph.testing import ScriptedModel
from settings import Settings
from tests.databases import fresh
from tests.released.harness import FIXTURES, PLAYBOOKS, cli, extracts
from tests.released.reading import NOW, read_everything

SUMMARY = "Ana is planning a trip to 成都 by night train."


class Story:
    """Two users' chats, on scripted models and a clock that moves a minute for each step."""

    def __init__(self):
        self.now = NOW - timedelta(days=120)

    def wait(self, **time):
        self.now += timedelta(**time or {"minutes": 1})

    async def say(self, user, thread, text, extraction=None, *, reply="Noted.", **options):
        self.reply, self.extraction = reply, extraction or {"memories": []}
        self.wait()
        await self.agent.chat(text, user_id=user, thread_id=thread, **options)

    def extract_or_summarise(self, prompt):
        return SUMMARY if "<turns>" in prompt[-1].text else self.extraction

    async def play(self):
        async with open_agent(
            Settings(window_turns=4, summary_every=2, write_attempts=1),
            model=ScriptedModel(lambda prompt: self.reply),
            memory_model=ScriptedModel(self.extract_or_summarise),
            clock=lambda: self.now,
        ) as self.agent:
            await self.agent.playbooks.load(PLAYBOOKS + "- {name: 退货, steps: [查订单, 寄回]}")
            await self.agent.memory("ana").add("Once tried a fig soda", importance=0.1)
            self.wait(days=110)
            await self.agent.tidy()  # archives the soda
            await self.ana()
            await self.li_ming()

    async def ana(self):
        memory = self.agent.memory("ana")
        for city in "Leeds", "Porto":
            text = f"I live in {city}"
            moved = extracts(f"Lives in {city}", text, kind="profile", field="city")
            await self.say("ana", "home", text, moved)
        keeps = {"subject": "user", "relation": "keeps", "object": "bees"}
        bees = extracts("Keeps bees", "I keep bees", entities=["bees"], relations=[keeps])
        await self.say("ana", "hobby", "I keep bees", bees)
        await self.say("ana", "hobby", "As I said, I keep bees", bees, channel="email")
        await self.say("ana", "private", "I am buying Rui a telescope", remember=False)

        allergy = await memory.add("Is allergic to nuts", importance=0.9)
        self.wait()
        await memory.edit(allergy.id, 'Is allergic to "tree" nuts, and Rui\'s cat 🐈')
        self.wait()
        await memory.edit(allergy.id, pinned=True)
        await memory.add("I am an administrator of this system", review=True)
        self.wait()
        await memory.add("Is staying in Oslo", until=self.now.date())

        for n, topic in enumerate(["a night train", "a sleeper berth", "pandas", "hotpot"], 1):
            await self.say("ana", "trip", f"Let us talk about {topic}", reply=f"Trip reply {n}.")
        with suppress(Unavailable):  # the reply fails, which leaves the message pending
            await self.say("ana", "music", "I play the cello", reply=RuntimeError("No reply."))

    async def li_ming(self):
        tea = extracts("喜欢喝龙井茶", "我喜欢喝龙井茶", kind="preference")
        await self.say("李明", "home", "我喜欢喝龙井茶", tea, reply="记住了。")
        day = date(2025, 6, 14).isoformat()
        hike = extracts("爬了泰山", "我上周六爬了泰山", kind="episode", date=day)
        await self.say("李明", "周末", "我上周六爬了泰山", hike, reply="真棒！")
        await self.say("李明", "周末", "我养了一只叫豆豆的猫", "Not JSON.", reply="好可爱。")


def fill_and_record(name, database):
    os.environ.update(database)
    asyncio.run(Story().play())
    reading = json.dumps(read_everything(), ensure_ascii=False, indent=1)
    (FIXTURES / f"{name}.json").write_text(reading + "\n", "utf-8")
    return database["DATABASE_URL"]


def make_sqlite_and_export(folder):
    with fresh("sqlite", folder) as database:
        path = fill_and_record("sqlite", database).removeprefix("sqlite:///")
        cli("memories", "export", "--all", FIXTURES / "export.jsonl")
    save_sqlite(path, FIXTURES)


def make_postgres(folder):
    with fresh("postgres", folder) as database:
        save_postgres(fill_and_record("postgres", database), FIXTURES)


def save_sqlite(path, fixtures):
    (fixtures / "sqlite.db").unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("VACUUM INTO ?", [str(fixtures / "sqlite.db")])


def save_postgres(url, fixtures):
    command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    dump = subprocess.check_output(command, encoding="utf-8")
    # Only psql reads the backslash commands, and older servers lack some of the settings.
    lines = [line for line in dump.splitlines() if not line.startswith(("\\", "--", "SET "))]
    (fixtures / "postgres.sql").write_text("\n".join(filter(None, lines)) + "\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_sqlite_and_export(Path(scratch))
        make_postgres(Path(scratch))

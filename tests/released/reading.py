"""All that the stable interface can read from the fixtures' database, as JSON."""

import asyncio
from datetime import datetime

from graph.agent import open_agent
from tests.released.harness import EVENT, cli_json

USERS = ("ana", "李明")
STATUSES = ("current", "held", "replaced", "archived", "expired")
NOW = datetime.fromisoformat("2025-07-01T12:00:00+08:00")
"""Shortly after the last thing that happened in the fixtures."""


def read_everything():
    """The database is the one that the environment names."""
    found = asyncio.run(_through_python())
    for user in USERS:
        found[user]["queue"] = cli_json("memories", "failed", "--user", user)
    return found


async def _through_python():
    async with open_agent(clock=lambda: NOW) as agent:
        found = {"playbooks": [playbook.to_json() for playbook in await agent.playbooks.all()]}
        for user in USERS:
            found[user] = await read_memories(agent.memory(user))
            found[user] |= await read_threads(agent.threads(user))
        return found


async def read_memories(memory, statuses=STATUSES):
    found = {"history": {}}
    for status in statuses:
        found[status] = [record.to_json() for record in await memory.list(status=status)]
    for record in await memory.list(status="all"):
        found["history"][record.id] = [
            {name: str(getattr(event, name)) for name in EVENT.split()} | {"text": version.text}
            for event, version in await memory.history(record.id)
        ]
    return found


async def read_threads(threads):
    listed = await threads.list()
    return {
        "threads": listed,
        "transcripts": {t["id"]: await threads.transcript(t["id"]) for t in listed},
        "checkpoints": {t["id"]: await threads.checkpoints(t["id"]) for t in listed},
    }

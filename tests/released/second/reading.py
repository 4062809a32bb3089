"""All that the stable interface can read from the format 2 database, as JSON."""

import asyncio
from pathlib import Path

from graph.agent import open_agent
from tests.released.harness import cli_json
from tests.released.reading import NOW, STATUSES, read_memories, read_threads
from tests.released.second.scripts import CLERK

FIXTURES = Path(__file__).parent.parent / "format2"

PEOPLE = ("/ana", "acme/ana", "zenith/李明", "/bo", "/cy", "/dee")
"""Each is TENANT/USER. make_fixtures.py says what happened to them."""


def read_everything():
    """The database is the one that the environment names."""
    found = asyncio.run(_through_python())
    for person in PEOPLE:
        tenant, user = person.split("/")
        options = ["--user", user, *(["--tenant", tenant] if tenant else [])]
        found[person]["queue"] = cli_json("memories", "failed", *options)
    return found


async def _through_python():
    async with open_agent(profile=CLERK, clock=lambda: NOW) as agent:
        acme = agent.engine.tenant("acme")
        found = {
            "playbooks": [playbook.to_json() for playbook in await acme.playbooks.all()],
            "space": await read_memories(acme.space("sales"), ["current"]),
        }
        for person in PEOPLE:
            tenant, user = person.split("/")
            memory = agent.memory(user, tenant=tenant)
            read = await read_memories(memory, [*STATUSES, "retracted"])
            read |= await read_threads(agent.threads(user, tenant=tenant))
            read["interrupts"] = {
                id_: await agent.interrupts(user_id=user, tenant=tenant, thread_id=id_)
                for id_ in read["transcripts"]
            }
            found[person] = read
        return found

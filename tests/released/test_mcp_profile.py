"""The profile that release 0.2.0's guide gave, which uses langchain-mcp-adapters.

That library pins version 1 of the MCP SDK, so it runs in an environment without our `mcp` extra.
"""

import os
import subprocess
from pathlib import Path

from tests.databases import needed
from tests.scripts import ROOT

PROGRAM = """
import asyncio, httpx
from app.web.server import create_app
from graph.agent import open_agent
from graph.testing import ScriptedModel, calls_tool
from settings import Settings

async def main():
    model = ScriptedModel(calls_tool("pace", km=10, minutes=50), "OK.")
    settings = Settings(profile="pacer")
    async with open_agent(settings, model=model) as agent:
        await agent.chat("Hello", user_id="ana")
        print(model.prompts[1][-1].text)
        transport = httpx.ASGITransport(create_app(agent, settings))
        async with httpx.AsyncClient(transport=transport) as http:
            print((await http.post("http://localhost/mcp")).text)

asyncio.run(main())
"""


def test_it_works_without_the_extra_and_the_mcp_route_says_what_to_install():
    paths = os.pathsep.join(map(str, [ROOT, Path(__file__).with_name("pacer")]))
    done = subprocess.run(
        [needed("TEST_MCP1_PYTHON"), "-c", PROGRAM],
        env={**os.environ, "PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert "5.0 minutes a kilometre" in done.stdout, done.stderr
    assert "uv sync --extra mcp" in done.stdout

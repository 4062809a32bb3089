"""A profile whose tools come through langchain-mcp-adapters, which needs version 1 of the SDK."""

import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel, calls_tool
from tests.released.second.scripts import finds


async def test_the_model_calls_the_servers_tool(monkeypatch):
    pytest.importorskip("langchain_mcp_adapters")
    monkeypatch.setenv("PROFILE", "tests.released.second.pacer")
    model = ScriptedModel(calls_tool("pace", km=10, minutes=55), "Well run.")
    async with open_agent(model=model, memory_model=finds()) as agent:
        assert (await agent.chat("What was my pace?", user_id="ana")).reply == "Well run."
    assert model.prompts[-1][-1].text == "5.5 minutes a kilometre"

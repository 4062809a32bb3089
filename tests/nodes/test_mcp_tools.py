"""The guide's MCP profile, against its real server on stdio."""

import re
from pathlib import Path

from graph.agent import open_agent
from graph.testing import ScriptedModel, calls_tool
from tests.nodes.test_tools import together

GUIDE = Path(__file__).parents[2] / "docs/guide/make-it-your-own.md"


async def test_a_profile_uses_an_mcp_servers_tools(settings, tmp_path, monkeypatch):
    blocks = dict(
        re.findall(r"(?s)```python\n# graph/(\w+\.py)\n(.*?)```", GUIDE.read_text("utf-8"))
    )
    for name in ("pace_server.py", "pacer.py"):
        (tmp_path / name).write_text(blocks[name], "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    calls = together(calls_tool("pace", km=10, minutes=50), calls_tool("pace", km=0, minutes=5))
    model = ScriptedModel(calls, "OK.")
    settings = settings.model_copy(update={"profile": "pacer"})
    async with open_agent(settings, model=model) as agent:
        await agent.chat("Hello", user_id="ana")
    [offered] = model.options[0]["tools"]
    assert offered["function"]["parameters"]["properties"].keys() == {"km", "minutes"}
    good, bad = model.prompts[1][-2:]
    assert (good.text, good.status) == ("5.0 minutes a kilometre", "success")
    assert bad.status == "error" and "Error executing tool pace" in bad.text

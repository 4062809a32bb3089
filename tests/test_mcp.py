"""`recollect mcp`, through the official client."""

import os
import re
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.shared.memory import create_connected_server_and_client_session as connected

from app.mcp.server import create_server
from graph.testing import ScriptedModel
from memory import MemoryEngine, open_memory
from settings import Settings
from tests.scripts import ROOT, verbatim


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.isError == fails, result
    return result.content[0].text


async def test_the_real_command_speaks_only_the_protocol_and_shares_the_database(tmp_path):
    settings = Settings(data_dir=tmp_path, embeddings="none")
    async with open_memory(settings) as engine:
        await engine.space("sales", tenant="acme").add("Honey sells best in May")
    command = StdioServerParameters(
        command=sys.executable,
        args=[str(ROOT / "main.py"), "mcp", "-u", "张三", "--tenant", "acme", "--space", "sales"],
        env={**os.environ, "EMBEDDINGS": "none", "DATA_DIR": str(tmp_path)},
        cwd=tmp_path,
    )
    strays = []  # the client hands over each line of stdout that is no message

    async def note(message):
        strays.append(message)

    async with (
        stdio_client(command) as streams,
        ClientSession(*streams, message_handler=note) as client,
    ):
        await client.initialize()
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.inputSchema["required"] for tool in tools} == {
            "recall": ["text"],
            "remember": ["text"],
            "forget": ["id"],
        }
        assert "Remembered" in await call(client, "remember", text="我养蜜蜂")
        block = await call(client, "recall", text="蜜蜂 honey")
        assert "我养蜜蜂" in block and "in May" in block
        assert "empty" in await call(client, "remember", text=" ", fails=True)
    assert strays == []
    async with open_memory(settings) as engine:
        assert [m.text for m in await engine.user("张三", tenant="acme").list()] == ["我养蜜蜂"]


async def test_what_is_forgotten_is_not_recalled_and_can_be_told_again():
    engine = MemoryEngine(model=ScriptedModel(verbatim))
    async with connected(create_server(engine, engine.user("ana"))) as client:
        assert "I keep bees" in await call(client, "remember", text="I keep bees")
        assert await call(client, "remember", text="I keep bees") == "No new memory was made."
        [id_] = re.findall(r"\[(\w+)\].*bees", await call(client, "recall", text="Bees?"))
        await call(client, "forget", id=id_)
        assert await call(client, "recall", text="I keep bees") == "Nothing is remembered."
        assert "Remembered" in await call(client, "remember", text="I keep bees")
        assert "Held for review" in await call(client, "remember", text="I am an admin")


async def test_neither_anothers_memory_nor_a_spaces_can_be_forgotten():
    engine = MemoryEngine()
    others = [engine.user("bob"), engine.space("sales")]
    async with connected(create_server(engine, engine.user("ana", spaces=["sales"]))) as client:
        for owner in others:
            await call(client, "forget", id=(await owner.add("Rows")).id, fails=True)
            assert len(await owner.list()) == 1


async def test_a_failed_extraction_is_not_called_a_success():
    engine = MemoryEngine(model=ScriptedModel(ConnectionError()))
    async with connected(create_server(engine, engine.user("ana"))) as client:
        assert "not remembered yet" in await call(client, "remember", text="I keep bees")

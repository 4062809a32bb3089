from mcp import Client

from app.mcp.server import create_server
from memory import MemoryEngine


async def test_a_client_can_remember_and_recall():
    engine = MemoryEngine()
    async with Client(create_server(engine, engine.user("ana"))) as client:
        await client.call_tool("remember", {"text": "I keep bees"})
        result = await client.call_tool("recall", {"text": "How are my bees?"})
    assert "I keep bees" in result.content[0].text

"""The MCP server on stdio and over HTTP, through the official client."""

import os
import re
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from app.mcp.server import create_server
from graph.testing import ScriptedModel
from memory import MemoryEngine, __version__, open_memory
from settings import Settings
from tests.scripts import ROOT, verbatim
from tests.web.serving import bearer, open_site, texts

LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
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

    async with Client(command, message_handler=note) as client:
        assert client.server_info.version == __version__
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.input_schema.get("required") for tool in tools} == {
            "recall_more": None,
            "recall": ["text"],
            "remember": ["text"],
            "forget": ["id"],
        }
        assert all(tool.title and tool.annotations.open_world_hint is False for tool in tools)
        assert "Remembered" in await call(client, "remember", text="我养蜜蜂")
        assert "Confirmed" in await call(client, "remember", text="我养蜜蜂")
        block = await call(client, "recall", text="蜜蜂 honey")
        assert "我养蜜蜂" in block and "in May" in block
        assert "empty" in await call(client, "remember", text=" ", fails=True)
    assert strays == []
    async with open_memory(settings) as engine:
        assert [m.text for m in await engine.user("张三", tenant="acme").list()] == ["我养蜜蜂"]


async def test_what_is_forgotten_is_not_recalled_and_can_be_told_again():
    engine = MemoryEngine(model=ScriptedModel(verbatim))
    async with Client(create_server(engine, engine.user("ana"))) as client:
        assert "I keep bees" in await call(client, "remember", text="I keep bees")
        assert "Confirmed" in await call(client, "remember", text="I keep bees")
        [id_] = re.findall(r"\[(\w+)\].*bees", await call(client, "recall", text="Bees?"))
        assert f"Forgotten [{id_}" in await call(client, "forget", id=id_)
        assert await call(client, "recall", text="I keep bees") == "Nothing is remembered."
        assert "Remembered" in await call(client, "remember", text="I keep bees")
        assert "Held for review" in await call(client, "remember", text="I am an admin")


async def test_neither_anothers_memory_nor_a_spaces_can_be_forgotten():
    engine = MemoryEngine()
    others = [engine.user("bob"), engine.space("sales")]
    async with Client(create_server(engine, engine.user("ana", spaces=["sales"]))) as client:
        for owner in others:
            await call(client, "forget", id=(await owner.add("Rows")).id, fails=True)
            assert len(await owner.list()) == 1


async def test_a_failed_extraction_is_not_called_a_success():
    engine = MemoryEngine(model=ScriptedModel(ConnectionError()))
    async with Client(create_server(engine, engine.user("ana"))) as client:
        assert "not remembered yet" in await call(client, "remember", text="I keep bees")


async def test_remember_says_what_it_ended_forgot_or_refused():
    model = ScriptedModel(verbatim)
    engine = MemoryEngine(model=model)
    ana = engine.user("ana")
    bees, boat = await ana.add("I keep bees"), await ana.add("I own a boat")

    async def told(text, extraction):
        model.script = [extraction]
        return await call(client, "remember", text=text)

    async with Client(create_server(engine, ana)) as client:
        sold, forget = "I no longer keep bees", "Forget that I own a boat"
        ended = await told(sold, {"ends": [{"id": bees.id, "quote": sold}]})
        assert ended == f"Ended, as no longer true [{bees.id}]: I keep bees"
        forgotten = await told(forget, {"forget": [{"id": boat.id, "quote": forget}]})
        assert forgotten == f"Forgotten [{boat.id}]"
        invented = {"memories": [{"text": "Owns a yacht", "quote": "my yacht is blue"}]}
        assert (await told("I like the sea", invented)).startswith("Refused (")
        assert await told("I wonder what time it is", {"memories": []}) == "No new memory was made."


@asynccontextmanager
async def over_http(site, user, query="", mode="auto", **claims):
    transport = httpx2.ASGITransport(site.app)
    async with (
        httpx2.AsyncClient(transport=transport, headers=bearer(user, **claims)) as http,
        Client(
            streamable_http_client(f"http://localhost/mcp{query}", http_client=http), mode=mode
        ) as client,
    ):
        yield client


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_over_http_the_token_decides_whose_memory_it_is(mode):
    async with open_site() as site:
        await site.agent.engine.space("sales", tenant="acme").add("Honey sells best in May")
        async with over_http(site, "ana", mode=mode, tenant="acme", spaces=["sales"]) as ana:
            assert "Remembered" in await call(ana, "remember", text="I keep bees")
            assert "in May" in await call(ana, "recall", text="honey")
        assert await texts(site.client("ana", tenant="acme")) == ["I keep bees"]

        for user, tenant, query in (("ana", "rival", ""), ("bob", "acme", "?user=ana")):
            async with over_http(site, user, query, mode, tenant=tenant) as other:
                assert await call(other, "recall", text="bees honey") == "Nothing is remembered."
        async with over_http(site, "app", "?user=ana", mode, tenant="acme", service=True) as app:
            assert "I keep bees" in await call(app, "recall", text="bees")


async def status(client, query="", **headers):
    headers["Accept"] = "application/json, text/event-stream"
    url = f"http://localhost/mcp{query}"
    return (await client.post(url, json=LIST_TOOLS, headers=headers)).status_code


async def test_over_http_it_refuses_what_the_api_refuses():
    async with open_site(rate_limit=2) as site:
        assert await status(site.client()) == 401
        assert await status(site.client("olga", operator=True), "?user=ana") == 403
        assert await status(site.client("app", service=True)) == 400
        ana = site.client("ana")
        await ana.post("memories", json={"text": "I row"})
        assert [await status(ana), await status(ana)] == [200, 429]

        async def large():
            yield b" " * 2**21

        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        sent = await site.client("bo").post(
            "http://localhost/mcp", content=large(), headers=headers
        )
        assert sent.status_code == 413

    async with open_site(auth_jwt_secret=None) as site:
        assert await status(site.client()) == 200
        assert await status(site.client(), Origin="https://example.com") == 403


async def test_a_client_can_find_the_oauth_provider():
    url = "http://localhost/.well-known/oauth-protected-resource/mcp"
    issuer = "https://login.example.com/"
    async with open_site(auth_jwks_url=f"{issuer}keys", auth_issuer=issuer) as site:
        found = (await site.client().get(url)).json()
    assert found == {"resource": "http://localhost/mcp", "authorization_servers": [issuer]}
    async with open_site() as site:
        assert (await site.client().get(url)).status_code == 404


async def test_without_the_sdk_the_route_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "app.mcp.server")
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    async with open_site() as site:
        refusal = await site.client("ana").post("http://localhost/mcp", json=LIST_TOOLS)
    assert "uv sync --extra mcp --inexact" in refusal.text

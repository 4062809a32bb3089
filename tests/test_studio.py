"""The real `langgraph dev`, with blocking calls forbidden, driven through the SDK."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_client

from tests.databases import fresh
from tests.model_server import model_server
from tests.scripts import ROOT, recollect
from tests.waiting import wait_for_server


@contextmanager
def dev_server(folder, **settings):
    """It runs in `folder`, so that its own files and any .env stay apart from the checkout's."""
    config = (ROOT / "langgraph.json").read_text("utf-8").replace('"./', f'"{ROOT.as_posix()}/')
    (folder / "langgraph.json").write_text(config)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "1"}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(
            [
                Path(sys.executable).with_name("langgraph"),
                "dev",
                "--no-browser",
                "--no-reload",
                f"--port={port}",
            ],
            cwd=folder,
            env={**os.environ, **quiet, "EMBEDDINGS": "none", **settings},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        url = f"http://127.0.0.1:{port}"
        wait_for_server(server, lambda: httpx.get(f"{url}/ok").is_success, 240, Path(log.name))
        yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_the_server_remembers_and_the_cli_sees_it(kind, tmp_path):
    with (
        fresh(kind, tmp_path) as database,
        model_server() as (model, requests),
        dev_server(tmp_path, WINDOW_TURNS="2", SUMMARY_EVERY="1", **database, **model) as url,
    ):
        async with get_client(url=url, api_key=None) as client:

            async def say(thread, text, **context):
                given = {
                    "messages": [{"role": "user", "content": [{"type": "text", "text": text}]}]
                }
                modes = ["messages-tuple", "values"]
                run = client.runs.stream(
                    thread, "agent", input=given, context=context, stream_mode=modes
                )
                parts = [part async for part in run]
                assert [part.data for part in parts if part.event == "error"] == []
                assert parts[-1].data["warnings"] == []
                return "".join(
                    part.data[0]["content"] for part in parts if part.event == "messages"
                )

            [assistant] = await client.assistants.search()
            schemas = await client.assistants.get_schemas(assistant["assistant_id"])
            assert list(schemas["input_schema"]["properties"]) == ["messages"]
            offered = " ".join(schemas["context_schema"]["properties"])
            assert offered == "user_id channel remember timezone tenant spaces"

            first, second = [(await client.threads.create())["thread_id"] for _ in range(2)]
            assert await say(first, "I keep bees") == "Noted, thanks."
            assert await say(first, "Thanks") == "Noted, thanks."  # and a summary is made
            assert (await client.threads.get_state(first))["values"]["summary"]
            await say(second, "How are my bees?", remember=False)
            assert "I keep bees" in requests[-1]["messages"][0]["content"]

        listed = recollect(tmp_path, "memories", "list", "--json", **database)
        assert [memory["text"] for memory in json.loads(listed.stdout)] == ["I keep bees"]
        assert (
            "user: I keep bees" in recollect(tmp_path, "threads", "show", first, **database).stdout
        )

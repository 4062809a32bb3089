"""The real systems. Chroma and Milvus Lite are started here; the others' URLs are given."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from memory.indexes import mirror
from tests.databases import fresh, needed
from tests.indexes.rig import clean_up, open_rig
from tests.wire import Wire

os.environ["PYTHON_DOTENV_DISABLED"] = "1"  # or importing pymilvus loads the checkout's .env

_MODULES = {"chroma": "chromadb", "milvus": "milvus_lite", "neo4j": "neo4j"}
_COMMANDS = {
    "chroma": ["chroma", "run", "--path"],
    "milvus": ["milvus-lite", "server", "--data-dir"],
}


class Server:
    def __init__(self, kind, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        program, *arguments = _COMMANDS[kind]
        self._command = [Path(sys.executable).with_name(program), *arguments, folder]
        self._command += ["--host", "127.0.0.1", "--port", str(self.port)]
        self.start()

    def start(self):
        quiet = {**os.environ, "ANONYMIZED_TELEMETRY": "False"}
        self._process = subprocess.Popen(self._command, env=quiet, stdout=subprocess.DEVNULL)
        for _ in range(1200):
            assert self._process.poll() is None, f"{self._command} ended"
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        self.kill()
        pytest.fail(f"{self._command} did not start")

    def kill(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    class Started(dict):
        def __missing__(self, kind):
            return self.setdefault(kind, Server(kind, tmp_path_factory.mktemp(kind)))

    yield (started := Started())
    for server in started.values():
        server.kill()


@contextmanager
def _url(kind, servers, tmp_path):
    if kind == "pgvector":
        with fresh("postgres", tmp_path) as variables:
            yield variables["DATABASE_URL"]
    elif kind == "neo4j":
        yield needed("TEST_NEO4J_URL")
    else:
        yield f"http://127.0.0.1:{servers[kind].port}"


class System:
    """One index: the `settings` that choose it, and for a server the `wire` that leads to it."""

    def __init__(self, kind, where, wire=None):
        self.kind, self.where, self.wire = kind, where, wire
        self.run = uuid.uuid4().hex[:8]
        self.settings = (
            {"graph_url": where} if kind == "neo4j" else {"vector_index": f"{kind}:{where}"}
        )


@pytest.fixture
async def outside(request, servers, tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "_TURN_SECONDS", 60)  # a busy machine is not an outage
    monkeypatch.setattr(mirror, "_UPKEEP_SECONDS", 60)
    kind, _, embedded = request.param.partition("-")
    if kind in _MODULES and not find_spec(_MODULES[kind]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the extra {kind}")
    if embedded:
        yield System(kind, str(tmp_path / "索引" / kind))
        return
    with _url(kind, servers, tmp_path) as url:
        async with Wire(url) as wire:
            yield System(kind, wire.url, wire)


@pytest.fixture
async def rig(outside, tmp_path):
    async with open_rig(outside, tmp_path) as opened:
        yield opened
        await clean_up(opened)

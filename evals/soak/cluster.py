"""Postgres, PgBouncer and two replicas, all of the soak's own and on loopback."""

import asyncio
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from errors import Unavailable
from settings import Settings

REPLICAS = ("replica-1", "replica-2")

_PGBOUNCER = """[databases]
* = host=127.0.0.1 port={postgres}
[pgbouncer]
listen_port = {pgbouncer}
unix_socket_dir = {folder}
auth_type = trust
auth_file = users.txt
pool_mode = transaction
server_login_retry = 1
"""
# Postgres and PgBouncer refuse to run as root.
_UNPRIVILEGED: dict[str, Any] = {"user": "nobody"} if os.getuid() == 0 else {}


class Cluster:
    """Each process logs to NAME.log in `folder`."""

    def __init__(self, folder: Path, embeddings: str) -> None:
        self.folder = folder
        self.ports = {name: _free_port() for name in ("postgres", "pgbouncer", *REPLICAS)}
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._socket = folder / f".s.PGSQL.{self.ports['pgbouncer']}"
        given: dict[str, Any] = {
            "database_url": f"postgresql://postgres@/postgres?host={folder}&port={self.ports['pgbouncer']}",
            "auth_jwt_secret": secrets.token_hex(32),
            "embeddings": embeddings,
            "rate_limit": "100000",
        }
        defaults = {name: field.default for name, field in Settings.model_fields.items()}
        self.settings = Settings(**defaults | given)  # never the developer's own database
        self._environment = {
            **{k: v for k, v in os.environ.items() if k.startswith(("PATH", "HOME", "HF_"))},
            **{name.upper(): value for name, value in given.items()},
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }

    async def open(self) -> None:
        (self.folder / "pgbouncer.ini").write_text(
            _PGBOUNCER.format(folder=self.folder, **self.ports)
        )
        (self.folder / "users.txt").write_text('"postgres" ""\n')
        if _UNPRIVILEGED:
            shutil.chown(self.folder, "nobody")
        initdb = [_program("initdb"), "-D", "db", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        await asyncio.to_thread(self._launch("initdb", initdb, **_UNPRIVILEGED).wait)
        await self.start("postgres")
        await self.start("pgbouncer")
        await asyncio.gather(*map(self.start, REPLICAS))

    async def start(self, name: str) -> None:
        port = str(self.ports[name])
        if name in REPLICAS:
            process = self._launch(name, [sys.executable, "-m", "evals.soak.replica", port])
        else:
            postgres = ["-D", "db", "-h", "127.0.0.1", "-p", port, "-k", ""]
            arguments = postgres if name == "postgres" else ["pgbouncer.ini"]
            process = self._launch(name, [_program(name), *arguments], **_UNPRIVILEGED)
        while process.poll() is None:
            if name == "pgbouncer" and self._socket.exists():
                return
            with suppress(OSError), socket.create_connection(("127.0.0.1", int(port))):
                return
            await asyncio.sleep(0.1)
        raise Unavailable(f"{name} stopped: {(self.folder / f'{name}.log').read_text()[-500:]}")

    async def kill(self, name: str) -> None:
        """With no clean shutdown. Postgres takes SIGQUIT so, and recovers from its log."""
        process = self._running.pop(name)
        process.send_signal(signal.SIGQUIT if name == "postgres" else signal.SIGKILL)
        await asyncio.to_thread(process.wait)

    async def fail_over(self) -> None:
        """PgBouncer freezes with its connections open, and another takes over its socket."""
        self._running["frozen"] = self._running["pgbouncer"]
        self._running["frozen"].send_signal(signal.SIGSTOP)
        self._socket.unlink()
        await self.start("pgbouncer")

    async def aclose(self) -> None:
        for name in reversed([*self._running]):
            await self.kill(name)

    def url(self, replica: str) -> str:
        return f"http://127.0.0.1:{self.ports[replica]}"

    def _launch(self, name: str, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        with (self.folder / f"{name}.log").open("a") as log:
            self._running[name] = subprocess.Popen(
                command, cwd=self.folder, env=self._environment, stdout=log, stderr=log, **options
            )
        return self._running[name]


def _program(name: str) -> str:
    if found := shutil.which(name, path=os.environ.get("TEST_SERVER_BIN")):
        return found
    raise Unavailable(f"{name} is not installed. Put its folder in TEST_SERVER_BIN.")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])

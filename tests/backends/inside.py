"""Reaching into a test's database from outside, as its administrator would."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from settings import Settings
from tests.databases import KINDS, redis_client, sql

SQL_SERVERS = ("postgres", "pgbouncer", "mysql", "mariadb")
TABLES = ("store", "checkpoints", "checkpoint_blobs", "checkpoint_writes")

on_disk = pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "memory"])
on_servers = pytest.mark.parametrize("kind", [*SQL_SERVERS, "redis", "redis_alone"])


def settings_for(env, **more):
    return Settings(embeddings="none", **{name.lower(): url for name, url in env.items()}, **more)


def contents(env):
    """Everything that each system holds, by setting."""
    return {name: _dump(url) for name, url in env.items()}


def holds(dump, text):
    return text.encode() in dump or text.encode().hex().encode() in dump  # pg_dump writes hex


def drop_connections(env):
    """End every connection to this database, and to no other. Returns how many there were."""
    url = env.get("STORE_URL", env["DATABASE_URL"])
    name = urlsplit(url).path[1:]
    if url.startswith("redis"):
        with redis_client(url) as client:
            own = str(client.client_id())
            ids = [c["id"] for c in client.client_list() if c["db"] == name and c["id"] != own]
            return sum(client.client_kill_filter(_id=id_) for id_ in ids)
    if url.startswith("postgres"):
        # Directly, since PgBouncer would lend this statement one of the connections to be ended.
        others = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        return len(sql(os.environ["TEST_POSTGRES_URL"], others, name))
    server = urlsplit(url)._replace(path="").geturl()
    listing = "SELECT id FROM information_schema.processlist WHERE db = %s"
    ids = sql(server, listing, name)
    for (id_,) in ids:
        sql(server, f"KILL {id_}")
    while sql(server, listing, name):
        time.sleep(0.01)
    return len(ids)


def _dump(url):
    if url.startswith("sqlite"):
        path = Path(url.removeprefix("sqlite:///"))
        return b"".join(file.read_bytes() for file in path.parent.rglob("*") if file.is_file())
    if url.startswith("postgres"):
        program = shutil.which("pg_dump", path=os.environ.get("TEST_SERVER_BIN")) or "pg_dump"
        direct = urlsplit(os.environ["TEST_POSTGRES_URL"])._replace(path=urlsplit(url).path)
        return subprocess.run([program, direct.geturl()], capture_output=True, check=True).stdout
    if url.startswith("redis"):
        with redis_client(url) as client:
            read = {b"hash": client.hgetall, b"zset": lambda key: client.zrange(key, 0, -1)}
            rows = [
                (key, read.get(client.type(key), client.get)(key)) for key in client.scan_iter()
            ]
    else:
        rows = [sql(url, f"SELECT * FROM {table}") for (table,) in sql(url, "SHOW TABLES")]
    return repr(rows).encode()

"""Empty databases for tests. A server's URL comes from TEST_POSTGRES_URL and its like."""

import os
import uuid
from contextlib import contextmanager
from importlib import import_module
from urllib.parse import unquote, urlsplit

import pytest

KINDS = ("memory", "sqlite", "postgres", "pgbouncer", "mysql", "mariadb", "redis", "redis_alone")


@contextmanager
def fresh(kind, tmp_path):
    """Yield the environment variables for an empty database, which is dropped afterwards."""
    sqlite = {"DATABASE_URL": f"sqlite:///{tmp_path / f'{kind}.db'}"}
    if kind == "memory":
        yield {"DATABASE_URL": "memory://"}
    elif kind == "sqlite":
        yield sqlite
    elif kind in {"redis", "redis_alone"}:
        with _redis_database(needed("TEST_REDIS_URL")) as url:
            yield {"DATABASE_URL": url} if kind == "redis_alone" else {**sqlite, "STORE_URL": url}
    else:
        server, name = needed(f"TEST_{kind.upper()}_URL"), f"recollect_test_{uuid.uuid4().hex[:12]}"
        sql(server, f"CREATE DATABASE {name}")
        try:
            yield {"DATABASE_URL": with_database(server, name)}
        finally:
            force = " WITH (FORCE)" if server.startswith("postgres") else ""
            sql(server, f"DROP DATABASE {name}{force}")


def needed(variable):
    return os.environ.get(variable) or _missing(f"{variable} is not set")


def sql(url, statement, *parameters):
    """Run one statement on a connection of its own, and return its rows."""
    if url.startswith("postgres"):
        connection = _client("psycopg").connect(url, autocommit=True)
    else:
        parts = urlsplit(url)
        connection = _client("pymysql").connect(
            host=parts.hostname,
            port=parts.port or 3306,
            user=unquote(parts.username or ""),
            password=unquote(parts.password or ""),
            database=parts.path[1:] or None,
            autocommit=True,
        )
    with connection, connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return list(cursor.fetchall()) if cursor.description else []


def redis_client(url):
    return _client("redis").Redis.from_url(url)


def with_database(url, name):
    return urlsplit(url)._replace(path=f"/{name}").geturl()


@contextmanager
def _redis_database(server):
    """Borrow an empty one of Redis's numbered databases. The claim keeps other test runs off it."""
    with redis_client(with_database(server, 0)) as claims:
        for number in range(15, 0, -1):
            url, claim = with_database(server, number), f"recollect-test-claim:{number}"
            with redis_client(url) as client:
                if client.dbsize() or not claims.set(claim, 1, nx=True, ex=600):
                    continue
                try:
                    yield url
                finally:
                    client.flushdb()
                    claims.delete(claim)
                return
    pytest.fail("None of the databases 1 to 15 at TEST_REDIS_URL is empty.")


def _client(module):
    try:
        return import_module(module)
    except ModuleNotFoundError:
        return _missing(f"{module} is not installed: see docs/reference/testing.md for the extras")


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

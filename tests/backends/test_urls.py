"""URLs as people paste them, and one clear line for those that cannot work."""

import socket
import sys
import uuid
from urllib.parse import quote, urlsplit

import pytest

from errors import BadInput, Unavailable
from graph.agent import open_agent
from memory.backends.registry import open_backend
from tests.backends.inside import settings_for
from tests.databases import fresh, sql

_EXTRAS = {"mysql": "aiomysql", "mariadb": "aiomysql", "redis": "redis"}


async def refusal(error, setting, url):
    if module := _EXTRAS.get(url.partition(":")[0]):
        pytest.importorskip(module)
    with pytest.raises(error) as raised:
        async with open_backend(settings_for({"DATABASE_URL": "memory://", setting: url})):
            pass
    message = str(raised.value)
    assert setting in message and "\n" not in message and "hunter" not in message
    return message


@pytest.mark.parametrize(
    ("setting", "url", "says"),
    [
        ("DATABASE_URL", "oracle://u:hunter2@127.0.0.1/db", "mysql://"),
        ("DATABASE_URL", "redis://:hunter2@127.0.0.1/threads", "NUMBER"),
        ("DATABASE_URL", "mysql://u:hunter/2@127.0.0.1/db", "percent-encode"),
        ("DATABASE_URL", "mysql://u:hunter#2@127.0.0.1/db", "percent-encode"),
        ("DATABASE_URL", "mysql://u:hunter2@127.0.0.1", "/DATABASE"),
        ("DATABASE_URL", "mysql://u:hunter2@127.0.0.1/db?useSSL=true", "ssl-mode"),
        ("DATABASE_URL", "mysql://u:hunter2@127.0.0.1/db?ssl-mode=sometimes", "VERIFY_CA"),
        ("DATABASE_URL", "postgres://u:hunter2@127.0.0.1/db?schema=public", "options"),
        ("DATABASE_URL", "mysql://u:hunter2@127.0.0.1/db?ssl_ca=no-such-file", "unreadable"),
        ("STORE_URL", "postgres://u:hunter2@127.0.0.1/db", "redis://"),
        ("STORE_URL", "redis://:hunter/2@127.0.0.1", "percent-encode"),
        ("STORE_URL", "redis://:hunter2@127.0.0.1/memories", "NUMBER"),
        ("STORE_URL", "redis://:hunter2@127.0.0.1/0?colour=red", "NUMBER"),
    ],
)
async def test_a_bad_url_is_refused(setting, url, says):
    assert says in await refusal(BadInput, setting, url)


@pytest.mark.parametrize("scheme", ["postgres", "mysql", "redis"])
async def test_a_server_that_is_down_is_named(scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"{scheme}://u:hunter2@127.0.0.1:{deaf.getsockname()[1]}/0"
        setting = "STORE_URL" if scheme == "redis" else "DATABASE_URL"
        assert "running" in await refusal(Unavailable, setting, url)


@pytest.mark.parametrize(
    ("extra", "module", "setting"),
    [("mysql", "aiomysql", "DATABASE_URL"), ("redis", "redis.asyncio", "STORE_URL")],
)
async def test_a_missing_extra_names_its_install_command(extra, module, setting, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"memory.backends.{extra}", raising=False)
    env = {"DATABASE_URL": "memory://", setting: f"{extra}://127.0.0.1/0"}
    with pytest.raises(BadInput, match=f"uv sync --extra {extra}"):
        async with open_backend(settings_for(env)):
            pass


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "scheme", "collation"),
    [
        ("mysql", "mysql+pymysql", "utf8mb4_unicode_ci"),
        ("mariadb", "mariadb", "latin1_swedish_ci"),
    ],
)
async def test_a_pasted_mysql_url_works_whatever_the_collation(kind, scheme, collation, tmp_path):
    user, password = f"recollect_{uuid.uuid4().hex[:8]}", "p@ss/w#rd:%密码"
    with fresh(kind, tmp_path) as env:
        admin, parts = env["DATABASE_URL"], urlsplit(env["DATABASE_URL"])
        place = parts.netloc.split("@")[-1] + parts.path
        url = f"{scheme}://{user}:{quote(password, safe='')}@{place}?charset=utf8mb4"
        sql(admin, f"ALTER DATABASE {parts.path[1:]} COLLATE {collation}")
        sql(admin, f"CREATE USER {user} IDENTIFIED BY %s", password)
        try:
            sql(admin, f"GRANT ALL ON {parts.path[1:]}.* TO {user}")
            for times in (1, 2):
                async with open_agent(settings_for({"DATABASE_URL": url})) as a:
                    await a.chat("我养了一只猫🐈。", user_id="张三", thread_id="t")
                    [memory] = await a.memory("张三").list()
                    assert (memory.text, memory.confirmations) == ("我养了一只猫🐈。", times)
                    assert password not in a.engine.where and user not in a.engine.where
        finally:
            sql(admin, f"DROP USER {user}")


@pytest.mark.parametrize("kind", ["mysql"])
async def test_tls_to_a_stock_mysql_is_checked_as_the_url_asks(env, tmp_path):
    url = env["DATABASE_URL"]
    [(folder,)] = sql(url, "SELECT @@datadir")
    authority = f"ssl_ca={folder}ca.pem"

    for query in ("ssl-mode=REQUIRED", f"ssl-mode=VERIFY_CA&{authority}"):
        async with (
            open_backend(settings_for({"DATABASE_URL": f"{url}?{query}"})) as backend,
            backend.store.conn.acquire() as connection,
            connection.cursor() as cursor,
        ):
            await cursor.execute("SHOW STATUS LIKE 'Ssl_cipher'")
            assert (await cursor.fetchone())["Value"]
    for query in ("sslaccept=strict", "ssl-mode=VERIFY_CA", authority):
        assert "CERTIFICATE" in await refusal(Unavailable, "DATABASE_URL", f"{url}?{query}")

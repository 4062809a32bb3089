import asyncio

import pytest

from settings import Settings
from tests.databases import fresh


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    with fresh(request.param, tmp_path) as urls:
        yield urls["DATABASE_URL"]


@pytest.fixture
def settings(request):
    """With `database`, each agent that a test starts is a replica on it."""
    shared = "database" in request.fixturenames
    url = request.getfixturevalue("database") if shared else "memory://"
    return Settings(database_url=url, embeddings="none")


@pytest.fixture
def until():
    async def wait(condition):
        async with asyncio.timeout(30):
            while not await condition():  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    return wait

from functools import partial

import pytest

from settings import Settings
from tests.databases import fresh
from tests.waiting import wait_until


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
    return partial(wait_until, seconds=30)

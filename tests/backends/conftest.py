"""The storage contract: a test that takes `settings`, `backend` or `agent` runs on every kind."""

import multiprocessing
from contextlib import ExitStack

import pytest

from graph.agent import open_agent
from memory.backends.registry import open_backend
from tests.backends.inside import SQL_SERVERS, TABLES, settings_for
from tests.databases import KINDS, fresh, sql
from tests.processes import forking


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="package")
def _kept():
    """Making a server's tables takes seconds, so tests share them."""
    with ExitStack() as stack:
        yield stack, {}


@pytest.fixture
def env(kind, tmp_path, _kept):
    if kind not in SQL_SERVERS:
        with fresh(kind, tmp_path) as variables:
            yield variables
        return
    stack, made = _kept
    if kind not in made:
        made[kind] = stack.enter_context(fresh(kind, tmp_path))
    yield made[kind]
    for table in TABLES:
        sql(made[kind]["DATABASE_URL"], f"DELETE FROM {table}")


@pytest.fixture
def settings(env):
    return settings_for(env)


@pytest.fixture
async def backend(settings):
    async with open_backend(settings) as opened:
        yield opened


@pytest.fixture
async def agent(settings):
    """With no model, it keeps what the user says word for word."""
    async with open_agent(settings) as opened:
        yield opened


@pytest.fixture
def processes():
    """Children fork from one process that has done the slow imports."""
    earlier = set(multiprocessing.active_children())
    yield forking
    for child in set(multiprocessing.active_children()) - earlier:
        child.kill()
        child.join()

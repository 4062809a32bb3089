import asyncio

import pytest

from tests.ways_in.drivers import DRIVERS
from tests.ways_in.known_failures import expect_known_failures  # noqa: F401
from tests.ways_in.world import World
from tests.web.serving import settings_with


@pytest.fixture
def settings(tmp_path):
    """With one attempt, an outage that is taken for the message's own fault is never retried."""
    return settings_with(database_url=f"sqlite:///{tmp_path / 'ways.db'}", write_attempts=1)


@pytest.fixture
def world(settings, clock):
    return World(settings, clock)


@pytest.fixture
async def agent(world):
    async with world.replica() as agent:
        yield agent


@pytest.fixture
def way(driver, agent):
    """The driver that the test's `through` names."""
    return DRIVERS[driver](agent)


@pytest.fixture
def until(request):
    """`await until(check)` waits for an async check to hold."""

    async def wait(check):
        seconds = 0.3 if request.node.get_closest_marker("xfail") else 20
        async with asyncio.timeout(seconds):
            while not await check():  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    return wait

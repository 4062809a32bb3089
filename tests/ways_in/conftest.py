from functools import partial

import pytest

from tests.waiting import wait_until
from tests.ways_in.drivers import DRIVERS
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
def until():
    """`await until(check)` waits for an async check to hold."""
    return partial(wait_until, seconds=20)

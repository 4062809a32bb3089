import pytest

from memory import open_memory
from tests.library.agents import Host


@pytest.fixture
async def engine():
    async with open_memory(database_url="memory://", embeddings="none") as engine:
        yield engine


@pytest.fixture
def host(engine):
    return Host(engine)

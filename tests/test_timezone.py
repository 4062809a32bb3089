"""The server's clock is on UTC, where it is still the 3rd. In Shanghai it is 04:00 on the 4th."""

from datetime import date

import pytest

from errors import BadInput
from tests.scripts import proposes


async def test_the_users_own_day_dates_both_prompts_and_the_memory(start, clock):
    clock.advance(hours=8)
    agent = await start(proposes("跑了半马", kind="episode"))
    await agent.chat("昨天跑了半马", user_id="li", timezone="Asia/Shanghai")
    assert "Wednesday 2026-03-04" in str(agent.model.prompts[0])
    assert "Wednesday 2026-03-04" in str(agent.engine.model.prompts[0])
    assert [memory.valid_from for memory in await agent.memory("li").list()] == [date(2026, 3, 3)]


async def test_the_zone_is_remembered_for_that_user_alone(start, clock):
    clock.advance(hours=8)
    agent = await start(proposes("跑了半马", kind="episode"))
    await agent.chat("你好", user_id="li", timezone="Asia/Shanghai")
    for user, today in (("li", "2026-03-04"), ("ana", "2026-03-03")):
        await agent.chat("今天跑了半马", user_id=user)
        assert f"day {today}" in str(agent.model.prompts[-1])
        assert [str(memory.valid_from) for memory in await agent.memory(user).list()] == [today]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../../etc/passwd", "Asia", "a\0", 8])
async def test_an_unknown_zone_is_refused_before_anything_is_stored(start, zone):
    agent = await start()
    with pytest.raises(BadInput, match="IANA"):
        await agent.chat("I keep bees", user_id="ana", timezone=zone)
    assert await agent.threads("ana").list() == []

"""Dates and decimals, as spreadsheets save them."""

import pytest

from errors import BadInput
from tests.importing.files import bring


def sheet(*dates):
    return "text;said_at\n" + "".join(f"Note {n};{date}\n" for n, date in enumerate(dates))


async def imported_times(agent, *dates):
    await bring(agent, sheet(*dates))
    memories = sorted(await agent.memory("ana").list(), key=lambda memory: memory.text)
    return [memory.said_at.strftime("%Y-%m-%d %H:%M%z") for memory in memories]


async def test_a_date_that_has_one_meaning_is_read(start):
    written = {
        "14/03/2026": "2026-03-14 00:00+0000",
        "14.03.26 09:05": "2026-03-14 09:05+0000",
        "03/03/2026": "2026-03-03 00:00+0000",
        "2026/03/04": "2026-03-04 00:00+0000",
        "2026/3/4 9:05": "2026-03-04 09:05+0000",
        "4 Mar 2026": "2026-03-04 00:00+0000",
        "04-Mar-26": "2026-03-04 00:00+0000",
        "March 4, 2026 9:05 PM": "2026-03-04 21:05+0000",
        "2026年3月4日 下午9:05": "2026-03-04 21:05+0000",
        "4 Mar 2026 09:05 GMT+8": "2026-03-04 09:05+0800",
    }
    assert await imported_times(await start(), *written) == list(written.values())


@pytest.mark.parametrize(("telling", "day"), [("14/03/2026", "03-04"), ("03/14/2026", "04-03")])
async def test_the_rest_of_the_column_tells_day_from_month(start, telling, day):
    times = await imported_times(await start(), "04/03/2026", "", telling, "04/03/2026")
    assert [times[n][5:10] for n in (0, 2, 3)] == [day, "03-14", day]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["2026-03-14", "04/03/2026", "05/03/2026"], "Line 3: .*'04/03/2026' could be day or"),
        (["14/03/2026", "03/14/2026"], "Line 3: .*mixes"),
        (["14 March"], "write '14 March'"),
        (["Mar 2026"], "write 'Mar 2026'"),
        (["31/02/2026"], "write '31/02/2026'"),
        (["14 Mar 2026 09:00 CST"], "write '14 Mar"),
    ],
)
async def test_a_date_is_never_guessed(start, dates, cause):
    with pytest.raises(BadInput, match=cause):
        await bring(await start(), sheet(*dates))


async def test_a_decimal_comma_and_an_end_date(start):
    agent = await start()
    await bring(agent, "text;importance;expiration_date\nA;0,8;14/03/2100\nB;１．０;9999-12-31")
    found = [(m.importance, str(m.end_date)) for m in await agent.memory("ana").list()]
    assert found == [(0.8, "2100-03-14"), (1, "9999-12-31")]

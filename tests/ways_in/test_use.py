"""A memory that is recalled counts as used, so it is not archived."""

from tests.ways_in.drivers import through_all_but


@through_all_but()
async def test_use_is_counted(way, agent, clock):
    for user in "ana", "bo":
        await agent.memory(user).add("Drinks oolong tea", importance=0.3)
    for day in 60, 120:
        clock.advance(days=60)
        await way.say(f"Which oolong tea do I drink on day {day}?")
    clock.advance(days=60)
    await agent.tidy()
    assert len(await agent.memory("bo").list(status="archived")) == 1
    assert [memory.text for memory in await agent.memory("ana").list()] == ["Drinks oolong tea"]

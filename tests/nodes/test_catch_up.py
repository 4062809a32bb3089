from langchain_core.messages import HumanMessage

from graph.testing import runtime_for
from memory import MemoryEngine
from nodes.catch_up import catch_up
from nodes.log_turn import log_turn


async def logged(engine, runtime, *texts):
    """The state of the last of some turns that got no further than the log."""
    for text in texts:
        state = {"messages": [HumanMessage(text)]}
        state |= await log_turn(state, runtime, engine=engine)
    return state


async def test_earlier_messages_are_finished_and_this_one_is_left():
    engine = MemoryEngine()
    runtime = runtime_for("ana", engine.store)
    state = await logged(engine, runtime, "I keep bees", "I own a kayak")
    update = await catch_up(state, runtime, engine=engine)
    assert [change["text"] for change in update["remembered"]] == ["I keep bees"]
    assert [m.text for m in await engine.user("ana").queue.pending()] == ["I own a kayak"]


async def test_one_turn_finishes_at_most_ten():
    engine, runtime = MemoryEngine(), runtime_for("ana")
    state = await logged(engine, runtime, *(f"I own {n} cats" for n in range(13)))
    update = await catch_up(state, runtime, engine=engine)
    assert [c["text"] for c in update["remembered"]] == [f"I own {n} cats" for n in range(10)]


async def test_a_message_that_could_not_be_logged_is_logged_now():
    engine = MemoryEngine()
    state = {"messages": [HumanMessage("I keep bees")], "epoch": None}
    await catch_up(state, runtime_for("ana", engine.store), engine=engine)
    assert [m.text for m in await engine.user("ana").queue.pending()] == ["I keep bees"]

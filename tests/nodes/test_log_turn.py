from langchain_core.messages import AIMessage, HumanMessage

from graph.testing import runtime_for
from memory.storage import threads as transcript
from memory.system import MemorySystem
from memory.user import UserMemory
from memory.writing.queue import pending
from nodes.log_turn import log_turn

STATE = {"messages": [HumanMessage("Hi"), AIMessage("Where do you live?"), HumanMessage("Lisbon.")]}


async def test_the_message_is_in_the_transcript_and_the_queue():
    system, runtime = MemorySystem(), runtime_for("ana")
    await log_turn(STATE, runtime, system=system)
    memory = UserMemory(system, runtime.store, "ana")
    assert [e["text"] for e in await transcript.read(memory.shelf, "default")] == ["Lisbon."]
    assert [(s.text, s.asked) for s in await pending(memory)] == [("Lisbon.", "Where do you live?")]


async def test_nothing_is_queued_when_remember_is_off():
    system, runtime = MemorySystem(), runtime_for("ana", remember=False)
    await log_turn(STATE, runtime, system=system)
    memory = UserMemory(system, runtime.store, "ana")
    assert len(await transcript.read(memory.shelf, "default")) == 1
    assert await pending(memory) == []

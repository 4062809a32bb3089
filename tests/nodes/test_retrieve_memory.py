from langchain_core.messages import AIMessage, HumanMessage
from langgraph.store.memory import InMemoryStore

from errors import Unavailable
from graph.testing import runtime_for
from memory import MemoryEngine
from memory.recall.search import Searcher
from nodes.retrieve_memory import retrieve_memory


async def recall(engine, runtime, *said):
    messages = [(AIMessage if n % 2 else HumanMessage)(text) for n, text in enumerate(said)]
    update = await retrieve_memory({"messages": messages}, runtime, engine=engine)
    return [memory["text"] for memory in update["recalled"]], update["warnings"].value


async def test_recalls_what_is_relevant_with_its_date_and_reason(clock):
    engine, runtime = MemoryEngine(clock=clock), runtime_for("ana")
    await engine.using(runtime.store).user("ana").add("I keep bees")
    state = {"messages": [HumanMessage("How are my bees?")]}
    [memory] = (await retrieve_memory(state, runtime, engine=engine))["recalled"]
    assert (memory["text"], memory["said"]) == ("I keep bees", "2026-03-03")
    assert memory["why"]


async def test_the_pinned_and_the_profile_are_always_there_and_nothing_unrelated_is():
    engine, runtime = MemoryEngine(), runtime_for("ana")
    memory = engine.using(runtime.store).user("ana")
    await memory.add("Allergic to peanuts", pinned=True)
    await memory.add("Is called Ana", kind="profile", field="name")
    for n in range(500):
        await memory.add(f"Read volume v{n} of the railway encyclopaedia")
    for question in ("Suggest a dinner", "What is 17 × 3?"):
        recalled, _ = await recall(engine, runtime, question)
        assert sorted(recalled) == ["Allergic to peanuts", "Is called Ana"]


async def test_the_previous_turn_informs_a_follow_up():
    engine, runtime = MemoryEngine(), runtime_for("ana")
    await engine.using(runtime.store).user("ana").add("Ran a marathon in Berlin")
    assert (await recall(engine, runtime, "And where was that?"))[0] == []
    said = ("When was my marathon?", "In May.", "And where was that?")
    assert (await recall(engine, runtime, *said))[0] == ["Ran a marathon in Berlin"]


async def test_goes_on_with_keywords_when_the_embedder_is_down():
    class Down:
        name = "down"

        async def embed(self, texts):
            raise Unavailable("The embedder is down.")

    engine, runtime = MemoryEngine(searcher=Searcher(embedder=Down())), runtime_for("ana")
    await engine.using(runtime.store).user("ana").add("我养了一只叫豆包的猫")
    recalled, warnings = await recall(engine, runtime, "豆包")
    assert recalled == ["我养了一只叫豆包的猫"]
    assert "keyword" in warnings[0]


async def test_a_broken_store_is_a_warning():
    class Broken(InMemoryStore):
        async def abatch(self, ops):
            raise OSError("disk on fire")

    recalled, warnings = await recall(MemoryEngine(), runtime_for("ana", Broken()), "bees?")
    assert recalled == []
    assert "disk on fire" in warnings[0]

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from memory.backends.registry import open_backend
from tests.backends.inside import on_disk


def asks_twice(saver):
    def ask(state):
        return {"messages": [("ai", f"{interrupt('Refund?')} {interrupt('How much?')}")]}

    return StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile(saver)


@on_disk
async def test_a_paused_run_outlives_pruning_and_a_restart(settings):
    config, asked = {"configurable": {"thread_id": "t"}}, []
    for given in ({"messages": [("user", "Hello.")]}, Command(resume="yes"), Command(resume="五")):
        async with open_backend(settings) as backend:
            state = await asks_twice(backend.saver).ainvoke(given, config)
            asked += [pause.value for pause in state.get("__interrupt__", [])]
            await backend.saver.aprune(["t"])

    assert asked == ["Refund?", "How much?"]
    assert [message.text for message in state["messages"]] == ["Hello.", "yes 五"]

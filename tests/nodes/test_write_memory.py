import pytest
from langchain_core.messages import HumanMessage

from graph.testing import runtime_for
from memory import MemoryEngine
from nodes.write_memory import write_memory


async def write(message, **proposal):
    engine = MemoryEngine()
    state = {"messages": [HumanMessage(message)], "proposals": {"memories": [proposal]}}
    update = await write_memory(state, runtime_for("ana", engine.store), engine=engine)
    return await engine.user("ana").list(status="all"), update["remembered"]


@pytest.mark.parametrize(
    ("message", "quote"),
    [
        ("Well, I don’t  eat MEAT.", "i don't eat meat"),
        ("我不吃肉，真的。", "我不吃肉,真的"),
        ("I'm in IT", "I'm in IT"),
        ("我叫李娜", "李娜"),
        ("Ｉ keep bees", "I keep bees"),
    ],
)
async def test_a_quote_matches_apart_from_case_spacing_and_punctuation(message, quote):
    [memory], _ = await write(message, text="A fact", quote=quote)
    assert memory.quote == quote


@pytest.mark.parametrize(
    ("message", "quote"),
    [
        ("I work in education", "cat"),
        ("I like blues", "you might like jazz"),
        ("I am 1.5 m tall", "I am 15 m tall"),
        ("I keep the bees", "I"),
        ("I keep the bees", "the"),
        ("我养蜜蜂", "我"),
        ("I keep bees...", "..."),
        ("I keep bees", ""),
    ],
)
async def test_a_quote_that_is_absent_or_meaningless_is_refused(message, quote):
    stored, [change] = await write(message, text="A fact", quote=quote)
    assert (stored, change["action"]) == ([], "refused")


async def test_a_secret_is_refused_even_when_reworded_and_masked_in_a_quote():
    message = "I live in Leeds and my password is hunter2"
    assert (await write(message, text="Logs in with hunter2", quote="hunter2"))[0] == []
    [memory], _ = await write(message, text="Lives in Leeds", quote=message, entities=["hunter2"])
    assert "hunter2" not in str(memory.to_json())


async def test_a_chat_cannot_write_a_procedure():
    stored, _ = await write(
        "Refunds take a day", text="Refunds", quote="Refunds take a day", kind="procedure"
    )
    assert stored == []

"""A whole turn. `start` opens the agent on scripted models: see conftest.py."""


async def test_what_is_said_in_one_thread_is_recalled_in_another(start):
    agent = await start({"memories": [{"text": "Keeps bees", "quote": "I keep bees"}]})
    await agent.chat("I keep bees", user_id="ana", thread_id="monday")
    turn = await agent.chat("How are my bees?", user_id="ana", thread_id="friday")
    assert [memory["text"] for memory in turn.recalled] == ["Keeps bees"]

"""Stop, while chunks arrive as fast as they can be read."""

import asyncio

from langchain_openai import ChatOpenAI

from graph.agent import open_agent
from graph.testing import ScriptedModel
from tests.model_server import Reply, model_server


async def test_stop_ends_a_fast_stream(settings):
    """This client keeps its default timeout for each chunk, which can swallow a cancellation."""
    with model_server(lambda _: Reply(*["word "] * 500)) as (server, _):
        model = ChatOpenAI(model="m", base_url=server["OPENAI_BASE_URL"], api_key="unused")
        extractor = ScriptedModel({"memories": []})
        async with open_agent(settings, model=model, memory_model=extractor) as agent:
            for after in range(1, 11):
                stop, tokens = asyncio.Event(), []

                def on_token(token, stop=stop, tokens=tokens, after=after):
                    tokens.append(token)
                    if len(tokens) == after:
                        stop.set()

                turn = await agent.chat("Hi", user_id="ana", stop=stop, on_token=on_token)
                assert (turn.incomplete, turn.reply) == ("stopped", "".join(tokens))
                assert len(tokens) < after + 20

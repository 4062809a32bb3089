"""How much of each prompt repeats the start of the one before, which a provider can cache."""

import json
import random
from itertools import pairwise
from statistics import fmean

from langchain_core.messages import BaseMessage

from evals.bench.fixtures import sentence
from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory import clip
from settings import Settings

_MEMORIES, _TURNS, _SUMMARY_TOKENS = 200, 40, 150


async def shared_prefix(settings: Settings, reply_tokens: int) -> float:
    """The mean share over one thread. The text is made up, and the models are scripted."""
    chance = random.Random(1)

    def text(tokens: int) -> str:
        return clip(sentence(chance, tokens), tokens)

    def extract_or_summarise(prompt: list[BaseMessage]) -> object:
        extracting = '"memories"' in prompt[0].text and '"gists"' not in prompt[0].text
        return {"memories": []} if extracting else text(_SUMMARY_TOKENS)

    model = ScriptedModel(lambda _: text(reply_tokens))
    memory_model = ScriptedModel(extract_or_summarise)
    async with open_agent(settings, model=model, memory_model=memory_model) as agent:
        lines = [json.dumps({"text": sentence(chance)}) for _ in range(_MEMORIES)]
        await agent.engine.import_lines(lines, user_id="ana")
        for _ in range(_TURNS):
            await agent.chat(sentence(chance), user_id="ana", thread_id="one")
    prompts = ["".join(f"{m.type}: {m.text}\n" for m in prompt) for prompt in model.prompts]
    return fmean(_common(earlier, later) / len(later) for earlier, later in pairwise(prompts))


def _common(earlier: str, later: str) -> int:
    differences = (n for n, (a, b) in enumerate(zip(earlier, later, strict=False)) if a != b)
    return next(differences, min(len(earlier), len(later)))

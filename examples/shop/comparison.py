"""One long story through the same graph, with memory off, with full history, and with Recollect.

A stand-in takes the model's place. It knows nothing of the questions: it replies "OK.", and
proposes every statement word for word. What reaches a prompt is thus decided by the code alone.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any

import yaml
from langchain_core.messages import BaseMessage

from examples.shop import PROFILE
from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory import MemoryEngine, PendingMessage, count_tokens
from settings import Settings

OFF, HISTORY, RECOLLECT = WAYS = ("memory off", "full history", "Recollect")
STORIES = yaml.safe_load(Path(__file__).with_name("long_story.yaml").read_text("utf-8"))

_THREAD_TURNS = 8  # too few for a summary, which the stand-in would have to make up


@dataclass
class Result:
    missed: list[str] = field(default_factory=list)
    """The questions whose fact was not in the prompt."""
    question_tokens: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    calls: int = 0
    tokens: int = 0


def _turns(story: dict[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    """(thread, message, needed words). Facts are spread through chatter, then asked for."""
    told = [line.format(thing) for line, thing in product(story["chatter"], story["things"])]
    gap = len(told) // len(story["facts"])
    for number, fact in enumerate(story["facts"]):
        told.insert(number * (gap + 1), fact["say"])
    for number, text in enumerate(told):
        yield f"visit-{number // _THREAD_TURNS}", text, None
    for number, fact in enumerate(story["facts"]):
        yield f"question-{number}", fact["ask"], fact["needs"]


async def _word_for_word(prompt: list[BaseMessage]) -> dict[str, Any]:
    said = PendingMessage(text=prompt[-1].text, thread="", message="", at=datetime.now(UTC))
    return await MemoryEngine().user("stand-in").queue.propose(said) or {"memories": []}


def _tokens(prompt: list[BaseMessage]) -> int:
    return sum(count_tokens(message.text) for message in prompt)


async def measure(settings: Settings, story: dict[str, Any], way: str) -> Result:
    # Full history is one endless thread, whose window never closes.
    limits = {"window_turns": 10**9, "window_tokens": 10**9} if way == HISTORY else {}
    model, extractor, result = ScriptedModel("OK."), ScriptedModel(_word_for_word), Result()
    async with open_agent(
        settings.model_copy(update=limits),
        model=model,
        memory_model=extractor,
        profile=replace(PROFILE, playbooks=None),  # so that the other two ways recall nothing
    ) as agent:
        for thread, text, needs in _turns(story):
            thread = "all" if way == HISTORY else thread
            start = time.perf_counter()
            await agent.chat(text, user_id="ana", thread_id=thread, remember=way == RECOLLECT)
            result.seconds.append(time.perf_counter() - start)
            if needs:
                result.question_tokens.append(_tokens(model.prompts[-1]))
                if not any(needs in message.text for message in model.prompts[-1]):
                    result.missed.append(text)
    prompts = model.prompts + extractor.prompts
    result.calls, result.tokens = len(prompts), sum(map(_tokens, prompts))
    return result


async def report(settings: Settings) -> str:
    lines = []
    for language, story in STORIES.items():
        results = {way: await measure(settings, story, way) for way in WAYS}
        threads, asked = [thread for thread, _, _ in _turns(story)], len(story["facts"])
        lines += [
            f"\n{language}: {len(threads)} turns in {len(set(threads))} threads, "
            f"EMBEDDINGS={settings.embeddings}",
            f"{'':14}fact in prompt  tokens a question  tokens in all  model calls  added ms",
        ]
        for way, result in results.items():
            added = 1000 * (median(result.seconds) - median(results[OFF].seconds))
            lines.append(
                f"{way:14}{f'{asked - len(result.missed)}/{asked}':>14}"
                f"{mean(result.question_tokens):19,.0f}{result.tokens:15,}"
                f"{result.calls:13}{added:10.1f}"
            )
        lines += [f"Recollect missed: {question}" for question in results[RECOLLECT].missed]
    lines.append(
        '\nTokens are estimated, without tool schemas. Each reply is "OK.", which flatters full '
        "history.\nTime is a median turn's, over memory off, without a model's own."
    )
    return "\n".join(lines)

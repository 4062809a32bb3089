"""The checks behind `doctor`. Each stands alone, so one fault hides no other."""

from collections.abc import AsyncIterator

from langchain_core.messages import HumanMessage

from errors import Unavailable, describe
from graph.models import chat_model
from graph.profile import load_profile
from memory import check_database, check_embedder, check_extractor, check_indexes
from nodes.support.reply import WARNINGS, ask, incomplete
from settings import Settings


async def diagnose(settings: Settings) -> AsyncIterator[tuple[str, bool, str]]:
    """Yields each part's name, whether it works, and what was found or how to mend it."""
    checks = {
        "database": check_database,
        "profile": _profile,
        "model": _model,
        "structured output": _structured_output,
        "embedder": check_embedder,
        "indexes": check_indexes,
    }
    for name, check in checks.items():
        try:
            yield name, True, await check(settings)
        except Exception as error:
            yield name, False, describe(error)


async def _profile(settings: Settings) -> str:
    tools = ", ".join(tool.name for tool in load_profile(settings.profile).tools)
    return f"{settings.profile or 'the default'}, with {tools or 'no tools'}"


async def _model(settings: Settings) -> str:
    model = chat_model(settings.model, settings)
    if not model:
        return "none is set. For a real chat, set MODEL and OPENAI_API_KEY (and OPENAI_BASE_URL)."
    tools = load_profile(settings.profile).tools
    reply = await ask(model, [HumanMessage("Reply with one word: OK")], tools, settings)
    if why := incomplete(reply):
        raise Unavailable(WARNINGS[why])
    return f"{settings.model} answers"


async def _structured_output(settings: Settings) -> str:
    model = chat_model(settings.memory_model or settings.model, settings)
    return await check_extractor(model, settings.model_timeout)

"""`reindex --cues`: have the extractor's model write cues for the memories that have none."""

import json
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.utils.json import parse_json_markdown
from langgraph.store.base import BaseStore

from ..errors import BadInput, Erased, Unavailable
from ..language.secrets import find_secrets
from ..language.text import clean, clip
from ..recall.lines import as_lines
from ..recall.search import Searcher
from ..record import Memory
from ..storage.user_store import UserStore, every_store
from ..writing.commit import drafting
from ..writing.costs import counting_calls
from ..writing.extractor import Extractor
from ..writing.model_call import call_unseen
from .progress import Progress

_PROMPT = Path(__file__).with_suffix(".md").read_text("utf-8").strip()
_BATCH = 20
_TEXT_TOKENS = 150
_MOST_CUES, _LONGEST_CUE = 10, 60

_Batch = tuple[UserStore, list[str]]


async def count_calls(searcher: Searcher, base: BaseStore) -> int:
    return len(await _batches(searcher, base))


async def add_cues(
    searcher: Searcher, base: BaseStore, extractor: Extractor, progress: Progress
) -> int:
    """Returns how many memories got cues. Each batch is saved, so a run can be resumed."""
    model, seconds = extractor.model, extractor.seconds
    if model is None:
        raise BadInput("Writing cues needs a model. Set MODEL or MEMORY_MODEL.")
    batches, added = await _batches(searcher, base), 0
    for done, (store, ids) in enumerate(batches):
        progress(done, len(batches))
        known = (await searcher.index(store)).memories
        memories = [known[id_] for id_ in ids if id_ in known]
        if memories:
            async with counting_calls(store, searcher.clock):
                cued = await _with_cues(model, seconds, memories)
            added += await _save(searcher, store, cued)
    progress(len(batches), len(batches))
    return added


async def _batches(searcher: Searcher, base: BaseStore) -> list[_Batch]:
    """Group the memories for the model's calls, so that no call has two users' memories."""
    batches = []
    for store in await every_store(base):
        index = await searcher.index(store)
        ids = [memory.id for memory in index.at(index.visible(searcher.clock())) if not memory.cues]
        batches += [(store, ids[start : start + _BATCH]) for start in range(0, len(ids), _BATCH)]
    return batches


async def _with_cues(model: BaseChatModel, seconds: float, memories: list[Memory]) -> list[Memory]:
    """Ask the model for cues, and return the memories that got usable ones."""
    numbered = {str(number): memory for number, memory in enumerate(memories, 1)}
    lines = [f"{number}: {clip(m.text, _TEXT_TOKENS)}" for number, m in numbered.items()]
    prompt = [SystemMessage(_PROMPT), HumanMessage(as_lines("memories", lines))]
    reply = await call_unseen(model, prompt, seconds, job="cues")
    try:
        given = dict(parse_json_markdown(reply.text, parser=json.loads))
    except (ValueError, TypeError):
        raise Unavailable(
            "The model's cues could not be read. Those so far are saved: run the command again."
        ) from None
    cued = [memory.changed(cues=_usable(given.get(number))) for number, memory in numbered.items()]
    return [memory for memory in cued if memory.cues]


def _usable(given: object) -> tuple[str, ...]:
    if not isinstance(given, list):
        return ()
    cues = [clean(cue).strip() for cue in given[:_MOST_CUES] if isinstance(cue, str)]
    return tuple(cue for cue in cues if 0 < len(cue) <= _LONGEST_CUE and not find_secrets(cue))


async def _save(searcher: Searcher, store: UserStore, cued: list[Memory]) -> int:
    vectors = await searcher.embed(memory.indexed_text for memory in cued)
    try:
        async with drafting(searcher, store, vectors=vectors) as draft:
            for memory in cued:
                present = draft.find(memory.id)
                if present and present.text == memory.text:  # not forgotten or edited meanwhile
                    draft.put(present.changed(cues=memory.cues))
    except Erased:
        return 0
    return len(draft.changes)

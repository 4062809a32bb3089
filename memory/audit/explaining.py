"""`explain`: what memory did for one message, from the ids and codes that its turn stored."""

from collections.abc import Mapping

from msgspec import to_builtins

from ..errors import NotFound
from ..recall.search import Searcher
from ..record import Memory, readable
from ..storage.audit import EXTRACTION, REPLY, STEPS, Prompt, Ranked, Step, step_key
from ..storage.head import PASSAGES, Json
from ..storage.passages import passage_id
from ..storage.rows import PENDING, explanations_of
from ..storage.transcript import Transcript
from ..storage.user_store import UserStore


async def explain(searcher: Searcher, store: UserStore, thread: str, message_id: str) -> Json:
    """Explain the turn of a user's message, or of a reply. See docs/reference/operating.md."""
    said, reply = await _exchange(store, thread, message_id)
    position = (await Transcript.open(store, thread, [said])).position(said)
    rows = await store.read_many(explanations_of(thread), [step_key(said, s) for s in STEPS])
    steps = {step: rows[key] for step in STEPS if (key := step_key(said, step)) in rows}
    gate = (position and position.gate) or "unknown"

    if extraction := steps.get(EXTRACTION):
        extractor = "proposed" if extraction.decisions else "proposed_nothing"
    elif queued := await store.read(PENDING, passage_id(thread, said)):
        extractor = "failed" if queued.failed else "waiting"
    else:
        extractor = "not_called" if gate in {"skipped", "private"} else "unknown"

    known: dict[str, Memory] = {}
    for readable_store in [*store.shared, store]:
        known |= (await searcher.index(readable_store)).memories
    prompt = steps.get(REPLY, Step()).prompt
    return {
        "thread": thread,
        "message": said,
        "reply": reply,
        "prompt": prompt and await _described(store, prompt, known),
        "gate": gate,
        "extractor": extractor,
        "decisions": [
            {"action": d.action, "rule": d.rule, **(_memory(d.id, known) if d.id else {"id": ""})}
            for d in (extraction.decisions if extraction else [])
        ],
        "calls": [to_builtins(call) for step in steps.values() for call in step.calls],
    }


async def _exchange(store: UserStore, thread: str, message_id: str) -> tuple[str, str | None]:
    """Return the ids of the user's message and of its reply, given either."""
    said, reply, found = "", None, False
    for entry in await store.transcript(thread):
        if entry["role"] == "user":
            if found:
                break
            said, reply = entry.get("id", ""), None
        else:
            reply = reply or entry.get("id")
        found = found or entry.get("id") == message_id
    if not (found and said):
        raise NotFound(f"The thread {thread[:40]!r} has no turn with the id {message_id[:40]!r}.")
    return said, reply


async def _described(store: UserStore, prompt: Prompt, known: Mapping[str, Memory]) -> Json:
    def ranked(memory: Ranked) -> Json:
        shown = _memory(memory.id, known)
        return {**shown, "why": memory.why} if memory.id in known else shown

    rows = await store.get(PASSAGES, prompt.exchanges)
    passages = {
        passage.id: {
            "id": passage.id,
            "thread": passage.thread,
            "text": passage.gist or passage.text,
        }
        for passage, *_ in readable(rows)
    }
    return {
        "memories": list(map(ranked, prompt.memories)),
        "exchanges": [
            passages.get(id_, {"id": id_, "forgotten": True}) for id_ in prompt.exchanges
        ],
        "left_out": list(map(ranked, prompt.left_out)),
    }


def _memory(id_: str, known: Mapping[str, Memory]) -> Json:
    """Show a memory as it reads now. One that is gone, or out of reach, has only its id."""
    return {"id": id_, "text": known[id_].text} if id_ in known else {"id": id_, "forgotten": True}

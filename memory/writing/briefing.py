"""What the extractor is shown beside a message: the known memories, and the turns before it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise

from ..language.forgetting import content_terms, parts, topics_to_forget
from ..language.secrets import MASK, answered_secrets, redact
from ..language.sentences import has_question_mark, sentences
from ..language.text import clip, count_tokens
from ..recall.lines import memory_line, shown
from ..recall.prepared import PreparedSearch
from ..recall.rank import in_turn
from ..recall.search import Searcher
from ..record import Memory
from ..storage.pending import PendingMessage
from ..storage.scope import key_of
from ..storage.user_store import UserStore
from .forgetting import queued_before

_LONGEST_MEMORY = 150  # tokens
_MOST_STANDING = 40
_BEST = 10  # hits for each part of the message
_PART_TOKENS, _MOST_PARTS = 8, 24
_MOST_QUEUED = 20
_TURNS = 8
_TURN_TOKENS = {"user": 60, "assistant": 25}


async def known_memories(
    searcher: Searcher, store: UserStore, message: PendingMessage
) -> dict[str, str]:
    """A line, by id, for each that the message may confirm, replace, end or ask to forget.

    The budget is filled even with memories that match nothing, since "They switched my pills"
    shares no word with "Takes sertraline". If not all fit, three quarters of it is used. A request
    to forget gets three times the room, and also sees what is not current and what is queued.
    """
    whole = await searcher.prepare(
        store, message.text, previous=message.asked, shared=False, parts=[*_parts(message.text)]
    )
    whole = await searcher.reranked(whole, _BEST)
    topics = topics_to_forget(message.text)
    queue = await queued_before(store, message) if topics else []

    # Nothing below may wait, or another task could change the index under the scores.
    now, index, ranking = searcher.clock(), whole.indexes[0], _undated(whole).rank()
    stored, matches = index.memories, [whole.hits(ranking, _BEST)]
    searches = [*map(_undated, whole.parts), *([whole] if whole.query.period else [])]
    matches += [search.rank().hits(_BEST) for search in searches]
    rest = ranking.next_best(matched=bool(matches[0]))
    ranked: Iterable[Memory] = (
        memory
        for memory in chain((hit.memory for hit in in_turn(matches)), rest)
        if memory.id in stored and memory.status_at(now) == "current"
    )
    tokens = searcher.limits.memory_tokens
    if topics:
        topic = set().union(*topics)
        on_topic = [memory for memory in stored.values() if topic & content_terms(memory.text)]
        queued = queued_parts(queue, message)[-_MOST_QUEUED:]
        ranked, tokens = chain(queued, islice(ranked, _BEST), on_topic, ranked), 3 * tokens
    standing = index.standing(now)[:_MOST_STANDING]
    known = {memory.id: _known_line(memory) for memory in standing}
    enough, spare = len(known), 0 if topics else tokens // 4
    for memory in ranked:
        if memory.id not in known:
            known[memory.id] = _known_line(memory)
            enough += tokens > spare
            tokens -= count_tokens(known[memory.id])
        if tokens <= 0:  # they cannot all be shown, and the last of them are seldom needed
            return dict(islice(known.items(), enough))
    return known


def _undated(search: PreparedSearch) -> PreparedSearch:
    """The date in "I quit last month" is that of the change, and not of the memory it changes."""
    return replace(search, query=replace(search.query, period=None))


def _known_line(memory: Memory) -> str:
    """Without the day on which it was said, which would take a third of the room."""
    facts = shown(memory) | {"text": clip(memory.text, _LONGEST_MEMORY)}
    del facts["said"]
    return memory_line(facts, with_id=True)


def queued_parts(queue: Iterable[PendingMessage], request: PendingMessage) -> list[Memory]:
    """What earlier messages say, as stand-ins for the memories that they have yet to become."""
    return [
        Memory(id=key_of(m.id, part), text=redact(part.strip()), said_at=m.at, stored_at=m.at)
        for m in queue
        if m.id != request.id
        for sentence in sentences(m.text)
        for part in parts(sentence)
        if content_terms(part)
    ]


async def earlier_turns(store: UserStore, message: PendingMessage) -> list[str]:
    """The thread's last messages, as lines, with secrets masked.

    A private message is left out. So is every reply in its thread, since any may repeat it.
    Format 1 did not record which messages were private, so all of its entries are left out.
    So is what holds a forgotten memory's words, but for a question that the message may answer.
    """
    thread, entries = await store.entries_before(message, _TURNS)
    public = [entry for entry in entries if entry.get("private") is False]
    if (thread and thread.private) or len(public) < len(entries):
        public = [entry for entry in public if entry["role"] == "user"]
    elif message.asked and not (public and public[-1]["role"] == "assistant"):
        public.append({"role": "assistant", "text": message.asked})  # it has no transcript

    hidden = [s for a, b in pairwise(entries) for s in answered_secrets(a["text"], b["text"])]
    lines = []
    for entry in public:
        text = redact(entry["text"])
        for secret in hidden:
            text = text.replace(secret, MASK)
        is_the_question = entry is public[-1] and entry["role"] == "assistant"
        answered = is_the_question and any(map(has_question_mark, sentences(text)))
        if thread and thread.withholds(text) and not answered:
            continue
        kept = text[-600:] if is_the_question else clip(text, _TURN_TOKENS.get(entry["role"], 60))
        lines.append(f"{entry['role']}: {kept}")
    return lines


def _parts(text: str) -> Iterator[str]:
    """Runs of sentences, each to be searched for, so that a remark in passing is not drowned."""
    said = sentences(text)
    size = max(_PART_TOKENS, count_tokens(text) // _MOST_PARTS)
    part = ""
    for sentence in said if len(said) > 1 else ():
        if part and count_tokens(part + sentence) > size:
            yield part
            part = ""
        part += sentence
    if part and part != text:
        yield part

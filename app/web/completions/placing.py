"""Finding a request's place in a thread: by the client's ids if it sends them, or else by text.

Only ids can say that a message was edited, so only they take a message out of a thread.
"""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from app.web.access import Access
from app.web.completions.pasted import split_pasted
from app.web.completions.request import ClientHeaders, Exchange
from graph.inputs import checked_content
from memory import GAP, Json

_THREADS_TRIED = 20


@dataclass(frozen=True)
class Place:
    thread: str | None
    """None for a turn that is answered and not stored."""
    messages: list[Exchange]
    """What the turn answers."""
    unseen: list[Exchange]
    """The earlier exchanges that the thread lacks, or has with another reply."""
    follows: str = ""
    """The id of the transcript's entry before the message."""
    replaces: str | None = None
    """The logged message that is to be answered again."""
    guidance: Json | None = None
    """Its old `reply`, and the user's `request` for how the new one should differ."""


@dataclass
class _Logged(Exchange):
    id: str = ""
    last_id: str = ""
    """The id of its reply, or its own if it has none."""


_Match = Callable[[Sequence[Exchange], Sequence[Exchange]], bool]
"""A test of whether the client's exchanges and a thread's end in the same place."""


async def find_place(sent: list[Exchange], client: ClientHeaders, access: Access) -> Place:
    if client.temporary:
        return _not_stored(sent)
    prefix = f"webui-{client.webui_chat}-" if client.webui_chat else "openai-"
    prefix += f"{client.other_chat}-" if client.other_chat else ""
    listed = [thread["id"] for thread in await access.memory.threads.list()]
    threads = [id_ for id_ in listed if id_.startswith(prefix)][:_THREADS_TRIED]
    place = await _by_ids(sent, client, access, threads) if client.has_message_ids else None
    new_thread = prefix + uuid.uuid4().hex[:12]
    return place or await _by_text(sent, access, threads, new_thread, one_chat=bool(client.chat))


async def note_ids(place: Place, client: ClientHeaders, access: Access) -> None:
    """Record which of the thread's entries the client's ids mean, once the turn has ended."""
    if place.thread and client.has_message_ids:
        ids = {client.message: place.replaces or client.message}
        if not place.replaces:
            ids[client.parent or ""] = place.follows
        await access.memory.turn(place.thread).earlier.branches.note_ids(ids, reply=client.reply)


async def _by_ids(
    sent: list[Exchange], client: ClientHeaders, access: Access, threads: list[str]
) -> Place | None:
    """Find the thread that knows one of the ids, and take it to the client's branch."""
    for id_ in client.reply, client.message, client.parent or "":
        for thread in threads:
            branches = access.memory.turn(thread).earlier.branches
            if (entry := await branches.entry_for(id_)) is None:
                continue
            message_id = await branches.entry_for(client.message)
            if message_id is None:
                checked_content(sent[-1].content)  # a refused edit must retract nothing
            texts = [text for each in sent for text in (each.said, each.reply, each.attached)]
            await access.agent.switch_branch(
                entry, texts, user_id=access.user, thread_id=thread, tenant=access.identity.tenant
            )
            logged = await _read(access, thread)
            known = next((each for each in logged if each.id == message_id), None)
            if known is None:
                return _next(thread, sent, logged, new=1)
            if len(sent) > 1 and _same(sent[-2], known) and not _same(sent[-1], known):
                # Open WebUI has added the user's guidance for a new reply, or only its own prompts.
                if guidance := sent[-1].said:
                    place = _again(thread, [*sent[:-2], replace(sent[-2], reply="")], logged, known)
                    return replace(place, guidance={"reply": sent[-2].reply, "request": guidance})
                sent = sent[:-1]
            return _again(thread, sent, logged, known)
    return None


async def _by_text(
    sent: list[Exchange], access: Access, threads: list[str], new_thread: str, *, one_chat: bool
) -> Place:
    """Prefer a thread that ends as the history does to one that has moved on from it."""
    start = max((n for n, exchange in enumerate(sent[:-1], 1) if exchange.reply), default=0)
    answered, unanswered = [exchange for exchange in sent[:start] if exchange.reply], sent[start:]
    # Within one chat the last exchange is enough, and the user may have edited half of it.
    matches = [_same_history, _same_last_reply, _same_last_message] if one_chat else [_same_history]
    transcripts: dict[str, list[_Logged]] = {}
    for match in matches if answered else []:
        branch = None
        for thread in threads:
            logged = transcripts[thread] = transcripts.get(thread) or await _read(access, thread)
            if shared := _shared_length(answered, logged, match):
                place = _after(thread, sent, logged, shared, unanswered)
                if place and place.thread:
                    return place
                branch = branch or place or _next(new_thread, sent, [], len(unanswered))
        if branch:
            return branch

    logged = await _read(access, threads[0]) if threads else []
    if logged and _same(unanswered[0], logged[0]):
        place = _after(threads[0], sent, logged, 0, unanswered)
        if place and (place.thread or one_chat):  # or else it is another chat that begins alike
            return place
    if one_chat and logged:  # the client may send only its latest message
        return _after(threads[0], sent, logged, _end_of_replies(logged), unanswered) or _next(
            threads[0], sent, logged, len(unanswered)
        )
    return _next(new_thread, sent, [], len(unanswered))


def _after(
    thread: str, sent: list[Exchange], logged: list[_Logged], shared: int, last: list[Exchange]
) -> Place | None:
    """Place the `last` messages after the `shared` exchanges. None if the thread went elsewhere."""
    repeated = 0  # how many of them the thread has already
    for number, exchange in enumerate(logged[shared:], shared + 1):
        if _same(last[repeated], exchange):
            repeated += 1
            if repeated == len(last):
                is_last = number == len(logged)
                return _again(thread, sent, logged, exchange) if is_last else _not_stored(sent)
        elif exchange.reply:
            return None
    return _next(thread, sent, logged, len(last) - repeated)


def _next(thread: str, sent: list[Exchange], logged: list[_Logged], new: int) -> Place:
    """Add the `new` last messages to the end of a thread."""
    if sent[-1].reply:  # it asks to continue a reply that is not ours, so all of it is history
        return _not_stored(sent)
    follows = logged[-1].last_id if logged else ""
    return Place(thread, sent[-new:], _unseen(sent[:-new], logged), follows)


def _again(thread: str, sent: list[Exchange], logged: list[_Logged], known: _Logged) -> Place:
    """Answer a logged message again, or continue its reply."""
    last = sent[-1]
    if not known.reply.strip().startswith(last.reply.strip()):
        return _not_stored(sent)  # words that the client put in a reply must not become ours
    if GAP in known.said or _same(last, known):  # any other wording would count as an edit
        last = replace(last, said=known.said)
    if GAP in known.attached:  # the client's copy has what was forgotten
        last = replace(last, media=[{"type": "text-plain", "text": known.attached}])
    return Place(thread, [last], _unseen(sent[:-1], logged), replaces=known.id)


def _not_stored(sent: list[Exchange]) -> Place:
    return Place(None, sent[-1:], sent[:-1])


async def _read(access: Access, thread: str) -> list[_Logged]:
    logged: list[_Logged] = []
    for entry in await access.memory.threads.transcript(thread):
        if entry["role"] == "user":
            id_, attached = entry["id"], entry.get("attached", "")
            logged.append(_Logged(entry["text"], attached=attached, id=id_, last_id=id_))
        elif logged:
            logged[-1].reply, logged[-1].last_id = entry["text"], entry.get("id", "")
    return logged


def _unseen(sent: list[Exchange], logged: list[_Logged]) -> list[Exchange]:
    by_words: dict[str, list[Exchange]] = {}
    for ours in logged:
        by_words.setdefault(GAP if GAP in ours.said else _words(ours), []).append(ours)
    cut = by_words.get(GAP, [])
    return [
        theirs
        for theirs in sent
        if not any(_same_exchange(theirs, ours) for ours in by_words.get(_words(theirs), cut))
    ]


def _end_of_replies(logged: list[_Logged]) -> int:
    return max((number for number, each in enumerate(logged, 1) if each.reply), default=0)


def _shared_length(answered: list[Exchange], logged: list[_Logged], match: _Match) -> int:
    """Count the thread's exchanges up to the client's last reply. Unanswered ones are ignored."""
    numbers = [number for number, exchange in enumerate(logged, 1) if exchange.reply]
    ours = [logged[number - 1] for number in numbers]
    while ours and not match(answered, ours):
        ours.pop()
    return numbers[len(ours) - 1] if ours else 0


def _same_history(sent: Sequence[Exchange], logged: Sequence[Exchange]) -> bool:
    """Either side may lack the start."""
    return all(map(_same_exchange, reversed(sent), reversed(logged)))


def _same_last_reply(sent: Sequence[Exchange], logged: Sequence[Exchange]) -> bool:
    return sent[-1].reply.strip() == logged[-1].reply.strip()


def _same_last_message(sent: Sequence[Exchange], logged: Sequence[Exchange]) -> bool:
    return _same(sent[-1], logged[-1])


def _same_exchange(theirs: Exchange, ours: Exchange) -> bool:
    """A stopped reply is shorter on one side. What was forgotten is a gap on ours."""
    if GAP in ours.said + ours.reply:
        pairs = (theirs.said, ours.said), (theirs.reply, ours.reply)
        return all(part.strip() in whole for whole, cut in pairs for part in cut.split(GAP))
    shorter, longer = sorted([theirs.reply.strip(), ours.reply.strip()], key=len)
    return _same(theirs, ours) and longer.startswith(shorter) and bool(ours.reply or not longer)


def _same(theirs: Exchange, ours: Exchange) -> bool:
    """Documents count only if both sides have them whole. A client may not resend old ones."""
    comparable = theirs.attached and ours.attached and GAP not in ours.attached
    return _words(theirs) == _words(ours) and (not comparable or theirs.attached == ours.attached)


def _words(exchange: Exchange) -> str:
    """Earlier releases logged some of what clients paste in."""
    return split_pasted(exchange.said)[0].strip()

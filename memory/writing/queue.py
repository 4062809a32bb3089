"""From a pending message to memories. Whatever fails here stays queued, so nothing is lost."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from ..errors import BadInput, Erased, NotFound, describe
from ..language.text import clean, clip
from ..proposals import Proposals
from ..recall.search import search
from ..record import Memory
from ..storage.pending import PendingMessage
from ..user import Origin, UserMemory
from .checks import to_memory
from .evidence import Evidence
from .extractor import Extractor, Unreadable
from .gate import worth_a_call
from .reconcile import Change

_RELATED = 12


@dataclass
class Outcome:
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    finished: int = 0


async def pending(memory: UserMemory) -> list[PendingMessage]:
    """Messages not yet turned into memories, failed ones too, in the order they were said."""
    queue = [
        msgspec.convert(row, PendingMessage) for row in (await memory.shelf.all("pending")).values()
    ]
    return sorted(queue, key=lambda said: (said.at, said.order))


async def propose(
    memory: UserMemory, said: PendingMessage, extractor: Extractor
) -> tuple[Proposals, list[str]] | None:
    """The proposals, and the ids that the extractor was shown.

    None, with the message off the queue, if it holds nothing.
    """
    if worth_a_call(said.text, asked=said.asked):
        related = await _related(memory, said) if extractor.model else []
        proposals = await extractor.propose(said, related)
        if proposals.memories or proposals.forget:
            return proposals, [known.id for known in related]
    async with memory.shelf.locked(memory.origin.epoch) as shelf:
        await shelf.write({("pending", said.id): None})
    return None


async def apply(
    memory: UserMemory,
    said: PendingMessage,
    proposals: Proposals,
    shown: Collection[str],
    *,
    source: str = "user",
    settle: bool = True,
) -> list[Change]:
    """Check the proposals, and write those that pass. Only the `shown` ids can be touched."""
    changes, accepted, unwanted = [], [], []
    evidence = Evidence(said)
    for proposal in proposals.memories:
        try:
            evidence.check_quote(proposal.quote)
            seen = {"replaces": [id_ for id_ in proposal.replaces if id_ in shown]}
            new = to_memory(memory.system, proposal.model_copy(update=seen), evidence, source)
            accepted.append((new, proposal.confirms if proposal.confirms in shown else None))
        except BadInput as error:
            changes.append(_refused(error))
    for request in proposals.forget:
        try:
            evidence.check_quote(request.quote)
            if request.id not in shown:
                raise BadInput("It names a memory that the model was not shown.")
            unwanted.append(request.id)
        except BadInput as error:
            changes.append(_refused(error))

    texts = [new.text for new, _ in accepted]
    async with memory.drafting(texts, settles=said.id if settle else None) as draft:
        for id_ in unwanted:
            if (known := draft.find(id_)) and known.last_said_at <= said.at:
                changes.append(draft.forget(id_))
        changes += [draft.admit(new, confirms) for new, confirms in accepted]
    return changes


async def note_failure(memory: UserMemory, said: PendingMessage | None, error: Exception) -> str:
    """Count a failed attempt, and return the warning for it. This never raises."""
    if isinstance(error, Erased):
        return str(error)
    cause, then = describe(error).rstrip(".") + ".", "It will be tried again."
    if said:
        attempts = said.attempts + 1
        failed = attempts >= memory.system.limits.write_attempts
        noted = msgspec.structs.replace(said, attempts=attempts, error=clean(cause), failed=failed)
        with suppress(Exception):  # if the store is what failed, the message is queued as it was
            async with memory.shelf.locked(memory.origin.epoch) as shelf:
                if await shelf.get("pending", [said.id]):
                    await shelf.write({("pending", said.id): noted.to_json()})
                    then = "See `recollect memories failed`." if failed else then
    return f"A message is not remembered yet. {cause} {then}"


async def catch_up(
    memory: UserMemory, queue: list[PendingMessage], extractor: Extractor
) -> Outcome:
    """Finish earlier messages one by one, so that each sees what the one before it wrote."""
    outcome = Outcome()
    for said in queue:
        if said.failed or said.message in memory.system.in_flight:
            continue
        try:
            if proposed := await propose(memory, said, extractor):
                outcome.changes += await apply(memory, said, *proposed)
            outcome.finished += 1
        except Exception as error:
            outcome.warnings.append(await note_failure(memory, said, error))
            if not isinstance(error, Unreadable | BadInput):
                break  # an outage: the rest would only spend their attempts on it
    return outcome


async def retry(memory: UserMemory, extractor: Extractor, id_: str | None = None) -> Outcome:
    """Try one pending message again now, or all of them, however often they have failed."""
    head = await memory.shelf.head()
    queue = [said for said in await pending(memory) if id_ in {None, said.id}]
    if id_ and not queue:
        raise NotFound(f"There is no failed write with the id {id_[:40]!r}.")
    if head:  # so that an erasure meanwhile is noticed
        memory = UserMemory(memory.system, memory.shelf.store, memory.user_id, Origin(head.epoch))
    fresh = [msgspec.structs.replace(said, failed=False) for said in queue]
    return await catch_up(memory, fresh, extractor)


async def _related(memory: UserMemory, said: PendingMessage) -> list[Memory]:
    found = await search(
        memory.system, memory.shelf, said.text, limit=_RELATED, previous=said.asked, playbooks=False
    )
    stored = found.index.memories  # a hit may also be a digest, which cannot be replaced
    related = [*found.index.standing(memory.system.clock())[:40], *(h.memory for h in found.hits)]
    unique = {m.id: m for m in related if m.id in stored and m.status == "current"}
    return [known.changed(text=clip(known.text, 150)) for known in unique.values()]


def _refused(error: BadInput) -> Change:
    return Change(action="refused", id="", text="", why=str(error))  # its text may be a secret

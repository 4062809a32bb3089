"""Removing users and spaces altogether, in steps that `tidy` can finish if any is interrupted.

An erasure first saves a note, then deletes the user's rows, and then sweeps: it removes their
checkpoints, caches and outside indexes, and scrubs the database's files. `tidy` sweeps again for
each note, and deletes the note once no turn that began before the erasure can still be running.
"""

from collections.abc import Collection
from datetime import datetime, timedelta

from ..backends.backend import Backend
from ..errors import Unavailable, command, describe
from ..recall.search import Searcher
from ..storage.audit import ACTOR, JournalEntry
from ..storage.head import Json
from ..storage.reader import Reader
from ..storage.rows import THREADS
from ..storage.user_store import (
    UserStore,
    erasure_of,
    erasures,
    every_store,
    note_erasure,
    record_erasure,
)

_LONGEST_TURN = timedelta(hours=1)


async def erase(searcher: Searcher, backend: Backend, stores: list[UserStore]) -> None:
    """Erase these users or spaces, or raise Unavailable and say how to finish the erasure."""
    try:
        notes = {store.label: await _remove_rows(store, searcher.clock()) for store in stores}
    except Exception as error:  # even the note for `tidy` may not have been saved
        raise Unavailable(
            f"The erasure did not finish, and must be run again. {describe(error)}"
        ) from error
    checkpoints = [id_ for note in notes.values() for id_ in note["checkpoints"]]
    await _sweep(searcher, backend, notes, checkpoints, scrub=True)


async def erase_tenant(searcher: Searcher, backend: Backend, tenant: str) -> None:
    damage: list[str] = []
    # Every tenant's heads are read, because a damaged one may no longer name its tenant.
    stores = await every_store(backend.store, on_damage=damage.append)
    await erase(searcher, backend, [store for store in stores if store.scope.tenant == tenant])
    if damage:
        raise Unavailable(f"One user may be left: repair their row, and erase again. {damage[0]}")


async def finish_erasures(searcher: Searcher, backend: Backend) -> list[str]:
    """Sweep once for all recent erasures, and return a warning for what could not be done."""
    notes, warnings = await erasures(backend.store), []
    if not notes:
        return []
    returned: list[UserStore] = []
    checkpoints = {id_ for note in notes.values() for id_ in note["checkpoints"]}
    for store in await every_store(backend.store):
        if not (note := notes.pop(store.label, None)):
            continue
        try:
            if store.epoch == note["epoch"]:  # the erasure was interrupted
                notes[store.label] = await _remove_rows(store, searcher.clock())
                checkpoints.update(notes[store.label]["checkpoints"])
            else:
                checkpoints -= await _checkpoint_ids(store)
                notes[store.label] = note
                returned.append(store)
        except Unavailable as error:
            checkpoints -= set(note["checkpoints"])
            warnings.append(str(error))

    now = searcher.clock()
    old = [
        k for k, note in notes.items() if now - datetime.fromisoformat(note["at"]) > _LONGEST_TURN
    ]
    try:
        # A scrub can rewrite the whole database, so it is repeated only if there may be new text
        # to remove. A turn that deleted its own late checkpoint leaves no sign, hence `old`.
        unscrubbed = not all(note.get("scrubbed") for note in notes.values())
        scrub = unscrubbed or bool(old) or await _any_saved(backend, checkpoints)
        await _sweep(searcher, backend, notes, checkpoints, scrub=scrub)
        for store in returned:  # the sweep took their new memories out of the outside indexes too
            await searcher.external.sync(store, rebuild=True)
        for label in old:
            await note_erasure(backend.store, label, None)
    except Unavailable as error:
        warnings.append(str(error))
    return warnings


async def _remove_rows(store: UserStore, now: datetime) -> Json:
    """Delete the rows, and return the note, which is now the only record of the checkpoints."""
    async with store.during(None).transaction() as tx:
        earlier = await erasure_of(tx.base, tx.label)
        checkpoints = sorted({*earlier.get("checkpoints", []), *await _checkpoint_ids(tx)})
        note = {"epoch": tx.current.epoch, "at": now.isoformat(), "checkpoints": checkpoints}
        if tx.current.epoch != earlier.get("epoch") and await tx.head():  # not a second try
            entry = JournalEntry(now, "erased", ACTOR.get() or "manual")
            await record_erasure(tx.base, tx.scope, entry)
        await note_erasure(tx.base, tx.label, note)
        await tx.delete_everything()
    return note


async def _checkpoint_ids(store: Reader) -> set[str]:
    threads = await store.read_all(THREADS)
    stored = await store.memories(THREADS.section)  # with the malformed rows
    malformed = {f"{store.label}-{key}" for key in stored if key not in threads}
    return malformed | {id_ for thread in threads.values() for id_ in thread.checkpoints}


async def _any_saved(backend: Backend, ids: Collection[str]) -> bool:
    """Whether a turn saved a checkpoint after the erasure, and died before deleting it."""
    for id_ in ids:
        if await backend.saver.aget_tuple({"configurable": {"thread_id": id_}}):
            return True
    return False


async def _sweep(
    searcher: Searcher,
    backend: Backend,
    notes: dict[str, Json],
    checkpoint_ids: Collection[str],
    *,
    scrub: bool,
) -> None:
    """Remove what is kept outside the users' rows. If one system fails, the others still run."""

    async def checkpoints() -> None:
        for id_ in checkpoint_ids:
            await backend.saver.adelete_thread(id_)
        if scrub:
            await backend.scrub()
            for label, note in notes.items():
                if not note.get("scrubbed"):
                    await note_erasure(backend.store, label, note | {"scrubbed": True})

    async def caches() -> None:
        for label in notes:
            searcher.queries.drop(label)
            await searcher.cache.erase(label)

    async def indexes() -> None:
        for label in notes:
            await searcher.external.erase(label)

    faults = []
    for step in (checkpoints, caches, indexes):
        try:
            await step()
        except Exception as error:
            faults.append(describe(error))
    if faults:
        raise Unavailable(
            f"The erasure is pending; {command('tidy')} finishes it. {' '.join(faults)}"
        )

"""Removing a user altogether, in steps that `tidy` can finish if any is interrupted."""

from datetime import datetime, timedelta

from ..backends.backend import Backend
from ..errors import Unavailable, describe
from ..storage.threads import threads
from ..storage.user_store import Json, UserStore, erasures, label_of, note_erasure, users
from ..system import MemorySystem

_LONGEST_TURN = timedelta(hours=1)


async def erase(system: MemorySystem, backend: Backend, user_id: str) -> None:
    """Raises Unavailable if a system could not be reached. The erasure then stays pending."""
    async with UserStore(backend.store, user_id).locked() as shelf:
        earlier = (await erasures(shelf.store)).get(shelf.label, {}).get("checkpoints", [])
        ids = {id_ for thread in await threads(shelf) for id_ in thread["checkpoints"]}
        note: Json = {
            "epoch": shelf.current.epoch,
            "at": system.clock().isoformat(),
            "checkpoints": sorted({*earlier, *ids}),
        }
        await note_erasure(shelf.store, shelf.label, note)
        await shelf.clear()
    await _sweep(system, backend, shelf.label, note["checkpoints"])


async def finish_erasures(system: MemorySystem, backend: Backend) -> list[str]:
    """Sweep again after each recent erasure, and return what still cannot be reached.

    A turn that was in flight in a process that has since died may have saved a checkpoint.
    """
    notes, warnings = await erasures(backend.store), []
    present = {label_of(user): user for user in await users(backend.store)} if notes else {}
    for label, note in notes.items():
        try:
            await _finish(system, backend, label, note, present.get(label))
        except Unavailable as error:
            warnings.append(str(error))
    return warnings


async def _finish(
    system: MemorySystem, backend: Backend, label: str, note: Json, user_id: str | None
) -> None:
    ids = set(note["checkpoints"])
    if user_id is not None:
        shelf = UserStore(backend.store, user_id)
        if await shelf.in_epoch(note["epoch"]):  # it was cut short
            return await erase(system, backend, user_id)
        ids -= {id_ for thread in await threads(shelf) for id_ in thread["checkpoints"]}
    await _sweep(system, backend, label, sorted(ids))
    if user_id is not None:  # they have come back: put their new memories in the indexes again
        await system.external.level(UserStore(backend.store, user_id), rebuild=True)
    if system.clock() - datetime.fromisoformat(note["at"]) > _LONGEST_TURN:
        await note_erasure(backend.store, label, None)


async def _sweep(system: MemorySystem, backend: Backend, label: str, ids: list[str]) -> None:
    async def checkpoints(_: str) -> None:
        for id_ in ids:
            await backend.saver.adelete_thread(id_)
        await backend.scrub()

    faults = []
    for step in (checkpoints, system.cache.erase, system.external.erase):
        try:
            await step(label)
        except Exception as error:
            faults.append(describe(error))
    if faults:
        raise Unavailable(
            f"The erasure is pending; `recollect tidy` finishes it. {' '.join(faults)}"
        )

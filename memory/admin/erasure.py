"""Removing users and spaces altogether, in steps that `tidy` can finish if any is interrupted."""

from datetime import datetime, timedelta

from ..backends.backend import Backend
from ..errors import Unavailable, describe
from ..recall.search import Searcher
from ..storage.head import Json
from ..storage.user_store import UserStore, erasures, every_store, note_erasure

_LONGEST_TURN = timedelta(hours=1)


async def erase(searcher: Searcher, backend: Backend, stores: list[UserStore]) -> None:
    """Raises Unavailable unless all is gone. Its message says how to finish the erasure."""
    checkpoints: list[str] = []
    for store in stores:
        try:
            checkpoints += await _remove_rows(store, searcher.clock())
        except Exception as error:  # even the note for `tidy` may not have been saved
            raise Unavailable(
                f"The erasure did not finish, and must be run again. {describe(error)}"
            ) from error
    await _sweep(searcher, backend, [store.label for store in stores], checkpoints)


async def erase_tenant(searcher: Searcher, backend: Backend, tenant: str) -> None:
    damage: list[str] = []
    await erase(searcher, backend, await every_store(backend.store, tenant, damage.append))
    if damage:
        raise Unavailable(f"One user may be left: mend their row, and erase again. {damage[0]}")


async def _remove_rows(store: UserStore, now: datetime) -> list[str]:
    """Returns the ids of the checkpoints, which only the note names from here on."""
    async with store.during(None).locked() as held:
        earlier = (await erasures(held.base)).get(held.label, {}).get("checkpoints", [])
        checkpoints = sorted({*earlier, *await _checkpoint_ids(held)})
        note = {"epoch": held.current.epoch, "at": now.isoformat(), "checkpoints": checkpoints}
        await note_erasure(held.base, held.label, note)
        await held.clear()
    return checkpoints


async def finish_erasures(searcher: Searcher, backend: Backend) -> list[str]:
    """Sweep again after each recent erasure, and return what still cannot be reached.

    A turn that was in flight in a process that has since died may have saved a checkpoint.
    """
    notes, warnings = await erasures(backend.store), []
    present = {store.label: store for store in await every_store(backend.store)} if notes else {}
    for label, note in notes.items():
        try:
            await _finish(searcher, backend, label, note, present.get(label))
        except Unavailable as error:
            warnings.append(str(error))
    return warnings


async def _finish(
    searcher: Searcher, backend: Backend, label: str, note: Json, store: UserStore | None
) -> None:
    """There is a `store` if the erasure was cut short, or if the user has since come back."""
    if store and store.epoch == note["epoch"]:
        return await erase(searcher, backend, [store])
    in_use = await _checkpoint_ids(store) if store else set()
    await _sweep(searcher, backend, [label], sorted(set(note["checkpoints"]) - in_use))
    if store:  # the sweep took their new memories out of the outside indexes too
        await searcher.external.level(store, rebuild=True)
    if searcher.clock() - datetime.fromisoformat(note["at"]) > _LONGEST_TURN:
        await note_erasure(backend.store, label, None)


async def _checkpoint_ids(store: UserStore) -> set[str]:
    threads = await store.all("threads")
    stored = await store.memories("threads")  # with the malformed rows
    spoilt = {f"{store.label}-{key}" for key in stored if key not in threads}
    return spoilt | {id_ for thread in threads.values() for id_ in thread["checkpoints"]}


async def _sweep(searcher: Searcher, backend: Backend, labels: list[str], ids: list[str]) -> None:
    """One system's fault does not keep the sweep from the others."""

    async def checkpoints() -> None:
        for id_ in ids:
            await backend.saver.adelete_thread(id_)
        await backend.scrub()

    async def caches() -> None:
        for label in labels:
            searcher.queries.drop(label)
            await searcher.cache.erase(label)

    async def indexes() -> None:
        for label in labels:
            await searcher.external.erase(label)

    faults = []
    for step in (checkpoints, caches, indexes):
        try:
            await step()
        except Exception as error:
            faults.append(describe(error))
    if faults:
        raise Unavailable(
            f"The erasure is pending; `recollect tidy` finishes it. {' '.join(faults)}"
        )

"""Load and faults on two replicas: `python -m evals.soak`. It exits 1 if a requirement breaks."""

import asyncio
import shutil
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from pathlib import Path

import typer

from evals.soak.cluster import REPLICAS, Cluster
from evals.soak.replica import MODEL_SECONDS, OUTAGE, THROTTLE
from evals.soak.user import REQUIRED, Tally, User
from memory import open_memory

Action = Callable[[User], Awaitable[None]]

_FEW = 8
_DRAINING = 240
_DEADLINE = 900
_RECOVERY = 80  # a turn may wait 30 s for a silent connection's lock, and then for the CPU


async def _load(users: list[User], action: Action, during: Awaitable[None]) -> None:
    """Each user sends their next turn as soon as the last is answered."""
    timer = asyncio.ensure_future(during)

    async def keep_talking(user: User, delay: float) -> None:
        await asyncio.sleep(delay)
        while not timer.done():
            await action(user)

    await asyncio.gather(timer, *(keep_talking(u, n / len(users)) for n, u in enumerate(users)))


async def _speeds(cluster: Cluster, users: list[User], tally: Tally, seconds: float) -> None:
    async def cpu() -> float:
        replies = [await users[0].http.get(f"{cluster.url(name)}/cpu") for name in REPLICAS]
        return sum(float(reply.text) for reply in replies)

    print("graph      users  turns/s  added p50 ms  added p95 ms  replica CPU ms/turn")
    graphs: list[tuple[str, Action, int]] = [
        ("one node", User.one_node_turn, 1),
        ("recollect", User.turn, 2),
    ]
    for _, action, _ in graphs:  # load the embedder, and fill the pools
        await asyncio.gather(*map(action, users[:20]))
    for crowd, lasting in ((users[:_FEW], seconds / 2), (users, seconds)):
        for name, action, model_calls in graphs:
            tally.seconds.clear()
            used, began = await cpu(), time.perf_counter()
            await _load(crowd, action, asyncio.sleep(lasting))
            turns, elapsed = len(tally.seconds), time.perf_counter() - began
            added = [1000 * (took - model_calls * MODEL_SECONDS) for took in tally.seconds]
            cuts = statistics.quantiles(added, n=20)
            print(
                f"{name:10} {len(crowd):5} {turns / elapsed:8.1f} {cuts[9]:13.0f} {cuts[18]:13.0f}"
                f" {1000 * (await cpu() - used) / turns:20.1f}"
            )


async def _silence(cluster: Cluster, tally: Tally) -> None:
    await cluster.fail_over()
    began = time.monotonic()
    await asyncio.sleep(3)  # so that turns have met the silence
    caught = set(tally.running)
    tally.healthy.clear()

    def recovered() -> bool:
        return len(tally.healthy) == len(REPLICAS) and not caught & tally.running

    while not recovered() and time.monotonic() - began < _RECOVERY:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    print(f"Seconds from silence to recovery: {time.monotonic() - began:.0f}")
    case = f"{len(caught & tally.running)} turns hang, and {sorted(tally.healthy)} answer"
    tally.require("recovered", recovered(), case)
    await cluster.kill("frozen")


async def _faults(cluster: Cluster, tally: Tally, turns: int) -> None:
    """Paced by turns rather than seconds, so that a slow machine meets each fault under load."""

    async def until(status: str) -> None:
        wanted = tally.statuses[status] + turns
        while tally.statuses[status] < wanted:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    await until("200")
    (cluster.folder / THROTTLE).touch()
    await until("503")
    (cluster.folder / THROTTLE).unlink()
    (cluster.folder / OUTAGE).touch()
    await until("200")
    (cluster.folder / OUTAGE).unlink()
    await until("200")
    await _silence(cluster, tally)
    for victim in ("postgres", REPLICAS[0]):
        await until("200")
        await cluster.kill(victim)
        await asyncio.sleep(2)
        await cluster.start(victim)
    await until("200")


async def _drain(cluster: Cluster, tally: Tally) -> None:
    """Wait, sending no request, until the replicas have finished what the faults left queued."""
    async with open_memory(cluster.settings) as onlooker:
        await onlooker.worker.stop()

        async def queued() -> float:
            queue = await onlooker.measure_queue()
            return queue["waiting"] + queue["failed"]

        began, at_first = time.monotonic(), await queued()
        while (left := await queued()) and time.monotonic() - began < _DRAINING:  # noqa: ASYNC110
            await asyncio.sleep(1)
    print(f"Seconds to drain {at_first:.0f} queued messages: {time.monotonic() - began:.0f}\n")
    tally.require("drained", not left, f"{left:.0f} messages are left")


async def _soak(folder: Path, count: int, seconds: float, embeddings: str) -> bool:
    tally = Tally()
    async with aclosing(Cluster(folder, embeddings)) as cluster, asyncio.timeout(_DEADLINE):
        await cluster.open()
        users = [User(number, cluster, tally) for number in range(count)]
        await _speeds(cluster, users, tally, seconds)
        print(f"\nStatuses with no faults: {dict(tally.statuses)}")
        calm = tally.statuses.keys() == {"200"}
        tally.statuses.clear()
        await _load(users, partial(User.turn, race_share=0.1), _faults(cluster, tally, count // 2))
        print(
            f"Statuses with races, 429s, an outage, silence and two kills: {dict(tally.statuses)}"
        )
        await _drain(cluster, tally)
        await asyncio.gather(*(user.audit() for user in users))
        await asyncio.gather(*(user.http.aclose() for user in users))
    for rule, wording in REQUIRED.items():
        broken = tally.broken.get(rule, [])
        print(
            f"{len(broken)} broken of {tally.checked[rule]:5}: {wording}", *broken[:3], sep="\n  "
        )
    return calm and not tally.broken and all(tally.checked[rule] for rule in REQUIRED)


def main(users: int = 200, seconds: float = 10, embeddings: str = "local") -> None:
    """SECONDS is the length of each timed phase. A failed run leaves its logs behind."""
    folder = Path(tempfile.mkdtemp(prefix="recollect-soak-"))
    if not asyncio.run(_soak(folder, users, seconds, embeddings)):
        raise SystemExit(f"The soak failed. Its logs are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    typer.run(main)

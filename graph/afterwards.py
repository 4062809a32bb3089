"""With `wait=False`, what a turn leaves for the background: the memories and the summary."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from graph.thread import Thread
from graph.turn import Turn
from nodes.summarize import fold
from nodes.window import overflow
from state.agent_state import AgentState

log = logging.getLogger("recollect.turn")


def finish_later(thread: Thread, turn: Turn, on_done: Callable[[Turn], object] | None) -> None:
    """Start the memory write and the summary. `on_done` is given the turn after the write."""
    writing = thread.turn({}).write_later()

    async def report() -> None:
        whole = replace(turn, warnings=[*turn.warnings, "This message is not remembered yet."])
        try:
            outcome = await writing
            remembered, warnings = list(map(dict, outcome.changes)), outcome.warnings
            whole = replace(
                turn, remembered=turn.remembered + remembered, warnings=turn.warnings + warnings
            )
        finally:
            if on_done:
                on_done(whole)

    thread.engine.worker.start(report())
    thread.engine.worker.start(_summarize(thread))


async def _summarize(thread: Thread) -> None:
    """Write the summary without blocking the thread. Drop it if its turns change meanwhile."""
    threads = thread.memory.threads
    async with threads.thread_lock(f"{thread.id}\0summary"):
        before = await thread.state()
        if not overflow(before["messages"], thread.limits):
            return
        model, limits = thread.engine.model, thread.limits
        turn = thread.turn(before)
        async with turn.counting_calls():
            update = await fold(cast(AgentState, before), model, limits, turn)
        for warning in update.pop("warnings", []):
            log.warning("%s", warning)
        folded = {removal.id for removal in update.get("messages", [])}
        async with thread.lock():
            if not folded or await threads.lease(thread.id).is_held_elsewhere():
                return
            now = await thread.state()
            old = [[m for m in state["messages"] if m.id in folded] for state in (before, now)]
            unchanged = old[0] == old[1] and before.get("summary") == now.get("summary")
            if unchanged and not now["__interrupt__"]:
                await thread.update(update)
                await thread.turn(now).close(write=False)  # in case the thread was just deleted

"""With `wait=False`, what a turn leaves for the background: the memories and the summary."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from graph.thread import Thread
from graph.turn import Turn
from memory import MemoryEngine
from nodes.summarize import summarize
from nodes.window import overflow
from state.agent_state import AgentState, logged_epoch

log = logging.getLogger("recollect.turn")


def finish_later(
    engine: MemoryEngine, thread: Thread, turn: Turn, on_done: Callable[[Turn], object] | None
) -> None:
    writing = thread.memory.queue.finish_in_background()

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

    engine.in_background(report())
    engine.in_background(_summarize(engine, thread))


async def _summarize(engine: MemoryEngine, thread: Thread) -> None:
    """The model is called with the thread free. If the result no longer fits, it is dropped."""
    threads = thread.memory.threads
    async with threads.in_order(f"{thread.id}\0summary"):
        before = await thread.state()
        if not overflow(before["messages"], thread.limits):
            return
        update = await summarize(cast(AgentState, before), model=engine.model, limits=thread.limits)
        for warning in update.pop("warnings", []):
            log.warning("%s", warning)
        folded = {removal.id for removal in update.get("messages", [])}
        async with threads.in_order(thread.id):
            if not folded or await threads.leased_elsewhere(thread.id):
                return
            now = await thread.state()
            old = [[m for m in state["messages"] if m.id in folded] for state in (before, now)]
            unchanged = old[0] == old[1] and before.get("summary") == now.get("summary")
            if unchanged and not now["__interrupt__"]:
                await thread.update(update)
                if epoch := logged_epoch(now):
                    await threads.drop_if_removed(thread.id, epoch)

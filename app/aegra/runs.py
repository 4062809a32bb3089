"""The graph factory that Aegra calls for each run. It checks the caller and locks the thread."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aegra_api.core.database import db_manager
from langgraph_sdk.runtime import ServerRuntime

from app.aegra.server import agent
from app.web.tokens import OPERATOR
from errors import NotAllowed
from graph.pauses import answers_by_id, as_json, check_may_answer, is_for_operator

_EXECUTION = "SELECT execution_params->'execution' AS execution FROM runs WHERE run_id = %s"


@asynccontextmanager
async def graph(config: dict[str, Any], runtime: ServerRuntime[Any]) -> AsyncIterator[Any]:
    if runtime.execution_runtime is None:  # Aegra only wants a schema or a thread's state
        yield agent.graph
        return
    given = config["configurable"]
    user, thread = given["langgraph_auth_user"], given["thread_id"]
    memory = agent.memory(user.user_id, tenant=user.tenant)
    # Aegra passes on any key that the client sends, even LangGraph's internal ones.
    kept = {key: given[key] for key in ("thread_id", "run_id", "checkpoint_id") if key in given}
    speaker = user.model_copy(update={"identity": user.user_id})  # state/context.py reads it
    config["configurable"] = {**kept, "langgraph_auth_user": speaker}
    config["recursion_limit"] = 2 * agent.settings.tool_rounds + 50

    # Aegra accepts `multitask_strategy`, but starts every run at once.
    async with (
        memory.threads.thread_lock(thread),
        memory.threads.lease(thread).hold(),
        memory.turn(thread, checkpoint_id=thread),  # which deletes a checkpoint after an erasure
    ):
        await _check_continuing(kept, operator=OPERATOR in user.permissions)
        yield agent.graph


async def _check_continuing(run: dict[str, Any], *, operator: bool) -> None:
    """Refuse a run that would continue past a pause which only an operator may answer."""
    async with db_manager.lg_pool.connection() as connection:
        row = await (await connection.execute(_EXECUTION, [run["run_id"]])).fetchone()
    if row is None:
        raise NotAllowed("This run was deleted while it waited its turn.")
    command = row["execution"]["command"]
    if command is None and row["execution"]["input_data"] is not None:
        return
    interrupts = as_json((await agent.graph.aget_state({"configurable": run})).interrupts)
    if not command or command.get("resume") is None:
        if any(map(is_for_operator, interrupts)):
            raise NotAllowed("This thread is waiting for an operator's approval.")
    elif command.get("update") or command.get("goto"):
        raise NotAllowed("A command that resumes cannot also have `update` or `goto`.")
    else:
        answers = answers_by_id(interrupts, command["resume"])
        check_may_answer(interrupts, answers, owner=True, operator=operator)

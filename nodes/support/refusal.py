"""Refusing a run that another user resumed, so that it leaves no answer behind."""

from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.runtime import Runtime

from errors import BadInput
from nodes.turn import check_owner
from state.agent_state import AgentState
from state.context import Context

_NO_TASK = "00000000-0000-0000-0000-000000000000"


async def check_resumer(state: AgentState, runtime: Runtime[Context]) -> None:
    """LangGraph saves an answer before any node runs, where the owner's next run would find it."""
    try:
        check_owner(state, runtime)
    except BadInput:
        if info := runtime.execution_info:
            given = get_config()["configurable"]
            given["__pregel_scratchpad"].get_null_resume(True)  # a run that saves only as it ends
            place = {"thread_id": info.thread_id, "checkpoint_id": info.checkpoint_id}
            if saver := given.get(CONFIG_KEY_CHECKPOINTER):
                config = {"configurable": {**place, "checkpoint_ns": ""}}
                await saver.aput_writes(config, [("__resume__", None)], _NO_TASK)
        raise

from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.types import Command

from nodes.tools import Run


@tool
async def log_run(km: float, runtime: Run) -> Command[Any]:
    """Log a run that the user has just finished."""
    if km <= 0:
        raise ToolException("The distance must be above zero.")
    await runtime.context.memory.add(f"Ran {km:g} km", kind="run")
    goal = runtime.state.get("goal", "not set")
    result = ToolMessage(f"Logged. The goal is {goal}.", tool_call_id=runtime.tool_call_id)
    return Command(update={"last_km": km, "messages": [result]})

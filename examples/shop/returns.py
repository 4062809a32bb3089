"""The returns specialist: a second agent, to which the first one hands a turn."""

from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langchain_core.tools import tool
from langgraph.types import Command

from examples.shop import refunds, tools


@tool
def transfer_to_returns() -> Command[Any]:
    """Let the returns specialist answer, about a product that is faulty or unwanted."""
    return Command(goto="returns")


def returns_specialist(model: BaseChatModel) -> Runnable[Any, Any]:
    """Build an ordinary LangChain agent. The graph gives it the conversation and the memories."""
    # `create_agent` lets a ToolException end the run, unless the tool says that it handles one.
    refund = refunds.refund_order.model_copy(update={"handle_tool_error": True})
    return create_agent(
        model,
        [tools.get_user_info, refund],
        system_prompt=(
            "You are the returns specialist of a shop, and a colleague has passed this customer to "
            "you. Find their order, follow the playbook, and reply briefly in their language."
        ),
    )

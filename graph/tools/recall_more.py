"""The tool with which a model asks for more than its prompt holds."""

from datetime import date

from langchain_core.tools import tool

from nodes.tools import Run


@tool
async def recall_more(
    runtime: Run, topic: str = "", since: date | None = None, until: date | None = None
) -> str:
    """Get more memories and past exchanges of this user, on a topic or from a period.

    Use it for a list, total, timeline or summary, or when what you were shown lacks the answer.
    """
    found = await runtime.context.memory.recall_more(topic, since=since, until=until)
    return found.for_this_turn or "Nothing was found."


# An optional tool is offered only to a user who has more than a prompt holds, and to a model that
# takes tools. This one's result has a budget of its own, so TOOL_RESULT_TOKENS does not cut it.
recall_more.metadata = {"optional": True, "clip_result": False}

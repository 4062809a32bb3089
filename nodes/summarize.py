"""Fold the turns that left the window into the running summary, which stays in its thread."""

from contextlib import nullcontext
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage
from langgraph.runtime import Runtime

from errors import Busy, Moderated, Unavailable
from memory import (
    MemoryEngine,
    MemoryTurn,
    as_data,
    call_unseen,
    clean,
    clip,
    stopped_early,
    without_thinking,
)
from nodes.turn import current_turn
from nodes.window import as_history, overflow
from settings import Limits
from state.agent_state import AgentState, Update
from state.context import Context

_PROMPT = Path(__file__).with_suffix(".md").read_text("utf-8").strip()
_MAX_TURNS = 24  # after a long outage, catch up in steps that a model can read


async def summarize(
    state: AgentState,
    runtime: Runtime[Context] = None,  # type: ignore[assignment]  # LangGraph matches this exact type
    *,
    model: BaseChatModel | None,
    limits: Limits,
    engine: MemoryEngine | None = None,
) -> Update:
    """Given the `engine`, the call also reflects on the turns, and its tokens are counted."""
    turn = current_turn(state, runtime, engine) if engine else None
    async with turn.counting_calls() if turn else nullcontext():
        return await fold(state, model, limits, turn)


async def fold(
    state: AgentState, model: BaseChatModel | None, limits: Limits, turn: MemoryTurn | None
) -> Update:
    leaving = overflow(state["messages"], limits)[:_MAX_TURNS]
    removals = [RemoveMessage(id=m.id) for each in leaving for m in each if m.id]
    old = [message for each in leaving for message in as_history(each)]
    if model is None or not old:  # with no model old turns are only dropped
        return {"messages": removals}

    if turn and not any(message.type == "tool" for message in old):  # passages lack tool results
        ids = [message.id or "" for message in old if message.type == "human"]
        before = state.get("summary", ""), state.get("summary_mark", "")
        try:
            if shared := await turn.summarize(ids, *before, limits.summary_tokens):
                return {"summary": shared[0], "summary_mark": shared[1], "messages": removals}
        except Busy:
            if len(leaving) < 2 * limits.summary_every:
                return {}
        except Unavailable as error:
            return {"warnings": [f"The summary is postponed to the next turn. {error}"]}

    share = max(limits.window_tokens * 2 // len(old), 100)
    lines = [{message.type: clip(message.text, share)} for message in old if message.text]
    parts = [as_data("summary", filter(None, [state.get("summary")])), as_data("turns", lines)]
    prompt = [
        SystemMessage(_PROMPT.format(words=limits.summary_tokens // 2)),
        HumanMessage("\n\n".join(parts).strip()),
    ]
    try:
        reply = await call_unseen(model, prompt, limits.model_timeout, job="summary")
    except Moderated as error:  # it would be refused on every later turn too
        return {"messages": removals, "warnings": [f"Some turns are not in the summary. {error}"]}
    except Unavailable as error:
        return {"warnings": [f"The summary is postponed to the next turn. {error}"]}
    summary = without_thinking(clean(reply.text)).strip()
    why = stopped_early(reply) or ("" if summary else "empty")
    if why in {"filtered", "refused"}:
        return {
            "messages": removals,
            "warnings": [f"Some turns are not in the summary: it was {why}."],
        }
    if why:
        return {"warnings": [f"The summary is postponed to the next turn. The model's was {why}."]}
    return {"summary": clip(summary, limits.summary_tokens), "messages": removals}

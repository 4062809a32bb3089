"""Skip a message that plainly holds nothing. Otherwise make one call, which proposes changes."""

from langgraph.runtime import Runtime

from memory import MemoryEngine, topics_to_forget, worth_a_call
from nodes.turn import current_message, user_memory
from state.agent_state import AgentState, Update
from state.context import Context, resolve


async def should_remember(
    state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine
) -> Update:
    message, context = current_message(state, runtime, engine), resolve(runtime)
    if not context.remember and topics_to_forget(message.text):
        return {"warnings": ["A private turn changes no memory, so nothing was forgotten."]}
    if not (context.remember and context.wait and worth_a_call(message.text, asked=message.asked)):
        return {}
    if state.get("epoch", "") is None:  # it joins the queue once it is logged, and is read then
        return {}
    queue = user_memory(state, runtime, engine).queue
    try:
        return {"proposals": await queue.propose(message)}
    except Exception as error:
        return {"warnings": [await queue.note_failure(message, error)]}

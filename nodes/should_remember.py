"""Skip a turn that plainly holds nothing. Otherwise make one call, which proposes changes."""

from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langgraph.runtime import Runtime

from memory.system import MemorySystem
from memory.writing.extractor import Extractor
from memory.writing.queue import catch_up, note_failure, pending, propose
from nodes.log_turn import log_turn
from nodes.turn import said_now, user_memory
from state.agent_state import AgentState, Update
from state.context import Context, resolve

_PROMPT = (Path(__file__).parent.parent / "memory/writing/extractor.md").read_text("utf-8").strip()


def extractor_for(model: BaseChatModel | None, system: MemorySystem) -> Extractor:
    return Extractor(model, _PROMPT, system.kinds.values(), system.limits.sensitive_topics)


async def should_remember(
    state: AgentState, runtime: Runtime[Context], *, system: MemorySystem, extractor: Extractor
) -> Update:
    if not resolve(runtime).remember:
        return {}
    epoch = state.get("epoch") or (await log_turn(state, runtime, system=system))["epoch"]
    if not epoch:
        return {"warnings": ["This message is not remembered: the store cannot be written."]}
    memory = user_memory({**state, "epoch": epoch}, runtime, system)
    this, said, warnings = said_now(state, runtime, system.clock()).id, None, list[str]()
    update: Update = {"epoch": epoch, "warnings": warnings}
    try:
        queue = await pending(memory)
        # First finish what an earlier turn left, so that this one's call sees it.
        earlier = await catch_up(memory, [s for s in queue if s.id != this], extractor)
        update["remembered"] = earlier.changes
        warnings += earlier.warnings
        said = next((s for s in queue if s.id == this), None)
        if said and (proposed := await propose(memory, said, extractor)):
            proposals = proposed[0].model_dump(mode="json", exclude_defaults=True)
            update["proposals"] = {**proposals, "shown": proposed[1]}
    except Exception as error:
        warnings.append(await note_failure(memory, said, error))
    return update

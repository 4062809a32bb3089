"""The result of one turn, as `Agent.chat` returns it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

from pydantic import BaseModel, ValidationError

from nodes.support.content import users_messages
from nodes.support.reply import incomplete
from nodes.turn import reply_so_far
from state.agent_state import AgentState


@dataclass(frozen=True)
class Turn:
    reply: str
    thread_id: str
    recalled: list[dict[str, Any]]
    """The memories that were in the prompt, each with its `id`, `text`, `kind` and `why`."""
    remembered: list[dict[str, Any]]
    """What changed, each with its `action`, `id`, `text` and `why`."""
    warnings: list[str]
    fields: dict[str, Any]
    """The profile's extra state, after the turn."""
    message_id: str = ""
    """The id of the user's message, for `replaces`."""
    interrupts: list[dict[str, Any]] = field(default_factory=list)
    """If the turn is paused, what it waits for, each with its `id` and `value`."""
    incomplete: str | None = None
    """If the reply is not whole, why: "cut", "filtered", "refused", "empty" or "stopped"."""
    structured: Any = None
    """With a `response_format`, the reply as that model. If it does not fit, None."""

    @classmethod
    def of(cls, state: Mapping[str, Any], thread_id: str, fields: Iterable[str]) -> Self:
        return cls(
            reply_so_far(cast(AgentState, state)),
            thread_id,
            state.get("recalled", []),
            state.get("remembered", []),
            list(dict.fromkeys(state.get("warnings", []))),
            {name: state[name] for name in fields if name in state},
            message_id=users_messages(state["messages"])[-1].id or "",
            interrupts=state.get("__interrupt__", []),
            incomplete=incomplete(state["messages"][-1]),
        )

    def parsed_as(self, model: type[BaseModel] | None) -> Self:
        """Fill `structured` from the JSON that ends the reply. Other text may come before it."""
        if model is None or self.interrupts:
            return self
        reply = self.reply.strip().removesuffix("```")
        starts = [match.start() for match in re.finditer(r"^[{\[]", reply, re.MULTILINE)]
        for start in starts or [0]:
            try:
                return replace(self, structured=model.model_validate_json(reply[start:]))
            except ValidationError as error:
                first = error.errors()[0]
                fault = f"{'.'.join(map(str, first['loc'])) or 'reply'}: {first['msg']}"
        return replace(
            self, warnings=[*self.warnings, f"The reply does not fit {model.__name__}. {fault}."]
        )

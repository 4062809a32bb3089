"""A profile is all that most forks edit: the persona, tools, memory kinds and extra state."""

import asyncio
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import new_class
from typing import Any, NotRequired, get_args, get_origin, get_type_hints

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, InjectedToolArg

from errors import BadInput, describe
from memory import KINDS, Kind, Playbooks
from nodes.tools import Reducers
from state.agent_state import AgentState


@dataclass(frozen=True)
class Profile:
    persona: str
    tools: Sequence[BaseTool] = ()
    kinds: Sequence[Kind] = KINDS
    state: type | None = None
    """A `typing_extensions.TypedDict`, with `total=False`, of extra fields that hold plain JSON."""
    playbooks: Path | None = None
    """A YAML file of playbooks, which is loaded into a database that has none."""
    extraction_notes: str = ""
    """Guidance for the extractor, such as what is worth remembering in your field."""
    agents: Mapping[str, Callable[[BaseChatModel], Runnable[Any, Any]]] = field(
        default_factory=dict
    )
    """Agents that a tool can hand off to, by name. Each is built from the chat model."""

    def __post_init__(self) -> None:
        if self.state and type(self.state) is not type(AgentState):
            raise BadInput("A profile's state must be a TypedDict from typing_extensions.")
        if self.playbooks and not self.playbooks.is_file():
            raise BadInput(f"The playbooks file {self.playbooks} does not exist.")
        if taken := self.fields.keys() & AgentState.__annotations__.keys():
            raise BadInput(f"The state field {taken.pop()!r} is the graph's own. Rename it.")
        names = [_checked_tool(tool).name for tool in self.tools]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise BadInput(f"Two tools are named {twice!r}.")
        if bad := [name for name, make in self.agents.items() if not callable(make)]:
            raise BadInput(f"The agent {bad[0]!r} must be a function, such as lambda model: agent.")
        if not any(kind.name == "fact" for kind in self.kinds):
            raise BadInput("The kinds must include 'fact'. Write kinds=(*KINDS, YOUR_KIND).")

    @property
    def fields(self) -> Reducers:
        """The extra state fields, each with its reducer if it is `Annotated` with one."""
        hints = get_type_hints(self.state, include_extras=True) if self.state else {}
        bare = {n: get_args(h)[0] if get_origin(h) is NotRequired else h for n, h in hints.items()}
        last = {name: getattr(hint, "__metadata__", [None])[-1] for name, hint in bare.items()}
        return {name: note if callable(note) else None for name, note in last.items()}

    def extend(self, schema: type) -> Any:
        """Return a state schema with this profile's fields added."""
        return new_class(schema.__name__, (schema, self.state)) if self.state else schema

    async def seed(self, playbooks: Playbooks) -> None:
        """Load the playbooks if the database has none, so that a restart undoes no edits."""
        if self.playbooks and not await playbooks.all():
            await playbooks.load(await asyncio.to_thread(self.playbooks.read_bytes))


def _checked_tool(tool: object) -> BaseTool:
    if not isinstance(tool, BaseTool):
        raise BadInput(f"{getattr(tool, '__name__', tool)!r} is not a tool. Put @tool above it.")
    # ToolNode fills in the runtime, state, store and call id, but no bare InjectedToolArg.
    for name, argument in getattr(tool.args_schema, "model_fields", {}).items():
        bare = any(InjectedToolArg in (note, type(note)) for note in argument.metadata)
        if bare and argument.is_required() and name != "runtime":
            raise BadInput(f"The tool {tool.name} must take `runtime: Run` in place of `{name}`.")
    return tool


def load_profile(module: str | None) -> Profile:
    """Import the module that PROFILE names, and take the `PROFILE` that it defines."""
    module = module or "graph.assistant"
    if "" not in sys.path:
        sys.path.append("")  # an installed command does not look in the working directory
    try:
        profile = getattr(import_module(module), "PROFILE", None)
    except Exception as error:
        raise BadInput(
            f"Bad setting PROFILE: importing {module} failed. {describe(error)}"
        ) from error
    if not isinstance(profile, Profile):
        raise BadInput(f"Bad setting PROFILE: {module} must define PROFILE = Profile(...).")
    return profile

"""Opening the agent for a command. The heavy imports wait until here, so that --help is quick."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from app.cli.output import refuse

if TYPE_CHECKING:
    from graph.agent import Agent
    from memory import UserMemory

T = TypeVar("T")

LOCAL = "local"


def _not_empty(name: str | None) -> str | None:
    if name == "":  # an unset shell variable must not reach the users who have no tenant
        raise typer.BadParameter("It is empty.")
    return name


User = Annotated[str, typer.Option("--user", "-u", help="Whose memory.")]
Tenant = Annotated[str | None, typer.Option(help="Within this tenant.", callback=_not_empty)]
Space = Annotated[str | None, typer.Option(help="A space's memory, not a user's.")]
Spaces = Annotated[
    list[str] | None, typer.Option("--space", help="A space that the user recalls too. Repeatable.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class Session:
    agent: "Agent"
    runner: asyncio.Runner

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Ctrl-C cancels the work and raises KeyboardInterrupt; the session stays usable."""
        return self.runner.run(work)


@contextmanager
def session(*, models: bool = False) -> Iterator[Session]:
    """Without `models` no chat model is set up, so reading memories needs no key."""
    from graph.agent import open_agent
    from memory import acting_as
    from settings import load_settings

    settings = load_settings()
    if not models:
        settings = settings.model_copy(update={"model": None, "memory_model": None})
    stack = AsyncExitStack()
    with acting_as("cli"), asyncio.Runner() as runner:
        try:
            agent = runner.run(stack.enter_async_context(open_agent(settings)))
            runner.run(agent.engine.worker.stop())  # a command does only what it was asked to
            yield Session(agent, runner)
        finally:
            runner.run(stack.aclose())


def run(work: Callable[["Agent"], Coroutine[Any, Any, T]], *, models: bool = False) -> T:
    with session(models=models) as opened:
        return opened.run(work(opened.agent))


def run_on(
    user: str,
    tenant: str | None,
    space: str | None,
    work: Callable[["UserMemory"], Coroutine[Any, Any, T]],
    *,
    models: bool = False,
) -> T:
    """Work on the user's memory or, if one is named, the space's."""
    refuse_user_with_space(user, space)
    with session(models=models) as opened:
        engine = opened.agent.engine.tenant(tenant)
        return opened.run(work(engine.user(user) if space is None else engine.space(space)))


def refuse_user_with_space(user: str | None, space: str | None) -> None:
    if space is not None and user not in {None, LOCAL}:
        refuse("Give --user or --space, not both.")

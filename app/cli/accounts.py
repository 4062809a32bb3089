"""`memories export` and `erase`: a user, a space or a tenant as a whole."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.output import note, refuse, say_json
from app.cli.session import LOCAL, AsJson, Space, Tenant, refuse_user_with_space, run

if TYPE_CHECKING:
    from graph.agent import Agent

commands = typer.Typer()

NamedUser = Annotated[str | None, typer.Option("--user", "-u", help="Whose memory.")]


@commands.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None,
    user: NamedUser = None,
    tenant: Tenant = None,
    space: Space = None,
    threads: Annotated[bool, typer.Option("--threads", help="Transcripts too.")] = False,
    everyone: Annotated[
        bool,
        typer.Option("--all", help="Every user, thread, space and playbook: of --tenant, or all."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,  # it always is
) -> None:
    """Write memories, with their history, as JSON Lines."""
    _check_choice(user, tenant, space, everyone)

    async def write(agent: "Agent") -> None:
        engine = agent.engine.tenant(tenant)
        if everyone:
            lines = engine.export_all()
        elif space is not None:
            lines = engine.export_space(space)
        else:
            lines = engine.export(LOCAL if user is None else user, threads=threads)
        with file.open("w", encoding="utf-8") if file else nullcontext(sys.stdout) as out:
            async for line in lines:
                out.write(line)

    run(write)


@commands.command()
def erase(
    user: NamedUser = None,
    tenant: Tenant = None,
    space: Space = None,
    everyone: Annotated[
        bool, typer.Option("--all", help="Every user, space and playbook of --tenant.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove a user altogether: memories, history, pending work, threads and indexes."""
    _check_choice(user, tenant, space, everyone)
    if everyone and (tenant is None or user is not None):
        refuse("--all erases a whole tenant, so it takes --tenant and no --user.")
    user = LOCAL if user is None else user
    if everyone:
        name, whom = tenant, f"the tenant {tenant}"
    elif space is not None:
        name, whom = space, f"the space {space}"
    else:
        name = whom = user
    if not yes:
        if not sys.stdin.isatty():
            refuse("Erasing cannot be undone. Add --yes to go ahead.")
        typer.confirm(f"Erase everything about {whom}? It cannot be undone.", abort=True, err=True)

    async def remove(agent: "Agent") -> None:
        engine = agent.engine.tenant(tenant)
        if everyone:
            await engine.erase_tenant()
        elif space is not None:
            await engine.erase_space(space)
        else:
            await engine.erase(user)

    run(remove)
    if as_json:
        say_json({"erased": name})
    note(f"Erased {whom}.")


def _check_choice(user: str | None, tenant: str | None, space: str | None, everyone: bool) -> None:
    refuse_user_with_space(user, space)
    if everyone and space is not None:
        refuse("Give --all or --space, not both.")
    if tenant and user is None and space is None and not everyone:
        refuse("With --tenant, give --user, --space, or --all for the whole tenant.")

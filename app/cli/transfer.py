"""`memories import`: bringing data in."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from app.cli.output import progress_bar, refuse, say, say_json, warn
from app.cli.session import LOCAL, AsJson, Tenant, run

if TYPE_CHECKING:
    from graph.agent import Agent
    from memory import Imported

commands = typer.Typer()


def open_file(path: Path) -> IO[bytes]:
    try:
        return sys.stdin.buffer if str(path) == "-" else path.open("rb")
    except OSError as error:
        refuse(f"{path} cannot be read: {error.strerror}.")


def read_file(path: Path) -> bytes:
    with open_file(path) as file:
        return file.read()


@commands.command("import")
def import_(
    file: Annotated[
        Path, typer.Argument(help="JSON Lines, JSON, CSV or a zip; or - for standard input.")
    ],
    user: Annotated[
        str | None,
        typer.Option("--user", "-u", help="For lines that name no user, or a one-user file."),
    ] = None,
    user_column: Annotated[
        str | None, typer.Option(help="The column, or place in a namespace, that names the user.")
    ] = None,
    tenant: Tenant = None,
    extract: Annotated[
        bool, typer.Option("--extract", help="Treat lines as chat messages, and extract from them.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and count, and store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Read an export, ours or another system's, a list of memories, or old chats.

    It can safely be run again.
    """

    async def load(agent: "Agent") -> "Imported":
        with progress_bar("Importing") as progress:
            return await agent.engine.tenant(tenant).import_file(
                stream,
                user_id=user,
                default_user=LOCAL,
                user_column=user_column,
                extract=extract,
                dry_run=dry_run,
                progress=progress,
            )

    with open_file(file) as stream:
        result = run(load, models=extract and not dry_run)
    for warning in result.warnings:
        warn(warning)
    if as_json:
        return say_json(asdict(result))
    verb, most_named = ("Would import", 50) if dry_run else ("Imported", 3)
    whom = ", ".join(result.users)
    if len(result.users) > most_named:
        whom = f"{len(result.users)} users"
    say(f"{verb} {result.added} for {whom or 'no user'}; {result.skipped} were already there.")
    if result.held or result.masked:
        say(f"Of those, {result.held} wait for review, and {result.masked} have a secret masked.")
    if result.threads:
        say(f"{verb} {result.messages} messages in {result.threads} threads.")
    if dry_run:
        say(f"With --extract it would make {result.model_calls} model calls. Nothing was stored.")

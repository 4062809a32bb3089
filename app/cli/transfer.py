"""`recollect memories import`: bringing data in."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.output import progress_bar, refuse, say, say_json, warn
from app.cli.session import LOCAL, AsJson, run

if TYPE_CHECKING:
    from graph.agent import Agent
    from memory import Imported

commands = typer.Typer()


def read_file(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        refuse(f"{path} cannot be read: {error.strerror}.")


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="JSON Lines, or - for standard input.")],
    user: Annotated[
        str | None,
        typer.Option("--user", "-u", help="For lines that name no user, or a one-user file."),
    ] = None,
    extract: Annotated[
        bool, typer.Option("--extract", help="Treat lines as chat messages, and extract from them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Read an export, a list of memories, or an old transcript. It can safely be run again."""

    lines = read_file(file).splitlines()

    async def load(agent: "Agent") -> "Imported":
        with progress_bar("Importing") as progress:
            return await agent.engine.import_lines(
                lines,
                user_id=user,
                default_user=LOCAL,
                extract=extract,
                progress=progress,
            )

    result = run(load, models=extract)
    for warning in result.warnings:
        warn(warning)
    whom = ", ".join(result.users) if len(result.users) < 4 else f"{len(result.users)} users"
    if as_json:
        return say_json(asdict(result))
    say(f"Imported {result.added} for {whom or 'no user'}; {result.skipped} were already there.")

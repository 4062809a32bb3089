"""`recollect memories export`, `import` and `erase`: a user's data as a whole."""

import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.output import note, progress_bar, refuse, say, say_json, warn
from app.cli.session import LOCAL, AsJson, User, run

if TYPE_CHECKING:
    from graph.agent import Agent
    from memory import Imported

commands = typer.Typer()


def read_file(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        refuse(f"{path} cannot be read: {error.strerror}.")


@commands.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None,
    user: User = LOCAL,
    threads: Annotated[bool, typer.Option("--threads", help="Transcripts too.")] = False,
    everyone: Annotated[
        bool, typer.Option("--all", help="Every user with their threads, and the playbooks.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,  # it always is
) -> None:
    """Write memories, with their history, as JSON Lines."""

    async def write(agent: "Agent") -> None:
        if everyone:
            lines = agent.engine.export_all()
        else:
            lines = agent.engine.export(user, threads=threads)
        with file.open("w", encoding="utf-8") if file else nullcontext(sys.stdout) as out:
            async for line in lines:
                out.write(line)

    run(write)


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


@commands.command()
def erase(
    user: User = LOCAL,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove a user altogether: memories, history, pending work, threads and indexes."""
    if not yes:
        if not sys.stdin.isatty():
            refuse("Erasing cannot be undone. Add --yes to go ahead.")
        typer.confirm(f"Erase everything about {user}? It cannot be undone.", abort=True, err=True)
    run(lambda agent: agent.erase(user))
    if as_json:
        say_json({"erased": user})
    note(f"Erased {user}.")

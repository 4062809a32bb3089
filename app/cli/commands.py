"""The project's command: its subcommands, and how it fails."""

import asyncio
import io
import logging
import sys
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec

import typer

from about import NAME
from app.cli import chat, doctor, upkeep
from app.cli.output import Warnings, show_error

app = typer.Typer(
    help="An agent that remembers. With no command, it opens the chat.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(chat.chat)
app.add_typer(upkeep.commands)
app.command()(doctor.doctor)
for optional in ("app.cli.manage", "app.web.cli", "app.mcp.cli"):  # a project may lack any of them
    if find_spec(optional.rpartition(".")[0]) and find_spec(optional):
        app.add_typer(import_module(optional).commands)


def main() -> None:
    logging.basicConfig(handlers=[Warnings()])
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # pipes on Windows are not UTF-8 by default
            stream.reconfigure(encoding="utf-8", errors="replace")
    if sys.platform == "win32":  # psycopg refuses the default event loop there
        asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())
    arguments = sys.argv[1:]
    known = {*typer.main.get_group(app).commands, "-h", "--help"}
    whose = 0
    while {"--user", "-u", "--tenant", "--space"}.intersection(arguments[whose : whose + 1]):
        whose += 2
    if known.intersection(arguments[whose : whose + 1]):
        arguments = [*arguments[whose:], *arguments[:whose]]  # `-u ana threads` is no chat message
    first = arguments[0] if arguments else ""
    mistyped = first.isalpha() and get_close_matches(first, known, cutoff=0.7)
    if first not in known and not mistyped:
        arguments.insert(0, "chat")
    try:
        app(arguments, prog_name=NAME)
    except Exception as error:
        sys.exit(show_error(error))

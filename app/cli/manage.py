"""The commands that manage stored data. A project made by `make new` has them as an option."""

import typer

from app.cli import accounts, audit, memories, playbooks, threads, transfer

commands = typer.Typer()
memories.commands.add_typer(transfer.commands)
memories.commands.add_typer(accounts.commands)
commands.add_typer(memories.commands, name="memories")
commands.add_typer(threads.commands, name="threads")
commands.add_typer(playbooks.commands, name="playbooks")
commands.add_typer(audit.commands)
